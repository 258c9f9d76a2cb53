#include "check/lint/fatbin.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

namespace ingot::check {
namespace {

constexpr std::uint64_t container_magic = 0xBA55ED50;
constexpr std::size_t container_header = 16;
/// CUDA 7's entries end with their flags.
constexpr std::size_t shortest_entry_header = 48;
constexpr std::uint64_t ptx_kind = 1;
constexpr std::uint64_t sass_kind = 2;
constexpr std::uint64_t suffix_a = 0x100000;
constexpr std::uint64_t suffix_f = 0x200000;

/// Little-endian. What lies past the end reads as zero.
std::uint64_t field(std::string_view bytes, std::size_t offset, std::size_t width) {
    return from_little_endian(bytes.substr(std::min(offset, bytes.size()), width));
}

/// Each bound lies between what nvcc 13 makes of an empty file and of an empty kernel: 1,736 and
/// 3,432 bytes for sm_90, 2,248 and 5,016 for sm_120, 56 and 96 as PTX.
std::uint64_t smallest_kernel(const GpuCode& code) {
    if (code.kind == GpuCode::Kind::ptx) return 80;
    return code.arch >= 100 ? 3600 : 2200;
}

void sort_code(std::vector<GpuCode>& code) {
    std::ranges::sort(code, [](const GpuCode& a, const GpuCode& b) {
        return std::tie(a.kind, a.arch, a.suffix) < std::tie(b.kind, b.arch, b.suffix);
    });
    code.erase(std::unique(code.begin(), code.end()), code.end());
}

GpuCode code_of_entry(std::string_view header) {
    GpuCode code{.kind = field(header, 0, 2) == ptx_kind ? GpuCode::Kind::ptx : GpuCode::Kind::sass,
                 .arch = static_cast<unsigned>(field(header, 28, 4))};
    if ((field(header, 40, 8) & suffix_a) != 0) code.suffix = 'a';
    if ((field(header, 40, 8) & suffix_f) != 0) code.suffix = 'f';
    return code;
}

std::optional<Fatbin::Group> read_container(std::string_view entries) {
    Fatbin::Group group{.count = 1};
    // Machine code decides where there is any, since old toolkits pad PTX with comments.
    std::optional<bool> sass_has_kernel;
    bool ptx_has_kernel = false;
    while (!entries.empty()) {
        const std::uint64_t header_size = field(entries, 4, 4);
        const std::uint64_t payload = field(entries, 8, 8);
        if (header_size < shortest_entry_header || header_size > entries.size() ||
            payload > entries.size() - header_size) {
            return std::nullopt;
        }
        const std::string_view header = entries.substr(0, header_size);
        entries.remove_prefix(header_size + payload);
        const std::uint64_t kind = field(header, 0, 2);
        if (kind != ptx_kind && kind != sass_kind) continue;
        const GpuCode& code = group.code.emplace_back(code_of_entry(header));
        const std::uint64_t unpacked = field(header, 16, 4) != 0 ? field(header, 56, 8) : 0;
        const bool has_kernel = std::max(payload, unpacked) >= smallest_kernel(code);
        if (kind == sass_kind) {
            sass_has_kernel = sass_has_kernel.value_or(false) || has_kernel;
            continue;
        }
        ptx_has_kernel = ptx_has_kernel || has_kernel;
        const auto isa = static_cast<unsigned>(10 * field(header, 26, 2) + field(header, 24, 2));
        group.isa = std::max(group.isa, isa);
    }
    group.has_no_kernel = !sass_has_kernel.value_or(ptx_has_kernel);
    sort_code(group.code);
    return group;
}

void add_group(std::vector<Fatbin::Group>& groups, const Fatbin::Group& added) {
    for (Fatbin::Group& group : groups) {
        if (group.code == added.code && group.isa == added.isa &&
            group.has_no_kernel == added.has_no_kernel) {
            ++group.count;
            return;
        }
    }
    if (!added.code.empty()) groups.push_back(added);
}

}  // namespace

Strings Fatbin::architectures() const {
    std::vector<GpuCode> all;
    for (const Group& group : groups) all.insert(all.end(), group.code.begin(), group.code.end());
    sort_code(all);
    Strings names(all.size());
    std::transform(all.begin(), all.end(), names.begin(), [](const auto& c) { return c.name(); });
    return names;
}

Fatbin read_fatbin(std::string_view section) {
    Fatbin fatbin{.present = !section.empty()};
    while (true) {
        section.remove_prefix(std::min(section.find_first_not_of('\0'), section.size()));
        if (section.empty()) return fatbin;
        const std::uint64_t header = field(section, 6, 2);
        const std::uint64_t size = field(section, 8, 8);
        const bool fits = field(section, 0, 4) == container_magic && header >= container_header &&
                          header <= section.size() && size <= section.size() - header;
        const auto group = fits ? read_container(section.substr(header, size)) : std::nullopt;
        if (!group) return {.present = true, .damaged = true};
        add_group(fatbin.groups, *group);
        section.remove_prefix(header + size);
    }
}

DottedVersion cuda_of_isa(unsigned isa) {
    // Apart from these, the minor versions of the ISA and of CUDA are equal.
    constexpr std::pair<unsigned, const char*> others[] = {
        {63, "10.0"}, {64, "10.1"}, {65, "10.2"}, {86, "12.7"}, {87, "12.8"}, {88, "12.9"}};
    for (const auto& [own, cuda] : others) {
        if (own == isa) return DottedVersion(cuda);
    }
    if (isa < 60) return DottedVersion(isa < 50 ? "7.0" : "8.0");
    return DottedVersion(fmt::format("{}.{}", isa / 10 + (isa < 70 ? 3 : 4), isa % 10));
}

Coverage coverage(const Fatbin& fatbin, const DottedVersion& capability,
                  const DottedVersion& driver_cuda) {
    bool sass = false;
    bool ptx = false;
    bool too_new = false;
    bool gap = false;
    for (const Fatbin::Group& group : fatbin.groups) {
        if (group.has_no_kernel) continue;
        const Runs runs = runs_on(group.code, capability);
        const bool compiles = driver_cuda.empty() || cuda_of_isa(group.isa) <= driver_cuda;
        sass = sass || runs == Runs::sass;
        ptx = ptx || (runs == Runs::ptx && compiles);
        too_new = too_new || (runs == Runs::ptx && !compiles);
        gap = gap || runs == Runs::no;
    }
    if (sass || ptx) {
        if (gap || too_new) return Coverage::partial;
        return ptx ? Coverage::ptx : Coverage::sass;
    }
    if (too_new) return Coverage::ptx_too_new;
    return gap ? Coverage::none : Coverage::unknown;
}

void encode(Encoder& out, const Fatbin& fatbin) {
    out.number(fatbin.present ? 1 : 0).number(fatbin.damaged ? 1 : 0).number(fatbin.groups.size());
    for (const Fatbin::Group& group : fatbin.groups) {
        out.number(group.isa).number(group.has_no_kernel ? 1 : 0).number(group.count);
        out.number(group.code.size());
        for (const GpuCode& code : group.code) {
            out.number(static_cast<unsigned>(code.kind)).number(code.arch);
            out.number(static_cast<unsigned char>(code.suffix));
        }
    }
}

Fatbin decode_fatbin(Decoder& in) {
    Fatbin fatbin{.present = in.number<bool>(), .damaged = in.number<bool>()};
    fatbin.groups.resize(in.number());
    for (Fatbin::Group& group : fatbin.groups) {
        group = {
            .isa = in.number<unsigned>(), .has_no_kernel = in.number<bool>(), .count = in.number()};
        group.code.resize(in.number());
        for (GpuCode& code : group.code) {
            code = {in.number<GpuCode::Kind>(), in.number<unsigned>(), in.number<char>()};
        }
    }
    return fatbin;
}

}  // namespace ingot::check
