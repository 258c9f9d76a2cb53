#include "inspect/subject.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "export/output_folder.hpp"
#include "model/catalog/releases.hpp"
#include "model/lock/lock_file.hpp"
#include "model/manifest/parent.hpp"
#include "oci/base_image.hpp"
#include "oci/layout.hpp"
#include "packages/apt/scan.hpp"
#include "packages/bundled.hpp"
#include "sandbox/emulation.hpp"
#include "util/json.hpp"
#include "util/limits.hpp"

namespace ingot::inspect {
namespace {

constexpr const char* subject_kinds =
    "Give a manifest, a lock, an output folder, an OCI layout or archive, a tar of a root, a root "
    "directory, a dpkg status file, or an image in a registry as oci:REFERENCE.";

/// The first bytes of a file, after any decompression.
std::string decompressed_head(const fs::path& path) {
    struct Enough : std::exception {};
    std::string head;
    try {
        ArchiveReader::decompress(path, path, [&](std::string_view piece) {
            head += piece;
            if (head.size() >= 4096) throw Enough();
        });
    } catch (const Enough&) {
        head.resize(4096);
    }
    return head;
}

/// The most informative output in a folder that `build` wrote. It is empty for any other folder.
fs::path best_output(const fs::path& folder) {
    std::error_code denied;
    if (!fs::exists(folder / ".ingot", denied) && !fs::exists(folder / "SHA256SUMS", denied))
        return {};
    const Strings stale = exports::stale_outputs(folder);
    for (const char* name : {"oci", "image.tar", "rootfs.tar", "rootfs"}) {
        if (fs::exists(folder / name) && !contains(stale, name)) return folder / name;
    }
    return {};
}

class SubjectReader {
public:
    SubjectReader(SubjectFilter filter, Store& store) : filter_(std::move(filter)), store_(store) {}

    void read(const fs::path& path) {
        if (fs::is_directory(path)) return read_folder(path);
        if (path.extension() == ".toml") return read_locked(lock_path(path), path);
        const std::string head = decompressed_head(path);
        if (head.find('\0') != std::string::npos) return read_image(path);
        if (path.extension() == ".lock" || head.find(lock_file_heading) != std::string::npos) {
            return read_locked(path, fs::path(path).replace_extension(".toml"));
        }
        const std::string text =
            SizeLimit(path, limits::text_member, subject_kinds).collect([&](const Sink& sink) {
                ArchiveReader::decompress(path, path, sink);
            });
        packages::Inventory inventory = packages::inventory_of_status(text);
        if (inventory.items.empty())
            throw InputError(path.native() + " lists no installed packages", subject_kinds);
        add({.inventory = std::move(inventory)});
    }

    void pull(const std::string& reference, Reporter& reporter) {
        const std::string selector =
            replace_all(reference.substr(reference.starts_with("oci:") ? 4 : 0), "docker://", "");
        const Parent parent =
            parse_parent(Value("oci:docker://" + selector), "ingot.toml", {}).value();
        const std::string arch = filter_.arch.empty() ? std::string(sandbox::host_architecture)
                                                      : find_architecture(filter_.arch, {}).name;
        const LockedBase base =
            oci::find_base_image(parent, arch, std::nullopt, *filter_.settings, reporter);
        oci::fetch_base_blobs(parent, base, *filter_.settings, store_, reporter);
        oci::ContainerImage image{.arch = arch,
                                  .runtime = parse_json(base.runtime, reference).table(),
                                  .digest = base.digest};
        for (const LockedBlob& layer : base.layers) {
            const fs::path file = store_.entry(Bucket::downloads, layer.sha256.hex());
            image.layers.push_back(
                {reference, [file] { return oci::source_of_file(file); }, layer.sha256});
        }
        add_files(oci::stack_layers(image.layers, store_), image);
    }

    std::vector<Subject> subjects;
    /// The flags that would select each image that was found.
    Strings choices;

private:
    void read_locked(const fs::path& path, const fs::path& manifest) {
        const std::optional<Lock> lock = read_lock(path);
        if (!lock) {
            throw InputError(manifest.native() + " has no lock",
                             fmt::format("Run `ingot lock {}`.", manifest.native()));
        }
        const std::string identity = "lock " + oci_digest(Digest::of_file(path));
        for (const LockedImage& image : lock->images) {
            add({.inventory = packages::inventory_of(image),
                 .manifest = manifest,
                 .identity = identity});
        }
    }

    void read_folder(const fs::path& folder) {
        if (const fs::path output = best_output(folder); !output.empty()) return read(output);
        if (fs::exists(folder / "oci-layout")) return read_image(folder);
        const auto has = [&](const char* name) {
            return fs::exists(fs::symlink_status(folder / name));
        };
        if (has("usr") || has("etc") || has("var") || has("lib")) {
            return add_files({files_of_folder(folder)}, {});
        }
        if (has("ingot.toml")) return read(folder / "ingot.toml");
        if (!read_outputs_beneath(folder, 2))
            throw InputError(folder.native() + " holds no image", subject_kinds);
    }

