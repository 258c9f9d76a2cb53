#include "catalog/releases.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/toml.hpp"
#include "catalog/embedded.hpp"

namespace ingot {
namespace {

std::vector<ReleaseRepo> repos_of(const Value& distribution, const Value& release,
                                  const std::string& codename) {
    const auto inherited = [&](std::string_view key) {
        const Value* own = release.find(key);
        return own != nullptr ? *own : distribution.at(key);
    };
    const Value table = inherited("repos");
    std::vector<ReleaseRepo> repos;
    for (const auto& [id, repo] : table.table()) {
        Strings suites = repo.at("suites").strings();
        for (std::string& suite : suites) suite = replace_all(suite, "CODENAME", codename);
        repos.push_back({id, repo.at("url").string(), suites, inherited("components").strings()});
    }
    return repos;
}

}  // namespace

std::vector<DistributionRelease> known_releases() {
    const std::string file = "data/releases.toml";
    const Value data = parse_toml(embedded_file(file), file);
    std::vector<DistributionRelease> releases;
    for (const auto& [name, distribution] : data.table()) {
        for (const auto& [codename, release] : distribution.at("releases").table()) {
            releases.push_back({name, release.at("version").string(), codename,
                                release.at("merged-usr").boolean(),
                                repos_of(distribution, release, codename)});
        }
    }
    return releases;
}

DistributionRelease find_release(std::string_view name, const Origin& origin) {
    const std::string wanted = to_lower(replace_all(std::string(name), " ", ""));
    Strings known;
    for (const DistributionRelease& release : known_releases()) {
        const std::string by_version = release.distribution + ":" + release.version;
        if (wanted == by_version || wanted == release.distribution + ":" + release.codename) {
            return release;
        }
        known.push_back(release.version == release.codename
                            ? by_version
                            : fmt::format("{} ({})", by_version, release.codename));
    }
    std::sort(known.begin(), known.end());
    throw InputError(origin, fmt::format("unknown base `{}`", name),
                     fmt::format("Use one of {}.", join(known, ", ")));
}

}  // namespace ingot
