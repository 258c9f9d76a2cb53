#include <algorithm>

#include "model/manifest/project_folder.hpp"
#include "support/program.hpp"

namespace ingot::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Composition = ProjectFolder;

TEST_F(Composition, TablesMergeListsReplaceAndSetsAccumulate) {
    write("lib/a.toml", R"(state = ["/a", "/b"]
apt.packages = ["curl=1", "vim", "x-{{v}}=1"]
oci = { ports = [1], workdir = "/w" }
files."/f" = { text = "a", mode = "0600" }
files."/g".from = "g"
files."/o/".from = "o/"
hooks.gone.run = "x"
hooks.kept = { script = "absent.sh", timeout = 5 }
vars.v = "{{undefined}}")");
    const Manifest m = image(R"(include = "lib/a.toml"
state = ["!/a", "/c"]
apt.packages = ["curl", "!vim", "x-2=3"]
oci.ports = [2]
files."/f".text = "b"
files."/o/" = false
hooks.gone = false
hooks.kept.run = "y"
vars.v = 2)");
    EXPECT_THAT(m.state, ElementsAre("/b", "/c"));
    EXPECT_THAT(package_texts(m), ElementsAre("curl", "!vim", "x-2=3"));
    EXPECT_THAT(m.oci.ports, ElementsAre("2/tcp"));
    EXPECT_EQ(m.oci.workdir, "/w");
    ASSERT_EQ(m.files.size(), 2U);
    EXPECT_EQ(m.files[0].mode, std::nullopt);
    EXPECT_EQ(m.files[1].from.path, path("lib/g"));
    ASSERT_EQ(m.hooks.size(), 1U);
    EXPECT_EQ(m.hooks.at("kept").script, "y");
    EXPECT_EQ(m.hooks.at("kept").timeout_seconds, 5U);
}

TEST_F(Composition, IncludesThatDisagreeMustBeSettled) {
    write("a.toml", "env.X = 'a'\nenv.SAME = 's'");
    write("b.toml", "env.X = 'b'\nenv.SAME = 's'");
    write("c.toml", "env.X = false");
    const std::string both = "include = ['a.toml', 'b.toml']\n";
    EXPECT_THAT(refusal(both), HasSubstr("b.toml:1:5: `X` disagrees with `X` at a.toml:1:5"));
    EXPECT_THAT(refusal("include = ['a.toml', 'c.toml']"), HasSubstr("disagrees"));
    EXPECT_EQ(image(both + "env.X = 'm'").env.at("X").value, "m");
    EXPECT_FALSE(image(both + "env.X = false").env.contains("X"));
}

TEST_F(Composition, AFragmentReachedTwiceMergesOnce) {
    write("common.toml", "env.X = 'common'\nenv.P.append = '/common'");
    write("a.toml", "include = 'common.toml'\nenv.X = 'a'");
    write("sub/b.toml", "include = '../common.toml'");
    for (const char* order : {"['a.toml', 'sub/b.toml']", "['sub/b.toml', 'a.toml']"}) {
        const Manifest m = image(std::string("include = ") + order);
        EXPECT_EQ(m.env.at("X").value, "a");
        EXPECT_THAT(m.env.at("P").append, ElementsAre("/common"));
    }
}

TEST_F(Composition, PathEditsStackInMergeOrder) {
    write("a.toml", "env.P = { prepend = '/a', append = '/y' }\nenv.V = '/v'\nenv.R.append = '/r'");
    const Manifest m = image(R"(include = "a.toml"
env.P = { prepend = ["/b", "/c"], append = "/z" }
env.V.prepend = "/u"
env.R = "/only")");
    EXPECT_THAT(m.env.at("P").prepend, ElementsAre("/b", "/c", "/a"));
    EXPECT_THAT(m.env.at("P").append, ElementsAre("/y", "/z"));
    EXPECT_EQ(m.env.at("V").value, "/u:/v");
    EXPECT_EQ(m.env.at("R").value, "/only");
}

