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
    /// An RSA key from 2014-01-01, bound by SHA-1 as was usual then.
    static SigningKey generate_old();

    /// The same key, with another lifetime, as of 2020-01-02.
    [[nodiscard]] SigningKey renewed(const std::string& lifetime) const;
    /// The same key with a subkey, which signs from then on.
    [[nodiscard]] SigningKey with_signing_subkey() const;
    /// The same key with its revocation. It signs nothing.
    [[nodiscard]] SigningKey revoked() const;
};

/// As `sign_inline`, with a hash such as "SHA1", on a day such as "20140102".
std::string sign_inline_with(const std::string& text, const SigningKey& key,
                             const std::string& hash, const std::string& day);

/// `text` with a signature by each key in turn, as in InRelease.
std::string sign_inline(const std::string& text, const std::vector<SigningKey>& signers);
/// The signatures alone, as in Release.gpg.
std::string sign_detached(const std::string& text, const std::vector<SigningKey>& signers);

}  // namespace ingot::test
