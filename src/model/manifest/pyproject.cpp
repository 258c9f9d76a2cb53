#include <fmt/core.h>
#include <re2/re2.h>

#include "model/manifest/marker.hpp"
#include "model/manifest/python_files.hpp"
#include "model/manifest/sources.hpp"
#include "util/limits.hpp"
#include "util/toml.hpp"
#include "util/url.hpp"

namespace ingot::inline model {
namespace {

const Value& table_or_empty(const Value& table, std::string_view key) {
    static const Value empty = Value::Table();
    const Value* found = table.find(key);
    return found != nullptr ? *found : empty;
}

/// The list that a table of extras or groups has under any spelling of a name; null if none.
const Value* list_named(const Value& table, const std::string& name) {
    for (const auto& [key, list] : table.table()) {
        if (normal_project_name(key) == normal_project_name(name)) return &list;
    }
    return nullptr;
}

/// The projects' folders that one list of `[tool.uv.workspace]` matches.
std::set<fs::path> workspace_folders(const Value& pyproject, std::string_view key) {
    const Value uv = tool_table(pyproject, "uv");
    std::set<fs::path> folders;
    for (const Value& item : table_or_empty(uv, "workspace").items(key)) {
        fs::path pattern = fs::absolute(syntax::project_path(item.string(), item.origin));
        if (!pattern.has_filename()) pattern = pattern.parent_path();
        const fs::path parent = pattern.parent_path();
        for (const std::string& entry :
             fs::is_directory(parent) ? list_directory(parent) : Strings()) {
            if (glob_match(pattern.filename(), entry) &&
                fs::exists(parent / entry / "pyproject.toml"))
                folders.insert(fs::canonical(parent / entry));
        }
    }
    return folders;
}

std::set<fs::path> members_of(const Value& pyproject) {
    std::set<fs::path> members = workspace_folders(pyproject, "members");
    for (const fs::path& folder : workspace_folders(pyproject, "exclude")) members.erase(folder);
    return members;
}

/// The nearest pyproject.toml above a folder, if it makes the folder a member of its workspace.
std::optional<Value> workspace_around(const fs::path& folder, const Origin& named_at) {
    const fs::path member = fs::canonical(folder);
    for (fs::path top = member; top.has_relative_path();) {
        top = top.parent_path();
        if (!fs::exists(top / "pyproject.toml")) continue;
        Value pyproject = pyproject_in(top, named_at);
        if (!members_of(pyproject).contains(member)) break;
        return pyproject;
    }
    return std::nullopt;
}

/// Reads one pyproject.toml as uv does.
class PyprojectReader {
public:
    /// `open` holds the folders that have been read, and `workspace` is the project that led here.
    PyprojectReader(Value document, const ProjectParts& parts, RequirementLists& lists,
                    std::set<std::string>& open, const PyprojectReader* workspace = nullptr)
        : document_(std::move(document)),
          parts_(parts),
          lists_(lists),
          open_(open),
          workspace_(workspace) {}

    /// Reads a project that the manifest names, under the workspace that it may be a member of.
    static void read_named(const fs::path& folder, Value document, const ProjectParts& parts,
                           RequirementLists& lists, std::set<std::string> open, bool whole) {
        std::optional<PyprojectReader> workspace;
        if (std::optional<Value> top = workspace_around(folder, document.origin)) {
            workspace.emplace(std::move(*top), parts, lists, open);
            workspace->read_settings();
        }
        PyprojectReader reader(std::move(document), parts, lists, open,
                               workspace ? &*workspace : nullptr);
        reader.read_settings();
        reader.read(whole);
    }

private:
    /// If `whole` is false, it leaves out the requirements that the project's metadata gives.
    void read(bool whole) {
        add_all(project_.items("dependencies"));
        for (const std::string& extra : parts_.extras) add_extra(extra);
        for (const std::string& group : parts_.groups.value_or(Strings())) add_group(group);
        for (const RequirementEntry& entry : required_) {
            if (whole || !entry.location.empty()) lists_.packages.push_back(entry);
            add_sources_of(entry);
        }
    }

    void read_settings() {
        if (const Value* versions = project_.find("requires-python"))
            lists_.spec.required_versions.emplace_back(versions->string(), versions->origin);
        for (const auto& [key, list] : {std::pair("constraint-dependencies", &lists_.constraints),
                                        {"override-dependencies", &lists_.overrides}}) {
            for (const Value& item : uv_.items(key))
                list->push_back(parse_requirement(item.string(), item.origin));
        }
        for (const Value& item : uv_.items("exclude-dependencies"))
            lists_.overrides.push_back(parse_requirement('!' + item.string(), item.origin));
        for (const Value& index : uv_.items("index")) add_index(index);
    }

