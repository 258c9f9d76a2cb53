#pragma once

#include "manifest/package_entry.hpp"

namespace ingot {

using Sources = std::map<std::string, SourceSpec>;

Sources decode_sources(const Value& document, const std::string& arch);

/// Takes what `syntax::reference` gave. Throws an InputError when it names an unknown source.
Reference decode_reference(const Value& text, const Sources& sources);

/// Sees to it that `sources` has the file of a loose deb, or throws an InputError.
void add_deb_source(const PackageEntry& entry, Sources& sources);

}  // namespace ingot
