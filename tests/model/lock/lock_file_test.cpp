#include "model/lock/lock_file.hpp"

#include <gmock/gmock.h>

#include "model/lock/lock.hpp"
#include "support/errors.hpp"
#include "support/program.hpp"
#include "support/snapshot.hpp"
#include "util/digest.hpp"

namespace ingot {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// Never regenerate this file: it stands for the locks that users have committed.
std::string format_one() {
    return read_file(test::source_directory() / "tests/model/lock/format-1.lock");
}

TEST(LockFile, ReadsFormatOneAndWritesItBack) {
    const Lock lock = parse_lock(format_one(), "a.lock");
    const LockedImage& image = lock.images.at(0);
    EXPECT_EQ(image.find_package("app")->fields.at("Pre-Depends"), "lib (>= 1)");
    EXPECT_EQ(image.find_package("app")->source, "app");
    EXPECT_EQ(image.find_package("absent"), nullptr);
    EXPECT_THAT(image.provided, ElementsAre("libcuda.so.1 (= 520)"));
    EXPECT_EQ(render_lock(lock), format_one());
    EXPECT_EQ(parse_lock("\xEF\xBB\xBF" + replace_all(format_one(), "\n", "\r\n"), "a.lock"), lock);
}

TEST(LockFile, NamesTheDamageAndItsLine) {
    const std::vector<Strings> cases = {
        {"\nformat = 1", "\nformat = 2"},
        {"image-format = 1", "image-format = 9"},
        {"\nformat = 1", "\n<<<<<<< HEAD"},
        {"name = \"app\"", "name = \"--app\""},
        {"path = \"", "path = \"pool/../"},
        {"lib (>= 1)", "lib\\nEssential: yes"},
        {"sha256 = \"", "sha256 = \"0"},
        {"\nsize = ", "\nsize = -"},
        {"manual = ", "manaul = "},
        {"repo = \"vendor\"", "repo = \"other\""},
        {"name = \"lib\"", "name = \"app\""},
        {"unpack = [\"core\"]", "unpack = []"},
        {"unpack = [\"core\"]", "unpack = [\"core\", \"lib\"]"},
        {"configure = [\"lib\"]", "configure = [\"app\"]"},
    };
    test::MessageSnapshot messages;
    for (const Strings& edit : cases) {
        const std::string text = replace_all(format_one(), edit[0], edit[1]);
        const std::string message = test::error_of<InputError>([&] { parse_lock(text, "a.lock"); });
        EXPECT_THAT(message, HasSubstr("a.lock:"));
        messages.add(edit[1], message);
    }
}

TEST(LockFile, AnImageCarriesNoReleaseDataOrHostPath) {
    LockedImage image = parse_lock(format_one(), "a.lock").images.at(0);
    image.repos.at(0).url = "file:///srv/debs";
    const std::string text = render_embedded_lock(image);
    EXPECT_THAT(text, AllOf(Not(HasSubstr("release")), Not(HasSubstr("/srv"))));
    EXPECT_EQ(parse_lock(text, "embedded").images.at(0).packages, image.packages);
}

/// The committed lock, with everything that vendors' repositories and sources add.
Lock with_vendors() {
    Lock lock = parse_lock(format_one(), "a.lock");
    LockedImage& image = lock.images.at(0);
    image.constraints = {"!*-doc", "slurm*=23.11.*"};
    image.driver = "580.126";
    image.snapshot = "20240131T000000Z";
    image.requested_repos = {"vendor preset=bazel"};
    image.requested_keys = {"vendor from source:cudnn/key.gpg"};
    image.repos.at(0).only = {"app", "lib*"};
    image.repos.at(0).preferred = true;
    image.repos.at(0).snapshot_url = "https://example.org/{id}";
    image.sources = {
        {.name = "app.deb", .file = "my app.deb", .size = 3, .sha256 = Digest::of("app")},
        {.name = "cudnn",
         .url = "https://example.org/cudnn.tar.xz",
         .file = "cudnn.tar.xz",
         .redist = "https://example.org/index.json cudnn linux-sbsa",
         .size = 5,
         .sha256 = Digest::of("cudnn"),
         .purl = "pkg:generic/cudnn@9",
         .license = "LicenseRef-cuDNN",
         .redistribute = false}};
    image.packages.at(0).repo = "";
    image.packages.at(0).path = "app.deb";
    return lock;
}

TEST(LockFile, KeepsSourcesAndLooseDebsButNoSecretOrHostPath) {
    Lock lock = with_vendors();
    LockedImage& image = lock.images.at(0);
    image.repos.at(0).secret = image.sources.at(1).secret = "token";
    image.sources.at(0).url = "file:///srv/my%20app.deb";
    EXPECT_EQ(render_lock(lock), render_lock(with_vendors()));
    EXPECT_EQ(parse_lock(render_lock(lock), "a.lock"), with_vendors());
}

TEST(LockFile, NamesDamageToASource) {
    const std::vector<Strings> cases = {
        {"path = \"app.deb\"", "path = \"b.deb\""},
        {"name = \"cudnn\"", "name = \"app.deb\""},
        {"file = \"", "file = \"../"},
        {"purl = ", "secret = "},
        {"20240131T", "../T"},
    };
    test::MessageSnapshot messages;
    for (const Strings& edit : cases) {
        const std::string text = replace_all(render_lock(with_vendors()), edit[0], edit[1]);
        const std::string message = test::error_of<InputError>([&] { parse_lock(text, "a.lock"); });
        EXPECT_THAT(message, HasSubstr("a.lock:"));
        messages.add(edit[1], message);
    }
}

}  // namespace
}  // namespace ingot
