#pragma once

#include "manifest/manifest.hpp"

namespace ingot {

/// One string of `apt.packages`, such as "cmake>=3.10,<4 [amd64]".
struct PackageEntry {
    PackageRequest request;
    /// Empty means all.
    Strings architectures;
};

PackageEntry parse_package_entry(const std::string& text, const Origin& origin);

}  // namespace ingot
