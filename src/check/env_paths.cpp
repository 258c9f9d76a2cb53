#include <fmt/core.h>

#include <algorithm>

#include "check/lint_rules.hpp"
#include "manifest/fields.hpp"

namespace ingot {
namespace {

/// The strings of one variable that may name paths. A plain value with a space is more likely a
/// command.
std::vector<Value> path_values(const Value& variable) {
    if (variable.is<std::string>()) {
        if (variable.string().find(' ') != std::string::npos) return {};
        return {variable};
    }
    std::vector<Value> values;
    for (const char* edit : {"prepend", "append"}) {
        for (const Value& element : fields::items(variable, edit)) values.push_back(element);
    }
    return values;
}

bool appears_at_run_time(const std::string& path, const Manifest& manifest) {
    const auto holds = [&](const std::string& folder) {
        return path == folder || is_beneath(path, folder);
    };
    return glob_match("/@(dev|proc|run|sys|tmp|var/run|var/tmp|usr/local/nvidia)?(/*)", path) ||
           std::any_of(manifest.state.begin(), manifest.state.end(), holds) ||
           std::any_of(manifest.oci.volumes.begin(), manifest.oci.volumes.end(), holds);
}

/// Not a pattern, a template or what follows the scheme of a URL.
bool is_plain_path(const std::string& text) {
    return text.starts_with('/') && !text.starts_with("//") &&
           text.find_first_of("*?$%{,;") == std::string::npos;
}

}  // namespace

void find_missing_env_paths(const LintInput& input, Findings& findings) {
    for (const auto& [name, variable] : fields::entries(input.manifest.document, "env")) {
        for (const Value& value : path_values(variable)) {
            // A built-in fragment serves runtime and development images alike.
            if (value.origin.file.starts_with("ingot:")) continue;
            for (const std::string& path : split(value.string(), ':')) {
                if (!is_plain_path(path) || input.image.tree.follow(path) != nullptr ||
                    appears_at_run_time(path, input.manifest)) {
                    continue;
                }
                findings.push_back(
                    {.id = "missing-env-path",
                     .reason = fmt::format("{} names {}, which is not in the image", name, path),
                     .remedy = "Correct the path, or install what belongs there.",
                     .origin = value.origin});
            }
        }
    }
}

void find_empty_path_elements(const LintInput& input, Findings& findings) {
    const Value::Table& written = fields::entries(input.manifest.document, "env");
    for (const auto& [name, value] : input.image.environment) {
        // Elsewhere, as in MANPATH, an empty element stands for the default.
        const bool finds_code = name == "PATH" || name == "LD_LIBRARY_PATH";
        if (!finds_code && !glob_match("@(LIBRARY_|C|PYTHON|*_INCLUDE_)PATH", name)) continue;
        if (value.empty() || (':' + value + ':').find("::") == std::string::npos) continue;
        findings.push_back(
            {.id = "empty-path-element",
             .level = finds_code ? Finding::Level::error : Finding::Level::warning,
             .reason = fmt::format("{} is \"{}\", whose empty element means the current folder",
                                   name, value),
             .remedy = fmt::format("Remove the extra colon, or write `{}.append = [...]`.", name),
             .origin = written.contains(name) ? written.at(name).origin : Origin()});
    }
}

}  // namespace ingot
