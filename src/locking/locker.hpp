#pragma once

#include "assemble/build_input.hpp"
#include "resolve/resolver.hpp"

namespace ingot {

/// Whether locking has to run programs of the image: pip, or a stage's `fetch`.
bool locks_in_sandbox(const Manifest& manifest);

/// Locks all of an image: its debs and sources, its Python packages and its stages. It forks, so
/// the process must have no other threads.
class Locker {
public:
    /// `sandbox` may be null unless `locks_in_sandbox`.
    Locker(const Settings& settings, Fetcher& fetcher, Store& store, Reporter& reporter,
           Sandbox* sandbox, std::int64_t now);

    /// Changes `previous`, which may be null, no more than the manifest and `update` demand.
    LockedImage lock(const Manifest& manifest, const LockedImage* previous, const Update& update);
    /// Lets new variants start from the stages of `lock`, so that they share their results.
    void share_stages_of(const Lock& lock);
    /// The same as `lock`, for one stage. `update` applies to it, whichever stages it names.
    LockedImage lock_stage(const Stage& stage, const LockedImage* previous, const Update& update);

    /// Calls `use` with the means to assemble a root. Until it returns there are threads, so
    /// nothing can be locked or resolved.
    void with_root(const Manifest& manifest, const LockedImage& lock,
                   const std::function<void(const BuildInput&)>& use);

    Resolver& resolver() { return resolver_; }
    [[nodiscard]] const Settings& settings() const { return settings_; }
    Fetcher& fetcher() { return fetcher_; }
    Store& store() { return store_; }
    Reporter& reporter() { return reporter_; }

private:
    [[nodiscard]] const LockedImage* shared_stage(const Stage& stage) const;
    LockedImage lock_root(const Manifest& manifest, const LockedImage* previous,
                          const Update& update);

    const Settings& settings_;
    Fetcher& fetcher_;
    Store& store_;
    Reporter& reporter_;
    Sandbox* sandbox_;
    Resolver resolver_;
    std::vector<LockedImage> shared_stages_;
};

}  // namespace ingot
