#include "check/lint.hpp"

namespace ingot {

Findings image_findings(const Image& /*image*/, const BuildInput& /*input*/) {
    return {};
}

}  // namespace ingot
