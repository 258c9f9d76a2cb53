#pragma once

#include <deque>
#include <thread>

#include "base/file.hpp"
#include "base/text.hpp"

namespace ingot {

/// Follows the file that a job writes to, on a thread of its own.
class JobLog {
public:
    /// Empties the file. `show` receives each line, with `secret` (if any) blotted out.
    JobLog(const fs::path& path, std::string secret, Sink show);

    /// Reads what is left, once the job has ended. Returns the last few lines.
    Strings finish();

private:
    void read_on();
    void take_line(std::string_view line);

    File file_;
    std::string secret_;
    Sink show_;
    std::string partial_;
    std::deque<std::string> last_;
    std::jthread reader_;
};

}  // namespace ingot
