#include <fmt/core.h>

#include "audit/report_parts.hpp"
#include "audit/reports.hpp"
#include "base/file.hpp"

namespace ingot {
namespace {

/// In a SARIF message, brackets would start a link and braces a placeholder.
Value sarif_message(std::string_view text) {
    std::string escaped;
    for (const char c : inert_line(text)) {
        if (c == '[' || c == ']' || c == '\\') escaped += '\\';
        if (c == '{' || c == '}') escaped += c;
        escaped += c;
    }
    return Value::Table{{"text", escaped}};
}

/// Relative where the file is under the current folder, as code hosts want it.
std::string sarif_uri(const fs::path& file) {
    fs::path path = file.lexically_normal();
    const fs::path inside = path.lexically_relative(fs::current_path());
    if (!inside.empty() && *inside.begin() != "..") path = inside;
    std::string uri = path.is_absolute() ? "file://" : "";
    for (const char c : path.native()) {
        const auto byte = static_cast<unsigned char>(c);
        const bool plain = std::isalnum(byte) != 0 || c == '/' || c == '.' || c == '-' || c == '_';
        uri += plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
    }
    return uri;
}

/// `identity` tells the result from the others of its rule, and lasts across versions.
Value::Table sarif_result(const Audit& audit, const std::string& rule, const char* level,
                          const std::string& text, const std::string& identity) {
    const Value place =
        Value::Table{{"artifactLocation", Value::Table{{"uri", sarif_uri(audit.file)}}},
                     {"region", Value::Table{{"startLine", 1}}}};
    const std::string& label = audit.inventory.label;
    const Digest print = CacheKey(rule).add("image", label).add("what", identity).digest();
    return {{"ruleId", rule},
            {"level", level},
            {"message", sarif_message(fmt::format("{}: {}", label, text))},
            {"locations", Value::Array{Value(Value::Table{{"physicalLocation", place}})}},
            {"partialFingerprints", Value::Table{{"ingot/v1", print.hex()}}}};
}

Value sarif_rule(const AuditFinding& finding) {
    constexpr std::array titles = {"A known vulnerability", "A newer version exists",
                                   "The pinned version is withdrawn or no longer listed",
                                   "The release is past its end of life",
                                   "A repository's key has expired or soon will"};
    // GitHub reads a severity from a number in CVSS's range; each is the least of its band.
    constexpr std::array scores = {"", "0.1", "0.1", "4.0", "7.0", "9.0"};
    const bool is_flaw = finding.kind == AuditFinding::Kind::vulnerability;
    const std::string title = is_flaw && !finding.summary.empty()
                                  ? finding.summary
                                  : titles.at(static_cast<std::size_t>(finding.kind));
    Value::Table rule{{"id", finding.id}, {"shortDescription", sarif_message(title)}};
    if (is_web_link(finding.url)) rule["helpUri"] = finding.url;
    Value::Table properties{{"tags", Strings{is_flaw ? "security" : "maintenance"}}};
    if (is_flaw && finding.severity != AuditFinding::Severity::unknown) {
        properties["security-severity"] = scores.at(static_cast<std::size_t>(finding.severity));
    }
    rule["properties"] = properties;
    return rule;
}

Value sarif_finding(const Audit& audit, const AuditFinding& finding) {
    std::string text = finding_subject(finding);
    if (!finding.summary.empty()) text += ": " + finding.summary;
    Value::Table result =
        sarif_result(audit, finding.id, finding.fails ? "error" : "warning", text,
                     fmt::format("{} {}", finding.package, join(finding.items, " ")));
    result["properties"] = Value::Table{{"severity", std::string(name_of(finding.severity))},
                                        {"items", finding.items},
                                        {"aliases", finding.aliases}};
    // SARIF wants this array on all of a run's results or on none.
    Value::Array suppressions;
    if (!finding.waived.empty()) {
        suppressions.emplace_back(Value::Table{
            {"kind", "external"}, {"status", "accepted"}, {"justification", finding.waived}});
    }
    result["suppressions"] = suppressions;
    return result;
}

Value sarif_gap(const Audit& audit, const NotAssessed& gap) {
    std::string text = "not assessed: " + gap.reason;
    if (!gap.items.empty()) text += fmt::format(" ({})", join(gap.items, ", "));
    Value::Table result = sarif_result(audit, "not-assessed", "note", text, gap.reason);
    result["properties"] = Value::Table{{"items", gap.items}};
    result["suppressions"] = Value::Array();
    return result;
}

}  // namespace

Value audit_sarif(const std::vector<Audit>& audits, std::string_view ingot_version) {
    Value::Table by_id;
    Value::Array results, rules;
    for (const Audit& audit : audits) {
        for (const AuditFinding* finding : ranked_findings(audit)) {
            by_id.emplace(finding->id, sarif_rule(*finding));
            results.push_back(sarif_finding(audit, *finding));
        }
        for (const NotAssessed& gap : audit.not_assessed) {
            by_id["not-assessed"] =
                Value::Table{{"id", "not-assessed"},
                             {"shortDescription", sarif_message("No current data covers this")}};
            results.push_back(sarif_gap(audit, gap));
        }
    }
    for (const auto& [id, rule] : by_id) rules.push_back(rule);
    const Value driver =
        Value::Table{{"name", "ingot"}, {"version", std::string(ingot_version)}, {"rules", rules}};
    const Value run =
        Value::Table{{"tool", Value::Table{{"driver", driver}}}, {"results", results}};
    return Value::Table{{"$schema",
                         "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/"
                         "sarif-schema-2.1.0.json"},
                        {"version", "2.1.0"},
                        {"runs", Value::Array{run}}};
}

}  // namespace ingot
