#include "inspect/audit/advisories.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "inspect/audit/coverage.hpp"
#include "inspect/audit/cvss.hpp"
#include "inspect/audit/osv_record.hpp"
#include "inspect/audit/policy.hpp"
#include "model/manifest/project.hpp"
#include "model/manifest/python_versions.hpp"
#include "support/program.hpp"
#include "support/shared_data.hpp"

namespace ingot::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::int64_t october_2026 = 1790812800;

class RealAdvisories : public testing::Test {
protected:
    void SetUp() override {
        if (!fs::exists(data_)) GTEST_SKIP() << "../shared/data is absent";
    }

    /// `base` is such as "debian 12", or "pypi -". The binary's own name and version must not
    /// count.
    inspect::Audit audit(const std::string& base, const std::string& name,
                         const std::string& version) {
        const Strings words = split_words(base);
        packages::Item item{.name = "binary",
                            .version = "9:9+" + version,
                            .publisher = packages::Item::Publisher::distribution,
                            .source = name,
                            .source_version = version};
        if (words[0] == "pypi") {
            item = {.kind = packages::Item::Kind::python,
                    .name = name,
                    .version = version,
                    .publisher = packages::Item::Publisher::pypi};
        }
        item.key = "key";
        item.has_proven_publisher = true;
        inspect::Audit result{
            .inventory = {.distribution = words[0], .release = words[1], .items = {item}}};
        Reporter reporter;
        if (!advisories_.covers(result.inventory)) {
            advisories_ = inspect::Advisories(store_, 1);
            advisories_.track(result.inventory);
            advisories_.read(data_ / words[0], reporter);
        }
        advisories_.assess(result, october_2026, 30);
        return result;
    }

    /// "ID SEVERITY FIXED" for each finding.
    std::string verdict(const std::string& base, const std::string& name,
                        const std::string& version) {
        Strings lines;
        for (const inspect::AuditFinding& one : audit(base, name, version).findings) {
            lines.push_back(
                fmt::format("{} {} {}", one.id, inspect::name_of(one.severity), one.fixed));
        }
        return join(lines, ", ");
    }

private:
    fs::path data_ = shared_data("osv");
    TemporaryDirectory folder_;
    Store store_{folder_.path()};
    inspect::Advisories advisories_{store_, 1};
};

TEST_F(RealAdvisories, JudgeDebsBelowAtAndAboveEachFix) {
    for (const std::string& row : split_lines(
             R"(debian 12 lynx 2.8.5-2sarge1 CVE-2005-3120 high
debian 13 lynx 2.8.5-2sarge1 CVE-2005-3120 high
debian 13 pam 1.7.0-2 CVE-2024-10041 medium
debian 12 mariadb 1:10.11.11-0+deb12u1 CVE-2024-21096 medium
debian 13 mariadb 1:10.11.8-1 CVE-2024-21096 medium
debian 11 intel-microcode 3.20230808.1~deb11u1 DSA-5474-1 unknown
debian 12 intel-microcode 3.20230808.1~deb12u1 DSA-5474-1 unknown
ubuntu 18.04 wayland 1.16.0-1ubuntu1.1~18.04.4 CVE-2021-3782 medium
ubuntu 20.04 wayland 1.18.0-1ubuntu0.1 CVE-2021-3782 medium
ubuntu 22.04 wayland 1.20.0-1ubuntu0.1 CVE-2021-3782 medium
ubuntu 18.04 shadow 1:4.5-1ubuntu2.4 CVE-2013-4235 unknown
ubuntu 20.04 shadow 1:4.8.1-1ubuntu5.20.04.3 CVE-2013-4235 unknown
ubuntu 22.04 shadow 1:4.8.1-2ubuntu2.1 CVE-2013-4235 low
ubuntu 16.04 shadow 1:4.2-3.1ubuntu5.5+esm2 CVE-2013-4235 unknown
ubuntu 22.04 openssh 1:8.9p1-3ubuntu0.10 CVE-2024-6387 unknown
ubuntu 24.04 openssh 1:9.6p1-3ubuntu13.3 CVE-2024-6387 unknown
ubuntu 22.04 linux-nvidia-6.8 6.8.0-1017.19~22.04.1 USN-7095-1 unknown
ubuntu 24.04 linux-nvidia 6.8.0-1017.19 USN-7095-1 unknown
ubuntu 24.04 linux-nvidia-lowlatency 6.8.0-1017.19.1 USN-7095-1 unknown)")) {
        const Strings cell = split_words(row);
        const std::string base = join({cell[0], cell[1]}, " ");
        EXPECT_EQ(verdict(base, cell[2], cell[3] + "~"), join({cell[4], cell[5], cell[3]}, " "));
        EXPECT_EQ(verdict(base, cell[2], cell[3]), "") << row;
        EXPECT_EQ(verdict(base, cell[2], cell[3] + "+b1"), "") << row;
    }
    EXPECT_NE(verdict("debian 12", "mariadb", "10.11.12-1"), "");
    EXPECT_NE(verdict("debian 12", "mariadb", "1:10.11.8-1"), "");
    EXPECT_NE(verdict("ubuntu 22.04", "openssh", "1:8.9p1-3ubuntu0.9"), "");
}

