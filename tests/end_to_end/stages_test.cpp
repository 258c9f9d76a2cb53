#include <fmt/core.h>

#include <future>

#include "end_to_end/built.hpp"
#include "end_to_end/host_parts.hpp"
#include "end_to_end/image_test.hpp"
#include "util/digest.hpp"
#include "util/url.hpp"

namespace ingot::test {
namespace {

Deb compiler(const std::string& version) {
    return {.name = "cc",
            .version = version,
            .files = {{.path = "/usr/bin/cc",
                       .text = "#!/bin/sh\necho \"$(cat $1) by cc " + version + "\"\n",
                       .mode = 0755}}};
}

Deb openssl(const std::string& version) {
    return {.name = "openssl", .version = version, .files = {{"/usr/lib/ssl", version}}};
}

class Stages : public ImageTest {
protected:
    Stages() {
        bench.publish({compiler("1"), openssl("1")});
        write_file(bench.path("src/main.c"), "code");
    }

    /// `keys` go under [stages.app], whose /out becomes /opt.
    void stage(const std::string& keys, const std::string& top = {}) {
        bench.manifest(top + "\nfiles.'/opt/'.from = 'stage:app/'\n[stages.app]\n" + keys);
    }

    void compile(const std::string& top = "apt.packages = ['openssl']") {
        stage(
            "apt.packages = ['cc', 'openssl']\ninputs.src = 'src/'\n"
            "run = 'cc src/main.c > /out/app; touch /litter src/main.o'",
            top);
    }

    /// Builds, and counts the stages that ran.
    std::size_t stages_run(const Strings& arguments = {"build"}) {
        const ProcessResult result = bench.ingot(arguments);
        succeeded(result);
        const Strings lines = split_lines(result.errors);
        return std::count_if(lines.begin(), lines.end(),
                             [](const auto& line) { return line.starts_with("Running stage"); });
    }

    /// Shell text that prints the body of a file of the bench's server.
    std::string get(const std::string& path) {
        return fmt::format(
            "{{ printf 'GET {} HTTP/1.0\\r\\nConnection: close\\r\\n\\r\\n' >&3; "
            "sed '1,/^\\r$/d' <&3; }} 3<>/dev/tcp/127.0.0.1/{}",
            path, parse_url(bench.server().url()).port);
    }

    void fetching(const std::string& fetch, const std::string& more = {}) {
        stage(fmt::format("fetch = '''\n{}\n'''\nrun = 'cp -r /deps/. /out'\n{}", fetch, more));
    }

