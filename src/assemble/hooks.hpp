#pragma once

#include "assemble/build_input.hpp"
#include "assemble/steps.hpp"

namespace ingot {

/// Runs ldconfig if `[files]` has entries, then each hook in name order, with ldconfig after it.
/// A step whose tree and inputs are unchanged comes from the store.
Tree run_hooks(Tree tree, const BuildInput& input, Steps& steps);

}  // namespace ingot
