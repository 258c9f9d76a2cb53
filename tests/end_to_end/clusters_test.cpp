#include <fmt/core.h>

#include "end_to_end/image_test.hpp"
#include "util/json.hpp"

namespace ingot::test {
namespace {

using Clusters = ImageTest;

TEST_F(Clusters, AnInstallerDebOrArchiveIsARepository) {
    const Deb stack = {.name = "stack", .fields = {{"Depends", "verbs (= 2), plain"}}};
    const Deb verbs = {
        .name = "verbs", .version = "2", .files = {{"/usr/share/verbs", "the vendor's"}}};
    bench.publish({{.name = "verbs", .version = "3"}, {.name = "plain"}});
    const std::vector<Member> debs = {{"/repo/a/stack_1.deb", stack.bytes()},
                                      {"/repo/a/verbs_2.deb", verbs.bytes()}};
    write_file(bench.path("host.deb"), Deb{.name = "host", .files = debs}.bytes());
    bench.manifest("sources.vendor.url = 'host.deb'\napt.packages = ['stack @ source:vendor']");
    build();
    EXPECT_EQ(text("/usr/share/verbs"), "the vendor's");

    write_file(bench.path("all.tar"), tar_bytes({{"a/stack_1.deb", stack.bytes()},
                                                 {"a/verbs_2.deb", verbs.bytes()},
                                                 {"b/stack_1.deb", Deb{.name = "stack"}.bytes()}}));
    bench.manifest("sources.vendor.url = 'all.tar'\napt.packages = ['stack @ source:vendor']");
    EXPECT_THAT(refusal(2), HasSubstr("source:vendor/FOLDER"));
    bench.manifest("sources.vendor.url = 'all.tar'\napt.packages = ['stack @ source:vendor/a']");
    ingot({"lock"});
    EXPECT_EQ(ingot({"run", "--locked", "--store", "other", "--", "cat", "/usr/share/verbs"}),
              "the vendor's");
}

TEST_F(Clusters, AStagesDebIsInstalledByDpkgOnceItsNeedsAreThere) {
    bench.publish({{.name = "needed"}});
    write_file(
        bench.path("made.deb"),
        Deb{.name = "gdr", .fields = {{"Depends", "needed"}}, .files = {{"/usr/share/gdr", "x"}}}
            .bytes());
    const std::string stage =
        "\nstages.s = { inputs.deb = 'made.deb', run = 'cp deb /out/gdr_1.deb' }";
    bench.manifest("apt.packages = ['gdr @ stage:s/gdr_*.deb']" + stage);
    EXPECT_THAT(refusal(3), AllOf(HasSubstr("needed"), HasSubstr("in apt.packages too")));
    bench.manifest("apt.packages = ['other @ stage:s/gdr_*.deb', 'needed']" + stage);
    EXPECT_THAT(refusal(2), HasSubstr("not the package `other`"));
    bench.manifest("apt.packages = ['gdr @ stage:s/gdr_*.deb', 'needed']" + stage);
    build();
    EXPECT_EQ(text("/usr/share/gdr"), "x");
    EXPECT_THAT(read_file(output("sbom.spdx.json")), HasSubstr("pkg:deb/debian/gdr@"));
}

TEST_F(Clusters, AStageIsBuiltAgainWhenADebFromAnotherStageChanges) {
    bench.manifest(R"(files.'/seen'.from = 'stage:use/seen'
        stages.make = { inputs.deb = 'made.deb', run = 'cp deb /out/gdr.deb' }
        stages.use = { apt.packages = ['gdr @ stage:make/gdr.deb'], run = 'cp /opt/gdr /out/seen' })");
    for (const char* content : {"first", "second"}) {
        write_file(bench.path("made.deb"),
                   Deb{.name = "gdr", .files = {{"/opt/gdr", content}}}.bytes());
        EXPECT_EQ(ingot({"run", "--", "cat", "/seen"}), content);
    }
}

TEST_F(Clusters, TheProvenanceNamesTheCommitAndEachInputAndTheImageIgnoresTheCommit) {
    write_file(bench.path("app/a"), "1");
    bench.manifest(
        "files.'/app/'.from = 'app/'\nfiles.'/boot/vmlinuz-1'.text = ''\nhooks.a.run = 'true'");
    ingot({"lock"});
    const auto commit = [&] {
        return succeeded(bench.run({"sh", "-ec",
                                    "git init -q; git add app ./*.toml; git -c user.name=a -c "
                                    "user.email=a@example.org "
                                    "commit -q --allow-empty -m a; git rev-parse HEAD"}))
            .substr(0, 40);
    };
    const auto definition = [&] {
        ingot({"build", "--format", "tar"});
        return parse_json(read_file(output("provenance.intoto.json")), "")
            .at("predicate")
            .at("buildDefinition");
    };
    const std::string first = commit();
    const Value before = definition();
    const std::string sums = read_file(output("SHA256SUMS"));
    EXPECT_EQ(to_json(before.at("externalParameters").at("git")),
              R"({"clean":true,"commit":")" + first + "\"}");
    EXPECT_THAT(
        to_json(before.at("resolvedDependencies")),
        AllOf(HasSubstr("fixture.toml"), HasSubstr("files./app/"), HasSubstr("hooks.a.run")));
    EXPECT_THAT(list_tar(output("rootfs.tar")).at("/usr/share/ingot/image.json").text,
                HasSubstr(before.at("internalParameters").at("imageId").string()));