    [[nodiscard]] std::string lock() const { return read_file(bench.path("ingot.lock")); }
};

TEST_F(Stages, OnlyNamedArtifactsReachTheImage) {
    bench.manifest(
        "files.'/usr/lib/'.from = 'stage:app/lib/*.so*'\nenv.OF_IMAGE = '1'\n[stages.app]\n"
        "apt.packages = ['cc']\ninputs.src = 'src/'\nenv.FLAG = '-O3'\n"
        "files.'/etc/conf'.text = 'conf'\n"
        "run = '''\nmkdir /out/lib; cd /out/lib; touch /litter /work/src/main.o libapp.a\n"
        "echo $(cc /work/src/main.c) $FLAG $JOBS $(cat /etc/conf) ${OF_IMAGE:-} > libapp.so.1\n"
        "ln -s libapp.so.1 libapp.so; chmod 4700 libapp.so.1; chown 7:7 libapp.so.1\n'''");
    ingot({"build", "--jobs", "3"});
    build();
    EXPECT_EQ(text("/usr/lib/libapp.so.1"), "code by cc 1 -O3 3 conf\n");
    EXPECT_EQ(attributes("/usr/lib/libapp.so.1"), attributes("/usr/bin/dpkg"));
    EXPECT_EQ(fs::read_symlink(output("rootfs/usr/lib/libapp.so")), "libapp.so.1");
    for (const char* path : {"/usr/bin/cc", "/litter", "/work", "/usr/lib/libapp.a", "/etc/conf"}) {
        EXPECT_EQ(attributes(path), "absent") << path;
    }
    EXPECT_FALSE(fs::exists(bench.path("src/main.o")));
    EXPECT_THAT(text("/usr/share/ingot/image.lock"), Not(HasSubstr("image.stage")));
}

TEST_F(Stages, RunAgainOnlyWhenTheirInputsChange) {
    compile();
    EXPECT_EQ(stages_run(), 1);
    const std::string sums = read_file(output("SHA256SUMS"));
    EXPECT_EQ(stages_run({"build", "--jobs", "7", "--offline"}), 0);
    compile("apt.packages = ['cc']\nenv.A = 'b'");
    EXPECT_EQ(stages_run(), 0);
    write_file(bench.path("src/main.c"), "edited");
    EXPECT_EQ(stages_run({"build", "--locked"}), 1);

    write_file(bench.path("src/main.c"), "code");
    compile();
    fs::remove(bench.path("ingot.lock"));
    EXPECT_EQ(stages_run({"build", "--store", bench.root() / "empty"}), 1);
    EXPECT_EQ(read_file(output("SHA256SUMS")), sums);
}

TEST_F(Stages, EveryKeyThatShapesTheResultRunsItAgain) {
    const std::string run = "run = 'touch /out/x'\n";
    for (const char* keys :
         {"", "env.A = '1'", "env.A = '2'", "files.'/a'.text = '1'", "files.'/a'.link = '1'",
          "files.'/a' = { text = '1', mode = '0600' }", "inputs.a = 'src/'", "inputs.b = 'src/'",
          "inputs.b = 'src/main.c'", "apt.packages = ['cc']", "apt.exclude = ['/usr/bin/wc']"}) {
        stage(run + keys);
        EXPECT_EQ(stages_run({"build", "--stage", "app"}), 1) << keys;
    }
    stage(run + "timeout = '1h'\ncache = ['/var/cache/cc']");
    EXPECT_EQ(stages_run({"build", "--stage", "app"}), 0);
}

TEST_F(Stages, PinsUpdateApartFromTheImages) {
    compile();
    build();
    bench.publish({compiler("2"), openssl("2")});
    EXPECT_THAT(ingot({"lock", "--update", "openssl"}),
                AllOf(HasSubstr("~ openssl 1 -> 2"), Not(HasSubstr("stage:app: ~"))));
    ingot({"lock", "--update"});
    EXPECT_EQ(stages_run(), 0);

    EXPECT_THAT(refusal(2, {"lock", "--update", "cc"}), HasSubstr("--stage app"));
    EXPECT_THAT(refusal(2, {"lock", "--update", "--stage", "ap"}), HasSubstr("no stage `ap`"));
    EXPECT_THAT(ingot({"lock", "--update", "cc", "--stage", "app"}),
                AllOf(HasSubstr("amd64 stage:app: ~ cc 1 -> 2"), Not(HasSubstr("openssl"))));
    build();
    EXPECT_EQ(text("/opt/app"), "code by cc 2\n");
}

TEST_F(Stages, AVariantAddedLaterSharesTheResult) {
    compile("variants.small = {}");
    EXPECT_EQ(stages_run(), 1);
    bench.publish({compiler("2"), openssl("2")});
    compile("variants.small = {}\nvariants.big.apt.packages = ['openssl']");
    EXPECT_EQ(stages_run(), 0);
}

TEST_F(Stages, UseOtherStagesAndStopWhereTheResultIsTheSame) {
    const auto chain = [&](const std::string& library) {
        stage(
            fmt::format("inputs.lib = 'stage:lib/lib.a'\nfiles.'/usr/'.from = 'stage:lib/'\n"
                        "run = 'cat lib /usr/lib.a > /out/app'\n[stages.lib]\nrun = '{}'",
                        library));
    };
    chain("echo one > /out/lib.a");
    EXPECT_EQ(stages_run(), 2);
    chain("echo one | cat > /out/lib.a");
    EXPECT_EQ(stages_run(), 1);
    chain("echo two > /out/lib.a");
    build();
    EXPECT_EQ(text("/opt/app"), "two\ntwo\n");
    chain("echo two > /out/other.a");
    EXPECT_THAT(refusal(2), AllOf(HasSubstr("stage `lib` matches lib.a"), HasSubstr("other.a")));
}

TEST_F(Stages, PatchesApplyInOrder) {
    bench.publish({host_programs("patch", {"/usr/bin/patch"})});
    write_file(bench.path("src/main.c"), "one\n");
    const auto change = [&](const char* file, const char* from, const char* to) {
        write_file(bench.path(file),
                   fmt::format("--- a/main.c\n+++ b/main.c\n@@ -1 +1 @@\n-{}\n+{}\n", from, to));
    };
    change("my patches/1.patch", "one", "two");
    change("my patches/2.patch", "two", "three");
    stage("inputs.src = 'src/'\npatches.src = ['my patches/*.patch']\nrun = 'cp src/* /out'");
    build();
    EXPECT_EQ(text("/opt/main.c"), "three\n");
    change("my patches/2.patch", "other", "three");
    EXPECT_THAT(refusal(3), AllOf(HasSubstr("ingot.toml:"), HasSubstr("the patch 2.patch failed")));
}

TEST_F(Stages, AFailedOneKeepsItsLogItsCacheAndItsRoot) {
    stage(
        "cache = ['/var/cache/cc']\nrun = '''\necho half > notes; echo compiling\n"
        "echo run >> /var/cache/cc/runs\n[ $(wc -l < /var/cache/cc/runs) = 2 ]\n"
        "touch /out/done\n'''");
    EXPECT_EQ(bench.ingot({"run", "--stage", "app", "--", "cat", "notes"}).status, 1);
    EXPECT_THAT(refusal(3), AllOf(HasSubstr("  | compiling"), HasSubstr("stage `app` failed"),
                                  HasSubstr("ingot run --stage app")));
    const fs::path logs = bench.bucket(Bucket::logs);
    EXPECT_EQ(read_file(logs / list_directory(logs).at(0)), "compiling\n");
    for (int visit = 0; visit < 2; ++visit) {
        EXPECT_EQ(ingot({"run", "--stage", "app", "--", "cat", "notes", "/var/cache/cc/runs"}),
                  "half\nrun\n");
    }
    build();
    EXPECT_EQ(text("/opt/done"), "");
    EXPECT_TRUE(fs::is_empty(bench.bucket(Bucket::failed)));
}

TEST_F(Stages, ProgressNamesTheImageAndTheStageAndLeavesOutputInTheLog) {
    bench.manifest(R"(
        stages.app.run = "echo compiling; touch /out/x"
        files."/opt/x".from = "stage:app/x"
        hooks.greet.run = "true"
        variants = { one.env.A = "1", two.env.A = "2" })");
    const ProcessResult built = bench.ingot({"build"});
    succeeded(built);
    EXPECT_THAT(built.errors, AllOf(HasSubstr("Running stage app (one/amd64)\n"),
                                    HasSubstr("Writing the SBOM (two/amd64)\n"),
                                    HasSubstr("Resolving amd64 (stage app)\n"),
                                    HasSubstr("goes to " + bench.bucket(Bucket::logs).native()),
                                    Not(HasSubstr("compiling"))));
}

TEST_F(Stages, LogsStreamWhileTheyRun) {
    stage(
        "cache = ['/c']\ntimeout = '60'\n"
        "run = 'echo started; until [ -e /c/go ]; do sleep 0.05; done; touch /out/x'");
    // The stage ends only if its first line comes out before that.
    succeeded(bench.run({"bash", "-o", "pipefail", "-c",
                         R"("$0" build -v 2>&1 | while read -r line; do
                                [ "$line" != 'app| started' ] ||
                                    (cd "$1"/v1/caches/app-*/files && touch go)
                            done)",
                         bench.program(), bench.store()}));
}

TEST_F(Stages, TwoBuildsAtOnceRunItOnce) {
    stage("run = 'sleep 1; touch /out/x'");
    ingot({"lock"});
    auto other = std::async(std::launch::async, [&] { return stages_run({"build", "-o", "b"}); });
    EXPECT_EQ(stages_run() + other.get(), 1);
}

TEST_F(Stages, LimitsStopThem) {
    stage("timeout = '1'\nrun = 'sleep 60'");
    EXPECT_THAT(refusal(3), HasSubstr("exceeded its timeout"));
    stage("run = 'echo has $MEMORY_MB; head -c 300M /dev/zero | tail -c 300M | sleep 60'");
    EXPECT_THAT(refusal(3, {"build", "--memory", "64MiB"}),
                AllOf(HasSubstr("  | has 64"), HasSubstr("memory limit of 64")));
}

TEST_F(Stages, HaveNoNetworkButForTheRemoteCache) {
    write_file(bench.repository() / "cas", "hit");
    stage(fmt::format("run = '''\n{} > /out/got\ncp /etc/bazel.bazelrc /out\n'''", get("/cas")));
    EXPECT_THAT(refusal(3), HasSubstr("Connection refused"));

    const Server other(bench.repository());
    const auto remote = [&](const std::string& url) -> Variables {
        write_file(bench.root() / "settings.toml", "bazel.remote-cache = '" + url + "/team'");
        return {{"INGOT_SETTINGS", bench.root() / "settings.toml"}};
    };
    EXPECT_THAT(bench.ingot({"build"}, remote(other.url())).errors, HasSubstr("refused"));
    ingot({"build"}, remote(bench.server().url()));
    build();
    EXPECT_EQ(text("/opt/got"), "hit");
    EXPECT_THAT(text("/opt/bazel.bazelrc"),
                HasSubstr("build --remote_cache=" + bench.server().url() + "/team\n"));
}

TEST_F(Stages, WhatIsFetchedIsLockedAndReplayed) {
    write_file(bench.repository() / "dep", "first");
    fetching(get("/dep") + " > /deps/dep");
    ingot({"lock"});
    EXPECT_THAT(lock(), HasSubstr(Digest::of("first").hex() + " dep"));
    write_file(bench.repository() / "dep", "second");
    ingot({"lock", "--update"});
    build();
    EXPECT_EQ(text("/opt/dep"), "first");
    EXPECT_EQ(bench.server().count("/dep"), 1);

    const Strings elsewhere = {"build", "--store", bench.root() / "empty"};
    EXPECT_THAT(refusal(3, elsewhere),
                AllOf(HasSubstr("/deps/dep differs"), HasSubstr("--update --stage app")));
    write_file(bench.repository() / "dep", "first");
    EXPECT_EQ(stages_run(elsewhere), 1);

    write_file(bench.repository() / "dep", "second");
    EXPECT_THAT(ingot({"lock", "--update", "--stage", "app"}), HasSubstr("~ source:/deps"));
    build();
    EXPECT_EQ(text("/opt/dep"), "second");
}

TEST_F(Stages, AFetchIsStaleWhenWhatItIsGivenChanges) {
    const std::string rest =
        "inputs.project = '.'\ninputs.built = 'stage:lib/'\n[stages.lib]\nrun = 'touch /out/x'";
    fetching("[ ! -e built ]; cp project/src/main.c /deps", rest);
    EXPECT_EQ(stages_run({"lock"}), 0);
    build();
    ingot({"lock", "--check"});
    EXPECT_EQ(stages_run(), 0);
    write_file(bench.path("src/main.c"), "edited");
    EXPECT_THAT(refusal(1, {"build", "--locked"}), HasSubstr("stage app: `fetch`"));
    EXPECT_THAT(refusal(3, {"build", "--offline"}), HasSubstr("offline"));
    build();
    EXPECT_EQ(text("/opt/main.c"), "edited");
}

TEST_F(Stages, OnlyFetchSeesTheSecret) {
    write_file(bench.root() / "settings.toml", "secrets.corp.env = 'CORP'");
    const Variables environment = {{"INGOT_SETTINGS", bench.root() / "settings.toml"},
                                   {"CORP", "hunter2"}};
    fetching("cp $SECRET_FILE /deps/token", "secret = 'corp'");
    EXPECT_THAT(bench.ingot({"lock"}, environment).errors, HasSubstr("left the secret `corp`"));

    stage(
        "secret = 'corp'\nfetch = 'echo token $(cat $SECRET_FILE); wc -c < $SECRET_FILE >/deps/n'\n"
        "run = '[ -z \"${SECRET_FILE:-}\" -a ! -e /dev/ingot ]; cp /deps/n /out'");
    EXPECT_THAT(bench.ingot({"lock", "-v"}, environment).errors, HasSubstr("app| token [secret]"));
    build();
    EXPECT_EQ(text("/opt/n"), "7\n");
    EXPECT_EQ(bench.run({"grep", "-rl", "hunter2", bench.store(), "."}).output, "");
}

TEST_F(Stages, GarbageCollectionSparesAKeptResult) {
    write_file(bench.repository() / "dep", "first");
    fetching(get("/dep") + " > /deps/dep");
    build();
    ingot({"cache", "gc", "--max-size", "0", "--keep", "ingot.lock"});
    EXPECT_EQ(stages_run({"build", "--offline"}), 0);
    ingot({"cache", "gc", "--max-size", "0"});
    EXPECT_EQ(stages_run(), 1);
}

TEST_F(Stages, AnOrdinaryUserCanRunThemAndCollectWhatTheyLeave) {
    stage(
        "cache = ['/c']\nrun = '''\nfor d in /c/d /work/d; do mkdir $d; touch $d/f; chown -R 7 $d;"
        " chmod 500 $d; done; false\n'''");
    if (!bench.hand_to_ordinary_user()) GTEST_SKIP() << "the host has no subordinate ids";
    EXPECT_THAT(refusal(3), HasSubstr("stage `app` failed"));
    ingot({"cache", "gc", "--max-size", "0"});
    EXPECT_EQ(json_of(bench, {"cache"}).at("entries").integer(), 0);
}

TEST_F(Stages, OutCannotLeadToTheHost) {
    stage(fmt::format("run = 'rmdir /out; ln -s {} /out'", bench.path("src").native()));
    EXPECT_THAT(refusal(3), HasSubstr("removed or replaced /out"));
}

TEST_F(Stages, AFetchTrustsTheAuthoritiesThatDownloadsDo) {
    write_file(bench.root() / "ours.pem", "our authority");
    bench.manifest(R"(files.'/seen'.from = 'stage:s/seen'
        stages.s = { fetch = 'cp $SSL_CERT_FILE /deps/seen', run = 'cp /deps/seen /out' })");
    EXPECT_EQ(ingot({"run", "--", "cat", "/seen"}, {{"CURL_CA_BUNDLE", bench.root() / "ours.pem"}}),
              "our authority");
}

}  // namespace
}  // namespace ingot::test
