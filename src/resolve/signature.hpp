#pragma once

#include <optional>
#include <string>

#include "resolve/keyring.hpp"
#include "store/store.hpp"

namespace ingot {

struct SignedText {
    /// Only what the signatures cover.
    std::string text;
    /// The fingerprints of the keyring's primary keys that signed, sorted. Never empty.
    Strings signers;
};

/// Checks a clear-signed file, or a plain one with its `detached` signature, with gpgv. One good
/// signature by a key of `keyring` is enough. A refusal is a WorkError that starts with `subject`.
SignedText verify_signature(const fs::path& file, const std::optional<fs::path>& detached,
                            const Keyring& keyring, const std::string& subject, Store& store);

}  // namespace ingot
