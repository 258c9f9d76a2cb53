#include <pugixml.hpp>

#include "end_to_end/image_test.hpp"

namespace ingot::test {
namespace {

class ImageTests : public ImageTest {
protected:
    /// "NAME STATUS" for each test of the first image, from a run that must end with `status`.
    Strings statuses(Strings arguments, int status = 0) {
        arguments.emplace_back("--json");
        const ProcessResult result = bench.ingot(arguments);
        EXPECT_EQ(result.status, status) << result.errors;
        errors = result.errors;
        const Value json = parse_json(result.output, "the output");
        Strings found;
        for (const Value& test : json.at("images").array().at(0).at("tests").array()) {
            found.push_back(test.at("name").string() + " " + test.at("status").string() +
                            (test.at("cached").boolean() ? " cached" : ""));
        }
        return found;
    }

    /// Compiles C++ text in the project folder.
    void compile(const std::string& output, const std::string& text, const Strings& flags) {
        write_file(bench.path("unit.cpp"), text);
        fs::create_directories(bench.path(output).parent_path());
        Strings words = {"g++",      "-shared", "-nostdlib", "-Wl,--no-as-needed",
                         "unit.cpp", "-o",      output};
        words.insert(words.end(), flags.begin(), flags.end());
        succeeded(bench.run(words));
    }

