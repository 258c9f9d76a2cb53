#include "project/collect.hpp"

#include <fmt/core.h>

#include "build/stages/stages.hpp"
#include "model/lock/lock_file.hpp"
#include "oci/base_image.hpp"
#include "packages/ecosystem.hpp"

namespace ingot::project {
namespace {

Lock lock_to_keep(const fs::path& file) {
    const fs::path path = file.extension() == ".toml" ? lock_path(file) : file;
    if (std::optional<Lock> lock = read_lock(path)) return std::move(*lock);
    throw InputError(fmt::format("there is no lock file {} to keep", path.native()),
                     "Check the path, or run `ingot lock`. Nothing was removed.");
}

void spare_needs_of(const Lock& lock, const Store& store, GarbageRule& rule) {
    for (const LockedImage* root : all_roots(lock)) {
        for (const packages::Artifact& artifact : packages::artifacts_of(*root))
            rule.spared.insert(artifact.sha256.hex());
        for (const std::string& name : oci::entries_of_base(*root)) rule.spared.insert(name);
        if (root->fetch) rule.spared.insert(root->fetch->sha256.hex());
        for (const std::string& name : build::entries_of_stage(*root, store))
            rule.spared.insert(name);
    }
}

/// With the locks of its parents. `seen` has the files that are spared already.
void spare_project(const fs::path& file, const Store& store, GarbageRule& rule,
                   std::set<fs::path>& seen) {
    if (!seen.insert(fs::weakly_canonical(file)).second) return;
    const Lock lock = lock_to_keep(file);
    spare_needs_of(lock, store, rule);
    for (const LockedImage* root : all_roots(lock)) {
        if (!root->base || root->base->is_image()) continue;
        const fs::path parent = file.parent_path() / root->base->path();
        if (fs::exists(lock_path(parent))) spare_project(parent, store, rule, seen);
    }
}

}  // namespace

Collection collect_garbage(const Session& session, GarbageRule rule, const Strings& kept,
                           bool dry_run) {
    Reporter& reporter = session.reporter();
    Store store(session.settings().store,
                dry_run ? Store::Access::shared : Store::Access::exclusive,
                [&] { reporter.note("Waiting for other runs of ingot to finish with the store"); });
    std::set<fs::path> seen;
    for (const std::string& file : kept) spare_project(file, store, rule, seen);
    if (!dry_run) store.remove_outdated_folders();

    const std::vector<StoreEntry> entries = list_entries(store);
    Collection result{choose_garbage(entries, rule)};
    for (const StoreEntry& entry : result.removed) {
        reporter.detail(store.entry(entry.bucket, entry.name).native());
        if (!dry_run) store.remove(entry.bucket, entry.name);
    }
    result.bytes_left = total_bytes(entries) - total_bytes(result.removed);
    if (result.bytes_left > rule.max_size) {
        reporter.warn(fmt::format("kept locks and supplied files need {}, more than --max-size",
                                  format_bytes(result.bytes_left)));
    }
    return result;
}

}  // namespace ingot::project
