#pragma once

#include <set>

#include "registry/authenticator.hpp"

namespace ingot {

/// Requests to one repository: logged in, retried, and turned into errors. Any thread may call it.
class RegistrySession {
public:
    RegistrySession(const ImageReference& reference, Settings settings, Reporter& reporter,
                    const RegistryOptions& options);

    void find_login() { authenticator_.find_login(); }
    /// "/v2/REPOSITORY/" and `rest`.
    [[nodiscard]] std::string path(const std::string& rest) const;

    /// One attempt. `also_reads` is another repository that the request needs, if any.
    HttpReply once(const HttpRequest& request, const std::string& also_reads = {});
    /// Repeats `attempt` while its reply is a passing fault, as often as the settings allow.
    HttpReply patiently(const std::function<HttpReply()>& attempt, const std::stop_token& stop);
    HttpReply send(const HttpRequest& request, const std::string& also_reads = {});

    /// Unless the reply is a success, throws an error that reads "cannot ACTION NAME: ...".
    void require_ok(const HttpReply& reply, const std::string& action);

    /// Remembers that another repository may not be read, so that it is asked only once.
    void avoid(const std::string& repository);
    bool avoids(const std::string& repository);

private:
    Settings settings_;
    Reporter& reporter_;
    std::string name_;
    RegistryEndpoint endpoint_;
    std::string scope_;
    Authenticator authenticator_{endpoint_};
    std::mutex mutex_;
    std::set<std::string> avoided_;
};

}  // namespace ingot
