#include "build/network.hpp"

#include <fmt/core.h>

#include "net/http_client.hpp"
#include "util/process.hpp"
#include "util/url.hpp"

namespace ingot::build {
namespace {

constexpr const char* certificates = "/etc/ssl/certs/ca-certificates.crt";

void copy_from_host(Tree& tree, const std::string& path, const fs::path& source,
                    const Contents& contents, std::int64_t timestamp) {
    if (fs::exists(source)) tree.put(path, Node::file(contents.add_file(source), 0644, timestamp));
}

}  // namespace

void add_host_names(Tree& tree, const Contents& contents, std::int64_t timestamp) {
    for (const char* path : {"/etc/resolv.conf", "/etc/hosts"}) {
        copy_from_host(tree, path, path, contents, timestamp);
    }
}

Variables add_host_trust(Tree& tree, const Contents& contents, std::int64_t timestamp) {
    const std::string named = net::authorities_from_environment();
    copy_from_host(tree, certificates, named.empty() ? certificates : named, contents, timestamp);
    Variables variables;
    for (const char* name : {"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT"}) {
        variables[name] = certificates;
    }
    for (const std::string lower : {"http_proxy", "https_proxy", "all_proxy", "no_proxy"}) {
        for (const std::string& name : {lower, to_upper(lower)}) {
            const std::string value = environment_variable(name.c_str());
            if (!value.empty()) variables[name] = value;
        }
    }
    return variables;
}

std::vector<sandbox::Forward> add_bazel_remotes(Tree& tree, const sandbox::Toolbox& tools,
                                                std::int64_t timestamp) {
    constexpr std::string_view bazelrc = "/etc/bazel.bazelrc";
    std::vector<sandbox::Forward> forwards;
    std::string hosts = "127.0.0.1 localhost\n";
    std::string flags;
    for (const auto& [flag, url] : {std::pair("remote_cache", tools.settings.remote_cache),
                                    std::pair("remote_executor", tools.settings.remote_executor)}) {
        if (url.empty()) continue;
        const UrlParts parts = parse_url(url);
        // Bazel takes 443 for all but plain HTTP.
        const auto port = static_cast<std::uint16_t>(
            parse_unsigned(parts.port).value_or(parts.scheme == "http" ? 80 : 443));
        const bool is_taken = !forwards.empty() && forwards.front().port == port;
        forwards.push_back(
            {static_cast<std::uint16_t>(is_taken ? port ^ 1U : port), parts.host, port});
        // A name stays, since the server's certificate is for it.
        const bool is_address = glob_match("@(+([0-9.])|*:*)", parts.host);
        if (!is_address) hosts += fmt::format("127.0.0.1 {}\n", parts.host);
        flags +=
            fmt::format("build --{}={}://{}:{}{}\n", flag, parts.scheme,
                        is_address ? "127.0.0.1" : parts.host, forwards.back().port, parts.path);
    }
    const Contents& contents = tools.contents;
    contents.write(tree, "/etc/hosts", contents.read(tree, "/etc/hosts").value_or("") + hosts,
                   timestamp);
    if (!flags.empty()) {
        contents.write(tree, bazelrc, contents.read(tree, bazelrc).value_or("") + '\n' + flags,
                       timestamp);
    }
    return forwards;
}

}  // namespace ingot::build
