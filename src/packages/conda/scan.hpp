#pragma once

#include <string>
#include <vector>

#include "packages/inventory.hpp"

namespace ingot::packages {

/// The `key` of the conda package with this name.
inline std::string conda_key(const std::string& name) {
    return "conda:" + name;
}

/// Where conda lists the environments that root has made.
inline constexpr const char* conda_environments_file = "/root/.conda/environments.txt";

/// The packages of every conda environment among `files`.
std::vector<Item> conda_packages(const ImageFiles& files);
/// The paths that an installed package lists.
Strings conda_paths(const ImageFiles& files, const Item& package);

/// Its `needs` are match specifications, until `link_conda_items` turns them into keys.
Item conda_item(const LockedCondaPackage& package, const std::string& prefix);
/// Gives each its key, and turns the match specifications in `needs` into keys.
void link_conda_items(std::vector<Item>& items);

}  // namespace ingot::packages
