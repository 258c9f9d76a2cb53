// Real keys against the Release files that their owners signed.

#include <gmock/gmock.h>

#include "model/catalog/releases.hpp"
#include "model/manifest/manifest.hpp"
#include "packages/apt/repository/release.hpp"
#include "packages/apt/repository/signature.hpp"
#include "support/errors.hpp"
#include "support/program.hpp"
#include "support/shared_data.hpp"

namespace ingot::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* ubuntu_2004 = "630239CC130E1A7FD81A27B140976EAF437D05B5";
constexpr const char* ubuntu_2012 = "790BC7277767219C42C86F933B4FE6ACC0B21F32";
constexpr const char* ubuntu_2018 = "F6ECB3762474EDA9D21B7022871920D1991BC93C";
constexpr const char* bazel = "71A1D0EFCFEB6281FD0437C93D5919B448457EE0";
constexpr const char* cuda_2016 = "AE09FE4BBD223A84B2CCFCE3F60F4B3D7FA2AF80";

class RealKeys : public testing::Test {
protected:
    void SetUp() override {
        if (!fs::exists(data / "keys")) GTEST_SKIP() << "there are no real keys in " << data;
    }

    [[nodiscard]] packages::Keyring keys(const std::string& file) const {
        return packages::read_key_file({.id = "real", .key = data / "keys" / file});
    }

    Strings signers(const packages::Keyring& keyring, const std::string& suite) {
        const fs::path folder = data / "apt" / suite;
        const Repo repo{.id = "real", .key = "key"};
        const packages::SignedText text =
            fs::exists(folder / "InRelease")
                ? packages::verify_signature(folder / "InRelease", {}, {repo, keyring}, suite,
                                             store)
                : packages::verify_signature(folder / "Release", folder / "Release.gpg",
                                             {repo, keyring}, suite, store);
        EXPECT_GT(packages::parse_release(text.text, suite).date, 0) << suite;
        return text.signers;
    }

    const fs::path data = shared_data("");
    TemporaryDirectory root;
    Store store{root.path()};
};

TEST_F(RealKeys, EachVerifiesItsRelease) {
    for (const Strings& row : std::vector<Strings>{
             {"bazel.asc", "bazel/dists/stable", bazel},
             {"nvidia-container-toolkit.asc", "nvidia-container-toolkit",
              "C95B321B61E88C1809C4F759DDCAE044F796ECB0"},
             {"nvidia-cuda-7fa2af80.asc", "nvidia-cuda-8-0-local-ga2", cuda_2016},
             {"nvidia-cuda-7fa2af80.asc", "nvidia-cuda-9-0-local", cuda_2016},
             {"ppa-graphics-drivers.asc", "ppa-graphics-drivers/dists/xenial",
              "2388FF3BE10A76F638F80723FCAE110B1118213C"},
             {"ubuntu-archive-removed-keys.gpg", "ubuntu-2018-06/dists/xenial", ubuntu_2004},
             {"ubuntu-archive-2012.asc", "ubuntu-2018-06/dists/xenial", ubuntu_2012},
             {"ubuntu-archive-2018.asc", "ubuntu-2022-10/dists/jammy", ubuntu_2018},
             {"ubuntu-archive-keyring.gpg", "ubuntu-2026-06/dists/noble", ubuntu_2018}}) {
        EXPECT_THAT(signers(keys(row[0]), row[1]), ElementsAre(row[2])) << row[0];
    }
}

TEST_F(RealKeys, TheShippedOnesVerifyEveryUbuntuSuite) {
    for (const std::string archive : {"ubuntu-2018-06", "ubuntu-2022-10", "ubuntu-2026-06"}) {
        for (const std::string& suite : list_directory(data / "apt" / archive / "dists")) {
            const std::string codename = suite.substr(0, suite.find('-'));
            const packages::Keyring shipped =
                packages::parse_keyring(distribution_keyring("ubuntu", codename), {});
            EXPECT_THAT(signers(shipped, fs::path(archive) / "dists" / suite),
                        ElementsAre(codename == "xenial" ? ubuntu_2012 : ubuntu_2018));
        }
    }
}

TEST_F(RealKeys, ThoseThatSignNothingAtHandHaveTheirFingerprints) {
    for (const char* file : {"nvidia-cuda-3bf863cc.asc", "cuda-archive-keyring.gpg"}) {
        EXPECT_THAT(keys(file).fingerprints,
                    ElementsAre("EB693B3035CD5710E231E123A4B469963BF863CC"));
    }
    EXPECT_THAT(keys("kitware-2022.asc").fingerprints,
                ElementsAre("0BB2BBF7862C3FB082DA7887E2D464B33738BD19"));
}

TEST_F(RealKeys, ExpiredAndMissingOnesAreNamed) {
    for (const char* file : {"bazel-expired-2018.asc", "bazel-expired-2020.asc"}) {
        EXPECT_THAT(error_of<WorkError>([&] { signers(keys(file), "bazel/dists/stable"); }),
                    AllOf(HasSubstr("expired key"), HasSubstr(bazel)));
    }
    EXPECT_THAT(error_of<WorkError>([&] {
                    signers(keys("ppa-graphics-drivers.asc"), "ppa-deadsnakes/dists/xenial");
                }),
                HasSubstr("not the repository's: by BA6932366A755776"));
}

}  // namespace
}  // namespace ingot::test
