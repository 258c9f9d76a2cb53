#pragma once

#include <apt-pkg/depcache.h>
#include <apt-pkg/pkgrecords.h>

#include <string>
#include <vector>

#include "resolve/apt_root.hpp"
#include "resolve/problem.hpp"

namespace ingot {

using AptPackage = pkgCache::PkgIterator;
using AptVersion = pkgCache::VerIterator;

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

/// Every package version on offer, and which of them the manifest and the old lock prefer. It
/// stands in for apt's pin priorities, so phased updates play no part.
class Universe : public pkgDepCache::Policy {
public:
    Universe(const Problem& problem, AptRoot& root);

    [[nodiscard]] const Problem& problem() const { return problem_; }
    [[nodiscard]] pkgCache& cache() const { return *file_->GetPkgCache(); }
    /// The end iterator when there is none.
    [[nodiscard]] AptPackage find(const std::string& name) const;

    /// The manifest's entry for a package, or null.
    [[nodiscard]] const PackageRequest* request(const AptPackage& package) const;
    /// Whether the architecture and the manifest's entry admit a version.
    [[nodiscard]] bool allowed(const AptVersion& version) const;
    /// Whether `a` is a better version of its package than `b`.
    [[nodiscard]] bool prefers(const AptVersion& a, const AptVersion& b) const;
    /// The best allowed version; the end iterator when there is none.
    [[nodiscard]] AptVersion candidate(const AptPackage& package) const;
    AptVersion GetCandidateVer(const AptPackage& package) override { return candidate(package); }

    /// Recommends are among them only if the manifest wants those.
    [[nodiscard]] std::vector<Relation> relations(const AptVersion& version) const;
    [[nodiscard]] bool essential(const AptVersion& version) const;
    /// The version as a lock records it.
    [[nodiscard]] LockedPackage record(const AptVersion& version) const;

private:
    /// The index that offers a version at the highest priority, else the extra stanzas.
    [[nodiscard]] pkgCache::VerFileIterator best_file(const AptVersion& version) const;
    [[nodiscard]] int priority(const pkgCache::VerFileIterator& file) const;
    [[nodiscard]] bool kept(const AptVersion& version) const;
    [[nodiscard]] LockedPackage indexed_record(const AptVersion& version,
                                               const std::string& repo) const;
    void keep(const LockedPackage& locked);

    const Problem& problem_;
    std::unique_ptr<pkgCacheFile> file_;
    std::unique_ptr<pkgRecords> records_;
    /// By file id; null for the extra stanzas.
    std::vector<const PackageIndex*> lists_;
    /// By package id.
    std::vector<const PackageRequest*> requests_;
    /// By version id: the versions that the old lock holds and that should stay.
    std::vector<bool> kept_;
};

}  // namespace ingot
