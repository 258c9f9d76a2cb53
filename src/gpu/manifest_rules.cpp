#include "gpu/rules.hpp"

namespace ingot {

Findings manifest_findings(const Manifest& /*manifest*/, const LockedImage& /*lock*/,
                           std::int64_t /*now*/) {
    return {};
}

}  // namespace ingot
