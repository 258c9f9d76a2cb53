#include "end_to_end/image_test.hpp"
#include "support/python.hpp"

namespace ingot::test {
namespace {

class Check : public ImageTest {
protected:
    [[nodiscard]] bool is_locked() const { return fs::exists(bench.path("ingot.lock")); }

    const std::string broken = "env.LD_LIBRARY_PATH = ':/usr/lib'\n";
};

TEST_F(Check, AnErrorStopsEveryCommandBeforeAnyPackageIsDownloaded) {
    PackageIndex index;
    index.serve(bench);
    bench.publish({fixture_python()});
    bench.manifest("[variants.a]\npython.packages = ['six']\n[variants.b]\n" + broken);
    for (const char* command : {"lock", "build", "test"}) {
        EXPECT_THAT(refusal(1, {command}),
                    AllOf(HasSubstr("error: variant b: ingot.toml:6:5: [empty-path-element]"),
                          HasSubstr("[waive.empty-path-element]")));
    }
    const ProcessResult result = bench.ingot({"check", "--image", "--json"});
    EXPECT_EQ(result.status, 1) << result.errors;
    const Value json = parse_json(result.output, "the output");
    EXPECT_FALSE(json.at("complete").boolean());
    EXPECT_EQ(json.at("images").array().at(1).at("findings").array().at(0).at("line").integer(), 6);
    EXPECT_FALSE(is_locked());

    bench.manifest();
    ingot({"lock"});
    bench.manifest(broken);
    EXPECT_THAT(refusal(1, {"build", "--locked"}), HasSubstr("[empty-path-element]"));
    EXPECT_EQ(bench.server().count("*.deb"), 0U);
}

TEST_F(Check, AnotherGpuIsNotJudgedByAStaleLock) {
    bench.publish({{.name = "app"}});
    bench.manifest();
    ingot({"lock"});
    bench.manifest(R"(apt.packages = ['app']
        target = { gpus = ['b200'], driver = '470' }
        files.'/a'.from = 'stage:s/a'
        stages.s.run = 'true')");
    const ProcessResult result = bench.ingot({"check", "--gpu", "v100", "--json"});
    EXPECT_EQ(result.status, 1) << result.errors;
    EXPECT_THAT(result.output, HasSubstr("driver-lacks-gpu"));
}

TEST_F(Check, AnExpiredWaiverFailsCheckAlone) {
    const std::string waived = broken + R"(files."/root/.bashrc".text = "export A=1"
waive.global-key.reason = "Left over."
[waive.empty-path-element]
reason = "The job needs it."
)";
    bench.manifest(waived);
    EXPECT_THAT(ingot({"check"}), AllOf(HasSubstr("Waived: The job needs it."),
                                        HasSubstr("note: ingot.toml:5:7: [unused"),
                                        HasSubstr("amd64: 0 errors, 1 warning, 1 waived\n")));
    EXPECT_FALSE(is_locked());

    bench.manifest(waived + "until = 2020-01-31");
    const ProcessResult checked = bench.ingot({"check"});
    EXPECT_EQ(checked.status, 1);
    EXPECT_THAT(checked.output, HasSubstr("ended on 2020-01-31"));
    for (const Strings& arguments : {Strings{"build", "-q"}, Strings{"build", "-q", "--locked"}}) {
        EXPECT_THAT(split_lines(refusal(0, arguments)),
                    ElementsAre(HasSubstr("[shell-only-env]"), HasSubstr("[env]"),
                                HasSubstr("[expired-waiver]"), HasSubstr("`until`")));
    }
}

}  // namespace
}  // namespace ingot::test
