#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "model/catalog/releases.hpp"
#include "model/manifest/decode.hpp"
#include "model/manifest/requests.hpp"
#include "model/manifest/sources.hpp"
#include "util/value.hpp"

namespace ingot::inline model {
namespace {

std::vector<PackageRequest> decode_constraints(const Value& table) {
    std::vector<PackageRequest> constraints;
    for (const Value& item : table.items("constraints")) {
        constraints.push_back(
            parse_package_entry(item.string(), item.origin, syntax::package_glob).request);
        const PackageRequest& constraint = constraints.back();
        if (constraint.forbidden || !constraint.rules.empty()) continue;
        throw InputError(item.origin,
                         fmt::format("the constraint on `{}` has no version", constraint.name),
                         "Add one, or move it to `apt.packages` to install it.");
    }
    return constraints;
}

/// Loose debs that are given by URL or path are added to `sources`.
AptSpec decode_apt(const Value& table, Sources& sources) {
    Value::Array locked;
    std::map<std::string, Reference> staged;
    for (const Value& item : table.items("packages")) {
        const PackageEntry entry = parse_package_entry(item.string(), item.origin);
        if (entry.staged.empty()) {
            locked.push_back(item);
            continue;
        }
        Value reference = entry.staged;
        reference.origin = item.origin;
        staged[entry.request.name] = decode_reference(reference, sources);
    }
    AptSpec apt{.packages = decode_packages(locked, sources),
                .constraints = decode_constraints(table),
                .recommends = table.flag_or("recommends", false),
                .exclude = table.texts("exclude"),
                .provided = table.texts("provided"),
                .staged = staged};
    for (const auto& [question, answer] : table.entries("debconf")) {
        apt.debconf[question] = {answer.string(), answer.origin};
    }
    return apt;
}

FileSpec::Kind file_kind(const std::string& destination, const Value& table) {
    std::vector<FileSpec::Kind> kinds;
    if (table.find("text") != nullptr) kinds.push_back(FileSpec::Kind::text);
    if (table.find("link") != nullptr) kinds.push_back(FileSpec::Kind::link);
    if (table.find("from") != nullptr) kinds.push_back(FileSpec::Kind::from);
    if (table.flag_or("dir", false)) kinds.push_back(FileSpec::Kind::directory);
    if (kinds.size() == 1) return kinds.front();
    throw InputError(
        table.origin,
        fmt::format("`{}` needs exactly one of text, link, from and `dir = true`", destination),
        "An entry of [files] replaces an inherited one whole, so state all of it.");
}

/// Reads a table with `from` and `exclude`.
Reference decode_selection(const Value& from, const Value& table, const Sources& sources) {
    Reference reference = decode_reference(from, sources);
    reference.exclude = table.texts("exclude");
    return reference;
}

FileSpec decode_file(const std::string& destination, const Value& table, const Sources& sources) {
    FileSpec file{
        .destination = destination, .kind = FileSpec::Kind::remove, .origin = table.origin};
    if (table.is<bool>()) return file;
    file.kind = file_kind(destination, table);
    file.text = table.text_or("text", table.text_or("link"));
    file.owner = table.text_or("owner");
    file.late = table.flag_or("late", false);
    file.replace = table.flag_or("replace", false);
    if (const Value* from = table.find("from")) {
        file.from = decode_selection(*from, table, sources);
    } else if (const Value* exclude = table.find("exclude")) {
        throw InputError(
            exclude->origin,
            fmt::format("`{}` has `exclude`, which works only with `from`", destination),
            "Remove it.");
    }
    if (const Value* mode = table.find("mode")) {
        file.mode = static_cast<std::uint32_t>(std::stoul(mode->string(), nullptr, 8));
    }
    if (destination.ends_with('/') &&
        (file.kind == FileSpec::Kind::text || file.kind == FileSpec::Kind::link)) {
        throw InputError(
            table.origin,
            fmt::format("`{}` ends in `/`, so it cannot be a file or link", destination),
            "Remove the final slash.");
    }
    return file;
}

void prepend_to_path(const std::string& folder, EnvSpec& path) {
    if (path.value) {
        Strings elements = split(*path.value, ':');
        std::erase(elements, folder);
        std::erase(elements, "");
        elements.insert(elements.begin(), folder);
        path.value = join(elements, ":");
    } else {
        std::erase(path.prepend, folder);
        path.prepend.insert(path.prepend.begin(), folder);
    }
}

Strings sorted_set(const Strings& listed) {
    const std::set<std::string> distinct(listed.begin(), listed.end());
    return {distinct.begin(), distinct.end()};
}

void decode_patches(const Value& table, Stage& stage) {
    for (const auto& [input, patches] : table.entries("patches")) {
        if (!stage.step.inputs.contains(input)) {
            throw InputError(
                patches.origin,
                fmt::format("stage `{}` has no input `{}` to patch", stage.name, input),
                "Name an entry of its `inputs`.");
        }
        for (const Value& patch : patches.array()) {
            stage.patches[input].push_back(decode_reference(patch, stage.root.sources));
            require_package(stage.root.apt, "patch", patches.origin);
        }
    }
}

Manifest inherited_root(const Manifest& image, const Sources& sources) {
    return {.arch = image.arch,
            .base = image.base,
            .repos = image.repos,
            .snapshot = image.snapshot,
            .target = image.target,
            .sources = sources,
            .tables = image.tables};
}

/// On another release, a stage has that release's repositories, and the presets that the image has.
std::vector<Repo> repos_for_release(const Value& document, const Value& base,
                                    const DistributionRelease& release, const Manifest& root) {
    Value::Table repos;
    for (const auto& [id, table] : document.entries("repos")) {
        const bool is_preset = !table.is<bool>() && table.find("preset") != nullptr;
        if (is_preset) repos[id] = Value::Table{{"preset", table.at("preset")}};
    }
    Value own = Value::Table{{"base", base}, {"repos", repos}};
    return decode_repos(own, release, root.arch, root.sources);
}

/// Gives a stage's root and table what its `base` brings. It is pending if that has yet to be
/// pulled.
void start_from_base(const Value& document, Value& table, const ResolvedBase& base,
                     Manifest& root) {
    root.parent = base.parent;
    const Base image_release = std::exchange(root.base, {});
    if (base.release.empty()) return;
    const DistributionRelease release =
        find_release(base.release, table.at("base").origin, root.arch);
    root.base = {release.distribution, release.version, release.codename, release.merged_usr};
    if (root.base.codename != image_release.codename)
        root.repos = repos_for_release(document, table.at("base"), release, root);
    root.env = decode_environment(base.inherited_keys);
    for (const char* key : {"conda", "python"}) {
        const Value* inherited = base.inherited_keys.find(key);
        if (inherited == nullptr || (table.find(key) == nullptr && table.find("python") == nullptr))
            continue;
        Value::Table& own = table.table().try_emplace(key, *inherited).first->second.table();
        const bool has_interpreter = own.contains("interpreter") || own.contains("version");
        for (const auto& [name, value] : inherited->table()) {
            if (!has_interpreter || (name != "interpreter" && name != "version"))
                own.emplace(name, value);
        }
    }
}

/// The keys that a stage's root was read from.
Value root_document(const Value& document, const Value& table) {
    Value::Table keys;
    for (const char* key : {"arch", "base", "repos", "snapshot", "target"}) {
        if (const Value* value = document.find(key)) keys[key] = *value;
    }
    for (const char* key : {"apt", "base", "conda", "files", "python"}) {
        if (const Value* value = table.find(key)) keys[key] = *value;
    }
    return keys;
}

}  // namespace

void require_package(AptSpec& apt, const std::string& name, const Origin& origin) {
    const auto place = std::ranges::find_if(
        apt.packages, [&](const PackageRequest& one) { return one.name >= name; });
    if (place == apt.packages.end() || place->name != name) {
        apt.packages.insert(place, {.name = name, .text = name, .origin = origin});
    } else if (place->forbidden) {
        throw InputError(place->origin,
                         fmt::format("`{}` is forbidden, but {} needs it", name, origin.str()),
                         "Remove one of the two.");
    }
}

void decode_root(Value& table, const Registries& registries, Manifest& root) {
    if (const Value* apt = table.find("apt")) root.apt = decode_apt(*apt, root.sources);
    for (const auto& [destination, file] : table.entries("files")) {
        root.files.push_back(decode_file(destination, file, root.sources));
    }
    const Value::Array pip_lines = decode_conda(table, registries.channels, root);
    if (root.conda) prepend_to_path(root.conda->prefix + "/bin", root.env["PATH"]);
    if (table.find("python") == nullptr) return;
    PythonSpec python =
        decode_python(table.table().at("python"), registries.indexes, pip_lines, root.sources);
    choose_interpreter(table.at("python"), registries.channels, python, root);
    if (root.conda && root.conda->is_interpreter_only && python.venv.empty())
        prepend_to_path(root.conda->prefix + "/bin", root.env["PATH"]);
    const Value* interpreter = table.at("python").find("interpreter");
    if (python.has_packaged_interpreter()) {
        require_package(root.apt, python.interpreter,
                        interpreter != nullptr ? interpreter->origin : python.origin);
    }
    if (!python.venv.empty()) prepend_to_path(python.venv + "/bin", root.env["PATH"]);
    root.python = std::move(python);
}

StepSpec decode_step(std::string_view kind, const std::string& name, const Value& table,
                     const Manifest& root) {
    const Value* file = table.find("script");
    StepSpec step{.script = file != nullptr
                                ? read_project_text(file->string(), file->origin)
                                : normalize_text(required_key(table, "run", kind, name).string()),
                  .env = step_environment(table.entries("env"), root.env),
                  .timeout_seconds = std::stoull(table.text_or("timeout", "0s")),
                  .origin = table.origin};
    for (const auto& [input, value] : table.entries("inputs")) {
        step.inputs[input] =
            value.is<Value::Table>()
                ? decode_selection(required_key(value, "from", "input", input), value, root.sources)
                : decode_reference(value, root.sources);
    }
    return step;
}

TestSpec decode_test(const std::string& name, const Value& table, const Manifest& image) {
    return {.step = decode_step("test", name, table, image),
            .needs = sorted_set(table.texts("needs")),
            .expect = table.text_or("expect")};
}

std::vector<Stage> decode_stages(Value& document, const Manifest& image, const Sources& sources,
                                 const Registries& registries, const DecodeContext& context) {
    std::vector<Stage> stages;
    if (document.find("stages") == nullptr) return stages;
    for (auto& [name, table] : document.table().at("stages").table()) {
        Stage stage{.name = name,
                    .root = inherited_root(image, sources),
                    .fetch = normalize_text(table.text_or("fetch")),
                    .cache = sorted_set(table.texts("cache")),
                    .secret = table.text_or("secret")};
        if (const Value* base = table.find("base"))
            start_from_base(document, table, context.base_of_stage(name, *base), stage.root);
        if (!stage.root.is_pending()) {
            decode_root(table, registries, stage.root);
            expand_references(stage.root.env, {});
            stage.step = decode_step("stage", name, table, stage.root);
            decode_patches(table, stage);
        }
        Strings& provided = stage.root.apt.provided;
        provided.insert(provided.end(), image.apt.provided.begin(), image.apt.provided.end());
        provided = sorted_set(provided);
        stage.root.document = root_document(document, table);
        stages.push_back(std::move(stage));
    }
    return stages;
}

}  // namespace ingot::inline model
