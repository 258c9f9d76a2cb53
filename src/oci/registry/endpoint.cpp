#include "oci/registry/endpoint.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "util/limits.hpp"
#include "util/url.hpp"

namespace ingot::oci {
namespace {

/// HOST[:PORT].
std::string authority_of(const std::string& url) {
    const UrlParts parts = parse_url(url);
    return to_lower(parts.host) + (parts.port.empty() ? "" : ':' + parts.port);
}

/// Only 307 and 308 say that a request with a body is to be repeated elsewhere.
bool is_redirect(const net::HttpRequest& request, long status) {
    const bool reads = request.method == "GET" || request.method == "HEAD";
    return status == 307 || status == 308 || (reads && status >= 301 && status <= 303);
}

}  // namespace

RegistryEndpoint::RegistryEndpoint(const ImageReference& reference, const Settings& settings,
                                   const RegistryOptions& options)
    : host_(reference.registry),
      repository_(reference.repository),
      insecure_(options.plain_http),
      credentials_(settings),
      http_(settings.timeout) {
    if (!options.push) apply_mirror(reference, settings);
    server_ = host_ == "docker.io" ? "registry-1.docker.io" : host_;
    plain_ = insecure_;
}

RegistryEndpoint::RegistryEndpoint(const RegistryEndpoint& registry, const std::string& url,
                                   const Settings& settings)
    : host_(authority_of(url)),
      repository_(registry.repository_),
      server_(host_),
      insecure_(registry.insecure_),
      is_redirect_target_(true),
      plain_(parse_url(url).scheme == "http"),
      credentials_(settings),
      http_(settings.timeout) {
    // Logins and certs.d folders are named without the usual port.
    const UrlParts parts = parse_url(url);
    if (parts.port == default_port(parts.scheme)) host_ = server_ = to_lower(parts.host);
}

void RegistryEndpoint::apply_mirror(const ImageReference& reference, const Settings& settings) {
    std::string start;
    for (const auto& [key, mirror] : settings.mirrors) {
        if (key.size() <= start.size() || !(reference.name() + '/').starts_with(key + '/'))
            continue;
        start = key;
        mirror_url_ = mirror;
    }
    if (start.empty()) return;
    UrlParts mirror = parse_url(mirror_url_);
    // Artifactory serves each of its repositories as a whole registry under this path.
    constexpr std::string_view artifactory = "/artifactory/api/docker/";
    if (mirror.path.starts_with(artifactory)) {
        const std::string root = mirror.path.substr(0, mirror.path.find('/', artifactory.size()));
        api_root_ = root + "/v2";
        const bool has_version = (mirror.path + '/').starts_with(api_root_ + '/');
        mirror.path.erase(0, has_version ? api_root_.size() : root.size());
    }
    const std::string path = mirror.path + reference.name().substr(start.size());
    if ((mirror.scheme != "http" && mirror.scheme != "https") || path.empty()) {
        throw InputError(fmt::format("the mirror of {} names no repository of a registry", start),
                         "Write it as https://HOST or https://HOST/PATH.");
    }
    host_ = authority_of(mirror_url_);
    repository_ = path.substr(1);
    insecure_ = mirror.scheme == "http";
    speaks_tls_ = !insecure_;
}

std::string RegistryEndpoint::base() const {
    return (plain_ ? "http://" : "https://") + server_;
}

bool RegistryEndpoint::is_registry(const std::string& url) const {
    return same_server(url, base());
}

std::optional<RegistryLogin> RegistryEndpoint::find_login() {
    const bool is_written = !credentials_in(mirror_url_).empty();
    if (!is_written) {
        if (auto login = find_docker_login(host_, repository_)) return login;
    }
    // The registry chose this server, so it gets only a login that Docker has for it.
    if (is_redirect_target_) return std::nullopt;
    const std::string url = base() + api_root_ + '/' + repository_;
    const net::Identity identity =
        credentials_.identity_for({}, is_written ? mirror_url_ : url, url);
    if (identity.authorization.empty()) return std::nullopt;
    return RegistryLogin{.authorization = identity.authorization, .source = identity.source};
}

bool RegistryEndpoint::may_use(const std::string& url) const {
    const std::string scheme = parse_url(url).scheme;
    const bool stays_here = is_on_loopback(base()) && is_on_loopback(url);
    return scheme == "https" || (scheme == "http" && (insecure_ || stays_here));
}

net::HttpReply RegistryEndpoint::send(net::HttpRequest request, const std::string& authorization,
                                      const std::string& trusted) {
    const std::string path = request.url.starts_with('/') ? request.url : "";
    if (!path.empty()) request.url = base() + path;
    for (int redirects = 0; redirects <= limits::redirects; ++redirects) {
        request.url = without_credentials(request.url);
        if (!may_use(request.url)) {
            return {.problem = fmt::format("the registry leads to {}, which is not https",
                                           server_of(request.url)),
                    .remedy = "If it is behind a proxy, make the proxy set X-Forwarded-Proto."};
        }
        const bool is_trusted = same_server(request.url, trusted.empty() ? base() : trusted);
        net::HttpReply reply = send_to(request, authorization, is_trusted);
        if (reply.handshake_failed && redirects == 0 && !path.empty() && discover_plain_http()) {
            request.url = base() + path;
            continue;
        }
        const std::string next = resolve_url(request.url, reply.header("location"));
        if (!is_redirect(request, reply.status) || next.empty()) return reply;
        // The body of a token request is as secret as the Authorization header.
        if (!trusted.empty() && !request.text.empty() && !same_server(next, trusted)) return reply;
        request.url = next;
    }
    return {.problem = fmt::format("more than {} redirects", limits::redirects)};
}

net::Identity RegistryEndpoint::certificates_of(const std::string& url) const {
    const DockerCertificates folder = find_docker_certificates(authority_of(url));
    net::Identity identity{.tls = credentials_.tls_for({}, base(), url),
                           .extra_authorities = folder.authorities};
    if (identity.tls.certificate.empty()) {
        identity.tls.certificate = folder.certificate;
        identity.tls.key = folder.key;
    }
    return identity;
}

net::HttpReply RegistryEndpoint::send_to(const net::HttpRequest& request,
                                         const std::string& authorization, bool is_trusted) {
    const bool is_secure = request.url.starts_with("https:");
    net::Identity identity = is_secure ? certificates_of(request.url) : net::Identity();
    if (is_trusted) identity.authorization = authorization;
    // As in Docker, the registry's CAs are also trusted for its token server and its storage.
    if (is_secure && !is_registry(request.url)) {
        const net::Identity registry = certificates_of(base());
        std::vector<fs::path>& authorities = identity.extra_authorities;
        std::ranges::copy(registry.extra_authorities, std::back_inserter(authorities));
        if (!registry.tls.authority.empty()) authorities.push_back(registry.tls.authority);
        if (is_trusted && identity.tls.certificate.empty()) {
            identity.tls.certificate = registry.tls.certificate;
            identity.tls.key = registry.tls.key;
        }
    }
    net::HttpReply reply = http_.send(request, identity);
    if (is_secure && reply.status != 0 && is_registry(request.url)) speaks_tls_ = true;
    if (reply.handshake_failed && !speaks_tls_ && !is_on_loopback(request.url)) {
        reply.remedy +=
            " If it supports only http, push with `--plain-http`, or name a mirror whose URL "
            "starts with http://.";
    }
    return reply;
}

bool RegistryEndpoint::discover_plain_http() {
    if (plain_) return true;
    if (speaks_tls_ || !is_on_loopback(base())) return false;
    // A server that wants TLS answers 400, or nothing.
    const long status = http_.send({.url = "http://" + server_ + "/v2/"}, {}).status;
    if (status != 0 && status != 400) plain_ = true;
    return plain_;
}

}  // namespace ingot::oci
