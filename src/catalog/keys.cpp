#include "catalog/keys.hpp"

#include "catalog/embedded.hpp"

namespace ingot {

std::string distribution_keyring(std::string_view distribution) {
    return std::string(embedded_file("data/keys/" + std::string(distribution) + ".pgp"));
}

}  // namespace ingot