    bool read_outputs_beneath(const fs::path& folder, int depth) {
        bool found = false;
        for (const std::string& name : list_directory(folder)) {
            if (const fs::path output = best_output(folder / name); !output.empty()) {
                read(output);
                found = true;
            } else if (depth > 1 && fs::is_directory(folder / name)) {
                found = read_outputs_beneath(folder / name, depth - 1) || found;
            }
        }
        return found;
    }

    void read_image(const fs::path& path) {
        const auto images = oci::container_images(path, store_);
        if (!images) {
            return add_files(
                oci::stack_layers({{path, [path] { return oci::source_of_file(path); }}}, store_),
                {});
        }
        for (const oci::ContainerImage& image : *images) {
            if (fits_arch(image.arch)) {
                add_files(oci::stack_layers(image.layers, store_), image);
            } else {
                choices.push_back("--arch " + image.arch);
            }
        }
    }

    void add_files(oci::StackedLayers stacked, const oci::ContainerImage& image) {
        packages::Inventory inventory = packages::inventory_of(*stacked.files);
        if (filter_.with_bundled) packages::add_bundled_items(inventory, *stacked.files);
        if (inventory.arch.empty()) inventory.arch = image.arch;
        add({std::move(inventory),
             std::move(stacked.files),
             {},
             std::move(stacked.layers),
             image.runtime,
             image.digest ? "manifest " + oci_digest(*image.digest) : ""},
            image.name);
    }

    [[nodiscard]] bool fits_arch(const std::string& arch) const {
        return filter_.arch.empty() || arch.empty() || arch == filter_.arch ||
               arch == find_architecture(filter_.arch, {}).name;
    }

    /// An image that records no variant passes any `--variant`. Its tag goes into its label, where
    /// `open_subject` can still match it.
    void add(Subject subject, const std::string& tag = {}) {
        packages::Inventory& inventory = subject.inventory;
        const std::string own = inventory.lock ? inventory.lock->variant : "";
        const std::string& variant = own.empty() ? tag : own;
        inventory.label =
            variant.empty() ? inventory.arch : fmt::format("{}/{}", variant, inventory.arch);
        choices.push_back(fmt::format(
            "{}--arch {}", variant.empty() ? "" : "--variant " + variant + ' ', inventory.arch));
        if (!fits_arch(inventory.arch)) return;
        if (!filter_.variant.empty() && !own.empty() && own != filter_.variant) return;
        subjects.push_back(std::move(subject));
    }

    SubjectFilter filter_;
    Store& store_;
};

}  // namespace

bool is_reference(const fs::path& path) {
    // Without a prefix, it has to start with its registry's host.
    return glob_match("@(oci:?*|docker://?*|@(localhost|+([a-z0-9-])[.:]+([a-z0-9.:-]))/?*)",
                      path) &&
           !fs::exists(*path.begin());
}

std::vector<Subject> open_subject(const fs::path& path, const SubjectFilter& filter,
                                  const Contents& contents, Reporter& reporter) {
    const bool is_remote = filter.settings != nullptr && is_reference(path);
    if (!is_remote && !fs::exists(path) &&
        (path.extension() != ".toml" || !fs::exists(lock_path(path)))) {
        throw InputError(path.native() + " does not exist", subject_kinds);
    }
    SubjectReader reader(filter, contents.store());
    if (is_remote) {
        reader.pull(path, reporter);
    } else if (fs::is_fifo(path)) {
        // Such as <(git show main:ingot.lock), which can be read only once.
        const fs::path copy = contents.store().scratch();
        const File file = File::create(copy);
        File::open(path).read_rest(file.sink());
        reader.read(copy);
    } else {
        reporter.detail("Reading " + path.native());
        reader.read(path);
    }
    std::vector<Subject> subjects = std::move(reader.subjects);
    const auto is_tagged = [&](const Subject& subject) {
        return subject.inventory.label.starts_with(filter.variant + '/');
    };
    if (std::ranges::any_of(subjects, is_tagged)) std::erase_if(subjects, std::not_fn(is_tagged));
    if (reader.choices.empty()) throw InputError(path.native() + " holds no image", subject_kinds);
    if (subjects.empty()) {
        throw InputError(path.native() + " holds no such image",
                         "Choose from: " + join(reader.choices, "; "));
    }
    for (Subject& subject : subjects) {
        std::string& label = subject.inventory.label;
        label = reader.choices.size() > 1 ? fmt::format("{} ({})", path.native(), label)
                                          : path.native();
    }
    return subjects;
}

Subject open_one_subject(const fs::path& path, const SubjectFilter& filter,
                         const Contents& contents, Reporter& reporter) {
    std::vector<Subject> subjects = open_subject(path, filter, contents, reporter);
    if (subjects.size() > 1) {
        Strings labels;
        for (const Subject& subject : subjects) labels.push_back(subject.inventory.label);
        throw InputError(
            fmt::format("{} holds several images: {}", path.native(), join(labels, ", ")),
            "Choose one with --variant and --arch.");
    }
    return std::move(subjects.front());
}

}  // namespace ingot::inspect
