#include "resolve/staleness.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "resolve/keyring.hpp"

namespace ingot {
namespace {

void compare_sets(std::string_view key, const Strings& wanted, const Strings& locked,
                  Strings& differences) {
    const auto note_missing = [&](const Strings& items, const Strings& from, const char* verb) {
        for (const std::string& item : items) {
            if (std::count(from.begin(), from.end(), item) > 0) continue;
            differences.push_back(fmt::format("{} {} {}", key, verb, item));
        }
    };
    note_missing(wanted, locked, "now has");
    note_missing(locked, wanted, "no longer has");
}

bool same_key(const Repo& repo, const LockedRepo& locked) {
    if (repo.fingerprint != locked.stated_fingerprint) return false;
    if (repo.key.empty() || locked.key.empty()) return repo.key.empty() && locked.key.empty();
    if (key_is_url(repo)) return locked.key_url == recorded_key_url(repo);
    return locked.key_url.empty() && read_key_file(repo).bytes == locked.key;
}

void compare_repos(const Manifest& manifest, const LockedImage& image, Strings& differences) {
    Strings wanted, had;
    for (const LockedRepo& repo : image.repos) had.push_back(repo.id);
    for (const Repo& repo : manifest.repos) {
        wanted.push_back(repo.id);
        const LockedRepo* locked = image.find_repo(repo.id);
        if (locked == nullptr) continue;
        const auto note_unless = [&](bool same, const char* what) {
            if (!same) differences.push_back(fmt::format("repository {} has {}", repo.id, what));
        };
        note_unless(repo.url == locked->url, "another URL");
        note_unless(repo.suites == locked->suites, "other suites");
        note_unless(repo.components == locked->components, "other components");
        note_unless(same_key(repo, *locked), "another key");
    }
    compare_sets("repos", wanted, had, differences);
}

Strings fragment_names(const LockedImage& image) {
    Strings names;
    for (const auto& [name, revision] : image.fragments) {
        names.push_back(fmt::format("{} (revision {})", name, revision));
    }
    return names;
}

void locate_repos(const Manifest& manifest, LockedImage& image) {
    for (LockedRepo& locked : image.repos) {
        for (const Repo& repo : manifest.repos) {
            const bool local = locked.url.empty() && repo.url.starts_with("file:");
            if (local && repo.id == locked.id) locked.url = repo.url;
        }
    }
}

}  // namespace

LockedImage unresolved_image(const Manifest& manifest) {
    LockedImage image{.variant = manifest.variant,
                      .arch = manifest.arch,
                      .distribution = manifest.base.distribution,
                      .codename = manifest.base.codename,
                      .merged_usr = manifest.base.merged_usr,
                      .fragments = manifest.fragments,
                      .requested_provided = manifest.apt.provided,
                      .recommends = manifest.apt.recommends};
    for (const auto& request : manifest.apt.packages) image.requested.push_back(request.text);
    return image;
}

Strings lock_differences(const Manifest& manifest, const LockedImage& image) {
    const LockedImage wanted = unresolved_image(manifest);
    if (wanted.distribution != image.distribution || wanted.codename != image.codename) {
        return {fmt::format("base is now {}:{}, not {}:{}", wanted.distribution, wanted.codename,
                            image.distribution, image.codename)};
    }
    Strings differences;
    compare_sets("apt.packages", wanted.requested, image.requested, differences);
    compare_sets("apt.provided", wanted.requested_provided, image.requested_provided, differences);
    if (wanted.recommends != image.recommends) {
        differences.push_back(fmt::format("apt.recommends is now {}", wanted.recommends));
    }
    compare_sets("include", fragment_names(wanted), fragment_names(image), differences);
    compare_repos(manifest, image, differences);
    return differences;
}

Strings lock_differences(const Project& project, const Lock& lock) {
    Strings differences, wanted, had;
    for (const LockedImage& image : lock.images) had.push_back(image.label());
    for (const Manifest& manifest : project.images) {
        wanted.push_back(unresolved_image(manifest).label());
        const LockedImage* image = lock.find(manifest.variant, manifest.arch);
        if (image == nullptr) continue;
        const std::string prefix = project.images.size() > 1 ? wanted.back() + ": " : "";
        for (const std::string& difference : lock_differences(manifest, *image)) {
            differences.push_back(prefix + difference);
        }
    }
    compare_sets("the list of images", wanted, had, differences);
    return differences;
}

void locate_local_repos(const Project& project, Lock& lock) {
    for (LockedImage& image : lock.images) {
        for (const Manifest& manifest : project.images) {
            if (manifest.variant == image.variant && manifest.arch == image.arch) {
                locate_repos(manifest, image);
            }
        }
    }
}

}  // namespace ingot
