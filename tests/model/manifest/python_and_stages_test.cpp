#include "model/manifest/annotated.hpp"
#include "model/manifest/project_folder.hpp"
#include "util/toml.hpp"

namespace ingot::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Key;
using testing::Not;

class BuildKeys : public ProjectFolder {
protected:
    [[nodiscard]] PythonSpec python(const std::string& text) const {
        return image(text).python.value_or(PythonSpec());
    }
};

Strings requirement_texts(const std::vector<Requirement>& requirements) {
    Strings texts;
    for (const Requirement& one : requirements) {
        std::string text = one.name;
        if (!one.extras.empty()) text += "[" + join(one.extras, ",") + "]";
        text += one.versions;
        if (one.file) text += "@" + one.file->source + one.file->stage + one.file->path.string();
        if (!one.marker.empty()) text += ";" + one.marker;
        texts.push_back(one.no_deps ? text + " no-deps" : text);
    }
    return texts;
}

TEST_F(BuildKeys, PythonBringsItsInterpreterAndLeadsThePath) {
    EXPECT_FALSE(image("").python);
    EXPECT_THAT(package_texts(image("[python]")), ElementsAre("python3"));
    EXPECT_THAT(package_texts(image("apt.packages = 'python3>=3.11'\n[python]")),
                ElementsAre("python3>=3.11"));
    const std::string text = R"(apt.packages = ["a", "z"]
repos.torch = { pip = "https://example.org/whl/", only = ["Torch_*", "a.b"], secret = "t" }
[python]
interpreter = "python2.7"
venv = "/opt/v/"
as-of = 2016-08-01
prereleases = true
build-packages = ["gfortran"]
)";
    const Manifest m = image("env.PATH.prepend = '/mine'\n" + text);
    EXPECT_THAT(package_texts(m), ElementsAre("a", "python2.7", "z"));
    EXPECT_THAT(m.env.at("PATH").prepend, ElementsAre("/opt/v/bin", "/mine"));
    EXPECT_EQ(image("env.PATH = '/bin'\n" + text).env.at("PATH").value, "/opt/v/bin:/bin");
    EXPECT_EQ(m.repos.size(), 2U);

    const PythonSpec spec = python(text);
    EXPECT_EQ(spec.as_of, "20160801T000000Z");
    EXPECT_TRUE(spec.prereleases);
    EXPECT_EQ(spec.build_packages.at(0).name, "gfortran");
    EXPECT_EQ(spec.indexes.at(0).url, "https://example.org/whl");
    EXPECT_THAT(spec.indexes.at(0).only, ElementsAre("a-b", "torch-*"));
}

TEST_F(BuildKeys, RequirementsMergeByNameAndMarker) {
    write("f.toml", R"(python.packages = ["Keras_Applications==1", "gone", "gone; os_name=='nt'",
  "numpy<1.19; python_version<'3'", "six==1.0"])");
    const PythonSpec spec = python(R"-(include = "f.toml"
[python]
packages = ["!Gone", "SIX [b, a] ( >= 1.2 , < 2 )", 'numpy ;(python_version>="3")']
no-deps = ["keras.applications", "alone==2.*"]
constraints = ["urllib3[socks]!=2.0"])-");
    EXPECT_THAT(requirement_texts(spec.packages),
                ElementsAre("alone==2.* no-deps", "keras-applications==1 no-deps",
                            R"(numpy;(python_version >= "3"))",
                            R"(numpy<1.19;python_version < "3")", "six[a,b]>=1.2,<2"));
    EXPECT_THAT(requirement_texts(spec.constraints), ElementsAre("urllib3!=2.0"));
}

TEST_F(BuildKeys, RequirementsNameFiles) {
    const std::string hash = Digest::of("").hex();
    const std::string text = R"(sources.s.url = "s.whl"
stages.tf.run = "true"
python.packages = ["a @ source:s", "b @ stage:tf/b-*.whl", "my wheels/C_d-1.0-py3-none-any.whl[x]",
  "https://example.org/e-f-2.0.tar.gz#sha256=)" +
                             hash + R"(",
  "g @ https://example.org/1;a.whl ; os_name == 'a'", "g @ g.whl; os_name == 'b'"])";
    const Manifest m = image(text);
    const std::vector<Requirement> packages = python(text).packages;
    EXPECT_THAT(requirement_texts(packages),
                ElementsAre("a@s", "b@tfb-*.whl", "c-d[x]@c-d.pip", "e-f@e-f.pip",
                            HasSubstr(R"(.pip;os_name == "a")"), HasSubstr(R"(os_name == "b")")));
    EXPECT_EQ(m.sources.size(), 5U);
    EXPECT_THAT(m.sources.at("c-d.pip").url, HasSubstr("/my%20wheels/C_d-1.0-py3-none-any.whl"));
    EXPECT_EQ(m.sources.at("e-f.pip").url, "https://example.org/e-f-2.0.tar.gz");
    EXPECT_THAT(packages.at(3).hashes, ElementsAre(Digest::of("")));
}

