#include "packages/staleness.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "packages/apt/repository/keyring.hpp"
#include "packages/apt/resolve/inheritance.hpp"
#include "packages/sources/resolve.hpp"

namespace ingot::packages {
namespace {

void compare_text(std::string_view key, const std::string& wanted, const std::string& locked,
                  Strings& differences) {
    if (wanted == locked) return;
    differences.push_back(fmt::format("{} is now {}, not {}", key,
                                      wanted.empty() ? "unset" : wanted,
                                      locked.empty() ? "unset" : locked));
}

/// Whether `key` and `fingerprint` say what they did.
bool names_same_key(const Repo& repo, const LockedRepo& locked) {
    return repo.fingerprint == locked.stated_fingerprint &&
           has_own_key(repo) != locked.key.empty() &&
           locked.key_url == (repo.key_source ? "" : recorded_key_url(repo));
}

/// Whether a key that is a file of the project still has the locked contents.
bool key_file_unchanged(const Repo& repo, const LockedRepo& locked) {
    return repo.key.empty() || key_is_url(repo) || read_key_file(repo).bytes == locked.key;
}

Strings keys_from_sources(const Manifest& manifest) {
    Strings keys;
    for (const Repo& repo : manifest.repos) {
        if (repo.key_source) keys.push_back(repo.id + " from " + describe_key(repo));
    }
    return keys;
}

void compare_repos(const Manifest& manifest, const LockedImage& image, Strings& differences) {
    Strings wanted, had;
    for (const LockedRepo& repo : image.repos) had.push_back(repo.id);
    const Strings& requests = image.requested_repos;
    for (const Repo& repo : manifest.repos) {
        wanted.push_back(repo.id);
        const LockedRepo* locked = image.find_repo(repo.id);
        if (locked == nullptr) continue;
        // If the manifest says what it did, then only ingot's own data can have moved.
        const bool as_before = std::count(requests.begin(), requests.end(), repo.request) > 0;
        const auto note_unless = [&](bool same, const char* what) {
            if (!same) differences.push_back(fmt::format("repository {} has {}", repo.id, what));
        };
        note_unless(as_before || repo.url == locked->url, "another URL");
        note_unless(as_before || repo.suites == locked->suites, "other suites");
        note_unless(as_before || repo.components == locked->components, "other components");
        note_unless(as_before || repo.only == locked->only, "another `only`");
        note_unless(as_before || repo.preferred == locked->preferred, "another priority");
        note_unless(
            (as_before || names_same_key(repo, *locked)) && key_file_unchanged(repo, *locked),
            "another key");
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

void complete_repos(const Manifest& manifest, LockedImage& image) {
    for (LockedRepo& locked : image.repos) {
        for (const Repo& repo : manifest.repos) {
            if (repo.id != locked.id) continue;
            if (locked.url.empty() && repo.url.starts_with("file:")) locked.url = repo.url;
            locked.secret = repo.secret;
        }
    }
}

}  // namespace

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

LockedImage unresolved_image(const Manifest& manifest) {
    LockedImage image{.variant = manifest.variant,
                      .arch = manifest.arch,
                      .distribution = manifest.base.distribution,
                      .codename = manifest.base.codename,
                      .merged_usr = manifest.base.merged_usr,
                      .fragments = manifest.fragments,
                      .requested_provided = manifest.apt.provided,
                      .recommends = manifest.apt.recommends,
                      .driver = manifest.target.driver,
                      .snapshot = manifest.snapshot,
                      .requested_keys = keys_from_sources(manifest)};
    if (parent_lock(manifest) != nullptr) image.base = base_record(manifest.parent.value());
    for (const auto& request : manifest.apt.packages) image.requested.push_back(request.text);
    for (const auto& request : manifest.apt.constraints) image.constraints.push_back(request.text);
    for (const Repo& repo : manifest.repos) {
        if (!repo.request.empty()) image.requested_repos.push_back(repo.request);
    }
    return image;
}

std::string base_difference(const Manifest& manifest, const LockedImage& image) {
    const LockedImage wanted = unresolved_image(manifest);
    const auto release = [](const LockedImage& root) {
        return root.distribution + ':' + root.codename;
    };
    const std::string now = manifest.parent ? manifest.parent->name : release(wanted);
    const std::string before = image.base ? image.base->name : release(image);
    if (now != before) return fmt::format("base is now {}, not {}", now, before);
    if (!manifest.parent || !image.base) return {};
    if (!wanted.base)
        return describe(*manifest.parent) + " has changed, and its lock is out of date";
    return wanted.base->digest == image.base->digest ? ""
                                                     : describe(*manifest.parent) + " has moved";
}

Strings apt_differences(const Manifest& manifest, const LockedImage& image) {
    const LockedImage wanted = unresolved_image(manifest);
    Strings differences;
    compare_sets("apt.packages", wanted.requested, image.requested, differences);
    compare_sets("apt.constraints", wanted.constraints, image.constraints, differences);
    compare_sets("apt.provided", wanted.requested_provided, image.requested_provided, differences);
    if (wanted.recommends != image.recommends) {
        differences.push_back(fmt::format("apt.recommends is now {}", wanted.recommends));
    }
    compare_sets("include", fragment_names(wanted), fragment_names(image), differences);
    compare_text("target.driver", wanted.driver, image.driver, differences);
    compare_text("snapshot", wanted.snapshot, image.snapshot, differences);
    compare_repos(manifest, image, differences);
    // A change to the file that holds such a key shows among the sources.
    compare_sets("the list of keys", wanted.requested_keys, image.requested_keys, differences);
    return differences;
}

void complete_image(const Manifest& manifest, LockedImage& image) {
    complete_repos(manifest, image);
    complete_sources(manifest, image);
}

}  // namespace ingot::packages
