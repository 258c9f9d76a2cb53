#include <gmock/gmock.h>

#include "support/workbench.hpp"

namespace ingot {
namespace {

TEST(InitCommand, WritesAManifestWithTheUsersTablesAndReplacesItOnlyByForce) {
    const test::Workbench bench;
    write_file(bench.path("our gpus.toml"), "gpus.X1.capability = '9.0'\n");
    const Strings init = {"init",     "new/a.toml",    "--gpu",       "x1",
                          "--tables", "our gpus.toml", "--framework", "torch==2.4"};
    ASSERT_EQ(bench.ingot(init).status, 0);
    EXPECT_EQ(bench.ingot({"show", "new/a.toml"}).status, 0);
    const std::string written = read_file(bench.path("new/a.toml"));
    EXPECT_THAT(written, testing::HasSubstr("tables = [\"../our gpus.toml\"]"));

    EXPECT_EQ(bench.ingot({"init", "new/a.toml"}).status, 2);
    EXPECT_EQ(bench.ingot({"init", "new/a.toml", "--force", "--gpu", "x1"}).status, 2);
    EXPECT_EQ(read_file(bench.path("new/a.toml")), written);
    EXPECT_EQ(bench.ingot({"init", "new/a.toml", "--force"}).status, 0);
    EXPECT_NE(read_file(bench.path("new/a.toml")), written);
}

}  // namespace
}  // namespace ingot
