#pragma once

#include "fetch/fetcher.hpp"
#include "lock/lock.hpp"

namespace ingot {

/// Where a locked package can be had, and what it must hash to.
Download package_download(const LockedImage& image, const LockedPackage& package);
Download source_download(const LockedSource& source);

}  // namespace ingot
