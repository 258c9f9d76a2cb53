// Pushes to docker-registry through a front that behaves as one hosted service does.

#include <fmt/core.h>

#include <set>

#include "oci/bench.hpp"
#include "oci/registry/publisher.hpp"
#include "support/handover.hpp"
#include "support/program.hpp"
#include "util/json.hpp"

namespace ingot::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

class Publishing : public RegistryBench {
protected:
    /// Answers a request, or leaves it to docker-registry.
    using Quirk = std::function<std::optional<ApiReply>(const ApiRequest&)>;

    oci::Publisher publisher() {
        return {
            oci::parse_reference(front.host() + "/app"), settings, reporter, {.plain_http = true}};
    }

    /// An image without layers, with an SBOM and this provenance. `os` makes it another image.
    static oci::Publication image(const std::string& provenance, const std::string& os = "linux") {
        const std::string config = to_json(Value::Table{{"architecture", "amd64"}, {"os", os}});
        const Value::Table manifest = {
            {"schemaVersion", 2},
            {"mediaType", oci::oci_manifest_type},
            {"config", oci::Descriptor::of(oci::oci_config_type, config).json()},
            {"layers", Value::Array()}};
        return {.manifest = {oci::oci_manifest_type, to_json(manifest)},
                .blobs = {oci::BlobUpload::of_text(config)},
                .attachments = {{"a/sbom", "sbom", "packages"}, {"a/provenance", "p", provenance}}};
    }

    void push(const oci::Publication& publication, const std::string& tag,
              const PemKey* key = nullptr) {
        oci::Publisher target = publisher();
        oci::PushStatistics tally;
        target.require_access();
        target.move_tag(tag, target.prepare({publication}, tag, key, store, tally));
    }

    /// What `push --join` would find.
    Strings attached(const std::string& tag, const std::string& type = "a/provenance") {
        Strings texts;
        const oci::Publication found = publisher().find(tag, type).value_or(oci::Publication());
        for (const oci::Attachment& attachment : found.attachments)
            texts.push_back(attachment.text);
        return texts;
    }

    PemKey new_key() {
        output_of({"openssl", "genpkey", "-algorithm", "ed25519", "-out", home.path() / "key"});
        return {home.path() / "key", PemKey::Kind::private_key};
    }

    /// The tag or digest of a request for a manifest; empty for any other request.
    static std::string selector_of(const ApiRequest& request) {
        const fs::path path = request.target;
        return path.parent_path().filename() == "manifests" ? path.filename() : "";
    }

    ApiReply forward(const ApiRequest& request) const { return pass_on(request, server.port()); }
    ApiReply forward_with_subject(const ApiRequest& request) const {
        ApiReply reply = forward(request);
        reply.headers["OCI-Subject"] = oci_digest(image("").manifest.digest());
        return reply;
    }
    static bool puts_referrer(const ApiRequest& request) {
        return request.method == "PUT" && !selector_of(request).empty() &&
               parse_json(request.body, "").find("subject") != nullptr;
    }

    /// No tag can be written twice, not even with the same manifest.
    static Quirk immutable_tags(const ApiReply& refusal) {
        return [refusal, tags = std::set<std::string>()](
                   const ApiRequest& request) mutable -> std::optional<ApiReply> {
            const std::string tag = selector_of(request);
            const bool writes_tag = request.method == "PUT" && oci::is_valid_tag(tag);
            if (!writes_tag || tags.insert(tag).second) return std::nullopt;
            return refusal;
        };
    }

    [[nodiscard]] std::string standard_tag() const {
        return "sha256-" + image("").manifest.digest().hex();
    }
    /// How many referrers a client that follows the OCI specification finds without the API.
    std::size_t listed_under_standard_tag() {
        const auto list = open(server.reference("app")).get_manifest(standard_tag());
        return list ? list->children("the list").size() : 0;
    }

    TestRegistry server;
    Store store{home.path() / "store"};
    Quirk quirk = [](const ApiRequest&) { return std::nullopt; };
    ApiServer front{[this](const ApiRequest& request) {
        const std::optional<ApiReply> own = quirk(request);
        return own ? *own : forward(request);
    }};
};

/// registry.gitlab.com answers the tag sha256-HEX with the manifest sha256:HEX. The reports don't
/// say what writing that tag does, so each possibility is tried.
enum class TagWrite { refused, hidden, visible };
class GitLab : public Publishing, public testing::WithParamInterface<TagWrite> {};

TEST_P(GitLab, TakesAPushAlthoughItAnswersTheReferrersTagWithTheImage) {
    hand_over(quirk, [this](ApiRequest request) -> std::optional<ApiReply> {
        if (selector_of(request) != standard_tag()) return std::nullopt;
        if (GetParam() != TagWrite::refused && request.method == "PUT") return std::nullopt;
        if (GetParam() == TagWrite::visible && forward(request).status == 200) return std::nullopt;
        request.target = replace_all(request.target, "sha256-", "sha256:");
        return forward(request);
    });
    push(image("first"), "1");
    push(image("first"), "1");
    push(image("second"), "2");
    EXPECT_THAT(attached("1"), UnorderedElementsAre("first", "second"));
    EXPECT_THAT(attached("1", "a/sbom"), ElementsAre("packages"));
    if (GetParam() == TagWrite::visible) {
        EXPECT_EQ(listed_under_standard_tag(), 3);
    }
}

