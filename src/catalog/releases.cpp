#include "catalog/releases.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "catalog/embedded.hpp"

namespace ingot {
namespace {

std::vector<ReleaseRepo> repos_of(const Value& distribution, const Value& release,
                                  const std::string& codename, std::string_view arch) {
    const auto inherited = [&](std::string_view key) -> const Value& {
        const Value* own = release.find(key);
        return own != nullptr ? *own : distribution.at(key);
    };
    const Value* retired = release.find("retired");
    std::vector<ReleaseRepo> repos;
    for (const auto& [id, repo] : inherited("repos").table()) {
        Strings suites = repo.at("suites").strings();
        for (std::string& suite : suites) suite = replace_all(suite, "CODENAME", codename);
        const bool is_port = arch != "amd64" && repo.find("ports") != nullptr;
        const Value& url = retired != nullptr && retired->boolean()
                               ? distribution.at("retired-url")
                               : repo.at(is_port ? "ports" : "url");
        repos.push_back({id, url.string(), suites, inherited("components").strings(),
                         repo.at("snapshot").string()});
    }
    return repos;
}

}  // namespace

std::vector<DistributionRelease> known_releases(std::string_view arch) {
    const Value data = embedded_toml("data/releases.toml");
    std::vector<DistributionRelease> releases;
    for (const auto& [name, distribution] : data.table()) {
        for (const auto& [codename, release] : distribution.at("releases").table()) {
            releases.push_back({name, release.at("version").string(), codename,
                                release.at("merged-usr").boolean(),
                                repos_of(distribution, release, codename, arch),
                                distribution.at("snapshots-since").string()});
        }
    }
    return releases;
}

DistributionRelease find_release(std::string_view name, const Origin& origin,
                                 std::string_view arch) {
    const std::string wanted = to_lower(replace_all(std::string(name), " ", ""));
    Strings known, siblings;
    for (const DistributionRelease& release : known_releases(arch)) {
        const std::string prefix = release.distribution + ":";
        if (wanted == release.name() || wanted == prefix + release.codename) return release;
        known.push_back(release.version == release.codename
                            ? release.name()
                            : fmt::format("{} ({})", release.name(), release.codename));
        if (wanted.starts_with(prefix)) siblings.push_back(known.back());
    }
    if (!siblings.empty()) known = siblings;
    std::sort(known.begin(), known.end());
    throw InputError(origin, fmt::format("unknown base `{}`", name),
                     fmt::format("Use one of {}.", join(known, ", ")));
}

}  // namespace ingot
