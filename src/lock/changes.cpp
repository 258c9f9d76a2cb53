#include "lock/changes.hpp"

#include <utility>

namespace ingot {

std::vector<PackageChange> package_changes(const Lock& before, const Lock& after) {
    using Sides = std::pair<const LockedPackage*, const LockedPackage*>;
    std::map<std::pair<std::string, std::string>, Sides> packages;
    for (const LockedImage& image : before.images) {
        for (const auto& old : image.packages) packages[{image.label(), old.name}].first = &old;
    }
    for (const LockedImage& image : after.images) {
        for (const auto& now : image.packages) packages[{image.label(), now.name}].second = &now;
    }
    std::vector<PackageChange> changes;
    for (const auto& [key, sides] : packages) {
        const auto [old, now] = sides;
        if (old != nullptr && now != nullptr && old->sha256 == now->sha256) continue;
        changes.push_back({key.first, key.second, old != nullptr ? old->version : "",
                           now != nullptr ? now->version : ""});
    }
    return changes;
}

}  // namespace ingot
