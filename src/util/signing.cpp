#include "util/signing.hpp"

#include <arpa/inet.h>
#include <openssl/cms.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <re2/re2.h>
#include <sodium.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <optional>
#include <vector>

#include "util/digest.hpp"
#include "util/json.hpp"
#include "util/limits.hpp"
#include "util/process.hpp"

namespace ingot::inline util {
namespace {

using KeyBytes = std::vector<unsigned char>;

// cosign's strongest setting, which takes 128 MiB. It accepts no other block size or parallelism.
constexpr std::uint64_t highest_scrypt_cost = 1U << 17U;
constexpr std::uint32_t scrypt_block_size = 8;
constexpr std::uint32_t scrypt_parallelism = 1;

/// A NaCl secretbox, whose key scrypt derives from the password.
struct KeyEnvelope {
    std::uint64_t cost = 0;
    KeyBytes salt;
    KeyBytes nonce;
    KeyBytes ciphertext;
};

/// Empty unless the value is base64.
KeyBytes decode_envelope_field(const Value& value) {
    const std::string bytes = from_base64(value.string()).value_or("");
    return {bytes.begin(), bytes.end()};
}

std::optional<KeyEnvelope> parse_envelope(std::string_view text) {
    try {
        const Value json = parse_json(text, "");
        const Value& kdf = json.at("kdf");
        const Value& parameters = kdf.at("params");
        const Value& cipher = json.at("cipher");
        KeyEnvelope envelope{static_cast<std::uint64_t>(parameters.at("N").integer()),
                             decode_envelope_field(kdf.at("salt")),
                             decode_envelope_field(cipher.at("nonce")),
                             decode_envelope_field(json.at("ciphertext"))};
        const bool is_usable =
            kdf.at("name").string() == "scrypt" && cipher.at("name").string() == "nacl/secretbox" &&
            std::has_single_bit(envelope.cost) && envelope.cost > 1 &&
            envelope.cost <= highest_scrypt_cost &&
            parameters.at("r").integer() == scrypt_block_size &&
            parameters.at("p").integer() == scrypt_parallelism && !envelope.salt.empty() &&
            envelope.nonce.size() == crypto_secretbox_NONCEBYTES &&
            envelope.ciphertext.size() > crypto_secretbox_MACBYTES;
        if (is_usable) return envelope;
    } catch (const InputError&) {
        // The parser's message would quote the key.
    }
    return std::nullopt;
}

bool is_cosign_key_label(std::string_view label) {
    return label == "ENCRYPTED SIGSTORE PRIVATE KEY" || label == "ENCRYPTED COSIGN PRIVATE KEY";
}

/// Decrypts a key with the password in COSIGN_PASSWORD, and returns it as PKCS #8 in DER.
std::string decrypt_cosign_key(std::string_view envelope, const Origin& origin) {
    const std::optional<KeyEnvelope> box = parse_envelope(envelope);
    if (!box) {
        throw InputError(origin, "the cosign key is damaged, or encrypted in an unknown way",
                         "Check it with `cosign public-key --key KEY`.");
    }
    const std::string password = environment_variable("COSIGN_PASSWORD");
    std::array<unsigned char, crypto_secretbox_KEYBYTES> secret{};
    if (sodium_init() < 0 ||
        crypto_pwhash_scryptsalsa208sha256_ll(
            reinterpret_cast<const std::uint8_t*>(password.data()), password.size(),
            box->salt.data(), box->salt.size(), box->cost, scrypt_block_size, scrypt_parallelism,
            secret.data(), secret.size()) != 0) {
        throw WorkError("libsodium cannot derive a key from the password", "Free some memory.");
    }
    std::string key(box->ciphertext.size() - crypto_secretbox_MACBYTES, '\0');
    const int status = crypto_secretbox_open_easy(reinterpret_cast<unsigned char*>(key.data()),
                                                  box->ciphertext.data(), box->ciphertext.size(),
                                                  box->nonce.data(), secret.data());
    sodium_memzero(secret.data(), secret.size());
    if (status == 0) return key;
    throw InputError(origin,
                     password.empty() ? "the cosign key has a password"
                                      : "COSIGN_PASSWORD does not decrypt the cosign key",
                     "Set COSIGN_PASSWORD to the key's password.");
}

using SigningContext = std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)>;

const unsigned char* unsigned_bytes(std::string_view bytes) {
    return reinterpret_cast<const unsigned char*>(bytes.data());
}

/// Ed25519 does its own hashing.
const EVP_MD* hash_for_key(const EVP_PKEY* key) {
    return EVP_PKEY_is_a(key, "ED25519") == 1 ? nullptr : EVP_sha256();
}

/// Replaces OpenSSL's prompt, which would stall an unattended build.
int refuse_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* asked) {
    *static_cast<bool*>(asked) = true;
    return -1;
}