TEST_F(BuildKeys, RequirementsFilesAreReadAsPeopleSaveThem) {
    write("my reqs/all.txt",
          "\xEF\xBB\xBF# pinned\r\n-r base.txt\r\n--constraint=pins.txt\r\n\r\n"
          "numpy==1.26.4 \\\r\n\t--hash=sha256:" +
              Digest::of("a").hex() + " \\\r\n    --hash sha256:" + Digest::of("b").hex() +
              "\r\n    # via x\r\n--pre\r\n./w-1-py3-none-any.whl # ours");
    write("my reqs/base.txt", "six>=1\nunwanted\n");
    write("my reqs/pins.txt", "idna<4\n");
    const std::string text =
        "[python]\nrequirements = 'my reqs/all.txt'\npackages = ['six<2', '!unwanted']";
    const PythonSpec spec = python(text);
    ASSERT_THAT(requirement_texts(spec.packages),
                ElementsAre("numpy==1.26.4", "six>=1,<2", "w@w.pip"));
    EXPECT_THAT(spec.packages[0].hashes, ElementsAre(Digest::of("a"), Digest::of("b")));
    EXPECT_EQ(spec.packages[0].origin, (Origin{path("my reqs/all.txt"), 5}));
    EXPECT_THAT(requirement_texts(spec.constraints), ElementsAre("idna<4"));
    EXPECT_TRUE(spec.prereleases);
    EXPECT_THAT(image(text).sources.at("w.pip").url, HasSubstr("/my%20reqs/w-1-"));
    EXPECT_THAT(to_annotated_toml(image(text).document), HasSubstr("all.txt:5"));
}

TEST_F(BuildKeys, RequirementsFilesSayWhatToWriteInstead) {
    for (const std::string& line : Strings{
             "--index-url https://me:hunter2@example.org", "--global-option=x", "-e ./absent",
             "hg+https://example.org/a#egg=a", "git+https://me:hunter2@example.org/a.git@v1#egg=a",
             "a @ https://me:hunter2@example.org/a.whl", "-e a @ https://example.org/a.whl",
             "-r r.txt", "-r absent.txt", "a --hash=md5:00", "a --no-binary a",
             "a @ https://${HOST}/a.whl", "-"}) {
        write("r.txt", "# first\n" + line);
        const std::string message = refusal("python.requirements = 'r.txt'");
        EXPECT_THAT(message, HasSubstr("r.txt:2"));
        messages.add(line, message);
    }
    write("r.txt", std::string("z\0", 2));
    expect_refusals({"python.requirements = 'r.txt'"});
}

TEST_F(BuildKeys, GitSourcesTakeEveryFormOfAddress) {
    const auto address = [&](const std::string& url) {
        return image("sources.s = { rev = 'v1.0', git = '" + url + "' }").sources.at("s").git;
    };
    for (const char* url : {"https://example.org/a.git", "git@example.org:a/b.git", "host:a",
                            "ssh://git@example.org:2222/a.git"}) {
        EXPECT_EQ(address(url), url);
    }
    EXPECT_THAT(address("my repo"), testing::MatchesRegex("file:///.*/my%20repo"));
    for (const char* url : {"-oX:a", "ssh://-oX/a", "a@-oX:b", "host:-a", "ext::sh -c x", "fd::1",
                            "git+https://example.org/a"}) {
        expect_refusals({std::string("sources.s.git = '") + url + "'"});
    }
    expect_refusals({"sources.s.git = 'https://hunter2@example.org/a'",
                     "sources.s.git = 'ssh://me:hunter2@example.org/a'",
                     "sources.s.git = 'me:hunter2@example.org:a'", "sources.s.git = 'a'",
                     "sources.s = { git = 'a', rev = '--all' }",
                     "sources.s = { url = 'a', rev = 'v1' }"});
}

