#include "audit/reports.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "audit/treemap.hpp"
#include "base/json.hpp"
#include "support/program.hpp"

namespace ingot::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* hostile_markup =
    R"("'></title></svg></td><script>document.title='ran'</script>)"
    R"(<img src=x onerror="document.title='ran'"><marquee>&lt; é)";

/// `text` is in every field that anyone can write.
Audit audit_full_of(const std::string& text) {
    Audit audit{
        .file = "my images/ingot.lock", .not_assessed = {{text, {"vendor", text}}}, .data = {text}};
    audit.inventory = {.label = text,
                       .distribution = text,
                       .release = text,
                       .arch = text,
                       .items = {{.version = text,
                                  .repo = text,
                                  .installed_size = 6000,
                                  .description = text,
                                  .key = text},
                                 {.installed_size = 3000, .description = text, .key = "plain"},
                                 {.installed_size = 1000, .key = "vendor"}}};
    audit.findings = {
        {.id = "CVE-1", .package = "plain", .url = "https://example.org/?a&b", .waived = text},
        {.id = text,
         .aliases = {text},
         .severity = AuditFinding::Severity::high,
         .items = {text},
         .package = text,
         .version = text,
         .fixed = text,
         .summary = text,
         .url = "javascript:document.title='ran'",
         .fails = true},
        {.id = "CVE-2", .url = "https://example.org/" + text}};
    return audit;
}

std::size_t times_in(const std::string& text, std::string_view part) {
    return (text.size() - replace_all(text, part, "").size()) / part.size();
}

void expect_only_own_markup(const std::string& page) {
    for (const char* foreign : {"<script", "<img", "<marquee", "javascript:"}) {
        EXPECT_THAT(page, Not(HasSubstr(foreign)));
    }
    EXPECT_EQ(times_in(page, "href=\"http"), 1U);
    EXPECT_THAT(page, HasSubstr("href=\"https://example.org/?a&amp;b\""));
}

TEST(AuditReports, MarkupStaysTextInThePage) {
    const std::string page = audit_html({audit_full_of(hostile_markup)});
    expect_only_own_markup(page);
    EXPECT_EQ(times_in(page, "<"), times_in(audit_html({audit_full_of("a b")}), "<"));
    EXPECT_THAT(page, HasSubstr("&lt;marquee&gt;&amp;lt; é"));
    EXPECT_THAT(page, HasSubstr("default-src 'none'"));
    EXPECT_THAT(page, HasSubstr(R"(<a href="#i0-0" class="failed">)"));
    EXPECT_THAT(page, HasSubstr(R"(<a href="#i0-2" class="incomplete">)"));
}

TEST(AuditReports, NothingSteersTheTerminal) {
    EXPECT_EQ(audit_text({audit_full_of("a\x1b[2J\r\a\x7f\xc2\x9b\nb\x9b\xc0\x9b é")}),
              audit_text({audit_full_of("a[2J b\uFFFD\uFFFD\uFFFD é")}));
}

TEST(AuditReports, WhatWasNotAssessedIsNeverClean) {
    const auto status = [](const Audit& audit) {
        return std::string(audit_json({audit}).at("audits").array()[0].at("status").string());
    };
    Audit audit;
    EXPECT_EQ(status(audit), "clean");
    EXPECT_THAT(audit_text({audit}), HasSubstr("Clean: "));
    audit.not_assessed = {{"no data", {"a", "b"}}, {"stale data", {"b"}}};
    EXPECT_EQ(status(audit), "incomplete");
    for (const std::string& report : {audit_text({audit}), audit_html({audit})}) {
        EXPECT_THAT(report, HasSubstr("Incomplete: 0 findings in 0 items; 2 items not assessed."));
    }
    audit.findings = {{.fails = true}};
    EXPECT_EQ(status(audit), "failed");
    EXPECT_TRUE(audit_json({Audit(), audit}).at("failed").boolean());
}

TEST(AuditReports, SarifHasLevelsSuppressionsAndNotes) {
    const Value log = parse_json(to_json(audit_sarif({audit_full_of("[a](b) {0}")}, "1")), "log");
    const Value& run = log.at("runs").array().at(0);
    Strings results;
    for (const Value& result : run.at("results").array()) {
        results.push_back(fmt::format("{} {} {}", result.at("ruleId").string(),
                                      result.at("level").string(),
                                      result.at("suppressions").array().size()));
        EXPECT_THAT(to_json(result.at("locations")), HasSubstr("\"my%20images/ingot.lock\""));
        EXPECT_THAT(result.at("message").at("text").string(), HasSubstr(R"(\[a\](b) {{0}})"));
    }
    EXPECT_THAT(results, testing::ElementsAre("[a](b) {0} error 0", "CVE-2 warning 0",
                                              "CVE-1 warning 1", "not-assessed note 0"));
    EXPECT_EQ(run.at("tool").at("driver").at("rules").array().size(), 4U);
    EXPECT_EQ(times_in(to_json(log), "helpUri"), 1U);
}

TEST(AuditReports, TilesFillTheMapInProportionWithoutOverlap) {
    const std::vector<double> weights = {600, 600, 400, 300, 200, 200, 99, 1};
    const std::vector<Tile> tiles = lay_out_treemap(weights, {.width = 60, .height = 40});
    ASSERT_EQ(tiles.size(), weights.size());
    constexpr double slack = 1e-6;
    for (std::size_t i = 0; i < tiles.size(); ++i) {
        const Tile& a = tiles[i];
        EXPECT_NEAR(a.width * a.height, weights[i], slack);
        EXPECT_LE(a.x + a.width, 60 + slack);
        EXPECT_LE(a.y + a.height, 40 + slack);
        for (std::size_t j = 0; j < i; ++j) {
            const Tile& b = tiles[j];
            EXPECT_TRUE(b.x + b.width <= a.x + slack || b.y + b.height <= a.y + slack);
        }
    }
}

/// The DOM that Chromium makes of a page.
std::string dom_in_chromium(const std::string& page) {
    const TemporaryDirectory folder;
    write_file(folder.path() / "page.html", page);
    // Chromium's own sandbox refuses to start under root.
    return output_of({"chromium", "--headless", "--no-sandbox", "--disable-gpu",
                      "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
                      "--user-data-dir=" + folder.path().native() + "/profile", "--dump-dom",
                      "file://" + folder.path().native() + "/page.html"});
}

TEST(AuditReports, DISABLED_ABrowserShowsMarkupAsText) {
    const std::string page = audit_html({audit_full_of(hostile_markup)});
    const std::string dom = dom_in_chromium(page);
    expect_only_own_markup(dom);
    EXPECT_THAT(dom, HasSubstr("<title>ingot audit</title>"));
    EXPECT_EQ(times_in(dom, "<tr id="), 3U);
    EXPECT_EQ(times_in(dom, "<rect "), 3U);
    EXPECT_THAT(dom, HasSubstr(R"(<td>"'&gt;&lt;/title&gt;&lt;/svg&gt;&lt;/td&gt;&lt;script&gt;)"));

    // Markup that got past the escaping would still not run, and it is the policy that stops it.
    const std::string leaky = replace_all(page, "</h1>", std::string("</h1>") + hostile_markup);
    EXPECT_THAT(dom_in_chromium(leaky), HasSubstr("<title>ingot audit</title>"));
    EXPECT_THAT(dom_in_chromium(replace_all(leaky, "Content-Security-Policy", "None")),
                HasSubstr("<title>ran</title>"));
}

}  // namespace
}  // namespace ingot::test
