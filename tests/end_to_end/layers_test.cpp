#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <future>
#include <random>

#include "end_to_end/built.hpp"
#include "support/listing.hpp"
#include "util/toml.hpp"

namespace ingot::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// With a stated size of 24 MiB or more, it gets a layer of its own.
Deb big_library(const std::string& name, int mebibytes, const std::string& version = "1") {
    return {.name = name,
            .version = version,
            .fields = {{"Installed-Size", std::to_string(mebibytes * 1024)}},
            .files = {{.path = fmt::format("/usr/lib/{}/version", name), .text = version},
                      {.path = fmt::format("/usr/share/doc/{}/README", name), .text = "Read"}}};
}

Strings bottom_two(const Built& built) {
    return {built.layers.at(0), built.layers.at(1)};
}

TEST(Layers, EditsAboveThePackagesRunNoDpkg) {
    Workbench bench({big_library("app", 30)});
    const auto build = [&](const Strings& values) {
        write_file(bench.path("overlay/etc/site"), values[0]);
        bench.manifest(fmt::format(R"(apt.packages = ["app"]
files = {{ "/".from = "overlay/", "/opt/link".link = "{}" }}
env.SITE = "{}"
hooks.mark.run = "echo {} > /etc/mark")",
                                   values[1], values[2], values[3]));
        return Built(bench);
    };
    Strings values(4, "first");
    Built before = build(values);
    EXPECT_GT(before.waves_run, 0);
    EXPECT_THAT(build(values).new_layers, IsEmpty());
    for (std::string& value : values) {
        value = "second";
        const Built after = build(values);
        EXPECT_NE(after.digest, before.digest);
        EXPECT_EQ(after.waves_run, 0) << join(values, " ");
        EXPECT_THAT(after.new_layers, ElementsAre(testing::EndsWith("hooks"))) << join(values, " ");
        before = after;
    }
}

TEST(Layers, DifferentImagesShareTheBlobsOfBigPackages) {
    const std::vector<Deb> debs = {big_library("blas", 500), big_library("dnn", 900),
                                   big_library("tool", 1)};
    Workbench bench(debs);
    bench.manifest("apt.packages = ['blas', 'dnn']");
    const Built first(bench);
    const std::int64_t first_time =
        list_oci(bench.path("output/ingot/oci")).at("/var/lib/dpkg/status").mtime;

    Suite later{.debs = debs, .signers = {bench.key()}};
    later.debs.push_back(fixture_base());
    later.fields["Date"] = "Sat, 01 Jan 2022 00:00:00 UTC";
    publish(bench.repository(), later);
    fs::remove(bench.path("ingot.lock"));
    bench.manifest("apt.packages = ['tool', 'dnn', 'blas']", {"ingot:slim"});
    const Built second(bench, {"--store", bench.root() / "other-store"});
    const Listing slim = list_oci(bench.path("output/ingot/oci"));

    EXPECT_NE(slim.at("/var/lib/dpkg/status").mtime, first_time);
    EXPECT_FALSE(slim.contains("/usr/share/doc/dnn/README"));
    EXPECT_EQ(bottom_two(second), bottom_two(first));
}

TEST(Layers, SmallChangesLeaveTheBigBlobsInPlace) {
    std::vector<Deb> debs = {big_library("blas", 500), big_library("dnn", 900),
                             big_library("ssl", 1), big_library("tool", 1)};
    Workbench bench(debs);
    bench.manifest("apt.packages = ['blas', 'dnn', 'ssl']");
    const Built first(bench);
    EXPECT_EQ(first.new_layers.at(0), "dnn 1");
    EXPECT_EQ(first.new_layers.at(1), "blas 1");

    debs.push_back(big_library("ssl", 1, "2"));
    bench.publish(debs);
    json_of(bench, {"lock", "--update", "ssl"});
    const Built patched(bench);
    EXPECT_EQ(bottom_two(patched), bottom_two(first));
    EXPECT_THAT(patched.new_layers,
                ElementsAre("small packages", "maintainer scripts", "files and hooks"));

    bench.manifest("apt.packages = ['blas', 'dnn', 'ssl', 'tool']");
    const Built grown(bench);
    EXPECT_EQ(grown.waves_run, 1);
    EXPECT_THAT(grown.new_layers,
                ElementsAre("added packages", "maintainer scripts", "files and hooks"));
}

