#include <fmt/core.h>

#include "oci/bench.hpp"
#include "oci/registry/logins.hpp"
#include "support/snapshot.hpp"
#include "util/digest.hpp"
#include "util/json.hpp"
#include "util/signing.hpp"

namespace ingot::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string right_pair() {
    return fmt::format("{}:{}", TestRegistry::user, TestRegistry::password);
}

std::string auths_json(const std::string& key, const std::string& pair) {
    return fmt::format(R"({{"auths": {{"{}": {{"auth": "{}"}}}}}})", key, to_base64(pair));
}

std::string found_login(const std::string& host, const std::string& repository = "team/app") {
    const oci::RegistryLogin login =
        oci::find_docker_login(host, repository).value_or(oci::RegistryLogin());
    return login.authorization + login.identity_token;
}

using Logins = RegistryBench;

TEST_F(Logins, ComeFromHelpersBeforeTheFileAndThenFromPodman) {
    write_helper("own", R"sh(printf '{"Username": "own", "Secret": "%s"}' "$(cat)")sh");
    write_helper("store", R"sh(case $(cat) in
        https://index.docker.io/v1/) echo '{"Username": "<token>", "Secret": "refresh"}' ;;
        *) echo 'credentials not found in native keychain'; exit 1 ;; esac)sh");
    write_docker_config(R"({"credsStore": "store", "credHelpers": {"a.test": "own"}, "auths": {
        "a.test": {"username": "no"}, "https://b.test/v1/": {"username": "b", "password": "c"},
        "c.test": {}, "d.test": {"registrytoken": "t"}}})");
    write_file(home.path() / "run/containers/auth.json", auths_json("c.test/team", "pod:man"));
    EXPECT_EQ(found_login("a.test"), basic_for("own:a.test"));
    EXPECT_EQ(found_login("docker.io"), "refresh");
    EXPECT_EQ(found_login("b.test"), basic_for("b:c"));
    EXPECT_EQ(found_login("b.test:5000"), "");
    EXPECT_EQ(found_login("c.test"), basic_for("pod:man"));
    EXPECT_EQ(found_login("c.test", "teams/app"), "");
    EXPECT_EQ(found_login("d.test"), "Bearer t");
}

TEST_F(Logins, ThatAreBrokenAreNamedButNotQuoted) {
    write_helper("garbled", "echo '{\"Secret\": \"hunter2'");
    write_helper("locked", "echo 'the keychain is locked'; exit 1");
    MessageSnapshot messages;
    for (const char* json : {R"({"auths": {"a.test": {"auth": "hunter2)",
                             R"({"auths": {"a.test": {"auth": "hunter2"}}})",
                             R"({"auths": {"a.test": {"registrytoken": "hunter2\r\nX: y"}}})",
                             R"({"credsStore": "garbled"})", R"({"credsStore": "locked"})",
                             R"({"credsStore": "absent"})"}) {
        write_docker_config(json);
        messages.add(
            json, replace_all(error_of([] { found_login("a.test"); }), home.path().native(), "~"));
    }
}

TEST_F(Logins, AnswerABasicChallenge) {
    const TestRegistry server({.login = true});
    const auto put = [&] { return open(server.reference("app")).put_blob(blob_of(10)); };
    EXPECT_THAT(error_of<net::RefusedError>(put), HasSubstr("docker login " + server.host()));
    write_docker_config(auths_json(server.host(), "alice:hunter2"));
    EXPECT_THAT(error_of<net::RefusedError>(put),
                AllOf(HasSubstr("refused the login from"), Not(HasSubstr("hunter2"))));

    // A helper's answer can expire during a long build.
    oci::Registry app = open(server.reference("app"));
    app.find_login();
    write_docker_config(auths_json(server.host(), right_pair()));
    EXPECT_EQ(app.put_blob(blob_of(10)), oci::UploadOutcome::sent);
}

TEST_F(Logins, NeverFollowARedirectToAnotherServer) {
    const ApiServer storage([](const ApiRequest& request) -> ApiReply {
        if (request.target.starts_with("/signed"))
            return {request.method == "PUT" ? 201 : 200, "some"};
        return {401, "", {{"WWW-Authenticate", "Basic realm=storage"}}};
    });
    const ApiServer front([&](const ApiRequest& request) -> ApiReply {
        if (request.header("authorization") != basic_for("a:b")) {
            return {401, "", {{"WWW-Authenticate", "Basic realm=front"}}};
        }
        if (request.method == "HEAD") return {.status = 404};
        const bool is_manifest = request.target.find("manifests") != std::string::npos;
        const std::string place =
            storage.url() + (is_manifest ? "/asks" : "/signed") + "?key=hunter2";
        return {request.method == "POST" ? 202 : 307, "", {{"Location", place}}};
    });
    write_docker_config(auths_json(front.host(), "a:b"));
    oci::Registry app = open(front);
    EXPECT_EQ(app.get_text(some_digest), "some");
    EXPECT_EQ(app.put_blob(oci::BlobUpload::of_text("some")), oci::UploadOutcome::sent);
    EXPECT_THAT(error_of([&] { app.get_manifest("1"); }),
                AllOf(HasSubstr("HTTP 401"), Not(HasSubstr("hunter2"))));
    ASSERT_EQ(storage.requests().size(), 3);
    for (const ApiRequest& request : storage.requests())
        EXPECT_EQ(request.header("authorization"), "");
}

