#pragma once

#include <apt-pkg/depcache.h>
#include <apt-pkg/pkgrecords.h>

#include <map>
#include <string>
#include <vector>

#include "packages/apt/resolve/driver_family.hpp"
#include "packages/apt/resolve/repo_policy.hpp"

namespace ingot::packages {

/// One comma-separated item of a relation field.
struct Relation {
    enum class Kind { pre_depends, depends, recommends, conflicts, breaks };

    Kind kind = Kind::depends;
    /// Such as "libc6 (>= 2.36) | musl".
    std::string text;
    /// The packages that the text names.
    std::vector<AptPackage> named;
    /// Every version that matches, providers included, in the order of the alternatives.
    std::vector<AptVersion> matches;

    [[nodiscard]] bool negative() const { return kind == Kind::conflicts || kind == Kind::breaks; }
};

/// Such as "libc6 2.36-9".
std::string describe(const AptVersion& version);
/// Such as "bash 5.2 depends on libc6 (>= 2.36)".
std::string describe(const AptVersion& version, const Relation& relation);

/// Why a version cannot be installed.
struct Objection {
    /// Such as "cuda.toml:3:17 has !snapd". It is empty if there is no objection.
    std::string text;
    /// The manifest's entry that rules the version out, if one does.
    const PackageRequest* entry = nullptr;
    /// A parent manifest has locked another version.
    bool blames_parent = false;

    bool operator==(const Objection&) const = default;
};

/// Every available package version, and which of them the manifest and the old lock prefer. It
/// stands in for apt's pin priorities, so phased updates play no part.
class Universe : public pkgDepCache::Policy {
public:
    Universe(const Problem& problem, AptRoot& root);

    [[nodiscard]] const Problem& problem() const { return problem_; }
    [[nodiscard]] const std::string& arch() const;
    [[nodiscard]] pkgCache& cache() const { return *file_->GetPkgCache(); }
    [[nodiscard]] const RepoPolicy& repo_policy() const { return policy_; }
    [[nodiscard]] const DriverFamily& drivers() const { return drivers_; }
    /// The end iterator when there is none.
    [[nodiscard]] AptPackage find(const std::string& name) const;

    /// The manifest's entry for a package, or null.
    [[nodiscard]] const PackageRequest* request(const AptPackage& package) const;
    /// The entries of `apt.packages` and `apt.constraints` that match a package.
    [[nodiscard]] std::vector<const PackageRequest*> entries(const AptPackage& package) const;
    /// The first of them that forbids it, or null.
    [[nodiscard]] const PackageRequest* forbidden_by(const AptPackage& package) const;
    /// Whether the manifest admits a version.
    [[nodiscard]] bool allowed(const AptVersion& version) const { return allowed_[version->ID]; }
    [[nodiscard]] Objection objection(const AptVersion& version) const;
    /// Throws `error`. If one of the objections blames the parent, the remedy is to update that.
    [[noreturn]] void throw_conflict(const InputError& error,
                                     const std::vector<Objection>& objections) const;
    /// Whether it is the exact package that the parent has installed.
    [[nodiscard]] bool inherited(const AptVersion& version) const {
        return inherited_[version->ID];
    }
    /// Whether the manifest pins a version, so that apt must hold it inside the image.
    [[nodiscard]] bool held(const AptVersion& version) const;
    /// Whether `a` is a better version of its package than `b`.
    [[nodiscard]] bool prefers(const AptVersion& a, const AptVersion& b) const;
    /// The best allowed version; the end iterator when there is none.
    [[nodiscard]] AptVersion candidate(const AptPackage& package) const;
    AptVersion GetCandidateVer(const AptPackage& package) override { return candidate(package); }
    [[nodiscard]] bool IsImportantDep(const pkgCache::DepIterator& dependency) const override;

    /// These include Recommends only if the manifest sets `apt.recommends`.
    [[nodiscard]] const std::vector<Relation>& relations(const AptVersion& version) const;
    [[nodiscard]] bool essential(const AptVersion& version) const;
    /// The version as a lock records it.
    [[nodiscard]] LockedPackage record(const AptVersion& version) const;

private:
    /// Whether a locked package's own file may stay, even if it has left the index.
    [[nodiscard]] bool intact(const LockedPackage& locked) const;
    [[nodiscard]] bool fits_target(const AptVersion& version) const;
    [[nodiscard]] bool kept(const AptVersion& version) const;
    [[nodiscard]] LockedPackage indexed_record(const AptVersion& version,
                                               const std::string& repo) const;
    /// The part of `objection` that applies to a package which the parent has.
    [[nodiscard]] Objection parents_objection(const AptVersion& version) const;
    void find_inherited();
    void keep(const LockedPackage& locked);

    const Problem& problem_;
    std::unique_ptr<pkgCacheFile> file_;
    mutable pkgRecords records_;
    RepoPolicy policy_;
    DriverFamily drivers_;
    /// By package id.
    std::vector<const PackageRequest*> requests_;
    /// By version id: the versions that the old lock holds and that should stay.
    std::vector<bool> kept_;
    std::vector<bool> inherited_;
    std::vector<bool> allowed_;
    /// By version id, filled on demand.
    mutable std::map<std::size_t, std::vector<Relation>> relations_;
};

}  // namespace ingot::packages