TEST_F(RealAdvisories, JudgePythonBelowAtAndAboveEachFix) {
    for (const std::string& row : split_lines(R"(tensorflow-gpu 1.7.0 1.7.1 CVE-2018-10055 unknown
tensorflow 2.4.3 2.4.4 CVE-2021-41228 unknown
tensorflow 2.5.0 2.5.2 CVE-2021-41228 unknown
tensorflow 2.6.0 2.6.1 CVE-2021-41228 unknown
tensorflow 2.7.0rc0 2.7.0 CVE-2021-41228 unknown
numpy 1.9.3 1.19.1 CVE-2021-41495 unknown
torch 1.13.0 1.13.1 CVE-2022-45907 unknown
urllib3 1.26.9 1.26.17 CVE-2023-43804 high
urllib3 2.0.0 2.0.6 CVE-2023-43804 high)")) {
        const Strings cell = split_words(row);
        const std::string found = join({cell[3], cell[4], cell[2]}, " ");
        EXPECT_EQ(verdict("pypi -", cell[0], cell[1]), found);
        EXPECT_EQ(verdict("pypi -", cell[0], cell[2] + "rc9"), found);
        for (const char* suffix : {"", ".0", ".post1", ".1"}) {
            EXPECT_EQ(verdict("pypi -", cell[0], cell[2] + suffix), "") << row << suffix;
        }
    }
}

TEST_F(RealAdvisories, KeepUnfixedAndProFlawsAndDropWithdrawnOnes) {
    EXPECT_EQ(verdict("debian 12", "pam", "1.7.0-2"), "CVE-2024-10041 medium ");
    EXPECT_EQ(verdict("debian 12", "net-tools", "2.10-0.1"), "CVE-2002-1976 negligible ");
    EXPECT_EQ(verdict("ubuntu 22.04", "glibc", "2.35-0ubuntu3"), "CVE-2016-20013 negligible ");
    EXPECT_EQ(verdict("ubuntu 14.04", "jansson", "2.5-1"), "");
    const inspect::AuditFinding pro = audit("ubuntu 22.04", "netty", "1:4.1.48-4").findings.at(0);
    EXPECT_EQ(pro.fixed, "");
    EXPECT_THAT(pro.summary, HasSubstr("only in Ubuntu Pro, in 1:4.1.48-4+deb11u2ubuntu0.1~esm1"));
    EXPECT_EQ(verdict("ubuntu 22.04", "netty", "1:4.1.48-4+deb11u2ubuntu0.1~esm1"), "");
    EXPECT_EQ(verdict("ubuntu 22.04", "netty", "1:4.1.48-4+deb11u2ubuntu0.1~esm2"), "");
}

TEST_F(RealAdvisories, GiveOneFindingForEachFlaw) {
    EXPECT_THAT(audit("ubuntu 22.04", "wayland", "1.20.0-1").findings.at(0).aliases,
                ElementsAre("UBUNTU-CVE-2021-3782", "USN-5614-1"));
    EXPECT_EQ(verdict("ubuntu 22.04", "openssl", "3.0.2-0ubuntu1.6"),
              "CVE-2022-3358 low 3.0.2-0ubuntu1.7, CVE-2022-3602 high 3.0.2-0ubuntu1.7, "
              "CVE-2022-3786 high 3.0.2-0ubuntu1.7");
    EXPECT_EQ(verdict("ubuntu 22.04", "openssl", "3.0.2-0ubuntu1.7"), "");
    EXPECT_EQ(verdict("ubuntu 22.04", "openssl", "3.0.2-0ubuntu1.10"), "");

    inspect::Audit both = audit("ubuntu 22.04", "openssl", "3.0.2-0ubuntu1.6");
    const inspect::AuditPolicy policy{.waivers = {{"CVE-2022-3602", {.reason = "unused"}}}};
    EXPECT_THAT(policy.apply(both, october_2026),
                ElementsAre("2 findings fail", HasSubstr("are stale")));
}

TEST(AuditCoverage, TheToolsThatWriteADiskLeaveNoGap) {
    const packages::Inventory inventory{.distribution = "ubuntu", .release = "24.04"};
    packages::Item tool{.name = "e2fsprogs", .version = "1"};
    EXPECT_NE(inspect::coverage_of(inventory, tool).gap, "");
    tool.stage = tools_stage_name;
    EXPECT_EQ(inspect::coverage_of(inventory, tool).gap, "");
}

TEST_F(RealAdvisories, NeverCallCleanWhatNoFreshDataCovers) {
    EXPECT_THAT(audit("debian 12", "zlib", "1").not_assessed, IsEmpty());
    EXPECT_THAT(audit("debian 10", "zlib", "1").not_assessed.at(0).reason,
                HasSubstr("nothing on Debian:10"));
    EXPECT_THAT(audit("debian 11", "zlib", "1").not_assessed.at(0).reason,
                HasSubstr("stale: the newest is from 2026-03-09"));
}

