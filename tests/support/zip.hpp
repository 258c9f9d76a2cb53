#pragma once

#include "support/archives.hpp"

namespace ingot::test {

/// As `tar_bytes`.
std::string zip_bytes(const std::vector<Member>& members);

}  // namespace ingot::test
