#include "end_to_end/built.hpp"
#include "end_to_end/image_test.hpp"

namespace ingot::test {
namespace {

using Questions = ImageTest;

Deb needing(const std::string& name, const std::string& depends) {
    return {.name = name,
            .fields = {{"Depends", depends}, {"Installed-Size", "1024"}},
            .files = {{"/usr/share/" + name, name}}};
}

TEST_F(Questions, WhyGivesTheShortestChainAndWhatOnlyItPullsIn) {
    Deb leaf = needing("leaf", "fixture-base");
    leaf.scripts = {{"postinst", "echo x > /etc/made"}};
    bench.publish({needing("app", "long, mid"), needing("long", "mid"), needing("mid", "lib"),
                   needing("lib", "leaf, shared"), needing("other", "shared"), leaf,
                   needing("shared", "fixture-base")});
    bench.manifest(
        "apt.packages = ['app', 'other']\nfiles.'/etc/motd'.text = 'hi'\n"
        "hooks.note.run = 'touch /etc/note'");
    ingot({"build", "--format", "chroot"});
    EXPECT_THAT(ingot({"why", "lib"}),
                testing::StartsWith("ingot.toml:3:17 asks for app 1\n  which needs mid 1\n"
                                    "  which needs lib 1\n"));
    const Value lib = json_of(bench, {"why", "lib"}).at("packages").array().at(0);
    EXPECT_THAT(lib.at("pulls_in").strings(), ElementsAre("leaf"));
    EXPECT_EQ(lib.at("installed_size").integer(), 2 << 20);
    EXPECT_THAT(refusal(1, {"why", "lif"}), HasSubstr("Did you mean lib"));

    for (const auto& [path, step] : std::map<std::string, std::string>{
             {"/usr/share/mid", "the package mid 1\ningot.toml:3:17 asks for app"},
             {"/bin/dpkg", "/usr/bin/dpkg comes from the package fixture-base"},
             {"/etc/made", "the postinst of leaf"},
             {"/etc/motd", "[files] (ingot.toml:4"},
             {"/etc/note", "the hook `note`"}}) {
        EXPECT_THAT(ingot({"why", path}), HasSubstr(step));
    }
    EXPECT_THAT(ingot({"why", "/usr/share/mid", output("rootfs")}), HasSubstr("asked for app 1"));
    EXPECT_THAT(ingot({"why", "/etc/note", output("rootfs")}), HasSubstr("no package lists"));
    EXPECT_THAT(refusal(1, {"why", "/none"}), HasSubstr("is not in"));
}

TEST_F(Questions, RebuildNamesEachUnstableFileWithItsStep) {
    install({{.name = "app", .scripts = {{"postinst", "echo same > /etc/stable"}}}},
            "files.'/opt/'.from = 'stage:s/'\nstages.s.run = 'echo same > /out/x'");
    EXPECT_THAT(ingot({"build", "--rebuild"}), HasSubstr("gave the same files"));

    install({{.name = "dated", .scripts = {{"postinst", "date +%s > /etc/dated"}}}},
            "files.'/opt/'.from = 'stage:s/'\nstages.s.run = 'echo $JOBS > /out/x'\n"
            "hooks.h.run = 'date +%s > /etc/hooked'");
    const ProcessResult result = bench.ingot({"build", "--rebuild"});
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.output,
                AllOf(testing::ContainsRegex("/etc/dated .content.[^\n]*postinst of dated"),
                      testing::ContainsRegex("/etc/hooked [^\n]*the hook `h`"),
                      testing::ContainsRegex("/opt/x [^\n]*from the stage `s`")));
}

TEST_F(Questions, SeveralManifestsAreLockedAndBuiltWhateverBecomesOfOne) {
    install({{.name = "app"}});
    fs::copy_file(bench.path("ingot.toml"), bench.path("a.toml"));
    bench.manifest("apt.packages = ['absent']");
    fs::copy_file(bench.path("ingot.toml"), bench.path("bad.toml"));
    bench.manifest();
    const ProcessResult built =
        bench.ingot({"build", "a.toml", "bad.toml", "ingot.toml", "-o", "out", "--json"});
    EXPECT_EQ(built.status, 2);
    const Value::Array results = parse_json(built.output, "").at("manifests").array();
    EXPECT_EQ(results.at(1).at("status").integer(), 2);
    EXPECT_EQ(results.at(2).at("result").at("images").array().at(0).at("folder").string(),
              "out/ingot");
    EXPECT_TRUE(fs::exists(bench.path("out/a/SHA256SUMS")));

    bench.publish({{.name = "app", .version = "2"}});
    EXPECT_THAT(ingot({"lock", "--update", "app", "a.toml", "ingot.toml"}),
                AllOf(HasSubstr("~ app 1 -> 2"), HasSubstr("ingot.lock is up to date")));
    EXPECT_THAT(refusal(2, {"lock", "a.toml", "ingot.toml", "--update", "ap"}), HasSubstr("app"));
    EXPECT_THAT(refusal(2, {"build", "a.toml", "x/a.toml"}), HasSubstr("share an output folder"));
}

}  // namespace
}  // namespace ingot::test
