#include "resolve/universe.hpp"

#include <apt-pkg/debversion.h>
#include <fmt/core.h>

#include <algorithm>

#include "lock/syntax.hpp"
#include "resolve/provided.hpp"

namespace ingot {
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
    // The real package leads its providers, and those go by their Priority fields.
    const auto rank = [&](const AptVersion& version) {
        const int priority =
            version->Priority == 0 ? int{pkgCache::State::Extra} : version->Priority;
        return std::tuple(version.ParentPkg()->ID != named->ID, priority,
                          std::string_view(version.ParentPkg().Name()));
    };
    std::stable_sort(matches.begin(), matches.end(),
                     [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
    relation.matches.insert(relation.matches.end(), matches.begin(), matches.end());
}

std::string locked_stanzas(const Problem& problem) {
    std::string stanzas;
    if (problem.previous == nullptr) return stanzas;
    for (const LockedPackage& package : problem.previous->packages) {
        if (problem.intact_repos.contains(package.repo)) stanzas += to_stanza(package) + '\n';
    }
    return stanzas;
}

}  // namespace

Universe::Universe(const Problem& problem, AptRoot& root) : problem_(problem) {
    const std::string locked = locked_stanzas(problem);
    file_ = root.open(problem.indexes.lists, locked);
    if (const Strings& names = problem.manifest.apt.provided; !names.empty()) {
        const Strings items = provided_items(cache(), names, [](const auto&) { return true; });
        file_.reset();
        file_ = root.open(problem.indexes.lists, locked + to_stanza(provided_package(items)));
    }
    records_ = std::make_unique<pkgRecords>(cache());
    lists_.resize(cache().Head().PackageFileCount);
    for (auto file = cache().FileBegin(); !file.end(); ++file) {
        const auto number = AptRoot::list_number(file);
        if (number) lists_[file->ID] = &problem.indexes.lists.at(*number);
    }
    requests_.resize(cache().Head().PackageCount);
    for (const PackageRequest& request : problem.manifest.apt.packages) {
        const AptPackage package = find(request.name);
        if (!package.end()) requests_[package->ID] = &request;
    }
    kept_.resize(cache().Head().VersionCount);
    if (problem.previous == nullptr) return;
    for (const LockedPackage& package : problem.previous->packages) {
        if (!problem.updated.contains(package.name)) keep(package);
    }
}

void Universe::keep(const LockedPackage& locked) {
    const AptPackage package = find(locked.name);
    if (package.end()) return;
    const bool intact = problem_.intact_repos.contains(locked.repo);
    for (AptVersion version = package.VersionList(); !version.end(); ++version) {
        for (auto file = version.FileList(); !file.end(); ++file) {
            const bool from_lock = lists_[file.File()->ID] == nullptr;
            if (intact ? from_lock : locked.version == version.VerStr()) kept_[version->ID] = true;
        }
    }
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

bool Universe::allowed(const AptVersion& version) const {
    if (problem_.manifest.arch != version.ParentPkg().Arch()) return false;
    const PackageRequest* entry = request(version.ParentPkg());
    return entry == nullptr ||
           (!entry->forbidden &&
            std::all_of(entry->rules.begin(), entry->rules.end(),
                        [&](const VersionRule& rule) { return obeys(version.VerStr(), rule); }));
}

int Universe::priority(const pkgCache::VerFileIterator& file) const {
    const PackageIndex* list = lists_[file.File()->ID];
    return list == nullptr ? 0 : list->priority;
}

pkgCache::VerFileIterator Universe::best_file(const AptVersion& version) const {
    auto best = version.FileList();
    for (auto file = best; !file.end(); ++file) {
        if (priority(file) > priority(best)) best = file;
    }
    return best;
}

bool Universe::prefers(const AptVersion& a, const AptVersion& b) const {
    const std::pair rank_a(kept(a), priority(best_file(a)));
    const std::pair rank_b(kept(b), priority(best_file(b)));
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

std::vector<Relation> Universe::relations(const AptVersion& version) const {
    std::vector<Relation> found;
    bool continues = false;
    for (auto dependency = version.DependsList(); !dependency.end(); ++dependency) {
        const auto kind = kind_of(dependency, problem_.manifest.apt.recommends);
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
           to_lower(records_->Lookup(best_file(version)).RecordField("Essential")) == "yes";
}

LockedPackage Universe::record(const AptVersion& version) const {
    const PackageIndex* list = lists_[best_file(version).File()->ID];
    const LockedPackage* locked =
        problem_.previous ? problem_.previous->find_package(version.ParentPkg().Name()) : nullptr;
    const bool stays =
        locked != nullptr &&
        (list == nullptr || (kept(version) && problem_.intact_repos.contains(locked->repo)));
    if (stays) return *locked;
    if (list == nullptr) return provided_package({});
    return indexed_record(version, list->repo);
}

LockedPackage Universe::indexed_record(const AptVersion& version, const std::string& repo) const {
    pkgRecords::Parser& stanza = records_->Lookup(best_file(version));
    LockedPackage package{.name = version.ParentPkg().Name(),
                          .version = version.VerStr(),
                          .arch = version.Arch(),
                          .source = version.SourcePkgName(),
                          .source_version = version.SourceVerStr(),
                          .repo = repo,
                          .path = stanza.RecordField("Filename"),
                          .size = version->Size,
                          .installed_size = version->InstalledSize};
    while (package.path.starts_with("./")) package.path.erase(0, 2);
    for (const char* field : {"Breaks", "Conflicts", "Depends", "Essential", "Multi-Arch",
                              "Pre-Depends", "Priority", "Provides", "Recommends", "Replaces"}) {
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
    if (!is_pool_path(package.path)) refuse("the unsafe Filename `" + package.path + "`");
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

}  // namespace ingot
