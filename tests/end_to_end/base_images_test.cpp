#include <unistd.h>

#include "end_to_end/children.hpp"
#include "end_to_end/debian_test.hpp"
#include "model/catalog/releases.hpp"
#include "support/python.hpp"
#include "support/registry.hpp"
#include "util/digest.hpp"

namespace ingot::test {
namespace {

/// The command that runs a script in which `buildah` keeps everything in `folder`.
Strings with_buildah(const fs::path& folder, const std::string& script) {
    const std::string prelude = R"(
        export DOCKER_CONFIG= REGISTRY_AUTH_FILE="$0/auth.json"
        buildah() { command buildah --root "$0/root" --runroot "$0/run" --storage-driver vfs "$@"; }
    )";
    write_file(folder / "auth.json", "{}");
    return {"unshare", "-m", "sh", "-ec", prelude + script, folder};
}

class BaseImages : public ChildTest {
protected:
    /// Makes output/parent/oci and output/parent/rootfs.tar.
    void make_base(const std::string& toml = {},
                   const std::string& os = "ID=debian\\nVERSION_CODENAME=bookworm") {
        parent(fmt::format("files.'/etc/os-release'.text = \"{}\"\n{}", os, toml));
        ingot({"build", "parent.toml", "--format", "oci,tar"});
    }

    void child_of(const std::string& name, const std::string& toml = {}) const {
        child("oci:" + name, "include = ['fixture.toml']\n" + toml);
    }

    void copy_base_to(const std::string& target) {
        succeeded(bench.run({"skopeo", "--insecure-policy", "copy", "--dest-tls-verify=false",
                             "oci:" + layout, target}));
    }

    Value read_blob(const Value& descriptor) const {
        const std::string hex = split(descriptor.at("digest").string(), ':').back();
        return parse_json(read_file(bench.path(layout) / "blobs/sha256" / hex), hex);
    }

    /// Adds a blob to the base's layout, and points `descriptor` at it.
    void write_blob(const std::string& bytes, Value& descriptor) const {
        const std::string hex = Digest::of(bytes).hex();
        replace_file(bench.path(layout) / "blobs/sha256" / hex, bytes);
        descriptor.table()["digest"] = "sha256:" + hex;
        descriptor.table()["size"] = bytes.size();
    }

    /// Stores a changed copy of the base's image, and returns an index's entry for it.
    Value changed_base(const std::function<void(Value& manifest, Value& config)>& change) const {
        const Value index = parse_json(read_file(bench.path(layout) / "index.json"), "the index");
        Value entry = index.at("manifests").array().at(0);
        Value manifest = read_blob(entry);
        Value config = read_blob(manifest.at("config"));
        change(manifest, config);
        write_blob(to_json(config), manifest.table().at("config"));
        write_blob(to_json(manifest), entry);
        return entry;
    }

    [[nodiscard]] std::string base_by_digest(const Value& descriptor) const {
        return fmt::format("./{}@{}", layout, descriptor.at("digest").string());
    }

