#pragma once

#include <array>

#include "model/lock/lock_file.hpp"
#include "model/manifest/project.hpp"

namespace ingot::project {

/// A manifest and the lock beside it, if there is one.
struct OpenProject {
    Project project;
    std::optional<Lock> lock;
    /// Whether built-in fragments have their newest revisions, rather than the lock's.
    bool newest_fragments = false;
    /// It is opened for a child's sake, so `--variant` and `--arch` don't speak of its images.
    bool is_parent = false;
    /// It is locked on the way to a build.
    bool precedes_build = false;
    /// Base images that were pulled in this run, by variant, architecture and stage. They stand in
    /// for the lock's.
    std::map<std::array<std::string, 3>, std::shared_ptr<const LockedImage>> pulled;
    /// They take the place of entries of `[vars]`.
    Variables variables;
};

/// Reads the lock, then the manifest with the lock's revisions of built-in fragments. The lock's
/// local repositories get their URLs from the manifest. Parents are opened in the same way. It
/// uses no network, so images whose base image is not locked are pending.
OpenProject open_project(const fs::path& manifest, const Variables& variables);
/// Reads the manifest again, and its parents with their locks.
void reload_project(OpenProject& opened);

/// Whether the lock answers the manifest.
bool is_current(const OpenProject& opened);

/// Throws a CheckError that says what differs, unless the lock answers the manifest.
void require_current_lock(const OpenProject& opened);

/// Writes the file if `lock` is not what it holds.
void save_lock(const OpenProject& opened, const Lock& lock);

/// How what a project asks for, in all its images and stages, differs from what was locked, a
/// phrase each. It reads no index and uses no network.
Strings lock_differences(const Project& project, const Lock& lock);

/// Where an image's outputs go. `chosen` is the value of `--output`.
fs::path output_folder(const Project& project, const Manifest& image, const std::string& chosen,
                       std::size_t images_selected);

/// The folder for the index that `image` is a part of: the one above its own. Empty if its variant
/// has one architecture, or if `--output` names the image's own folder. The arguments are those of
/// `output_folder`.
fs::path index_folder(const Project& project, const Manifest& image, const std::string& chosen,
                      std::size_t images_selected);

}  // namespace ingot::project
