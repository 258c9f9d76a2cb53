#pragma once

namespace ingot {

/// Moves this process into user and mount namespaces of its own, in which it is root. An ordinary
/// user's subordinate ids become ids 1 and up. Its mounts are then invisible to the host and end
/// with the process. The process must have a single thread. Throws, naming the fix, where the host
/// doesn't allow this.
void enter_namespaces();

/// Throws, naming the fix, unless this user has the subordinate ids that images need.
void require_subordinate_ids();

}  // namespace ingot
