#pragma once

#include "cli/invocation.hpp"

namespace ingot {

/// Throws an InputError if two of the manifests would have the same folder of outputs.
void require_distinct_names(const Strings& manifests);

/// Calls `run` for each manifest in turn, and returns the highest exit code. With several, each has
/// a process of its own, since namespaces can be entered once; one that fails doesn't stop the
/// rest, and their JSON is gathered under `manifests`. The store must not be open yet.
int for_each_manifest(Invocation& invocation, const Strings& manifests,
                      const std::function<int(Invocation&, const std::string&)>& run);

}  // namespace ingot
