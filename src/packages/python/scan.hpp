#pragma once

#include "packages/inventory.hpp"
#include "store/tree/image_files.hpp"

namespace ingot::packages {

/// The Python projects in an image that has these debs and conda packages.
std::vector<Item> python_projects(const ImageFiles& files, const Inventory& debs);

/// For each of the inventory's Python projects, by key, the paths that its RECORD lists.
std::map<std::string, Strings> recorded_paths(const ImageFiles& files, const Inventory& inventory);

/// The project whose metadata is at `path`, if that lies outside every site-packages folder.
std::optional<Item> stray_project(const ImageFiles& files, const std::string& path);

}  // namespace ingot::packages
