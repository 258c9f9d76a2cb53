#include "project/open_project.hpp"

#include <fmt/core.h>

#include "build/stages/stage_key.hpp"
#include "export/exporter.hpp"
#include "packages/apt/resolve/inheritance.hpp"
#include "packages/ecosystem.hpp"
#include "packages/staleness.hpp"
#include "util/json.hpp"
#include "util/limits.hpp"

namespace ingot::project {
namespace {

Strings stage_differences(const Stage& stage, const LockedImage& root) {
    Strings differences = packages::lock_differences(stage.root, root);
    const bool same_fetch = root.fetch
                                ? !stage.fetch.empty() && differences.empty() &&
                                      root.fetch->request == build::fetch_request(stage, root)
                                : stage.fetch.empty();
    if (differences.empty() && !same_fetch) {
        differences.emplace_back("`fetch`, or what it is given, has changed");
    }
    return differences;
}

Strings image_differences(const Manifest& manifest, const LockedImage& image) {
    Strings differences = packages::lock_differences(manifest, image);
    if (manifest.is_pending()) return differences;
    Strings wanted, had;
    for (const LockedImage& root : image.stages) {
        if (root.stage == tools_stage_name) {
            for (const std::string& difference :
                 packages::lock_differences(tools_root(image.arch), root)) {
                differences.push_back("the tools root: " + difference);
            }
        } else if (!root.builds_sdist()) {
            had.push_back(root.stage);
        }
    }
    if (manifest.boot.sign.empty() != image.module_signer.empty()) {
        differences.push_back(
            fmt::format("boot.sign is now {}", image.module_signer.empty() ? "set" : "unset"));
    }
    if (exports::needs_tools(manifest) && image.find_stage(tools_stage_name) == nullptr) {
        differences.emplace_back("the tools for squashfs and bootable formats are not locked");
    }
    for (const Stage& stage : manifest.stages) {
        wanted.push_back(stage.name);
        const LockedImage* root = image.find_stage(stage.name);
        if (root == nullptr) continue;
        for (const std::string& difference : stage_differences(stage, *root)) {
            differences.push_back(fmt::format("stage {}: {}", stage.name, difference));
        }
    }
    packages::compare_sets("stages", wanted, had, differences);
    return differences;
}

/// The stage of a source distribution has the repositories of the root that it is for.
void complete_with_stages(const Manifest& manifest, LockedImage& image) {
    packages::complete_image(manifest, image);
    for (LockedImage& root : image.stages) {
        if (root.stage == tools_stage_name) continue;
        const Manifest* own = &manifest;
        for (const Stage& stage : manifest.stages) {
            if (stage.name == root.stage) own = &stage.root;
        }
        complete_with_stages(*own, root);
    }
}

void complete_lock(const Project& project, Lock& lock) {
    for (LockedImage& image : lock.images) {
        for (const Manifest& manifest : project.images) {
            if (manifest.variant == image.variant && manifest.arch == image.arch) {
                complete_with_stages(manifest, image);
            }
        }
    }
}

using Children = std::vector<fs::path>;

/// Null if the image has not been pulled.
std::shared_ptr<const LockedImage> known_base_image(const OpenProject& opened, const Parent& parent,
                                                    const std::string& variant,
                                                    const std::string& arch,
                                                    const std::string& stage) {
    if (const auto pulled = opened.pulled.find({variant, arch, stage});
        pulled != opened.pulled.end()) {
        return pulled->second;
    }
    const LockedImage* image = opened.lock ? opened.lock->find(variant, arch) : nullptr;
    if (image != nullptr && !stage.empty()) image = image->find_stage(stage);
    if (image == nullptr || !image->base || image->base->name != parent.name) return nullptr;
    return std::make_shared<LockedImage>(packages::locked_base_image(*image));
}

/// Null unless the parent's lock answers the parent.
std::shared_ptr<const LockedImage> parents_lock(const OpenProject& parent, const Manifest& image) {
    if (!parent.lock || !is_current(parent)) return nullptr;
    return std::make_shared<LockedImage>(*parent.lock->find(image.variant, image.arch));
}

OpenProject open_beneath(const fs::path& manifest, const Children& children,
                         const Variables& variables = {});

void load_into(OpenProject& opened, const Children& children) {
    std::map<std::string, int> revisions;
    std::map<fs::path, OpenProject> parents;
    BaseResolver bases{.children = children, .variables = opened.variables};
    for (const LockedImage& image : opened.lock ? opened.lock->images : std::span<LockedImage>()) {
        if (!opened.newest_fragments)
            revisions.insert(image.fragments.begin(), image.fragments.end());
    }
    for (const LockedImage* root :
         opened.lock ? all_roots(*opened.lock) : std::vector<const LockedImage*>()) {
        if (root->base) bases.locked_names.insert(root->base->name);
        for (const LockedSource& source : root->sources) bases.locked_names.insert(source.url);
    }
    bases.parent = [&](const fs::path& path, const Children& theirs) {
        return (parents[path] = open_beneath(path, theirs)).project;
    };
    bases.image = [&](const Parent& parent, const auto& variant, const auto& arch,
                      const auto& stage) -> std::optional<BaseImage> {
        const auto image = known_base_image(opened, parent, variant, arch, stage);
        if (!image) return std::nullopt;
        const LockedBase& base = image->base.value();
        Value runtime = parse_json(base.runtime, "the config of " + parent.name);
        return BaseImage{image->distribution + ':' + image->codename, std::move(runtime),
                         base.provided, base.python};
    };
    opened.project = load_project(opened.project.path, revisions, bases);
    for (Manifest& image : opened.project.images) {
        const auto complete = [&](std::optional<Parent>& parent, const std::string& stage) {
            if (!parent) return;
            parent->lock =
                parent->manifest
                    ? parents_lock(parents.at(parent->path), *parent->manifest)
                    : known_base_image(opened, *parent, image.variant, image.arch, stage);
        };
        complete(image.parent, "");
        for (Stage& stage : image.stages) complete(stage.root.parent, stage.name);
    }
    for (const Manifest& image : opened.project.images)
        exports::exporters_of(image);  // Refuses an unknown format.
    if (opened.lock) complete_lock(opened.project, *opened.lock);
}

OpenProject open_beneath(const fs::path& manifest, const Children& children,
                         const Variables& variables) {
    OpenProject opened{.variables = variables};
    opened.project.path = manifest;
    opened.lock = read_lock(lock_path(manifest));
    load_into(opened, children);
    return opened;
}

}  // namespace

OpenProject open_project(const fs::path& manifest, const Variables& variables) {
    return open_beneath(manifest, {}, variables);
}

void reload_project(OpenProject& opened) {
    load_into(opened, {});
}

Strings lock_differences(const Project& project, const Lock& lock) {
    Strings differences, wanted, had;
    for (const LockedImage& image : lock.images) had.push_back(image.label());
    for (const Manifest& manifest : project.images) {
        wanted.push_back(packages::unresolved_image(manifest).label());
        const LockedImage* image = lock.find(manifest.variant, manifest.arch);
        if (image == nullptr) continue;
        const std::string prefix = project.images.size() > 1 ? wanted.back() + ": " : "";
        for (const std::string& difference : image_differences(manifest, *image)) {
            differences.push_back(prefix + difference);
        }
    }
    packages::compare_sets("the list of images", wanted, had, differences);
    return differences;
}

bool is_current(const OpenProject& opened) {
    return opened.lock && lock_differences(opened.project, *opened.lock).empty();
}

void require_current_lock(const OpenProject& opened) {
    const std::string path = lock_path(opened.project.path).string();
    const char* remedy = "Run `ingot lock` and commit the result.";
    if (!opened.lock) throw CheckError(path + " does not exist", remedy);
    const Strings differences = lock_differences(opened.project, *opened.lock);
    if (differences.empty()) return;
    throw CheckError(fmt::format("{} is out of date:\n  {}", path, join(differences, "\n  ")),
                     remedy);
}

void save_lock(const OpenProject& opened, const Lock& lock) {
    if (opened.lock == lock) return;
    replace_file_within(lock_path(opened.project.path), render_lock(lock), limits::lock_file,
                        "Split the variants among several manifests, or have a stage's `fetch` "
                        "pack its files into one archive.");
}

fs::path output_folder(const Project& project, const Manifest& image, const std::string& chosen,
                       std::size_t images_selected) {
    if (!chosen.empty() && images_selected == 1) return chosen;
    fs::path folder = chosen.empty() ? fs::path("output") / project.name : fs::path(chosen);
    if (!image.variant.empty()) folder /= image.variant;
    const auto architectures =
        std::count_if(project.images.begin(), project.images.end(),
                      [&](const Manifest& other) { return other.variant == image.variant; });
    return architectures > 1 ? folder / image.arch : folder;
}

fs::path index_folder(const Project& project, const Manifest& image, const std::string& chosen,
                      std::size_t images_selected) {
    const bool has_sibling =
        std::any_of(project.images.begin(), project.images.end(), [&](const Manifest& other) {
            return other.variant == image.variant && other.arch != image.arch;
        });
    if (!has_sibling || (!chosen.empty() && images_selected == 1)) return {};
    return output_folder(project, image, chosen, images_selected).parent_path();
}

}  // namespace ingot::project