std::unique_ptr<BIO, decltype(&BIO_free)> memory_reader(std::string_view text) {
    return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
}

/// Null unless the first PEM block is a key that cosign has encrypted.
EVP_PKEY* read_cosign_key(const std::string& pem, const Origin& origin) {
    char* label = nullptr;
    char* headers = nullptr;
    unsigned char* data = nullptr;
    long size = 0;
    if (PEM_read_bio(memory_reader(pem).get(), &label, &headers, &data, &size) != 1) return nullptr;
    const std::string envelope =
        is_cosign_key_label(label) ? std::string(reinterpret_cast<char*>(data), size) : "";
    OPENSSL_free(label);
    OPENSSL_free(headers);
    OPENSSL_clear_free(data, size);
    if (envelope.empty()) return nullptr;
    return d2i_PrivateKey_bio(memory_reader(decrypt_cosign_key(envelope, origin)).get(), nullptr);
}

constexpr std::string_view module_signature_magic = "~Module signature appended~\n";

/// The kernel's `struct module_signature`, which follows the signature.
struct SignatureTrailer {
    std::array<std::uint8_t, 2> unused{};
    /// PKEY_ID_PKCS7.
    std::uint8_t kind = 2;
    std::array<std::uint8_t, 5> padding{};
    std::uint32_t big_endian_size = 0;
};

template <typename Object>
std::string der_of(const Object* object, int (*encode)(const Object*, unsigned char**)) {
    std::string bytes(std::max(encode(object, nullptr), 0), '\0');
    auto* cursor = reinterpret_cast<unsigned char*>(bytes.data());
    if (encode(object, &cursor) <= 0) throw WorkError("OpenSSL cannot encode a signature");
    return bytes;
}

}  // namespace

PemKey::PemKey(const fs::path& path, Kind kind) : path_(path) {
    const Origin origin{path.native()};
    const bool is_private = kind == Kind::private_key;
    const std::string remedy =
        is_private ? "`openssl genpkey -algorithm ed25519 -out KEY.pem` makes one."
                   : "`openssl pkey -in KEY.pem -pubout` gives a private key's public half.";
    if (access(path.c_str(), R_OK) != 0 || fs::is_directory(path)) {
        throw InputError(origin, "the key is missing, or cannot be read", remedy);
    }
    // It may be a pipe, which can be read only once.
    const std::string pem = read_file_within(path, limits::project_file);

    bool encrypted = false;
    const auto read = is_private ? PEM_read_bio_PrivateKey : PEM_read_bio_PUBKEY;
    if (is_private) key_.reset(read_cosign_key(pem, origin), EVP_PKEY_free);
    if (!key_) {
        key_.reset(read(memory_reader(pem).get(), nullptr, refuse_passphrase, &encrypted),
                   EVP_PKEY_free);
    }
    ERR_clear_error();
    if (is_private && encrypted) {
        throw InputError(origin, "the key is encrypted",
                         "Decrypt it into a pipe: --sign <(openssl pkey -in KEY.pem).");
    }
    const auto is = [&](const char* type) { return key_ && EVP_PKEY_is_a(key_.get(), type) == 1; };
    if (!is("EC") && !is("RSA") && !is("ED25519")) {
        const std::string which = is_private ? "private" : "public";
        throw InputError(origin, "no " + which + " EC, RSA or Ed25519 key in PEM form", remedy);
    }
}

std::string PemKey::sign(std::string_view message) const {
    const SigningContext context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    auto size = static_cast<std::size_t>(EVP_PKEY_get_size(key_.get()));
    std::string signature(size, '\0');
    EVP_PKEY* key = key_.get();
    if (EVP_DigestSignInit(context.get(), nullptr, hash_for_key(key), nullptr, key) != 1 ||
        EVP_DigestSign(context.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                       unsigned_bytes(message), message.size()) != 1) {
        throw WorkError("OpenSSL cannot sign with this key");
    }
    signature.resize(size);
    return signature;
}

