#pragma once

#include "base/file.hpp"

namespace ingot::test {

/// The `ingot` program under test.
fs::path ingot_program();
/// The top of the source tree.
fs::path source_directory();

}  // namespace ingot::test
