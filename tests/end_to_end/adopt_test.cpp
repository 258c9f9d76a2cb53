#include "end_to_end/debian_test.hpp"
#include "end_to_end/image_test.hpp"
#include "model/catalog/releases.hpp"
#include "support/shared_data.hpp"
#include "util/toml.hpp"

namespace ingot::test {
namespace {

class FromHost : public ImageTest {
protected:
    FromHost() {
        put("etc/os-release", "ID=ubuntu\nVERSION_ID=\"22.04\"\nVERSION_CODENAME=jammy\n");
        deb("dpkg", "Essential: yes\nDepends: libc\n");
        deb("libc");
        deb("apt");
    }

    [[nodiscard]] fs::path root() const { return bench.path("old root"); }
    void put(const std::string& path, const std::string& text = "x") {
        write_file(root() / path, text);
    }
    void deb(const std::string& name, const std::string& fields = "", const char* want = "install",
             const char* arch = "amd64") {
        status_ +=
            fmt::format("Package: {}\nStatus: {} ok installed\nArchitecture: {}\nVersion: 1\n{}\n",
                        name, want, arch, fields);
        put("var/lib/dpkg/status", status_);
    }
    void project(const std::string& site, const std::string& name) {
        put(fmt::format("{}/{}-2.0.dist-info/METADATA", site, name),
            fmt::format("Metadata-Version: 2.1\nName: {}\nVersion: 2.0\n", name));
        put(fmt::format("{}/{}-2.0.dist-info/RECORD", site, name),
            fmt::format("{0}-2.0.dist-info/METADATA,,\n{0}-2.0.dist-info/RECORD,,\n", name));
    }

    /// The manifest, which `show` must accept. `gaps` gets each "SUBJECT: DETAIL".
    Value adopt() {
        const Value report = parse_json(ingot({"init", "--json", "--from-host", root()}), "init");
        for (const Value& gap : report.at("unaccounted").array()) {
            gaps.push_back(
                fmt::format("{}: {}", gap.at("subject").string(), gap.at("detail").string()));
        }
        ingot({"show"});
        return parse_toml(read_file(bench.path("ingot.toml")), "ingot.toml");
    }

