#pragma once

#include "assemble/build_input.hpp"

namespace ingot {

/// Applies `[files]`, the least specific destination first. Links are followed inside the tree
/// alone, so nothing can be written outside it.
void apply_files(Tree& tree, const BuildInput& input);

/// Warns of links from `[files]` that lead nowhere in the finished tree.
void report_dangling_links(const Tree& tree, const BuildInput& input);

}  // namespace ingot
