#include "net/curl_call.hpp"

#include <fmt/core.h>

#include "util/error.hpp"
#include "util/limits.hpp"
#include "util/process.hpp"
#include "util/url.hpp"

namespace ingot::net {
namespace {

constexpr long curl_buffer_size = 512L * 1024;

std::string first_set(const Strings& variables) {
    for (const std::string& name : variables) {
        if (std::string value = environment_variable(name.c_str()); !value.empty()) return value;
    }
    return "";
}

}  // namespace

std::string authorities_from_environment() {
    return first_set({"CURL_CA_BUNDLE", "SSL_CERT_FILE"});
}

TransferResult::Outcome outcome_of_status(long status) {
    using Outcome = TransferResult::Outcome;
    if (status == 304) return Outcome::unchanged;
    // Amazon S3 and similar services answer 403 for a file that they don't have.
    if (status == 403) return Outcome::refused;
    if (status == 404 || status == 410) return Outcome::missing;
    if (status == 416) return Outcome::bad_range;
    if (status == 408 || status == 429 || status >= 500) return Outcome::transient;
    return Outcome::failed;
}

TransferResult::Outcome outcome_of_code(CURLcode code) {
    using Outcome = TransferResult::Outcome;
    switch (code) {
        case CURLE_ABORTED_BY_CALLBACK: return Outcome::stopped;
        case CURLE_COULDNT_CONNECT:
        case CURLE_COULDNT_RESOLVE_HOST:
        case CURLE_COULDNT_RESOLVE_PROXY:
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

CurlCall::CurlCall(CURL* handle, std::string url, const Identity& identity, std::stop_token stop)
    : handle_(handle), url_(std::move(url)), stop_(std::move(stop)) {
    set(CURLOPT_URL, url_.c_str());
    set(CURLOPT_USERAGENT, "ingot");
    set(CURLOPT_NOSIGNAL, 1L);
    // The result is ignored: libcurl 7 refuses this option on a handle whose DNS lookup has failed.
    curl_easy_setopt(handle_, CURLOPT_BUFFERSIZE, curl_buffer_size);
    set(CURLOPT_ERRORBUFFER, message_.data());
    set(CURLOPT_WRITEFUNCTION, on_bytes);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_NOPROGRESS, 0L);
    set(CURLOPT_XFERINFOFUNCTION, on_tick);
    set(CURLOPT_XFERINFODATA, this);
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    trust_host_authorities();
    set_credentials(identity);
    if (!identity.extra_authorities.empty()) trust_extra_authorities(identity);
}

CurlCall::~CurlCall() {
    curl_easy_reset(handle_);
    curl_slist_free_all(headers_);
}

void CurlCall::set_timeout(long seconds) {
    set(CURLOPT_CONNECTTIMEOUT, seconds);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, seconds);
}

void CurlCall::choose_proxy(const std::string& usual) {
    const std::string variable = parse_url(url_).scheme + "_proxy";
    const std::string named = first_set({variable, to_upper(variable), "all_proxy", "ALL_PROXY"});
    proxy_ = named.empty() ? usual : named;
    if (!proxy_.empty()) set(CURLOPT_PROXY, proxy_.c_str());
}

CURLcode CurlCall::run() {
    set(CURLOPT_HTTPHEADER, headers_);
    const CURLcode code = curl_easy_perform(handle_);
    if (failure_) std::rethrow_exception(failure_);
    return code;
}

bool CurlCall::guarded(const std::function<bool()>& action) noexcept {
    try {
        return action();
    } catch (...) {
        failure_ = std::current_exception();
        return false;
    }
}

void CurlCall::add_header(std::string_view name, const std::string& value) {
    if (value.empty()) return;
    headers_ = curl_slist_append(headers_, fmt::format("{}: {}", name, value).c_str());
}

std::string CurlCall::header(const char* name) const {
    curl_header* found = nullptr;
    const CURLHcode code = curl_easy_header(handle_, name, 0, CURLH_HEADER, -1, &found);
    return code == CURLHE_OK ? found->value : "";
}

std::multimap<std::string, std::string> CurlCall::all_headers() const {
    std::multimap<std::string, std::string> headers;
    curl_header* each = nullptr;
    while ((each = curl_easy_nextheader(handle_, CURLH_HEADER, -1, each)) != nullptr) {
        headers.emplace(to_lower(each->name), each->value);
    }
    return headers;
}

std::string CurlCall::problem(CURLcode code) const {
    // libcurl quotes a proxy's address if it cannot use it, and cuts a long message short.
    const std::string_view message = message_.data();
    const std::size_t login_end = proxy_.rfind('@');
    if (login_end != std::string::npos &&
        message.find('\'' + proxy_.substr(0, std::min<std::size_t>(login_end, 64))) != message.npos)
        return fmt::format("the address of the proxy at {} is not valid",
                           proxy_.substr(login_end + 1));
    return message_[0] != '\0' ? message_.data() : curl_easy_strerror(code);
}

std::string CurlCall::remedy(CURLcode code) const {
    const std::string table = fmt::format("[tls.\"{}\"] in the settings", parse_url(url_).host);
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE) {
        return fmt::format(
            "If a private authority signed the server's certificate, name its PEM file as `ca` "
            "under {}, or in SSL_CERT_FILE.",
            table);
    }
    if (code == CURLE_SSL_CERTPROBLEM) {
        return "Check `cert` and `key` in the settings: PEM files, with no passphrase.";
    }
    // A server rejects a client certificate with a TLS alert, or by closing the connection.
    const bool was_rejected = code == CURLE_SSL_CONNECT_ERROR || code == CURLE_RECV_ERROR ||
                              code == CURLE_SEND_ERROR || code == CURLE_GOT_NOTHING ||
                              problem(code).find("alert") != std::string::npos;
    if (!was_rejected || parse_url(url_).scheme != "https") return "";
    return fmt::format(
        "Check the network and run again. If the server wants a client certificate, set `cert` "
        "and `key` under {}.",
        table);
}

