#include "sandbox/relay.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <future>
#include <list>
#include <mutex>
#include <thread>

#include "sandbox/channel.hpp"
#include "util/error.hpp"

namespace ingot::sandbox {
namespace {

/// How long connections may outlive their job.
constexpr unsigned seconds_to_drain = 3;

File connect_onward(const Forward& forward) {
    const addrinfo wanted{.ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    // A URL has an IPv6 address in brackets.
    const std::string host = replace_all(replace_all(forward.host, "[", ""), "]", "");
    const std::string port = std::to_string(forward.host_port);
    if (const int failure = getaddrinfo(host.c_str(), port.c_str(), &wanted, &found)) {
        throw WorkError(fmt::format("cannot find {}: {}", host, gai_strerror(failure)));
    }
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses(found, freeaddrinfo);
    int failure = 0;
    for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
        File server(socket(each->ai_family, SOCK_STREAM, 0), host);
        if (connect(server.descriptor(), each->ai_addr, each->ai_addrlen) == 0) return server;
        failure = errno;
    }
    errno = failure;
    throw_errno("connect to", forward.host + ':' + port);
}

/// The peer then sees a reset when the socket closes, and cannot take a part for the whole.
void break_off(const File& socket) {
    const linger at_once{.l_onoff = 1, .l_linger = 0};
    setsockopt(socket.descriptor(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
    shutdown(socket.descriptor(), SHUT_RD);
}

/// Copies one direction to its end. Writes block, so a slow reader holds the writer back.
void pump(const File& from, const File& to) {
    // The sender has chosen its packets, and a second wait for more would only add delay.
    const int on = 1;
    setsockopt(to.descriptor(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    std::vector<char> buffer(std::size_t{64} * 1024);
    ssize_t got = 0;
    while ((got = recv(from.descriptor(), buffer.data(), buffer.size(), 0)) > 0) {
        try {
            to.write({buffer.data(), static_cast<std::size_t>(got)});
        } catch (const WorkError&) {
            // What `to` said before it hung up is still for the other direction to deliver.
            return break_off(from);
        }
    }
    if (got < 0) return break_off(to);
    shutdown(to.descriptor(), SHUT_WR);
}

/// A listener in the job, and where its connections go.
struct Route {
    Route(Forward to, File from) : forward(std::move(to)), listener(std::move(from)) {}

    Forward forward;
    File listener;
    std::once_flag explained;
};

void carry(const File& client, Route& route, const fs::path& log) {
    try {
        const File server = connect_onward(route.forward);
        const std::jthread replies([&] { pump(server, client); });
        pump(client, server);
    } catch (const std::exception& error) {
        break_off(client);
        // The job itself sees only a reset.
        std::call_once(route.explained, [&] {
            const File output = log.empty() ? File(dup(STDERR_FILENO), "standard error")
                                            : File::open(log, O_WRONLY | O_APPEND);
            output.write(fmt::format("ingot: {}\n", error.what()));
        });
    }
}

/// Returns once the job has ended and every connection has closed.
void relay_connections(const File& channel, const std::vector<Forward>& forwards,
                       const fs::path& log) {
    std::list<Route> routes;
    std::vector<pollfd> events = {{channel.descriptor(), POLLIN}};
    for (const Forward& forward : forwards) {
        const Route& route = routes.emplace_back(forward, receive_file(channel));
        events.push_back({route.listener.descriptor(), POLLIN});
    }
    std::list<std::future<void>> connections;
    while (events.front().revents == 0) {
        checked(TEMP_FAILURE_RETRY(poll(events.data(), events.size(), -1)), "wait");
        connections.remove_if([](const std::future<void>& connection) {
            return connection.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
        });
        for (Route& route : routes) {
            for (int next = 0; (next = accept(route.listener.descriptor(), {}, {})) >= 0;) {
                connections.push_back(std::async(std::launch::async, [next, &route, &log] {
                    carry(File(next, "a connection"), route, log);
                }));
            }
        }
    }
    alarm(seconds_to_drain);
}

[[noreturn]] void become_relay(const File& channel, const std::vector<Forward>& forwards,
                               const fs::path& log) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGALRM, SIG_DFL);
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    try {
        relay_connections(channel, forwards, log);
    } catch (const std::exception&) {
        _exit(1);
    }
    _exit(0);
}

}  // namespace

Relay::Relay(const Job& job) {
    for (const Forward& forward : job.forwards) {
        const auto same = [&](const Forward& other) {
            return std::tie(other.port, other.host, other.host_port) ==
                   std::tie(forward.port, forward.host, forward.host_port);
        };
        if (std::none_of(forwards_.begin(), forwards_.end(), same)) forwards_.push_back(forward);
    }
    if (job.network || forwards_.empty()) return;
    auto [near_end, far_end] = socket_pair("the relay");
    channel_ = std::move(near_end);
    process_ = checked(fork(), "start a process");
    if (process_ == 0) {
        channel_ = {};
        become_relay(far_end, forwards_, job.log);
    }
}

Relay::~Relay() {
    channel_ = {};
    if (process_ > 0) waitpid(process_, nullptr, 0);
}

void Relay::listen() const {
    for (const Forward& forward : forwards_) {
        const std::string name = fmt::format("port {} of the sandbox", forward.port);
        const File listener(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), name);
        const sockaddr_in address{.sin_family = AF_INET,
                                  .sin_port = htons(forward.port),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
        const auto* generic = static_cast<const sockaddr*>(static_cast<const void*>(&address));
        checked(bind(listener.descriptor(), generic, sizeof address), "listen on", name);
        checked(::listen(listener.descriptor(), SOMAXCONN), "listen on", name);
        send_file(channel_, listener);
    }
}

}  // namespace ingot::sandbox
