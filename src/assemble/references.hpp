#pragma once

#include "assemble/build_input.hpp"

namespace ingot {

/// What a reference names, as the top-level entries of a tree. All of it is root's.
struct Selection {
    Tree tree;
    /// The reference named one folder, and `tree` is its contents.
    bool is_folder = false;
};

/// Throws an InputError if the reference matches nothing.
Selection select(const Reference& reference, const BuildInput& input);

}  // namespace ingot
