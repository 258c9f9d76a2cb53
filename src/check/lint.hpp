#pragma once

#include "assemble/assemble.hpp"
#include "gpu/finding.hpp"

namespace ingot {

/// What only the assembled image shows. It knows nothing of waivers.
Findings image_findings(const Image& image, const BuildInput& input);

}  // namespace ingot
