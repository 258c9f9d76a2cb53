#pragma once

#include "assemble/selection.hpp"
#include "manifest/manifest.hpp"

namespace ingot {

/// Reads a project's files so that no umask, owner or time of the checkout shows. Inside a folder,
/// it leaves out .git and what ingot itself writes: locks, and output/.
Selection select_from_project(const Reference& reference, std::int64_t timestamp,
                              const std::function<Content(const fs::path&)>& read);

}  // namespace ingot
