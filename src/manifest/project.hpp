#pragma once

#include <map>
#include <string>
#include <vector>

#include "manifest/manifest.hpp"

namespace ingot {

/// A manifest file and the images that it describes.
struct Project {
    fs::path path;
    /// The file's name without ".toml".
    std::string name;
    /// Sorted by variant, then architecture. Never empty.
    std::vector<Manifest> images;
};

/// Reads, merges and validates a manifest. Built-in fragments have the revision that `revisions`
/// gives them (a lock's), and otherwise their newest.
Project load_project(const fs::path& path, const std::map<std::string, int>& revisions = {});

}  // namespace ingot
