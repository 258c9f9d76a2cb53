#pragma once

#include <termios.h>

#include "util/file.hpp"

namespace ingot::sandbox {

/// A pseudo-terminal of the container's own, joined to the caller's terminal. With it a command has
/// job control, and cannot reach the caller's terminal itself.
class JobTerminal {
public:
    /// Whether the standard input and output are a terminal.
    static bool is_wanted();

    /// Make it inside the container. The caller's terminal is raw while it lives.
    JobTerminal();
    JobTerminal(const JobTerminal&) = delete;
    JobTerminal& operator=(const JobTerminal&) = delete;
    /// Shows what the command has left to show.
    ~JobTerminal();

    /// In the command's process: makes this its controlling terminal, which `uid` then owns.
    void attach(uid_t uid) const;

    /// It is readable when `pass_output` has something to do.
    [[nodiscard]] int descriptor() const { return master_.descriptor(); }
    /// False once the caller's input has ended.
    bool pass_input();
    /// Returns whether it passed anything.
    bool pass_output();
    void copy_size() const;

    /// What was typed and has yet to fit into the terminal.
    [[nodiscard]] bool has_pending_input() const { return !pending_.empty(); }

private:
    File master_;
    File slave_;
    termios usual_{};
    std::string pending_;
};

}  // namespace ingot::sandbox
