#include <fmt/core.h>

#include <algorithm>

#include "model/catalog/compat.hpp"
#include "model/catalog/embedded.hpp"
#include "model/catalog/table_files.hpp"
#include "util/limits.hpp"
#include "util/toml.hpp"
#include "util/value.hpp"

namespace ingot::inline model {
namespace {

/// A version may be written without quotes.
std::string scalar_text(const Value& value) {
    return value.is<std::int64_t>() ? std::to_string(value.integer()) : value.string();
}

/// Takes a version such as "12.4". Throws an InputError for anything but numbers and dots.
DottedVersion parse_version(const std::string& text, const Origin& origin) {
    DottedVersion version(text);
    if (version.empty() || version.text() != text) {
        throw InputError(origin, fmt::format("`{}` is not a version", text),
                         "Write numbers and dots, such as \"12.4\".");
    }
    return version;
}

/// Reads the keys of one row. A key that is missing, or an empty string, gives an empty value.
class RowReader {
public:
    explicit RowReader(const Value& row) : row_(row) {}

    std::string text(const char* key) {
        const Value* value = row_.find(known(key));
        return value != nullptr ? scalar_text(*value) : "";
    }

    /// One of `choices`, the first if it is missing; returns its index.
    std::size_t choice(const char* key, const Strings& choices) {
        const std::string word = text(key);
        if (word.empty()) return 0;
        const auto found = std::find(choices.begin(), choices.end(), word);
        if (found != choices.end()) return static_cast<std::size_t>(found - choices.begin());
        throw InputError(row_.at(key).origin, fmt::format("`{}` cannot be `{}`", key, word),
                         did_you_mean(word, choices, use_one_of(choices)));
    }

    Strings texts(const char* key) { return row_.texts(known(key)); }

    std::map<std::string, std::string> text_table(const char* key) {
        std::map<std::string, std::string> entries;
        for (const auto& [name, entry] : row_.entries(known(key)))
            entries[name] = scalar_text(entry);
        return entries;
    }

    bool flag(const char* key, bool otherwise = false) {
        return row_.flag_or(known(key), otherwise);
    }

    std::int64_t integer(const char* key, std::int64_t otherwise) {
        const Value* value = row_.find(known(key));
        return value != nullptr ? value->integer() : otherwise;
    }

    DottedVersion version(const char* key) {
        const std::string word = text(key);
        return word.empty() ? DottedVersion() : parse_version(word, row_.at(key).origin);
    }

    /// Like `version`, but throws if there is none.
    DottedVersion required_version(const char* key) {
        DottedVersion found = version(key);
        if (!found.empty()) return found;
        throw InputError(
            row_.origin, fmt::format("the row has no `{}`", key),
            R"(Add it, or `like` and another row's name. A name with a dot needs quotes: )"
            R"([cuda."12.4"].)");
    }

    /// Ascending.
    std::vector<DottedVersion> versions(const char* key) {
        std::vector<DottedVersion> all;
        for (const Value& item : row_.items(known(key))) {
            all.push_back(parse_version(scalar_text(item), item.origin));
        }
        std::sort(all.begin(), all.end());
        return all;
    }

    VersionRange range(const char* key) {
        const std::string words = text(key);
        return words.empty() ? VersionRange() : parse_version_range(words, row_.at(key).origin);
    }

    /// From the keys `sass` and `ptx`.
    std::vector<GpuCode> code() {
        std::vector<GpuCode> all;
        for (const auto kind : {GpuCode::Kind::sass, GpuCode::Kind::ptx}) {
            for (const Value& item :
                 row_.items(known(kind == GpuCode::Kind::sass ? "sass" : "ptx"))) {
                const std::optional<GpuCode> entry = parse_gpu_code(scalar_text(item), kind);
                if (!entry) {
                    throw InputError(
                        item.origin,
                        fmt::format("`{}` is not a GPU architecture", scalar_text(item)),
                        R"(Write it like "9.0" or "9.0a".)");
                }
                all.push_back(*entry);
            }
        }
        return all;
    }

    /// Reads the keys that all rows share, and throws for any unknown key.
    void finish(TableRow& row) {
        row.source = text("source");
        if (row.source.empty()) row.source = row_.origin.str();
        row.unconfirmed = texts("unconfirmed");
        const auto expect_known = [&](const std::string& key, const Origin& origin) {
            if (contains(known_, key)) return;
            throw InputError(origin, fmt::format("unknown key `{}`", key),
                             DottedVersion(key).empty()
                                 ? did_you_mean(key, known_, use_one_of(known_))
                                 : R"(A row's name with a dot needs quotes: [cuda."12.4"].)");
        };
        for (const auto& [key, value] : row_.table()) expect_known(key, value.origin);
        // A build has its CUDA version in its name, and that can be unconfirmed too.
        known("cuda");
        for (const Value& key : row_.items("unconfirmed")) expect_known(key.string(), key.origin);
    }

private:
    /// Notes that a row may have this key.
    std::string_view known(const char* key) {
        known_.emplace_back(key);
        return key;
    }

