#include "gpu/init.hpp"

#include <fmt/core.h>

#include "catalog/architectures.hpp"
#include "catalog/releases.hpp"
#include "cli/commands.hpp"
#include "cli/invocation.hpp"
#include "manifest/syntax.hpp"

namespace ingot {
namespace {

Value::Table plan_json(const InitPlan& plan) {
    Value::Table json{{"base", plan.base},
                      {"gpus", plan.gpus},
                      {"host", plan.host.has_value()},
                      {"notes", plan.notes}};
    if (!plan.driver.empty()) json["driver"] = plan.driver.text();
    if (plan.host) json["modules"] = plan.host->open_modules ? "open" : "proprietary";
    if (plan.wheel.cuda != nullptr) {
        json["framework"] = plan.wheel.framework;
        json["version"] = plan.wheel.version.text();
        json["cuda"] = plan.wheel.cuda->version.text();
    }
    return json;
}

std::string plan_summary(const InitPlan& plan) {
    Strings parts = {plan.base};
    if (plan.wheel.cuda != nullptr) parts.push_back(plan.wheel.name());
    if (!plan.driver.empty()) parts.push_back("driver " + plan.driver.text());
    Strings lines = plan.notes;
    lines.insert(lines.begin(), join(parts, ", "));
    return join(lines, "\n");
}

class InitCommand : public Command {
public:
    std::vector<Argument> arguments() override {
        return {{"MANIFEST", "The file to write (default: ingot.toml)", &manifest_},
                {"--gpu", "A model or capability that the image must run on; repeatable", &gpus_},
                {"--framework", "tensorflow, torch or jax, with or without ==VERSION", &framework_},
                {"--driver", "The driver's branch or version", &driver_},
                {"--base", "The release to start from, such as debian:12", &base_},
                {"--host", "An image with a kernel and the driver, not a container", &host_},
                {"--tables", "A file that adds to the GPU tables; repeatable", &tables_},
                {"--force", "Replace the file if it exists", &force_}};
    }

    int run(Invocation& invocation) override {
        const std::string& arch = invocation.flags().arch;
        if (!arch.empty() && find_architecture(arch, {}).name != "amd64") {
            throw InputError("the GPU tables describe amd64 alone",
                             "Leave out `--arch`, then set `arch` in the manifest and check it.");
        }
        const fs::path path = destination();
        const Tables tables = load_tables({tables_.begin(), tables_.end()});
        const InitPlan plan = plan_stack(request(), tables);
        Strings table_files;
        for (const std::string& file : tables_) {
            const fs::path beside =
                fs::relative(fs::absolute(file), fs::absolute(path).parent_path());
            table_files.push_back(replace_all(beside, "{{", "{{{{"));
        }
        replace_file(path, manifest_text(plan, table_files));

        Value::Table json = plan_json(plan);
        json["manifest"] = path.string();
        invocation.print(json, fmt::format("Wrote {}: {}\n", path.string(), plan_summary(plan)));
        return 0;
    }

private:
    [[nodiscard]] fs::path destination() const {
        fs::path path = manifest_;
        if (fs::is_directory(path) || !path.has_filename()) path /= "ingot.toml";
        if (!force_ && fs::exists(fs::symlink_status(path))) {
            throw InputError(path.string() + " exists already",
                             "Name another file, or replace it with `--force`.");
        }
        return path;
    }

    [[nodiscard]] InitRequest request() const {
        InitRequest request{.host = host_};
        for (const std::string& list : gpus_) {
            for (const std::string& gpu : split(list, ',')) request.gpus.push_back(gpu);
        }
        read_framework(framework_, request);
        if (!driver_.empty()) request.driver = Dotted(syntax::driver(driver_, {"--driver"}));
        if (!base_.empty()) request.base = find_release(base_, {"--base"}).name();
        return request;
    }

    std::string manifest_ = "ingot.toml";
    Strings gpus_;
    std::string framework_;
    std::string driver_;
    std::string base_;
    Strings tables_;
    bool host_ = false;
    bool force_ = false;
};

}  // namespace

std::unique_ptr<Command> init_command() {
    return std::make_unique<InitCommand>();
}

}  // namespace ingot
