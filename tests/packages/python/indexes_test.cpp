#include "packages/python/indexes.hpp"

#include <gmock/gmock.h>
#include <re2/re2.h>

#include "packages/python/compatibility.hpp"
#include "packages/python/dependency.hpp"
#include "support/environment.hpp"
#include "support/server.hpp"

namespace ingot::test {
namespace {

TEST(IndexPage, ReadsHtmlAsServersWriteIt) {
    const Digest hash = Digest::of("a");
    const std::vector<packages::IndexLink> links = packages::parse_index_page(
        "<!-- <a href='hidden-1.zip'> --><A "
        "HREF='../../f/a-1%2Bcpu-py3-none-any.whl?x=1&amp;y=2#sha256=" +
            hash.hex() +
            "' data-requires-python='&gt;=3.8' data-yanked data-dist-info-metadata=true>a</A>"
            "<a href=file:///etc/a-2.zip>a</a>",
        "http://index.test/simple/a/");
    ASSERT_EQ(links.size(), 1U);
    EXPECT_EQ(links[0].file, "a-1+cpu-py3-none-any.whl");
    EXPECT_THAT(to_lower(links[0].url()), "http://index.test/f/a-1%2bcpu-py3-none-any.whl?x=1&y=2");
    EXPECT_EQ(links[0].sha256, hash);
    EXPECT_EQ(links[0].requires_python, ">=3.8");
    EXPECT_TRUE(links[0].yanked);
    EXPECT_TRUE(links[0].has_metadata);
}

TEST(DistributionName, BelongsToOneProject) {
    EXPECT_EQ(packages::parse_distribution_name("Foo.Bar-1.0-2.tar.gz", "foo-bar").value().version,
              "1.0-2");
    EXPECT_EQ(packages::parse_distribution_name("foo-1-7-cp27-none-any.whl", "foo").value().python,
              "cp27");
    for (const char* file : {"foo-bar-1.0.tar.gz", "foo-1.linux-x86_64.tar.gz", "foo-1.exe",
                             "foo-1/../x.zip", "foo-1\"-py3-none-any.whl", "foo-.zip"}) {
        EXPECT_FALSE(packages::parse_distribution_name(file, "foo")) << file;
    }
}

class Indexes : public testing::Test {
protected:
    /// The bytes of a locked file "wheel", by way of its index.
    std::string fetch(const PythonSpec& python = {}) {
        const LockedWheel wheel{.name = "app",
                                .file = file,
                                .index = python.indexes.empty() ? "" : python.indexes[0].id,
                                .size = 5,
                                .sha256 = Digest::of("wheel")};
        net::Fetcher fetcher(settings, store, reporter);
        return read_file(
            fetcher
                .fetch(packages::wheel_downloads({&wheel}, python, {}, settings, fetcher, store)[0])
                .path);
    }

