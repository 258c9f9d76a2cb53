#include "gpu/rules.hpp"

namespace ingot {

Findings version_findings(const Manifest& /*manifest*/, const LockedImage& /*lock*/) {
    return {};
}

}  // namespace ingot
