#include "support/api_server.hpp"

#include <httplib.h>
#include <unistd.h>

#include <mutex>
#include <thread>

#include "support/handover.hpp"
#include "util/error.hpp"
#include "util/text.hpp"

namespace ingot::test {

std::string ApiRequest::header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
}

struct ApiServer::State {
    Handler handler;
    httplib::Server server;
    int port = 0;
    std::thread listener;
    std::mutex mutex;
    std::vector<ApiRequest> log;

    void handle(const httplib::Request& received, httplib::Response& response) {
        // Ranges are the handler's business.
        const_cast<httplib::Request&>(received).ranges.clear();
        ApiRequest request{received.method, received.target, received.params, {}, received.body};
        for (const auto& [name, value] : received.headers) request.headers[to_lower(name)] = value;
        const Handover handover;
        const std::lock_guard lock(mutex);
        const ApiReply reply = handler(request);
        log.push_back(std::move(request));
        response.status = reply.status;
        response.body = reply.body;
        for (const auto& [name, value] : reply.headers) response.set_header(name, value);
    }
};

ApiServer::ApiServer(Handler handler) : state_(std::make_unique<State>()) {
    state_->handler = std::move(handler);
    httplib::Server& server = state_->server;
    const httplib::Server::Handler handle = [this](const auto& request, auto& response) {
        state_->handle(request, response);
    };
    server.Get(".*", handle).Post(".*", handle).Put(".*", handle).Delete(".*", handle);
    server.set_tcp_nodelay(true).set_keep_alive_max_count(1);
    state_->port = checked(server.bind_to_any_port("127.0.0.1"), "listen on", "loopback");
    state_->listener = std::thread([&server] { server.listen_after_bind(); });
    // Stopping has no effect until it runs.
    while (!server.is_running()) usleep(200);
}

ApiServer::~ApiServer() {
    state_->server.stop();
    state_->listener.join();
}

std::string ApiServer::host() const {
    return "127.0.0.1:" + std::to_string(state_->port);
}

std::vector<ApiRequest> ApiServer::requests() const {
    const std::lock_guard lock(state_->mutex);
    return state_->log;
}

ApiReply pass_on(const ApiRequest& request, int port) {
    httplib::Request onward;
    onward.method = request.method;
    onward.path = request.target;
    onward.body = request.body;
    for (const char* name : {"host", "accept", "authorization", "content-type", "range"}) {
        if (request.headers.contains(name)) onward.set_header(name, request.header(name));
    }
    httplib::Client client("127.0.0.1", port);
    client.set_url_encode(false);
    const httplib::Result result = client.send(onward);
    if (!result) return {.status = 502};
    ApiReply reply{.status = result->status, .body = result->body};
    for (const auto& [name, value] : result->headers) {
        if (name != "Content-Length" && name != "Transfer-Encoding") reply.headers[name] = value;
    }
    return reply;
}

}  // namespace ingot::test
