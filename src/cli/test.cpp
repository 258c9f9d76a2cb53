#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "check/finding.hpp"
#include "check/tests/test_report.hpp"
#include "cli/commands.hpp"
#include "cli/invocation.hpp"
#include "project/locked_project.hpp"
#include "util/sync.hpp"

namespace ingot::cli {
namespace {

/// Leaves the images that have one of the named tests. Throws for a name that none has.
void keep_images_with(const Strings& names, std::vector<const Manifest*>& images) {
    std::set<std::string> known;
    for (const Manifest* image : images) {
        for (const auto& test : image->tests) known.insert(test.first);
    }
    for (const std::string& name : names) {
        if (known.contains(name)) continue;
        throw InputError(
            fmt::format("--only: there is no test `{}`", name),
            known.empty() ? "Define it under [tests]." : use_one_of({known.begin(), known.end()}));
    }
    std::erase_if(images, [&](const Manifest* image) {
        return std::none_of(names.begin(), names.end(),
                            [&](const std::string& name) { return image->tests.contains(name); });
    });
}

std::string suite_summary(const check::TestSuite& suite) {
    using enum check::TestResult::Status;
    if (suite.results.empty()) return suite.name + ": no tests\n";
    return fmt::format("{}: {} passed, {} failed, {} not run\n", suite.name, suite.count(passed),
                       suite.count(failed), suite.count(not_run));
}

class TestCommand : public Command {
public:
    std::vector<Argument> arguments() override {
        return {{"MANIFEST", "The manifest (default: ingot.toml)", &manifest_},
                {"--only", "Run just this test; may be repeated", &request_.only},
                {"--gpu", "Give the host's GPUs to the tests that need one", &gpu_},
                {"--junit", "Write the results to this file as JUnit XML", &junit_},
                locked_argument(locked_)};
    }

    int run(Invocation& invocation) override {
        if (fs::is_directory(junit_)) {
            throw InputError(fmt::format("--junit: {} is a folder", junit_), "Name a file.");
        }
        if (gpu_) request_.gpu.emplace(check::probe_gpus());
        project::LockedProject project(
            invocation.session_with_jobs(), manifest_,
            {.locked = locked_, .use = {.tests = request_.only.empty()}});
        std::vector<const Manifest*> images = project.images();
        if (!request_.only.empty()) keep_images_with(request_.only, images);
        project.check(images);

        Value::Array json;
        std::string text;
        std::vector<check::TestSuite> suites;
        for (const Manifest* image : images) {
            const project::BuiltImage built = project.build(*image, {.tests = &request_});
            json.emplace_back(Value::Table{{"variant", built.variant},
                                           {"arch", built.arch},
                                           {"findings", check::findings_json(built.findings)},
                                           {"tests", check::tests_json(built.tests)}});
            text += suite_summary(built.tests) + check::tests_text(built.tests);
            suites.push_back(built.tests);
        }
        invocation.print(Value::Table{{"images", json}}, text);
        if (!junit_.empty()) write_result_file(junit_, check::render_junit(suites));
        project.require_no_failure();
        if (request_.gpu && !request_.gpu->problem().empty()) {
            throw CheckError("--gpu: " + request_.gpu->problem(), "See `ingot doctor`.");
        }
        return 0;
    }

private:
    std::string manifest_ = "ingot.toml";
    check::TestRequest request_;
    std::string junit_;
    bool gpu_ = false;
    bool locked_ = false;
};

}  // namespace

std::unique_ptr<Command> test_command() {
    return std::make_unique<TestCommand>();
}

}  // namespace ingot::cli
