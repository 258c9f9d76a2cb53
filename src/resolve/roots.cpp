#include "resolve/roots.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace ingot {
namespace {

[[noreturn]] void no_such_package(const Universe& universe, const PackageRequest& request) {
    Strings names;
    for (auto package = universe.cache().PkgBegin(); !package.end(); ++package) {
        if (!universe.candidate(package).end()) names.emplace_back(package.Name());
    }
    const Strings near = nearest(request.name, names, 3);
    throw InputError(request.origin,
                     fmt::format("no repository has a package `{}` for {}", request.name,
                                 universe.problem().manifest.arch),
                     near.empty() ? "Check the name, or add the repository that has it."
                                  : fmt::format("Did you mean {}?", join(near, " or ")));
}

/// As in apt, a virtual name stands for its only provider. One that is there anyway settles it too.
AptPackage choose_provider(const Universe& universe, const PackageRequest& request,
                           const AptPackage& name) {
    std::set<std::string> providers;
    for (auto provides = name.ProvidesList(); !provides.end(); ++provides) {
        if (universe.allowed(provides.OwnerVer())) providers.insert(provides.OwnerPkg().Name());
    }
    if (providers.empty()) no_such_package(universe, request);
    const Strings choices(providers.begin(), providers.end());
    const LockedImage* previous = universe.problem().previous;
    const auto first = [&](const auto& test) {
        const auto found = std::find_if(choices.begin(), choices.end(), test);
        return found == choices.end() ? std::string() : *found;
    };
    std::string chosen = first([&](const std::string& provider) {
        return provider == provided_package_name ||
               universe.request(universe.find(provider)) != nullptr;
    });
    if (chosen.empty() && previous != nullptr &&
        std::count(previous->requested.begin(), previous->requested.end(), request.text) > 0) {
        chosen = first([&](const std::string& provider) {
            const LockedPackage* locked = previous->find_package(provider);
            return locked != nullptr && locked->manual;
        });
    }
    if (chosen.empty() && choices.size() == 1) chosen = choices.front();
    if (chosen.empty() || !request.rules.empty()) {
        throw InputError(request.origin, fmt::format("`{}` is a virtual package", request.name),
                         fmt::format("Name one that provides it: {}.", join(choices, ", ")));
    }
    return universe.find(chosen);
}

AptPackage requested_package(const Universe& universe, const PackageRequest& request) {
    const AptPackage package = universe.find(request.name);
    if (package.end()) no_such_package(universe, request);
    if (package.VersionList().end()) return choose_provider(universe, request, package);
    if (universe.candidate(package).end()) {
        throw InputError(request.origin,
                         fmt::format("no version of {} matches `{}`", request.name, request.text),
                         fmt::format("The repositories have {}.", list_versions(package)));
    }
    return package;
}

std::vector<Root> essential_roots(const Universe& universe) {
    std::vector<Root> roots;
    for (auto package = universe.cache().PkgBegin(); !package.end(); ++package) {
        if ((package->Flags & pkgCache::Flag::Essential) == 0) continue;
        const PackageRequest* request = universe.request(package);
        const bool forbidden = request != nullptr && request->forbidden;
        const AptVersion version = forbidden ? package.VersionList() : universe.candidate(package);
        if (version.end() || !universe.essential(version)) continue;
        if (forbidden) {
            throw InputError(request->origin,
                             fmt::format("{} is essential, so every image has it", request->name),
                             fmt::format("Remove `{}`.", request->text));
        }
        roots.push_back(
            {Root::Kind::essential, package, package.Name() + std::string(" is essential")});
    }
    // The cache's own order follows its hash table, which differs between versions of libapt-pkg.
    std::sort(roots.begin(), roots.end(), [](const Root& a, const Root& b) {
        return std::string_view(a.package.Name()) < b.package.Name();
    });
    return roots;
}

}  // namespace

std::vector<Root> find_roots(const Universe& universe) {
    const AptSpec& apt = universe.problem().manifest.apt;
    std::vector<Root> roots = essential_roots(universe);
    if (!apt.provided.empty()) {
        roots.insert(roots.begin(),
                     {Root::Kind::provided, universe.find(std::string(provided_package_name)),
                      "`apt.provided` has " + join(apt.provided, ", ")});
    }
    const AptPackage tool = universe.find("apt");
    if (!tool.end() && !universe.candidate(tool).end()) {
        roots.push_back(
            {Root::Kind::apt, tool, "apt is installed unless the manifest has \"!apt\""});
    }
    for (const PackageRequest& request : apt.packages) {
        if (request.forbidden) continue;
        roots.push_back({Root::Kind::requested, requested_package(universe, request),
                         fmt::format("{} asks for {}", request.origin.str(), request.text)});
    }
    return roots;
}

std::string list_versions(const AptPackage& package) {
    Strings versions;
    for (AptVersion version = package.VersionList(); !version.end(); ++version) {
        if (versions.empty() || versions.back() != version.VerStr()) {
            versions.emplace_back(version.VerStr());
        }
    }
    return join(versions, ", ");
}

}  // namespace ingot
