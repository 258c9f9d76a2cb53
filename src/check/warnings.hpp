#pragma once

#include "assemble/assemble.hpp"

namespace ingot {

/// Warns of paths in `[env]` that are not in the image.
void report_missing_env_paths(const Image& image, const BuildInput& input);

/// Warns of libraries that the loader will not find for the programs and libraries that `[files]`
/// and hooks wrote. No other file is searched for them.
void report_missing_libraries(const Image& image, const BuildInput& input);

inline void report_warnings(const Image& image, const BuildInput& input) {
    report_missing_env_paths(image, input);
    report_missing_libraries(image, input);
}

}  // namespace ingot