TEST_F(Composition, VariantsMergeLastAndMultiplyByArchitecture) {
    write("a.toml", "variants.old = {}\nvariants.b.vars.cuda = '1.0'");
    write("extra.toml", "oci.workdir = '/extra'");
    const Project p = project(R"(include = "a.toml"
vars = { cuda = "12.6", name = "c-{{ cuda | dash }}" }
apt.packages = ["{{name}}", "p=1 [amd64]", "p=2 [arm64]"]
oci.workdir = "/{{variant}}/{{arch}}/{{triplet}}"
[variants]
old = false
b = { vars.cuda = "12.8", arch = ["arm64", "amd64"] }
a.include = "extra.toml")");
    Strings seen;
    for (const Manifest& m : p.images) {
        seen.push_back(m.variant + " " + m.oci.workdir + " " + join(package_texts(m), " "));
    }
    EXPECT_THAT(seen, ElementsAre("a /extra c-12-6 p=1", "b /b/amd64/x86_64-linux-gnu c-12-8 p=1",
                                  "b /b/arm64/aarch64-linux-gnu c-12-8 p=2"));
}

TEST_F(Composition, MistakesNameTheirPlaceAndCause) {
    write("loop.toml", "include = 'm.toml'");
    expect_refusals({
        "include = 'loop.toml'",
        "include = 'absent.toml'",
        "include = 'ingot:slimm'",
        "hooks.motd = false",
        "variants.a = false",
        "apt.exclude = '!/usr/*'",
        "env.A = '{{arhc}}'",
        "env.A = '{{arch|upper}}'",
        "env.A = '{{arch'",
        "vars = { a = '{{b}}', b = '{{a}}' }",
        "vars.arch = 'x'",
        "vars.h = '/a:b'\nusers.a = { uid = 1, home = '{{h}}' }",
    });
}

TEST_F(Composition, FragmentsHaveTheLocksRevision) {
    EXPECT_TRUE(image("include = 'ingot:slim'").fragments.contains("ingot:slim"));
    const Project locked = load_project(path("m.toml"), {{"ingot:slim", 1}});
    EXPECT_EQ(locked.images.front().fragments.at("ingot:slim"), 1);
    EXPECT_THROW(load_project(path("m.toml"), {{"ingot:slim", 999}}), InputError);
}

TEST_F(Composition, SlimKeepsLicences) {
    const Strings globs = image("include = 'ingot:slim'").apt.exclude;
    const auto excluded = [&](const std::string& file) {
        return std::any_of(globs.begin(), globs.end(),
                           [&](const std::string& glob) { return glob_match(glob, file); });
    };
    for (const char* file :
         {"/usr/share/doc/a/changelog.gz", "/usr/share/doc/a/html/x.html",
          "/usr/share/man/man1/a.1.gz", "/usr/share/locale/de/LC_MESSAGES/a.mo"}) {
        EXPECT_TRUE(excluded(file)) << file;
    }
    for (const char* file :
         {"/usr/share/doc/a/copyright", "/usr/share/doc/libgcc-s1",
          "/usr/share/common-licenses/GPL-3", "/usr/share/locale/locale.alias"}) {
        EXPECT_FALSE(excluded(file)) << file;
    }
}

TEST(ShippedManifests, LoadAndShowNoGpuByDefault) {
    const fs::path folder = source_directory() / "manifests";
    int loaded = 0;
    for (const std::string& name : list_directory(folder)) {
        if (!name.ends_with(".toml")) continue;
        for (const Manifest& image : load_project(folder / name).images) {
            EXPECT_FALSE(image.env.contains("NVIDIA_VISIBLE_DEVICES")) << name;
            ++loaded;
        }
    }
    EXPECT_GE(loaded, 3);
}

}  // namespace
}  // namespace ingot::test