constexpr const char* staged = R"(target = { cpu = "x86-64-v3", driver = "580" }
apt = { packages = ["curl"], provided = ["libcuda.so.1"] }
env.A = "image"
repos.v = { apt = "repo", key = "source:key" }
repos.i.pip = "https://example.org/simple"
files."/opt/".from = "stage:a"
tests.t = { run = "true", inputs.d = "source:both", needs = ["GPU", "boot"], expect = '^\d+$' }
[sources]
key.url = "key.asc"
both.url = "both.tar"
fixes.url = "fixes.tar"
unused.url = "unused.tar"
[stages.a]
run = "make {{target.cpu}} {{target.driver}}"
inputs = { src = "source:both/", lib = "stage:z/lib/" }
patches.src = ["source:fixes/*.patch", "local.patch"]
cache = "/var/cache/x/"
files."/etc/{{arch}}".text = "{{{{"
[stages.m]
run = "true"
[stages.z]
run = "true"
fetch = "get"
python = { venv = "/v", packages = ["w @ w.whl"] }
)";

TEST_F(BuildKeys, StagesFollowWhatTheyReferToAndInheritNoPackages) {
    const Manifest m = image(staged);
    ASSERT_EQ(m.stages.size(), 3U);
    const Stage& z = m.stages[0];
    const Stage& a = m.stages[1];
    EXPECT_EQ(z.name + a.name + m.stages[2].name, "zam");
    EXPECT_EQ(a.step.script, "make x86-64-v3 580");
    EXPECT_EQ(a.step.inputs.at("lib").stage, "z");
    EXPECT_EQ(a.patches.at("src").at(1).path, path("local.patch"));
    EXPECT_THAT(a.cache, ElementsAre("/var/cache/x"));
    EXPECT_EQ(a.root.files.at(0).destination, "/etc/amd64");
    EXPECT_THAT(package_texts(a.root), ElementsAre("patch"));
    EXPECT_THAT(a.root.apt.provided, ElementsAre("libcuda.so.1"));
    EXPECT_THAT(a.root.env, IsEmpty());
    EXPECT_EQ(a.root.repos.size(), 3U);
    EXPECT_THAT(package_texts(z.root), ElementsAre("python3"));
    EXPECT_THAT(z.root.env.at("PATH").prepend, ElementsAre("/v/bin"));
    EXPECT_EQ(z.root.python.value_or(PythonSpec()).indexes.size(), 1U);
    EXPECT_EQ(m.files.at(0).from.path, ".");
    EXPECT_THAT(m.tests.at("t").needs, ElementsAre("boot", "gpu"));

    EXPECT_THAT(m.sources, ElementsAre(Key("both"), Key("key"), Key("unused")));
    EXPECT_THAT(a.root.sources, ElementsAre(Key("both"), Key("fixes"), Key("key")));
    EXPECT_THAT(z.root.sources, ElementsAre(Key("key"), Key("w.pip")));
}

TEST_F(BuildKeys, ShownStagesReadBackTheSame) {
    const Value document = image(staged).document;
    write("shown.toml", to_annotated_toml(document));
    EXPECT_EQ(to_inline_toml(load_project(path("shown.toml")).images.at(0).document.at("stages")),
              to_inline_toml(document.at("stages")));
}

TEST_F(BuildKeys, InheritedStagesAndTestsAreEditedKeyByKey) {
    write("f.toml", R"(tests = { a = { run = "one", expect = "1" }, b.run = "two" }
[stages.s]
run = "make"
apt.packages = ["gcc", "git"]
env = { A = "1", B = "2" })");
    const Manifest m = image(R"(include = "f.toml"
tests = { a.expect = "2", b = false }
stages.s = { apt.packages = ["gcc=12*", "nasm"], env.B = "3", timeout = "1m" })");
    const Stage& stage = m.stages.at(0);
    EXPECT_EQ(stage.step.script + stage.step.env.at("A") + stage.step.env.at("B"), "make13");
    EXPECT_THAT(package_texts(stage.root), ElementsAre("gcc=12*", "git", "nasm"));
    ASSERT_THAT(m.tests, ElementsAre(Key("a")));
    EXPECT_EQ(m.tests.at("a").step.script + m.tests.at("a").expect, "one2");
}

TEST_F(BuildKeys, MistakesAreExplained) {
    expect_refusals({
        "python.packages = 'numpy=1.2'",
        "python.packages = 'numpy scipy'",
        "python.packages = 'numpy>=1.*'",
        "python.packages = 'a[b'",
        "python.packages = ''",
        "python.packages = \"a; pyton_version<'3'\"",
        "python.packages = \"a; (os_name=='x'\"",
        "python.packages = '!absent'",
        "python.packages = 'https://example.org/main.zip'",
        "python.packages = 'a @ stage:s'",
        "python.constraints = 'a @ a.whl'",
        "python.interpreter = 'bin/python3'",
        "python.venv = '/usr'",
        "apt.packages = '!python3'\n[python]",
        "repos.i = { pip = 'https://example.org', suite = 'x' }",
        "repos.i = { apt = 'r', key = 'stage:s/k' }",
        "apt.packages = 'a @ stage:s/a.deb'",
        "stages.tf.run = ''\nfiles.'/x'.from = 'stage:tff/x'",
        "stages.a = { run = '', inputs.x = 'stage:b' }\n"
        "stages.b = { run = '', python.packages = 'x @ stage:a/*.whl' }",

        "stages.pip-x.run = ''",
        "stages.a.fetch = ''",
        "stages.a.apt.pakages = []",
        "stages.a = { run = '', patches.src = 'x' }",
        "stages.a = { run = '', cache = '/out/x' }",
        "tests.t = { run = '', needs = 'net' }",
        "tests.t = { run = '', expect = '(' }",
        "env.A = '{{target.cpu}}'",
        "env.A = '{{target.driver}}'",
    });
}

