#include "build/stages/stage_root.hpp"

#include <fmt/core.h>

#include "build/assemble.hpp"
#include "model/catalog/embedded.hpp"
#include "packages/sources/references.hpp"
#include "util/codec.hpp"

namespace ingot::build {
namespace {

constexpr std::string_view work_folder = "/work";
constexpr const char* stage_script = "/run/ingot/stage";
constexpr const char* repository_script = "/run/ingot/git_repository.sh";
constexpr const char* repositories_folder = "/run/ingot/git/";

Image assemble_stage_root(const packages::BuildInput& input) {
    sandbox::Steps steps(input.tools, input.lock);
    return assemble_root(input, steps);
}

}  // namespace

StageRoot::StageRoot(const Stage& stage, const std::string& script,
                     const packages::BuildInput& input)
    : job{.arguments = {"/bin/bash", "-euo", "pipefail", stage_script},
          .directory = std::string(work_folder),
          .timeout_seconds = stage.step.timeout_seconds,
          .memory_bytes = input.tools.settings.memory},
      variables(stage.step.env),
      stage_(stage),
      steps_(input.tools, input.lock, sandbox::Workspace::Medium::disk) {
    Image root = assemble_stage_root(input);
    tree = std::move(root.tree);
    written_ = std::move(root.written);
    variables.merge(root.environment);
    variables.emplace("JOBS", std::to_string(input.tools.settings.jobs));
    variables.emplace("MEMORY_MB", std::to_string(usable_memory(input.tools.settings) >> 20U));

    for (const char* folder : {"/deps", "/out"}) {
        tree.erase(folder);
        tree.put(folder, {});
    }
    tree.put(job.directory, {});
    for (const auto& [name, reference] : stage.step.inputs) {
        packages::select(reference, input).place(tree, fmt::format("{}/{}", work_folder, name));
        const LockedSource* source = input.lock.find_source(reference.source);
        if (source == nullptr || source->commit.empty() || !glob_match("?(.)", reference.path))
            continue;
        input.tools.contents.write(tree, repository_script, embedded_file("data/git_repository.sh"),
                                   input.lock.timestamp);
        repositories_.push_back(
            {.arguments = {"/bin/sh", repository_script, repositories_folder + name, source->commit,
                           source->tag, std::to_string(source->distance)},
             .directory = fmt::format("{}/{}", work_folder, name)});
    }
    add_patches(input);
    input.tools.contents.write(tree, stage_script, script, input.lock.timestamp);
    // A zip file cannot hold a time before 1980.
    tree.edit_all([&](const std::string& /*path*/, Node& node) {
        if (node.is_directory() && node.mtime == 0) node.mtime = input.lock.timestamp;
    });
}

StageInputs StageRoot::inputs() const {
    std::map<std::string, Encoder> identities;
    Encoder context;
    for (const auto& [path, node] : tree) {
        const bool is_input =
            is_beneath(path, work_folder) || is_beneath(path, "/deps") || written_.contains(path);
        // `make` goes by the time of a link's target, so a new time would not show a changed link.
        if (!is_input || node.is_symlink()) {
            encode_identity(context.text(path), node);
            continue;
        }
        identities[path].number(node.mode).digest(node.content.sha256);
        // As on a disk, a folder changes when it gains an entry.
        const auto parent = identities.find(std::string(parent_path(path)));
        if (parent != identities.end()) parent->second.text(path);
    }
    for (const auto& [name, value] : stage_.step.env) context.text(name).text(value);

    StageInputs inputs{.context = Digest::of(context.bytes())};
    for (const auto& [path, identity] : identities)
        inputs.files[path] = Digest::of(identity.bytes());
    return inputs;
}

void StageRoot::add_patches(const packages::BuildInput& input) {
    for (const auto& [name, references] : stage_.patches) {
        for (const Reference& reference : references) {
            for (const auto& [path, node] : packages::select(reference, input).tree) {
                if (!node.is_file()) continue;
                patches_.push_back({name,
                                    fmt::format("/run/ingot/patches/{}{}", patches_.size(), path),
                                    reference.origin});
                tree.put(patches_.back().path, node);
            }
        }
    }
}

void StageRoot::load() {
    workspace().load(tree);
    for (const Patch& patch : patches_) {
        steps_.run(fmt::format("{}: the patch {}", patch.origin.str(), base_name(patch.path)),
                   {.arguments = {"patch", "-p1", "--force", "--no-backup-if-mismatch", "--input",
                                  patch.path},
                    .directory = fmt::format("{}/{}", work_folder, patch.input)},
                   {},
                   {.remedy = fmt::format("It is applied with -p1 at the top of the input `{}`.",
                                          patch.input)});
    }
    // After the patches, so that git does not call the checkout dirty.
    for (const sandbox::Job& repository : repositories_)
        steps_.run("making a repository of " + repository.directory, repository);
}

void StageRoot::load_with(const fs::path& changes) {
    workspace().load(tree);
    fs::remove_all(workspace().changes());
    fs::rename(changes, workspace().changes());
}

void StageRoot::run(const std::string& what, sandbox::Steps::Output output) {
    output.prefix = stage_.name + "| ";
    const std::string origin = stage_.step.origin.str();
    steps_.run(fmt::format("{}{}{} `{}`", origin, origin.empty() ? "" : ": ", what, stage_.name),
               job, variables, output);
}

int StageRoot::run_interactively(const Strings& arguments) {
    sandbox::Job shell = steps_.prepared(job, variables);
    shell.arguments = arguments;
    shell.timeout_seconds = 0;
    return workspace().run(shell).status;
}

fs::path StageRoot::filled(const std::string& folder) {
    fs::path path = workspace().changes() / folder;
    if (!fs::is_directory(fs::symlink_status(path))) {
        throw WorkError(fmt::format("the stage `{}` removed or replaced /{}", stage_.name, folder),
                        "Copy the results into that folder.");
    }
    // A copy of a checkout brings along the file that points to its repository.
    std::vector<fs::path> pointers;
    for (const fs::directory_entry& entry : repositories_.empty()
                                                ? fs::recursive_directory_iterator()
                                                : fs::recursive_directory_iterator(path)) {
        if (entry.path().filename() == ".git" && fs::is_regular_file(entry.symlink_status()) &&
            read_file(entry).starts_with(std::string("gitdir: ") + repositories_folder))
            pointers.push_back(entry);
    }
    for (const fs::path& pointer : pointers) fs::remove(pointer);
    return path;
}

}  // namespace ingot::build