/// docker-registry with a token server, which lets anyone pull and alice push, except that nobody
/// may read `private`.
class Tokens : public RegistryBench {
protected:
    ApiReply issue(const ApiRequest& request) {
        const auto refresh = request.parameters.find("refresh_token");
        const bool is_alice =
            request.header("authorization") == basic_for(right_pair()) ||
            (refresh != request.parameters.end() && refresh->second == "re+fresh");
        if (!is_alice && request.headers.contains("authorization")) return {.status = 401};
        Value::Array access;
        for (const auto& [name, value] : request.parameters) {
            for (const std::string& scope : name == "scope" ? split_words(value) : Strings()) {
                const Strings parts = split(scope, ':');
                if (parts[1] == "private") continue;
                const Strings actions = is_alice ? split(parts[2], ',') : Strings{"pull"};
                access.emplace_back(
                    Value::Table{{"type", parts[0]}, {"name", parts[1]}, {"actions", actions}});
            }
        }
        const char* field = request.method == "POST" ? "access_token" : "token";
        return {200,
                to_json(Value::Table{{field, web_token(access)}, {"expires_in", lifetime.load()}})};
    }

    std::string web_token(const Value::Array& access) {
        const auto encode = [](const std::string& bytes) {
            return replace_all(replace_all(replace_all(to_base64(bytes), "+", "-"), "/", "_"), "=",
                               "");
        };
        const Strings pem = split_lines(read_file(server.certificate()));
        const Strings chain = {join({pem.begin() + 1, pem.end() - 1}, "")};
        const std::int64_t end = time(nullptr) + (is_expired.exchange(false) ? -3600 : 3600);
        const std::string text =
            encode(to_json(Value::Table{{"typ", "JWT"}, {"alg", "RS256"}, {"x5c", chain}})) + '.' +
            encode(to_json(Value::Table{
                {"iss", "fixture"}, {"aud", "fixture"}, {"exp", end}, {"access", access}}));
        return text + '.' + encode(PemKey(server.key(), PemKey::Kind::private_key).sign(text));
    }

    std::atomic<int> lifetime = 300;
    /// Of the next token alone.
    std::atomic<bool> is_expired = false;
    ApiServer issuer{[this](const ApiRequest& request) { return issue(request); }};
    TestRegistry server{{.token_realm = issuer.url() + "/token"}};
};

TEST_F(Tokens, AreSharedByAllTransfersAndCoverMounts) {
    write_docker_config(auths_json(server.host(), right_pair()));
    std::vector<oci::BlobUpload> blobs;
    for (unsigned seed = 1; seed <= 8; ++seed) blobs.push_back(blob_of(100, seed));
    EXPECT_THAT(open(server.reference("app")).put_blobs(blobs),
                testing::Each(oci::UploadOutcome::sent));
    EXPECT_EQ(issuer.requests().size(), 1);

    oci::Registry other =
        open(server.reference("other"), {.push = true, .mount_from = {"private", "app"}});
    EXPECT_EQ(other.put_blob(blobs[0]), oci::UploadOutcome::mounted);
    EXPECT_EQ(other.put_blob(blob_of(50)), oci::UploadOutcome::sent);

    write_docker_config("{}");
    EXPECT_TRUE(open(server.reference("app"), {}).has_blob(blobs[0].digest));
    EXPECT_THAT(
        error_of<net::RefusedError>([&] { open(server.reference("app")).put_blob(blob_of(9)); }),
        HasSubstr("No login was sent"));
    write_docker_config(auths_json(server.host(), "alice:wrong"));
    EXPECT_THAT(
        error_of<net::RefusedError>([&] { open(server.reference("app")).has_blob(some_digest); }),
        HasSubstr("its token server says HTTP 401"));
}

TEST_F(Tokens, ThatOnlyPullFailTheAccessCheckAndOthersCancelItsUpload) {
    const auto check = [&] { open(server.reference("app")).require_push_access(); };
    EXPECT_THAT(error_of<net::RefusedError>(check), HasSubstr("cannot push to"));
    write_docker_config(auths_json(server.host(), right_pair()));
    check();
    // A further request ensures that the log has the last one's line.
    open(server.reference("app")).has_blob(some_digest);
    EXPECT_EQ(count_matching(server.requests(), "DELETE */uploads/* 204"), 1);
}

TEST_F(Tokens, ComeFromAnIdentityTokenAndAreRenewed) {
    write_docker_config(
        fmt::format(R"({{"auths": {{"{}": {{"identitytoken": "re+fresh"}}}}}})", server.host()));
    is_expired = true;
    EXPECT_EQ(open(server.reference("app")).put_blob(blob_of(10)), oci::UploadOutcome::sent);
    EXPECT_EQ(issuer.requests().size(), 2);

    // One that is known to be spent is not shown at all: HEAD, POST and PUT each get their own.
    lifetime = 0;
    const std::ptrdiff_t refusals = count_matching(server.requests(), "*/app/* 401");
    EXPECT_EQ(open(server.reference("app")).put_blob(blob_of(20)), oci::UploadOutcome::sent);
    EXPECT_EQ(issuer.requests().size(), 5);
    EXPECT_EQ(count_matching(server.requests(), "*/app/* 401"), refusals + 1);
}

}  // namespace
}  // namespace ingot::test
