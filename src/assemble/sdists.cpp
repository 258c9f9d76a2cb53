#include "assemble/sdists.hpp"

namespace ingot {

const Tree& build_sdist(const LockedWheel& sdist, const BuildInput& /*input*/) {
    throw WorkError("source distributions cannot be built yet: " + sdist.file);
}

}  // namespace ingot
