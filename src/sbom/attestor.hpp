#pragma once

#include "base/signing.hpp"
#include "emit/emit.hpp"

namespace ingot {

/// Builds outputs with an SBOM and a provenance statement beside them, signed if there is a key.
class Attestor {
public:
    /// Reads the private key at once, so that a bad one costs no build. It may be empty.
    explicit Attestor(const fs::path& key = {});

    /// As `build_outputs`. `manifest` is the file, which has its current lock beside it.
    [[nodiscard]] BuildResult build(const fs::path& manifest, const BuildInput& input,
                                    OutputRequest request) const;

private:
    std::optional<PemKey> key_;
};

}  // namespace ingot
