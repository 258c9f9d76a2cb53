#pragma once

#include <string>
#include <vector>

namespace ingot::test {

/// An OpenPGP key pair made by gpg. Keys date from 2020-01-01 and signatures from the next day, so
/// both suit a faked clock. No gpg-agent outlives a call.
struct SigningKey {
    /// 40 upper-case digits.
    std::string fingerprint;
    /// The public key, in its two forms.
    std::string binary;
    std::string armoured;
    std::string secret;

    /// `lifetime` is in gpg's terms; "1y" gives a key that has expired.
    static SigningKey generate(const std::string& name = "Fixture",
                               const std::string& lifetime = "never");
};

/// `text` with a signature by each key in turn, as in InRelease.
std::string sign_inline(const std::string& text, const std::vector<SigningKey>& signers);
/// The signatures alone, as in Release.gpg.
std::string sign_detached(const std::string& text, const std::vector<SigningKey>& signers);

}  // namespace ingot::test
