#include "resolve/keyring.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.hpp"
#include "base/json.hpp"
#include "base/toml.hpp"
#include "lock/syntax.hpp"
#include "resolve/key_files.hpp"

namespace ingot {
namespace {

enum Tag { signature = 2, primary_key = 6, trust = 12, subkey = 14 };

struct Packet {
    int tag = 0;
    std::string_view whole;
    std::string_view body;
};

/// A primary key with all that follows it. Its own fingerprint comes before its subkeys'.
struct Key {
    std::string bytes;
    Strings fingerprints;
    Strings revoked;
};

/// The packets of every armoured block; nothing when the text has none.
std::string dearmour(std::string_view text) {
    std::string bytes, block;
    bool inside = false;
    for (const std::string& raw : split_lines(text)) {
        const std::string_view line = trim(raw);
        if (line.ends_with("-----BEGIN PGP PUBLIC KEY BLOCK-----")) {
            inside = true;
            block.clear();
        } else if (inside && line.starts_with("-----END")) {
            inside = false;
            bytes += from_base64(block).value_or("");
        } else if (inside && line.find(':') == line.npos && !line.starts_with('=')) {
            block += line;
        }
    }
    return bytes;
}

/// Takes the first packet off `rest` (RFC 9580, section 4.2). Nothing if it is malformed.
std::optional<Packet> take_packet(std::string_view& rest) {
    std::size_t at = 0;
    const auto number = [&](int bytes) {
        std::size_t value = 0;
        for (; bytes > 0; --bytes, ++at) {
            value = value << 8 | (at < rest.size() ? static_cast<unsigned char>(rest[at]) : 0U);
        }
        return value;
    };
    const auto first = static_cast<int>(number(1));
    const bool legacy = (first & 0x40) == 0;
    if ((first & 0x80) == 0) return std::nullopt;
    std::size_t length = number(legacy ? 1 << (first & 3) : 1);
    if (!legacy && length == 255) {
        length = number(4);
    } else if (!legacy && length >= 192) {
        length = ((length - 192) << 8) + number(1) + 192;
    }
    if (at > rest.size() || length > rest.size() - at) return std::nullopt;
    const Packet packet{legacy ? first >> 2 & 15 : first & 63, rest.substr(0, at + length),
                        rest.substr(at, length)};
    rest.remove_prefix(at + length);
    return packet;
}

/// Of a version 4 key, the kind that every gpgv reads.
std::string fingerprint(std::string_view body) {
    Hasher hasher(Hasher::Algorithm::sha1);
    hasher.update(
        std::string{'\x99', static_cast<char>(body.size() >> 8), static_cast<char>(body.size())});
    hasher.update(body);
    return to_upper(to_hex(hasher.finish_bytes()));
}

/// Whether a packet revokes the key or subkey before it.
bool is_revocation(const Packet& packet) {
    if (packet.tag != signature || packet.body.size() < 3) return false;
    const char type = packet.body[packet.body[0] == 3 ? 2 : 1];
    return type == 0x20 || type == 0x28;
}

/// Empty unless all of `bytes` is public keys.
std::vector<Key> split_keys(std::string_view bytes) {
    std::vector<Key> keys;
    while (!bytes.empty()) {
        const auto packet = take_packet(bytes);
        if (!packet) return {};
        if (packet->tag == primary_key) keys.emplace_back();
        if (keys.empty()) return {};
        if (packet->tag == primary_key || packet->tag == subkey) {
            keys.back().fingerprints.push_back(fingerprint(packet->body));
        }
        if (is_revocation(*packet)) keys.back().revoked.push_back(keys.back().fingerprints.back());
        if (packet->tag != trust) keys.back().bytes += packet->whole;
    }
    return keys;
}

}  // namespace

std::string key_packets(std::string_view contents) {
    if (!split_keys(contents).empty()) return std::string(contents);
    std::string text(trim(contents));
    if (text.starts_with('"')) {
        try {
            text = std::string(parse_json(text, "the key").string());
        } catch (const InputError&) {
            return "";
        }
    }
    const std::string bytes = dearmour(text);
    return split_keys(bytes).empty() ? "" : bytes;
}

Keyring parse_keyring(std::string_view contents, const Repo& repo) {
    const std::vector<Key> keys = split_keys(key_packets(contents));
    if (keys.empty()) {
        throw InputError(repo.origin,
                         fmt::format("the key of repository `{}`, {}, is not an OpenPGP public key",
                                     repo.id, describe_key(repo)),
                         "Give what `gpg --export` writes, armoured or binary.");
    }
    Keyring keyring;
    Strings others;
    for (const Key& key : keys) {
        const bool wanted =
            repo.fingerprint.empty() ||
            std::count(key.fingerprints.begin(), key.fingerprints.end(), repo.fingerprint) > 0;
        (wanted ? keyring.fingerprints : others).push_back(key.fingerprints.front());
        // A package often ships one key in two files.
        if (wanted && keyring.bytes.find(key.bytes) == std::string::npos)
            keyring.bytes += key.bytes;
        keyring.revoked.insert(keyring.revoked.end(), key.revoked.begin(), key.revoked.end());
    }
    if (keyring.bytes.empty()) {
        throw WorkError(
            fmt::format("{}: the key of repository `{}` has fingerprint {}, not {}",
                        repo.origin.str(), repo.id, join(others, ", "), repo.fingerprint),
            how_to_accept(repo, others.front()));
    }
    Strings& found = keyring.fingerprints;
    std::sort(found.begin(), found.end());
    found.erase(std::unique(found.begin(), found.end()), found.end());
    return keyring;
}

bool has_own_key(const Repo& repo) {
    return !repo.key.empty() || repo.key_source.has_value();
}

std::string describe_key(const Repo& repo) {
    if (!repo.key_source) return repo.key;
    const Reference& reference = *repo.key_source;
    return "source:" + reference.source + (reference.path.empty() ? "" : "/") +
           reference.path.native();
}

std::string how_to_accept(const Repo& repo, const std::string& fingerprint) {
    return fmt::format(
        "If its owner confirms the new key, accept it with `fingerprint = \"{}\"` under "
        "[repos.{}]. A preset goes in the same table, as `preset = \"NAME\"`.",
        fingerprint, to_toml_key(repo.id));
}

bool key_is_url(const Repo& repo) {
    return repo.key.find("://") != std::string::npos;
}

std::string recorded_key_url(const Repo& repo) {
    return key_is_url(repo) && !repo.key.starts_with("file:") ? repo.key : "";
}

Keyring read_key_file(const Repo& repo) {
    if (!fs::is_regular_file(repo.key)) {
        throw InputError(
            repo.origin,
            fmt::format("the key of repository `{}`, {}, is not a file", repo.id, repo.key),
            "A path is relative to the file that names it.");
    }
    return read_keys(repo.key, "", repo);
}

}  // namespace ingot
