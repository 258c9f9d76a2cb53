#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/file.hpp"

namespace ingot {

/// The URL of a literal `path` beneath `url`. What `url` already escapes stays as it is.
std::string join_url(std::string_view url, std::string_view path);

/// A URL as it is; a folder, relative to `base`, as a file: URL.
std::string url_or_folder(const std::string& text, const fs::path& base);

/// The file that a file: URL names; nothing for any other URL.
std::optional<fs::path> local_path(std::string_view url);

/// A URL's parts, as they are written.
struct UrlParts {
    /// In lower case.
    std::string scheme;
    /// Without credentials or port.
    std::string host;
    /// With no final slash.
    std::string path;
};
UrlParts parse_url(std::string_view url);

/// The form of a URL that messages may show.
std::string without_credentials(std::string_view url);

}  // namespace ingot
