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
};

/// A distribution release that an image can start from.
struct DistributionRelease {
    std::string distribution;  ///< "debian"
    std::string version;       ///< "12"
    std::string codename;      ///< "bookworm"
    bool merged_usr = true;
    /// Sorted by id.
    std::vector<ReleaseRepo> repos;
};

/// Everything in data/releases.toml.
std::vector<DistributionRelease> known_releases();

/// The release named "DISTRIBUTION:VERSION" or "DISTRIBUTION:CODENAME", in any case. Throws an
/// InputError at `origin` that lists the known ones.
DistributionRelease find_release(std::string_view name, const Origin& origin);

}  // namespace ingot
