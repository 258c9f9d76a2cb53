#include "packages/python/indexes.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "packages/python/compatibility.hpp"
#include "store/shared_store.hpp"
#include "util/process.hpp"
#include "util/url.hpp"
#include "util/url_tokens.hpp"

namespace ingot::packages {
namespace {

constexpr const char* index_media_types =
    "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, "
    "text/html;q=0.1";

/// A folder for each project, with or without an index.html; or one folder or page for all files.
std::vector<IndexLink> links_in_folder(const PythonIndex& index, const fs::path& top,
                                       const std::string& project) {
    if (fs::is_regular_file(top))
        return parse_index_page(read_file_within(top, limits::changing_file),
                                url_or_folder(top, "."));
    if (!fs::is_directory(top)) {
        throw InputError(index.origin, fmt::format("{} is the folder {}, which does not exist",
                                                   PythonIndexes::describe(index), top.native()));
    }
    const fs::path folder = fs::is_directory(top / project) ? top / project : top;
    if (const fs::path page = top / project / "index.html"; fs::is_regular_file(page)) {
        return parse_index_page(read_file(page), url_or_folder(page, "."));
    }
    std::vector<IndexLink> links;
    for (const std::string& name : list_directory(folder)) {
        links.push_back({.file = name, .href = url_or_folder(folder / name, ".")});
    }
    return links;
}

}  // namespace

std::string default_python_index(const Settings& settings) {
    const std::string url =
        settings.python_index.empty() ? host_pip_settings().index_url : settings.python_index;
    return url.empty() ? "https://pypi.org/simple" : url_or_folder(url, ".");
}

net::Download wheel_download(const LockedWheel& wheel, PythonIndexes& indexes, Store& store) {
    net::Download download{
        .name = wheel.file, .sha256 = wheel.sha256, .size = wheel.size, .update = wheel.name};
    if (offer_download(store, wheel.sha256, wheel.size)) return download;
    if (const IndexLink* link = indexes.link_to(wheel)) {
        download.locations = {indexes.location(indexes.named(wheel.index), link->url())};
    }
    return download;
}

std::vector<net::Download> wheel_downloads(const std::vector<const LockedWheel*>& wheels,
                                           const PythonSpec& python, const LockedImage& image,
                                           const Settings& settings, net::Fetcher& fetcher,
                                           Store& store) {
    PythonIndexes indexes(python, settings, fetcher);
    std::vector<net::Download> downloads(wheels.size());
    net::for_each_transfer(wheels.size(), [&](std::size_t i, const std::stop_token& /*stop*/) {
        const LockedWheel& wheel = *wheels[i];
        if (const LockedSource* source = image.find_source(wheel.source)) {
            downloads[i] = net::source_download(*source);
            return;
        }
        const PythonIndex& index = indexes.named(wheel.index);
        const bool can_ask =
            !settings.offline || local_path(fetcher.url_of({.repo = index.id, .url = index.url}));
        // With no location, it is among the files that the fetcher lists as absent.
        downloads[i] =
            can_ask ? wheel_download(wheel, indexes, store)
                    : net::Download{.name = wheel.file, .sha256 = wheel.sha256, .size = wheel.size};
    });
    return downloads;
}

PythonIndexes::PythonIndexes(const PythonSpec& python, const Settings& settings,
                             net::Fetcher& fetcher)
    : indexes_(python.indexes), settings_(settings), fetcher_(fetcher) {
    indexes_.push_back(
        {.url = default_python_index(settings),
         .rank = python.uses_default_index ? PythonIndex::Rank::equal : PythonIndex::Rank::named});
}

bool PythonIndexes::has(const std::string& id) const {
    return std::ranges::count(indexes_, id, &PythonIndex::id) > 0;
}

std::vector<const PythonIndex*> PythonIndexes::serving(const std::string& project) const {
    std::vector<const PythonIndex*> open, claiming;
    for (const PythonIndex& index : indexes_) {
        if (index.only.empty() && index.rank != PythonIndex::Rank::named) open.push_back(&index);
        if (std::any_of(index.only.begin(), index.only.end(),
                        [&](const std::string& glob) { return glob_match(glob, project); })) {
            claiming.push_back(&index);
        }
    }
    if (claiming.size() > 1) {
        throw InputError(claiming[1]->origin,
                         fmt::format("the indexes `{}` and `{}` both claim {}", claiming[0]->id,
                                     claiming[1]->id, project),
                         "Narrow the `only` of one of them.");
    }
    return claiming.empty() ? open : claiming;
}

const PythonIndex& PythonIndexes::named(const std::string& id) const {
    for (const PythonIndex& index : indexes_) {
        if (index.id == id) return index;
    }
    throw InputError(fmt::format("the lock names the index `{}`, which the manifest lacks", id),
                     "Restore the lock file, or delete it and run `ingot lock`.");
}

std::string PythonIndexes::describe(const PythonIndex& index) {
    return index.id.empty() ? fmt::format("the default index ({})", printable_url(index.url))
                            : fmt::format("the index `{}`", index.id);
}

const std::vector<IndexLink>& PythonIndexes::links(const PythonIndex& index,
                                                   const std::string& project) {
    return page(index, project).value();
}

const PythonIndexes::Page& PythonIndexes::page(const PythonIndex& index,
                                               const std::string& project) {
    const auto read = [this, &index, project] {
        return project.empty() ? fetch_page(index, "") : read_page(index, project);
    };
    std::unique_lock lock(mutex_);
    std::shared_future<Page>& known = pages_[{index.id, project}];
    // The first thread that asks for the value reads the page, and the others wait for it.
    if (!known.valid()) known = std::async(std::launch::deferred, read);
    const std::shared_future<Page> own = known;
    lock.unlock();
    return own.get();
}

const IndexLink* PythonIndexes::link_to(const LockedWheel& wheel) {
    for (const IndexLink& link : links(named(wheel.index), wheel.name)) {
        if (link.file == wheel.file) return &link;
    }
    return nullptr;
}

net::Location PythonIndexes::location(const PythonIndex& index, const std::string& url) {
    net::Location found = with_pip_settings({.url = url, .beside_repo = true});
    const auto secret = settings_.secrets.find(index.secret);
    const bool names_hosts = secret != settings_.secrets.end() && !secret->second.hosts.empty();
    if (same_server(url, index.url)) found.repo = index.id;
    if (same_server(url, index.url) || names_hosts) found.secret = index.secret;

    const std::string asked = fetcher_.url_of({.repo = index.id, .url = index.url});
    if (same_server(url, asked) && !credentials_in(asked).empty()) {
        const std::size_t start = asked.find("://") + 3;
        found.url = without_credentials(url);
        found.url.insert(start,
                         asked.substr(start, asked.size() - without_credentials(asked).size()));
    }
    return found;
}

net::Location PythonIndexes::with_pip_settings(net::Location location) const {
    location.authority = pip_.cert;
    location.proxy = pip_.proxy;
    return location;
}

PythonIndexes::Page PythonIndexes::read_page(const PythonIndex& index, const std::string& project) {
    Page found;
    if (!index.files.empty()) {
        std::ranges::transform(index.files, std::back_inserter(found.emplace()), IndexLink::to);
    } else if (const auto folder =
                   local_path(fetcher_.url_of({.repo = index.id, .url = index.url}))) {
        found = links_in_folder(index, *folder, project);
    } else if (!index.is_flat) {
        found = fetch_page(index, project + '/');
    }
    // An index with no page for a project may be one page of links.
    if (!found)
        found = (index.id.empty() ? Page() : page(index, "")).value_or(std::vector<IndexLink>());
    std::erase_if(*found, [&](const IndexLink& link) {
        return !parse_distribution_name(link.file, project);
    });
    std::ranges::stable_sort(*found, {}, &IndexLink::file);
    return found;
}

PythonIndexes::Page PythonIndexes::fetch_page(const PythonIndex& index, const std::string& path) {
    // The manifest's URL has lost its final slash, without which a folder's links lead astray.
    const bool is_folder = path.empty() && !glob_match("*@(.htm|.html|[?]*)", index.url);
    const net::Location place = with_pip_settings({.repo = index.id,
                                                   .url = index.url + (is_folder ? "/" : ""),
                                                   .path = path,
                                                   .secret = index.secret,
                                                   .accept = index_media_types});
    Page found;
    try {
        const net::Fetched fetched = fetcher_.require_current(place);
        found = parse_index_page(read_file(fetched.path), fetched.url);
    } catch (const net::RefusedError&) {
        // Public buckets refuse what they lack. A private index that refuses must not be passed
        // over for a public namesake.
        if (!path.empty() && (index.id.empty() || !index.only.empty() || !index.secret.empty()))
            throw;
    } catch (const net::NotFoundError&) {
        found = std::nullopt;
    }
    const std::scoped_lock lock(mutex_);
    has_answered_[index.id] |= found.has_value();
    return found;
}

void PythonIndexes::require_answers(const std::set<std::string>& proven) const {
    const std::scoped_lock lock(mutex_);
    for (const auto& [id, has_answered] : has_answered_) {
        if (has_answered || id.empty() || proven.contains(id)) continue;
        throw InputError(named(id).origin,
                         fmt::format("there is no Python index at {}", named(id).url),
                         "Correct the address. It has neither a page of its own nor one for any "
                         "project that was looked for.");
    }
}

}  // namespace ingot::packages
