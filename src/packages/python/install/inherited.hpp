#pragma once

#include "packages/python/environment.hpp"
#include "packages/python/install/interpreter.hpp"

namespace ingot::packages {

/// The projects that a parent installed where a child's wheels go.
class InheritedProjects {
public:
    /// There are none unless the image has a parent or conda packages.
    InheritedProjects(const Tree& tree, const InstallScheme& scheme, const BuildInput& input);

    /// Whether the project is there in just this version.
    [[nodiscard]] bool has(const std::string& name, const std::string& version) const;
    /// Removes what `wheel` takes the place of, as pip would. Throws if that is a parent
    /// manifest's.
    void make_way(Tree& tree, const WheelContents& wheel) const;

private:
    const InstallScheme& scheme_;
    const BuildInput& input_;
    std::map<std::string, ProjectInFolder> projects_;
};

}  // namespace ingot::packages
