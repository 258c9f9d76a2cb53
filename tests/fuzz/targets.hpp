#pragma once

#include <map>
#include <string>

namespace ingot::test {

/// Gives the bytes to a family of parsers, and returns how many of them took it. A parser may
/// refuse it with an Error; anything else that it throws is a fault.
using FuzzTarget = int (*)(const std::string& bytes);

/// By the name of their folder in seeds/.
const std::map<std::string, FuzzTarget>& fuzz_targets();

}  // namespace ingot::test