    const Value& row_;
    Strings known_;
};

/// A row's name, and where the row is.
struct RowName {
    const std::string& text;
    const Origin& origin;
};

GpuRow::Modules read_modules(RowReader& in) {
    using enum GpuRow::Modules;
    constexpr GpuRow::Modules kinds[] = {either, proprietary, open};
    return kinds[in.choice("modules", {"either", "proprietary", "open"})];
}

void read_gpu_facts(RowReader& in, GpuRow& row) {
    row.architecture = in.text("architecture");
    row.first_driver = in.version("first-driver");
    row.last_driver = in.version("last-driver");
    row.modules = read_modules(in);
    row.data_center = in.flag("data-center");
    row.nvswitch = in.flag("nvswitch");
    row.nvlsm = in.flag("nvlsm");
}

void read_capability(const RowName& name, RowReader& in, GpuRow& row) {
    if (!glob_match("[1-9]*([0-9]).[0-9]", name.text)) {
        throw InputError(name.origin, fmt::format("`{}` is not a compute capability", name.text),
                         R"(Write it like [capabilities."9.0"].)");
    }
    row.capability = DottedVersion(name.text);
    read_gpu_facts(in, row);
}

void read_model(const RowName& name, RowReader& in, GpuRow& row) {
    row.model = name.text;
    row.capability = in.required_version("capability");
    read_gpu_facts(in, row);
}

void read_driver(const RowName& name, RowReader& in, DriverRow& row) {
    row.version = parse_version(name.text, name.origin);
    row.cuda = in.required_version("cuda");
    row.modules = read_modules(in);
    row.open_needs_opt_in = in.flag("open-needs-opt-in");
}

void read_cuda(const RowName& name, RowReader& in, CudaRow& row) {
    row.version = parse_version(name.text, name.origin);
    row.driver = in.required_version("driver");
    row.minor_driver = in.version("minor-driver");
    row.forward_drivers = in.versions("forward-drivers");
    row.capabilities = in.versions("capabilities");
    row.gcc = in.version("gcc");
    row.clang = in.version("clang");
    row.sonames = in.text_table("sonames");
    row.packages = in.texts("packages");
}

void read_library(const RowName& name, RowReader& in, LibraryRow& row) {
    row.versions = parse_version_range(name.text, name.origin);
    row.cuda = in.range("cuda");
    row.capabilities = in.range("capabilities");
    row.cudnn = in.version("cudnn");
}

void read_tensorflow(const RowName& name, RowReader& in, TensorflowRow& row) {
    row.version = parse_version(name.text, name.origin);
    row.release = in.version("release");
    if (!row.release.starts_with(row.version)) row.release = DottedVersion(name.text + ".0");
    row.tested = in.flag("tested");
    row.python = in.versions("python");
    row.compiler = in.text("compiler");
    row.compiler_version = in.version("compiler-version");
    row.bazel = in.version("bazel");
    row.bazel_range = in.range("bazel-range");
    row.hermetic_cuda = in.flag("hermetic-cuda");
    row.hermetic_clang = in.flag("hermetic-clang");
    row.cudnn = in.required_version("cudnn");
    row.cuda = in.required_version("cuda");
    row.wheel_cudnn = in.version("wheel-cudnn");
    if (row.wheel_cudnn.empty()) row.wheel_cudnn = row.cudnn;
    row.code = in.code();
    row.gpu_projects = in.texts("gpu-projects");
    if (row.gpu_projects.empty()) row.gpu_projects = {"tensorflow"};
    row.and_cuda = in.flag("and-cuda");
    row.and_cuda_fault = in.text("and-cuda-fault");
    row.tensorrt = in.flag("tensorrt");
    row.pypi = in.flag("pypi", true);
    row.cudnn_floats = in.flag("cudnn-floats");
    row.as_of = in.text("as-of");
    row.bounds = in.texts("bounds");
}

void read_build(const RowName& name, RowReader& in, BuildRow& row) {
    constexpr std::string_view separator = " cuda ";
    const std::size_t at = name.text.find(separator);
    if (at != std::string::npos)
        row.versions = parse_version_range(name.text.substr(0, at), name.origin);
    if (row.versions.low.empty() || row.versions.high.empty()) {
        throw InputError(name.origin, fmt::format("`{}` is not the name of a build", name.text),
                         R"(Write it like [torch."2.4 cuda 12.1"].)");
    }
    row.cuda = parse_version(name.text.substr(at + separator.size()), name.origin);
    row.python = in.range("python");
    row.cudnn = in.version("cudnn");
    row.pypi = in.flag("pypi");
    row.code = in.code();
    row.capabilities = in.range("capabilities");
    row.driver = in.version("driver");
}

void read_base(const RowName& name, RowReader& in, BaseRow& row) {
    row.name = name.text;
    row.python = in.required_version("python");
    row.gcc = in.version("gcc");
    row.cuda = in.version("cuda");
    row.nvidia_cuda = in.range("nvidia-cuda");
    row.kernel = in.texts("kernel");
    row.rank = in.integer("rank", 0);
}

void read_driver_packages(const RowName& /*name*/, RowReader& in, DriverPackagesRow& row) {
    row.bases = in.texts("bases");
    row.branches = in.versions("branches");
    row.preset = in.text("preset");
    row.packages = in.texts("packages");
    row.proprietary = in.texts("proprietary");
    row.open = in.texts("open");
    row.fabric_manager = in.texts("fabric-manager");
    row.nvlsm = in.texts("nvlsm");
}

template <typename Row, typename Key>
std::vector<Row> read_rows(const Value::Table& rows, void (*read)(const RowName&, RowReader&, Row&),
                           Key key) {
    std::vector<Row> all;
    all.reserve(rows.size());
    for (const auto& [name, value] : rows) {
        RowReader in(value);
        read({name, value.origin}, in, all.emplace_back());
        in.finish(all.back());
    }
    std::ranges::stable_sort(all, {}, key);
    return all;
}

/// Each model's row, merged over the row of its capability.
Value::Table merged_models(const TableFiles& files) {
    const Value::Table& capabilities = files.rows("capabilities");
    Value::Table models;
    for (const auto& [name, row] : files.rows("gpus")) {
        const std::string capability = RowReader(row).required_version("capability").text();
        const auto under = capabilities.find(capability);
        if (under == capabilities.end()) {
            throw InputError(row.at("capability").origin,
                             fmt::format("unknown compute capability `{}`", capability),
                             fmt::format("If it is new, add [capabilities.\"{}\"].", capability));
        }
        models[name] = merge_rows(under->second, row);
    }
    return models;
}

Tables read_tables(const TableFiles& files) {
    const auto lowest = [](const auto& row) -> const DottedVersion& { return row.versions.low; };
    return {
        .capabilities = read_rows(files.rows("capabilities"), read_capability, &GpuRow::capability),
        .models = read_rows(merged_models(files), read_model, &GpuRow::capability),
        .qualifiers = files.qualifiers(),
        .drivers = read_rows(files.rows("drivers"), read_driver, &DriverRow::version),
        .cuda = read_rows(files.rows("cuda"), read_cuda, &CudaRow::version),
        .cudnn = read_rows(files.rows("cudnn"), read_library, lowest),
        .nccl = read_rows(files.rows("nccl"), read_library, lowest),
        .tensorrt = read_rows(files.rows("tensorrt"), read_library, lowest),
        .tensorflow = read_rows(files.rows("tensorflow"), read_tensorflow, &TensorflowRow::version),
        .torch = read_rows(files.rows("torch"), read_build, lowest),
        .jax = read_rows(files.rows("jax"), read_build, lowest),
        .bases = read_rows(files.rows("bases"), read_base, &BaseRow::rank),
        .driver_packages = read_rows(files.rows("driver-packages"), read_driver_packages,
                                     &DriverPackagesRow::preset)};
}

const TableFiles& builtin_table_files() {
    static const TableFiles files = [] {
        TableFiles all;
        for (const EmbeddedFile& file : embedded_files()) {
            if (file.path.starts_with("data/gpu") || file.path.starts_with("data/compat/")) {
                all.add(parse_toml(file.bytes, std::string(file.path)));
            }
        }
        return all;
    }();
    return files;
}

}  // namespace

const Tables& builtin_tables() {
    static const Tables tables = read_tables(builtin_table_files());
    return tables;
}

VersionRange parse_version_range(const std::string& text, const Origin& origin) {
    const Strings words = split_words(text);
    const auto at = [&](std::size_t index) { return parse_version(words[index], origin); };
    if (words.empty() || text == "any") return {};
    if (words.size() == 1) return {at(0), at(0)};
    if (words.size() == 3) {
        if (words[1] == "or" && words[2] == "later") return {.low = at(0)};
        if (words[0] == "up" && words[1] == "to") return {.high = at(2)};
        if (words[1] == "to" && at(0).within({}, at(2))) return {at(0), at(2)};
    }
    throw InputError(origin, fmt::format("`{}` is not a range of versions", text),
                     R"(Write it like "3.9 to 3.12", "7.5 or later" or "up to 470".)");
}

Tables load_tables(const std::vector<fs::path>& files) {
    if (files.empty()) return builtin_tables();
    TableFiles all = builtin_table_files();
    for (const fs::path& file : files) {
        if (!fs::is_regular_file(file)) {
            throw InputError(fmt::format("there is no file {}", file.string()),
                             "Name a TOML file of tables.");
        }
        all.add(parse_toml(read_file_within(file, limits::project_file), file.string()));
    }
    return read_tables(all);
}

}  // namespace ingot::inline model
