#pragma once

#include <atomic>

namespace ingot::test {

/// A test shares variables with its servers' hooks, which run only while its child process does.
/// Holding one of these around each makes that order one that C++ and ThreadSanitizer know.
class Handover {
public:
    Handover() { ++count_; }
    Handover(const Handover&) = delete;
    Handover& operator=(const Handover&) = delete;
    ~Handover() { ++count_; }

private:
    static inline std::atomic<unsigned> count_;
};

}  // namespace ingot::test
