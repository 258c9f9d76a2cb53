#pragma once

#include <string>
#include <string_view>

#include "base/text.hpp"
#include "manifest/manifest.hpp"

namespace ingot {

/// OpenPGP public keys.
struct Keyring {
    /// The binary form.
    std::string bytes;
    /// Of the primary keys, sorted.
    Strings fingerprints;
};

/// Reads a repository's keys, armoured or binary. If the repository states a fingerprint, only
/// that key is kept, and its absence throws.
Keyring parse_keyring(std::string_view contents, const Repo& repo);

/// Whether `key` is a URL rather than a path.
bool key_is_url(const Repo& repo);
/// The key's URL as a lock records it: empty if it is on this machine.
std::string recorded_key_url(const Repo& repo);
/// The keys in the file that `key` names.
Keyring read_key_file(const Repo& repo);

}  // namespace ingot
