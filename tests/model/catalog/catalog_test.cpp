#include <gmock/gmock.h>

#include "model/catalog/compat.hpp"
#include "model/catalog/embedded.hpp"
#include "model/catalog/presets.hpp"
#include "model/catalog/releases.hpp"
#include "support/errors.hpp"
#include "support/program.hpp"
#include "support/shared_data.hpp"
#include "support/snapshot.hpp"
#include "util/digest.hpp"

namespace ingot {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

/// Of the primary keys, as gpg reads them.
Strings fingerprints(const std::string& keyring) {
    const TemporaryDirectory home;
    const std::string listing = test::output_of(
        {"gpg", "--homedir", home.path(), "--no-autostart", "--with-colons", "--show-keys"},
        {.input = keyring});
    Strings found;
    std::string previous;
    for (const std::string& line : split_lines(listing)) {
        if (line.starts_with("fpr:") && previous.starts_with("pub:"))
            found.push_back(split(line, ':').at(9));
        previous = line;
    }
    return found;
}

Preset preset(const std::string& name, const std::string& base, const std::string& arch = "amd64") {
    return find_preset(preset_name(name, {}), find_release(base, {}), arch, {});
}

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

TEST(Catalog, KnowsWhereEachUbuntuIs) {
    const std::string old = "http://old-releases.ubuntu.com/ubuntu";
    const std::string ports = "http://ports.ubuntu.com/ubuntu-ports";
    const std::string main = "http://archive.ubuntu.com/ubuntu";
    const std::string security = "http://security.ubuntu.com/ubuntu";
    const std::vector<Strings> cases = {
        {"14.04", "amd64", "trusty", main, security, "split"},
        {"16.04", "ppc64el", "xenial", ports, ports, "split"},
        {"18.10", "amd64", "cosmic", old, old, "split"},
        {"19.04", "arm64", "disco", old, old, "merged"},
        {"22.04", "amd64", "jammy", main, security, "merged"},
        {"24.04", "arm64", "noble", ports, ports, "merged"},
        {"26.10", "amd64", "stonking", main, security, "merged"},
    };
    for (const Strings& row : cases) {
        const DistributionRelease release = find_release("ubuntu:" + row[0], {}, row[1]);
        ASSERT_EQ(release.repos.size(), 2U);
        EXPECT_THAT(row,
                    ElementsAre(release.version, row[1], release.codename, release.repos[0].url,
                                release.repos[1].url, release.merged_usr ? "merged" : "split"));
        EXPECT_THAT(release.repos[0].suites, ElementsAre(row[2], row[2] + "-updates"));
        EXPECT_THAT(release.repos[1].suites, ElementsAre(row[2] + "-security"));
        for (const ReleaseRepo& repo : release.repos) {
            EXPECT_THAT(repo.components,
                        ElementsAre("main", "restricted", "universe", "multiverse"));
            EXPECT_EQ(repo.snapshot_url, "https://snapshot.ubuntu.com/ubuntu/{id}");
        }
    }
    const auto debian = find_release("debian:12", {}, "arm64").repos;
    EXPECT_EQ(debian[0].url, "http://ftp.debian.org/debian");
    EXPECT_EQ(debian[0].snapshot_url, "https://snapshot.debian.org/archive/debian/{id}");
    EXPECT_EQ(debian[1].snapshot_url, "https://snapshot.debian.org/archive/debian-security/{id}");
}

TEST(Catalog, GivesEachUbuntuItsOwnKeys) {
    const char* of_2012 = "790BC7277767219C42C86F933B4FE6ACC0B21F32";
    const char* of_2018 = "F6ECB3762474EDA9D21B7022871920D1991BC93C";
    EXPECT_THAT(fingerprints(distribution_keyring("ubuntu")), ElementsAre(of_2012, of_2018));
    EXPECT_THAT(fingerprints(distribution_keyring("ubuntu", "focal")),
                ElementsAre(of_2012, of_2018));
    EXPECT_THAT(fingerprints(distribution_keyring("ubuntu", "jammy")), ElementsAre(of_2018));
}

TEST(Presets, FollowTheBaseAndArchitecture) {
    // A preset, base and architecture; then the source line, the key's URL and its fingerprint.
    const std::vector<Strings> cases = {
        {"nvidia-cuda", "ubuntu:14.04", "amd64", "NV/cuda/repos/ubuntu1404/x86_64",
         "NV/cuda/repos/ubuntu1404/x86_64/7fa2af80.pub",
         "AE09FE4BBD223A84B2CCFCE3F60F4B3D7FA2AF80"},
        {"nvidia-cuda", "debian:11", "amd64", "NV/cuda/repos/debian11/x86_64",
         "NV/cuda/repos/debian11/x86_64/3bf863cc.pub", "EB693B3035CD5710E231E123A4B469963BF863CC"},
        {"nvidia-cuda", "ubuntu:24.04", "arm64", "NV/cuda/repos/ubuntu2404/sbsa",
         "NV/cuda/repos/ubuntu2404/sbsa/3bf863cc.pub", "EB693B3035CD5710E231E123A4B469963BF863CC"},
        {"nvidia-cuda", "ubuntu:26.04", "amd64", "NV/cuda/repos/ubuntu2604/x86_64",
         "NV/cuda/repos/ubuntu2604/x86_64/60DF8A40.pub",
         "14BAFBC7562AD710CA04E69905FBB6DA60DF8A40"},
        {"NVIDIA-CUDA", "debian:13", "arm64", "NV/cuda/repos/debian13/sbsa",
         "NV/cuda/repos/debian13/sbsa/8793F200.pub", "02182E60104FCDC26EAE1B8597A5D4CB8793F200"},
        {"nvidia-ml", "ubuntu:18.04", "amd64", "NV/machine-learning/repos/ubuntu1804/x86_64",
         "NV/machine-learning/repos/ubuntu1804/x86_64/7fa2af80.pub",
         "AE09FE4BBD223A84B2CCFCE3F60F4B3D7FA2AF80"},
        {"nvidia-container", "debian:sid", "arm64",
         "https://nvidia.github.io/libnvidia-container/stable/deb/arm64",
         "https://nvidia.github.io/libnvidia-container/gpgkey",
         "C95B321B61E88C1809C4F759DDCAE044F796ECB0"},
        {"bazel", "debian:12", "amd64", "https://storage.googleapis.com/bazel-apt stable jdk1.8",
         "https://releases.bazel.build/bazel-release.pub.gpg",
         "71A1D0EFCFEB6281FD0437C93D5919B448457EE0"},
        {"kitware", "ubuntu:20.04", "amd64", "https://apt.kitware.com/ubuntu focal main",
         "https://apt.kitware.com/keys/kitware-archive-latest.asc",
         "4DBEBE3EEC96E7B8C6EC5BE99E92FDC6C5B9BA75"},
        {"ppa:graphics-drivers", "ubuntu:16.04", "amd64",
         "https://ppa.launchpadcontent.net/graphics-drivers/ppa/ubuntu xenial main",
         "https://api.launchpad.net/devel/~graphics-drivers/+archive/ubuntu/"
         "ppa?ws.op=getSigningKeyData",
         "2388FF3BE10A76F638F80723FCAE110B1118213C"},
        {"ppa:~Deadsnakes/ubuntu/nightly", "ubuntu:24.04", "arm64",
         "https://ppa.launchpadcontent.net/deadsnakes/nightly/ubuntu noble main",
         "https://api.launchpad.net/devel/~deadsnakes/+archive/ubuntu/"
         "nightly?ws.op=getSigningKeyData",
         ""},
    };
    const auto in_full = [](const std::string& url) {
        return replace_all(url, "NV/", "https://developer.download.nvidia.com/compute/");
    };
    for (const Strings& row : cases) {
        const Preset found = preset(row[0], row[1], row[2]);
        EXPECT_EQ(trim(join({found.url, found.suite, found.component}, " ")), in_full(row[3]));
        EXPECT_EQ(found.key_url, in_full(row[4]));
        EXPECT_EQ(found.fingerprint, row[5]) << row[0];
        EXPECT_EQ(found.preferred, to_lower(row[0]) == "nvidia-cuda");
    }
    EXPECT_EQ(preset("ppa:a/b", "ubuntu:22.04").snapshot_url,
              "https://snapshot.ppa.launchpadcontent.net/a/b/ubuntu/{id}");
}

TEST(Presets, SayWhatTheyHaveInstead) {
    const std::vector<Strings> cases = {
        {"nvidia-cuda", "ubuntu:23.10", "amd64"}, {"nvidia-cuda", "ubuntu:16.04", "arm64"},
        {"nvidia-ml", "ubuntu:22.04", "amd64"},   {"bazel", "debian:12", "arm64"},
        {"kitware", "debian:12", "amd64"},        {"ppa:a/b", "debian:12", "amd64"},
        {"ppa:a/../b", "ubuntu:22.04", "amd64"},  {"ppa:", "ubuntu:22.04", "amd64"},
        {"cuda", "debian:12", "amd64"},
    };
    test::MessageSnapshot messages;
    for (const Strings& row : cases) {
        messages.add(join(row, " "),
                     test::error_of<InputError>([&] { preset(row[0], row[1], row[2]); }));
    }
}

TEST(RealData, AgreesWithThePresetsFingerprints) {
    if (!fs::exists(test::shared_data("keys"))) GTEST_SKIP() << "the recorded keys are not here";
    const std::vector<Strings> cases = {
        {"nvidia-cuda", "ubuntu:22.04", "nvidia-cuda-3bf863cc.asc"},
        {"nvidia-cuda", "debian:12", "cuda-archive-keyring.gpg"},
        {"nvidia-cuda", "ubuntu:14.04", "nvidia-cuda-7fa2af80.asc"},
        {"nvidia-ml", "ubuntu:16.04", "nvidia-cuda-7fa2af80.asc"},
        {"nvidia-container", "debian:12", "nvidia-container-toolkit.asc"},
        {"bazel", "debian:12", "bazel.asc"},
        {"ppa:graphics-drivers/ppa", "ubuntu:16.04", "ppa-graphics-drivers.asc"},
    };
    for (const Strings& row : cases) {
        EXPECT_THAT(fingerprints(read_file(test::shared_data("keys/" + row[2]))),
                    Contains(preset(row[0], row[1]).fingerprint));
    }
}

TEST(RealData, AgreesWithTheListOfUbuntuReleases) {
    const fs::path table = test::shared_data("distro-info/ubuntu.csv");
    if (!fs::exists(table)) GTEST_SKIP() << "distro-info's table is not here";
    const std::string text = read_file(table);
    for (const std::string& line : split_lines(text.substr(text.find("14.04 LTS")))) {
        EXPECT_EQ(find_release("ubuntu:" + line.substr(0, 5), {}).codename, split(line, ',').at(2));
    }
}

TEST(Gpus, AreFoundAsPeopleSpellThem) {
    const std::map<std::string, Strings> spellings = {
        {"2.1", {"GTX 550 Ti"}},
        {"3.5", {"Tesla K40m", "GeForce GTX TITAN", "3.5"}},
        {"5.2", {"GeForce GTX TITAN X"}},
        {"6.1", {"GTX1080Ti", "NVIDIA TITAN X (Pascal)", "Quadro P400", "P40", "P4 8GB"}},
        {"7.0", {"Tesla V100-SXM2-16GB", "Quadro GV100"}},
        {"7.5", {"Tesla T4", "NVIDIA GeForce RTX 2080 SUPER", "Quadro RTX 6000", "T400 4GB"}},
        {"8.0", {"a100 80GB", "A100 40 GB", "NVIDIA A100-SXM4-80GB", "DGX A100"}},
        {"8.6", {"A10", "A10 24GB", "a10g", "RTX A6000", "compute_86"}},
        {"8.9", {"RTX 4090", "rtx4090", "NVIDIA L40S", "NVIDIA RTX 6000 Ada Generation"}},
        {"9.0", {"H100-SXM", "NVIDIA H100 80GB HBM3", "H100 NVL", "GH200 480GB", "sm_90", " 9.0 "}},
        {"10.0", {"B200", "GB200 NVL72", "sm_100"}},
        {"12.0", {"NVIDIA RTX PRO 6000 Blackwell Server Edition"}},
    };
    for (const auto& [capability, names] : spellings) {
        for (const std::string& name : names)
            EXPECT_EQ(gpu_capability(name, {}), capability) << name;
    }
}

TEST(Gpus, GetSuggestionsWhenUnknownOrAmbiguous) {
    const Strings cases = {
        "RTX 6000", "Titan X", "GeForce 4090", "RTX 4009", "A1000 8GB", "GT 733", "9.9", "",
    };
    test::MessageSnapshot messages;
    for (const std::string& name : cases) {
        messages.add(name, test::error_of<InputError>([&] { gpu_capability(name, {}); }));
    }
}

TEST(Catalog, FindsArchitecturesByAlias) {
    EXPECT_EQ(find_architecture("X86_64", {}).name, "amd64");
    EXPECT_EQ(find_architecture("arm64", {}).triplet, "aarch64-linux-gnu");
    EXPECT_THROW(find_architecture("vax", {}), InputError);
}

// Locks name these revisions. To change a fragment, add a revision and a row.
TEST(Catalog, ReleasedFragmentsNeverChange) {
    const std::map<std::string, std::string> released = {
        {"cloud-init@1", "da2ff844a7dac3328ec8219c36dfb59ddedb20aeb711c908895c03b667012e83"},
        {"cuda-distro@1", "7b1746ae8ea41c1099ba29f9bcefb5843c21de6cb01c2bc73307a6f897217fc9"},
        {"cuda-nvidia@1", "35f69bc0be28a6908a1354400a560ef0cbaaae653da9b0c8a1287f94d9cf1bf2"},
        {"node@1", "ae02cf22b4d3a8c4ef932fc172c55e3104527e18e081af8788276d50d0be89ad"},
        {"nvidia-container@1", "c129b0ac34e8b7439347034f87a7d0e38c55e2577298c2f4390476ac6df5226c"},
        {"nvidia-container@2", "7bed60aa01afe5f69cfbbfa14d273ed3c41527ae6544c810f97af73f56110863"},
        {"slim@1", "12ed4dbd16335a340579770841f0222a1aca342e5dedfd96b983c09e8e126c81"},
        {"tensorflow-build@1", "246c57b9e0d15ca2c9e89912a2861d05e572ab6099f889cf46217d6434daa8b7"},
        {"tensorflow-build@2", "34ca0e98426ec045bc8796d3ec7d6d472085cd3db4b4e035d70408292e825a75"},
        {"tensorflow-cc@1", "e5d49dca9d1e2d170fca7f7743ca19f0cff6f90ecc8ed1ca7eb7a4b063d7cdc7"},
        {"tensorflow-clang@1", "16fdc98ffc570428053daac1846421cb4767b25730b8a2fc5e96171c50f3d131"},
        {"tensorflow-cpu@1", "04189c8317c169339d6377fde16a60500f3d1f9cc965b988cbf44861a6587043"},
        {"tensorflow-wheel@1", "23f087ebff0bb2c7ccb90fc0e68794ab74fc513754c539cb671337f887bd37ba"},
        {"tensorflow-wheel@2", "40dc6e1e4d387d2314bae571b5a0bf1f971fa2f9c0035add09660287531a0249"},
    };
    std::map<std::string, std::string> found;
    for (const auto& [name, revisions] : builtin_fragments()) {
        for (const auto& [revision, fragment] : revisions) {
            std::string text(fragment.text);
            for (const auto& [path, bytes] : fragment.files) text.append(path).append(bytes);
            found[name + "@" + std::to_string(revision)] = Digest::of(text).hex();
        }
    }
    EXPECT_EQ(found, released);
}

}  // namespace
}  // namespace ingot