    const std::string second = commit();
    EXPECT_THAT(to_json(definition()), HasSubstr(second));
    EXPECT_EQ(read_file(output("SHA256SUMS")), sums);
    write_file(bench.path("app/a"), "2");
    const Value edited = definition();
    EXPECT_FALSE(edited.at("externalParameters").at("git").at("clean").boolean());
    EXPECT_NE(to_json(edited.at("resolvedDependencies")),
              to_json(before.at("resolvedDependencies")));
}

TEST_F(Clusters, ManyNodesResultsAreGroupedByDifference) {
    bench.manifest();
    ingot({"build", "--format", "tar"});
    bench.manifest("files.'/stray'.text = ''");
    ingot({"build", "--format", "tar", "-o", "odd"});
    for (const std::string name : {"a", "b", "c"}) {
        fs::copy_file(name == "c" ? output("rootfs.tar") : bench.path("odd/rootfs.tar"),
                      bench.path(name + ".tar"));
        write_file(
            bench.path(name + ".json"),
            bench.ingot({"verify", name + ".tar", "--baseline", "output/ingot", "--json"}).output);
    }
    write_file(bench.path("down.json"), "");
    const ProcessResult all =
        bench.ingot({"verify", "--summary", "a.json", "b.json", "c.json", "down.json"});
    EXPECT_EQ(all.status, 1);
    EXPECT_EQ(all.output,
              "On 2 nodes (a.tar, b.tar):\n  extra /stray\nNot checked in full: down.json\nNo "
              "differences on 1 node\n");
    EXPECT_EQ(bench.ingot({"verify", "--summary", "c.json", "down.json"}).status, 3);
}

TEST_F(Clusters, AGb200HostIsArm64WithImex) {
    ingot({"init", "gb.toml", "--gpu", "gb200", "--host"});
    EXPECT_THAT(
        read_file(bench.path("gb.toml")),
        AllOf(HasSubstr("arch = \"arm64\""), HasSubstr("nvidia-imex"), Not(HasSubstr("amd64"))));
}

TEST_F(Clusters, DoctorNamesNoNewPrivs) {
    if (geteuid() == 0 && !bench.hand_to_ordinary_user())
        GTEST_SKIP() << "no ordinary user can be made here";
    EXPECT_THAT(bench.run({"setpriv", "--no-new-privs", bench.program(), "doctor"}).output,
                HasSubstr("no_new_privs"));
}

}  // namespace

}  // namespace ingot::test
