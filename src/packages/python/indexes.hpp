#pragma once

#include <future>
#include <map>
#include <mutex>
#include <set>

#include "model/lock/lock.hpp"
#include "model/manifest/python_spec.hpp"
#include "net/fetcher.hpp"
#include "packages/python/index_page.hpp"
#include "packages/python/pip_settings.hpp"

namespace ingot::packages {

/// The URL of this machine's default index: the settings', or else that of the host's pip, or else
/// PyPI's. It may hold credentials.
std::string default_python_index(const Settings& settings);

/// The manifest's Python indexes and the machine's default, whose id is empty. Each page is read
/// once. It is thread-safe.
class PythonIndexes {
public:
    PythonIndexes(const PythonSpec& python, const Settings& settings, net::Fetcher& fetcher);

    /// Those that may supply a project, the default last. It asks no index.
    [[nodiscard]] std::vector<const PythonIndex*> serving(const std::string& project) const;
    [[nodiscard]] bool has(const std::string& id) const;
    [[nodiscard]] const PythonIndex& named(const std::string& id) const;
    /// For messages, such as "the index `corp`".
    [[nodiscard]] static std::string describe(const PythonIndex& index);

    /// The project's wheels and source distributions, sorted by name; none if the index lacks it.
    const std::vector<IndexLink>& links(const PythonIndex& index, const std::string& project);
    /// The link to a locked file; null if its index no longer has one.
    const IndexLink* link_to(const LockedWheel& wheel);
    /// Where to fetch a URL that an index gave, with such credentials as are meant for it.
    net::Location location(const PythonIndex& index, const std::string& url);
    /// Throws for an index of the manifest that was asked and has no page at all, as when its
    /// address is mistyped. The ids in `proven` are known to be right.
    void require_answers(const std::set<std::string>& proven) const;

private:
    /// Nothing if the server has no such page.
    using Page = std::optional<std::vector<IndexLink>>;

    /// The top page for the empty name.
    const Page& page(const PythonIndex& index, const std::string& project);
    Page read_page(const PythonIndex& index, const std::string& project);
    Page fetch_page(const PythonIndex& index, const std::string& path);
    [[nodiscard]] net::Location with_pip_settings(net::Location location) const;

    std::vector<PythonIndex> indexes_;
    const Settings& settings_;
    const PipSettings pip_ = host_pip_settings();
    net::Fetcher& fetcher_;
    mutable std::mutex mutex_;
    std::map<std::pair<std::string, std::string>, std::shared_future<Page>> pages_;
    /// For each index that was asked over the network, whether it had any page.
    std::map<std::string, bool> has_answered_;
};

/// A download for each of `wheels`, in their order. Indexes are asked only for those that are no
/// sources and that the store lacks.
std::vector<net::Download> wheel_downloads(const std::vector<const LockedWheel*>& wheels,
                                           const PythonSpec& python, const LockedImage& image,
                                           const Settings& settings, net::Fetcher& fetcher,
                                           Store& store);

/// The same for one that is no source.
net::Download wheel_download(const LockedWheel& wheel, PythonIndexes& indexes, Store& store);

}  // namespace ingot::packages