TEST(Layers, DISABLED_ALayerOfMoreThan10GBIsSplit) {
    const Workbench bench;
    bench.manifest("files.'/opt/'.from = 'weights/'");
    // Each is too small for a layer of its own.
    for (int shard = 0; shard < 420; ++shard) {
        const std::string name = std::to_string(shard);
        write_file(bench.path("weights") / name, name);
        fs::resize_file(bench.path("weights") / name, 24'000'000);
    }
    const ProcessResult built = bench.ingot({"build", "--format", "oci"});
    ASSERT_EQ(built.status, 0) << built.errors;
    const std::string config =
        bench.run({"skopeo", "inspect", "--config", "oci:output/ingot/oci"}).output;
    EXPECT_THAT(config, testing::HasSubstr(", part 2"));
    EXPECT_THAT(config, testing::Not(testing::HasSubstr(", part 3")));
}

TEST(Layers, BuildsAtOnceShareAStoreAndAgreeWhateverTheirJobs) {
    Workbench bench({big_library("app", 30)});
    bench.manifest("apt.packages = ['app']\nhooks.mark.run = 'echo hi > /etc/mark'");
    const Built alone(bench, {"--store", bench.root() / "other-store"});
    std::map<std::string, std::future<Built>> builds;
    for (const std::string jobs : {"1", "2", "3", "8"}) {
        builds[jobs] = std::async(std::launch::async, [&bench, jobs] {
            return Built(bench, {"--locked", "--jobs", jobs, "--output", jobs});
        });
    }
    for (auto& [jobs, build] : builds) {
        EXPECT_EQ(build.get().digest, alone.digest);
        EXPECT_EQ(bench.run({"env", "-C", jobs, "sha256sum", "-c", "SHA256SUMS"}).status, 0);
    }
    EXPECT_THAT(Built(bench).new_layers, IsEmpty());
}

/// Random edits of a manifest and its repository. Most add a package that meddles with the files
/// of an "owner", which is big or small.
class Walk {
public:
    /// What an edit must leave at a path: a file's text, a link's target or "nothing".
    struct Proof {
        std::string path;
        std::string state;
    };

    static inline const Strings kinds = {"add",     "remove",    "upgrade", "divert",
                                         "replace", "trigger",   "alter",   "delete",
                                         "to-link", "hard-link", "hook"};
    static constexpr std::size_t laps = 2;

    explicit Walk(std::uint64_t seed) : random_(seed) {
        for (const std::string& name : owners_) add_owner(name);
        add("watcher").control_files["triggers"] = "interest-noawait /usr/share/watched\n";
        debs_["watcher"].scripts["postinst"] =
            "if [ -d /usr/share/watched ]; then cp -rT /usr/share/watched /var/lib/seen; fi";
        for (const std::string name : {"spare-1", "spare-2"}) {
            add(name);
            removable_.push_back(name);
        }
        write();
        json_of(bench, {"lock"});
    }

    Strings next_lap() {
        Strings lap = kinds;
        std::shuffle(lap.begin(), lap.end(), random_);
        return lap;
    }

    Proof edit(const std::string& kind) {
        const std::string name = fmt::format("{}-{}", kind, step_);
        Proof proof = kind == "remove"    ? remove()
                      : kind == "upgrade" ? upgrade()
                      : kind == "hook"    ? hook(name)
                                          : meddle(kind, name);
        ++step_;
        write();
        return proof;
    }

    Workbench bench;

private:
    const std::string& any_of(const Strings& names) { return names[random_() % names.size()]; }

    Deb& add(const std::string& name) {
        return debs_[name] = big_library(name, name.starts_with("big") || step_ % 3 == 1 ? 30 : 1);
    }

    /// It has a folder for each step to meddle with.
    void add_owner(const std::string& name) {
        Deb& deb = add(name);
        for (std::size_t step = 0; step < laps * kinds.size(); ++step) {
            const std::string folder = fmt::format("/opt/{}/{}", name, step);
            deb.files.push_back({.path = folder + "/file", .text = "own"});
            deb.files.push_back({.path = folder + "/dir/in/file", .text = folder});
            if (random_() % 2 == 0) {
                deb.files.push_back({.path = folder + "/twin", .hard_link = folder + "/file"});
            }
        }
    }

    Proof remove() {
        const std::string name = any_of(removable_);
        std::erase(removable_, name);
        debs_.erase(name);
        return {fmt::format("/usr/lib/{}/version", name), "nothing"};
    }

