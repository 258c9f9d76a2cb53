#include "sandbox/kernel_mask.hpp"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cstring>

#include "base/error.hpp"

namespace ingot {
namespace {

#if defined(__x86_64__)
constexpr unsigned native_calls = AUDIT_ARCH_X86_64;
#elif defined(__aarch64__)
constexpr unsigned native_calls = AUDIT_ARCH_AARCH64;
#else
#error "ingot builds on amd64 and arm64 hosts"
#endif

void overwrite(std::span<char> field, std::string_view text) {
    std::fill(field.begin(), field.end(), '\0');
    text.copy(field.data(), field.size() - 1);
}

}  // namespace

KernelMask::KernelMask(const std::string& release) {
    if (release.empty()) return;
    checked(uname(&shown_), "read the kernel's name");
    overwrite(shown_.release, release);
    overwrite(shown_.version, "#1 SMP");
    overwrite(shown_.domainname, "(none)");

    std::array<sock_filter, 6> code = {{
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, arch)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, native_calls, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_uname, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    }};
    const sock_fprog program{code.size(), code.data()};
    const long listener =
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program);
    if (listener < 0 && errno == EBUSY) return;
    listener_ = {static_cast<int>(checked(listener, "install a seccomp filter")), "seccomp"};
}

void KernelMask::answer() {
    // Each request fails only if the caller was killed meanwhile.
    seccomp_notif call{};
    if (ioctl(descriptor(), SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) return;
    const iovec from{&shown_, sizeof shown_};
    const iovec to{std::bit_cast<void*>(call.data.args[0]), sizeof shown_};
    seccomp_notif_resp reply{.id = call.id};
    if (process_vm_writev(static_cast<pid_t>(call.pid), &from, 1, &to, 1, 0) < 0) {
        reply.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    }
    ioctl(descriptor(), SECCOMP_IOCTL_NOTIF_SEND, &reply);
}

}  // namespace ingot
