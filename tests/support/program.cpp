#include "support/program.hpp"

namespace ingot::test {

fs::path ingot_program() {
    return INGOT_PROGRAM;
}

fs::path source_directory() {
    return INGOT_SOURCE_DIR;
}

}  // namespace ingot::test
