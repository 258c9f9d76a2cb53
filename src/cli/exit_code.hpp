#pragma once

#include <functional>

#include "cli/terminal.hpp"

namespace ingot {

/// What `work` returns; or, if it throws, the exit code of the error, which is printed.
inline int report_errors(const std::function<int()>& work) {
    try {
        return work();
    } catch (const Error& error) {
        print_error(error);
        return error.exit_code();
    } catch (const std::exception& cause) {
        const WorkError error(cause.what());
        print_error(error);
        return error.exit_code();
    }
}

}  // namespace ingot
