#pragma once

#include "assemble/payloads.hpp"
#include "manifest/manifest.hpp"

namespace ingot {

/// What one image is built from, and with.
struct BuildInput {
    const Manifest& manifest;
    const LockedImage& lock;
    Payloads& payloads;
    const Toolbox& tools;
};

}  // namespace ingot
