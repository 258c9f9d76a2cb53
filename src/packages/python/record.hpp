#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::packages {

struct RecordRow {
    std::string path;
    std::uint64_t size = 0;
};

/// The files that a project's RECORD lists. It is CSV, in which only the path can hold a comma.
std::vector<RecordRow> parse_record(std::string_view text);

}  // namespace ingot::packages
