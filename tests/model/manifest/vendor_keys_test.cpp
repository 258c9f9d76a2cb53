#include "model/manifest/annotated.hpp"
#include "model/manifest/project_folder.hpp"
#include "support/program.hpp"
#include "util/toml.hpp"

namespace ingot::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using VendorKeys = ProjectFolder;

constexpr const char* vendor_keys = R"(snapshot = 2024-01-31
target = { gpus = ["B200", "H100-SXM", "a100 80GB", "9.0"], driver = 580.126, cpu = "x86_64-v3" }
env.ARCHS = "{{target.capabilities}}"
repos.cuda = "nvidia-cuda"
repos.bazel = { preset = "bazel", key = "source:keys/etc//a.gpg", only = ["Bazel-*"], suite = "testing" }
repos.site = { apt = "https://h/site", key = "source:keys", secret = "site" }
sources.keys.url = "my keys.tar"
sources.cudnn = { redist = "cudnn", version = "9.3.0", cuda = 12 }
sources.nvcc = { redist = "cuda", version = "12.4.1", component = "cuda_nvcc" }
apt.packages = ["a @ source:keys", "b@https://h/b.deb", "c @ debs/c.deb [amd64]", "d @ d.deb [arm64]"]
apt.constraints = ["slurm* = 23.11.*", "!*-doc", "openssl>=3.0.2"]
files."/opt/".from = "source:cudnn/*/lib/"
hooks.h = { run = "true", inputs = { all = "source:cudnn/", file = "source:cudnn" } }
[sources.old]
manual = "old.tgz"
help = "Sign in."
sha256 = "E3B0C442 98FC1C14 9AFBF4C8 996FB924 27AE41E4 649B934C A495991B 7852B855"
purl = "pkg:generic/old@1"
license = "LicenseRef-Old"
redistribute = false
)";

TEST_F(VendorKeys, DescribeTheTarget) {
    const Manifest m = image(vendor_keys);
    EXPECT_THAT(m.target.capabilities, ElementsAre("8.0", "9.0", "10.0"));
    EXPECT_EQ(m.env.at("ARCHS").value, "8.0,9.0,10.0");
    EXPECT_EQ(m.target.driver + " " + m.target.cpu, "580.126 x86-64-v3");
    EXPECT_EQ(m.target.driver_origin.line, 3);
}

TEST_F(VendorKeys, OverrideAPresetOneByOne) {
    const std::vector<Repo> repos = image(vendor_keys).repos;
    ASSERT_EQ(repos.size(), 5U);
    EXPECT_TRUE(repos[1].is_base && !repos[2].is_base);
    EXPECT_EQ(repos[0].snapshot_url, "https://snapshot.debian.org/archive/debian/{id}");

    const Repo& bazel = repos[2];
    EXPECT_EQ(bazel.url, "https://storage.googleapis.com/bazel-apt");
    EXPECT_THAT(bazel.suites, ElementsAre("testing"));
    EXPECT_THAT(bazel.only, ElementsAre("bazel-*"));
    EXPECT_EQ(bazel.key, "");
    EXPECT_EQ(bazel.key_source.value_or(Reference()).path, "etc/a.gpg");
    EXPECT_EQ(bazel.fingerprint, "71A1D0EFCFEB6281FD0437C93D5919B448457EE0");

    EXPECT_TRUE(repos[3].preferred && repos[3].keep);
    EXPECT_THAT(repos[3].suites, ElementsAre("./"));
    EXPECT_EQ(repos[3].request, "cuda preset=nvidia-cuda");
    EXPECT_EQ(repos[4].secret, "site");
    EXPECT_FALSE(repos[4].keep);
}

TEST_F(VendorKeys, AMovedRepositoryHasNoSnapshotServiceAndShowsNoPath) {
    const Repo moved =
        image("repos.debian = { apt = 'debs', key = 'k.asc', secret = 's' }").repos[0];
    EXPECT_EQ(moved.snapshot_url, "");
    EXPECT_EQ(moved.request, "debian apt=local key=local");
    EXPECT_EQ(image("repos.debian.snapshot-url = 'http://h/{id}/'").repos[0].snapshot_url,
              "http://h/{id}");
}

TEST_F(VendorKeys, NameSourcesAndLooseDebs) {
    const Manifest m = image(vendor_keys);
    EXPECT_THAT(m.sources.at("keys").url, testing::MatchesRegex("file:///.*/my%20keys.tar"));
    EXPECT_EQ(m.sources.at("old").sha256, Digest::of(""));
    EXPECT_FALSE(m.sources.at("old").redistribute);
    const SourceSpec::Redist cudnn = m.sources.at("cudnn").redist.value_or(SourceSpec::Redist());
    EXPECT_EQ(join({cudnn.json_url, cudnn.component, cudnn.platform, cudnn.cuda}, " "),
              "https://developer.download.nvidia.com/compute/cudnn/redist/redistrib_9.3.0.json "
              "cudnn linux-x86_64 12");
    const Manifest arm = image(
        "arch = 'arm64'\nsources.c = { redist = 'cuda', version = '12.4.1', component = "
        "'cuda_nvcc' }");
    const SourceSpec::Redist nvcc = arm.sources.at("c").redist.value_or(SourceSpec::Redist());
    EXPECT_EQ(nvcc.component + " " + nvcc.platform, "cuda_nvcc linux-sbsa");

    EXPECT_THAT(package_texts(m),
                ElementsAre("a @ source:keys", "b @ source:b.deb", "c @ source:c.deb"));
    EXPECT_EQ(m.sources.at(m.apt.packages[1].source).url, "https://h/b.deb");
    EXPECT_THAT(m.sources.at("c.deb").url, testing::MatchesRegex("file:///.*/debs/c.deb"));
    EXPECT_FALSE(m.sources.contains("d.deb"));
    ASSERT_EQ(m.apt.constraints.size(), 3U);
    EXPECT_TRUE(m.apt.constraints[0].forbidden);
    EXPECT_EQ(m.apt.constraints[2].text, "slurm*=23.11.*");

    EXPECT_EQ(m.files[0].from.source + " " + m.files[0].from.path.native(), "cudnn */lib/");
    EXPECT_EQ(m.hooks.at("h").inputs.at("all").path, ".");
    EXPECT_EQ(m.hooks.at("h").inputs.at("file").path, "");
}

