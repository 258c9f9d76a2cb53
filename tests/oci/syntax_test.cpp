#include <gmock/gmock.h>

#include "oci/descriptor.hpp"
#include "oci/registry/authenticator.hpp"
#include "oci/registry/reference.hpp"
#include "support/errors.hpp"

namespace ingot::test {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(ImageReferences, HaveDockersDefaults) {
    const std::string digest = oci_digest(Digest::of(""));
    for (const auto& [written, meant] : std::map<std::string, std::string>{
             {"debian", "docker.io/library/debian"},
             {"debian:12", "docker.io/library/debian:12"},
             {"nvidia/cuda:12.4.1-base", "docker.io/nvidia/cuda:12.4.1-base"},
             {"index.docker.io/debian", "docker.io/library/debian"},
             {"docker://NVCR.io/a/b__c--d", "nvcr.io/a/b__c--d"},
             {"localhost/app", "localhost/app"},
             {"host:5000/app", "host:5000/app"},
             {"[::1]:5000/app:V_1", "[::1]:5000/app:V_1"},
             {"a.b/c:d@" + digest, "a.b/c:d@" + digest}}) {
        EXPECT_EQ(oci::parse_reference(written).str(), meant);
    }
    EXPECT_EQ(oci::parse_reference("a").selector(), "latest");
    EXPECT_EQ(oci::parse_reference("a:b@" + digest).selector(), digest);
}

TEST(ImageReferences, RefuseWhatWouldChangeAUrl) {
    for (const char* text :
         {"", "a.b/", "a.b/App", "a.b/../c", "a.b//c", "a.b/c?d", "a.b/c:", "a.b/c:-d", "a.b/c:d e",
          "a.b:0/c", "a.b:x/c", "a#.b/c", "a.b/c@sha256:12", "a.b/c-", "a.b/c._d", "https://a.b/c",
          "./c", "a.b/c\n"}) {
        EXPECT_THAT(error_of<InputError>([&] { oci::parse_reference(text); }),
                    HasSubstr("is not a valid image reference"))
            << text;
    }
    EXPECT_THAT(error_of([] { oci::parse_reference("me:hunter2@a.b/c"); }),
                testing::AllOf(HasSubstr("docker login"), Not(HasSubstr("hunter2"))));
}

TEST(Challenges, MayHoldCommasAndComeSeveralToALine) {
    const std::vector<oci::Challenge> found = oci::parse_challenges(
        R"(Basic realm="a \"b\"", BEARER Realm="https://x/t",service=s , scope="repository:a:pull,push")");
    ASSERT_EQ(found.size(), 2);
    EXPECT_EQ(found[0]["realm"], "a \"b\"");
    EXPECT_EQ(found[1].scheme, "bearer");
    EXPECT_EQ(found[1]["realm"], "https://x/t");
    EXPECT_EQ(found[1]["service"], "s");
    EXPECT_EQ(found[1]["scope"], "repository:a:pull,push");
    EXPECT_TRUE(oci::parse_challenges(R"(= "=, a=")").empty());
}

TEST(Indexes, DoNotDependOnTheOrderOfTheirImages) {
    oci::Descriptor amd = oci::Descriptor::of(oci::oci_manifest_type, "1");
    oci::Descriptor arm = oci::Descriptor::of(oci::oci_manifest_type, "2");
    amd.platform = {{"architecture", "amd64"}};
    arm.platform = {{"architecture", "arm64"}};
    const oci::OciDocument index = oci::render_index({arm, amd});
    EXPECT_EQ(index.text, oci::render_index({amd, arm}).text);
    EXPECT_EQ(index.children("index").front().digest, amd.digest);
}

TEST(Platforms, PutTheBaselineFirstHoweverItIsSpelt) {
    const auto sorted = [](const char* architecture, const Strings& variants) {
        std::vector<oci::Descriptor> entries;
        for (const std::string& variant : variants) {
            entries.push_back({.platform = {{"architecture", architecture}, {"variant", variant}}});
        }
        oci::sort_by_cpu_variant(entries);
        Strings names;
        for (const oci::Descriptor& entry : entries)
            names.push_back(oci::cpu_variant_of(entry.platform));
        return join(names, ",");
    };
    EXPECT_EQ(sorted("amd64", {"v3", "v2", "v1", ""}), ",,v2,v3");
    EXPECT_EQ(sorted("arm64", {"v9", "v8.2", "v8", "8", "v8.0"}), ",,,v8.2,v9");
    EXPECT_EQ(sorted("ppc64le", {"power10", "power9", "power8"}), ",power9,power10");
}

}  // namespace
}  // namespace ingot::test
