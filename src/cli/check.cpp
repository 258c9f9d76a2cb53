#include "project/check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "check/finding.hpp"
#include "check/lint/lint.hpp"
#include "check/waivers.hpp"
#include "cli/commands.hpp"
#include "cli/invocation.hpp"
#include "model/lock/lock.hpp"

namespace ingot::cli {
namespace {

class CheckCommand : public Command {
public:
    std::vector<Argument> arguments() override {
        return {{"MANIFEST", "The manifests (default: ingot.toml)", &manifests_},
                {"--gpu", "Check for this GPU instead of the manifest's; may be repeated",
                 &what_if_.gpus},
                {"--driver", "Check for this driver instead of the manifest's", &what_if_.driver},
                {"--image", "Also assemble the image, and lint its files", &image_}};
    }

    int run(Invocation& invocation) override {
        if (!glob_match("?(+([0-9])*(.+([0-9])))", what_if_.driver))
            throw InputError("--driver takes a branch or a version, not " + what_if_.driver,
                             "Write it like 580 or 580.126.20.");
        if (image_ && (!what_if_.gpus.empty() || !what_if_.driver.empty()))
            throw InputError("--gpu and --driver cannot be combined with --image",
                             "Leave out --image, or change `target` in the manifest.");
        return invocation.for_each_manifest(manifests_, [&](const std::string& manifest) {
            return check_one(invocation, manifest);
        });
    }

private:
    int check_one(Invocation& invocation, const std::string& manifest) const {
        const project::ProjectCheck result =
            project::check_project(invocation.session_with_jobs(), manifest, image_, what_if_);
        const auto verdict_of = [](const check::Findings& findings) {
            return or_null(check::overall_verdict(findings));
        };
        Value::Array json;
        std::string text;
        check::Findings all;
        for (const auto& [variant, arch, findings] : result.images) {
            json.emplace_back(Value::Table{{"variant", variant},
                                           {"arch", arch},
                                           {"verdict", verdict_of(findings)},
                                           {"findings", check::findings_json(findings)}});
            text +=
                fmt::format("{}{}: {}\n", check::findings_text(findings),
                            LockedImage{variant, arch}.label(), check::findings_summary(findings));
            all.insert(all.end(), findings.begin(), findings.end());
        }
        if (!result.complete)
            text += "Fix these errors first. The checks that need downloads have not run.\n";
        invocation.print(Value::Table{{"images", json},
                                      {"verdict", verdict_of(all)},
                                      {"passed", !result.has_error()},
                                      {"complete", result.complete}},
                         text);
        return result.has_error() ? 1 : 0;
    }

    Strings manifests_;
    project::WhatIf what_if_;
    bool image_ = false;
};

}  // namespace

std::unique_ptr<Command> check_command() {
    return std::make_unique<CheckCommand>();
}

}  // namespace ingot::cli
