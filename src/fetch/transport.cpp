#include "fetch/transport.hpp"

#include <fcntl.h>

#include <algorithm>
#include <memory>

#include "fetch/url.hpp"

namespace ingot {
namespace {

using Outcome = TransferResult::Outcome;

/// Big enough to make system calls rare, small enough to be hashed out of the CPU's cache.
constexpr std::size_t copy_buffer_size = std::size_t{512} * 1024;

TransferResult read_local(const fs::path& path, const Transfer& transfer) {
    if (!fs::is_regular_file(path)) return {.outcome = Outcome::missing, .problem = "no such file"};
    const File file = File::open(path);
    posix_fadvise(file.descriptor(), 0, 0, POSIX_FADV_SEQUENTIAL);
    const auto buffer = std::make_unique_for_overwrite<char[]>(copy_buffer_size);
    transfer.begin(0);
    while (const std::size_t got = file.read({buffer.get(), copy_buffer_size})) {
        if (transfer.stop.stop_requested()) return {.outcome = Outcome::stopped};
        transfer.sink({buffer.get(), got});
    }
    return {};
}

}  // namespace

std::string Transport::url_of(const Location& location) {
    const auto mirror = settings_.mirrors.find(location.repo);
    const std::string base = mirror != settings_.mirrors.end()
                                 ? url_or_folder(mirror->second, ".")
                                 : host_apt_.mirror_of(location.url).value_or(location.url);
    return join_url(base, location.path);
}

bool Transport::can_reach(const std::string& url) const {
    return !settings_.offline || local_path(url).has_value();
}

TransferResult Transport::read(const Transfer& transfer) {
    if (const std::optional<fs::path> path = local_path(transfer.url)) {
        return read_local(*path, transfer);
    }
    const std::string scheme = parse_url(transfer.url).scheme;
    if (scheme != "http" && scheme != "https") {
        throw InputError("cannot fetch " + without_credentials(transfer.url),
                         "A URL must start with http://, https:// or file://.");
    }
    return http_.get(transfer, host_apt_.proxy_for(transfer.url));
}

bool Transport::accepts_stale(const Location& repository) {
    const Strings& allowed = settings_.allow_stale;
    if (std::find(allowed.begin(), allowed.end(), repository.repo) != allowed.end()) return true;
    return !settings_.mirrors.contains(repository.repo) &&
           host_apt_.mirror_of(repository.url).has_value() && !host_apt_.checks_expiry();
}

}  // namespace ingot