    std::string add_index(const Value& table) const {
        using enum PythonIndex::Rank;
        const bool is_default = table.flag_or("default", false);
        std::string id = lists_.add_index(table.at("url").string(),
                                          {.origin = table.origin,
                                           .rank = table.flag_or("explicit", false) ? named
                                                   : is_default                     ? equal
                                                                                    : first,
                                           .is_flat = table.text_or("format") == "flat"});
        if (is_default && !id.empty()) lists_.spec.uses_default_index = false;
        return id;
    }

    [[nodiscard]] std::string index_named(const Value& name) const {
        for (const Value& index : uv_.items("index")) {
            if (index.text_or("name") == name.string()) return add_index(index);
        }
        if (workspace_ != nullptr) return workspace_->index_named(name);
        throw InputError(name.origin, fmt::format("there is no index `{}`", name.string()),
                         "Define it under [[tool.uv.index]].");
    }

    void add_all(std::span<const Value> items) {
        for (const Value& item : items) {
            if (item.is<Value::Table>()) {
                add_group(item.at("include-group").string());
                continue;
            }
            RequirementEntry entry = parse_requirement(item.string(), item.origin);
            if (entry.requirement.name != normal_project_name(project_.text_or("name"))) {
                required_.push_back(std::move(entry));
                continue;
            }
            for (const std::string& extra : entry.requirement.extras) add_extra(extra);
        }
    }

    /// Notes a part, and says whether it was noted before.
    bool has_part(const std::string& part) {
        return !parts_read_.insert(normal_project_name(part)).second;
    }

    void add_extra(const std::string& name) {
        const Value* list = list_named(table_or_empty(project_, "optional-dependencies"), name);
        if (list == nullptr || has_part("extra " + name)) return;
        lists_.known_extras.insert(normal_project_name(name));
        add_all(list->array());
    }

    void add_group(const std::string& name) {
        const Value* list = list_named(table_or_empty(document_, "dependency-groups"), name);
        if (list == nullptr || has_part("group " + name)) return;
        lists_.known_groups.insert(normal_project_name(name));
        add_all(list->array());
    }

    void add_sources_of(const RequirementEntry& entry) {
        const std::string& name = entry.requirement.name;
        const PyprojectReader* owner = this;
        const Value* sources = nullptr;
        for (; owner != nullptr; owner = owner->workspace_) {
            sources = list_named(table_or_empty(owner->uv_, "sources"), name);
            if (sources != nullptr) break;
        }
        if (sources == nullptr) return;
        for (const Value& source :
             sources->is<Value::Array>() ? sources->array() : Value::Array{*sources}) {
            const auto is_unwanted = [&](const std::string& part) {
                return source.find(part) != nullptr && !parts_read_.contains(normal_project_name(
                                                           part + ' ' + source.at(part).string()));
            };
            if (is_unwanted("extra") || is_unwanted("group")) continue;
            const Value* index = source.find("index");
            RequirementEntry chosen = entry;
            if (index != nullptr) {
                chosen.requirement.index = owner->index_named(*index);
            } else {
                chosen = parse_requirement(
                    fmt::format("{} @ {}", name, owner->location_of(name, source)), source.origin);
                chosen.requirement.extras = entry.requirement.extras;
            }
            const std::string marker =
                both_markers(entry.requirement.marker, source.text_or("marker"));
            chosen.requirement.marker =
                marker.empty() ? "" : canonical_marker(marker, source.origin);
            lists_.packages.push_back(chosen);
            follow(chosen);
        }
    }

    [[nodiscard]] std::string location_of(const std::string& name, const Value& source) const {
        const std::string inside = subdirectory_fragment(source.text_or("subdirectory"));
        if (source.find("git") != nullptr) {
            const std::string rev =
                source.text_or("rev", source.text_or("tag", source.text_or("branch", "HEAD")));
            return fmt::format("git+{}@{}{}", replace_all(source.text_or("git"), "git+", ""), rev,
                               inside);
        }
        if (source.flag_or("workspace", false)) return member_named(name, source.origin);
        return source.find("url") != nullptr ? source.text_or("url") + inside
                                             : source.at("path").string();
    }

    [[nodiscard]] std::string member_named(const std::string& name, const Origin& origin) const {
        const fs::path top = fs::absolute(document_.origin.file).parent_path();
        if (normal_project_name(project_.text_or("name")) == name) return url_or_folder(top, ".");
        for (const fs::path& member : members_of(document_)) {
            if (project_name_in(member, origin) == name) return url_or_folder(member, ".");
        }
        if (workspace_ != nullptr) return workspace_->member_named(name, origin);
        throw InputError(origin, fmt::format("the workspace has no member `{}`", name),
                         "List its folder in `tool.uv.workspace.members`, or give its `path`.");
    }

    /// A member of a workspace has sources of its own.
    void follow(const RequirementEntry& entry) {
        const std::optional<fs::path> folder = entry.folder();
        if (!folder || !open_.insert(entry.spelling()).second) return;
        check_file_limits("project folders", 0, open_.size(), entry.requirement.origin);
        const ProjectParts parts{entry.requirement.extras};
        PyprojectReader(pyproject_in(*folder, entry.requirement.origin), parts, lists_, open_, this)
            .read(false);
    }

