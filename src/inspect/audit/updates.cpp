#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "inspect/audit/maintenance.hpp"
#include "model/manifest/project.hpp"
#include "model/manifest/requirement.hpp"
#include "packages/apt/control.hpp"
#include "packages/apt/repository/indexes.hpp"
#include "packages/python/indexes.hpp"
#include "packages/python/requests.hpp"
#include "packages/python/upgrades.hpp"

namespace ingot::inspect {
namespace {

/// An image or one of its stages.
struct PinnedRoot {
    const LockedImage* lock = nullptr;
    /// What the keys of its items start with.
    std::string prefix;
};

std::vector<PinnedRoot> pinned_roots(const LockedImage& image) {
    std::vector<PinnedRoot> roots = {{&image, ""}};
    for (const LockedImage& stage : image.stages) {
        roots.push_back({&stage, fmt::format("stage:{}/", stage.stage)});
    }
    return roots;
}

/// Adds an `outdated` or `gone` finding, or adds its items to an equal one.
void add_pin_finding(Audit& audit, AuditFinding finding) {
    finding.id = name_of(finding.kind);
    finding.severity = finding.kind == AuditFinding::Kind::gone ? AuditFinding::Severity::medium
                                                                : AuditFinding::Severity::low;
    const auto identity = [](const AuditFinding& one) {
        return std::tie(one.id, one.package, one.version, one.fixed, one.summary);
    };
    for (AuditFinding& known : audit.findings) {
        if (identity(known) != identity(finding)) continue;
        known.items.insert(known.items.end(), finding.items.begin(), finding.items.end());
        return;
    }
    audit.findings.push_back(std::move(finding));
}

/// Lists an item as one whose updates are unknown, because of `cause`.
void add_unchecked_pin(Audit& audit, std::string_view cause, const std::string& key) {
    const std::string reason = fmt::format("updates are unknown: {}", cause);
    const auto known = std::ranges::find(audit.not_assessed, reason, &NotAssessed::reason);
    if (known == audit.not_assessed.end()) {
        audit.not_assessed.push_back({reason, {key}});
    } else {
        known->items.push_back(key);
    }
}

void list_pins_as_offline(Audit& audit, const LockedImage& lock) {
    constexpr std::string_view cause = "ingot is offline";
    for (const PinnedRoot& root : pinned_roots(lock)) {
        for (const LockedPackage& package : root.lock->packages) {
            add_unchecked_pin(audit, cause, root.prefix + package.name);
        }
        const std::optional<LockedPython>& python = root.lock->python;
        if (!python) continue;
        for (const LockedWheel& wheel : python->wheels) {
            add_unchecked_pin(audit, cause, fmt::format("{}python:{}", root.prefix, wheel.name));
        }
    }
}

struct AvailableDeb {
    const Repo* repo = nullptr;
    std::string version;
    std::string source_version;
    int priority = 0;
};

/// The versions that the repositories have today, for the names in the lock.
struct AvailableDebs {
    std::map<std::string, std::vector<AvailableDeb>> versions;
    /// By id, the repositories that could not be read or have expired, each with the reason.
    std::map<std::string, std::string> unreadable;
};

/// `today` has just one repository.
void read_repository(Audit& audit, const LockedImage& lock, const Manifest& today, const Repo& repo,
                     const AuditTools& tools, AvailableDebs& available) {
    Reporter quiet;
    packages::Indexes indexes = packages::IndexLoader(tools.fetcher, tools.store, quiet, tools.now)
                                    .load(today, &lock, lock.sources);
    const auto is_wanted = [&](const std::string& name) {
        const auto names_it = [&](const auto& glob) { return glob_match(glob, name); };
        return available.versions.contains(name) &&
               (repo.only.empty() || std::ranges::any_of(repo.only, names_it));
    };
    for (const packages::PackageIndex& list : indexes.lists) {
        for (const packages::ListedVersion& listed :
             packages::listed_versions(tools.store, list, lock.arch, is_wanted)) {
            available.versions[listed.name].push_back(
                {&repo, listed.version, listed.source_version,
                 repo.preferred ? packages::preferred_priority : list.priority});
        }
    }
    for (const LockedRelease& release : indexes.repos.front().releases) {
        const std::string date = release.date == 0 ? "no date" : format_time(release.date);
        audit.data.push_back(fmt::format("Index of `{}` {}: {}", repo.id, release.suite, date));
    }
    available.unreadable.merge(indexes.expired);
}

/// Why nothing is known of updates to a package. It is empty if every repository that matters was
/// read.
std::string why_unchecked(const LockedPackage& package, const Manifest& manifest,
                          const AvailableDebs& available) {
    const bool from_base_image = package.inherited && package.path.empty();
    if (from_base_image && package.third_party)
        return "the base image does not say where it came from";
    if (package.repo.empty() && !from_base_image) return "a loose deb has no repository";
    const auto own = from_base_image ? std::ranges::find(manifest.repos, true, &Repo::is_base)
                                     : std::ranges::find(manifest.repos, package.repo, &Repo::id);
    if (own == manifest.repos.end()) {
        return fmt::format("the manifest has no repository `{}`", package.repo);
    }
    for (const Repo& repo : manifest.repos) {
        const bool matters = repo.id == own->id || (repo.is_base && own->is_base);
        if (matters && available.unreadable.contains(repo.id))
            return available.unreadable.at(repo.id);
    }
    return "";
}

void compare_deb(Audit& audit, const LockedPackage& package, const std::string& key,
                 std::vector<AvailableDeb> versions) {
    const auto is_locked = [&](const AvailableDeb& deb) {
        return packages::compare_deb_versions(deb.version, package.version) == 0;
    };
    const bool listed = std::ranges::any_of(versions, is_locked);
    const auto is_open = [](const AvailableDeb& deb) { return deb.repo->only.empty(); };
    if (!std::ranges::all_of(versions, is_open)) std::erase_if(versions, is_open);
    // As in apt, priority goes before version, and nothing is downgraded.
    std::erase_if(versions, [&](const AvailableDeb& deb) {
        return packages::compare_deb_versions(deb.version, package.version) < 0;
    });
    const auto best =
        std::ranges::max_element(versions, [](const AvailableDeb& a, const AvailableDeb& b) {
            return a.priority != b.priority
                       ? a.priority < b.priority
                       : packages::compare_deb_versions(a.version, b.version) < 0;
        });
    AuditFinding finding{
        .items = {key},
        .package = package.source.empty() ? package.name : package.source,
        .version = package.source_version.empty() ? package.version : package.source_version};
    if (best != versions.end() && !is_locked(*best)) {
        finding.kind = AuditFinding::Kind::outdated;
        finding.fixed = best->source_version;
        // A rebuild changes the version of the binaries alone.
        if (finding.fixed == finding.version) finding.fixed = best->version;
        finding.summary = fmt::format("repository `{}` has a newer version", best->repo->id);
        add_pin_finding(audit, finding);
    }
    // A base image's package is never fetched.
    if (!listed && !(package.inherited && package.path.empty())) {
        finding.kind = AuditFinding::Kind::gone;
        finding.summary = "no repository lists this version any more";
        add_pin_finding(audit, finding);
    }
}

/// `roots` take their debs from the repositories of `manifest`. The first root has the keys of
/// those repositories.
void find_deb_updates(Audit& audit, const std::vector<PinnedRoot>& roots, const Manifest& manifest,
                      const AuditTools& tools) {
    AvailableDebs available;
    for (const PinnedRoot& root : roots) {
        for (const LockedPackage& package : root.lock->packages) available.versions[package.name];
    }
    const Activity activity(tools.reporter, "Looking for updates", manifest.repos.size());
    // This manifest has no `snapshot`. It gets one repository at a time, so that a failure affects
    // no other.
    Manifest today{.arch = manifest.arch, .base = manifest.base};
    for (const Repo& repo : manifest.repos) {
        today.repos = {repo};
        try {
            read_repository(audit, *roots.front().lock, today, repo, tools, available);
        } catch (const Error& error) {
            available.unreadable[repo.id] =
                fmt::format("repository `{}` could not be read: {}", repo.id, error.what());
        }
        activity.advance();
    }
    for (const PinnedRoot& root : roots) {
        for (const LockedPackage& package : root.lock->packages) {
            const std::string key = root.prefix + package.name;
            if (const std::string why = why_unchecked(package, manifest, available); !why.empty()) {
                add_unchecked_pin(audit, why, key);
            } else {
                compare_deb(audit, package, key, available.versions.at(package.name));
            }
        }
    }
}

/// What the manifest asks of a root's wheels.
PythonSpec python_spec_of(const LockedImage& root, const Manifest& manifest) {
    const auto stage = std::ranges::find(manifest.stages, root.stage, &Stage::name);
    if (stage != manifest.stages.end()) return stage->root.python.value_or(PythonSpec());
    PythonSpec python = manifest.python.value_or(PythonSpec());
    if (root.stage.empty()) return python;
    // This stage builds a source distribution, whose build requirements only the lock records.
    python.packages = python.constraints = python.overrides = {};
    python.locks.clear();
    for (const std::string& line : packages::requests_about(
             root.python.value().requested, {"package", "constraint", "override"})) {
        Requirement pin = parse_requirement(split_words(line).at(1), {}).requirement;
        if (contains(line, ';')) pin.marker = line.substr(line.find(';') + 1);
        python.constraints.push_back(std::move(pin));
    }
    return python;
}

void compare_wheels(Audit& audit, const PinnedRoot& root, const PythonSpec& python,
                    packages::PythonIndexes& indexes, const AuditTools& tools) {
    const LockedPython& locked = root.lock->python.value();
    auto upgrades =
        packages::predict_upgrades(python, *root.lock, indexes, tools.fetcher, tools.store);
    for (const LockedWheel& wheel : locked.wheels) {
        if (!wheel.source.empty() || wheel.is_folder) continue;
        AuditFinding finding{.items = {fmt::format("{}python:{}", root.prefix, wheel.name)},
                             .package = wheel.name,
                             .version = wheel.version,
                             .fixed = upgrades[wheel.name]};
        if (!finding.fixed.empty()) {
            finding.kind = AuditFinding::Kind::outdated;
            finding.summary =
                fmt::format("its index has a newer release for Python {}", locked.version);
            add_pin_finding(audit, finding);
        }
        if (const packages::IndexLink* link = indexes.link_to(wheel);
            link == nullptr || link->yanked) {
            finding.kind = AuditFinding::Kind::gone;
            finding.summary =
                wheel.file + (link == nullptr ? " is no longer on its index" : " was yanked");
            add_pin_finding(audit, finding);
        }
    }
}

void find_wheel_updates(Audit& audit, const LockedImage& lock, const Manifest& manifest,
                        const AuditTools& tools) {
    std::optional<packages::PythonIndexes> indexes;
    // After a failure no index is asked again, since each try may last until its timeout.
    std::string failure;
    std::set<std::string> consulted;
    for (const PinnedRoot& root : pinned_roots(lock)) {
        const std::optional<LockedPython>& locked = root.lock->python;
        if (!locked) continue;
        try {
            const PythonSpec python = python_spec_of(*root.lock, manifest);
            if (!indexes || !root.lock->builds_sdist())
                indexes.emplace(python, tools.settings, tools.fetcher);
            if (failure.empty()) compare_wheels(audit, root, python, *indexes, tools);
        } catch (const Error& error) {
            failure = fmt::format("a Python index could not be read: {}", error.what());
        }
        for (const LockedWheel& wheel : locked->wheels) {
            if (wheel.is_folder) continue;
            const std::string cause =
                wheel.source.empty() ? failure : "a wheel given as a file has no index";
            if (cause.empty()) {
                consulted.insert(wheel.index.empty() ? "default" : wheel.index);
            } else {
                add_unchecked_pin(audit, cause,
                                  fmt::format("{}python:{}", root.prefix, wheel.name));
            }
        }
    }
    for (const std::string& id : consulted) {
        audit.data.push_back(fmt::format("Python index `{}`: current state", id));
    }
}

}  // namespace

void audit_updates(Audit& audit, const LockedImage& lock, const Manifest& manifest,
                   const AuditTools& tools) {
    if (tools.settings.offline) return list_pins_as_offline(audit, lock);
    // The tools that write file systems come from a release of their own, and so may a stage.
    const Manifest format_tools = tools_root(manifest.arch);
    const auto manifest_of = [&](const LockedImage& root) {
        if (root.stage == tools_stage_name) return &format_tools;
        if (root.codename == lock.codename) return &manifest;
        const auto stage = std::ranges::find(manifest.stages, root.codename, [](const Stage& one) {
            return one.root.base.codename;
        });
        return stage != manifest.stages.end() ? &stage->root : &manifest;
    };
    std::vector<std::pair<const Manifest*, std::vector<PinnedRoot>>> groups;
    for (const PinnedRoot& root : pinned_roots(lock)) {
        const Manifest* owner = manifest_of(*root.lock);
        auto group = std::ranges::find(groups, owner, [](const auto& one) { return one.first; });
        if (group == groups.end()) group = groups.insert(group, {owner, {}});
        group->second.push_back(root);
    }
    for (const auto& [owner, roots] : groups) find_deb_updates(audit, roots, *owner, tools);
    find_wheel_updates(audit, lock, manifest, tools);
}

}  // namespace ingot::inspect