bool PemKey::verify(std::string_view message, std::string_view signature) const {
    const SigningContext context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    EVP_PKEY* key = key_.get();
    const bool good =
        EVP_DigestVerifyInit(context.get(), nullptr, hash_for_key(key), nullptr, key) == 1 &&
        EVP_DigestVerify(context.get(), unsigned_bytes(signature), signature.size(),
                         unsigned_bytes(message), message.size()) == 1;
    ERR_clear_error();
    return good;
}

ModuleKey::ModuleKey(std::string_view pem, const std::string& holder, const Origin& origin) {
    const auto no_prompt = [](char*, int, int, void*) { return -1; };
    key_.reset(PEM_read_bio_PrivateKey(memory_reader(pem).get(), nullptr, no_prompt, nullptr),
               EVP_PKEY_free);
    certificate_.reset(PEM_read_bio_X509(memory_reader(pem).get(), nullptr, no_prompt, nullptr),
                       X509_free);
    const auto require = [&](bool holds, const char* problem) {
        ERR_clear_error();
        if (holds) return;
        throw InputError(origin, holder + problem,
                         "`openssl req -x509 -newkey rsa:4096 -nodes -days 36500 -subj /CN=NAME "
                         "-keyout FILE -out FILE` writes a key and its certificate to one file.");
    };
    require(key_ != nullptr, " has no unencrypted private key in PEM form");
    require(certificate_ != nullptr, " has no certificate in PEM form");
    require(EVP_PKEY_is_a(key_.get(), "RSA") == 1,
            " has no RSA key, and only those give the same signature in every build");
    require(X509_check_private_key(certificate_.get(), key_.get()) == 1,
            " has the certificate of another key");
}

std::string ModuleKey::certificate() const {
    return der_of<X509>(certificate_.get(), i2d_X509);
}

std::string ModuleKey::fingerprint() const {
    return Digest::of(certificate()).hex();
}

std::string ModuleKey::sign(std::string_view module) const {
    // Leaving out the attributes leaves out the time of signing.
    constexpr unsigned flags = CMS_BINARY | CMS_DETACHED | CMS_NOATTR | CMS_NOCERTS | CMS_PARTIAL;
    const std::unique_ptr<CMS_ContentInfo, decltype(&CMS_ContentInfo_free)> message(
        CMS_sign(nullptr, nullptr, nullptr, nullptr, flags), CMS_ContentInfo_free);
    if (!message ||
        CMS_add1_signer(message.get(), certificate_.get(), key_.get(), EVP_sha256(), flags) ==
            nullptr ||
        CMS_final(message.get(), memory_reader(module).get(), nullptr, flags) != 1) {
        throw WorkError("OpenSSL cannot sign a module with this key");
    }
    const std::string signature = der_of<CMS_ContentInfo>(message.get(), i2d_CMS_ContentInfo);
    const SignatureTrailer trailer{.big_endian_size =
                                       htonl(static_cast<std::uint32_t>(signature.size()))};
    return (std::string(module) + signature)
        .append(reinterpret_cast<const char*>(&trailer), sizeof trailer)
        .append(module_signature_magic);
}

bool holds_private_key(std::string_view text) {
    static const RE2 heading(R"(-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----(\\n|\s)+[A-Za-z0-9])");
    return !contains(text, '\0') && RE2::PartialMatch({text.data(), text.size()}, heading);
}

bool is_certificate_of(std::string_view certificate, std::string_view key) {
    if (certificate.find("-----BEGIN CERTIFICATE-----") == std::string_view::npos) return false;
    // The empty password keeps OpenSSL from asking for one.
    std::string password;
    const std::shared_ptr<X509> parsed(
        PEM_read_bio_X509(memory_reader(certificate).get(), nullptr, nullptr, nullptr), X509_free);
    const std::shared_ptr<EVP_PKEY> secret(
        PEM_read_bio_PrivateKey(memory_reader(key).get(), nullptr, nullptr, password.data()),
        EVP_PKEY_free);
    const bool matches =
        parsed && secret && X509_check_private_key(parsed.get(), secret.get()) == 1;
    ERR_clear_error();
    return matches;
}

bool is_signed_module(std::string_view module) {
    return module.ends_with(module_signature_magic);
}

}  // namespace ingot::inline util
