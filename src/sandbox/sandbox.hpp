#pragma once

#include "sandbox/job.hpp"

namespace ingot {

/// Runs jobs, one at a time, for a process that has many threads. Constructing it calls
/// `enter_namespaces` and forks the small process that launches the jobs, so it must come before
/// any thread is started and before the store is opened.
class Sandbox {
public:
    Sandbox();
    Sandbox(const Sandbox&) = delete;
    Sandbox& operator=(const Sandbox&) = delete;
    ~Sandbox();

    Outcome run(const Job& job);

private:
    File channel_;
    pid_t launcher_ = 0;
};

}  // namespace ingot
