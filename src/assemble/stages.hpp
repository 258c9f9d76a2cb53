#pragma once

#include "assemble/build_input.hpp"

namespace ingot {

/// The results of one image's stages. A stage runs when it is first asked for, unless the store has
/// a result for the same inputs.
class Stages {
public:
    Stages(const Manifest& image, const LockedImage& lock, const Toolbox& tools)
        : image_(image), lock_(lock), tools_(tools) {}

    /// What one of the manifest's stages left in /out.
    const Tree& output(const std::string& name);
    /// The same for any stage, such as that of a source distribution.
    const Tree& output(const Stage& stage, const LockedImage& root);

private:
    const Manifest& image_;
    const LockedImage& lock_;
    const Toolbox& tools_;
    std::map<const LockedImage*, Tree> outputs_;
};

}  // namespace ingot
