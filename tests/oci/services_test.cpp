// How hosted registries log clients in. Each stand-in follows the service's documentation, or the
// public report that its test names.

#include <fmt/core.h>

#include "oci/bench.hpp"
#include "support/handover.hpp"
#include "util/digest.hpp"

namespace ingot::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Services : public RegistryBench {
protected:
    static ApiReply challenge(const std::string& header) {
        return {401, "", {{"WWW-Authenticate", header}}};
    }
    static std::string own_url(const ApiRequest& request) {
        return "http://" + request.header("host");
    }
    static std::string parameter(const ApiRequest& request, const std::string& name) {
        const auto found = request.parameters.find(name);
        return found == request.parameters.end() ? "" : found->second;
    }
    void log_in(const std::string& host, const std::string& pair,
                const std::string& identity_token = {}) const {
        write_docker_config(
            fmt::format(R"({{"auths": {{"{}": {{"auth": "{}", "identitytoken": "{}"}}}}}})", host,
                        to_base64(pair), identity_token));
    }
};

TEST_F(Services, EcrGetsANewLoginFromTheHelperAfterA403) {
    const fs::path secret = home.path() / "secret";
    write_file(secret, "old");
    write_helper("ecr-login", fmt::format(R"sh(secret=$(cat {}) || exit 1
        printf '{{"Username": "AWS", "Secret": "%s"}}' "$secret")sh",
                                          secret.native()));
    write_docker_config(R"({"credsStore": "ecr-login"})");
    const TestRegistry storage;
    std::string valid = "old";
    const ApiServer ecr([&](const ApiRequest& request) -> ApiReply {
        if (request.header("authorization").empty()) return challenge("Basic realm=ecr");
        if (request.method == "PUT" && valid == "old") write_file(secret, valid = "new");
        if (request.header("authorization") == basic_for("AWS:" + valid)) {
            return pass_on(request, storage.port());
        }
        return {403, R"({"errors": [{"code": "DENIED", "message": "expired"}]})"};
    });
    oci::Registry app = open(ecr);
    std::vector<oci::BlobUpload> blobs;
    for (unsigned seed = 1; seed <= 8; ++seed) blobs.push_back(blob_of(100, seed));
    EXPECT_THAT(app.put_blobs(blobs), testing::Each(oci::UploadOutcome::sent));

    hand_over(valid, "unknown to the helper");
    const std::size_t before = ecr.requests().size();
    EXPECT_THAT(error_of<net::RefusedError>([&] { app.get_manifest("1"); }), HasSubstr("expired"));
    EXPECT_EQ(ecr.requests().size(), before + 1);
    fs::remove(secret);
    EXPECT_THAT(error_of<net::RefusedError>([&] { app.get_manifest("1"); }),
                HasSubstr("could not be renewed: docker-credential-ecr-login failed"));
}

// NVIDIA/nvidia-container-toolkit issue 1945, and sapcc/keppel pull request 731.
TEST_F(Services, NvcrRenewsATokenAtItsFirstRealmWhichNamesNoService) {
    std::string valid = "first";
    const ApiServer nvcr([&](const ApiRequest& request) -> ApiReply {
        if (request.target.starts_with("/token")) return {.status = 401};
        if (request.target.starts_with("/proxy_auth")) {
            EXPECT_FALSE(request.parameters.contains("service"));
            EXPECT_EQ(parameter(request, "scope"), "repository:nvidia/cuda:pull");
            return {200, fmt::format(R"({{"token": "{}", "expires_in": 600}})", valid)};
        }
        const std::string shown = request.header("authorization");
        if (shown == "Bearer " + valid) return {200, "some"};
        return challenge(fmt::format(
            R"(Bearer realm="{}{},scope="repository:nvidia/cuda:pull")", own_url(request),
            shown.empty() ? R"(/proxy_auth")"
                          : R"(/token",service="registry",error="invalid_token")"));
    });
    oci::Registry cuda = open(nvcr.host() + "/nvidia/cuda", {.plain_http = true});
    EXPECT_EQ(cuda.get_text(some_digest), "some");
    hand_over(valid, "second");
    EXPECT_EQ(cuda.get_text(some_digest), "some");
}