    Strings gaps;

private:
    std::string status_;
};

TEST_F(FromHost, ListsManualPackagesAndWhatElseTheSameSetNeeds) {
    deb("app", "Depends: lib (>= 1), exim | mail-agent\nRecommends: extra\n");
    deb("kept", "", "hold");
    deb("postfix", "Provides: mail-agent\n");
    deb("extra", "Depends: extra-data\n");
    deb("extra-data");
    deb("lib");
    deb("wine", "", "install", "i386");
    std::string states;
    for (const char* name : {"postfix", "extra", "extra-data", "lib"}) {
        states += fmt::format("Package: {}\nArchitecture: amd64\nAuto-Installed: 1\n\n", name);
    }
    put("var/lib/apt/extended_states", states);
    const Value manifest = adopt();
    EXPECT_EQ(manifest.at("base").string(), "ubuntu:22.04");
    EXPECT_THAT(manifest.at("apt").at("packages").strings(),
                ElementsAre("app", "kept=1", "extra", "postfix"));
    EXPECT_THAT(ingot({"show"}), HasSubstr("extra-data=1"));
    EXPECT_THAT(gaps, ElementsAre("packages for i386: 1 left out: wine"));

    fs::remove(bench.path("ingot.toml"));
    EXPECT_THAT(refusal(2, {"init", "--from-host", root()}), HasSubstr("ingot.pins.toml exists"));
    ingot({"init", "--no-pins", "--from-host", root(), "free.toml"});
    EXPECT_THAT(ingot({"show", "free.toml"}), Not(HasSubstr("extra-data")));
    EXPECT_THAT(refusal(2, {"init", "--from-host", root(), "--gpu", "h100"}),
                HasSubstr("as it is"));
}

TEST_F(FromHost, TurnsSourcesIntoTheBasePresetsAndRepositoriesWithKeys) {
    const SigningKey& key = bench.key();
    put("etc/apt/sources.list",
        "deb http://me:hunter2@mirror.example/any jammy main universe # ours\r\n"
        "deb http://me:hunter2@mirror.example/any jammy-backports main\n"
        "deb-src http://source.example/ubuntu jammy main\n"
        "deb [arch=arm64] http://arm.example/ubuntu jammy main\n"
        "deb https://nvidia.github.io/libnvidia-container/stable/deb/$(ARCH) /\n"
        "deb http://ppa.launchpad.net/deadsnakes/ppa/ubuntu jammy main\n"
        "deb https://old.example/my_apt focal main\n");
    put("etc/apt/trusted.gpg", distribution_keyring("debian") + key.binary);
    put("var/lib/apt/lists/old.example_my%5fapt_dists_focal_InRelease",
        sign_inline("Origin: Old\n", {key}));
    put("etc/apt/sources.list.d/flat.list",
        "deb [ signed-by=/etc/flat.asc ] https://me:hunter2@flat.example/$(ARCH) /\n");
    put("etc/flat.asc", key.armoured);
    put("etc/apt/sources.list.d/inline.sources",
        "Types: deb\nURIs: https://off.example\nSuites: /\nEnabled: no\n\n"
        "Types: deb\nURIs: https://inline.example/ubuntu\nSuites: jammy\nComponents: "
        "main\nSigned-By:\n " +
            replace_all(replace_all(key.armoured, "\n\n", "\n.\n"), "\n", "\n "));
    put("etc/apt/sources.list.d/lost.list", "deb https://lost.example/ubuntu jammy main\n");
    write_file(bench.path("keys/flat.gpg"), "mine");

    const Value repos = adopt().at("repos");
    EXPECT_THAT(repos.table(), ElementsAre(testing::Key("deadsnakes"), testing::Key("flat"),
                                           testing::Key("inline"), testing::Key("jammy-backports"),
                                           testing::Key("lost"), testing::Key("nvidia-container"),
                                           testing::Key("old-example")));
    EXPECT_EQ(repos.at("deadsnakes").at("preset").string(), "ppa:deadsnakes/ppa");
    EXPECT_EQ(repos.at("flat").at("apt").string(), "https://flat.example/{{arch}}");
    for (const char* id : {"flat", "inline", "old-example"}) {
        EXPECT_EQ(read_file(bench.path(repos.at(id).at("key").string())), key.binary) << id;
    }
    EXPECT_EQ(read_file(bench.path("keys/flat.gpg")), "mine");
    EXPECT_THAT(read_file(bench.path("ingot.toml")),
                AllOf(Not(HasSubstr("hunter2")), Not(HasSubstr("mirror.example"))));
    EXPECT_THAT(gaps, ElementsAre(HasSubstr("secret `flat`"), HasSubstr("`repos.lost.key`")));
}

TEST_F(FromHost, TakesOneEnvironmentAndReportsTheRestAsText) {
    deb("python3.10");
    for (const char* venv : {"opt/a/", "opt/b/"}) {
        put(std::string(venv) + "pyvenv.cfg", "home = /usr/bin\n");
        project(std::string(venv) + "lib/python3.10/site-packages", "numpy");
    }
    project("opt/b/lib/python3.10/site-packages", "mine");
    put("opt/b/lib/python3.10/site-packages/mine-2.0.dist-info/direct_url.json", "{}");
    put("var/lib/dpkg/info/libc.list", "/usr\n/usr/lib\n/usr/lib/libc.so.6\n");
    put("usr/lib/libc.so.6");
    put("usr/lib/__pycache__/a.pyc");
    fs::create_symlink("/etc/alternatives/blas", root() / "usr/lib/libblas.so");
    put("usr/local/cuda/lib64/libcudnn.so.8");
    put("usr/local/cuda/include/cudnn.h");
    put("opt/odd\n[hooks.x]\xff/file");

    const Value manifest = adopt();
    EXPECT_EQ(to_inline_toml(manifest.at("python")),
              R"({ interpreter = "python3.10", packages = ["numpy==2.0"], venv = "/opt/b" })");
    EXPECT_EQ(manifest.find("hooks"), nullptr);
    EXPECT_THAT(
        gaps,
        ElementsAre("/opt/a: a further environment is left out: numpy",
                    HasSubstr("mine: an editable"), HasSubstr("direct_url.json"),
                    HasSubstr("/opt/odd\n"),
                    "/usr/local/cuda: 2 of no package: include/cudnn.h, lib64/libcudnn.so.8"));
    EXPECT_THAT(read_file(bench.path("ingot.toml")), HasSubstr("#   /usr/local/cuda: 2"));
}

TEST_F(FromHost, ReadsARealWorkstation) {
    const fs::path status = shared_data("dpkg/ubuntu-16.04-cuda-workstation.status.xz");
    if (!fs::exists(status)) GTEST_SKIP() << status << " is absent";
    put("etc/os-release", "ID=ubuntu\nVERSION_ID=\"16.04\"\n");
    put("var/lib/dpkg/status", output_of({"xz", "-dc", status}));
    const Value manifest = adopt();
    EXPECT_EQ(manifest.at("base").string(), "ubuntu:16.04");
    EXPECT_THAT(manifest.at("apt").at("packages").strings(),
                AllOf(testing::Contains("cuda-9-0"), Not(testing::Contains("libc6"))));
    EXPECT_THAT(gaps, testing::Contains(HasSubstr("packages for i386")));
}

using FromImage = Debian;

TEST_F(FromImage, DISABLED_MmdebstrapsImageIsRebuiltWithTheSamePackages) {
    output_of({"mmdebstrap", "--quiet", "--variant=minbase", "--include=less,jq,wget",
               "--aptopt=Acquire::Check-Valid-Until \"false\"",
               "--aptopt=Apt::Install-Recommends \"true\"", "bookworm", path("theirs.tar"),
               fmt::format("deb {} bookworm main", debian_archive())});
    ingot({"init", "--from-image", "theirs.tar"});
    ingot({"build", "--format", "tar", "--output", "out"});
    const auto packages = [&](const std::string& tar) {
        const TemporaryDirectory folder;
        write_file(folder.path() / "status",
                   output_of({"tar", "-xOf", path(tar), "--wildcards", "*var/lib/dpkg/status"}));
        return output_of({"dpkg-query", "--admindir", folder.path(), "--show"});
    };
    EXPECT_THAT(packages("theirs.tar"),
                AllOf(HasSubstr("\njq\t"), HasSubstr("\nca-certificates\t")));
    EXPECT_EQ(packages("out/rootfs.tar"), packages("theirs.tar"));
}

}  // namespace
}  // namespace ingot::test
