#pragma once

#include "tree/tree.hpp"

namespace ingot {

/// The OCI layer that turns `lower` into `upper`, whiteouts included. It lists every parent with
/// its true attributes, and all names of a hard-linked file or none.
Tree layer_between(const Tree& lower, const Tree& upper);

/// Throws an InputError if a tree has a name that OCI would read as a whiteout.
void require_no_whiteout_names(const Tree& tree);

}  // namespace ingot
