#pragma once

#include <sys/utsname.h>

#include <string>

#include "base/file.hpp"

namespace ingot {

/// Answers two system calls for the descendants of this process, whose results would make images
/// differ: uname(2), and the getrandom(2) that seeds the hashes of Python's byte-compiler. Before
/// Python 3.11 that seed orders the sets in a .pyc file, and Debian compiles with `python -E`,
/// which ignores PYTHONHASHSEED. The process must make neither call itself afterwards.
class CallMask {
public:
    /// Masks nothing if `release` is empty, or if a container manager holds the one seccomp
    /// listener that Linux allows. An emulator passes both calls on, and adds its own machine name.
    CallMask(const std::string& release, bool emulated);

    /// Readable when a call waits for `answer`; negative when nothing is masked.
    [[nodiscard]] int descriptor() const { return listener_.descriptor(); }
    void answer();

private:
    utsname shown_{};
    bool emulated_;
    File listener_;
};

}  // namespace ingot
