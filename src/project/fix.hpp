#pragma once

#include "inspect/audit/advisories.hpp"
#include "inspect/audit/policy.hpp"
#include "project/lock.hpp"

namespace ingot::project {

/// Moves those source packages and Python projects of the selected images that have a vulnerability
/// which is not waived and which a version on offer clears, and writes the lock. Each goes to the
/// oldest version that clears the most. The manifest's pins hold, and its stages stay.
std::vector<LockChange> fix_project(Session& session, const fs::path& manifest,
                                    const inspect::Advisories& advisories,
                                    const inspect::AuditPolicy& policy, std::int64_t now);

/// For each package that still has such vulnerabilities in an audit after `fix_project`, why.
Strings why_unfixed(const Manifest& manifest, const inspect::Audit& audit);

}  // namespace ingot::project
