#include <gmock/gmock.h>

#include "fuzz/targets.hpp"
#include "support/program.hpp"

namespace ingot::test {
namespace {

/// A seed named refused-* once broke a parser. Every other one is valid input for one at least.
TEST(FuzzSeeds, AreTakenOrRefusedWithAnError) {
    const fs::path seeds = source_directory() / "tests/fuzz/seeds";
    ASSERT_EQ(list_directory(seeds).size(), fuzz_targets().size());
    for (const auto& [name, target] : fuzz_targets()) {
        for (const std::string& seed : list_directory(seeds / name)) {
            const int takers = target(read_file(seeds / name / seed));
            EXPECT_TRUE(takers > 0 || seed.starts_with("refused-")) << name << '/' << seed;
        }
    }
}

}  // namespace
}  // namespace ingot::test
