#pragma once

#include "cli/invocation.hpp"

namespace ingot {

/// Prints one entry for each selected image of the manifests. The JSON is a GitHub Actions matrix,
/// which allows no key beside `include`.
void print_image_list(const Invocation& invocation, const Strings& manifests);

/// The folder for the index that `image` is a part of: the one above its own. Empty if its variant
/// has one architecture, or if `--output` names the image's own folder. The arguments are those of
/// `output_folder`.
fs::path index_folder(const Project& project, const Manifest& image, const std::string& chosen,
                      std::size_t images_selected);

}  // namespace ingot
