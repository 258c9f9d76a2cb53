#include <fmt/core.h>
#include <unistd.h>

#include "end_to_end/image_test.hpp"
#include "support/listing.hpp"
#include "support/python.hpp"

namespace ingot::test {
namespace {

using testing::Contains;
using testing::IsSupersetOf;
using testing::StartsWith;

class Verify : public ImageTest {
protected:
    void build_small(const std::string& formats) {
        const Deb first = {
            .name = "a",
            .files = {{.path = "/usr/share/fx/data", .text = "a's"},
                      {.path = "/usr/share/fx/one", .text = "same"},
                      {.path = "/usr/share/fx/two", .hard_link = "/usr/share/fx/one"},
                      {.path = "/usr/share/fx/link", .link = "one"},
                      {.path = "/usr/share/fx/kind", .text = "file"},
                      {.path = "/srv/spool/"},
                      {.path = "/var/spool/fx", .link = "/srv/spool"},
                      {.path = "/lib/fx/tool", .text = "tool", .mode = 0755},
                      {.path = "/lib/fx/gone", .text = "gone"}}};
        const Deb second = {
            .name = "b",
            .scripts = {{"preinst",
                         "dpkg-divert --package b --rename --divert /usr/share/fx/data.real "
                         "--add /usr/share/fx/data"}},
            .files = {{.path = "/usr/share/fx/data", .text = "b's"}}};
        install({first, second},
                "state = ['/var/spool/fx', '/etc/munge/munge.key']\n"
                "files.'/etc/site.conf'.text = 'site'\n");
        ingot({"build", "--format", formats});
    }

    /// Runs a script in the chroot's folder, as the root of the image.
    void tamper(const std::string& script) {
        succeeded(bench.run(as_root({"sh", "-ec", "cd output/ingot/rootfs\n" + script})));
    }

    /// One line for each difference that `--json` lists.
    Strings drift(const std::string& target, const std::string& baseline, Strings words = {}) {
        words.insert(words.begin(), {"verify", "--json", target, "--baseline", baseline});
        const ProcessResult result = bench.ingot(words);
        if (result.output.empty()) throw WorkError(result.errors);
        const Value report = parse_json(result.output, "the report");
        const auto text_of = [](const Value& entry, const char* key) {
            return entry.at(key).is<std::string>() ? entry.at(key).string() : "-";
        };
        Strings lines = report.at("unreadable").strings();
        for (const Value& one : report.at("packages").array()) {
            lines.push_back(fmt::format("{} {} {} {}", text_of(one, "change"),
                                        text_of(one, "package"), text_of(one, "expected"),
                                        text_of(one, "found")));
        }
        for (const Value& one : report.at("files").array()) {
            lines.push_back(fmt::format("{}: {} {} [{}]", text_of(one, "owner"),
                                        text_of(one, "change"), text_of(one, "path"),
                                        join(one.at("aspects").strings(), " ")));
        }
        const bool has_drift = lines.size() > report.at("unreadable").array().size();
        EXPECT_EQ(result.status, has_drift ? 1 : lines.empty() ? 0 : 3) << result.errors;
        EXPECT_EQ(report.at("ok").boolean(), lines.empty());
        return lines;
    }