INSTANTIATE_TEST_SUITE_P(Publishing, GitLab,
                         testing::Values(TagWrite::refused, TagWrite::hidden, TagWrite::visible));

TEST_F(Publishing, ListsReferrersWhereOciSubjectComesWithoutTheApi) {
    hand_over(quirk, [this](const ApiRequest& request) -> std::optional<ApiReply> {
        if (!puts_referrer(request)) return std::nullopt;
        return forward_with_subject(request);
    });
    push(image("first"), "1");
    EXPECT_EQ(listed_under_standard_tag(), 2);
    EXPECT_THAT(attached("1"), ElementsAre("first"));
}

// Harbor 2.10: src/server/registry/referrers.go.
TEST_F(Publishing, FindsReferrersThatHarborListsByTheirConfigType) {
    std::vector<oci::Descriptor> accessories;
    const Handover before_they_are_freed;
    hand_over(quirk, [&](const ApiRequest& request) -> std::optional<ApiReply> {
        if (glob_match("*/referrers/*", request.target)) {
            return ApiReply{200, oci::render_index(accessories).text};
        }
        if (!puts_referrer(request)) return std::nullopt;
        accessories.push_back(oci::Descriptor::of(oci::oci_manifest_type, request.body));
        accessories.back().artifact_type =
            parse_json(request.body, "").at("config").at("mediaType").string();
        return forward_with_subject(request);
    });
    push(image("first"), "1");
    EXPECT_THAT(attached("1"), ElementsAre("first"));
    EXPECT_THAT(attached("1", "a/sbom"), ElementsAre("packages"));
    EXPECT_EQ(listed_under_standard_tag(), 0);
}

/// The status is ECR's, Harbor's, or that of a login that may not overwrite.
class ImmutableTags : public Publishing, public testing::WithParamInterface<int> {
protected:
    ImmutableTags() {
        hand_over(quirk, immutable_tags(
                             {GetParam(), R"({"errors": [{"code": "X", "message": "fixed"}]})"}));
    }
};

TEST_P(ImmutableTags, TakeAFirstPushItsRepetitionAndASecondSignedTag) {
    const PemKey key = new_key();
    push(image("first"), "1", &key);
    EXPECT_EQ(listed_under_standard_tag(), 2);
    push(image("first"), "1", &key);
    push(image("second"), "2", &key);
    EXPECT_THAT(attached("2"), UnorderedElementsAre("first", "second"));

    const PemKey other_key = new_key();
    EXPECT_THAT(error_of([&] { push(image("first"), "3", &other_key); }),
                HasSubstr("other keys' signatures"));
    EXPECT_FALSE(open(front).resolve_tag("3"));
    EXPECT_THAT(error_of<oci::TagConflictError>([&] { push(image("first", "other"), "1"); }),
                AllOf(HasSubstr("(X: fixed)"), HasSubstr("push to another tag")));
}

INSTANTIATE_TEST_SUITE_P(Publishing, ImmutableTags, testing::Values(400, 412, 403));

TEST_F(Publishing, SignsEachTagWhereTheSignaturesCanGrow) {
    const PemKey key = new_key();
    push(image("first"), "1", &key);
    push(image("first"), "2", &key);
    const auto signatures = open(front).get_manifest(standard_tag() + ".sig");
    // The config and two claims.
    EXPECT_EQ(signatures.value_or(oci::OciDocument()).children("signatures").size(), 3);
}

TEST_F(Publishing, ChecksAccessWithAnUploadThatItCancels) {
    publisher().require_access();
    Strings seen;
    for (const ApiRequest& request : front.requests()) seen.push_back(request.method);
    EXPECT_THAT(seen, ElementsAre("POST", "DELETE"));
    EXPECT_EQ(forward({.method = "GET", .target = front.requests().back().target}).status, 404);

    const auto answer = [&](const std::string& method, const ApiReply& reply) {
        hand_over(quirk, [=](const ApiRequest& request) {
            return request.method == method ? std::optional(reply) : std::nullopt;
        });
        return error_of<net::RefusedError>([&] { publisher().require_access(); });
    };
    EXPECT_THAT(answer("POST", {403, R"({"errors": [{"code": "DENIED"}]})"}),
                HasSubstr("HTTP 403 (DENIED)"));
    EXPECT_THAT(answer("POST", {404, R"({"errors": [{"code": "NAME_UNKNOWN"}]})"}),
                AllOf(HasSubstr("NAME_UNKNOWN"), HasSubstr("created first")));
    EXPECT_EQ(answer("DELETE", {.status = 405}), "nothing was thrown");
}

}  // namespace
}  // namespace ingot::test
