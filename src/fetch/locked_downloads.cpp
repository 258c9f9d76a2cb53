#include "fetch/locked_downloads.hpp"

#include <fmt/core.h>

namespace ingot {

Download source_download(const LockedSource& source) {
    Download download{.name = source.file, .sha256 = source.sha256, .size = source.size};
    if (!source.url.empty()) download.locations = {{.url = source.url, .secret = source.secret}};
    return download;
}

Download package_download(const LockedImage& image, const LockedPackage& package) {
    if (const LockedSource* loose =
            package.repo.empty() ? image.find_source(package.path) : nullptr) {
        return source_download(*loose);
    }
    const LockedRepo* repo = image.find_repo(package.repo);
    if (repo == nullptr) {
        throw InputError(fmt::format("the lock takes {} from the repository `{}`, which it lacks",
                                     package.name, package.repo),
                         "Restore the lock file, or delete it and run `ingot lock`.");
    }
    return {.name = package.name + " " + package.version,
            .locations = {{.repo = repo->id, .url = repo->url, .path = package.path}},
            .sha256 = package.sha256,
            .size = package.size};
}

}  // namespace ingot
