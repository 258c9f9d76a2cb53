#pragma once

#include <string>
#include <string_view>

namespace ingot {

/// The binary OpenPGP keyring that signs a distribution's archives. Throws for an unknown one.
std::string distribution_keyring(std::string_view distribution);

}  // namespace ingot
