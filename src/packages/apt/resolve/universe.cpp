#include "packages/apt/resolve/universe.hpp"

#include <apt-pkg/debversion.h>
#include <fmt/core.h>

#include <algorithm>

#include "model/catalog/drivers.hpp"
#include "model/lock/lock.hpp"
#include "model/manifest/manifest.hpp"
#include "packages/apt/resolve/inheritance.hpp"
#include "packages/apt/resolve/provided.hpp"

namespace ingot::packages {
namespace {

bool obeys(const std::string& version, const VersionRule& rule) {
    using enum VersionRule::Relation;
    if (rule.relation == matches) {
        const bool has_epoch = rule.version.find(':') != std::string::npos;
        return glob_match(rule.version,
                          has_epoch ? version : version.substr(version.find(':') + 1));
    }
    const int order = debVS.CmpVersion(version, rule.version);
    switch (rule.relation) {
        case less: return order < 0;
        case at_most: return order <= 0;
        case at_least: return order >= 0;
        default: return order > 0;
    }
}

std::optional<Relation::Kind> kind_of(const pkgCache::DepIterator& dependency,
                                      bool with_recommends) {
    using enum Relation::Kind;
    switch (dependency->Type) {
        case pkgCache::Dep::PreDepends: return pre_depends;
        case pkgCache::Dep::Depends: return depends;
        case pkgCache::Dep::Conflicts: return conflicts;
        case pkgCache::Dep::DpkgBreaks: return breaks;
        case pkgCache::Dep::Recommends:
            return with_recommends ? std::optional(recommends) : std::nullopt;
        default: return std::nullopt;
    }
}

void add_alternative(Relation& relation, const pkgCache::DepIterator& dependency) {
    const AptPackage named = dependency.TargetPkg();
    relation.named.push_back(named);
    relation.text += (relation.text.empty() ? "" : " | ") + std::string(named.Name());
    if (dependency.TargetVer() != nullptr) {
        relation.text += fmt::format(" ({} {})", pkgCache::CompTypeDeb(dependency->CompareOp),
                                     dependency.TargetVer());
    }
    std::vector<AptVersion> matches;
    const std::unique_ptr<pkgCache::Version*[]> targets(dependency.AllTargets());
    for (std::size_t i = 0; targets[i] != nullptr; ++i) {
        matches.emplace_back(*dependency.Cache(), targets[i]);
    }
    // The real package comes first, and then its providers in the order of their Priority fields.
    const auto rank = [&](const AptVersion& version) {
        const int priority =
            version->Priority == 0 ? int{pkgCache::State::Extra} : version->Priority;
        return std::tuple(version.ParentPkg()->ID != named->ID, priority,
                          std::string_view(version.ParentPkg().Name()));
    };
    std::ranges::stable_sort(matches,
                             [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
    relation.matches.insert(relation.matches.end(), matches.begin(), matches.end());
}

std::string locked_stanzas(const Problem& problem) {
    std::string stanzas;
    if (problem.previous == nullptr) return stanzas;
    for (const LockedPackage& package : problem.previous->packages) {
        if (package.inherited || problem.intact_repos.contains(package.repo)) {
            stanzas += to_stanza(package) + '\n';
        }
    }
    return stanzas;
}

std::unique_ptr<pkgCacheFile> open_cache(const Problem& problem, AptRoot& root) {
    const std::string locked = locked_stanzas(problem);
    auto file = root.open(problem.indexes.lists, locked);
    const Strings& names = problem.manifest.apt.provided;
    if (names.empty()) return file;
    const Strings items =
        provided_items(*file->GetPkgCache(), names, [](const auto&) { return true; });
    file.reset();
    return root.open(problem.indexes.lists, locked + to_stanza(provided_package(items)));
}

Objection objection_of(const PackageRequest& entry) {
    return {fmt::format("{} has {}", entry.origin.str(), entry.text), &entry};
}

}  // namespace

std::string describe(const AptVersion& version) {
    return fmt::format("{} {}", version.ParentPkg().Name(), version.VerStr());
}

std::string describe(const AptVersion& version, const Relation& relation) {
    constexpr const char* verbs[] = {"pre-depends on", "depends on", "recommends", "conflicts with",
                                     "breaks"};
    return fmt::format("{} {} {}", describe(version), verbs[static_cast<int>(relation.kind)],
                       relation.text);
}

Universe::Universe(const Problem& problem, AptRoot& root)
    : problem_(problem),
      file_(open_cache(problem, root)),
      records_(cache()),
      policy_(problem, cache()),
      drivers_(cache(), records_),
      requests_(cache().Head().PackageCount),
      kept_(cache().Head().VersionCount),
      inherited_(cache().Head().VersionCount),
      allowed_(cache().Head().VersionCount) {
    for (const PackageRequest& request : problem.manifest.apt.packages) {
        const AptPackage package = find(request.name);
        if (!package.end()) requests_[package->ID] = &request;
    }
    if (problem.previous != nullptr) find_inherited();
    for (auto package = cache().PkgBegin(); !package.end(); ++package) {
        for (AptVersion version = package.VersionList(); !version.end(); ++version) {
            allowed_[version->ID] = policy_.visible(version) && objection(version).text.empty();
        }
    }
    if (problem.previous == nullptr) return;
    for (const LockedPackage& package : problem.previous->packages) {
        if (!problem.updated.contains(package.name)) keep(package);
    }
}

bool Universe::intact(const LockedPackage& locked) const {
    return locked.inherited || (problem_.intact_repos.contains(locked.repo) &&
                                policy_.may_supply(locked.repo, find(locked.name)));
}

void Universe::keep(const LockedPackage& locked) {
    const AptPackage package = find(locked.name);
    if (package.end()) return;
    const bool stays = intact(locked);
    for (AptVersion version = package.VersionList(); !version.end(); ++version) {
        for (auto file = version.FileList(); !file.end(); ++file) {
            const bool from_lock = policy_.list(file) == nullptr;
            if (stays ? from_lock : locked.version == version.VerStr()) kept_[version->ID] = true;
        }
    }
}

const std::string& Universe::arch() const {
    return problem_.manifest.arch;
}

AptPackage Universe::find(const std::string& name) const {
    return cache().FindPkg(name, problem_.manifest.arch);
}

const PackageRequest* Universe::request(const AptPackage& package) const {
    return requests_[package->ID];
}

bool Universe::kept(const AptVersion& version) const {
    return kept_[version->ID];
}

std::vector<const PackageRequest*> Universe::entries(const AptPackage& package) const {
    std::vector<const PackageRequest*> found;
    if (const PackageRequest* entry = request(package)) found.push_back(entry);
    // The generated package is ingot's own, and no glob is meant for it.
    if (package.Name() == provided_package_name) return found;
    for (const PackageRequest& constraint : problem_.manifest.apt.constraints) {
        if (glob_match(constraint.name, package.Name())) found.push_back(&constraint);
    }
    return found;
}

const PackageRequest* Universe::forbidden_by(const AptPackage& package) const {
    for (const PackageRequest* entry : entries(package)) {
        if (entry->forbidden) return entry;
    }
    return nullptr;
}

bool Universe::fits_target(const AptVersion& version) const {
    const std::string& wanted = problem_.manifest.target.driver;
    return wanted.empty() || driver_matches(driver_version(version.VerStr()), wanted);
}

Objection Universe::objection(const AptVersion& version) const {
    const Manifest& manifest = problem_.manifest;
    if (manifest.arch != version.ParentPkg().Arch()) {
        return {fmt::format("{} is for {}", describe(version), version.Arch())};
    }
    if (!policy_.visible(version)) return {policy_.why_hidden(version)};
    const auto obeyed = [&](const VersionRule& rule) { return obeys(version.VerStr(), rule); };
    for (const PackageRequest* entry : entries(version.ParentPkg())) {
        if (entry->forbidden || !std::ranges::all_of(entry->rules, obeyed)) {
            return objection_of(*entry);
        }
    }
    if (drivers_.role(version) == DriverFamily::Role::member && !fits_target(version)) {
        return {fmt::format("{} has target.driver = \"{}\"", manifest.target.driver_origin.str(),
                            manifest.target.driver)};
    }
    return parents_objection(version);
}

void Universe::throw_conflict(const InputError& error,
                              const std::vector<Objection>& objections) const {
    if (std::ranges::none_of(objections, &Objection::blames_parent)) throw error;
    throw InputError(
        error.what(),
        fmt::format("Update the parent with `ingot lock {} --update PACKAGE`, or change what "
                    "it asks for. Then lock this manifest again.",
                    problem_.manifest.parent.value().path.string()));
}

bool Universe::held(const AptVersion& version) const {
    const auto all = entries(version.ParentPkg());
    const auto pins = [](const auto* entry) {
        return !entry->rules.empty() || !entry->source.empty();
    };
    return std::ranges::any_of(all, pins) || (!problem_.manifest.target.driver.empty() &&
                                              drivers_.role(version) == DriverFamily::Role::member);
}

bool Universe::prefers(const AptVersion& a, const AptVersion& b) const {
    const auto rank = [&](const AptVersion& version) {
        // A companion follows `target.driver`, and leaves its locked version when that moves.
        const bool misses_target =
            drivers_.role(version) == DriverFamily::Role::companion && !fits_target(version);
        const bool target_moved = problem_.previous == nullptr ||
                                  problem_.previous->driver != problem_.manifest.target.driver;
        return std::tuple(target_moved && !misses_target, kept(version), !misses_target,
                          policy_.priority(version));
    };
    const auto rank_a = rank(a), rank_b = rank(b);
    if (rank_a != rank_b) return rank_a > rank_b;
    return debVS.CmpVersion(a.VerStr(), b.VerStr()) > 0;
}

AptVersion Universe::candidate(const AptPackage& package) const {
    AptVersion best(cache());
    for (AptVersion version = package.VersionList(); !version.end(); ++version) {
        if (allowed(version) && (best.end() || prefers(version, best))) best = version;
    }
    return best;
}

const std::vector<Relation>& Universe::relations(const AptVersion& version) const {
    const auto [entry, added] = relations_.try_emplace(version->ID);
    std::vector<Relation>& found = entry->second;
    if (!added) return found;
    bool continues = false;
    for (auto dependency = version.DependsList(); !dependency.end(); ++dependency) {
        const auto kind =
            kind_of(dependency, problem_.manifest.apt.recommends && !inherited(version));
        if (!kind) continue;
        if (!continues) found.push_back({.kind = *kind});
        add_alternative(found.back(), dependency);
        continues = (dependency->CompareOp & pkgCache::Dep::Or) != 0;
    }
    return found;
}

bool Universe::essential(const AptVersion& version) const {
    // The flag is set if any version is essential, and always for apt.
    return (version.ParentPkg()->Flags & pkgCache::Flag::Essential) != 0 &&
           to_lower(records_.Lookup(policy_.best_file(version)).RecordField("Essential")) == "yes";
}

LockedPackage Universe::record(const AptVersion& version) const {
    const PackageIndex* list = policy_.list(policy_.best_file(version));
    const LockedPackage* locked =
        problem_.previous ? problem_.previous->find_package(version.ParentPkg().Name()) : nullptr;
    const bool stays = locked != nullptr && (list == nullptr || inherited(version) ||
                                             (kept(version) && intact(*locked)));
    if (stays) return *locked;
    if (list == nullptr) return provided_package({});
    return indexed_record(version, list->repo);
}

LockedPackage Universe::indexed_record(const AptVersion& version, const std::string& repo) const {
    pkgRecords::Parser& stanza = records_.Lookup(policy_.best_file(version));
    LockedPackage package{.name = version.ParentPkg().Name(),
                          .version = version.VerStr(),
                          .arch = version.Arch(),
                          .source = version.SourcePkgName(),
                          .source_version = version.SourceVerStr(),
                          .repo = repo,
                          .path = stanza.RecordField("Filename"),
                          .size = version->Size,
                          .installed_size = version->InstalledSize};
    // As for apt, a leading slash still means a path beneath the repository's URL.
    package.path = fs::path(package.path).relative_path().lexically_normal();
    for (const char* field : locked_fields) {
        const std::string text = join(split_words(stanza.RecordField(field)), " ");
        if (!text.empty()) package.fields[field] = text;
    }
    const auto refuse = [&](const std::string& fault) {
        throw WorkError(fmt::format("repository `{}` lists {} {} with {}", repo, package.name,
                                    package.version, fault),
                        "Tell the repository's owner.");
    };
    if (!is_package_name(package.name) || !is_package_name(package.source) ||
        !is_version(package.version) || !is_version(package.source_version)) {
        refuse("an invalid name or version");
    }
    if (!is_pool_path(package.path)) refuse("the invalid Filename `" + package.path + "`");
    if (package.size == 0) refuse("no Size");
    if (const auto sha256 = Digest::parse(stanza.RecordField("SHA256"))) {
        package.sha256 = *sha256;
    } else if (const std::string sha512 = stanza.RecordField("SHA512"); sha512.size() == 128) {
        package.fields[pending_sha512_field] = to_lower(sha512);
    } else {
        refuse("no SHA256 or SHA512 hash");
    }
    return package;
}

void Universe::find_inherited() {
    for (const LockedPackage& locked : problem_.previous->packages) {
        const AptPackage package = find(locked.name);
        if (!locked.inherited || package.end()) continue;
        for (AptVersion version = package.VersionList(); !version.end(); ++version) {
            for (auto file = version.FileList(); !file.end(); ++file) {
                if (policy_.list(file) == nullptr) inherited_[version->ID] = true;
            }
        }
    }
}

Objection Universe::parents_objection(const AptVersion& version) const {
    const LockedImage* base = parent_lock(problem_.manifest);
    const std::string name = version.ParentPkg().Name();
    const LockedPackage* had = base != nullptr ? base->find_package(name) : nullptr;
    if (had == nullptr) return {};
    const PackageRequest* entry = request(version.ParentPkg());
    const bool is_loose = entry != nullptr && !entry->source.empty();
    const int order = debVS.CmpVersion(version.VerStr(), had->version);
    if (inherited(version)) {
        // A loose deb displaces it, unless that is the same package.
        const auto file = policy_.best_file(version);
        const bool displaced = is_loose && policy_.list(file) == nullptr;
        return displaced ? objection_of(*entry) : Objection();
    }
    const Parent& parent = problem_.manifest.parent.value();
    const std::string fact = fmt::format("{} has {} {}", describe(parent), name, had->version);
    if (parent.kind == Parent::Kind::manifest)
        return {.text = fact + ", which a child cannot change", .blames_parent = true};
    if (order == 0 && !is_loose) return {fact + " already"};
    if (held(version)) return {};
    if (order < 0) return {fact + ", which only a pin can downgrade"};
    const LockedPackage* locked = problem_.previous->find_package(name);
    const bool is_released = problem_.updated.contains(name) || !locked->inherited;
    return {had->held && !is_released ? fact + " on hold, which only a pin can override" : ""};
}

bool Universe::IsImportantDep(const pkgCache::DepIterator& dependency) const {
    return dependency.IsCritical() ||
           (!inherited(dependency.ParentVer()) && Policy::IsImportantDep(dependency));
}

}  // namespace ingot::packages
