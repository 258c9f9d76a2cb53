#include "assemble/hooks.hpp"

#include <fmt/core.h>

#include "assemble/references.hpp"

namespace ingot {
namespace {

/// Holds a hook's script and inputs while it runs.
const std::string hook_folder = "/run/ingot";
const std::string working_folder = hook_folder + "/inputs";

void add_inputs(Tree& tree, const StepSpec& hook, const BuildInput& input) {
    tree.put(working_folder, {});
    for (const auto& [name, reference] : hook.inputs) {
        select(reference, input).place(tree, fmt::format("{}/{}", working_folder, name));
    }
}

Tree run_hook(Tree tree, const std::string& name, const StepSpec& hook, const BuildInput& input,
              Steps& steps) {
    const bool had_run = tree.find("/run") != nullptr;
    const std::string script = hook_folder + "/hook";
    add_inputs(tree, hook, input);
    input.tools.contents.write(tree, script, hook.script, input.lock.timestamp);
    Variables variables = hook.env;
    variables.merge(image_environment(input.manifest.env));

    CacheKey key("hook");
    for (const std::string& assignment : assignments(variables)) key.add("env", assignment);
    tree = steps.cached("Running hook " + name, key, std::move(tree), [&] {
        steps.run(fmt::format("{}: the hook `{}`", hook.origin.str(), name),
                  {.arguments = {"/bin/bash", "-euo", "pipefail", script},
                   .directory = working_folder,
                   .timeout_seconds = hook.timeout_seconds},
                  variables);
        steps.run_ldconfig();
    });
    tree.erase(had_run ? hook_folder : "/run");
    return tree;
}

}  // namespace

Digest loader_inputs(const Tree& tree) {
    Encoder out;
    for (const auto& [path, node] : tree) {
        if (!node.is_symlink() && path.find(".so") == std::string::npos) continue;
        encode_identity(out.text(path), node);
        if (!node.is_symlink() || path.find(".so") == std::string::npos) continue;
        if (const Node* target = tree.follow(path)) encode_identity(out, *target);
    }
    return Digest::of(out.bytes());
}

Tree refresh_loader_cache(Tree tree, const Digest& inputs_before, Steps& steps) {
    if (loader_inputs(tree) == inputs_before) return tree;
    return steps.cached("Running ldconfig", CacheKey("ldconfig"), std::move(tree),
                        [&] { steps.run_ldconfig(); });
}

Tree run_hooks(Tree tree, const BuildInput& input, Steps& steps) {
    for (const auto& [name, hook] : input.manifest.hooks) {
        tree = run_hook(std::move(tree), name, hook, input, steps);
    }
    return tree;
}

}  // namespace ingot
