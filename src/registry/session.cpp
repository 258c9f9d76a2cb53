#include "registry/session.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/json.hpp"

namespace ingot {
namespace {

/// One to learn how to log in, and one more for a token that has expired on the way.
constexpr int most_challenges = 2;
constexpr std::size_t longest_explanation = 300;

/// Such as " (DENIED: quota exceeded)"; empty unless the body is a registry's list of errors.
std::string explanation_in(const std::string& body) {
    Strings said;
    try {
        const Value reply = parse_json(body, "");
        for (const Value& error : reply.at("errors").array()) {
            const Value* message = error.find("message");
            said.push_back(error.at("code").string() +
                           (message == nullptr ? "" : ": " + message->string()));
        }
    } catch (const InputError&) {
        return "";
    }
    said.erase(std::unique(said.begin(), said.end()), said.end());
    std::string text = join(said, "; ").substr(0, longest_explanation);
    std::replace_if(
        text.begin(), text.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
    return text.empty() ? "" : " (" + text + ")";
}

}  // namespace

RegistrySession::RegistrySession(const ImageReference& reference, Settings settings,
                                 Reporter& reporter, const RegistryOptions& options)
    : settings_(std::move(settings)),
      reporter_(reporter),
      name_(reference.name()),
      endpoint_(reference, settings_, options),
      scope_(fmt::format("repository:{}:{}", endpoint_.repository(),
                         options.push ? "pull,push" : "pull")) {
    if (endpoint_.host() != reference.registry) name_ += " on its mirror " + endpoint_.host();
}

std::string RegistrySession::path(const std::string& rest) const {
    return fmt::format("/v2/{}/{}", endpoint_.repository(), rest);
}

HttpReply RegistrySession::once(const HttpRequest& request, const std::string& also_reads) {
    if (settings_.offline) {
        throw WorkError(fmt::format("offline, so {} cannot be reached", name_),
                        "Run without --offline.");
    }
    Strings scopes = {scope_};
    if (!also_reads.empty()) scopes.push_back(fmt::format("repository:{}:pull", also_reads));
    const auto patience = [&](const std::function<HttpReply()>& attempt) {
        return patiently(attempt, request.stop);
    };
    for (int challenges = 0;; ++challenges) {
        const std::string shown = authenticator_.authorization(scopes, patience, request.stop);
        HttpReply reply = endpoint_.send(request, shown);
        // A server that a redirect led to has no claim on the login.
        const bool is_challenge = reply.status == 401 && endpoint_.is_registry(reply.url);
        if (!is_challenge || challenges == most_challenges ||
            !authenticator_.accept_challenge(reply, scopes, shown)) {
            return reply;
        }
    }
}

HttpReply RegistrySession::patiently(const std::function<HttpReply()>& attempt,
                                     const std::stop_token& stop) {
    for (unsigned failures = 1;; ++failures) {
        HttpReply reply = attempt();
        if (!reply.transient || failures > settings_.retries || stop.stop_requested()) return reply;
        reporter_.detail(fmt::format("retrying {}: {}", name_, reply.problem));
        pause_before_retry(failures, reply.retry_after, stop);
    }
}

HttpReply RegistrySession::send(const HttpRequest& request, const std::string& also_reads) {
    return patiently([&] { return once(request, also_reads); }, request.stop);
}

void RegistrySession::require_ok(const HttpReply& reply, const std::string& action) {
    if (reply.ok()) return;
    const std::string cause =
        fmt::format("cannot {} {}: {}{}", action, name_, reply.problem, explanation_in(reply.body));
    if ((reply.status == 401 || reply.status == 403) && endpoint_.is_registry(reply.url)) {
        throw RefusedError(cause, authenticator_.remedy());
    }
    if (reply.status == 413) {
        throw WorkError(cause,
                        "Raise the limit on a request's size, in the registry or its proxy.");
    }
    const bool may_pass = reply.transient && reply.remedy.empty();
    throw WorkError(cause, may_pass ? "Check the network and run again." : reply.remedy);
}

void RegistrySession::avoid(const std::string& repository) {
    const std::lock_guard lock(mutex_);
    avoided_.insert(repository);
}

bool RegistrySession::avoids(const std::string& repository) {
    const std::lock_guard lock(mutex_);
    return repository == endpoint_.repository() || avoided_.contains(repository);
}

}  // namespace ingot
