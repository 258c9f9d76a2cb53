#include "fetch/http_client.hpp"

#include <curl/curl.h>
#include <fmt/core.h>

#include <array>
#include <exception>

#include "base/error.hpp"
#include "base/process.hpp"
#include "fetch/url.hpp"

namespace ingot {
namespace {

using Outcome = TransferResult::Outcome;

constexpr long buffer_size = 512L * 1024;

std::string first_set(const Strings& variables) {
    for (const std::string& name : variables) {
        if (std::string value = environment_variable(name.c_str()); !value.empty()) return value;
    }
    return "";
}

Outcome outcome_of_status(long status) {
    if (status == 304) return Outcome::unchanged;
    // Amazon S3 and its like answer 403 for a file that they don't have.
    if (status == 403) return Outcome::refused;
    if (status == 404 || status == 410) return Outcome::missing;
    if (status == 416) return Outcome::bad_range;
    if (status == 408 || status == 429 || status >= 500) return Outcome::transient;
    return Outcome::failed;
}

Outcome outcome_of_code(CURLcode code) {
    switch (code) {
        case CURLE_ABORTED_BY_CALLBACK: return Outcome::stopped;
        case CURLE_COULDNT_CONNECT:
        case CURLE_GOT_NOTHING:
        case CURLE_HTTP2:
        case CURLE_HTTP2_STREAM:
        case CURLE_OPERATION_TIMEDOUT:
        case CURLE_PARTIAL_FILE:
        case CURLE_RECV_ERROR:
        case CURLE_SEND_ERROR:
        case CURLE_SSL_CONNECT_ERROR: return Outcome::transient;
        default: return Outcome::failed;
    }
}

std::string remedy_for(CURLcode code, const std::string& url, std::string_view problem) {
    const std::string table = fmt::format("[tls.\"{}\"] in the settings", parse_url(url).host);
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE) {
        return fmt::format(
            "If a private authority signed the server's certificate, name its PEM file as `ca` "
            "under {}, or in SSL_CERT_FILE.",
            table);
    }
    if (code == CURLE_SSL_CERTPROBLEM) {
        return "Check `cert` and `key` in the settings: PEM files, with no passphrase.";
    }
    // A server turns a client away with a TLS alert, or by hanging up.
    const bool turned_away = code == CURLE_SSL_CONNECT_ERROR || code == CURLE_RECV_ERROR ||
                             code == CURLE_SEND_ERROR || code == CURLE_GOT_NOTHING ||
                             problem.find("alert") != std::string_view::npos;
    if (!turned_away || parse_url(url).scheme != "https") return "";
    return fmt::format(
        "Check the network and run again. If the server wants a client certificate, set `cert` "
        "and `key` under {}.",
        table);
}

/// One request and its reply, on a borrowed handle.
class Exchange {
public:
    Exchange(CURL* handle, const Transfer& transfer, const Identity& identity)
        : handle_(handle), transfer_(transfer) {
        set(CURLOPT_URL, transfer.url.c_str());
        set(CURLOPT_USERAGENT, "ingot");
        set(CURLOPT_NOSIGNAL, 1L);
        set(CURLOPT_BUFFERSIZE, buffer_size);
        set(CURLOPT_ERRORBUFFER, message_.data());
        set(CURLOPT_WRITEFUNCTION, on_bytes);
        set(CURLOPT_WRITEDATA, this);
        set(CURLOPT_NOPROGRESS, 0L);
        set(CURLOPT_XFERINFOFUNCTION, on_tick);
        set(CURLOPT_XFERINFODATA, this);
        set(CURLOPT_PROTOCOLS_STR, "http,https");
        trust_host_authorities();
        present(identity);
        add_conditions();
    }
    Exchange(const Exchange&) = delete;
    Exchange& operator=(const Exchange&) = delete;
    /// The handle keeps its connections, and forgets its pointers into this object.
    ~Exchange() {
        curl_easy_reset(handle_);
        curl_slist_free_all(headers_);
    }

