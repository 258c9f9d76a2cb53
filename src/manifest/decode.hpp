#pragma once

#include "catalog/releases.hpp"
#include "manifest/manifest.hpp"

namespace ingot {

/// Turns a merged document into typed values, fills in defaults and checks the rules that span
/// several keys. The variant and fragments are left to the caller.
Manifest decode_manifest(Value document, const DistributionRelease& release,
                         const std::string& arch);

/// Takes the merged `[target]`.
Target decode_target(const Value& table);

}  // namespace ingot
