#include <fmt/core.h>

#include "end_to_end/image_test.hpp"

namespace ingot::test {
namespace {

constexpr const char* password = "hunter2";
/// "me:hunter2"
constexpr const char* encoded = "bWU6aHVudGVyMg";

/// A repository, its key and a source behind a password, a private authority and a client
/// certificate. Its debs are a redirect away, on a server that should learn none of that.
class Private : public ImageTest {
protected:
    Private() {
        const Deb app{.name = "app", .files = {{"/opt/app", "private"}}};
        publish(folder / "apt", {.debs = {app}, .signers = {bench.key()}});
        write_file(folder / "key.asc", bench.key().armoured);
        write_file(folder / "model.bin", "weights");
        corp.intercept([this](const Request& request) {
            if (request.header("authorization") != fmt::format("Basic {}==", encoded)) {
                return Fault{.status = refusing_with};
            }
            if (!request.path.ends_with(".deb")) return Fault{};
            return Fault{.status = 307, .headers = {{"Location", cdn.url() + request.target}}};
        });
        configure("secrets.corp.env = 'CORP'");
        manifest("secret = 'corp'");
    }

    void manifest(const std::string& secret, const std::string& more = {}) {
        bench.manifest(fmt::format(
            "apt.packages = ['app']\n{2}\n"
            "[repos.corp]\napt = '{0}/apt'\nsuite = 'bookworm'\nkey = '{0}/key.asc'\n{1}\n",
            corp.url(), secret, more));
    }

    void configure(const std::string& toml) {
        write_file(bench.root() / "settings.toml",
                   fmt::format("{}\n[tls.'{}']\nca = '{}'\ncert = '{}'\nkey = '{}'\n"
                               "[tls.'{}']\nca = '{}'\n",
                               toml, corp.url(), corp.certificate().native(),
                               Server::client_certificate().native(), Server::client_key().native(),
                               cdn.url(), cdn.certificate().native()));
    }

    /// All that the program prints with -v.
    std::string run(Strings arguments, int status, const Variables& environment = {}) {
        arguments.emplace_back("-v");
        const ProcessResult result = bench.ingot(arguments, environment);
        EXPECT_EQ(result.status, status) << result.errors;
        std::string printed = result.output + result.errors;
        EXPECT_THAT(printed, AllOf(Not(HasSubstr(password)), Not(HasSubstr(encoded))));
        return printed;
    }

    /// The files of the project, its outputs and the store that hold a text.
    std::string files_with(const std::string& word) {
        return bench.run({"grep", "-rlF", "-D", "skip", word, bench.path(), bench.store()}).output;
    }

    const Variables with_password = {{"CORP", fmt::format("me:{}", password)}};
    const fs::path folder = bench.root() / "corp";
    int refusing_with = 401;
    Server cdn{folder, Server::Scheme::https};
    Server corp{folder, Server::Scheme::mutual};
};

TEST_F(Private, BuildsAndLeavesTheSecretNowhere) {
    manifest("secret = 'corp'",
             fmt::format("sources.model = {{ url = '{}/model.bin', secret = 'corp' }}\n"
                         "hooks.look.run = 'export -p >/opt/environment'",
                         corp.url()));
    run({"lock"}, 0, with_password);
    fs::remove_all(bench.store());
    run({"build", "--locked", "--format", "tar"}, 0, with_password);
    image = list_tar(output("rootfs.tar"));
    EXPECT_EQ(text("/opt/app"), "private");
    EXPECT_THAT(text("/opt/environment"), HasSubstr("PATH"));
    EXPECT_EQ(text("/etc/apt/sources.list.d/corp.list"), "absent");

    EXPECT_THAT(files_with("private"), HasSubstr("rootfs.tar"));
    EXPECT_EQ(files_with(password) + files_with(encoded), "");
    EXPECT_EQ(cdn.count("*.deb"), 1);
    for (const Server* other : {&cdn, &bench.server()}) {
        for (const Request& request : other->requests()) {
            EXPECT_EQ(request.header("authorization"), "") << request.path;
        }
    }
}

TEST_F(Private, EveryRefusalSaysWhatToSet) {
    const Variables wrong = {{"CORP", fmt::format("you:{}", password)}};
    for (const int status : {401, 403}) {
        refusing_with = status;
        manifest("");
        EXPECT_THAT(run({"lock"}, 3), HasSubstr("`secret = \"NAME\"`"));
        manifest("secret = 'corp'");
        EXPECT_THAT(run({"lock"}, 3, wrong), HasSubstr("refused the secret `corp`"));
        run({"lock"}, 0, with_password);
        EXPECT_THAT(run({"lock", "--update"}, 3, wrong), HasSubstr("refused the secret `corp`"));
        EXPECT_THAT(run({"build"}, 3, wrong), HasSubstr("refused the secret `corp`"));
        fs::remove(bench.path("ingot.lock"));
    }
    EXPECT_THAT(run({"lock"}, 2), HasSubstr("the variable CORP, which is unset"));
    configure("");
    EXPECT_THAT(run({"lock"}, 2), HasSubstr("secrets.corp.env"));
}

TEST_F(Private, NetrcNeedsNothingInTheManifest) {
    manifest("");
    write_file(bench.root() / "netrc",
               fmt::format("machine 127.0.0.1 login me password {}\n", password));
    run({"build", "--format", "tar"}, 0, {{"NETRC", bench.root() / "netrc"}});
    EXPECT_EQ(files_with(password) + files_with(encoded), "");
    EXPECT_EQ(cdn.requests().at(0).header("authorization"), "");
}

}  // namespace
}  // namespace ingot::test