void CurlCall::require_accepted(CURLoption option, CURLcode code) {
    if (code == CURLE_OK) return;
    throw WorkError(fmt::format("libcurl refuses the option {}: {}",
                                curl_easy_option_by_id(option)->name, curl_easy_strerror(code)));
}

void CurlCall::set_credentials(const Identity& identity) {
    add_header("Authorization", identity.authorization);
    const TlsSetting& tls = identity.tls;
    if (!tls.authority.empty()) set(CURLOPT_CAINFO, tls.authority.c_str());
    if (!tls.certificate.empty()) set(CURLOPT_SSLCERT, tls.certificate.c_str());
    if (!tls.key.empty()) set(CURLOPT_SSLKEY, tls.key.c_str());
    // Without this, OpenSSL would ask the terminal for an encrypted key's passphrase.
    if (!tls.certificate.empty()) set(CURLOPT_KEYPASSWD, "");
}

void CurlCall::trust_host_authorities() {
    if (const std::string file = authorities_from_environment(); !file.empty()) {
        set(CURLOPT_CAINFO, file.c_str());
        set(CURLOPT_PROXY_CAINFO, file.c_str());
    }
    if (const std::string folder = environment_variable("SSL_CERT_DIR"); !folder.empty()) {
        set(CURLOPT_CAPATH, folder.c_str());
        set(CURLOPT_PROXY_CAPATH, folder.c_str());
    }
}

void CurlCall::trust_extra_authorities(const Identity& identity) {
    // libcurl accepts only one CA bundle, so its default bundle is added to ours.
    fs::path usual = identity.tls.authority;
    if (usual.empty()) usual = authorities_from_environment();
    if (const char* built_in = info<char*>(CURLINFO_CAINFO); usual.empty() && built_in != nullptr) {
        usual = built_in;
    }
    std::vector<fs::path> files = identity.extra_authorities;
    if (fs::exists(usual)) files.push_back(usual);
    std::string bundle;
    for (const fs::path& file : files)
        bundle += read_file_within(file, limits::project_file) + '\n';
    curl_blob blob{bundle.data(), bundle.size(), CURL_BLOB_COPY};
    set(CURLOPT_CAINFO_BLOB, &blob);
}

std::size_t CurlCall::on_bytes(char* bytes, std::size_t /*one*/, std::size_t size, void* context) {
    auto& self = *static_cast<CurlCall*>(context);
    return self.guarded([&] { return self.take({bytes, size}); }) ? size : 0;
}

int CurlCall::on_tick(void* context, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    return static_cast<CurlCall*>(context)->stop_.stop_requested() ? 1 : 0;
}

}  // namespace ingot::net