    Proof upgrade() {
        Deb& deb = debs_.at(any_of(step_ < kinds.size() ? removable_ : owners_));
        deb.version = deb.files.front().text = std::to_string(step_ + 2);
        write();
        json_of(bench, {"lock", "--update", deb.name});
        return {deb.files.front().path, deb.version};
    }

    Proof hook(const std::string& name) {
        const std::string folder = fmt::format("/opt/{}/{}", any_of(owners_), step_);
        hooks_ += fmt::format(
            "hooks.{}.run = 'cd {}; rm -r dir; ln -s /etc dir; printf ed >> file; chmod 600 "
            "file'\n",
            name, folder);
        return {folder + "/file", "owned"};
    }

    Proof meddle(const std::string& kind, const std::string& name) {
        const std::string owner = kind == "trigger" ? "watcher" : any_of(owners_);
        const std::string folder = fmt::format("/opt/{}/{}", owner, step_);
        const std::string file = folder + "/file";
        Deb& deb = add(name);
        removable_.push_back(name);
        deb.fields["Depends"] = owner;
        const auto after = [&](const std::string& script, Proof proof) {
            deb.scripts["postinst"] = fmt::format("cd {}; {}", folder, script);
            return proof;
        };
        if (kind == "alter") return after("printf ed >> file", {file, "owned"});
        if (kind == "delete") return after("rm -r file dir/in", {file, "nothing"});
        if (kind == "hard-link") return after("ln file also", {folder + "/also", "own"});
        if (kind == "to-link") {
            return after("mv dir moved; ln -s moved dir", {folder + "/dir", "moved"});
        }
        if (kind == "trigger") {
            deb.files.push_back({.path = "/usr/share/watched/" + name, .text = name});
            return {"/var/lib/seen/" + name, name};
        }
        if (kind == "add") return {deb.files.front().path, "1"};
        deb.files.push_back({.path = file, .text = name});
        if (kind == "replace") {
            deb.fields["Replaces"] = owner;
            return {file, name};
        }
        deb.scripts["preinst"] = fmt::format("dpkg-divert --rename --divert {0}.real {0}", file);
        return {file + ".real", "own"};
    }

    void write() {
        Strings names;
        std::vector<Deb> debs;
        for (const auto& [name, deb] : debs_) {
            names.push_back(name);
            debs.push_back(deb);
        }
        bench.publish(debs);
        bench.manifest(fmt::format("formats = ['oci', 'tar']\napt.packages = {}\n{}",
                                   to_inline_toml(names), hooks_));
    }

    std::mt19937 random_;
    const Strings owners_ = {"big-1", "big-2", "small-1", "small-2"};
    std::map<std::string, Deb> debs_;
    Strings removable_;
    std::string hooks_;
    std::size_t step_ = 0;
};

std::string state_at(const Listing& listing, const std::string& path) {
    const auto found = listing.find(path);
    return found == listing.end() ? "nothing" : found->second.text + found->second.link;
}

/// INGOT_TEST_SEED picks another walk.
TEST(Layers, AfterAnyEditsAWarmBuildEqualsAColdOneAndTheLayersEqualTheTar) {
    Walk walk(parse_unsigned(environment_variable("INGOT_TEST_SEED")).value_or(1));
    const Workbench& bench = walk.bench;
    const fs::path cold_store = bench.root() / "cold-store";
    Strings history;
    int waves_saved = 0;
    for (std::size_t lap = 0; lap < Walk::laps; ++lap) {
        for (const std::string& kind : walk.next_lap()) {
            history.push_back(kind);
            SCOPED_TRACE(join(history, ", "));
            const Walk::Proof proof = walk.edit(kind);
            const Built warm(bench, {"--output", "warm"});
            const Built cold(bench, {"--output", "cold", "--locked", "--store", cold_store});
            fs::remove_all(cold_store);
            waves_saved += cold.waves_run - warm.waves_run;

            const Listing tar = list_tar(bench.path("warm/rootfs.tar"));
            ASSERT_EQ(state_at(tar, proof.path), proof.state) << proof.path;
            ASSERT_EQ(read_file(bench.path("warm/SHA256SUMS")),
                      read_file(bench.path("cold/SHA256SUMS")))
                << join(differences(tar, list_tar(bench.path("cold/rootfs.tar"))), "\n");
            ASSERT_THAT(differences(tar, list_oci(bench.path("warm/oci"))), IsEmpty());
        }
    }
    EXPECT_GE(waves_saved, static_cast<int>(history.size()) - 1);
}

}  // namespace
}  // namespace ingot::test
