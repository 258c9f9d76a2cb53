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

/// The name under which an image's lock holds the tools root, among its stages.
inline constexpr const char* tools_stage_name = "ingot-tools";

/// The root whose programs write file systems and disks for images of an architecture.
Manifest tools_root(const std::string& arch);
/// Whether one of the image's formats, or a test that boots it, takes the tools root.
bool needs_tools(const Manifest& image);

}  // namespace ingot
