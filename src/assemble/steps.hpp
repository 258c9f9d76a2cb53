#pragma once

#include "assemble/environment.hpp"
#include "assemble/toolbox.hpp"
#include "workspace/workspace.hpp"

namespace ingot {

/// Runs the parts of a build that execute the image's programs, and caches the tree after each.
/// Every step starts from a tree as the cache would give it, so cold and warm builds agree.
class Steps {
public:
    Steps(const Toolbox& tools, std::int64_t timestamp) : tools_(tools), timestamp_(timestamp) {}

    [[nodiscard]] std::optional<Tree> find(const Digest& key) const;
    /// Loads `tree`, lets `work` run commands, and caches the result under `key`. No service can
    /// be started meanwhile.
    Tree make(const Digest& key, Tree tree, const std::function<void()>& work);

    /// Runs a job as root, with the build's environment beneath `variables`. If it fails, throws
    /// "`what` failed" with the end of its output.
    void run(const std::string& what, Job job, const Variables& variables = {});
    void run_ldconfig();
    Workspace& workspace();

private:
    [[nodiscard]] std::string kernel_release();

    const Toolbox& tools_;
    std::int64_t timestamp_;
    std::optional<Workspace> workspace_;
};

}  // namespace ingot
