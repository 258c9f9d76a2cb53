#include "export/build_inputs.hpp"

#include <fmt/core.h>

#include <set>

#include "model/manifest/stage_graph.hpp"
#include "packages/sources/references.hpp"
#include "util/process.hpp"

namespace ingot::exports {
namespace {

using InputHashes = std::map<std::string, Digest>;

void add_origin_files(const Value& value, std::set<std::string>& files) {
    if (!value.origin.is_builtin()) files.insert(value.origin.file);
    if (value.is<Value::Array>()) {
        for (const Value& item : value.array()) add_origin_files(item, files);
    }
    if (!value.is<Value::Table>()) return;
    for (const auto& entry : value.table()) add_origin_files(entry.second, files);
}

void add_references(InputHashes& inputs, const KeyedReferences& references,
                    const packages::BuildInput& input) {
    for (const auto& [key, reference] : references) {
        if (reference.is_in_project())
            inputs[key] = packages::select(reference, input).tree.digest();
    }
}

}  // namespace

InputHashes project_inputs(const fs::path& manifest, const packages::BuildInput& input) {
    InputHashes inputs;
    const Manifest& image = input.manifest;
    std::set<std::string> files;
    add_origin_files(image.document, files);
    const fs::path folder = fs::absolute(manifest).lexically_normal().parent_path();
    for (const std::string& file : files) {
        if (!fs::is_regular_file(file) || fs::equivalent(file, manifest)) continue;
        inputs[fs::absolute(file).lexically_normal().lexically_relative(folder)] =
            Digest::of_file(file);
    }
    add_references(inputs, keyed_references(image), input);
    for (const auto& [name, hook] : image.hooks)
        inputs["hooks." + name + ".run"] = Digest::of(hook.script);
    const std::map<std::string, Digest> used = input.stages.archives();
    for (const Stage& stage : image.stages) {
        if (!used.contains(stage.name)) continue;
        inputs["stages." + stage.name + ".run"] = Digest::of(stage.step.script);
        add_references(inputs, keyed_references(stage), input);
    }
    return inputs;
}

Value git_state(const fs::path& manifest) {
    fs::path top = fs::canonical(manifest).parent_path();
    while (!fs::exists(top / ".git")) {
        if (top == top.root_path()) return {};
        top = top.parent_path();
    }
    const ProcessResult status =
        run_process({"git", "--no-optional-locks", "-C", top, "status", "--porcelain=v2",
                     "--branch", "--untracked-files=no"});
    const Strings lines = split_lines(status.output);
    if (status.status != 0 || lines.empty() || !glob_match("# branch.oid +([0-9a-f])", lines[0]))
        return {};
    return Value::Table{{"commit", split_words(lines[0]).back()},
                        {"clean", std::ranges::all_of(lines, [](const std::string& line) {
                             return line.starts_with('#');
                         })}};
}

}  // namespace ingot::exports
