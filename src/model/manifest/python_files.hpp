#pragma once

#include <set>

#include "model/manifest/python_spec.hpp"
#include "model/manifest/requirement.hpp"
#include "util/file.hpp"
#include "util/value.hpp"

namespace ingot::inline model {

/// Which optional parts of a project are wanted.
struct ProjectParts {
    Strings extras;
    /// Nothing means the project's default groups.
    std::optional<Strings> groups;
};

/// What the files of `python.requirements` and the project folders say. Each entry's origin is its
/// line in such a file.
struct RequirementLists {
    std::vector<RequirementEntry> packages;
    std::vector<RequirementEntry> constraints;
    std::vector<RequirementEntry> overrides;
    /// Each with an entry for each of its pins, in their order.
    std::vector<std::pair<ProjectLock, std::vector<RequirementEntry>>> locks;
    /// It starts with the manifest's own indexes, and receives the files' options.
    PythonSpec spec;
    /// The extras and groups that any of the files has.
    std::set<std::string> known_extras;
    std::set<std::string> known_groups;

    /// The id of the index at a URL or folder, which is added unless `spec` has it. It is empty for
    /// PyPI, for which the machine's default index stands.
    std::string add_index(const std::string& place, PythonIndex index);
};

/// Adds one of pip's requirements files, and those that it names with -r and -c.
void read_requirements_file(const fs::path& path, const Origin& named_at, RequirementLists& lists);
/// The same for lines that stand in another kind of file.
void read_requirement_lines(const Value::Array& lines, RequirementLists& lists);
/// The requirement's place for what uv and pixi write as "URL?rev=REV&subdirectory=FOLDER#COMMIT".
std::string git_place(const std::string& written);
/// Adds what a pyproject.toml requires, but not the project itself.
void read_pyproject(const fs::path& path, const Origin& named_at, const ProjectParts& parts,
                    RequirementLists& lists);
void read_uv_lock(const fs::path& path, const Origin& named_at, const ProjectParts& parts,
                  RequirementLists& lists);
/// Reads the format of PEP 751.
void read_pylock(const fs::path& path, const Origin& named_at, const ProjectParts& parts,
                 RequirementLists& lists);

/// Adds what a project folder says beyond its metadata: `[tool.uv]`, and the requirements that name
/// a file or a repository.
void read_project_folder(const RequirementEntry& entry, RequirementLists& lists);

/// The folder's pyproject.toml; an empty table if it has none.
Value pyproject_in(const fs::path& folder, const Origin& named_at);
/// Throws an InputError if the folder is not a Python project, or if only running it tells its
/// name.
std::string project_name_in(const fs::path& folder, const Origin& named_at);
/// A short hash that changes when the project's requirements may have, but not with its code.
std::string project_fingerprint(const fs::path& folder, const Origin& named_at);
/// The table `[tool.NAME]`; an empty one if there is none.
Value tool_table(const Value& pyproject, std::string_view name);

/// What follows the location of a project that is not at the top of its archive or repository.
inline std::string subdirectory_fragment(const std::string& subdirectory) {
    return subdirectory.empty() ? "" : "#subdirectory=" + subdirectory;
}

}  // namespace ingot::inline model
