#include "build/stages/stage_key.hpp"

#include <fmt/core.h>

#include "build/environment.hpp"
#include "packages/ecosystem.hpp"
#include "packages/sources/project_files.hpp"

namespace ingot::build {
namespace {

/// Adds what the manifest gives a stage, beyond its packages and its scripts.
class StageDescriber {
public:
    StageDescriber(CacheKey& key, const LockedImage& root, StageResult result_of)
        : key_(key), root_(root), result_of_(std::move(result_of)) {}

    void add(const Stage& stage) {
        for (const std::string& line : sandbox::assignments(stage.step.env)) key_.add("env", line);
        for (const auto& [name, reference] : stage.step.inputs) add("input " + name, reference);
        for (const auto& [name, patches] : stage.patches) {
            for (const Reference& patch : patches) add("patch " + name, patch);
        }
        for (const FileSpec& file : stage.root.files) add(file);
        for (const std::string& line :
             stage.root.conda ? sandbox::assignments(image_environment(stage.root.env)) : Strings())
            key_.add("root env", line);
        for (const std::string& glob : stage.root.apt.exclude) key_.add("exclude", glob);
        for (const auto& [question, answer] : stage.root.apt.debconf) {
            key_.add("answer " + question, answer.value);
        }
        for (const auto& [name, deb] : stage.root.apt.staged) add("deb " + name, deb);
        if (!stage.root.python) return;
        key_.add("python", stage.root.python->interpreter).add("venv", stage.root.python->venv);
        for (const Requirement* wheel : stage.root.python->with_files()) {
            const Reference& file = wheel->file.value();
            // A source under a marker that doesn't hold is not locked.
            if (file.source.empty() || root_.find_source(file.source) != nullptr)
                add("wheel " + wheel->name, file);
            if (wheel->editable) key_.add("editable", wheel->name);
        }
        for (const auto& [name, build] : stage.root.python->builds) {
            if (root_.find_wheel(name) != nullptr)
                key_.add("build " + name, join(sandbox::assignments(build.env), "\n"));
        }
    }

private:
    void add(const FileSpec& file) {
        key_.add("file", file.destination).add("text", file.text);
        key_.add("as", fmt::format("{} {} {} {}", static_cast<int>(file.kind),
                                   file.mode ? std::to_string(*file.mode) : "", file.owner,
                                   file.replace));
        if (file.kind == FileSpec::Kind::from) add("from", file.from);
    }

    void add(const std::string& tag, const Reference& reference) {
        // In the project, what the patterns leave is hashed below.
        if (!reference.is_in_project() && !reference.exclude.empty())
            key_.add("without", join(reference.exclude, "\n"));
        if (!reference.stage.empty()) {
            key_.add(tag, result_of_(reference.stage).bytes()).add("in", reference.path.native());
        } else if (const LockedSource* source = root_.find_source(reference.source)) {
            key_.add(tag, source->sha256.bytes()).add("in", reference.path.native());
            if (!source->tag.empty()) key_.add("tag", source->tag);
        } else {
            const packages::Selection files =
                packages::select_from_project(reference, 0, [](const fs::path& file) {
                    return Content{.sha256 = Digest::of_file(file), .size = fs::file_size(file)};
                });
            key_.add(tag, files.tree.digest().bytes()).add("folder", files.is_folder ? "1" : "");
        }
    }

    CacheKey& key_;
    const LockedImage& root_;
    StageResult result_of_;
};

void add_locked_root(CacheKey& key, const LockedImage& root) {
    key.add("format", std::to_string(current_image_format)).add("arch", root.arch);
    key.add("timestamp", std::to_string(root.timestamp)).add("provided", join(root.provided, ","));
    key.add("usr", root.merged_usr ? "merged" : "split");
    for (const packages::Artifact& artifact : packages::artifacts_of(root)) {
        // A source counts where the stage uses it.
        if (artifact.ecosystem == &packages::source_ecosystem()) continue;
        key.add(artifact.ecosystem->json_key(), artifact.sha256.bytes());
    }
    for (const Wave& wave : root.waves) key.add("wave", join(wave.packages(), " "));
    if (root.conda) key.add("prefix", root.conda->prefix);
    if (root.base) key.add("base", root.base->digest.bytes());
    if (root.fetch) key.add("deps", root.fetch->sha256.bytes());
    for (const LockedImage& sdist : root.stages) add_locked_root(key, sdist);
}

}  // namespace

Digest stage_key(const Stage& stage, const LockedImage& root, const StageResult& result_of) {
    CacheKey key("stage");
    add_locked_root(key, root);
    StageDescriber(key, root, result_of).add(stage);
    for (const auto& [name, reference] : stage.step.inputs) {
        if (const LockedSource* source = root.find_source(reference.source))
            key.add("commit", source->commit);
    }
    return key.add("run", stage.step.script).digest();
}

Digest fetch_request(const Stage& stage, const LockedImage& root) {
    CacheKey key("fetch");
    key.add("base", root.codename).add("apt", join(root.requested, "\n"));
    if (root.base) key.add("image", root.base->digest.bytes());
    if (root.conda) key.add("conda", join(root.conda->requested, "\n"));
    if (root.python) key.add("python", join(root.python->requested, "\n"));
    StageDescriber(key, root, nullptr).add(without_built_inputs(stage));
    return key.add("fetch", stage.fetch).digest();
}

Stage without_built_inputs(Stage stage) {
    const auto is_built = [](const Reference& reference) { return !reference.stage.empty(); };
    std::erase_if(stage.step.inputs, [&](const auto& input) { return is_built(input.second); });
    std::erase_if(stage.patches,
                  [&](const auto& entry) { return !stage.step.inputs.contains(entry.first); });
    for (auto& entry : stage.patches) std::erase_if(entry.second, is_built);
    std::erase_if(stage.root.files, [&](const FileSpec& file) { return is_built(file.from); });
    stage.root.apt.staged.clear();
    if (stage.root.python) {
        std::erase_if(stage.root.python->packages, [&](const Requirement& wheel) {
            return wheel.file && is_built(*wheel.file);
        });
    }
    return stage;
}

}  // namespace ingot::build
