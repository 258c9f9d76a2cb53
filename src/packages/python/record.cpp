#include "packages/python/record.hpp"

#include "util/text.hpp"

namespace ingot::packages {

std::vector<RecordRow> parse_record(std::string_view text) {
    std::vector<RecordRow> rows;
    for (const std::string& line : split_lines(text)) {
        Strings cells = split(trim(line), ',');
        if (cells.size() < 3) continue;
        const std::uint64_t size = parse_unsigned(cells.back()).value_or(0);
        cells.resize(cells.size() - 2);
        std::string path = join(cells, ",");
        if (path.starts_with('"'))
            path = replace_all(path.substr(1, path.size() - 2), "\"\"", "\"");
        rows.push_back({std::move(path), size});
    }
    return rows;
}

}  // namespace ingot::packages