    const std::string file = "app-1-py3-none-any.whl";
    TemporaryDirectory root;
    Server server{root.path()};
    Store store{root.path() / "store"};
    Settings settings{.python_index = server.url() + "/simple"};
    Reporter reporter;
};

TEST_F(Indexes, LinksFollowRedirectsAndKeepTheirPassword) {
    write_file(root.path() / "moved/app" / file, "wheel");
    server.intercept([&](const Request& request) -> Fault {
        if (request.header("authorization").empty()) return {.status = 401};
        if (request.path == "/moved/app/") return {.body = "<a href='" + file + "'></a>"};
        if (request.path != "/simple/app/") return {};
        return {.status = 302, .headers = {{"Location", "/moved/app/"}}};
    });
    settings.python_index = replace_all(settings.python_index, "://", "://me:p%40ss@");
    EXPECT_EQ(fetch(), "wheel");
    server.forget_requests();
    EXPECT_EQ(fetch(), "wheel");
    EXPECT_EQ(server.count(), 0U);
}

TEST_F(Indexes, ASecretStaysWithItsServer) {
    Server elsewhere(root.path());
    write_file(root.path() / file, "wheel");
    write_file(root.path() / "token", "token");
    settings.secrets["corp"] = {.file = root.path() / "token"};
    server.intercept([&](const Request&) -> Fault {
        return {.body = "<a href='" + elsewhere.url() + "/" + file + "'></a>"};
    });
    EXPECT_EQ(fetch({.indexes = {{.id = "corp", .url = server.url(), .secret = "corp"}}}), "wheel");
    EXPECT_EQ(server.requests().at(0).header("authorization"), "Bearer token");
    EXPECT_EQ(elsewhere.requests().at(0).header("authorization"), "");
}

TEST_F(Indexes, AFolderOfWheelsServesOffline) {
    settings.offline = true;
    EXPECT_THAT([&] { fetch(); }, testing::ThrowsMessage<WorkError>(testing::HasSubstr(file)));
    write_file(root.path() / "my wheels" / file, "wheel");
    settings.python_index = root.path() / "my wheels";
    EXPECT_EQ(fetch(), "wheel");
}

TEST_F(Indexes, DevpisShortUrlWorksAsForPip) {
    write_file(root.path() / file, "wheel");
    server.intercept([&](const Request& request) -> Fault {
        // This is devpi-server's test for an installer.
        const bool is_installer = RE2::FullMatch(request.header("user-agent"),
                                                 "([^ ]* )*(distribute|setuptools|pip|pex)/.*");
        if (request.path != "/simple/app/") return {};
        return is_installer ? Fault{.body = "<a href='/" + file + "'></a>"} : Fault{.status = 404};
    });
    EXPECT_EQ(fetch(), "wheel");
}

TEST_F(Indexes, PipsCertAndProxyApply) {
    write_file(root.path() / file, "wheel");
    const auto page = [&](const Request& request) {
        return request.path.ends_with("/app/") ? Fault{.body = "<a href='/" + file + "'></a>"}
                                               : Fault{};
    };
    Server secure(root.path(), Server::Scheme::https);
    secure.intercept(page);
    server.intercept(page);
    const ScopedEnvironment isolated(isolated_environment(root.path()));
    const fs::path config = root.path() / "pip.conf";
    const ScopedEnvironment pip(Variables{{"PIP_CONFIG_FILE", config}, {"PIP_CERT", std::nullopt}});
    write_file(config, "[global]\ncert = " + secure.certificate().native());
    settings.python_index = secure.url() + "/simple";
    EXPECT_EQ(fetch(), "wheel");

    store.remove(Bucket::downloads, Digest::of("wheel").hex());
    write_file(config, "[global]\nproxy = " + server.url());
    settings.python_index = "http://index.invalid/simple";
    EXPECT_EQ(fetch(), "wheel");
}

TEST(Markers, HoldAsInPep508) {
    const packages::MarkerEnvironment markers("arm64", "3.10.4");
    for (const char* marker :
         {"", "python_version >= '3.9'", "'3.9' < python_version",
          "python_full_version == '3.10.*'",
          "os.name == 'nt' or platform_machine in 'aarch64 arm64' and sys_platform != 'darwin'",
          "(extra == 'A_b' or extra == 'c') and extra != 'd'",
          "'a-b' in extras and 'dev' not in dependency_groups"}) {
        EXPECT_TRUE(markers.holds(marker, {"a-b"})) << marker;
    }
    for (const char* marker :
         {"python_version < '3.9'", "(os_name == 'nt' or os_name == 'posix') and extra == 'c'",
          "os_name ==", "(os_name == 'posix'"}) {
        EXPECT_FALSE(markers.holds(marker, {"a-b"})) << marker;
    }
    const auto dependency = packages::PythonDependency::parse(
        "My.Lib [X_y] (>=1.0.*, <2) ; extra == 'gpu' or extra == 'all'");
    EXPECT_EQ(dependency.plain(), "my-lib[x-y]>=1.0,<2");
    EXPECT_EQ(markers.extras_needing(dependency), (Strings{"gpu", "all"}));
}

TEST_F(Indexes, TheDefaultComesFromPipsConfiguration) {
    const fs::path config = root.path() / "pip.conf";
    write_file(config,
               "\xef\xbb\xbf[global]\r\n; index-url = no\r\nindex_url =\r\n  http://a.test/x\r\n"
               "extra-index-url = http://b.test\r\n");
    const ScopedEnvironment configured(
        Variables{{"PIP_CONFIG_FILE", config}, {"PIP_INDEX_URL", std::nullopt}});
    EXPECT_EQ(packages::default_python_index({}), "http://a.test/x");
    const ScopedEnvironment url(Variables{{"PIP_INDEX_URL", "http://c.test"}});
    EXPECT_EQ(packages::default_python_index({}), "http://c.test");
    EXPECT_EQ(packages::default_python_index(settings), settings.python_index);
}

}  // namespace
}  // namespace ingot::test
