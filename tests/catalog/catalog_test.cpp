#include <gmock/gmock.h>

#include "base/digest.hpp"
#include "catalog/architectures.hpp"
#include "catalog/embedded.hpp"
#include "catalog/fragments.hpp"
#include "catalog/keys.hpp"
#include "catalog/releases.hpp"
#include "support/program.hpp"

namespace ingot {
namespace {

using testing::ElementsAre;

TEST(Catalog, EmbedsFilesByteForByte) {
    ASSERT_FALSE(embedded_files().empty());
    for (const EmbeddedFile& file : embedded_files()) {
        EXPECT_TRUE(file.bytes == read_file(test::source_directory() / file.path)) << file.path;
    }
}

TEST(Catalog, ShipsDebiansKeyringUnchanged) {
    EXPECT_EQ(Digest::of(distribution_keyring("debian")).hex(),
              "506b815cbb32d9b6066b4a2aa524071e071761e7e7f68c3ac74f3061ba852017");
    EXPECT_THROW(distribution_keyring("plan9"), Error);
}

TEST(Catalog, FindsEveryReleaseByVersionAndCodename) {
    for (const DistributionRelease& release : known_releases()) {
        const std::string prefix = release.distribution + ":";
        EXPECT_EQ(find_release(prefix + release.version, {}).codename, release.codename);
        EXPECT_EQ(find_release(to_upper(prefix + release.codename), {}).version, release.version);
        EXPECT_FALSE(distribution_keyring(release.distribution).empty());
    }
    EXPECT_THROW(find_release("debian:7", {}), InputError);
}

TEST(Catalog, KnowsEachReleasesRepositories) {
    const auto bookworm = find_release("debian:12", {}).repos;
    ASSERT_EQ(bookworm.size(), 2U);
    EXPECT_EQ(bookworm[0].url, "http://ftp.debian.org/debian");
    EXPECT_THAT(bookworm[0].suites, ElementsAre("bookworm", "bookworm-updates"));
    EXPECT_THAT(bookworm[1].suites, ElementsAre("bookworm-security"));
    EXPECT_THAT(find_release("debian:11", {}).repos[1].components,
                ElementsAre("main", "contrib", "non-free"));
    const auto sid = find_release("debian:sid", {}).repos;
    ASSERT_EQ(sid.size(), 1U);
    EXPECT_THAT(sid[0].suites, ElementsAre("sid"));
}

TEST(Catalog, FindsArchitecturesByAlias) {
    EXPECT_EQ(find_architecture("X86_64", {}).name, "amd64");
    EXPECT_EQ(find_architecture("arm64", {}).triplet, "aarch64-linux-gnu");
    EXPECT_THROW(find_architecture("vax", {}), InputError);
}

// Locks name these revisions. To change a fragment, add a revision and a row.
TEST(Catalog, ReleasedFragmentsNeverChange) {
    const std::map<std::string, std::string> released = {
        {"cuda-distro@1", "7b1746ae8ea41c1099ba29f9bcefb5843c21de6cb01c2bc73307a6f897217fc9"},
        {"nvidia-container@1", "c129b0ac34e8b7439347034f87a7d0e38c55e2577298c2f4390476ac6df5226c"},
        {"slim@1", "12ed4dbd16335a340579770841f0222a1aca342e5dedfd96b983c09e8e126c81"},
    };
    std::map<std::string, std::string> found;
    for (const auto& [name, revisions] : builtin_fragments()) {
        for (const auto& [revision, text] : revisions) {
            found[name + "@" + std::to_string(revision)] = Digest::of(text).hex();
        }
    }
    EXPECT_EQ(found, released);
}

}  // namespace
}  // namespace ingot
