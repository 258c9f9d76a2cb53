#pragma once

#include "assemble/build_input.hpp"

namespace ingot {

/// The /out of a source distribution's stage, which holds its one wheel.
const Tree& build_sdist(const LockedWheel& sdist, const BuildInput& input);

}  // namespace ingot
