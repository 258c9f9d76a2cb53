#pragma once

#include <string>
#include <utility>
#include <vector>

#include "model/forward.hpp"
#include "model/manifest/requests.hpp"

namespace ingot::inline model {

/// References under the manifest's keys, such as `hooks.setup.inputs.script`.
using KeyedReferences = std::vector<std::pair<std::string, Reference>>;

/// What an image or a stage's root reads as files: Python projects, `[files]` and hooks' inputs.
KeyedReferences keyed_references(const Manifest& manifest);

/// Those of its root, with its inputs and patches.
KeyedReferences keyed_references(const Stage& stage);

/// Every reference of an image or of a stage's root, including loose debs and repository keys. The
/// references of an image's stages are left out.
std::vector<Reference> references_of(const Manifest& manifest, bool with_tests = true);

/// Those of its root, with its inputs and patches.
std::vector<Reference> references_of(const Stage& stage);

}  // namespace ingot::inline model
