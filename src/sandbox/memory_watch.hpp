#pragma once

#include <cstdint>

namespace ingot {

/// Whether the other processes of this PID namespace together hold more than `limit` bytes that the
/// kernel cannot drop. A shared page counts once, and pages of files on disk not at all. The caller
/// must be the namespace's first process. This takes no cgroup, which few users are given.
bool holds_more_memory_than(std::uint64_t limit);

}  // namespace ingot
