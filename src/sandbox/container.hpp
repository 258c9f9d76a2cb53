#pragma once

#include "sandbox/job.hpp"

namespace ingot {

/// Runs a job in namespaces of its own. When this returns, every process that the job started has
/// ended and every mount is gone; so too if the caller is killed. The calling process must have a
/// single thread, and be root in its user namespace.
Outcome run_in_container(const Job& job);

}  // namespace ingot
