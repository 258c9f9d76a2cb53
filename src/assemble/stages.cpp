#include "assemble/stages.hpp"

namespace ingot {

const Tree& Stages::output(const std::string& name) {
    throw WorkError("stages cannot run yet: " + name);
}

const Tree& Stages::output(const Stage& stage, const LockedImage& /*root*/) {
    return output(stage.name);
}

}  // namespace ingot
