#pragma once

#include <optional>

#include "cli/invocation.hpp"
#include "lock/lock.hpp"

namespace ingot {

/// A manifest and the lock beside it, if there is one.
struct OpenProject {
    Project project;
    std::optional<Lock> lock;
};

/// Reads the lock, then the manifest with the lock's revisions of built-in fragments.
OpenProject open_project(const fs::path& manifest);

/// A lock that answers the manifest. When the file does already, this reads no index and uses no
/// network. Otherwise it re-locks minimally and writes the file, or with `locked` throws a
/// CheckError that says what differs.
Lock current_lock(Invocation& invocation, const OpenProject& opened, bool locked);

}  // namespace ingot
