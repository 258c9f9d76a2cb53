#include <fmt/core.h>

#include <random>

#include "end_to_end/built.hpp"
#include "end_to_end/python_test.hpp"
#include "model/manifest/project.hpp"
#include "support/program.hpp"
#include "util/archive.hpp"

namespace ingot::test {
namespace {

/// conda-build's placeholder starts like this, and is padded to 255 characters.
const std::string placeholder =
    "/home/conda/feedstock_root/build_artifacts/_h_env_placehold_placehold_plac";

struct CondaPackage {
    std::string name;
    std::string version = "1";
    std::string build = "0";
    Strings depends;
    std::vector<Member> files;
    /// Further keys of its record.
    Value::Table record;

    [[nodiscard]] std::string file() const {
        return fmt::format("{}-{}-{}.conda", name, version, build);
    }
};

/// A channel beside the bench's repository.
class Conda : public PythonTest {
protected:
    void channel(const std::vector<CondaPackage>& packages, const std::string& name = "channel") {
        Value::Table records;
        for (const CondaPackage& package : packages) {
            Value::Table record = package.record;
            record.insert({{"name", package.name},
                           {"version", package.version},
                           {"build", package.build},
                           {"depends", package.depends},
                           {"build_number", 0}});
            Value::Array paths;
            for (const Member& file : package.files) {
                Value::Table entry{{"_path", file.path}};
                if (file.text.find(placeholder) != std::string::npos)
                    entry.insert({{"prefix_placeholder", placeholder},
                                  {"file_mode", contains(file.text, '\0') ? "binary" : "text"}});
                paths.emplace_back(entry);
            }
            const std::string info =
                tar_bytes({{"info/index.json", to_json(record)},
                           {"info/paths.json", to_json(Value::Table{{"paths", paths}})}});
            const std::string bytes =
                make_zip({{"info-a.tar.zst", compress(info, Compression::zst)},
                          {"pkg-a.tar.zst", compress(tar_bytes(package.files), Compression::zst)}});
            write_file(bench.repository() / name / "linux-64" / package.file(), bytes);
            record.insert({{"sha256", Digest::of(bytes).hex()}, {"size", bytes.size()}});
            records[package.file()] = record;
        }
        write_file(bench.repository() / name / "linux-64/repodata.json",
                   to_json(Value::Table{{"packages.conda", records}}, 1));
    }

    [[nodiscard]] std::string keys(const std::string& packages, const std::string& more = {}) {
        return fmt::format("conda.channels = ['{}/channel']\nconda.packages = [{}]\n{}",
                           bench.server().url(), packages, more);
    }