    const std::string chroot = "output/ingot/rootfs";
    const std::string oci = "output/ingot/oci";
};

TEST_F(Verify, PassesAnUntouchedImageAndFindsEachChangeToIt) {
    build_small("chroot,oci");
    EXPECT_THAT(drift(chroot, "ingot.toml"), IsEmpty());
    EXPECT_THAT(drift(oci, "ingot.toml"), IsEmpty());
    EXPECT_THAT(drift(chroot, oci), IsEmpty());

    tamper(R"(mkdir -p var/log etc/ssh etc/munge; touch usr/share/fx/one
              for f in var/log/x etc/hostname etc/ssh/ssh_host_rsa_key etc/munge/munge.key \
                       srv/spool/job; do echo state >$f; done)");
    EXPECT_THAT(drift(chroot, "ingot.toml"), IsEmpty());
    EXPECT_THAT(drift(chroot, oci), Contains("-: extra /srv/spool/job []"));
    EXPECT_THAT(drift(chroot, oci, {"--state", "/var/spool/fx/", "--state", "/etc/munge"}),
                IsEmpty());

    tamper(R"sh(chmod 4755 usr/lib/fx/tool; rm usr/lib/fx/gone; echo other >etc/site.conf
                touch "etc/new$(printf '\nline')"; cd usr/share/fx
                cp -p data.real saved; printf "A's" >data.real; touch -r saved data.real; rm saved
                chown 7:7 data; ln -sf two link; rm kind; mkdir kind)sh");
    EXPECT_THAT(drift(chroot, "ingot.toml"),
                ElementsAre("-: extra /etc/new\nline []", "a: removed /usr/lib/fx/gone []",
                            "a: changed /usr/lib/fx/tool [mode]",
                            "a: changed /usr/share/fx/data.real [content]",
                            StartsWith("a: changed /usr/share/fx/kind [type"),
                            "a: changed /usr/share/fx/link [target]",
                            "b: changed /usr/share/fx/data [owner]",
                            "ingot.toml:5: changed /etc/site.conf [content]"));
    EXPECT_THAT(bench.ingot({"verify", chroot, "--baseline", "ingot.toml"}).output,
                AllOf(HasSubstr("Files of b:\n  changed  /usr/share/fx/data (owner)\n"),
                      HasSubstr("/etc/new\\012line\n"), HasSubstr("\n8 differences")));
}

TEST_F(Verify, FindsAnExtraPackageAndAnUpgradedWheel) {
    PackageIndex index(
        {Wheel{.name = "lib"}.file(), Wheel{.name = "lib", .version = "2.0"}.file()});
    index.serve(bench);
    bench.publish({fixture_python(), {.name = "extra", .files = {{.path = "/usr/bin/extra"}}}});
    bench.manifest("python.packages = ['lib==1.0']");
    fs::copy_file(bench.path("ingot.toml"), bench.path("base.toml"));
    ingot({"lock", "base.toml"});
    bench.manifest("apt.packages = ['extra']\npython.packages = ['lib==2.0']");
    ingot({"build", "--format", "chroot"});
    const std::string module =
        fmt::format("/usr/local/lib/python{}/dist-packages/lib.py", fixture_python_version());
    EXPECT_THAT(drift(chroot, "base.toml"),
                IsSupersetOf(Strings{"extra extra - 1", "changed python:lib 1.0 2.0",
                                     "extra: extra /usr/bin/extra []",
                                     "python:lib: changed " + module + " [content]"}));
    EXPECT_THAT(drift(chroot, "ingot.toml"), IsEmpty());
}

TEST_F(Verify, ChecksAnOutputAndRefusesBaselinesThatProveNothing) {
    build_small("chroot,tar");
    EXPECT_THAT(ingot({"verify", "output/ingot"}),
                AllOf(HasSubstr("matches its checksums\n"), HasSubstr("No signature was checked")));

    tamper(
        "cd ../../..; for k in ours theirs; do openssl genpkey -algorithm ed25519 -out $k.key\n"
        "openssl pkey -in $k.key -pubout -out $k.pem; done");
    refusal(1, {"verify", "output/ingot", "--key", "ours.pem"});
    ingot({"build", "--format", "chroot,tar", "--sign", "ours.key"});
    EXPECT_THAT(ingot({"verify", "output/ingot", "--key", "ours.pem"}),
                HasSubstr("is signed by ours.pem"));
    refusal(1, {"verify", "output/ingot", "--key", "theirs.pem"});

    const auto against = [&](int status, const std::string& baseline) {
        return refusal(status, {"verify", chroot, "--baseline", baseline});
    };
    EXPECT_THAT(refusal(2, {"verify", chroot}), HasSubstr("--baseline"));
    EXPECT_THAT(against(2, chroot + "/var/lib/dpkg/status"), HasSubstr("is part of"));
    EXPECT_THAT(against(2, chroot + "/"), HasSubstr("is part of"));
    EXPECT_THAT(against(2, "ingot.lock"), HasSubstr("has no files"));
    EXPECT_THAT(refusal(2, {"verify", chroot, "--baseline", "ingot.toml", "--state", "/"}),
                HasSubstr("below /"));
    bench.manifest("apt.packages = ['a']");
    EXPECT_THAT(against(1, "ingot.toml"), HasSubstr("out of date"));

    tamper("echo more >>../rootfs.tar");
    const ProcessResult result = bench.ingot({"verify", "output/ingot"});
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.output, HasSubstr("rootfs.tar"));
}

TEST_F(Verify, ReportsWhatItCannotRead) {
    build_small("chroot,tar");
    if (geteuid() != 0) GTEST_SKIP() << "needs a root that belongs to someone else";
    fs::rename(output("rootfs"), bench.root() / "node");
    if (!bench.hand_to_ordinary_user()) GTEST_SKIP() << "no ordinary user can be made here";
    const std::string node = bench.root() / "node";
    ASSERT_EQ(run_process({"chown", "-Rh", "0:0", node}).status, 0);
    fs::permissions(node + "/usr/share/fx/data", fs::perms::owner_read);
    EXPECT_THAT(drift(node, "output/ingot/rootfs.tar"), Contains("/usr/share/fx/data"));
    EXPECT_THAT(refusal(2, {"verify", node, "--baseline", "ingot.toml"}), HasSubstr("as root"));
}

}  // namespace
}  // namespace ingot::test
