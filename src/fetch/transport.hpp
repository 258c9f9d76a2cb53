#pragma once

#include <string>

#include "fetch/fetcher.hpp"
#include "fetch/host_apt.hpp"
#include "fetch/http_client.hpp"

namespace ingot {

/// How this machine reaches a location: mirrors, proxies, and the reader for each kind of URL. Any
/// thread may call it.
class Transport {
public:
    explicit Transport(const Settings& settings) : settings_(settings), http_(settings.timeout) {}

    /// The escaped URL to read, on the repository's mirror if it has one.
    std::string url_of(const Location& location);
    /// False for a URL that needs the network when offline.
    [[nodiscard]] bool can_reach(const std::string& url) const;
    TransferResult read(const Transfer& transfer);

    /// As `Fetcher::accepts_stale`.
    bool accepts_stale(const Location& repository);

private:
    const Settings& settings_;
    HostApt host_apt_;
    HttpClient http_;
};

}  // namespace ingot
