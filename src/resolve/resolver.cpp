#include "resolve/resolver.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "lock/lock_file.hpp"
#include "resolve/child_process.hpp"
#include "resolve/problem.hpp"
#include "resolve/staleness.hpp"

namespace ingot {
namespace {

bool contains_all(const Strings& items, const Strings& wanted) {
    return std::all_of(wanted.begin(), wanted.end(), [&](const std::string& item) {
        return std::count(items.begin(), items.end(), item) > 0;
    });
}

std::set<std::string> intact_repos(const LockedImage& image, const LockedImage& previous) {
    std::set<std::string> ids;
    for (const LockedRepo& repo : image.repos) {
        const LockedRepo* old = previous.find_repo(repo.id);
        if (old != nullptr && old->url == repo.url && contains_all(repo.suites, old->suites) &&
            contains_all(repo.components, old->components)) {
            ids.insert(repo.id);
        }
    }
    return ids;
}

std::int64_t newest_release_date(const LockedImage& image) {
    std::int64_t newest = 0;
    for (const LockedRepo& repo : image.repos) {
        for (const LockedRelease& release : repo.releases) newest = std::max(newest, release.date);
    }
    return newest;
}

/// Whether `repo` supplies a file that it didn't before.
bool supplies_new_file(const LockedImage& image, const LockedImage& previous,
                       const std::string& repo) {
    return std::any_of(image.packages.begin(), image.packages.end(), [&](const auto& package) {
        const LockedPackage* old = previous.find_package(package.name);
        return package.repo == repo &&
               (old == nullptr || old->repo != repo || old->sha256 != package.sha256);
    });
}

/// Release files change daily; the lock follows one only when packages come from it.
void keep_old_evidence(LockedImage& image, const LockedImage& previous) {
    for (LockedRepo& repo : image.repos) {
        const LockedRepo* old = previous.find_repo(repo.id);
        if (old != nullptr && old->url == repo.url && old->suites == repo.suites &&
            old->key == repo.key && !supplies_new_file(image, previous, repo.id)) {
            repo.releases = old->releases;
            repo.fingerprints = old->fingerprints;
        }
    }
}

void warn_of_rollback(const LockedImage& image, const LockedImage& previous, Reporter& reporter) {
    for (const LockedRepo& repo : image.repos) {
        const LockedRepo* old = previous.find_repo(repo.id);
        if (old == nullptr || old->suites != repo.suites) continue;
        for (std::size_t i = 0; i < std::min(repo.releases.size(), old->releases.size()); ++i) {
            if (repo.releases[i].date >= old->releases[i].date) continue;
            reporter.warn(fmt::format("suite {} of repository `{}` is from {}, older than the lock",
                                      repo.releases[i].suite, repo.id,
                                      format_time(repo.releases[i].date)));
        }
    }
}

void solve_in_child(const Problem& problem, Store& store, LockedImage& image) {
    const fs::path scratch = store.scratch();
    const std::string text = run_in_child([&] {
        solve(problem, store, scratch, image);
        return render_lock({.images = {image}});
    });
    LockedImage solved = std::move(parse_lock(text, "the resolver's result").images.at(0));
    image.provided = std::move(solved.provided);
    image.packages = std::move(solved.packages);
    image.waves = std::move(solved.waves);
}

}  // namespace

Strings packages_named(const LockedImage& image, const std::string& name) {
    const LockedPackage* binary = image.find_package(name);
    const std::string& source = binary != nullptr ? binary->source : name;
    Strings names;
    for (const LockedPackage& package : image.packages) {
        if (package.source == source) names.push_back(package.name);
    }
    return names;
}

LockedImage Resolver::resolve(const Manifest& manifest, const LockedImage* previous,
                              const Update& update) {
    LockedImage image = unresolved_image(manifest);
    const bool same_base = previous != nullptr && previous->distribution == image.distribution &&
                           previous->codename == image.codename;
    const bool afresh = !same_base || update.everything;
    Indexes indexes;
    Problem problem{.manifest = manifest, .indexes = indexes};
    if (!afresh) {
        for (const std::string& name : update.packages) {
            for (std::string& binary : packages_named(*previous, name)) {
                problem.updated.insert(std::move(binary));
            }
        }
        if (problem.updated.empty() && lock_differences(manifest, *previous).empty())
            return *previous;
    }

    indexes = loader_.load(manifest, same_base ? previous : nullptr);
    image.repos = indexes.repos;
    image.timestamp = newest_release_date(image);
    if (same_base) warn_of_rollback(image, *previous, reporter_);
    if (!afresh) {
        problem.previous = previous;
        problem.intact_repos = intact_repos(image, *previous);
        image.image_format = previous->image_format;
        image.merged_usr = previous->merged_usr;
    }
    {
        const Activity activity(reporter_, "Resolving " + image.label());
        solve_in_child(problem, store_, image);
    }
    hash_pending_packages(image);
    if (same_base) {
        keep_old_evidence(image, *previous);
        if (!afresh || image.packages == previous->packages) image.timestamp = previous->timestamp;
    }
    return image;
}

void Resolver::hash_pending_packages(LockedImage& image) {
    std::vector<Download> downloads;
    std::vector<LockedPackage*> pending;
    for (LockedPackage& package : image.packages) {
        const auto sha512 = package.fields.extract(pending_sha512_field);
        if (sha512.empty()) continue;
        pending.push_back(&package);
        downloads.push_back(
            {.name = package.name + " " + package.version,
             .locations = {{package.repo, image.find_repo(package.repo)->url, package.path}},
             .sha512 = sha512.mapped(),
             .size = package.size});
    }
    if (downloads.empty()) return;
    fetcher_.fetch_all(downloads, [&](std::size_t index, const Fetched& fetched) {
        pending[index]->sha256 = fetched.sha256;
    });
}

}  // namespace ingot
