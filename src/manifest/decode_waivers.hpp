#pragma once

#include "manifest/manifest.hpp"

namespace ingot {

/// Whether an id has the form of a security advisory's, such as CVE-2024-3094 or USN-6696-1.
bool is_advisory(const std::string& id);

/// Throws an InputError for an id that is neither in data/rules.toml nor an advisory's.
std::map<std::string, Waiver> decode_waivers(const Value& document);

}  // namespace ingot