// The scores are those of Red Hat's cvss library.
TEST(AdvisoryScores, FollowCvss4) {
    for (const auto& [vector, score] : std::map<std::string, int>{
             {"CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:A/VC:H/VI:N/VA:N/SC:H/SI:N/SA:H/E:X/CR:M/AR:L", 72},
             {"CVSS:4.0/AV:L/AC:L/AT:N/PR:H/UI:A/VC:L/VI:L/VA:H/SC:H/SI:L/SA:H", 71},
             {"CVSS:4.0/AV:L/AC:H/AT:N/PR:N/UI:P/VC:L/VI:N/VA:N/SC:L/SI:H/SA:N/E:P", 21},
             {"CVSS:4.0/AV:L/AC:L/AT:P/PR:L/UI:A/VC:L/VI:L/VA:L/SC:H/SI:H/SA:L/E:P", 11},
             {"CVSS:4.0/AV:N/AC:L/AT:N/PR:L/UI:A/VC:L/VI:N/VA:N/SC:N/SI:L/SA:N/E:P", 19},
             {"CVSS:4.0/AV:A/AC:L/AT:N/PR:L/UI:N/VC:N/VI:N/VA:L/SC:L/SI:H/SA:L/E:U", 23},
             {"CVSS:4.0/AV:L/AC:L/AT:P/PR:N/UI:N/VC:N/VI:H/VA:L/SC:N/SI:N/SA:H", 70},
             {"CVSS:4.0/AV:L/AC:L/AT:P/PR:L/UI:P/VC:H/VI:N/VA:L/SC:N/SI:N/SA:H/E:P", 37},
             {"CVSS:4.0/AV:A/AC:H/AT:P/PR:N/UI:P/VC:L/VI:N/VA:H/SC:L/SI:N/SA:H/E:P", 56},
             {"CVSS:4.0/AV:N/AC:H/AT:N/PR:L/UI:P/VC:L/VI:N/VA:H/SC:L/SI:H/SA:L", 71},
             {"CVSS:4.0/AV:P/AC:L/AT:P/PR:N/UI:N/VC:N/VI:L/VA:L/SC:N/SI:H/SA:L", 20},
             {"CVSS:4.0/AV:A/AC:H/AT:P/PR:L/UI:N/VC:H/VI:L/VA:L/SC:H/SI:N/SA:L", 71},
             {"CVSS:4.0/AV:P/AC:L/AT:N/PR:N/UI:P/VC:L/VI:H/VA:N/SC:H/SI:H/SA:L/E:P", 53},
             {"CVSS:4.0/AV:N/AC:H/AT:P/PR:N/UI:P/VC:H/VI:N/VA:H/SC:L/SI:L/SA:N/E:U", 24},
             {"CVSS:4.0/AV:A/AC:L/AT:P/PR:H/UI:N/VC:L/VI:N/VA:H/SC:H/SI:N/SA:N/E:U", 34}}) {
        EXPECT_EQ(inspect::cvss_score(vector), score) << vector;
    }
    EXPECT_EQ(inspect::cvss_score("CVSS:4.0/AV:N"), std::nullopt);
}

TEST(AdvisoryVersions, FollowPep440) {
    const Strings order = split_words(
        "junk 0.9 1.dev0 1.0.dev456 1.0a1 1.0a2.dev456 1.0a12 1.0b1.dev4 1.0b2 1.0b2.post3.dev4 "
        "1.0b2.post3 1.0rc1 1.0 1.0+abc.5 1.0+abc.17 1.0+5 1.0.post4.dev3 1.0.post4 1.0.15 1!0.1");
    for (std::size_t i = 1; i < order.size(); ++i) {
        EXPECT_LT(compare_python_versions(order[i - 1], order[i]), 0) << order[i];
        EXPECT_GT(compare_python_versions(order[i], order[i - 1]), 0) << order[i];
    }
    EXPECT_EQ(compare_python_versions("v1.0.0-RC.1", "1c1"), 0);
    EXPECT_EQ(compare_python_versions("1.0-2", "1.post2"), 0);
}

TEST(AdvisorySeverity, ScoresVectors) {
    EXPECT_EQ(inspect::cvss_score("CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"), 98);
    EXPECT_EQ(inspect::cvss_score("CVSS:3.1/AV:N/AC:L/PR:L/UI:N/S:C/C:H/I:H/A:H"), 99);
    EXPECT_EQ(inspect::cvss_score("CVSS:3.0/AV:N/AC:L/PR:N/UI:R/S:C/C:L/I:L/A:N"), 61);
    EXPECT_EQ(inspect::cvss_score("CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:N/I:N/A:N"), 0);
    EXPECT_EQ(inspect::cvss_score("CVSS:3.1/AV:N/AC:L"), std::nullopt);
}

}  // namespace
}  // namespace ingot::test
