#include <fmt/core.h>

#include "end_to_end/image_test.hpp"
#include "support/program.hpp"
#include "support/shared_data.hpp"
#include "util/digest.hpp"

namespace ingot::test {
namespace {

/// The layout of cuDNN 3 to 8.2.
const std::vector<Member> cudnn = {
    {.path = "cuda/include/cudnn.h", .text = "header", .mode = 0400, .uid = 1000},
    {.path = "cuda/lib64/libcudnn.so", .link = "libcudnn.so.4"},
    {.path = "cuda/lib64/libcudnn.so.4", .link = "libcudnn.so.4.0.7"},
    {.path = "cuda/lib64/libcudnn.so.4.0.7", .text = "library", .mode = 04700},
    {.path = "cuda/lib64/other.a", .text = "static"}};

const std::string cudnn_files = R"(
    files."/opt/include/cudnn.h".from = "source:cudnn/cuda/include/cudnn.h"
    files."/opt/lib/".from = "source:cudnn/cuda/lib64/libcudnn*"
)";

class Sources : public ImageTest {
protected:
    /// Serves a file, and returns its URL.
    std::string serve(const std::string& name, const std::string& bytes) {
        write_file(bench.repository() / name, bytes);
        return bench.server().url() + "/" + name;
    }

    void use_archive(const std::vector<Member>& members, const std::string& toml) {
        write_file(bench.path("cudnn.tar"), tar_bytes(members));
        bench.manifest("sources.cudnn.url = 'cudnn.tar'\n" + toml);
    }

