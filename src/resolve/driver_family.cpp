#include "resolve/driver_family.hpp"

#include <algorithm>

#include "catalog/drivers.hpp"

namespace ingot {
namespace {

std::string branch_of(const AptVersion& version) {
    return split(driver_version(version.VerStr()), '.').front();
}

/// Whether `package` is a member that exists in other branches alone.
bool only_elsewhere(const DriverNames& names, const AptPackage& package,
                    const std::string& branch) {
    for (AptVersion version = package.VersionList(); !version.end(); ++version) {
        if (names.role(package.Name(), version.VerStr()) != DriverNames::Role::member ||
            branch_of(version) == branch) {
            return false;
        }
    }
    return !package.VersionList().end();
}

/// Whether a version needs a member of another branch, at any version and with no alternative.
bool forwards(const DriverNames& names, const AptVersion& version) {
    bool in_group = false;
    for (auto dependency = version.DependsList(); !dependency.end(); ++dependency) {
        const bool continues = (dependency->CompareOp & pkgCache::Dep::Or) != 0;
        if (dependency->Type == pkgCache::Dep::Depends && !in_group && !continues &&
            dependency.TargetVer() == nullptr &&
            only_elsewhere(names, dependency.TargetPkg(), branch_of(version))) {
            return true;
        }
        in_group = continues;
    }
    return false;
}

/// No one sign is enough. Debian's Tesla 525 and Ubuntu's 575 forward without saying so, and
/// nvidia-340 on Ubuntu 22.04 says so but leads to nouveau.
bool is_transitional(const DriverNames& names, const AptVersion& version, pkgRecords& records) {
    const std::string branch = named_branch(version.ParentPkg().Name());
    if (!branch.empty() && branch != branch_of(version)) return true;
    for (auto file = version.FileList(); !file.end(); ++file) {
        const std::string text = to_lower(records.Lookup(file).RecordField("Description"));
        if (text.find("transitional") < text.find('\n')) return true;
    }
    return forwards(names, version);
}

}  // namespace

DriverFamily::DriverFamily(pkgCache& cache, pkgRecords& records) {
    const DriverNames names;
    for (auto package = cache.PkgBegin(); !package.end(); ++package) {
        for (AptVersion version = package.VersionList(); !version.end(); ++version) {
            const DriverNames::Role named = names.role(package.Name(), version.VerStr());
            if (named == DriverNames::Role::companion) roles_[version->ID] = Role::companion;
            if (named != DriverNames::Role::member) continue;
            roles_[version->ID] =
                is_transitional(names, version, records) ? Role::transitional : Role::member;
        }
    }
}

DriverFamily::Role DriverFamily::role(const AptVersion& version) const {
    const auto found = roles_.find(version->ID);
    return found == roles_.end() ? Role::none : found->second;
}

std::string DriverFamily::driver_of(const AptVersion& version) const {
    return role(version) == Role::member ? driver_version(version.VerStr()) : std::string();
}

bool DriverFamily::agrees(const std::vector<AptVersion>& versions) const {
    std::set<std::string> drivers;
    for (const AptVersion& version : versions) drivers.insert(driver_of(version));
    drivers.erase("");
    return drivers.size() <= 1;
}

std::set<std::string> with_whole_driver(std::set<std::string> updated, const LockedImage& image) {
    const DriverNames names;
    std::vector<const LockedPackage*> family;
    bool moves = false;
    for (const LockedPackage& package : image.packages) {
        const DriverNames::Role role = names.role(package.name, package.version);
        if (role != DriverNames::Role::none) family.push_back(&package);
        moves = moves || (role == DriverNames::Role::member && updated.contains(package.name));
    }
    if (!moves) return updated;
    for (const LockedPackage* package : family) {
        // nvidia-firmware-535-535.171.04 has no newer version; to wish for it would hold the rest.
        if (package->name.ends_with(driver_version(package->version))) {
            updated.erase(package->name);
        } else {
            updated.insert(package->name);
        }
    }
    return updated;
}

}  // namespace ingot
