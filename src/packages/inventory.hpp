#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/forward.hpp"
#include "model/lock/lock.hpp"

namespace ingot::inline store {
class ImageFiles;
}

namespace ingot::packages {

/// One thing that an image holds, or that went into it.
struct Item {
    /// A `source` is an archive, file or checkout of `[sources]`, and an `artifact` what a stage
    /// built or fetched. What is `bundled` lies inside other software, and its `purl` tells its
    /// kind.
    enum class Kind { deb, conda, python, source, artifact, bundled };
    /// Whose advisories can speak of it. A deb with no lock to tell is the distribution's, unless
    /// its maintainer, version or origin says otherwise.
    enum class Publisher { distribution, pypi, other };

    Kind kind = Kind::deb;
    /// A Python project's is normal, as in PEP 503.
    std::string name;
    /// May be empty for a source or an artifact.
    std::string version;
    /// The stage in whose root it is; empty if it is in the image.
    std::string stage;
    Publisher publisher = Publisher::other;

    // Whatever the subject doesn't tell is empty or 0.
    std::string arch;
    /// A deb's source package.
    std::string source;
    std::string source_version;
    /// The id of its repository or index, and the canonical URL of its file.
    std::string repo;
    std::string url;
    /// Of the deb, wheel or archive.
    std::optional<Digest> sha256;
    std::uint64_t size = 0;
    std::uint64_t installed_size = 0;
    /// A source's, as the manifest gives it.
    std::string purl;
    /// As the manifest or the package declares it; not always an SPDX expression.
    std::string license;
    std::string supplier;
    /// One line, of anyone's writing.
    std::string description;
    /// Asked for, rather than pulled in.
    bool manual = false;
    /// The `key`s of the items that it needs, with alternatives and virtual names settled.
    Strings needs;
    /// For a Python project in an image, the folder that holds it, and the deb or conda package
    /// that put it there.
    std::string location;
    std::string installed_by;

    /// Unique in an inventory, and the same for two versions of one thing: "libc6", "libc6:i386"
    /// for a foreign architecture, "python:numpy", "source:cudnn" or "stage:tf". One in a stage
    /// starts with "stage:NAME/", and a second copy of a Python project ends in "@LOCATION".
    std::string key;

    /// A conda package's build string. Its `location` is its environment.
    std::string build;
    /// A lock or apt's lists show which repository a deb came from.
    bool has_proven_publisher = false;

    /// Whether a package manager installs it, rather than a step of the manifest.
    [[nodiscard]] bool is_package() const { return kind < Kind::source; }

    bool operator==(const Item&) const = default;
};

/// What one image holds, whatever it was read from.
struct Inventory {
    /// For reports: the subject as the user named it, with a variant and architecture if it has
    /// several.
    std::string label;
    /// Such as "debian", "12" and "bookworm"; empty where nothing tells.
    std::string distribution;
    std::string release;
    std::string codename;
    std::string arch;
    /// The lock's timestamp, or 0.
    std::int64_t timestamp = 0;
    /// Sorted by key.
    std::vector<Item> items;
    /// If the subject is a lock, or an image that carries one.
    std::optional<LockedImage> lock;

    /// The codename, or the release's version if the codename is unknown.
    [[nodiscard]] const std::string& codename_or_release() const {
        return codename.empty() ? release : codename;
    }
    /// Null when there is none.
    [[nodiscard]] const Item* find(std::string_view key) const;
    /// Puts the items in order, after some were added.
    void sort();
};

/// Empty for a release that ingot does not know.
DistributionRelease release_of_lock(const LockedImage& lock);

/// All that a lock tells, its stages' roots included.
Inventory inventory_of(const LockedImage& lock);

/// What dpkg's database and Python's metadata say is installed, with licences and descriptions.
/// `lock`, or else the one that the image carries, adds repositories, hashes, sources and stages to
/// the items that it has at the same version.
Inventory inventory_of(const ImageFiles& files, const LockedImage* lock = nullptr);

/// The key of the deb, conda package or Python project that lists each path, as the path really is
/// in the image: after diversions, and behind links such as /lib.
std::map<std::string, std::string> owners_of_files(const ImageFiles& files,
                                                   const Inventory& inventory);

/// The `key` of the Python project with this normalised name.
inline std::string python_key(const std::string& name) {
    return "python:" + name;
}

}  // namespace ingot::packages
