#pragma once

#include <string>
#include <vector>

#include "lock/lock.hpp"

namespace ingot {

/// A package that differs between two locks. An empty version means that it is absent.
struct PackageChange {
    /// The image's label.
    std::string image;
    std::string name;
    std::string from;
    std::string to;

    bool operator==(const PackageChange&) const = default;
};

/// Sorted by image, then name.
std::vector<PackageChange> package_changes(const Lock& before, const Lock& after);

}  // namespace ingot
