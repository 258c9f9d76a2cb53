#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/lock/conda_lock.hpp"
#include "util/digest.hpp"
#include "util/text.hpp"

namespace ingot::inline model {

/// The version of the rules that turn a lock into an image. A release always builds this format,
/// whatever a lock records, and raises it once if it changes any image.
inline constexpr int current_image_format = 2;

/// The generated, empty package that carries `LockedImage::provided`. It has version "1" and
/// architecture "all". It is listed in a wave, but not in `packages`.
inline constexpr std::string_view provided_package_name = "ingot-provided";

/// With a project's name, it names the stage that builds that project's source distribution.
inline constexpr std::string_view sdist_stage_prefix = "sdist-";

struct LockedRelease {
    std::string suite;
    Digest sha256;
    std::int64_t date = 0;

    bool operator==(const LockedRelease&) const = default;
};

struct LockedRepo {
    std::string id;
    /// Canonical, with no final slash. A lock file leaves out a `file:` URL, which is a path of
    /// one machine; it reads back empty, and the manifest supplies it.
    std::string url;
    /// A suite that ends in "/" is a flat repository's folder.
    Strings suites;
    Strings components;
    Strings fingerprints;
    /// A vendor's key in OpenPGP's binary form. Empty for the distribution's own keys.
    std::string key;
    std::vector<LockedRelease> releases;
    /// Where the manifest says that the key is, unless that is a local file.
    std::string key_url;
    /// The manifest's `fingerprint`, if it has one.
    std::string stated_fingerprint;
    Strings only;
    bool preferred = false;
    /// Like Repo::snapshot_url.
    std::string snapshot_url;
    /// The name of its credentials. Never in a lock file: the manifest supplies it.
    std::string secret;

    bool operator==(const LockedRepo&) const = default;
};

struct LockedBlob {
    Digest sha256;
    std::uint64_t size = 0;
    /// For a layer, the hash of the uncompressed tar file.
    Digest diff_id;

    bool operator==(const LockedBlob&) const = default;
};

/// A file of a source that is downloaded on its own.
struct LockedMember {
    std::string path;
    std::uint64_t size = 0;
    Digest sha256;
    /// For a Git LFS file of a submodule, the submodule's URL.
    std::string repository;

    bool operator==(const LockedMember&) const = default;
};

/// A file that does not come from a repository: an archive, a key, a loose deb or wheel, or the tar
/// file that ingot makes of a git checkout.
struct LockedSource {
    std::string name;
    /// Without its tokens. Empty for a file that the user supplies. A `file:` URL is treated as a
    /// repository's is.
    std::string url;
    /// The file's own name.
    std::string file;
    /// For an NVIDIA redistributable, the URL of its JSON index and the archive chosen from it.
    std::string redist;
    /// For a checkout of `url`: what the manifest asked for, its commit, and "COMMIT PATH" for each
    /// submodule.
    std::string rev;
    std::string commit;
    Strings submodules;
    /// The nearest tag and the number of commits since, as `git describe` finds them; may be empty.
    std::string tag;
    std::uint64_t distance = 0;
    std::uint64_t size = 0;
    Digest sha256;
    std::string purl;
    std::string license;
    bool redistribute = true;
    /// The name of its credentials. Never in a lock file: the manifest supplies it.
    std::string secret;
    /// The URL with its tokens, if it has any. Never in a lock file: the manifest supplies it.
    std::string url_with_tokens;

    /// For a Hugging Face repository: the commit that `rev` led to, and the manifest's `files`.
    std::string snapshot;
    Strings globs;
    /// Its files, or a checkout's Git LFS files.
    std::vector<LockedMember> members;
    /// For an image, whose name is `url` and whose digest is `sha256`. Bottom first.
    std::vector<LockedBlob> layers;

    /// Whether `sha256` is that of a file, rather than of a listing.
    [[nodiscard]] bool has_file() const { return snapshot.empty() && !url.starts_with("oci:"); }

