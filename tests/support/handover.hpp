#pragma once

#include <atomic>
#include <utility>

namespace ingot::test {

/// A test shares variables with its servers' hooks, which run only while it waits for a reply or a
/// child process. Holding one of these around each makes that order one that C++ and
/// ThreadSanitizer know.
class Handover {
public:
    Handover() { ++count_; }
    Handover(const Handover&) = delete;
    Handover& operator=(const Handover&) = delete;
    ~Handover() { ++count_; }

private:
    static inline std::atomic<unsigned> count_;
};

/// Sets a variable that a running server's hook reads.
template <typename Variable, typename Given>
void hand_over(Variable& variable, Given value) {
    const Handover handover;
    variable = std::move(value);
}

}  // namespace ingot::test
