#include "project/lock.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <set>
#include <utility>

#include "model/manifest/requirement.hpp"
#include "oci/base_image.hpp"
#include "packages/apt/resolve/resolver.hpp"
#include "packages/base_inventory.hpp"
#include "project/locker.hpp"
#include "store/tree/image_files.hpp"

namespace ingot::project {
namespace {

bool can_update(const LockedImage& root, const std::string& name) {
    if (name == base_update_name && root.base) return true;
    return !packages::packages_named(root, name).empty() || root.find_source(name) != nullptr ||
           root.find_wheel(normal_project_name(name)) != nullptr ||
           (root.conda && root.conda->find(name) != nullptr);
}

void require_locked(const Lock& lock, const std::string& name, const Strings& stages) {
    Strings names;
    std::string elsewhere;
    for (const LockedImage* root : all_roots(lock)) {
        const bool is_meant = stages.empty()
                                  ? root->stage.empty() || root->find_source(name) != nullptr
                                  : std::count(stages.begin(), stages.end(), root->stage) > 0;
        if (can_update(*root, name) && is_meant) return;
        if (can_update(*root, name) && !root->stage.empty()) elsewhere = root->stage;
        for (const packages::Artifact& artifact : packages::artifacts_of(*root))
            names.push_back(artifact.name);
    }
    std::erase(names, name);
    const Strings near = nearest(name, names, 3);
    throw InputError(
        fmt::format("the lock has no package or source `{}` to update", name),
        !elsewhere.empty() ? fmt::format("A stage has it. Add `--stage {}`.", elsewhere)
        : near.empty()
            ? "To add a package, list it in `apt.packages`, `conda.packages` or `python.packages`."
            : fmt::format("Did you mean {}?", join(near, " or ")));
}

void require_stage(const Project& project, const Lock& lock, const std::string& name) {
    for (const LockedImage* root : all_roots(lock)) {
        const bool is_implicit = root->builds_sdist() || name == tools_stage_name;
        if (is_implicit && root->stage == name) return;
    }
    for (const Manifest& image : project.images) {
        for (const Stage& stage : image.stages) {
            if (stage.name == name) return;
        }
    }
    throw InputError(fmt::format("the manifest has no stage `{}`", name),
                     "`ingot show` lists its stages.");
}

void warn_of_differing_architectures(const Lock& lock, Reporter& reporter) {
    for (std::size_t i = 1; i < lock.images.size(); ++i) {
        const LockedImage& one = lock.images[i - 1];
        const LockedImage& other = lock.images[i];
        if (one.variant != other.variant) continue;
        for (const LockedPackage& package : one.packages) {
            const LockedPackage* twin = other.find_package(package.name);
            if (twin == nullptr || twin->source_version == package.source_version) continue;
            reporter.warn(fmt::format("{} is {} on {} but {} on {}", package.name, package.version,
                                      one.label(), twin->version, other.label()));
        }
    }
}

/// What the name meant when the lock's other images were locked, so that a new variant or
/// architecture joins them although the tag has moved.
std::optional<Digest> digest_in_lock(const OpenProject& opened, const Manifest& image) {
    if (!opened.lock) return std::nullopt;
    for (const LockedImage* other : all_roots(*opened.lock)) {
        if (!other->base || other->base->name != image.parent.value().name) continue;
        if (other->arch == image.arch || other->base->index)
            return other->base->index.value_or(other->base->digest);
    }
    return std::nullopt;
}

LockedImage pull_base_image(const sandbox::Toolbox& tools, const Manifest& image,
                            const std::optional<Digest>& pinned) {
    const Parent& parent = image.parent.value();
    const LockedBase base =
        oci::find_base_image(parent, image.arch, pinned, tools.settings, tools.reporter);
    const Tree tree = packages::base_image_tree(parent, base, tools);
    return packages::describe_base_image(*files_of_tree(tree, tools.contents), parent, image.arch,
                                         base);
}

void prepare_parent(Session& session, const fs::path& path, StaleParents stale) {
    OpenProject parent = open_project(path, {});
    if (stale == StaleParents::refuse) return require_current_lock(parent);
    parent.is_parent = true;
    prepare_bases(session, parent, {}, stale);
    check::Checks checks(session.reporter());
    refresh_lock(session, parent, checks);
}

Lock resolve_images(Session& session, const OpenProject& opened, const packages::Update& update,
                    const std::function<bool(const Lock&)>& proceed) {
    const auto selected = opened.is_parent ? std::vector<const Manifest*>()
                                           : session.options().filter.select(opened.project);
    const auto previous = [&](const Manifest& manifest) {
        return opened.lock ? opened.lock->find(manifest.variant, manifest.arch) : nullptr;
    };
    const auto update_of = [&](const Manifest& manifest) {
        return std::ranges::count(selected, &manifest) > 0 ? update : packages::Update();
    };
    Locker locker(session.tools(), std::time(nullptr), opened.precedes_build);
    if (opened.lock) locker.share_stages_of(*opened.lock);
    Lock lock;
    for (const Manifest& manifest : opened.project.images) {
        lock.images.push_back(locker.draft(manifest, previous(manifest), update_of(manifest)));
    }
    if (!proceed(lock)) return lock;
    for (std::size_t i = 0; i < lock.images.size(); ++i) {
        const Manifest& manifest = opened.project.images[i];
        locker.complete(manifest, previous(manifest), update_of(manifest), lock.images[i]);
    }
    if (opened.lock != lock) warn_of_differing_architectures(lock, session.reporter());
    return lock;
}

/// As `resolve_project`, but it throws as soon as `checks` can find an error in any image.
Lock resolve_and_check(Session& session, const OpenProject& opened, const packages::Update& update,
                       check::Checks& checks) {
    const std::vector<Manifest>& images = opened.project.images;
    for (const Manifest& image : images)
        checks.stop_at_errors(image, check::certain_findings(image));
    Lock lock = resolve_project(session, opened, update, [&](const Lock& draft) {
        for (std::size_t i = 0; i < images.size(); ++i) {
            checks.stop_at_errors(images[i], check::lock_findings(images[i], draft.images[i]));
        }
        return true;
    });
    for (std::size_t i = 0; i < images.size(); ++i) checks.judge(images[i], lock.images[i]);
    return lock;
}

void remove_tokens_from_lock(OpenProject& opened, Reporter& reporter) {
    Lock& lock = opened.lock.value();
    if (!lock.file_has_tokens) return;
    save_lock(opened, {lock.images});
    lock.file_has_tokens = false;
    reporter.warn(fmt::format(
        "{} had a token in a URL, which is now removed. Revoke the token if the file was shared.",
        lock_path(opened.project.path).native()));
}

/// What a lock's changes are made of: an ecosystem's artifacts, and for sources two more.
std::vector<packages::Artifact> pins_of(const packages::Ecosystem& ecosystem,
                                        const LockedImage& root) {
    std::vector<packages::Artifact> pins = ecosystem.artifacts(root);
    if (&ecosystem != &packages::source_ecosystem()) return pins;
    const auto add = [&](const char* name, const Digest& sha256) {
        pins.push_back({.name = name, .version = sha256.hex(), .sha256 = sha256});
    };
    if (root.base) add("/base", root.base->digest);
    if (root.fetch) add("/deps", root.fetch->sha256);
    return pins;
}

}  // namespace

std::vector<LockChange> lock_changes(const Lock& before, const Lock& after) {
    std::vector<LockChange> changes;
    for (const packages::Ecosystem* ecosystem : packages::ecosystems()) {
        std::map<std::pair<std::string, std::string>, std::array<packages::Artifact, 2>> sides;
        for (const Lock* lock : {&before, &after}) {
            for (const LockedImage* root : all_roots(*lock)) {
                for (const packages::Artifact& pin : pins_of(*ecosystem, *root))
                    sides[{root->label(), pin.name}][lock == &after ? 1 : 0] = pin;
            }
        }
        for (const auto& [key, pair] : sides) {
            const auto& [old, now] = pair;
            // A base image's packages have no hash.
            if (old.sha256 == now.sha256 && (old.sha256 != Digest() || old.version == now.version))
                continue;
            changes.push_back({ecosystem, key.first, key.second, old.version, now.version});
        }
    }
    return changes;
}

void prepare_bases(Session& session, OpenProject& opened, const packages::Update& update,
                   StaleParents stale) {
    const bool moves = update.everything || contains(update.packages, base_update_name);
    const auto selected =
        moves ? session.options().filter.select(opened.project) : std::vector<const Manifest*>();
    std::set<std::pair<std::string, std::string>> wanted;
    for (const Manifest* image : selected) wanted.emplace(image->variant, image->arch);
    const auto prepare = [&](const Manifest& image, const Manifest& root,
                             const std::string& stage) {
        if (!root.parent) return false;
        const Parent& parent = *root.parent;
        const bool is_meant =
            stage.empty() ? update.stages.empty() : contains(update.stages, stage);
        const bool is_moved =
            !parent.manifest && is_meant && wanted.contains({image.variant, image.arch});
        if (parent.lock && !is_moved) return false;
        if (parent.manifest) {
            prepare_parent(session, parent.path, stale);
            return true;
        }
        session.store().repairing([&] {
            opened.pulled[{image.variant, image.arch, stage}] =
                std::make_shared<LockedImage>(pull_base_image(
                    session.tools(), root, is_moved ? std::nullopt : digest_in_lock(opened, root)));
        });
        return true;
    };
    bool changed = false;
    for (const Manifest& image : opened.project.images)
        changed = prepare(image, image, "") || changed;
    // An image's stages are known only once its own base is.
    if (std::exchange(changed, false)) reload_project(opened);
    for (const Manifest& image : opened.project.images) {
        for (const Stage& stage : image.stages)
            changed = prepare(image, stage.root, stage.name) || changed;
    }
    if (changed) reload_project(opened);
}

Lock resolve_project(Session& session, const OpenProject& opened, const packages::Update& update,
                     const std::function<bool(const Lock&)>& proceed) {
    Lock lock;
    session.store().repairing([&] { lock = resolve_images(session, opened, update, proceed); });
    return lock;
}

void refresh_lock(Session& session, OpenProject& opened, check::Checks& checks) {
    if (is_current(opened)) return remove_tokens_from_lock(opened, session.reporter());
    Lock lock = resolve_and_check(session, opened, {}, checks);
    save_lock(opened, lock);
    const auto changes = std::ranges::count_if(
        lock_changes(opened.lock.value_or(Lock()), lock),
        [](const LockChange& change) { return change.ecosystem != &packages::source_ecosystem(); });
    session.reporter().note(fmt::format("Wrote {}: {}", lock_path(opened.project.path).string(),
                                        format_count(changes, "package change")));
    opened.lock = std::move(lock);
}

void require_updatable(const Strings& manifests, const packages::Update& update) {
    if (update.packages.empty()) return;
    Lock all;
    for (const std::string& manifest : manifests) {
        const Lock lock = read_lock(lock_path(manifest)).value_or(Lock());
        all.images.insert(all.images.end(), lock.images.begin(), lock.images.end());
    }
    if (all.images.empty()) return;
    for (const std::string& name : update.packages) require_locked(all, name, update.stages);
}

LockResult lock_project(Session& session, const fs::path& manifest, const packages::Update& update,
                        bool dry_run) {
    OpenProject opened = open_project(manifest, session.options().variables);
    opened.newest_fragments = update.everything && update.stages.empty();
    if (opened.newest_fragments) reload_project(opened);
    for (const std::string& name : update.stages)
        require_stage(opened.project, opened.lock.value_or(Lock()), name);
    prepare_bases(session, opened, update, dry_run ? StaleParents::refuse : StaleParents::relock);
    check::Checks checks(session.reporter());
    Lock lock = resolve_and_check(session, opened, update, checks);
    if (!dry_run) save_lock(opened, lock);
    return {opened.lock, std::move(lock)};
}

}  // namespace ingot::project
