#include <fmt/core.h>

#include <random>

#include "end_to_end/built.hpp"
#include "end_to_end/image_test.hpp"
#include "support/registry.hpp"

namespace ingot::test {
namespace {

class Edits : public ImageTest {
protected:
    static std::string random_text(std::size_t size, unsigned seed) {
        std::mt19937 random(seed);
        std::string text(size, '\0');
        for (char& c : text) c = static_cast<char>(random());
        return text;
    }

    /// Files are recognised by their times only once those are two seconds old.
    static void let_files_age() { poll(nullptr, 0, 3100); }
};

TEST_F(Edits, ALateFileRerunsNoHookAndChangesOnlyItsOwnLayer) {
    write_file(bench.path("app/main.py"), "one");
    write_file(bench.path("app/site.conf"), "general");
    write_file(bench.path("app/notes"), "unwanted");
    write_file(bench.path("app/native.so"), "no real library");
    bench.manifest(R"(hooks.look.run = "ls /app >/seen"
[files]
"/app/" = { from = "app/", late = true }
"/app/site.conf".text = "specific"
"/app/notes".text = "mine"
"/etc/early".text = "early")");
    EXPECT_THAT(Built(bench).new_layers, testing::IsSupersetOf({"hooks", "application"}));
    write_file(bench.path("app/main.py"), "two");
    EXPECT_THAT(Built(bench).new_layers, ElementsAre("application"));
    write_file(bench.path("app/main.py"), "three");
    EXPECT_THAT(ingot({"build", "--timings"}), Not(HasSubstr("Running")));
    build();
    EXPECT_EQ(text("/seen"), "notes\nsite.conf\n");
    EXPECT_EQ(text("/app/main.py"), "three");
    EXPECT_EQ(text("/app/site.conf"), "specific");
}

TEST_F(Edits, AnEditThatKeepsSizeAndTimeIsSeenByBuildAndRun) {
    for (int number = 0; number < 50; ++number)
        write_file(bench.path(fmt::format("app/{}", number)), fmt::format("old {:2}", number));
    write_file(bench.path("app/big"), std::string(2 << 20, 'a'));
    bench.manifest("files.'/app/'.from = 'app/'");
    const Strings show = {"run", "--", "sh", "-c", "cat /app/9; head -c1 /app/big; echo x >/app/9"};
    let_files_age();
    build();
    EXPECT_EQ(ingot(show), "old  9a");
    EXPECT_EQ(ingot(show), "old  9a");

    for (const auto& [name, bytes] : {std::pair<std::string, std::string>("app/9", "new  9"),
                                      {"app/big", std::string(2 << 20, 'b')}}) {
        const fs::file_time_type time = fs::last_write_time(bench.path(name));
        write_file(bench.path(name), bytes);
        fs::last_write_time(bench.path(name), time);
    }
    let_files_age();
    EXPECT_EQ(ingot(show), "new  9b");
    EXPECT_EQ(list_directory(bench.bucket(Bucket::roots)).size(), 1);
    build();
    EXPECT_EQ(text("/app/9"), "new  9");
    EXPECT_EQ(text("/app/8"), "old  8");

    fs::remove_all(bench.bucket(Bucket::packs));
    fs::remove_all(output());
    build();
    EXPECT_EQ(text("/app/8"), "old  8");
    EXPECT_EQ(ingot(show), "new  9b");
}

TEST_F(Edits, VariantsBuiltAtOnceShareTheirDebsAndEqualThoseBuiltInTurn) {
    std::string toml = "vars.n = 'z'\nhooks.name.run = 'echo {{n}} >/name'\n";
    for (const char name : {'a', 'b', 'c', 'd'})
        toml += fmt::format("variants.{0}.vars.n = '{0}'\n", name);
    bench.manifest(toml);
    const int waves = Built(bench, {"--jobs", "1", "-o", "one", "--store", "other"}).waves_run;
    EXPECT_EQ(Built(bench, {"--jobs", "8", "-o", "many"}).waves_run, waves);
    for (const std::string name : {"a", "b", "c", "d"})
        EXPECT_EQ(read_file(bench.path("many/" + name + "/SHA256SUMS")),
                  read_file(bench.path("one/" + name + "/SHA256SUMS")));
}

TEST_F(Edits, PodmanFetchesOnlyTheChangedFileOfAChunkedLayer) {
    if (geteuid() != 0) GTEST_SKIP() << "without root, podman leaves a process of its own running";
    for (unsigned number = 0; number < 200; ++number)
        write_file(bench.path(fmt::format("app/{}", number)), random_text(100'000, number));
    bench.manifest(
        "files.'/app/'.from = 'app/'\noci.compression = 'zstd:chunked'\n"
        "hooks.links.run = 'ln /app/1 /app/hard; ln -s 1 /app/soft; mkfifo /app/pipe'");
    const TestRegistry registry;
    write_file(
        bench.path("storage.conf"),
        fmt::format("[storage]\ndriver = 'overlay'\ngraphroot = '{0}/graph'\nrunroot = '{0}/run'\n"
                    "options.pull_options = {{ enable_partial_images = 'true' }}\n",
                    bench.root().native()));
    // The mounts that podman leaves end with the namespace.
    const auto pull = [&](const std::string& tag) {
        const std::string reference = registry.reference("app:" + tag);
        ingot({"push", reference, "--no-attach"});
        const std::string script =
            R"(set -e; unset DOCKER_CONFIG; p="podman --events-backend=none --tmpdir=$PWD/podman"
$p pull --quiet --tls-verify=false "$0" >&2; cd "$($p image mount "$0")/app"; cat 77; cat hard 1 soft 199 | wc -c)";
        return succeeded(bench.run({"unshare", "--mount", "sh", "-c", script, reference},
                                   {{"CONTAINERS_STORAGE_CONF", bench.path("storage.conf")}}));
    };
    EXPECT_TRUE(pull("1") == random_text(100'000, 77) + "400000\n");
    write_file(bench.path("app/77"), random_text(100'000, 1000));
    const std::uint64_t before = registry.bytes_served();
    EXPECT_TRUE(pull("2") == random_text(100'000, 1000) + "400000\n");
    if (!output_of({"podman", "--version"}).starts_with("podman version 4.3."))
        GTEST_SKIP() << "the table of files has the form that podman 4.3 reads";
    RecordProperty("bytes", std::to_string(registry.bytes_served() - before));
    EXPECT_THAT(registry.bytes_served() - before,
                AllOf(testing::Gt(100'000), testing::Lt(1 << 20)));
}

}  // namespace

}  // namespace ingot::test