    void expect_cudnn() {
        EXPECT_EQ(attributes("/opt/include/cudnn.h"), "file 644 0:0");
        EXPECT_EQ(attributes("/opt/lib/libcudnn.so"), "link 777 0:0 -> libcudnn.so.4");
        EXPECT_EQ(attributes("/opt/lib/libcudnn.so.4"), "link 777 0:0 -> libcudnn.so.4.0.7");
        EXPECT_EQ(attributes("/opt/lib/libcudnn.so.4.0.7"), "file 755 0:0");
        EXPECT_EQ(text("/opt/lib/libcudnn.so.4.0.7"), "library");
        EXPECT_EQ(attributes("/opt/lib/other.a"), "absent");
    }
};

TEST_F(Sources, TarsInAnyCompressionKeepTheirLinkChains) {
    for (const auto how : {Compression::none, Compression::gz, Compression::xz, Compression::zst,
                           Compression::bz2}) {
        const std::string url =
            serve("cudnn.tar" + extension(how), compress(tar_bytes(cudnn), how));
        bench.manifest(fmt::format("sources.cudnn.url = '{}'\n{}", url, cudnn_files));
        build();
        expect_cudnn();
    }
}

TEST_F(Sources, AZipGivesTheSameImageInAnyTimeZone) {
    write_file(bench.path("cudnn.tar"), tar_bytes(cudnn));
    succeeded(bench.run({"sh", "-ec", "tar -xf cudnn.tar; zip -qryX cudnn.zip cuda"}));
    bench.manifest("sources.cudnn.url = 'cudnn.zip'\n" + cudnn_files);
    build();
    expect_cudnn();
    ingot({"build", "-f", "chroot,tar,oci", "-o", "east", "--store", "other"}, {{"TZ", "JST-9"}});
    EXPECT_EQ(read_file(bench.path("east/SHA256SUMS")), read_file(output("SHA256SUMS")));
    EXPECT_THAT(read_file(bench.path("ingot.lock")), Not(HasSubstr(bench.root().native())));
}

TEST_F(Sources, ReferencesMapFoldersFilesAndTheDownloadItself) {
    use_archive(cudnn, R"(
        files."/opt/all/".from = "source:cudnn/"
        files."/opt/inner/" = { from = "source:cudnn/*/lib64/", mode = "0440", owner = "7:8" }
        files."/opt/followed".from = "source:cudnn/cuda/lib64/libcudnn.so"
        files."/opt/whole/".from = "source:cudnn"
        hooks.copy = { run = "cp headers/cudnn.h /opt/", inputs.headers = "source:cudnn/cuda/include" })");
    build();
    EXPECT_EQ(text("/opt/all/cuda/lib64/other.a"), "static");
    EXPECT_EQ(attributes("/opt/inner/other.a"), "file 440 7:8");
    EXPECT_EQ(text("/opt/followed"), "library");
    EXPECT_EQ(text("/opt/whole/cudnn.tar"), tar_bytes(cudnn));
    EXPECT_EQ(text("/opt/cudnn.h"), "header");
}

TEST_F(Sources, AReferenceThatMatchesNothingShowsWhatThereIs) {
    use_archive(cudnn, "files.'/opt/'.from = 'source:cudnn/lib/*'");
    EXPECT_THAT(refusal(2), AllOf(HasSubstr("ingot.toml:4"), HasSubstr("cuda/lib64")));
}

TEST_F(Sources, NoEntryOrLinkLeadsAWriteOutsideTheImage) {
    const std::string outside = bench.path("outside");
    fs::create_directory(outside);
    const std::string everything = "files.'/'.from = 'source:cudnn/'";
    use_archive({{.path = "a/../../outside/f", .text = "x"}}, everything);
    EXPECT_THAT(refusal(2), HasSubstr("points outside it"));
    use_archive({{.path = "f", .hard_link = "../ingot.toml"}}, everything);
    EXPECT_THAT(refusal(2), HasSubstr("points outside it"));

    use_archive({{.path = outside + "/absolute", .text = "x"},
                 {.path = "door", .link = outside},
                 {.path = "door/through", .text = "x"},
                 {.path = "up", .link = "../../.."}},
                everything + "\nfiles.'/up/opt/later'.text = 'x'");
    build();
    EXPECT_EQ(text(outside + "/absolute"), "x");
    EXPECT_EQ(text("/door/through"), "x");
    EXPECT_EQ(text("/opt/later"), "x");
    EXPECT_TRUE(fs::is_empty(outside));
}

TEST_F(Sources, DanglingLinksAreReported) {
    use_archive(cudnn, "files.'/opt/'.from = 'source:cudnn/cuda/lib64/libcudnn.s[o]'");
    const ProcessResult result = bench.ingot({"build"});
    EXPECT_EQ(result.status, 0);
    EXPECT_THAT(result.errors,
                HasSubstr("the link /opt/libcudnn.so leads to libcudnn.so.4, which"));
}

TEST_F(Sources, ALoginGatedFileIsAskedForAndThenFoundByHash) {
    bench.manifest("sources.cudnn = { manual = 'cudnn.tgz', help = 'Sign in first.' }\n" +
                   cudnn_files);
    const auto says_how =
        AllOf(HasSubstr("Sign in first."), HasSubstr("ingot cache add PATH/TO/cudnn.tgz"));
    EXPECT_THAT(refusal(2), says_how);
    EXPECT_THAT(bench.server().requests(), IsEmpty());

    write_file(bench.path("cudnn.tgz"), compress(tar_bytes(cudnn), Compression::gz));
    ingot({"cache", "add", "cudnn.tgz"});
    ingot({"cache", "gc", "--max-size", "0"});
    build();
    expect_cudnn();

    const std::size_t requests = bench.server().requests().size();
    EXPECT_THAT(refusal(2, {"build", "--store", "other"}), says_how);
    EXPECT_EQ(bench.server().requests().size(), requests);
    fs::rename(bench.path("cudnn.tgz"), bench.path("cudnn (1).tgz"));
    ingot({"cache", "add", "cudnn (1).tgz", "--store", "other"});
    ingot({"build", "--locked", "--store", "other"});
}

TEST_F(Sources, AChangedDownloadIsRefusedUntilItIsUpdated) {
    const std::string url = serve("notes", "first");
    bench.manifest(
        fmt::format("sources.notes.url = '{}'\nfiles.'/notes'.from = 'source:notes'", url));
    ingot({"lock"});
    serve("notes", "later");
    EXPECT_THAT(refusal(3, {"build", "--store", "other"}), HasSubstr(Digest::of("first").hex()));
    EXPECT_THAT(bench.ingot({"lock", "--update", "notes"}).errors, HasSubstr("has changed"));
    build();
    EXPECT_EQ(text("/notes"), "later");
}

TEST_F(Sources, ABigOverlayKeepsItsLayerWhenPackagesAndFilesChange) {
    const auto layer = [&] {
        const Value report = parse_json(ingot({"build", "--json"}), "the report");
        for (const Value& each : report.at("images").array().at(0).at("layers").array()) {
            if (each.at("holds").string() == "the file /opt/lib/big")
                return each.at("digest").string();
        }
        throw WorkError("the overlay has no layer of its own");
    };
    const std::vector<Member> big = {{.path = "lib/big", .text = std::string(25U << 20U, 'x')}};
    bench.publish({{.name = "app", .files = {{.path = "/opt/lib/app", .text = "x"}}}});
    use_archive(big, "files.'/opt/'.from = 'source:cudnn/'");
    const std::string before = layer();
    use_archive(
        big, "files.'/opt/'.from = 'source:cudnn/'\nfiles.'/a'.text = ''\napt.packages = ['app']");
    EXPECT_EQ(layer(), before);
    build();
}

TEST_F(Sources, NvidiasJsonGivesCudnnByVersion) {
    const fs::path json = shared_data("redist/cudnn/redistrib_9.3.0.json");
    if (!fs::exists(json)) GTEST_SKIP() << "NVIDIA's JSON is not beside the checkout";
    serve("compute/cudnn/redist/redistrib_9.3.0.json", read_file(json));
    const Strings lock = {"lock", "--mirror",
                          "https://developer.download.nvidia.com/=" + bench.server().url() + "/"};
    bench.manifest("sources.cudnn = { redist = 'cudnn', version = '9.3.0', cuda = 13 }");
    EXPECT_THAT(refusal(2, lock), HasSubstr("It has: cuda11, cuda12"));
    bench.manifest("sources.cudnn = { redist = 'cudnn', version = '9.3.0', cuda = 12 }");
    ingot(lock);
    EXPECT_THAT(
        read_file(bench.path("ingot.lock")),
        AllOf(HasSubstr("https://developer.download.nvidia.com/compute/cudnn/redist/cudnn/"
                        "linux-x86_64/cudnn-linux-x86_64-9.3.0.75_cuda12-archive.tar.xz"),
              HasSubstr("3d6ef10aa06dc9339a477e2b057e085ff8500bbdee79e42c7e13655c9eff2c26")));
}

}  // namespace
}  // namespace ingot::test
