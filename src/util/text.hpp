#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "util/error.hpp"

namespace ingot::inline util {

using Strings = std::vector<std::string>;

/// The pieces between separators, empty ones included.
Strings split(std::string_view text, char separator);
/// The runs of characters between white space.
Strings split_words(std::string_view text);
/// The lines, without their newlines. A final newline starts no further line.
Strings split_lines(std::string_view text);
std::string join(const Strings& pieces, std::string_view separator);
std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);
std::string replace_all(std::string text, std::string_view from, std::string_view to);

/// The value of a whole string of decimal digits.
std::optional<std::uint64_t> parse_unsigned(std::string_view text);

/// Shell-style match in which `*` also matches `/`. ksh's `!(...)` and `@(...)` work.
bool glob_match(const std::string& pattern, const std::string& text);

/// Up to `most` candidates that `word` could be a misspelling of, with the closest first.
Strings nearest(std::string_view word, const Strings& candidates, std::size_t most = 1);

template <typename Range, typename Item>
bool contains(const Range& range, const Item& item) {
    return std::ranges::find(range, item) != std::ranges::end(range);
}

/// Such as "1 file" or "2 files".
std::string format_count(std::size_t count, std::string_view noun);

/// Such as "1.5 GiB".
std::string format_bytes(std::uint64_t bytes);
/// Seconds since 1970 as RFC 3339 in UTC, such as "2026-01-31T12:00:00Z".
std::string format_time(std::int64_t seconds);
/// The day of such a time, such as "2026-01-31".
std::string format_day(std::int64_t seconds);

/// The lowest `width` bytes of a number, the lowest first.
std::string to_little_endian(std::uint64_t number, std::size_t width);
std::uint64_t from_little_endian(std::string_view bytes);

/// The text without the UTF-8 byte order mark that some editors put first.
std::string_view without_bom(std::string_view text);

/// The text of a file as an editor saved it, without a byte order mark and with LF line endings.
std::string normalize_text(std::string_view text);

/// Whether `text` is not empty, and holds only ASCII letters, digits and characters of `others`.
bool made_of(std::string_view text, std::string_view others);

bool starts_with_any(std::string_view text, std::string_view characters);

/// Quotes text as one word of a shell command. It adds no backslash, because Apptainer's built-in
/// shell would keep that in an exported value.
std::string shell_quoted(const std::string& text);

/// A remedy that suggests the candidate nearest to `word`, or `otherwise` if none is near.
std::string did_you_mean(std::string_view word, const Strings& candidates,
                         const std::string& otherwise = {});

/// A remedy that lists all the valid choices.
std::string use_one_of(const Strings& choices);

template <typename Map>
Strings keys_of(const Map& map) {
    Strings keys;
    for (const auto& entry : map) keys.emplace_back(entry.first);
    return keys;
}

/// The first text that a map or multimap holds under `key`; empty if it holds none.
template <typename Map>
std::string value_or_empty(const Map& map, const std::string& key) {
    const auto [first, last] = map.equal_range(key);
    return first == last ? "" : first->second;
}

/// The value of each unit, by its name in lower case.
using Units = std::map<std::string, double>;

/// Parses a number and a unit, such as "1.5 GiB". Nothing if it is malformed or too large.
std::optional<std::int64_t> parse_amount(std::string_view text, const Units& units);

/// The bytes in a size such as "20GiB", or "0". `what` names the flag or key in the error.
std::uint64_t parse_size(std::string_view text, std::string_view what, const Origin& origin = {});

}  // namespace ingot::inline util
