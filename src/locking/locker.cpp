#include "locking/locker.hpp"

#include <algorithm>

#include "assemble/stage_fetch.hpp"
#include "assemble/stage_key.hpp"
#include "assemble/stages.hpp"
#include "locking/python.hpp"
#include "resolve/staleness.hpp"

namespace ingot {
namespace {

/// A source is one file wherever it is used, so one that is named moves in the stages too.
Update update_for(const Stage& stage, const Update& update) {
    if (std::count(update.stages.begin(), update.stages.end(), stage.name) > 0) {
        return {update.everything, update.packages};
    }
    const auto builds_sdist = [](const std::string& name) { return name.starts_with("sdist-"); };
    if (std::any_of(update.stages.begin(), update.stages.end(), builds_sdist)) return update;
    Update sources{.packages = update.packages};
    std::erase_if(sources.packages,
                  [&](const std::string& name) { return !stage.root.sources.contains(name); });
    return sources;
}

}  // namespace

bool locks_in_sandbox(const Manifest& manifest) {
    return manifest.python ||
           std::any_of(manifest.stages.begin(), manifest.stages.end(), [](const Stage& stage) {
               return stage.root.python || !stage.fetch.empty();
           });
}

Locker::Locker(const Settings& settings, Fetcher& fetcher, Store& store, Reporter& reporter,
               Sandbox* sandbox, std::int64_t now)
    : settings_(settings),
      fetcher_(fetcher),
      store_(store),
      reporter_(reporter),
      sandbox_(sandbox),
      resolver_(settings, fetcher, store, reporter, now) {}

LockedImage Locker::lock(const Manifest& manifest, const LockedImage* previous,
                         const Update& update) {
    LockedImage image = lock_root(manifest, previous, update);
    for (const Stage& stage : manifest.stages) {
        const LockedImage* old = previous != nullptr ? previous->find_stage(stage.name) : nullptr;
        image.stages.push_back(lock_stage(stage, old != nullptr ? old : shared_stage(stage),
                                          update_for(stage, update)));
        image.stages.back().variant = image.variant;
        shared_stages_.push_back(image.stages.back());
    }
    std::sort(image.stages.begin(), image.stages.end(),
              [](const auto& a, const auto& b) { return a.stage < b.stage; });
    return image;
}

LockedImage Locker::lock_stage(const Stage& stage, const LockedImage* previous,
                               const Update& update) {
    LockedImage root = lock_root(stage.root, previous, update);
    root.stage = stage.name;
    if (stage.fetch.empty()) return root;
    if (previous != nullptr && previous->fetch && !update.everything &&
        previous->fetch->request == fetch_request(stage, root)) {
        root.fetch = previous->fetch;
    } else {
        with_root(without_built_inputs(stage).root, root,
                  [&](const BuildInput& input) { root.fetch = run_fetch(stage, input); });
    }
    return root;
}

void Locker::share_stages_of(const Lock& lock) {
    for (const LockedImage& image : lock.images) {
        shared_stages_.insert(shared_stages_.end(), image.stages.begin(), image.stages.end());
    }
}

const LockedImage* Locker::shared_stage(const Stage& stage) const {
    for (const LockedImage& root : shared_stages_) {
        if (root.stage == stage.name && root.arch == stage.root.arch &&
            apt_differences(stage.root, root).empty()) {
            return &root;
        }
    }
    return nullptr;
}

LockedImage Locker::lock_root(const Manifest& manifest, const LockedImage* previous,
                              const Update& update) {
    LockedImage root =
        resolver_.resolve(manifest, previous, update.stages.empty() ? update : Update());
    root.python.reset();
    root.stages.clear();
    root.fetch.reset();
    if (manifest.python) lock_python(manifest, previous, update, *this, root);
    return root;
}

void Locker::with_root(const Manifest& manifest, const LockedImage& lock,
                       const std::function<void(const BuildInput&)>& use) {
    const Contents contents(store_);
    WorkerPool pool(settings_.jobs);
    const Toolbox tools{contents, *sandbox_, pool, fetcher_, reporter_, settings_};
    Stages stages(manifest, lock, tools);
    Payloads payloads(manifest, lock, tools);
    use({manifest, lock, payloads, tools, stages});
}

}  // namespace ingot