    void limit_silence(long seconds) {
        set(CURLOPT_CONNECTTIMEOUT, seconds);
        set(CURLOPT_LOW_SPEED_LIMIT, 1L);
        set(CURLOPT_LOW_SPEED_TIME, seconds);
    }

    /// libcurl applies no_proxy to this one too.
    void choose_proxy(const std::string& usual) {
        const std::string variable = parse_url(transfer_.url).scheme + "_proxy";
        const std::string named =
            first_set({variable, to_upper(variable), "all_proxy", "ALL_PROXY"});
        const std::string& proxy = named.empty() ? usual : named;
        if (!proxy.empty()) set(CURLOPT_PROXY, proxy.c_str());
    }

    TransferResult perform() {
        const CURLcode code = curl_easy_perform(handle_);
        if (failure_) std::rethrow_exception(failure_);
        // An empty file never reaches the callback.
        if (code == CURLE_OK) accept_body();

        TransferResult result{.validators = {header("ETag"), header("Last-Modified")}};
        if (begun_ && code == CURLE_OK) {
            result.open_ended = header("Content-Length").empty();
        } else if (!begun_ && (code == CURLE_OK || code == CURLE_WRITE_ERROR)) {
            const long status = info<long>(CURLINFO_RESPONSE_CODE);
            result.outcome = status == 206 ? Outcome::bad_range : outcome_of_status(status);
            result.problem = fmt::format("HTTP {}", status);
            result.retry_after = info<curl_off_t>(CURLINFO_RETRY_AFTER);
            result.status = status;
            if (status / 100 == 3 && status != 304) {
                result.new_url = resolve_url(transfer_.url, header("Location"));
                if (!result.new_url.empty()) result.outcome = Outcome::moved;
            }
        } else {
            result.outcome = outcome_of_code(code);
            result.problem = message_[0] != '\0' ? message_.data() : curl_easy_strerror(code);
            result.remedy = remedy_for(code, transfer_.url, result.problem);
        }
        return result;
    }

private:
    template <typename Argument>
    void set(CURLoption option, Argument argument) {
        const CURLcode code = curl_easy_setopt(handle_, option, argument);
        if (code == CURLE_OK) return;
        throw WorkError(fmt::format("libcurl refuses the option {}: {}",
                                    curl_easy_option_by_id(option)->name,
                                    curl_easy_strerror(code)));
    }

    template <typename Type>
    [[nodiscard]] Type info(CURLINFO what) const {
        Type value{};
        curl_easy_getinfo(handle_, what, &value);
        return value;
    }

    [[nodiscard]] std::string header(const char* name) const {
        curl_header* found = nullptr;
        const CURLHcode code = curl_easy_header(handle_, name, 0, CURLH_HEADER, -1, &found);
        return code == CURLHE_OK ? found->value : "";
    }

    void present(const Identity& identity) {
        add_header("Authorization", identity.authorization);
        const TlsSetting& tls = identity.tls;
        if (!tls.authority.empty()) set(CURLOPT_CAINFO, tls.authority.c_str());
        if (!tls.certificate.empty()) set(CURLOPT_SSLCERT, tls.certificate.c_str());
        if (!tls.key.empty()) set(CURLOPT_SSLKEY, tls.key.c_str());
        // Without this, OpenSSL would ask the terminal for an encrypted key's passphrase.
        if (!tls.certificate.empty()) set(CURLOPT_KEYPASSWD, "");
    }

    void trust_host_authorities() {
        if (const std::string file = first_set({"CURL_CA_BUNDLE", "SSL_CERT_FILE"});
            !file.empty()) {
            set(CURLOPT_CAINFO, file.c_str());
            set(CURLOPT_PROXY_CAINFO, file.c_str());
        }
        if (const std::string folder = environment_variable("SSL_CERT_DIR"); !folder.empty()) {
            set(CURLOPT_CAPATH, folder.c_str());
            set(CURLOPT_PROXY_CAPATH, folder.c_str());
        }
    }