    bool operator==(const LockedSource&) const = default;
};

struct LockedPackage {
    std::string name;
    std::string version;
    std::string arch;
    std::string source;
    std::string source_version;
    /// Empty for a loose deb.
    std::string repo;
    /// The literal path beneath the repository's URL; for a loose deb, the name of its source.
    std::string path;
    std::uint64_t size = 0;
    /// In bytes, as the index estimates it; 0 if the index doesn't say.
    std::uint64_t installed_size = 0;
    Digest sha256;
    /// Control fields that the resolver reads (Depends, Provides, Essential...), by their names.
    std::map<std::string, std::string> fields;
    /// Asked for by the manifest or part of the base, rather than pulled in as a dependency.
    bool manual = false;
    /// Pinned by the manifest, so apt holds it inside the image.
    bool held = false;
    /// The parent has it, so it is in no wave and is never fetched. If the parent is an OCI image,
    /// it has no repository, path, size or hash.
    bool inherited = false;
    /// For an inherited package: it is not the distribution's own.
    bool third_party = false;

    /// Empty if the package has no such field.
    [[nodiscard]] std::string field(const std::string& key) const {
        return value_or_empty(fields, key);
    }

    bool operator==(const LockedPackage&) const = default;
};

/// A wheel or a source distribution. It has no URL: an index is asked for the file by name.
struct LockedWheel {
    /// Normalized as in PEP 503.
    std::string name;
    std::string version;
    std::string file;
    /// The id of the manifest's index that has it; empty for the machine's default.
    std::string index;
    /// Set if it is one of the image's sources, rather than from an index.
    std::string source;
    std::uint64_t size = 0;
    Digest sha256;
    /// The locked projects that it requires on this interpreter.
    Strings needs;
    /// Asked for by the manifest, rather than pulled in.
    bool manual = false;
    /// Where in a source the project is; may be empty.
    std::string subdirectory;
    /// It is a folder of the project, and so has no file, size or hash.
    bool is_folder = false;

    /// Whether it came with someone's image, which tells only its name and version.
    [[nodiscard]] bool came_with_image() const { return file.empty() && !is_folder; }
    /// Whether a stage has to build its wheel.
    [[nodiscard]] bool is_sdist() const { return !file.ends_with(".whl"); }
    bool operator==(const LockedWheel&) const = default;
};

struct LockedPython {
    /// Of the interpreter that they were resolved for, such as "3.11".
    std::string version;
    /// What the manifest asked for, with one line for each item.
    Strings requested;
    /// The uv or pip that resolved them, if one had to. Building does not need it.
    LockedWheel resolver;
    /// Sorted by name, which is unique. Wheels that stages build are not among them.
    std::vector<LockedWheel> wheels;

    bool operator==(const LockedPython&) const = default;
};

/// What a stage's `fetch` left in /deps, as the tar file that ingot makes of it.
struct LockedFetch {
    /// The hash of the step's inputs.
    Digest request;
    std::uint64_t size = 0;
    Digest sha256;
    /// "SHA256 PATH" for each regular file.
    Strings files;

    bool operator==(const LockedFetch&) const = default;
};

/// dpkg unpacks these packages, then configures those. Either list may be empty.
struct Round {
    Strings unpack;
    Strings configure;

    bool operator==(const Round&) const = default;
};

/// Packages that are installed together and depend on nothing in a later wave. Any that are still
/// unconfigured after the last round are configured then. Unless the image has a `base`, the first
/// wave is the essential set with its dependencies, in one round that only unpacks.
struct Wave {
    std::vector<Round> rounds;
    /// Appended by re-locking, rather than planned with the rest.
    bool added = false;

    /// The names, in the order of unpacking.
    [[nodiscard]] Strings packages() const;
    bool operator==(const Wave&) const = default;
};

/// The parent manifest or OCI image that an image is built on.
struct LockedBase {
    /// Like Parent::name.
    std::string name;
    /// The hash of the parent's entry in its own lock, or of the image's OCI manifest.
    Digest digest;
    /// Its Python projects and its sources. An OCI image's projects have only a name and a version.
    std::vector<LockedWheel> wheels;
    std::vector<LockedSource> sources;

    /// Its conda environments, without their requests.
    std::vector<LockedConda> conda;

    // The remaining fields are for an OCI image.