    Strings solve(const std::string& toml, const Strings& command = {"lock"}) {
        bench.manifest(toml);
        ingot(command);
        const LockedConda conda = locked().conda.value();
        Strings stems;
        for (const LockedCondaPackage& package : conda.packages) stems.push_back(package.stem());
        return stems;
    }
};

TEST_F(Conda, RanksCandidatesAsCondaDoesAndKeepsWhatIsLocked) {
    std::vector<CondaPackage> packages = {
        {"lib", "1.9"},
        {"lib", "1.10"},
        {.name = "lib", .version = "2", .record = {{"track_features", "debug"}}},
        {"app", "1", "new", {"lib >=1.10"}},
        {.name = "app", .build = "old", .depends = {"lib <1.10"}, .record = {{"timestamp", 9}}},
        {.name = "strict", .record = {{"constrains", Strings{"lib 1.9.*"}}}},
        {"other"}};
    channel(packages);
    EXPECT_THAT(solve(keys("'app'")), ElementsAre("app-1-new", "lib-1.10-0"));
    packages.push_back({"lib", "1.11"});
    channel(packages);
    EXPECT_THAT(solve(keys("'app', 'other'")), ElementsAre("app-1-new", "lib-1.10-0", "other-1-0"));
    bench.server().forget_requests();
    EXPECT_THAT(solve(keys("'app'")), ElementsAre("app-1-new", "lib-1.10-0"));
    EXPECT_EQ(bench.server().count(), 0);
    EXPECT_THAT(solve(keys("'app'"), {"lock", "--update", "lib"}),
                ElementsAre("app-1-new", "lib-1.11-0"));
    EXPECT_THAT(solve(keys("'app', 'strict'")),
                ElementsAre("app-1-old", "lib-1.9-0", "strict-1-0"));
    EXPECT_THAT(
        rejection(keys("'app=1=new', 'strict'")),
        AllOf(HasSubstr("strict 1 allows only lib 1.9.*"), HasSubstr("app 1 needs lib >=1.10")));
    EXPECT_THAT(
        rejection(keys("'othre'")),
        AllOf(HasSubstr("ingot.toml:"), HasSubstr("no channel has othre"), HasSubstr("`other`")));
    EXPECT_THAT(rejection("conda.channels = ['https://example.com/t/hidden/team']"),
                AllOf(HasSubstr("token"), Not(HasSubstr("hidden"))));
}

TEST_F(Conda, AfterAnyEditsOfWheelsPackagesAndFilesAWarmBuildEqualsAColdOne) {
    std::mt19937 random(19);
    const auto text_of_size = [&](std::size_t size) {
        std::string text = "#";
        while (text.size() < size) text += static_cast<char>('a' + random() % 26);
        return text;
    };
    std::vector<Wheel> wheels;
    std::vector<CondaPackage> packages;
    for (const std::string name : {"one", "two", "three"}) {
        Wheel& wheel = wheels.emplace_back(
            Wheel{.name = name, .files = {{name + "/big", text_of_size(200'000)}}});
        for (int number = 0; number < 70; ++number)
            wheel.files.push_back(
                {fmt::format("{}/m{}.py", name, number),
                 fmt::format("def f(a, b{0}): return 'x{0}', {{a, 'b'}}", number % 3)});
        packages.push_back(
            {.name = name, .files = {{"share/" + name, placeholder + text_of_size(9000)}}});
    }
    publish(wheels);
    channel(packages);
    for (int number = 0; number < 40; ++number)
        write_file(bench.path(fmt::format("app/{}", number)), text_of_size(50));
    const auto some = [&] {
        return Strings{"'one'", "'two', 'one'", "'three'", "'three', 'two'"}[random() % 4];
    };
    for (int round = 0; round < 4; ++round) {
        write_file(bench.path(fmt::format("app/{}", random() % 40)), text_of_size(50));
        const std::string toml = keys(some(), "python.interpreter = 'python3'\n");
        bench.manifest(
            toml +
            fmt::format(
                "python.packages = [{}]\nformats = ['oci', 'tar']\nhooks.a.run = 'ls /opt >/list'\n"
                "files.'/app/' = {{ from = 'app/', late = {} }}\n",
                some(), round > 1));
        if (round == 2) {
            for (const Bucket bucket : {Bucket::downloads, Bucket::blobs})
                fs::remove_all(bench.bucket(bucket));
        }
        ingot({"build", "-o", "warm", "--jobs", "4"});
        ingot({"build", "-o", "cold", "--jobs", "1", "--locked", "--store",
               fmt::format("store{}", round)});
        ASSERT_EQ(read_file(bench.path("warm/SHA256SUMS")),
                  read_file(bench.path("cold/SHA256SUMS")));
        ASSERT_THAT(
            differences(list_tar(bench.path("warm/rootfs.tar")), list_oci(bench.path("warm/oci"))),
            IsEmpty());
    }
}

TEST_F(Conda, TheTargetChoosesTheCudaBuildAndCheckSeesIt) {
    channel({{"cuda-version", "12.4"},
             {"cuda-version", "13.0"},
             {"cuda-cudart"},
             {"pytorch", "2.9", "cpu"},
             {.name = "pytorch",
              .version = "2.9",
              .build = "cuda124",
              .depends = {"__cuda >=12.4", "cuda-version 12.4.*", "cuda-cudart"},
              .record = {{"build_number", 200}}},
             {.name = "pytorch",
              .version = "2.9",
              .build = "cuda130",
              .depends = {"__cuda >=13", "cuda-version 13.0.*", "cuda-cudart"},
              .record = {{"build_number", 300}}}});
    EXPECT_THAT(solve(keys("'pytorch'")), ElementsAre("pytorch-2.9-cpu"));
    EXPECT_THAT(solve(keys("'pytorch'", "target = { gpus = ['H100'], driver = '550' }")),
                testing::Contains("pytorch-2.9-cuda124"));
    EXPECT_THAT(solve(keys("'pytorch'", "target.gpus = ['H100']")),
                testing::Contains("pytorch-2.9-cuda130"));
    bench.manifest(
        keys("'cuda-version=13.0', 'cuda-cudart'", "target = { gpus = ['H100'], driver = '550' }"));
    const ProcessResult checked = bench.ingot({"check"});
    EXPECT_EQ(checked.status, 1);
    EXPECT_THAT(checked.output + checked.errors, HasSubstr("CUDA 13.0"));
}

TEST_F(Conda, InstallsWithItsPrefixScriptsAndVariables) {
    const std::string binary = fmt::format("a{0}{1}/lib:{1}/lib64{0}b", '\0', placeholder);
    channel({{.name = "tool",
              .files = {{"bin/tool", "#!/bin/sh\necho " + placeholder, 0775},
                        {"lib/data", binary},
                        {"bin/.tool-post-link.sh", "echo $PKG_NAME >$PREFIX/linked"},
                        {"etc/conda/activate.d/tool.sh",
                         "export TOOL=$CONDA_PREFIX/share MINE=theirs PATH=$PATH:/more"}}},
             {"extra", "1", "0", {"tool"}, {{"extra", "more"}}}});
    bench.manifest(keys("'tool'", "env.MINE = 'mine'\nhooks.a.run = 'echo $TOOL >/hooked'"));
    build();
    EXPECT_EQ(ingot({"run", "--", "sh", "-c",
                     "tool; echo $TOOL $MINE ${PATH##*:}; cat /opt/conda/linked /hooked"}),
              "/opt/conda\n/opt/conda/share mine /more\ntool\n/opt/conda/share\n");
    std::string replaced = fmt::format("a{}/opt/conda/lib:/opt/conda/lib64", '\0');
    replaced.resize(binary.size() - 1);
    EXPECT_EQ(text("/opt/conda/lib/data"), replaced + 'b');
    EXPECT_THAT(read_file(output("sbom.spdx.json")), HasSubstr("pkg:conda/tool@1?build=0"));
    EXPECT_THAT(ingot({"why", "/opt/conda/bin/tool"}),
                AllOf(HasSubstr("conda:tool"), HasSubstr("ingot.toml:")));
    ingot({"bundle", "--output", "all.tar"});
    fs::remove_all(bench.store());
    ingot({"cache", "add", "all.tar"});
    ingot({"build", "--offline", "--rebuild"});

    fs::rename(bench.path("ingot.toml"), bench.path("parent.toml"));
    write_file(bench.path("ingot.toml"), "base = 'parent.toml'\nconda.packages = ['extra']");
    EXPECT_EQ(ingot({"run", "--", "sh", "-c", "cat $CONDA_PREFIX/extra; echo $TOOL"}),
              "more/opt/conda/share\n");
    EXPECT_EQ(locked().conda.value().packages.size(), 1);
}

TEST_F(Conda, TakesAPixiLockAndAnImagesEnvironmentAsTheyAre) {
    channel({{"app", "1", "0", {"absent"}, {{"app", "one"}}}, {"app", "2"}});
    const std::string url = bench.server().url() + "/channel/linux-64/app-1-0.conda";
    write_file(bench.path("pixi.lock"),
               fmt::format("version: 6\nenvironments:\n  default:\n    packages:\n      "
                           "linux-64:\n      - conda: {0}\npackages:\n- conda: {0}\n",
                           url));
    EXPECT_THAT(solve("conda.environment = 'pixi.lock'\nfiles.'/etc/os-release'.text = "
                      "\"ID=debian\\nVERSION_CODENAME=bookworm\"\n"
                      "oci = { cmd = ['app'], healthcheck = { run = 'true', interval = '1m' } }"),
                ElementsAre("app-1-0"));
    build();
    EXPECT_EQ(to_json(runtime_config().at("Env")),
              to_json(Strings{"CONDA_PREFIX=/opt/conda",
                              "PATH=/opt/conda/bin:" + std::string(default_path)}));
    ingot({"init", "adopted.toml", "--from-image", output("oci")});
    EXPECT_THAT(read_file(bench.path("adopted.toml")),
                AllOf(HasSubstr(url + '#'), HasSubstr(R"(cmd = ["app"])"),
                      HasSubstr(R"(interval = "60s")"), HasSubstr("name = \"adopted\"")));
    ingot({"show", "adopted.toml"});
}

TEST_F(Conda, AProjectChoosesItsPython) {
    const auto interpreter_for = [&](const std::string& required) {
        project(".", "app", fmt::format("requires-python = '{}'", required));
        bench.manifest("python.packages = ['.']");
        const Manifest manifest = load_project(bench.path("ingot.toml")).images.at(0);
        return manifest.conda ? manifest.conda->packages.at(0).text
                              : manifest.python.value().interpreter;
    };
    EXPECT_EQ(interpreter_for(">=3.9"), "python3");
    EXPECT_EQ(interpreter_for(">=3.12.2"), "python=3.12");
    EXPECT_EQ(interpreter_for("<3.11"), "python=3.10");
    write_file(bench.path(".python-version"), "3.13\r\n");
    EXPECT_EQ(interpreter_for(">=3.9"), "python=3.13");
}

TEST_F(Conda, AnotherBuildInAnotherEnvironmentKeepsItsOwnHash) {
    channel({{"lib"}});
    const std::string hash = Digest::of("another build").hex();
    write_file(
        bench.path("lib.json"),
        to_json(Value::Table{{"name", "lib"}, {"version", "1"}, {"build", "9"}, {"sha256", hash}}));
    bench.manifest(keys("'lib'", "files.'/opt/other/conda-meta/lib-1-9.json'.from = 'lib.json'"));
    ingot({"build"});
    EXPECT_THAT(
        read_file(output("sbom.spdx.json")),
        AllOf(HasSubstr(hash), HasSubstr(locked().conda.value().packages.at(0).sha256.hex())));
}

}  // namespace

}  // namespace ingot::test
