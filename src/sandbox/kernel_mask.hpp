#pragma once

#include <sys/utsname.h>

#include <string>

#include "base/file.hpp"

namespace ingot {

/// Hides the host's kernel version from the descendants of this process, by answering their
/// uname(2) calls for the kernel. The process must not call uname itself afterwards.
class KernelMask {
public:
    /// Masks nothing if `release` is empty, or if a container manager holds the one seccomp
    /// listener that Linux allows.
    explicit KernelMask(const std::string& release);

    /// Readable when a call waits for `answer`; negative when nothing is masked.
    [[nodiscard]] int descriptor() const { return listener_.descriptor(); }
    void answer();

private:
    utsname shown_{};
    File listener_;
};

}  // namespace ingot