TEST_F(BuildKeys, PypiAsAnExtraIndexIsUsedUnlessNoIndexIsGiven) {
    const auto uses_pypi = [&](const std::string& first_line) {
        write("r.txt", first_line + "\n--extra-index-url https://pypi.org/simple\ntorch\n");
        return python("python.requirements = ['r.txt']").uses_default_index;
    };
    EXPECT_TRUE(uses_pypi("--index-url https://download.pytorch.org/whl/cu121"));
    EXPECT_FALSE(uses_pypi("--no-index"));
}

TEST_F(BuildKeys, AStageTakesCondasVariablesAsWritten) {
    write("environment.yml", "dependencies: [zlib]\nvariables:\n  X: $HOME/lib\n");
    const Manifest manifest = image(
        "files.'/a'.from = 'stage:s/a'\nstages.s = { run = 'true', conda.environment = "
        "'environment.yml' }");
    EXPECT_EQ(manifest.stages.at(0).root.env.at("X").value, "$HOME/lib");
}

TEST_F(BuildKeys, AMemberOfAWorkspaceFindsTheOthersFromItsTop) {
    const auto project = [](const std::string& name, const std::string& needed) {
        return "project = { name = '" + name + "', dependencies = ['" + needed + "'] }\n" +
               "tool.uv.sources." + needed + ".workspace = true\n";
    };
    const auto write_top = [&](const std::string& workspace) {
        write("pyproject.toml", project("top", "a") + "tool.uv.workspace = { " + workspace +
                                    " }\ntool.uv.constraint-dependencies = ['six<2']\n"
                                    "tool.uv.override-dependencies = ['idna==3.7']");
    };
    write_top("members = ['parts/*']");
    write("parts/one/pyproject.toml", project("a", "b"));
    write("parts/two/pyproject.toml", "project.name = 'b'");
    for (const std::string line :
         {"requirements = 'pyproject.toml'", "requirements = 'parts/one/pyproject.toml'",
          "packages = '.'", "packages = './parts/one'",
          "packages = ['.', './parts/one', './parts/two']"}) {
        const PythonSpec spec = python("python." + line);
        EXPECT_THAT(requirement_texts(spec.packages), testing::Contains(HasSubstr("b@"))) << line;
        EXPECT_THAT(requirement_texts(spec.constraints), ElementsAre("six<2")) << line;
    }

    const std::string text = "python.packages = '.'";
    write_top("members = ['parts/*'], exclude = ['parts/two']");
    EXPECT_THAT(refusal(text), testing::ContainsRegex("one/pyproject.toml:2.*no member `b`"));
    write_top("members = ['" + std::string(256, 'a') + "/*']");
    EXPECT_THAT(refusal(text), testing::ContainsRegex("pyproject.toml:3.*too long"));
}

TEST_F(BuildKeys, APathThatIsTooLongIsRefusedAtItsLine) {
    const std::string name(256, 'a');
    for (const std::string& line :
         {"./" + name, "a @ file:///" + name, "-r " + name, "-f " + name}) {
        write("r.txt", "six\n" + line);
        EXPECT_THAT(refusal("python.requirements = ['r.txt']"),
                    testing::ContainsRegex("r.txt:2.*too long"));
    }
    for (const std::string key : {"include", "tables", "hooks.a.script", "sources.a.url"}) {
        for (const std::string& path : {name, join(Strings(2048, "a"), "/")})
            EXPECT_THAT(refusal(fmt::format("{} = '{}'", key, path)),
                        testing::ContainsRegex("m.toml:2.*too long"));
    }
}

TEST_F(BuildKeys, AWaiverMayNameABannedPackage) {
    EXPECT_THAT(refusal("waive.'package:telnet'.reason = 'Tests need it.'"), HasSubstr("accepted"));
    EXPECT_THAT(refusal("waive.'other:telnet'.reason = 'None.'"), Not(HasSubstr("accepted")));
}

}  // namespace
}  // namespace ingot::test
