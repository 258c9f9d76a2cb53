#include "registry/registry.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "base/json.hpp"
#include "registry/session.hpp"

namespace ingot {
namespace {

/// Enough to hide latency, and few enough to be polite to a registry.
constexpr std::size_t registry_connections = 6;

std::string manifest_path(const RegistrySession& session, const std::string& selector) {
    if (!is_valid_tag(selector) && !parse_oci_digest(selector)) {
        throw InputError(fmt::format("`{}` is neither a tag nor a digest", selector));
    }
    return session.path("manifests/" + selector);
}

/// The document's own word goes first, since the digest covers it.
std::string media_type_of(const HttpReply& reply, const std::string& name) {
    try {
        const Value document = parse_json(reply.body, name);
        if (const Value* type = document.find("mediaType")) return type->string();
        if (document.find("manifests") != nullptr) return oci_index_type;
        if (document.find("layers") != nullptr) return oci_manifest_type;
    } catch (const InputError& error) {
        throw WorkError(error.what(), "Check that this is a registry's address.");
    }
    throw WorkError(name + " is neither an OCI manifest nor one of Docker's schema 2");
}

HttpReply send_manifest(RegistrySession& session, const OciDocument& document,
                        const std::string& tag) {
    const std::string selector = tag.empty() ? oci_digest(document.digest()) : tag;
    HttpRequest request{.method = "PUT", .text = document.text};
    request.url = manifest_path(session, selector);
    request.headers["Content-Type"] = document.media_type;
    HttpReply reply = session.send(request);
    session.require_ok(reply, fmt::format("put the manifest {} in", selector));
    const std::optional<Digest> kept = parse_oci_digest(reply.header("docker-content-digest"));
    if (kept && *kept != document.digest()) {
        throw MismatchError(fmt::format("the registry changed the manifest {} into {}",
                                        oci_digest(document.digest()), oci_digest(*kept)));
    }
    return reply;
}

std::string referrers_tag(const Digest& subject) {
    return "sha256-" + subject.hex();
}

std::vector<Descriptor> listed_referrers(Registry& registry, const Digest& subject) {
    const std::optional<OciDocument> list = registry.get_manifest(referrers_tag(subject));
    if (!list) return {};
    const std::string name = registry.name() + ':' + referrers_tag(subject);
    if (!list->is_index()) throw WorkError(name + " should list referrers, but is no index");
    return list->children(name);
}

/// The URL in a Link header; empty if there is none.
std::string next_page(const HttpReply& reply) {
    const std::string link = reply.header("link");
    if (!link.starts_with('<')) return "";
    return resolve_url(reply.url, link.substr(1, link.find('>') - 1));
}

}  // namespace

Registry::Registry(const ImageReference& repository, const Settings& settings, Reporter& reporter,
                   RegistryOptions options)
    : name_(repository.name()),
      reporter_(reporter),
      mount_from_(std::move(options.mount_from)),
      session_(std::make_unique<RegistrySession>(
          repository, settings, reporter,
          RegistryOptions{.push = options.push, .plain_http = options.plain_http})) {}

Registry::~Registry() = default;

void Registry::find_login() {
    session_->find_login();
}

std::optional<OciDocument> Registry::get_manifest(const std::string& selector) {
    HttpRequest request{.url = manifest_path(*session_, selector)};
    request.headers["Accept"] =
        join({oci_manifest_type, oci_index_type, docker_manifest_type, docker_list_type}, ", ");
    const HttpReply reply = session_->send(request);
    if (reply.status == 404) return std::nullopt;
    session_->require_ok(reply, fmt::format("get the manifest {} of", selector));
    const std::optional<Digest> wanted = parse_oci_digest(selector);
    const std::string name = name_ + (wanted ? '@' : ':') + selector;
    if (wanted && Digest::of(reply.body) != *wanted) {
        throw MismatchError(
            fmt::format("{} arrived with the digest {}", name, oci_digest(Digest::of(reply.body))),
            "The registry, or something on the way, has altered it.");
    }
    const std::string type = media_type_of(reply, name);
    return OciDocument{type, reply.body};
}

void Registry::put_manifest(const OciDocument& document, const std::string& tag) {
    send_manifest(*session_, document, tag);
}

void Registry::put_referrer(const OciDocument& document) {
    if (!send_manifest(*session_, document, "").header("oci-subject").empty()) return;
    const Value manifest = parse_json(document.text, name_);
    const Digest subject = Descriptor::from_json(manifest.at("subject")).digest;
    Descriptor entry = document.descriptor();
    entry.artifact_type = manifest.at("artifactType").string();

    std::vector<Descriptor> listed = listed_referrers(*this, subject);
    const auto is_this = [&](const Descriptor& other) { return other.digest == entry.digest; };
    if (std::any_of(listed.begin(), listed.end(), is_this)) return;
    listed.push_back(entry);
    put_manifest(render_index(listed), referrers_tag(subject));
}

std::vector<Descriptor> Registry::referrers(const Digest& subject) {
    std::vector<Descriptor> found;
    std::set<std::string> asked;
    std::string url = session_->path("referrers/" + oci_digest(subject));
    while (!url.empty() && asked.insert(url).second) {
        const HttpReply reply = session_->send({.url = url});
        // Registries that don't know this path answer in many ways.
        const bool is_unknown = reply.status / 100 == 4 && !reply.transient;
        if (is_unknown && asked.size() == 1) return listed_referrers(*this, subject);
        session_->require_ok(reply, "list referrers in");
        for (Descriptor& entry : OciDocument{oci_index_type, reply.body}.children(name_)) {
            found.push_back(std::move(entry));
        }
        url = next_page(reply);
    }
    return found;
}

void for_each_transfer(std::size_t count,
                       const std::function<void(std::size_t, const std::stop_token&)>& work) {
    std::stop_source stop;
    std::exception_ptr failure;
    std::atomic<std::size_t> next = 0;
    const auto take_turns = [&] {
        try {
            for (std::size_t i = next++; i < count && !stop.stop_requested(); i = next++) {
                work(i, stop.get_token());
            }
        } catch (...) {
            if (stop.request_stop()) failure = std::current_exception();
        }
    };
    std::vector<std::jthread> threads;
    while (threads.size() < std::min(count, registry_connections)) threads.emplace_back(take_turns);
    threads.clear();
    if (failure) std::rethrow_exception(failure);
}

}  // namespace ingot
