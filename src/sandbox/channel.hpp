#pragma once

#include <array>
#include <string>
#include <string_view>

#include "util/file.hpp"

namespace ingot::sandbox {

/// The two ends of a channel between processes. Messages call each end by `name`.
std::array<File, 2> socket_pair(const std::string& name);

void send_text(const File& channel, std::string_view message);
/// Empty when the other side has gone.
std::string receive_text(const File& channel);

void send_file(const File& channel, const File& file);
/// Throws a WorkError when the other side has gone.
File receive_file(const File& channel);

}  // namespace ingot::sandbox
