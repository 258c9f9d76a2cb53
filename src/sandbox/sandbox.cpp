#include "sandbox/sandbox.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <utility>

#include "sandbox/channel.hpp"
#include "sandbox/container.hpp"
#include "sandbox/id_maps.hpp"
#include "util/error.hpp"

namespace ingot::sandbox {
namespace {

void require_allowed(int result, std::string_view action) {
    if (result == 0) return;
    throw WorkError(
        fmt::format("cannot {}: {}", action, std::generic_category().message(errno)),
        "ingot needs user namespaces. On Ubuntu 24.04 and later, run `sudo sysctl "
        "kernel.apparmor_restrict_unprivileged_userns=0` or build as root. Elsewhere, raise the "
        "sysctl user.max_user_namespaces; in Docker, run with --privileged.");
}

void create_mount_namespace() {
    require_allowed(unshare(CLONE_NEWNS), "create a mount namespace");
    require_allowed(mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr),
                    "create a mount namespace");
}

/// Each job arrives on a socket of its own, and gets a process of its own.
[[noreturn]] void serve_jobs(File channel) {
    // Keys pressed in a terminal are for the job or for ingot, and this process ends with ingot.
    std::signal(SIGINT, SIG_IGN);
    std::signal(SIGQUIT, SIG_IGN);
    std::signal(SIGCHLD, SIG_IGN);
    while (true) {
        const File socket = receive_file(channel);
        if (fork() != 0) continue;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        std::signal(SIGCHLD, SIG_DFL);
        channel = {};
        send_text(socket, encode_result(
                              [&] { return run_in_container(decode_job(receive_text(socket))); }));
        _exit(0);
    }
}

/// The helper tries the namespaces first, so that a host that forbids them costs ingot nothing.
[[noreturn]] void be_helper(File channel) {
    try {
        send_text(channel, encode_result([] {
                      require_allowed(unshare(CLONE_NEWUSER), "create a user namespace");
                      create_mount_namespace();
                      return Outcome();
                  }));
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        // Jobs need the workspaces that ingot mounts.
        checked(setns(receive_file(channel).descriptor(), CLONE_NEWNS), "share ingot's mounts");
        serve_jobs(std::move(channel));
    } catch (...) {
        _exit(1);
    }
}

}  // namespace

Sandbox::~Sandbox() {
    stop_helper();
}

void Sandbox::start() {
    if (helper_ != 0 || refusal_) return;
    try {
        start_helper();
    } catch (const WorkError&) {
        refusal_ = std::current_exception();
        stop_helper();
    }
}

void Sandbox::start_helper() {
    auto [near_end, far_end] = socket_pair("the sandbox");
    // Only a process with one thread can enter a user namespace. ThreadSanitizer would start a
    // second one in the child of `fork`.
    helper_ = checked(_Fork(), "start a process");
    if (helper_ == 0) {
        near_end = {};
        be_helper(std::move(far_end));
    }
    far_end = {};
    channel_ = std::move(near_end);
    decode_result(receive_text(channel_));
    map_ids(helper_);
    const File users = File::open(fmt::format("/proc/{}/ns/user", helper_));
    require_allowed(setns(users.descriptor(), CLONE_NEWUSER), "enter a user namespace");
    create_mount_namespace();
    send_file(channel_, File::open("/proc/self/ns/mnt"));
}

void Sandbox::stop_helper() {
    if (helper_ <= 0) return;
    kill(helper_, SIGKILL);
    waitpid(std::exchange(helper_, 0), nullptr, 0);
}

void Sandbox::require() const {
    if (refusal_) std::rethrow_exception(refusal_);
    if (helper_ == 0) throw WorkError("this command did not start the sandbox");
}

Outcome Sandbox::run(const Job& job) {
    require();
    auto [near_end, far_end] = socket_pair("the sandbox");
    {
        const std::scoped_lock lock(mutex_);
        send_file(channel_, std::exchange(far_end, {}));
    }
    send_text(near_end, encode_job(job));
    return decode_result(receive_text(near_end));
}

}  // namespace ingot::sandbox
