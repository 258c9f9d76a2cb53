#include <fmt/core.h>

#include <cstdint>
#include <cstdlib>
#include <span>

#include "fuzz/targets.hpp"

namespace {

ingot::test::FuzzTarget chosen_target = nullptr;

}  // namespace

/// libFuzzer leaves flags with two dashes to the target.
extern "C" int LLVMFuzzerInitialize(const int* count, char*** words) {
    for (const auto& [name, target] : ingot::test::fuzz_targets()) {
        for (const char* word : std::span(*words, *count)) {
            if (word == "--target=" + name) chosen_target = target;
        }
    }
    if (chosen_target != nullptr) return 0;
    fmt::print(stderr, "Give --target=NAME, with the name of a folder in tests/fuzz/seeds.\n");
    std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    chosen_target({data, data + size});
    return 0;
}