// Azure/acr: docs/AAD-OAuth.md, and issue 466 for the challenge that changes its scheme.
TEST_F(Services, AcrTradesARefreshTokenAndKeepsToTokensAfterABasicChallenge) {
    const std::string signature = "sig=a%2Fb%2Bc%3D&se=2030-01-01T00%3A00%3A00Z";
    const ApiServer storage([&](const ApiRequest& request) -> ApiReply {
        const bool is_intact = request.target == "/data?" + signature;
        return {is_intact && request.header("authorization").empty() ? 200 : 400, "some"};
    });
    std::string valid = "first";
    const ApiServer acr([&](const ApiRequest& request) -> ApiReply {
        if (request.target.starts_with("/oauth2/token")) {
            const bool is_right = parameter(request, "grant_type") == "refresh_token" &&
                                  parameter(request, "refresh_token") == "refresh" &&
                                  parameter(request, "service") == "contoso";
            return {is_right ? 200 : 401, fmt::format(R"({{"access_token": "{}"}})", valid)};
        }
        const std::string shown = request.header("authorization");
        if (shown == "Bearer " + valid) {
            return {307, "", {{"Location", storage.url() + "/data?" + signature}}};
        }
        if (!shown.empty()) return challenge(R"(Basic realm="Azure Container Registry")");
        return challenge(
            fmt::format(R"(Bearer realm="{}/oauth2/token",service="contoso")", own_url(request)));
    });
    log_in(acr.host(), "00000000-0000-0000-0000-000000000000:", "refresh");
    oci::Registry app = open(acr);
    EXPECT_EQ(app.get_text(some_digest), "some");
    hand_over(valid, "second");
    EXPECT_EQ(app.get_text(some_digest), "some");
}

// containerd issues 2148, 3556 and 6339, and the 403 that go-containerregistry allows for.
class Artifactory : public Services {
protected:
    ApiReply answer(const ApiRequest& request) {
        if (!request.target.starts_with(api)) {
            return {404, R"({"errors": [{"status": 404, "message": "Not Found"}]})"};
        }
        if (request.target.starts_with(api + "/token")) {
            if (request.method == "POST") return {.status = 405};
            return {request.header("authorization") == basic_for("alice:key") ? 200 : 401,
                    R"({"token": "granted", "expires_in": 3600})"};
        }
        if (request.header("authorization") != "Bearer granted") {
            return challenge(
                fmt::format(R"(Bearer realm="{}{}/token",service="x")", own_url(request), api));
        }
        if (request.target.starts_with(api + "/library/debian/blobs/")) return {200, "some"};
        return {403, R"({"errors": [{"status": 403, "message": "Blocked by policy"}]})"};
    }

    const std::string api = "/artifactory/api/docker/hub/v2";
    ApiServer server{[this](const ApiRequest& request) { return answer(request); }};
};

TEST_F(Artifactory, IsAMirrorUnderItsApiPath) {
    log_in(server.host(), "alice:key");
    for (const char* path : {"", "/", "/v2"}) {
        settings.mirrors["hub.invalid"] = server.url() + "/artifactory/api/docker/hub" + path;
        EXPECT_EQ(open("hub.invalid/library/debian", {}).get_text(some_digest), "some") << path;
    }
}

TEST_F(Artifactory, TakesAPasswordWhereOAuthFailsAndExplainsWithoutCodes) {
    log_in(server.host(), "alice:key", "identity");
    settings.mirrors["hub.invalid"] = server.url() + api;
    oci::Registry debian = open("hub.invalid/library/debian", {});
    EXPECT_EQ(debian.get_text(some_digest), "some");
    EXPECT_THAT(error_of([&] { debian.get_manifest("1"); }),
                HasSubstr("HTTP 403 (Blocked by policy)"));
    EXPECT_FALSE(debian.resolve_tag("1"));
}

TEST_F(Artifactory, GetsOnlyItsOwnLoginAfterARedirectFromAnotherHost) {
    const ApiServer subdomain([&](const ApiRequest& request) -> ApiReply {
        if (request.header("authorization").empty()) return challenge("Basic realm=front");
        return {
            307, "", {{"Location", server.url() + "/artifactory/api/docker/hub" + request.target}}};
    });
    const auto ask = [&] { return open(subdomain, "library/debian").get_text(some_digest); };
    log_in(subdomain.host(), "alice:key");
    settings.netrc = home.path() / "netrc";
    write_file(settings.netrc, "default login alice password key\n");
    EXPECT_THAT(error_of<net::RefusedError>(ask),
                AllOf(HasSubstr("No login was sent"), HasSubstr("docker login " + server.host())));
    for (const ApiRequest& request : server.requests()) {
        EXPECT_EQ(request.header("authorization"), "");
    }
    write_file(home.path() / "run/containers/auth.json",
               replace_all(read_file(home.path() / "docker/config.json"), subdomain.host(),
                           server.host()));
    EXPECT_EQ(ask(), "some");
}

}  // namespace
}  // namespace ingot::test
