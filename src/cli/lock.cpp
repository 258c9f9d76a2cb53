#include "model/lock/lock.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "model/lock/lock_file.hpp"
#include "model/manifest/requirement.hpp"
#include "project/edit.hpp"
#include "project/lock.hpp"
#include "project/open_project.hpp"

namespace ingot::cli {
namespace {

/// Such as "~ python:numpy 1.26.4 -> 2.0.0". A source's hash is cut short.
std::string describe(const project::LockChange& change) {
    const bool is_source = change.ecosystem == &packages::source_ecosystem();
    const std::string name = change.name == "/base" ? project::base_update_name
                                                    : change.ecosystem->prefix() + change.name;
    const auto shown = [&](const std::string& version) {
        return is_source ? version.substr(0, 12) : version;
    };
    if (change.from.empty()) return fmt::format("+ {} {}", name, shown(change.to));
    if (change.to.empty()) return fmt::format("- {} {}", name, shown(change.from));
    return fmt::format("~ {} {} -> {}", name, shown(change.from), shown(change.to));
}

Value to_value(const project::LockChange& change) {
    return Value::Table{{"image", change.image},
                        {"name", change.name},
                        {"from", or_null(change.from)},
                        {"to", or_null(change.to)}};
}

std::string summary(const LockedImage& image) {
    std::uint64_t bytes = 0;
    std::size_t count = 0;
    for (const packages::Artifact& artifact : packages::artifacts_of(image)) {
        const bool is_package = artifact.ecosystem != &packages::source_ecosystem();
        if (!is_package || artifact.role == packages::Artifact::Role::inherited) continue;
        bytes += artifact.size;
        ++count;
    }
    return fmt::format("{}: {}{}, {} to download\n", image.label(), format_count(count, "package"),
                       image.base ? " over " + image.base->name : "", format_bytes(bytes));
}

void report_lock(const Invocation& invocation, const std::string& path,
                 const project::LockResult& result, bool is_dry_run = false) {
    const auto& [before, lock] = result;
    const bool changed = before != lock;
    Value::Table json = {{"lock", path}, {"changed", changed}};
    for (const packages::Ecosystem* ecosystem : packages::ecosystems())
        json[ecosystem->json_key()] = Value::Array();
    std::string text;
    for (const project::LockChange& change : project::lock_changes(before.value_or(Lock()), lock)) {
        json[change.ecosystem->json_key()].array().push_back(to_value(change));
        const bool is_plain = lock.images.size() == 1 && change.image == lock.images[0].label();
        if (before) text += (is_plain ? "" : change.image + ": ") + describe(change) + '\n';
    }
    if (changed) {
        for (const LockedImage* root : all_roots(lock)) text += summary(*root);
        text += is_dry_run ? path + " would change\n" : "Wrote " + path + '\n';
    } else {
        text += path + " is up to date\n";
    }
    invocation.print(json, text);
}

class LockCommand : public Command {
public:
    std::vector<Argument> arguments() override {
        return {{"MANIFEST", "The manifests (default: ingot.toml)", &manifests_},
                {"--update",
                 "Upgrade these packages or sources, and whatever must change with them; with no "
                 "name, everything",
                 &update_},
                {"--stage", "Apply --update to this stage instead of the image", &stages_},
                {"--check", "Write nothing, and exit 1 if the lock would change", &check_}};
    }

    int run(Invocation& invocation) override {
        const packages::Update update = take_update();
        if (manifests_.empty()) manifests_ = {"ingot.toml"};
        project::require_updatable(manifests_, update);
        return invocation.for_each_manifest(manifests_, [&](const std::string& manifest) {
            if (check_ && !update_)
                return check(invocation, project::open_project(manifest, invocation.variables()));
            const project::LockResult result =
                project::lock_project(invocation.session_with_jobs(), manifest, update, check_);
            report_lock(invocation, lock_path(manifest), result, check_);
            return check_ && result.before != result.after ? 1 : 0;
        });
    }

private:
    /// `--update` takes every word after it, so manifests may be among them.
    packages::Update take_update() {
        Strings names = update_.value_or(Strings());
        std::erase(names, "");
        std::erase_if(names, [&](const std::string& word) {
            const bool is_path = word.ends_with(".toml") || word.find('/') != std::string::npos;
            if (is_path) manifests_.push_back(word);
            return is_path;
        });
        if (!stages_.empty() && !update_) {
            throw InputError("--stage works only together with --update", "Add `--update`.");
        }
        return {update_.has_value() && names.empty(), names, stages_};
    }

    static int check(const Invocation& invocation, const project::OpenProject& opened) {
        const std::string path = lock_path(opened.project.path).string();
        const Strings differences = opened.lock
                                        ? project::lock_differences(opened.project, *opened.lock)
                                        : Strings{"there is no lock"};
        invocation.print(
            Value::Table{
                {"lock", path}, {"changed", !differences.empty()}, {"differences", differences}},
            differences.empty() ? path + " is up to date\n" : "");
        project::require_current_lock(opened);
        return 0;
    }

    Strings manifests_;
    std::optional<Strings> update_;
    Strings stages_;
    bool check_ = false;
};

/// `add` and `remove`.
class EditCommand : public Command {
public:
    explicit EditCommand(decltype(&project::add_packages) edit) : edit_(edit) {}

    std::vector<Argument> arguments() override {
        return {
            {"PACKAGE", "A deb such as git, or python:REQUIREMENT, or conda:PACKAGE", &packages_},
            {"-m,--manifest", "The manifest (default: ingot.toml)", &manifest_}};
    }

    int run(Invocation& invocation) override {
        report_lock(invocation, lock_path(manifest_),
                    edit_(invocation.session_with_jobs(), manifest_, packages_));
        return 0;
    }

private:
    decltype(&project::add_packages) edit_;
    Strings packages_;
    std::string manifest_ = "ingot.toml";
};

}  // namespace

std::unique_ptr<Command> add_command() {
    return std::make_unique<EditCommand>(project::add_packages);
}

std::unique_ptr<Command> remove_command() {
    return std::make_unique<EditCommand>(project::remove_packages);
}

std::unique_ptr<Command> lock_command() {
    return std::make_unique<LockCommand>();
}

}  // namespace ingot::cli