    std::string errors;
};

TEST_F(ImageTests, EachRunsAsTheImagesUserInACopyOfItsOwn) {
    write_file(bench.path("my data/a.txt"), "given\n");
    bench.manifest(R"-(users.app.uid = 1000
oci.user = "app"
env = { A = "image", B = "image" }
[tests.a]
inputs.data = "my data/"
env.B = "test"
run = '''
touch made data/made ~/left
echo "$(id -un) $HOME $A $B $(cat data/a.txt) $(grep -c : /proc/net/dev)"
grep -q localhost /etc/hosts
'''
expect = '^app /home/app image test given \d+$'
[tests.b]
run = "test ! -e ~/left; test ! -e data; test $(wc -l < /proc/net/route) -le 1"
)-");
    EXPECT_THAT(statuses({"test"}), ElementsAre("a passed", "b passed"));
    EXPECT_FALSE(fs::exists(output()));
    EXPECT_THAT(statuses({"test", "--only", "b", "--locked"}), ElementsAre("b passed"));
    EXPECT_THAT(refusal(2, {"test", "--only", "c"}), HasSubstr("Use one of a, b."));
}

TEST_F(ImageTests, FailuresAndUnmetNeedsReachJunitWhateverTheOutput) {
    bench.manifest(R"([tests]
bytes.run = '''printf 'a\0\033[1m\377\357\277\277 <b>&]]> \303\251\n'; exit 3'''
gpu = { needs = ["gpu"], run = "true" }
long = { run = "head -c 8000000 /dev/zero | tr '\\0' a; echo; echo end", expect = '^(a|aa)*\nend$' }
miss = { run = "echo 'x<1'", expect = '^<1' }
slow = { run = "sleep 60", timeout = "1s" }
)");
    EXPECT_THAT(
        statuses({"test", "--junit", "new folder/r.xml"}, 1),
        ElementsAre("bytes failed", "gpu not-run", "long passed", "miss failed", "slow failed"));
    EXPECT_THAT(errors,
                AllOf(HasSubstr("ingot.toml:4:1: the test `bytes` failed"), HasSubstr("status 3"),
                      HasSubstr("  | x<1"), HasSubstr("timeout of 1 s")));

    pugi::xml_document report;
    ASSERT_TRUE(report.load_file(bench.path("new folder/r.xml").c_str()));
    const auto at = [&](const char* path) {
        return pugi::xpath_query(path).evaluate_string(report);
    };
    EXPECT_EQ(at("concat(//@tests, //@failures, //@skipped)"), "531");
    EXPECT_THAT(at("//testcase[@name='gpu']/skipped/@message"), HasSubstr("needs a GPU"));
    EXPECT_THAT(at("//testcase[@name='miss']/failure/@message"), HasSubstr("`^<1`"));
    EXPECT_EQ(at("//testcase[@name='bytes']/system-out"),
              "a\uFFFD\uFFFD[1m\uFFFD\uFFFD <b>&]]> \u00E9\n");
}

TEST_F(ImageTests, BuildWritesItsOutputsFirstAndRepeatsNoPass) {
    const std::string tests = "tests = { bad.run = 'false', good.run = 'true' }\n";
    bench.manifest(tests);
    EXPECT_THAT(statuses({"build"}, 1), ElementsAre("bad failed", "good passed"));
    EXPECT_TRUE(fs::exists(output("oci/index.json")));
    EXPECT_THAT(statuses({"build"}, 1), ElementsAre("bad failed", "good passed cached"));
    EXPECT_THAT(statuses({"test"}, 1), ElementsAre("bad failed", "good passed"));
    EXPECT_THAT(statuses({"build", "--no-test"}), IsEmpty());

    bench.manifest(tests + "files.'/new'.text = ''");
    EXPECT_THAT(statuses({"build"}, 1), ElementsAre("bad failed", "good passed"));
    bench.manifest("tests.good = { run = 'true', expect = 'x' }");
    EXPECT_THAT(statuses({"build"}, 1), ElementsAre("good failed"));
}

TEST_F(ImageTests, WarnsOfLibrariesAndPathsThatAreMissing) {
    const Strings names = {"absent", "beside", "configured", "cuda", "environment", "provided"};
    Strings flags = {"-Llibs", "-Wl,-rpath,$ORIGIN/../lib"};
    for (const std::string& name : names) {
        compile("libs/lib" + name + ".so", "", {});
        flags.push_back("-l" + name);
    }
    compile("libuser.so", "", flags);
    write_file(bench.path("cut.so"), read_file(bench.path("libuser.so")).substr(0, 200));
    bench.manifest(R"(apt.provided = ["libprovided.so"]
env.LD_LIBRARY_PATH.append = ["/opt/e", "/opt/nowhere", "/usr/local/nvidia/lib"]
env.PROXY = "http://example.org/a"
hooks.copy = { inputs.l = "libuser.so", run = "cp l /srv-copy.so" }
[files]
"/opt/a/bin/libuser.so".from = "libuser.so"
"/opt/a/bin/cut.so".from = "cut.so"
"/opt/a/lib/".from = "libs/libbeside.so"
"/opt/c/".from = "libs/libconfigured.so"
"/opt/e/".from = "libs/libenvironment.so"
"/etc/ld.so.conf.d/c.conf".text = "# ours\n/opt/c\n"
)");
    const ProcessResult result = bench.ingot({"build", "--no-test", "--quiet"});
    EXPECT_EQ(result.status, 0);
    EXPECT_THAT(
        split_lines(result.errors),
        ElementsAre(
            HasSubstr("ingot.toml:4:41: [missing-env-path] LD_LIBRARY_PATH names /opt/nowhere,"),
            HasSubstr("Correct the path"),
            HasSubstr("8:1: [missing-library] /opt/a/bin/libuser.so and 1 more need libabsent.so,"),
            HasSubstr("Install it"),
            HasSubstr("ingot.toml:6:7: [missing-library] /srv-copy.so needs libbeside.so,"),
            HasSubstr("It is in /opt/a/lib")));
}

TEST_F(ImageTests, ALintErrorFailsAfterTheOutputsAreWrittenUnlessItIsWaived) {
    compile("libs/libcudart.so.12", "", {});
    compile("libuser.so", "", {"-Llibs", "-l:libcudart.so.12"});
    const std::string text = "files.'/opt/libuser.so'.from = 'libuser.so'\n";
    bench.manifest(text);
    EXPECT_THAT(refusal(1),
                AllOf(HasSubstr("error: ingot.toml:3"), HasSubstr("[waive.missing-lib")));
    EXPECT_TRUE(fs::exists(output("SHA256SUMS")));
    EXPECT_THAT(refusal(1, {"test"}), HasSubstr("libcudart.so.12"));
    refusal(0, {"check"});
    refusal(1, {"check", "--image"});

    bench.manifest(text + "waive.missing-library.reason = 'The job mounts it.'");
    EXPECT_THAT(ingot({"check", "--image"}), HasSubstr("0 errors, 0 warnings, 1 waived"));
    EXPECT_EQ(refusal(0, {"build", "--quiet"}), "");
}

}  // namespace
}  // namespace ingot::test