TEST_F(VendorKeys, OneKindOfSourceOverridesAnother) {
    write("a.toml", "repos.c = 'nvidia-cuda'\nsources.s = { redist = 'cudnn', version = '9.3.0' }");
    const Manifest m =
        image("include = 'a.toml'\nrepos.c.only = 'cuda-*'\nsources.s.manual = 's.tar'");
    EXPECT_FALSE(m.sources.at("s").redist.has_value());
    EXPECT_EQ(m.sources.at("s").manual, "s.tar");
    EXPECT_TRUE(m.repos[2].preferred);
    EXPECT_THAT(m.repos[2].only, ElementsAre("cuda-*"));
}

TEST_F(VendorKeys, ShownTomlLoadsAsTheSameImage) {
    const Manifest m = image(vendor_keys);
    write("shown.toml", to_annotated_toml(m.document));
    EXPECT_EQ(to_inline_toml(load_project(path("shown.toml")).images.front().document),
              to_inline_toml(m.document));
}

TEST_F(VendorKeys, ASnapshotIsADateOrTimeInAnyUsualForm) {
    const std::map<std::string, Strings> forms = {
        {"20240131T000000Z", {"2024-01-31", "'2024-1-31'", "20240131", "'20240131T000000Z'"}},
        {"20240131T123000Z",
         {"2024-01-31T12:30:00Z", "2024-01-31 12:30:00", "2024-01-31T12:30:00.25Z",
          "'2024-01-31 12:30 UTC'", "2024-02-01T01:30:00+13:00", "'2024-01-31t07:30-0500'"}},
    };
    for (const auto& [time, spellings] : forms) {
        for (const std::string& text : spellings)
            EXPECT_EQ(image("snapshot = " + text).snapshot, time) << text;
    }
    for (const std::string text : {"'2023-02-30'", "'31/01/2024'", "'24-01-31'", "2024131", "'now'",
                                   "''", "'2024-01-31T25:00'"}) {
        EXPECT_THAT(refusal("snapshot = " + text), HasSubstr("not a date or time")) << text;
    }
}

TEST_F(VendorKeys, AnotherReleasesRepositoryNeedsInsisting) {
    const std::pair<std::string, const char*> cases[] = {
        {"apt = 'http://h', suite = 'jammy'",
         "for ubuntu:22.04 (jammy), but the base is debian:12 (bookworm)"},
        {"apt = 'http://h', suite = ['bookworm', 'trixie-backports']", "for debian:13 (trixie)"},
        {"apt = 'http://h', suite = 'cloud-sdk-bullseye'", "for debian:11"},
        {"apt = 'http://h/cuda/repos/ubuntu2204/x86_64/'",
         "for ubuntu2204, but the base is debian:12"},
    };
    for (const auto& [keys, message] : cases) {
        EXPECT_THAT(refusal("repos.a = { " + keys + " }"), HasSubstr(message));
        EXPECT_EQ(refusal("repos.a = { foreign = true, " + keys + " }"), "accepted m");
    }
    EXPECT_EQ(
        refusal("repos.a = { apt = 'http://h/repos/debian12', suite = ['stable', 'inside'] }"),
        "accepted m");
}

TEST_F(VendorKeys, MistakesNameTheirPlaceAndCause) {
    expect_refusals({
        "snapshot = 2004-01-01",
        "target.gpus = ['H100', 'RTX 6000']",
        "target.driver = '12.8'",
        "target.cpu = 'native'",
        "env.A = '{{target.capabilities}}'",
        "repos.a = 'nvidia'",
        "repos.a = 'kitware'",
        "repos.a = 'https://me:hunter2@h/'",
        "repos.debian.only = 'a b'",
        "repos.debian.key = 'source:k'",
        "repos.debian.snapshot-url = 'https://h/'",
        "sources.a = {}",
        "sources.a = { url = 'a', manual = 'a' }",
        "sources.a = { url = 'a', version = 1 }",
        "sources.a.redist = 'cudnn'",
        "sources.a = { redist = 'cudnn', version = '../9' }",
        "sources.a.manual = 'dl/a.tgz'",
        "sources.a = { url = 'a', sha256 = 'abc' }",
        "sources.a.url = 'https://me:hunter2@h/a'",
        "sources.cudnn.url = 'a'\nfiles.'/a'.from = 'source:cudn/a'",
        "sources.a.url = 'a'\nfiles.'/a'.from = 'source:a/../b'",
        "files.'/a'.from = 'https://h/a'",
        "apt.packages = 'nvidia-*'",
        "apt.packages = 'a @ source:a'",
        "apt.packages = 'a @ source:a/a.deb'",
        "apt.packages = 'a=1 @ https://me:hunter2@h/a.deb'",
        "apt.packages = 'a @ https://me:hunter2@h/a.deb'",
        "apt.packages = 'https://me:hunter2@h/a.deb'",
        "apt.packages = 'a @'",
        "apt.packages = 'a @ a.deb'\nsources.'a.deb'.url = 'b'",
        "apt.constraints = 'curl'",
        "include = 'ingot:cuda-nvidia'",
    });
}

}  // namespace
}  // namespace ingot::test