    const std::string layout = "output/parent/oci";
};

TEST_F(BaseImages, AnImageFromBuildahGainsAPackageAndKeepsItsLayersAndConfig) {
    if (geteuid() != 0) GTEST_SKIP() << "without root, buildah leaves a process of its own running";
    bench.publish({marked("lib"), marked("app", "1", {{"Depends", "lib"}})});
    make_base("apt.packages = ['lib']\nfiles.'/opt/old/file'.text = 'x'");
    TestRegistry registry;
    const std::string name = registry.reference("team/base:1");
    succeeded(bench.run(with_buildah(bench.root() / "buildah", fmt::format(R"(
        box=$(buildah from scratch)
        buildah add -q $box output/parent/rootfs.tar /
        buildah commit -q $box localhost/first
        box=$(buildah from --pull-never localhost/first)
        top=$(buildah mount $box)
        rm -r $top/opt/old $top/usr/share/ingot
        mkdir $top/run/sshd
        echo same > $top/opt/one; ln $top/opt/one $top/opt/two; chown 7:8 $top/opt/one
        cp $top/usr/bin/true $top/opt/ping; setcap cap_net_raw+p $top/opt/ping
        buildah config --env PATH=/opt:/usr/sbin:/usr/bin --env 'a.b={{{{c}}}}' --env 'T={{{{d}}}}' --user nobody \
            --workingdir /opt --port 80/tcp --label team=a --cmd serve --healthcheck 'CMD true' $box
        buildah commit -q --format docker $box localhost/second
        buildah push -q --tls-verify=false --format v2s2 localhost/second docker://{})",
                                                                           name))));
    child_of(name, R"(apt.packages = ['app']
env.PATH.append = ['/x']
hooks.mark.run = 'echo "$T" {{codename}} > /etc/mark')");
    build();

    expect_on_top_of("docker://" + name);
    EXPECT_EQ(shell("cat /usr/share/app /etc/mark; dpkg-query -Wf '${Status}' app"),
              "1{{d}} bookworm\ninstall ok installed");
    EXPECT_EQ(attributes("/opt/old") + ", " + attributes("/run/sshd"), "absent, dir 755 0:0");
    EXPECT_EQ(image.at("/opt/two").link_group, "/opt/one");
    EXPECT_TRUE(image.at("/opt/ping").xattrs.contains("security.capability"));
    const Value config = runtime_config();
    EXPECT_THAT(config.at("Env").strings(),
                ElementsAre("a.b={{c}}", "PATH=/opt:/usr/sbin:/usr/bin:/x", "T={{d}}"));
    EXPECT_EQ(config.at("User").string() + config.at("WorkingDir").string(), "65534:65534/opt");
    EXPECT_THAT(config.at("Cmd").strings(), ElementsAre("serve"));
    EXPECT_THAT(
        succeeded(bench.run({"skopeo", "inspect", "--raw", "--config", "oci:output/ingot/oci"})),
        AllOf(HasSubstr("Healthcheck"), HasSubstr("80/tcp"), HasSubstr(R"("team":"a")")));

    // Its own layers repeat nothing of the base's.
    const Strings layers = layers_of("oci:output/ingot/oci");
    for (std::size_t i = 2; i < layers.size(); ++i) {
        const Listing own = list_tar(output("oci/blobs/sha256") / split(layers[i], ':').back());
        for (const char* path : {"/opt", "/opt/one", "/opt/ping", "/usr/bin/dpkg"})
            EXPECT_FALSE(own.contains(path)) << path;
    }

    EXPECT_THAT(ingot({"why", "fixture-base"}), HasSubstr("the base image oci:" + name));
    EXPECT_THAT(ingot({"why", "/usr/share/lib"}), HasSubstr("package lib, in the base image"));
    for (const char* subject : {"ingot.lock", "output/ingot/oci"}) {
        EXPECT_THAT(ingot({"sbom", subject}),
                    AllOf(HasSubstr("pkg:deb/debian/lib@1"), Not(HasSubstr(std::string(64, '0')))));
    }
    ingot({"check", "--image"});

    const std::string sums = checksums();
    ingot({"cache", "gc", "--older-than", "0s", "--keep", "ingot.toml"});
    registry.stop();
    ingot({"build", "--offline", "--locked", "--format", "chroot,tar,oci"});
    EXPECT_EQ(checksums(), sums);
}

TEST_F(BaseImages, AMovedTagChangesNothingUntilAnUpdate) {
    const TestRegistry registry;
    const std::string mirror = "base.invalid=http://" + registry.host();
    make_base("env.V = 'old'");
    copy_base_to("docker://" + registry.reference("base:1"));
    child_of("base.invalid/base:1");
    ingot({"build", "--mirror", mirror});
    const std::string sums = checksums();
    const std::string lock = lock_text();
    EXPECT_THAT(lock, Not(HasSubstr(registry.host())));

    make_base("env.V = 'new'");
    copy_base_to("docker://" + registry.reference("base:1"));
    fs::remove_all(bench.store());
    EXPECT_THAT(refusal(3, {"build", "--offline"}), HasSubstr("of oci:base.invalid/base:1"));
    ingot({"lock", "--mirror", mirror});
    ingot({"build", "--mirror", mirror});
    EXPECT_EQ(lock_text(), lock);
    EXPECT_EQ(checksums(), sums);

    child_of("base.invalid/base:1", "variants.added = {}");
    ingot({"lock", "--mirror", mirror});
    EXPECT_THAT(lock_text(), HasSubstr("V=old"));
    EXPECT_THAT(ingot({"lock", "--mirror", mirror, "--update", "base"}), HasSubstr("~ base "));
    EXPECT_EQ(shell("echo $V"), "new\n");

    child_of(registry.reference("base:absent"));
    EXPECT_THAT(refusal(2), AllOf(HasSubstr("ingot.toml:1"), HasSubstr("does not exist")));
}

TEST_F(BaseImages, PackagesOfTheBaseAreUpgradedOnlyWhereTheyMustBe) {
    Deb old_lib = marked("lib");
    old_lib.files.push_back({.path = "/usr/share/dropped", .text = "x"});
    old_lib.scripts["prerm"] = "echo $1 $2 > /etc/prerm";
    const Deb old_tool = marked("tool", "1", {{"Depends", "lib (= 1)"}});
    bench.publish({old_lib, old_tool, marked("other"), marked("held")});
    make_base("apt.packages = ['tool', 'other', 'held=1']");
    bench.publish({marked("lib", "2", {{"Breaks", "tool (<< 2)"}}),
                   marked("tool", "2", {{"Depends", "lib (= 2)"}}), marked("other", "2"),
                   marked("other", "0.5"), marked("held", "2"),
                   marked("app", "1", {{"Pre-Depends", "lib (>= 2)"}}),
                   marked("lifter", "1", {{"Depends", "held (>= 2)"}}),
                   marked("lowerer", "1", {{"Depends", "other (<< 1)"}}),
                   marked("rival", "1", {{"Conflicts", "other"}})});
    const std::string versions = "cd /usr/share; cat lib tool other held; dpkg --audit";
    child_of(layout, "apt.packages = ['app']");
    build();
    expect_on_top_of("oci:" + layout);
    EXPECT_EQ(shell(versions), "2211");
    EXPECT_EQ(text("/usr/share/dropped") + ' ' + text("/etc/prerm"), "absent upgrade 2\n");
    EXPECT_THAT(bench.ingot({"diff", layout, "output/ingot/oci"}).output,
                testing::ContainsRegex("tool.*1.*2"));

    EXPECT_THAT(ingot({"lock", "--update", "other"}), HasSubstr("~ other 1 -> 2"));
    EXPECT_THAT(ingot({"lock", "--update"}), HasSubstr("is up to date"));
    child_of(layout, "apt.packages = ['app', 'other=0.5', 'held=2']");
    EXPECT_EQ(shell(versions), "220.52");

    fs::remove(bench.path("ingot.lock"));
    for (const auto& [name, cause] : {std::pair{"lifter", "has held 1 on hold"},
                                      {"lowerer", "only a pin can downgrade"},
                                      {"rival", "output/parent/oci has other"}}) {
        child_of(layout, fmt::format("apt.packages = ['{}']", name));
        EXPECT_THAT(refusal(2), HasSubstr(cause));
    }
}

TEST_F(BaseImages, AGrandchildsWheelsReplaceOnlyThoseThatAreInTheWay) {
    bench.publish({fixture_python()});
    PackageIndex index(
        {Wheel{.name = "lib", .files = {{.path = "lib.py"}, {.path = "lib_old/x.py"}}}.file(),
         Wheel{.name = "lib", .version = "2.0"}.file(), Wheel{.name = "kept"}.file(),
         Wheel{.name = "kept", .version = "2.0"}.file()});
    index.serve(bench);
    make_base("python.packages = ['lib==1.0', 'kept==1.0']");
    write_file(bench.path("middle.toml"),
               "base = 'oci:./output/parent/oci:latest'\ninclude = ['fixture.toml']");
    child("middle.toml", "python.packages = ['lib==2.0', 'kept']");
    build();
    expect_on_top_of("oci:" + layout);
    const std::string site = "/usr/local/lib/python" + fixture_python_version() + "/dist-packages";
    EXPECT_EQ(attributes(site + "/lib_old") + attributes(site + "/lib-1.0.dist-info"),
              "absentabsent");
    EXPECT_EQ(shell("python3 -c 'import kept, lib; print(lib.version, kept.version)'"),
              "2.0 1.0\n");
}

TEST_F(BaseImages, AnOrdinaryUserRebuildsAChildOfAZstdImageFromAnIndex) {
    bench.publish({marked("app")});
    make_base("oci.compression = 'zstd'");
    const fs::path folder = bench.path(layout);
    Value index = parse_json(read_file(folder / "index.json"), "the index");
    Value::Array& entries = index.table().at("manifests").array();
    // Another platform's image is never opened.
    entries.insert(entries.begin(), Value(entries.at(0)));
    entries[0].table()["digest"] = "sha256:" + Digest::of("absent").hex();
    entries[0].table().at("platform").table()["architecture"] = "arm64";
    const std::string digest = Digest::of(to_json(index)).hex();
    write_file(folder / "blobs/sha256" / digest, to_json(index));
    child_of(fmt::format("./{}@sha256:{}", layout, digest), "apt.packages = ['app']");
    ingot({"build", "--format", "oci,docker"});
    EXPECT_EQ(shell("cat /usr/share/app"), "1");
    EXPECT_THAT(lock_text(), HasSubstr(fmt::format("index = \"sha256:{}\"", digest)));

    const std::string sums = checksums();
    fs::remove_all(bench.store());
    if (!bench.hand_to_ordinary_user()) GTEST_SKIP() << "the host has no subordinate ids";
    ingot({"build", "--locked", "--format", "oci,docker"});
    EXPECT_EQ(checksums(), sums);
}

TEST_F(BaseImages, AnIndexGivesTheVariantForTheOldestCpu) {
    make_base();
    const auto build_on = [&](const Strings& variants) {
        Value::Array entries;
        for (const std::string& variant : variants) {
            entries.push_back(changed_base(
                [&](Value& /*manifest*/, Value& config) { config.table()["variant"] = variant; }));
            entries.back().table().at("platform").table()["variant"] = variant;
        }
        Value index = Value::Table();
        write_blob(to_json(Value::Table{{"manifests", entries}}), index);
        child_of(base_by_digest(index));
        ingot({"build", "--format", "oci"});
        EXPECT_THAT(lock_text(), HasSubstr(entries.back().at("digest").string()));
        return read_file(output("oci/index.json"));
    };
    EXPECT_THAT(build_on({"v3", "v1"}), Not(HasSubstr("variant")));
    EXPECT_THAT(build_on({"v4", "v2"}), HasSubstr(R"("variant":"v2")"));
}

TEST_F(BaseImages, AChildKeepsWithinDockers125Layers) {
    bench.publish({marked("a"), marked("b"), marked("c"), marked("d")});
    make_base("files.'/opt/old'.text = 'x'");
    const auto child_on_layers = [&](std::size_t count) {
        const Value entry = changed_base([&](Value& manifest, Value& config) {
            Value::Array& layers = manifest.table().at("layers").array();
            Value::Array& ids = config.table().at("rootfs").table().at("diff_ids").array();
            layers.resize(count, Value(layers.back()));
            ids.resize(count, Value(ids.back()));
        });
        child_of(base_by_digest(entry),
                 "apt.packages = ['a', 'b', 'c', 'd']\n"
                 "files = { '/opt/old' = false, '/opt/new'.text = 'y' }");
    };
    for (const std::size_t count : {121, 124}) {
        child_on_layers(count);
        // This compares the unpacked layers with the other formats.
        build();
        const std::size_t layers = layers_of("oci:output/ingot/oci").size();
        EXPECT_GT(layers, count);
        EXPECT_LE(layers, 125);
        EXPECT_EQ(text("/opt/old") + text("/opt/new") + text("/usr/share/d"), "absenty1");
    }
    child_on_layers(125);
    EXPECT_THAT(refusal(2, {"build", "--format", "oci"}),
                AllOf(HasSubstr("ingot.toml:1"), HasSubstr("has 125 layers")));
    ingot({"build", "--format", "tar"});
}

TEST_F(BaseImages, AKernelMakesAMachineOfItWithoutItsHostKeys) {
    const std::string key = "/etc/ssh/ssh_host_ed25519_key";
    bench.publish({{.name = "keys", .files = {{.path = key, .text = "shared"}}},
                   {.name = "kernel", .files = {{.path = "/boot/vmlinuz-1", .text = "kernel"}}}});
    make_base("apt.packages = ['keys']");
    child_of(layout);
    build();
    EXPECT_EQ(text(key), "shared");
    child_of(layout, "apt.packages = ['kernel']");
    build();
    EXPECT_EQ(text(key), "absent");
}

TEST_F(BaseImages, WhatCannotBeBuiltOnIsRefused) {
    make_base("", "ID=alpine");
    child_of(layout);
    EXPECT_THAT(ingot({"show"}), HasSubstr("oci:" + layout));
    EXPECT_THAT(refusal(1, {"lock", "--check"}), HasSubstr("does not exist"));
    EXPECT_THAT(refusal(2), AllOf(HasSubstr("ingot.toml:1"), HasSubstr("is not Debian or Ubuntu"),
                                  HasSubstr("alpine")));
    make_base("", "ID=debian\\nVERSION_ID=8");
    EXPECT_THAT(refusal(2), HasSubstr("is debian 8, a release that ingot does not know"));
    make_base("files.'/usr/bin/dpkg' = false");
    EXPECT_THAT(refusal(2), HasSubstr("has no dpkg"));
    EXPECT_FALSE(fs::exists(bench.path("ingot.lock")));

    child_of(layout + ":absent");
    EXPECT_THAT(refusal(2), AllOf(HasSubstr("has no tag `absent`"), HasSubstr("are latest")));
    child_of(layout, "arch = ['arm64']");
    EXPECT_THAT(refusal(2), AllOf(HasSubstr("no image for linux/arm64"), HasSubstr("linux/amd64")));
    child_of("./absent");
    EXPECT_THAT(refusal(2), HasSubstr("is not an OCI layout"));
    child_of("me:secret@base.invalid/base");
    EXPECT_THAT(refusal(2), AllOf(HasSubstr("credentials"), Not(HasSubstr("secret"))));

    make_base();
    child_of(layout);
    ingot({"lock"});
    fs::remove_all(bench.store());
    const fs::path blob =
        bench.path(layout) / "blobs/sha256" / split(layers_of("oci:" + layout)[0], ':').back();
    replace_file(blob, "other bytes");
    EXPECT_THAT(refusal(3), HasSubstr("does not match its digest"));
    fs::remove_all(bench.path(layout));
    EXPECT_THAT(refusal(3), AllOf(HasSubstr("is gone"), HasSubstr("--update base")));
}

TEST_F(Debian, DISABLED_BuildsOnWhatBuildahMadeOfMmdebstrapsRoot) {
    const TestRegistry registry;
    const std::string name = registry.reference("debian:12");
    write_file(path("debian.gpg"), distribution_keyring("debian"));
    // apt reads the keyring as its own user.
    fs::permissions(path(""), fs::perms::others_exec, fs::perm_options::add);
    output_of({"mmdebstrap", "--quiet", "--variant=apt", "--keyring", path("debian.gpg"),
               "bookworm", path("root.tar"),
               fmt::format("deb {} bookworm main", debian_archive())});
    output_of(with_buildah(path("buildah"), fmt::format(R"(
        box=$(buildah from scratch)
        buildah add -q $box root.tar /
        buildah config --env FROM=buildah $box
        buildah commit -q $box localhost/base
        buildah push -q --tls-verify=false localhost/base docker://{})",
                                                        name)),
              {.directory = path("")});
    write_manifest({"jq", "libc6-dev"}, fmt::format("base = 'oci:{}'", name));
    expect_reproducible();
    const auto layers = [](const std::string& image) {
        return parse_json(output_of({"skopeo", "inspect", "--tls-verify=false", image}), "skopeo")
            .at("Layers")
            .strings();
    };
    EXPECT_THAT(layers("docker://" + name),
                ElementsAre(layers("oci:" + path("first/oci").string()).at(0)));
    EXPECT_EQ(shell("jq -nr env.FROM; dpkg --audit; apt-get -qq check"), "buildah\n");
}

}  // namespace
}  // namespace ingot::test
