#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace ingot {

/// One of a release's own repositories.
struct ReleaseRepo {
    std::string id;
    /// Canonical, with no final slash.
    std::string url;
    Strings suites;
    Strings components;
    /// Its snapshot service, with "{id}" in place of a time.
    std::string snapshot_url;
};

/// A distribution release that an image can start from.
struct DistributionRelease {
    std::string distribution;  ///< "debian"
    std::string version;       ///< "12"
    std::string codename;      ///< "bookworm"
    bool merged_usr = true;
    /// Sorted by id.
    std::vector<ReleaseRepo> repos;
    /// The earliest time that its snapshot service has, such as "20230301T000000Z".
    std::string snapshots_since;

    /// Such as "debian:12".
    [[nodiscard]] std::string name() const { return distribution + ":" + version; }
};

/// Everything in data/releases.toml, with the repositories that serve `arch`.
std::vector<DistributionRelease> known_releases(std::string_view arch = "amd64");

/// The release named "DISTRIBUTION:VERSION" or "DISTRIBUTION:CODENAME", in any case. Throws an
/// InputError at `origin` that lists the known ones.
DistributionRelease find_release(std::string_view name, const Origin& origin,
                                 std::string_view arch = "amd64");

}  // namespace ingot
