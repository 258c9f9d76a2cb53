#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace ingot::test {

struct ApiRequest {
    std::string method;
    /// The path and the query, as they were sent.
    std::string target;
    /// Of the query or the form, unescaped.
    std::multimap<std::string, std::string> parameters;
    /// By lower-case name.
    std::map<std::string, std::string> headers;
    std::string body;

    /// Empty when it wasn't sent.
    [[nodiscard]] std::string header(const std::string& name) const;
};

struct ApiReply {
    int status = 200;
    std::string body;
    std::map<std::string, std::string> headers;
};

/// Answers plain http requests of any method on a free loopback port, one at a time.
class ApiServer {
public:
    using Handler = std::function<ApiReply(const ApiRequest&)>;

    explicit ApiServer(Handler handler);
    ~ApiServer();

    /// "127.0.0.1:PORT".
    [[nodiscard]] std::string host() const;
    [[nodiscard]] std::string url() const { return "http://" + host(); }
    [[nodiscard]] std::vector<ApiRequest> requests() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

/// What a plain http server on a loopback port answers. The request keeps its Host header.
ApiReply pass_on(const ApiRequest& request, int port);

}  // namespace ingot::test
