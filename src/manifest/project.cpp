#include "manifest/project.hpp"

#include <algorithm>

#include "catalog/architectures.hpp"
#include "manifest/decode.hpp"
#include "manifest/merge.hpp"
#include "manifest/schema.hpp"

namespace ingot {
namespace {

/// The top-level keys that describe an image, rather than which files and images there are.
Strings image_keys() {
    Strings names;
    for (const SchemaKey& key : manifest_schema().subspan(1)) {
        if (key.path.find('.') == std::string_view::npos && key.path != "include" &&
            key.path != "variants" && key.path != "arch") {
            names.emplace_back(key.path);
        }
    }
    return names;
}

/// The architectures to build, by name.
Value::Table architectures(const ManifestSources& sources, const Variables& variables) {
    const std::optional<Value> listed = merge_key(sources, "arch", {&variables});
    if (!listed) return {{"amd64", "amd64"}};
    Value::Table names;
    for (const Value& arch : listed->array()) names.emplace(arch.string(), arch);
    if (names.empty()) throw InputError(listed->origin, "`arch` is empty", "Name at least one.");
    return names;
}

void set_target_variables(const Target& target, Variables& variables) {
    for (const auto& [name, value] :
         {std::pair{"target.capabilities", join(target.capabilities, ",")},
          {"target.cpu", target.cpu},
          {"target.driver", target.driver}}) {
        if (!value.empty()) variables.set_builtin(name, value);
    }
}

Manifest load_image(const fs::path& path, const ManifestSources& sources, Variables variables,
                    const Value& arch) {
    const MergeContext context{&variables, arch.string()};
    variables.set_builtin("arch", arch.string());
    variables.set_builtin("triplet", find_architecture(arch.string(), arch.origin).triplet);

    const std::optional<Value> base = merge_key(sources, "base", context);
    if (!base) {
        throw InputError(Origin{path.string()}, "the manifest has no `base`",
                         "Add a line such as `base = \"debian:12\"` at the top.");
    }
    const DistributionRelease release = find_release(base->string(), base->origin, arch.string());
    variables.set_builtin("codename", release.codename);
    if (const std::optional<Value> target = merge_key(sources, "target", context)) {
        const std::optional<Value> tables = merge_key(sources, "tables", context);
        set_target_variables(decode_target(*target, decode_tables(tables ? &*tables : nullptr)),
                             variables);
    }

    Value document = Value::Table{{"arch", arch}};
    for (const std::string& name : image_keys()) {
        if (auto value = merge_key(sources, name, context)) document.table()[name] = *value;
    }
    Value& shown_base = document.table().at("base");
    shown_base = release.name();
    shown_base.origin = base->origin;

    Manifest manifest = decode_manifest(std::move(document), release, arch.string());
    manifest.fragments = sources.fragments();
    return manifest;
}

void add_images(Project& project, const ManifestSources& sources, const std::string& variant) {
    const std::optional<Value> definitions = merge_key(sources, "vars", {});
    Variables variables(definitions ? definitions->table() : Value::Table());
    variables.set_builtin("variant", variant);
    for (const auto& arch : architectures(sources, variables)) {
        project.images.push_back(load_image(project.path, sources, variables, arch.second));
        project.images.back().variant = variant;
    }
}

}  // namespace

Project load_project(const fs::path& path, const std::map<std::string, int>& revisions) {
    const ManifestSources sources(path, revisions);
    Project project{path, (path.extension() == ".toml" ? path.stem() : path.filename()).string()};
    // The name becomes a folder of output/, which `clean` removes.
    if (project.name == "." || project.name == "..") {
        throw InputError(Origin{path.string()}, "the manifest's name cannot be a folder's name",
                         "Rename the file.");
    }
    const std::set<std::string> variants = sources.variants();
    if (variants.empty()) add_images(project, sources, "");
    for (const std::string& variant : variants) {
        add_images(project, sources.with_variant(variant), variant);
    }
    return project;
}

Manifest tools_root(const std::string& arch) {
    const std::string path = "data/tools.toml";
    return load_image(path, ManifestSources::embedded(path), Variables(Value::Table()), arch);
}

bool needs_tools(const Manifest& image) {
    const auto takes_tools = [](Format format) {
        return format == Format::squashfs || is_bootable(format);
    };
    const auto boots = [](const auto& test) {
        return std::ranges::count(test.second.needs, "boot") > 0;
    };
    return std::ranges::any_of(image.formats, takes_tools) ||
           std::ranges::any_of(image.tests, boots);
}

}  // namespace ingot
