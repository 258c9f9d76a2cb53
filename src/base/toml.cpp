#include "base/toml.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>

namespace ingot {
namespace {

class Converter {
public:
    Converter(std::string_view text, std::string file) : text_(text), file_(std::move(file)) {
        if (text_.starts_with("\xEF\xBB\xBF")) text_.remove_prefix(3);
    }

    [[nodiscard]] Origin origin(const toml::source_region& region) const {
        return {file_, static_cast<int>(region.begin.line), static_cast<int>(region.begin.column)};
    }

    /// An entry of a table has the origin of its key.
    [[nodiscard]] Value convert(const toml::node& node, const toml::source_region& place) const {
        Value value;
        if (const auto* table = node.as_table()) {
            value = Value::Table();
            for (const auto& [key, item] : *table) {
                value.table().emplace(key.str(), convert(item, key.source()));
            }
        } else if (const auto* array = node.as_array()) {
            value = Value::Array();
            for (const auto& item : *array) value.array().push_back(convert(item, item.source()));
        } else if (const auto* text = node.as_string()) {
            value = text->get();
        } else if (const auto* flag = node.as_boolean()) {
            value = flag->get();
        } else if (const auto* number = node.as_integer()) {
            value = number->get();
        } else {
            value = spelling(node.source());
        }
        value.origin = origin(place);
        return value;
    }

private:
    /// The text of a one-line ASCII value. Columns count code points.
    [[nodiscard]] std::string spelling(const toml::source_region& region) const {
        std::size_t at = 0;
        for (unsigned line = 1; line < region.begin.line; ++line) at = text_.find('\n', at) + 1;
        for (unsigned column = 1; column < region.begin.column; ++column) {
            do {
                ++at;
            } while ((text_[at] & 0xC0) == 0x80);
        }
        return std::string(trim(text_.substr(at, text_.find_first_of(",]}#\n", at) - at)));
    }

    std::string_view text_;
    std::string file_;
};

std::string basic_string(std::string_view text) {
    std::string result = "\"";
    for (const char c : text) {
        if (c == '"' || c == '\\') {
            result += {'\\', c};
        } else if (c == '\n') {
            result += "\\n";
        } else if (std::iscntrl(static_cast<unsigned char>(c)) != 0) {
            result += fmt::format("\\u{:04X}", static_cast<int>(c));
        } else {
            result += c;
        }
    }
    return result + '"';
}

}  // namespace

Value parse_toml(std::string_view text, const std::string& file) {
    const Converter converter(text, file);
    try {
        return converter.convert(toml::parse(text), {});
    } catch (const toml::parse_error& error) {
        throw InputError(converter.origin(error.source()),
                         fmt::format("not valid TOML: {}", error.description()),
                         "Correct that line. The file must be UTF-8, with straight quotes.");
    }
}

std::string to_inline_toml(const Value& value) {
    if (value.is<bool>()) return value.boolean() ? "true" : "false";
    if (value.is<std::int64_t>()) return std::to_string(value.integer());
    if (value.is<std::string>()) return basic_string(value.string());
    Strings items;
    if (value.is<Value::Array>()) {
        for (const Value& item : value.array()) items.push_back(to_inline_toml(item));
        return "[" + join(items, ", ") + "]";
    }
    for (const auto& [key, item] : value.table()) {
        items.push_back(to_toml_key(key) + " = " + to_inline_toml(item));
    }
    return items.empty() ? "{}" : "{ " + join(items, ", ") + " }";
}

std::string to_toml_key(const std::string& key) {
    const auto bare = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; };
    return !key.empty() && std::all_of(key.begin(), key.end(), bare) ? key : basic_string(key);
}

}  // namespace ingot
