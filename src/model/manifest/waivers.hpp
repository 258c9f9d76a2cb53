#pragma once

#include <map>

#include "util/value.hpp"

namespace ingot::inline model {

/// One entry of `[waive]`.
struct Waiver {
    std::string reason;
    /// The last day on which it holds, such as "2027-06-30"; may be empty.
    std::string until;
    Origin origin;
    /// If there are any, it holds only for these packages, and with a `version` only at that.
    Strings packages;
    std::string version;

    /// Whether its last day, in UTC, was before `now`.
    [[nodiscard]] bool has_expired(std::int64_t now) const {
        return !until.empty() && until < format_day(now);
    }
};

/// Whether only an audit finds it: an advisory such as CVE-2024-3094 or USN-6696-1, `outdated`,
/// `gone`, `key-expiry`, `license` or `package:NAME`.
bool is_audit_id(const std::string& id);

/// Throws an InputError for an id that is neither in data/rules.toml nor an audit's.
std::map<std::string, Waiver> decode_waivers(const Value& document);

}  // namespace ingot::inline model