    /// The index that led to it, if there was one.
    std::optional<Digest> index;
    LockedBlob config;
    /// Bottom first.
    std::vector<LockedBlob> layers;
    /// The `config` object of the image's configuration, as JSON.
    std::string runtime;
    /// The path of the first Python on its PATH, unless that is the distribution's.
    std::string python;
    /// The names that its generated package provides, if ingot made it.
    Strings provided;
    /// The base image's own entries for the packages that differ in `LockedImage::packages`.
    std::vector<LockedPackage> originals;

    [[nodiscard]] bool is_image() const { return name.starts_with("oci:"); }
    /// The parent manifest's path from the child's folder; empty for an image.
    [[nodiscard]] std::string path() const {
        return is_image() ? "" : name.substr(0, name.rfind(".toml") + 5);
    }
    bool operator==(const LockedBase&) const = default;
};

/// Everything that one variant on one architecture needs from the network. It also describes the
/// root of a stage.
struct LockedImage {
    std::string variant;
    std::string arch;
    std::string distribution;
    std::string codename;
    bool merged_usr = true;
    /// The time that the image's own files carry, in seconds since 1970.
    std::int64_t timestamp = 0;
    /// The image format of the ingot that resolved it.
    int image_format = current_image_format;
    std::map<std::string, int> fragments;
    /// Items of a Provides field, such as "libcuda.so.1 (= 535)".
    Strings provided;
    std::vector<LockedRepo> repos;
    /// Sorted by name, which is unique.
    std::vector<LockedPackage> packages;
    std::vector<Wave> waves;
    /// What the manifest asked for: `apt.packages`, `apt.provided` and `apt.recommends`.
    Strings requested;
    Strings requested_provided;
    bool recommends = false;
    /// The manifest's `apt.constraints`, `target.driver` and `snapshot`.
    Strings constraints;
    std::string driver;
    std::string snapshot;
    /// Each Repo::request. A locked repository is kept for as long as its request is unchanged.
    Strings requested_repos;
    /// For each key that is taken from a source, "REPOSITORY from source:NAME/PATH".
    Strings requested_keys;
    /// Sorted by name.
    std::vector<LockedSource> sources;
    std::optional<LockedConda> conda;
    std::optional<LockedPython> python;
    /// The SHA-256 fingerprint of the certificate that `boot.sign` names; may be empty.
    std::string module_signer;
    /// Sorted by name: the manifest's, those that build source distributions, and the tools root.
    std::vector<LockedImage> stages;
    /// For a stage, its name and what it fetched.
    std::string stage;
    std::optional<LockedFetch> fetch;
    /// Set unless the image starts from a release. An image with a base may have no waves.
    std::optional<LockedBase> base;

    /// Whether it is the stage that builds a source distribution.
    [[nodiscard]] bool builds_sdist() const { return stage.starts_with(sdist_stage_prefix); }
    /// Such as "amd64", "cu128/arm64" or "amd64 stage:tf".
    [[nodiscard]] std::string label() const;
    /// Null when there is none.
    [[nodiscard]] const LockedPackage* find_package(std::string_view name) const;
    [[nodiscard]] const LockedRepo* find_repo(std::string_view id) const;
    [[nodiscard]] const LockedSource* find_source(std::string_view name) const;
    [[nodiscard]] const LockedWheel* find_wheel(std::string_view name) const;
    [[nodiscard]] const LockedImage* find_stage(std::string_view name) const;
    bool operator==(const LockedImage&) const = default;
};

struct Lock {
    /// Sorted by variant, then architecture.
    std::vector<LockedImage> images;
    /// The file has tokens in its URLs, as ingot 0.1.0 wrote them. They were dropped on reading.
    bool file_has_tokens = false;

    /// Null when there is none.
    [[nodiscard]] const LockedImage* find(std::string_view variant, std::string_view arch) const;
    bool operator==(const Lock&) const = default;
};

/// Each image, followed by its stages and theirs.
std::vector<const LockedImage*> all_roots(const Lock& lock);

// The valid forms of a lock's strings. They end up in file names, commands and control files, so
// they are checked both in a package index and in a lock file.

/// A package or an architecture.
bool is_package_name(std::string_view text);
bool is_version(std::string_view text);
/// A relative path on one line, with no empty or "." part, and with ".." only at the start.
bool is_pool_path(std::string_view text);
/// A pool path of one part.
bool is_file_name(std::string_view text);
bool is_one_line(std::string_view text);

}  // namespace ingot::inline model