    const Value document_;
    const Value& project_ = table_or_empty(document_, "project");
    const Value uv_ = tool_table(document_, "uv");
    const ProjectParts& parts_;
    RequirementLists& lists_;
    std::set<std::string>& open_;
    const PyprojectReader* workspace_;
    std::set<std::string> parts_read_;
    std::vector<RequirementEntry> required_;
};

Value parse_pyproject(const fs::path& path, const Origin& named_at) {
    Value document = parse_toml(read_project_text(path, named_at), path);
    document.origin = {path};
    return document;
}

std::string text_if_present(const fs::path& file, const Origin& named_at) {
    return fs::is_regular_file(file) ? normalize_text(read_project_file(file, named_at)) : "";
}

bool has_dynamic_requirements(const Value& pyproject) {
    const Value* project = pyproject.find("project");
    return project == nullptr ||
           std::ranges::any_of(project->texts("dynamic"), [](const std::string& key) {
               return key.ends_with("dependencies");
           });
}

}  // namespace

Value tool_table(const Value& pyproject, std::string_view name) {
    return table_or_empty(table_or_empty(pyproject, "tool"), name);
}

Value pyproject_in(const fs::path& folder, const Origin& named_at) {
    const fs::path file = folder / "pyproject.toml";
    return fs::exists(file) ? parse_pyproject(file, named_at) : Value::Table();
}

std::string project_name_in(const fs::path& folder, const Origin& named_at) {
    if (!fs::exists(folder / "pyproject.toml") && !fs::exists(folder / "setup.py")) {
        throw InputError(
            named_at,
            fmt::format("the folder `{}` has no pyproject.toml or setup.py",
                        folder.filename().native()),
            "Name a Python project's folder. A path is relative to the file that names it.");
    }
    const Value pyproject = pyproject_in(folder, named_at);
    std::string name = table_or_empty(pyproject, "project")
                           .text_or("name", tool_table(pyproject, "poetry").text_or("name"));
    if (!name.empty() ||
        RE2::PartialMatch(text_if_present(folder / "setup.cfg", named_at),
                          R"((?ms)^\[metadata\].*?^name *= *([\w.-]+))", &name) ||
        RE2::PartialMatch(text_if_present(folder / "setup.py", named_at),
                          R"((?s)\bsetup\(.*?\bname *= *["']([\w.-]+)["'])", &name)) {
        return normal_project_name(name);
    }
    throw InputError(
        named_at,
        fmt::format("cannot tell the name of the project in `{}`", folder.filename().native()),
        R"(Put its name first, like "NAME @ ./FOLDER".)");
}

std::string project_fingerprint(const fs::path& folder, const Origin& named_at) {
    const Value pyproject = pyproject_in(folder, named_at);
    CacheKey key("project");
    key.add("build-system", to_inline_toml(table_or_empty(pyproject, "build-system")));
    for (const char* field :
         {"name", "version", "requires-python", "dependencies", "optional-dependencies"})
        key.add(field, to_inline_toml(table_or_empty(table_or_empty(pyproject, "project"), field)));
    if (has_dynamic_requirements(pyproject)) {
        for (const char* tool : {"hatch", "poetry", "setuptools"})
            key.add(tool, to_inline_toml(tool_table(pyproject, tool)));
        for (const char* inner : {".", "requirements"}) {
            for (const std::string& name :
                 fs::is_directory(folder / inner) ? list_directory(folder / inner) : Strings()) {
                if (glob_match(*inner == '.' ? "@(setup.py|setup.cfg|*requirements*.@(txt|in))"
                                             : "*.@(txt|in)",
                               name))
                    key.add(name,
                            text_if_present((folder / inner / name).lexically_normal(), named_at));
            }
        }
    }
    return key.digest().hex().substr(0, 16);
}

void read_pyproject(const fs::path& path, const Origin& named_at, const ProjectParts& parts,
                    RequirementLists& lists) {
    Value document = parse_pyproject(path, named_at);
    const bool has_only_groups =
        document.find("build-system") == nullptr && document.find("dependency-groups") != nullptr;
    if (has_dynamic_requirements(document) && !has_only_groups) {
        throw InputError(
            named_at,
            fmt::format("{} does not list its requirements under [project]", path.native()),
            R"(Put its folder in `python.packages`, like ".", and its build backend will be asked.)");
    }
    PyprojectReader::read_named(fs::absolute(path).parent_path(), std::move(document), parts, lists,
                                {}, true);
}

void read_project_folder(const RequirementEntry& entry, RequirementLists& lists) {
    const fs::path folder = entry.folder().value();
    PyprojectReader::read_named(folder, pyproject_in(folder, entry.requirement.origin),
                                {entry.requirement.extras}, lists, {entry.spelling()}, false);
}

}  // namespace ingot::inline model
