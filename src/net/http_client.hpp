#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "model/settings.hpp"
#include "util/file.hpp"
#include "util/text.hpp"

namespace ingot::net {

/// The HTTP headers that identify a file's version, for conditional requests.
struct Validators {
    std::string etag;
    std::string last_modified;
};

/// The credentials and certificates of one request.
struct Identity {
    /// The header's value; may be empty. No message may hold it.
    std::string authorization;
    /// For messages, such as "the secret `corp`"; empty without an authorization.
    std::string source;
    TlsSetting tls;
    /// PEM files of certificate authorities to trust in addition to the default ones.
    std::vector<fs::path> extra_authorities;
};

/// One attempt to read a URL.
struct Transfer {
    std::string url;
    /// Resumes at this offset, provided that the file is still the version `resuming`.
    std::uint64_t offset = 0;
    /// If it is not 0, only so many bytes are wanted, and a reply with the whole file is not read.
    std::uint64_t length = 0;
    Validators resuming;
    /// The result is `unchanged` if the file is still this version.
    Validators known;
    /// The file is sometimes replaced, so an HTTP cache must revalidate it.
    bool changes = false;
    /// Like Location::accept.
    std::string accept;
    /// Called before any bytes, with the offset of the first: the one asked for, or 0.
    std::function<void(std::uint64_t)> begin;
    /// What it throws ends the transfer and reaches the caller.
    Sink sink;
    std::stop_token stop;
};

struct TransferResult {
    enum class Outcome {
        complete,
        unchanged,
        missing,    ///< Another location may have the file.
        refused,    ///< Like `missing`, or else the request lacks the right credentials.
        moved,      ///< The server points to `new_url`.
        bad_range,  ///< Starting from the beginning may work.
        transient,  ///< Trying again may work.
        failed,
        stopped,
    };

    Outcome outcome = Outcome::complete;
    /// For messages, such as "HTTP 503".
    std::string problem;
    std::string remedy;
    /// The pause that the server asked for, in seconds.
    std::int64_t retry_after = 0;
    Validators validators;
    /// The reply had no Content-Length, so it may have been truncated.
    bool open_ended = false;
    std::string new_url;
    /// The URL after redirects; empty for a local file.
    std::string last_url;
    /// The HTTP status of a reply that was not the file.
    long status = 0;
    /// The size of the whole file; 0 if the reply does not say.
    std::uint64_t file_size = 0;
};

/// A request to an API, as opposed to a download.
struct HttpRequest {
    std::string method = "GET";
    std::string url;
    /// No value may hold a line break.
    std::map<std::string, std::string> headers;
    /// What a POST or a PUT sends: all of `file` if there is one, or else `text`.
    const File* file = nullptr;
    std::string_view text;
    /// If set, it is called with the number of bytes sent so far.
    std::function<void(std::uint64_t)> sent;
    /// If set, it is given the status of a successful reply, and returns where the body goes.
    std::function<Sink(long)> receive;
    /// Multiplies the timeout, for a request that the server needs time to process.
    unsigned timeout_factor = 1;
    std::stop_token stop;
};

struct HttpReply {
    /// 0 unless a complete reply arrived.
    long status = 0;
    /// By lower-case name.
    std::multimap<std::string, std::string> headers;
    /// Empty if the body went to `HttpRequest::receive`.
    std::string body;
    /// For messages, such as "HTTP 503".
    std::string problem;
    std::string remedy;
    /// Trying again may work.
    bool transient = false;
    /// The server may not speak TLS at all.
    bool handshake_failed = false;
    /// The pause that the server asked for, in seconds.
    std::int64_t retry_after = 0;
    /// The URL that gave this reply. It may hold a token, so no message shows it.
    std::string url;

    [[nodiscard]] bool ok() const { return status / 100 == 2; }
    /// The first header of that name; empty if there is none.
    [[nodiscard]] std::string header(const std::string& name) const {
        return value_or_empty(headers, name);
    }
};

/// Seconds since 1970 for a date in any form that HTTP allows, asctime's included.
std::optional<std::int64_t> parse_http_date(const std::string& text);

/// Waits about a quarter of a second, doubled for each failure up to 16 seconds, or as long as the
/// server asks, up to a minute. The pause varies, so that clients that failed together spread out.
void pause_before_retry(unsigned failures, std::int64_t asked_seconds, const std::stop_token& stop);

/// The adapter for libcurl. Any thread may call it; connections are kept for later calls. It
/// follows the environment's proxy and CA variables.
class HttpClient {
public:
    /// `timeout` is how many seconds a server may stay silent.
    explicit HttpClient(unsigned timeout) : timeout_(timeout) {}

    /// Makes one request, and follows no redirect. `default_proxy`, which may be empty, applies
    /// unless the environment names a proxy.
    TransferResult get(const Transfer& transfer, const Identity& identity,
                       const std::string& default_proxy);
    /// Like `get`, for any method. A server on loopback is reached with no proxy.
    HttpReply send(const HttpRequest& request, const Identity& identity);

private:
    using Handle = std::unique_ptr<void, void (*)(void*)>;
    /// Lends `call` an idle handle, or a new one.
    template <typename Call>
    auto with_handle(const Call& call);

    unsigned timeout_;
    std::mutex mutex_;
    std::vector<Handle> idle_;
};

/// The file of certificate authorities that the environment names. It is empty if there is none.
std::string authorities_from_environment();

}  // namespace ingot::net
