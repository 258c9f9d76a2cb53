#include "resolve/install_order.hpp"

#include <apt-pkg/packagemanager.h>

#include <algorithm>

#include "resolve/apt_root.hpp"

namespace ingot {
namespace {

/// Notes what apt would have dpkg do.
class Recorder : public pkgPackageManager {
public:
    explicit Recorder(pkgDepCache& cache) : pkgPackageManager(&cache) {
        // apt leaves out a package that has no file.
        std::fill_n(&FileNames[0], cache.Head().PackageCount, "deb");
    }

    Round order;

protected:
    bool Install(PkgIterator package, std::string /*file*/) override {
        order.unpack.emplace_back(package.Name());
        return true;
    }
    bool Configure(PkgIterator package) override {
        order.configure.emplace_back(package.Name());
        return true;
    }
};

}  // namespace

Round apt_order(AptRoot& root, const PackageGraph& graph, const Names& packages,
                const Names& installed) {
    if (packages.empty()) return {};
    std::string available, status;
    for (const std::string& name : packages) available += to_stanza(graph.at(name).package) + '\n';
    for (const std::string& name : installed) {
        status += to_stanza(graph.at(name).package) + "Status: install ok installed\n\n";
    }
    const auto file = root.open({}, available, status);
    pkgDepCache* cache = file->GetDepCache();
    if (cache == nullptr) AptRoot::fail("read the chosen packages");
    {
        const pkgDepCache::ActionGroup group(*cache);
        for (const std::string& name : packages) cache->MarkInstall(cache->FindPkg(name), false);
    }
    Recorder recorder(*cache);
    if (cache->BrokenCount() != 0 || recorder.DoInstallPreFork() != pkgPackageManager::Completed ||
        recorder.order.unpack.size() != packages.size()) {
        AptRoot::fail("find an order in which to install the packages");
    }
    return recorder.order;
}

}  // namespace ingot
