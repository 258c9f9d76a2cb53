#include "store/tree/unpack_zip.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <numeric>

#include "util/error.hpp"
#include "util/worker_pool.hpp"
#include "util/zip_directory.hpp"

namespace ingot::inline store {
namespace {

/// A smaller zip file is not worth a second thread.
constexpr std::uint64_t zip_bytes_per_thread = std::uint64_t{16} << 20U;

DeflatedRange range_of(const ZipDirectory& directory, const ZipDirectory::Member& member) {
    return {directory.data_offset(member), member.compressed_size, member.crc, member.size};
}

/// A file or folder as Python's zipfile writes it.
bool is_ordinary(const ZipDirectory::Member& member) {
    const std::uint32_t type = member.mode & S_IFMT;
    const bool is_ascii = std::ranges::all_of(
        member.name, [](unsigned char c) { return c >= ' ' && c < 0x80 && c != '\\'; });
    return is_ascii && normal_path(member.name) && (member.is_deflated || member.size == 0) &&
           (type == 0 || type == (member.name.ends_with('/') ? S_IFDIR : S_IFREG));
}

}  // namespace

Unpacked unpack_zip(Store& store, const UnpackRequest& request) {
    const File zip = File::open(request.path);
    ZipDirectory directory(zip);
    std::vector<ZipDirectory::Member>& members = directory.members;
    if (members.size() > limits::archive_entries || !std::ranges::all_of(members, is_ordinary))
        return unpack_archive(store, request);
    std::ranges::stable_sort(members, {}, &ZipDirectory::Member::header_offset);

    PayloadWriter payloads(store, request.path, request.sha256, request.name, request.sha256,
                           request.declared_size);
    Unpacked unpacked;
    for (const ZipDirectory::Member& member : members) {
        unpacked.members.push_back(
            {{.path = normal_path(member.name).value(),
              .type = member.name.ends_with('/') ? ArchiveEntry::Type::directory
                                                 : ArchiveEntry::Type::file,
              .mode = member.name.ends_with('/') ? 0755 : overlay_mode(member.mode),
              .mtime = archive_time}});
    }
    std::vector<std::size_t> biggest_first(members.size());
    std::iota(biggest_first.begin(), biggest_first.end(), 0);
    std::ranges::stable_sort(biggest_first, std::greater(),
                             [&](std::size_t slot) { return members[slot].size; });

    const auto threads = static_cast<unsigned>(
        std::min<std::uint64_t>(request.threads, zip.size() / zip_bytes_per_thread));
    for_each_index(members.size(), threads, [&](std::size_t index) {
        const std::size_t slot = biggest_first[index];
        auto& [entry, content] = unpacked.members[slot];
        if (entry.type != ArchiveEntry::Type::file) return;
        if (request.stop.stop_requested()) throw_stopped();
        const ZipDirectory::Member& member = members[slot];
        content =
            payloads.write(slot, entry,
                           member.size == 0 ? Source([](std::span<char>) { return std::size_t{0}; })
                                            : inflate_range(zip, range_of(directory, member),
                                                            member.name + " in " + request.name));
    });
    publish_archive(payloads, unpacked);
    return unpacked;
}

std::map<Digest, DeflatedRange> deflated_members(const File& zip, const Unpacked& unpacked,
                                                 std::uint64_t least) {
    // A name that occurs twice is left out, since it cannot be told which member is which.
    std::map<std::string, const Content*> contents;
    for (const auto& [entry, content] : unpacked.members) {
        const auto [known, is_new] = contents.emplace(entry.path, &content);
        if (!is_new) known->second = nullptr;
    }
    const ZipDirectory directory(zip);
    std::map<Digest, DeflatedRange> ranges;
    for (const ZipDirectory::Member& member : directory.members) {
        if (!member.is_deflated || member.size < least || !is_ordinary(member)) continue;
        const auto found = contents.find(normal_path(member.name).value());
        if (found != contents.end() && found->second != nullptr &&
            found->second->size == member.size)
            ranges.emplace(found->second->sha256, range_of(directory, member));
    }
    return ranges;
}

}  // namespace ingot::inline store
