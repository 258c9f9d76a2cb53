#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "util/error.hpp"
#include "util/text.hpp"

namespace ingot::inline util {

/// A TOML or JSON value that remembers where it was written.
class Value {
public:
    using Array = std::vector<Value>;
    using Table = std::map<std::string, Value, std::less<>>;

    Value() = default;
    Value(bool flag) : data_(flag) {}
    template <std::integral Integer>
    Value(Integer number) : data_(static_cast<std::int64_t>(number)) {}
    Value(const char* text) : data_(std::string(text)) {}
    Value(std::string text) : data_(std::move(text)) {}
    Value(const Strings& texts) : data_(Array(texts.begin(), texts.end())) {}
    Value(Array items) : data_(std::move(items)) {}
    Value(Table entries) : data_(std::move(entries)) {}

    template <typename Type>
    [[nodiscard]] bool is() const {
        return std::holds_alternative<Type>(data_);
    }
    /// For messages, such as "a string".
    [[nodiscard]] std::string_view type_name() const;

    // Each of these throws an InputError at `origin` when the value has another type.
    [[nodiscard]] bool boolean() const;
    [[nodiscard]] std::int64_t integer() const;
    [[nodiscard]] const std::string& string() const;
    [[nodiscard]] Strings strings() const;
    [[nodiscard]] const Array& array() const;
    [[nodiscard]] const Table& table() const;
    Array& array();
    Table& table();

    /// A table's entry, or null.
    [[nodiscard]] const Value* find(std::string_view key) const;
    /// A table's entry; throws an InputError when it is missing.
    [[nodiscard]] const Value& at(std::string_view key) const;

    // These read an optional entry of a table. One that is missing or null gives the default.
    [[nodiscard]] const Table& entries(std::string_view key) const;
    [[nodiscard]] std::span<const Value> items(std::string_view key) const;
    [[nodiscard]] Strings texts(std::string_view key) const;
    [[nodiscard]] std::string text_or(std::string_view key,
                                      const std::string& otherwise = {}) const;
    [[nodiscard]] bool flag_or(std::string_view key, bool otherwise) const;

    Origin origin;

private:
    template <typename Type>
    const Type& expect(std::string_view wanted) const;

    std::variant<std::monostate, bool, std::int64_t, std::string, Array, Table> data_;
};

inline Value with_origin(Value value, const Origin& origin) {
    value.origin = origin;
    return value;
}

/// JSON reports write null for an empty text.
inline Value or_null(const std::string& text) {
    return text.empty() ? Value() : text;
}

/// An entry that a table must have. `kind` and `name`, such as "user" and "app", are for the error.
const Value& required_key(const Value& table, std::string_view key, std::string_view kind,
                          const std::string& name);

}  // namespace ingot::inline util
