#include <gmock/gmock.h>

#include "image_test.hpp"

namespace ingot::test {
namespace {

class Diff : public ImageTest {};

TEST_F(Diff, EveryFormOfAnImageAgreesAndAnUpgradeShowsInEach) {
    install({{.name = "app", .files = {{"/usr/bin/app", "1", 0755}}}, {.name = "old"}});
    ingot({"build", "--format", "chroot,tar,oci,docker", "-o", "first"});
    fs::rename(bench.path("ingot.lock"), bench.path("first.lock"));
    for (const char* form : {"first/rootfs", "first/rootfs.tar", "first/image.tar"}) {
        EXPECT_THAT(ingot({"diff", "first", form, "--files", "--exit-code"}),
                    HasSubstr("No differences."));
    }
    EXPECT_THAT(ingot({"diff", "first.lock", "first"}), HasSubstr("No differences."));

    install({{.name = "app", .version = "2", .files = {{"/usr/bin/app", "2", 0700}}}});
    ingot({"build", "--format", "oci", "-o", "second"});
    const std::string markdown =
        ingot({"diff", "first.lock", "ingot.toml", "--format", "markdown"});
    EXPECT_THAT(markdown, AllOf(HasSubstr("| upgraded | `app` | `1` | `2` |"),
                                HasSubstr("| removed | `old` |"), HasSubstr("estimated")));
    EXPECT_THAT(ingot({"diff", "first", "second", "--files"}),
                testing::ContainsRegex("changed +/usr/bin/app +content, mode"));

    const Value json = parse_json(ingot({"diff", "first", "second", "--json"}), "the report");
    const Value& pull = json.at("images").array().at(0).at("pull");
    std::int64_t fresh = 0;
    for (const auto& blob : fs::directory_iterator(bench.path("second/oci/blobs/sha256"))) {
        const bool is_held =
            fs::exists(bench.path("first/oci/blobs/sha256") / blob.path().filename());
        if (!is_held && !read_file(blob).starts_with('{'))
            fresh += static_cast<std::int64_t>(blob.file_size());
    }
    EXPECT_TRUE(pull.at("exact").boolean());
    EXPECT_EQ(pull.at("bytes").integer(), fresh);

    refusal(1, {"diff", "first.lock", "ingot.lock", "--exit-code"});
    EXPECT_THAT(refusal(2, {"diff", "first.lock", "second", "--files"}),
                HasSubstr("no files in first.lock"));
    EXPECT_THAT(refusal(2, {"diff", "first", "absent"}), HasSubstr("absent does not exist"));
}

TEST_F(Diff, ManifestsDifferInTheFilesOfAStage) {
    for (const std::string name : {"a", "b"}) {
        bench.manifest(
            "files.'/made'.from = 'stage:s/made'\nstages.s = { run = 'cp /given /out/made', "
            "files.'/given'.from = 'given' }");
        write_file(bench.path(name) / "given", name);
        for (const char* file : {"ingot.toml", "fixture.toml", "fixture.asc"})
            fs::copy(bench.path(file), bench.path(name));
        ingot({"lock", name + "/ingot.toml"});
    }
    const Strings diff = {"diff", "a/ingot.toml", "b/ingot.toml"};
    EXPECT_THAT(ingot(diff), testing::ContainsRegex("stages.s.files./given.*sha256"));
    write_file(bench.path("b/given"), "a");
    EXPECT_THAT(ingot(diff), HasSubstr("No differences."));
}

}  // namespace
}  // namespace ingot::test
