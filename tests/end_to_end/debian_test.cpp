// Real Debian, from the host's mirror. The disabled tests take minutes and many gigabytes;
// docs/testing.md says how to run them.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "catalog/keys.hpp"
#include "fetch/host_apt.hpp"
#include "lock/lock_file.hpp"
#include "support/listing.hpp"
#include "support/program.hpp"

namespace ingot::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

const Strings devel = {"build-essential", "python3", "python3-pip", "python3-venv", "git", "cmake"};

/// The list in docs/images.md.
const Strings documented_differences = {
    "/dev/*",
    "/etc/@(fstab|hostname|resolv.conf)",
    "/etc/apt/sources.list?(.d/debian*.list)",
    "/etc/shells",
    "/usr/bin/@(gunzip|uncompress)",
    "/usr/share/ingot?(/image.lock)",
    "/var/@(cache/apt/archives|lib/apt/lists)/@(lock|partial)",
    "/var/@(cache/debconf|lib/dpkg)/*-old",
    "/var/lib/apt/extended_states",
    "/var/lib/dpkg/@(arch|available)",
};

Listing without_documented(Listing listing) {
    std::erase_if(listing, [](const auto& entry) {
        return std::any_of(documented_differences.begin(), documented_differences.end(),
                           [&](const std::string& glob) { return glob_match(glob, entry.first); });
    });
    return listing;
}

class Debian : public testing::Test {
protected:
    void write_manifest(const Strings& packages) const {
        write_file(path("ingot.toml"),
                   fmt::format("base = 'debian:12'\napt.packages = [{}]\n",
                               packages.empty() ? "" : "'" + join(packages, "', '") + "'"));
    }

    [[nodiscard]] fs::path path(const std::string& name) const { return folder_.path() / name; }

    /// `wrapper` is a command that runs the rest of its arguments.
    std::string ingot(const Strings& arguments, Strings wrapper = {}) const {
        wrapper.insert(wrapper.end(), {ingot_program(), "--store", store_});
        wrapper.insert(wrapper.end(), arguments.begin(), arguments.end());
        return output_of(wrapper, {.directory = folder_.path()});
    }

    void use_empty_store() { store_ = path("empty-store"); }

    /// mmdebstrap's tree, from the lock's repositories and with its timestamp.
    [[nodiscard]] Listing reference(const Strings& packages) const {
        const LockedImage image = read_lock(path("ingot.lock")).value_or(Lock()).images.at(0);
        write_file(path("debian.gpg"), distribution_keyring("debian"));
        Strings command = {"mmdebstrap",
                           "--quiet",
                           "--variant=apt",
                           "--keyring",
                           path("debian.gpg"),
                           "--aptopt=Acquire::Check-Valid-Until \"false\"",
                           "--customize-hook=rm \"$1\"/etc/apt/apt.conf.d/99mmdebstrap"};
        if (!packages.empty()) command.push_back("--include=" + join(packages, ","));
        command.insert(command.end(), {image.codename, path("reference.tar")});
        HostApt host;
        for (const LockedRepo& repo : image.repos) {
            for (const std::string& suite : repo.suites) {
                command.push_back(fmt::format("deb {} {} {}",
                                              host.mirror_of(repo.url).value_or(repo.url), suite,
                                              join(repo.components, " ")));
            }
        }
        // apt reads the keyring as its own user.
        fs::permissions(folder_.path(), fs::perms::others_exec, fs::perm_options::add);
        output_of(command, {.environment = {{"SOURCE_DATE_EPOCH", std::to_string(image.timestamp)},
                                            {"PYTHONDONTWRITEBYTECODE", std::nullopt}}});
        return list_tar(path("reference.tar"));
    }

    void expect_like_mmdebstrap(const Strings& packages) {
        write_manifest(packages);
        ingot({"build", "--format", "tar", "--output", "out"});
        // dpkg's status file is compared too, and with it the packages and their versions.
        EXPECT_THAT(differences(without_documented(list_tar(path("out/rootfs.tar"))),
                                without_documented(reference(packages))),
                    IsEmpty());
        EXPECT_EQ(
            ingot({"run", "--", "sh", "-ec", "dpkg --audit; dpkg --verify; apt-get -qq check"}),
            "");
    }

    /// faketime moves the clock for ingot; scripts see the real one, which has moved on too.
    void expect_same_bytes_again(const Strings& packages) {
        write_manifest(packages);
        ingot({"build", "--output", "first"});
        use_empty_store();
        ingot({"build", "--locked", "--jobs", "1", "--output", "second"},
              {"env", "TZ=Asia/Tokyo", "LC_ALL=C", "faketime", "-f", "+1d"});
        EXPECT_THAT(differences(list_oci(path("first/oci")), list_oci(path("second/oci"))),
                    IsEmpty());
        EXPECT_EQ(read_file(path("first/SHA256SUMS")), read_file(path("second/SHA256SUMS")));
    }

private:
    TemporaryDirectory folder_;
    const std::string kept_store_ = environment_variable("INGOT_TEST_STORE");
    fs::path store_ = kept_store_.empty() ? path("store") : fs::path(kept_store_);
};

TEST_F(Debian, BaseEqualsMmdebstraps) {
    expect_like_mmdebstrap({});
}

TEST_F(Debian, DevelEqualsMmdebstraps) {
    expect_like_mmdebstrap(devel);
}

TEST_F(Debian, JavaAndManualsAreReproducible) {
    expect_same_bytes_again({"default-jre-headless", "man-db", "openssh-server"});
    EXPECT_THAT(ingot({"run", "--", "keytool", "-list", "-cacerts", "-storepass", "changeit"}),
                HasSubstr("trustedCertEntry"));
}

TEST_F(Debian, DebconfAnswersReachTheirPackage) {
    write_file(path("ingot.toml"), R"(
        base = "debian:12"
        apt.packages = ["tzdata"]
        apt.debconf = { "tzdata/Areas" = "Europe", "tzdata/Zones/Europe" = "Paris" })");
    EXPECT_EQ(ingot({"run", "--", "readlink", "/etc/localtime"}),
              "/usr/share/zoneinfo/Europe/Paris\n");
}

TEST_F(Debian, DISABLED_CudaEqualsMmdebstraps) {
    Strings packages = devel;
    packages.emplace_back("nvidia-cuda-toolkit");
    expect_like_mmdebstrap(packages);
}

TEST_F(Debian, DISABLED_NvccCompilesAndLinksAKernel) {
    fs::copy_file(source_directory() / "manifests/debian-12-cuda.toml", path("ingot.toml"));
    ingot({"build"});
    const std::string script = R"(
        cd /tmp
        echo '__global__ void twice(int* x) { *x *= 2; } int main() { twice<<<1, 1>>>(0); }' >k.cu
        "$CUDA_HOME/bin/nvcc" -arch=sm_80 -o k k.cu
        cuobjdump --list-elf k)";
    EXPECT_THAT(ingot({"run", "--", "sh", "-ec", script}), HasSubstr("sm_80"));
}

}  // namespace
}  // namespace ingot::test
