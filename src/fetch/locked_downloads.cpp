#include "fetch/locked_downloads.hpp"

#include <fmt/core.h>

namespace ingot {

Download package_download(const LockedImage& image, const LockedPackage& package) {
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