    void add_header(std::string_view name, const std::string& value) {
        if (value.empty()) return;
        headers_ = curl_slist_append(headers_, fmt::format("{}: {}", name, value).c_str());
    }

    /// An ETag goes before a date, which cannot tell versions within one second apart.
    void add_conditions() {
        if (transfer_.offset > 0) {
            const Validators& version = transfer_.resuming;
            set(CURLOPT_RANGE, fmt::format("{}-", transfer_.offset).c_str());
            add_header("If-Range", version.etag.empty() ? version.last_modified : version.etag);
        }
        add_header("If-None-Match", transfer_.known.etag);
        if (transfer_.known.etag.empty()) {
            add_header("If-Modified-Since", transfer_.known.last_modified);
        }
        add_header("Accept", transfer_.accept);
        // Whatever comes in several media types is text, which compresses well.
        if (!transfer_.accept.empty() && transfer_.offset == 0) set(CURLOPT_ACCEPT_ENCODING, "");
        if (transfer_.changes) add_header("Cache-Control", "max-age=0");
        set(CURLOPT_HTTPHEADER, headers_);
    }

    /// Whether the reply's body is the file, rather than an error page or some other range.
    bool accept_body() {
        if (begun_) return true;
        const long status = info<long>(CURLINFO_RESPONSE_CODE);
        const std::string range = fmt::format("bytes {}-", transfer_.offset);
        const bool resumed = status == 206 && header("Content-Range").starts_with(range);
        if (status != 200 && !resumed) return false;
        transfer_.begin(resumed ? transfer_.offset : 0);
        begun_ = true;
        return true;
    }

    static std::size_t on_bytes(char* bytes, std::size_t /*one*/, std::size_t size, void* context) {
        auto& self = *static_cast<Exchange*>(context);
        try {
            if (self.accept_body()) {
                self.transfer_.sink({bytes, size});
                return size;
            }
            // Reading a short error page to its end keeps the connection.
            self.discarded_ += size;
            return self.discarded_ < buffer_size ? size : 0;
        } catch (...) {
            self.failure_ = std::current_exception();
            return 0;
        }
    }

    static int on_tick(void* context, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
        return static_cast<Exchange*>(context)->transfer_.stop.stop_requested() ? 1 : 0;
    }

    CURL* handle_;
    const Transfer& transfer_;
    curl_slist* headers_ = nullptr;
    std::array<char, CURL_ERROR_SIZE> message_{};
    bool begun_ = false;
    std::size_t discarded_ = 0;
    /// What the sink threw; it must not unwind through libcurl.
    std::exception_ptr failure_;
};

}  // namespace

std::string resolve_url(const std::string& base, const std::string& location) {
    const std::unique_ptr<CURLU, void (*)(CURLU*)> url(curl_url(), curl_url_cleanup);
    const auto apply = [&](const std::string& text) {
        return curl_url_set(url.get(), CURLUPART_URL, text.c_str(), 0) == CURLUE_OK;
    };
    char* text = nullptr;
    if (location.empty() || !apply(base) || !apply(join_url(location, ""))) return "";
    if (curl_url_get(url.get(), CURLUPART_URL, &text, 0) != CURLUE_OK) return "";
    return std::unique_ptr<char, void (*)(void*)>(text, curl_free).get();
}

TransferResult HttpClient::get(const Transfer& transfer, const Identity& identity,
                               const std::string& usual_proxy) {
    Handle handle = take_handle();
    TransferResult result;
    {
        Exchange exchange(handle.get(), transfer, identity);
        exchange.limit_silence(timeout_);
        exchange.choose_proxy(usual_proxy);
        result = exchange.perform();
    }
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(handle));
    return result;
}

HttpClient::Handle HttpClient::take_handle() {
    // The lock also covers libcurl's start-up, which the first handle triggers.
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) {
        Handle fresh(curl_easy_init(), curl_easy_cleanup);
        if (!fresh) throw WorkError("libcurl failed to start");
        return fresh;
    }
    Handle handle = std::move(idle_.back());
    idle_.pop_back();
    return handle;
}

}  // namespace ingot
