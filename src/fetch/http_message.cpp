#include "fetch/http_message.hpp"

#include <algorithm>
#include <condition_variable>

namespace ingot {

void pause_before_retry(unsigned failures, std::int64_t asked_seconds,
                        const std::stop_token& stop) {
    const std::int64_t milliseconds = std::max(std::int64_t{125} << std::min(failures, 8U),
                                               std::min<std::int64_t>(asked_seconds, 60) * 1000);
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, stop, std::chrono::milliseconds(milliseconds),
                                           [] { return false; });
}

}  // namespace ingot
