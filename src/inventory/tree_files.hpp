#pragma once

#include "inventory/image_files.hpp"

namespace ingot {

using ContentReader = std::function<std::string(const Content&)>;

/// The files of a tree whose bytes `reader` gives.
std::unique_ptr<ImageFiles> files_with_reader(std::shared_ptr<const Tree> tree,
                                              ContentReader reader);

/// Whether a directory of this name is one that Python imports installed projects from.
bool is_python_folder_name(std::string_view name);

/// Whether an extended attribute belongs to an image. Security labels are the host's doing.
inline bool is_image_xattr(std::string_view name) {
    return name == "security.capability" ||
           (name.starts_with("user.") && !name.starts_with("user.overlay."));
}

}  // namespace ingot
