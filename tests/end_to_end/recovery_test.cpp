#include <fmt/core.h>

#include <csignal>
#include <future>

#include "end_to_end/image_test.hpp"

namespace ingot::test {
namespace {

class Recovery : public ImageTest {
protected:
    Recovery() { install({app}); }

    /// Starts a build, and kills the program alone once `moment` has come.
    void kill_build_when(const std::function<bool()>& moment) {
        std::future<ProcessResult> result = std::async(std::launch::async, [&] {
            return bench.run({"sh", "-c", R"(echo $$ >../pid; exec "$0" build --store "$1")",
                              bench.program(), bench.store()});
        });
        EXPECT_TRUE(eventually(moment));
        kill(std::stoi(read_file(bench.root() / "pid")), SIGKILL);
        EXPECT_EQ(result.get().status, 128 + SIGKILL);
    }

    void expect_nothing_left() {
        EXPECT_FALSE(fs::exists(bench.path("output")));
        expect_no_process_or_mount();
    }

    void expect_usable_store() {
        build();
        EXPECT_EQ(text("/opt/app"), app.files[0].text);
    }

    const Deb app{.name = "app",
                  .files = {{.path = "/opt/app", .text = std::string(200'000, 'x')}},
                  .data_compression = Compression::none};
    /// In the command line of every process that these tests start.
    const std::string mark = bench.root().filename();
};

TEST_F(Recovery, FromACorruptedDeb) {
    const fs::path deb = bench.repository() / pool_path(app);
    write_file(deb, replace_all(app.bytes(), "xx", "xy"));
    EXPECT_THAT(refusal(3), AllOf(HasSubstr("app"), HasSubstr("is corrupt or has changed")));
    expect_nothing_left();
    write_file(deb, app.bytes());
    expect_usable_store();
}

TEST_F(Recovery, FromATamperedIndex) {
    write_file(bench.repository() / "dists/bookworm/main/binary-amd64/Packages.gz",
               compress("Package: app\nVersion: 9\n", Compression::gz));
    EXPECT_THAT(refusal(3), HasSubstr("Packages.gz"));
    EXPECT_FALSE(fs::exists(bench.path("ingot.lock")));
    expect_nothing_left();
    bench.publish({app});
    expect_usable_store();
}

TEST_F(Recovery, FromAWrongKey) {
    write_file(bench.path("fixture.asc"), SigningKey::generate("Other").armoured);
    EXPECT_THAT(refusal(3), AllOf(HasSubstr("signed by a key that is not the repository's"),
                                  HasSubstr(bench.key().fingerprint.substr(24))));
    expect_nothing_left();
    write_file(bench.path("fixture.asc"), bench.key().armoured);
    expect_usable_store();
}

TEST_F(Recovery, FromAKillDuringADownload) {
    bench.server().intercept([](const Request& request) {
        return glob_match("*/app_*.deb", request.path) ? Fault{.cut_after = 100'000, .stall = true}
                                                       : Fault{};
    });
    kill_build_when([&] { return bench.server().count("*/app_*.deb") > 0; });
    expect_nothing_left();
    bench.server().intercept([](const Request&) { return Fault{}; });
    expect_usable_store();
}

TEST_F(Recovery, FromAKillDuringAScript) {
    const std::string script = fmt::format("exec sh -c 'sleep 600; :' script-{}", mark);
    install({app, {.name = "stuck", .scripts = {{"postinst", script}}}});
    kill_build_when([&] { return !processes_with("script-" + mark).empty(); });
    expect_nothing_left();
    bench.manifest("apt.packages = ['app']");
    expect_usable_store();
    EXPECT_EQ(succeeded(bench.run({"find", bench.store(), "-path", "*/scratch/*"})), "");
}

TEST_F(Recovery, KeepsEarlierOutputsWhenABuildFails) {
    build();
    const std::string sums = read_file(output("SHA256SUMS"));
    bench.manifest("hooks.broken.run = 'false'");
    refusal(3);
    EXPECT_EQ(read_file(output("SHA256SUMS")), sums);
    succeeded(run_process({"sha256sum", "-c", "SHA256SUMS"}, {.directory = output()}));
}

}  // namespace
}  // namespace ingot::test
