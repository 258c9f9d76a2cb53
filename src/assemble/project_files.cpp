#include "assemble/project_files.hpp"

#include <fmt/core.h>
#include <glob.h>

#include "lock/lock_file.hpp"
#include "tree/unpacked.hpp"

namespace ingot {
namespace {

/// The leading folders that exist are literal: a project may lie in "build [2]".
std::string escape_existing_folders(const fs::path& pattern) {
    fs::path literal;
    fs::path rest;
    for (const fs::path& part : pattern) {
        (rest.empty() && fs::is_directory(literal / part) ? literal : rest) /= part;
    }
    std::string escaped;
    for (const char c : literal.native()) {
        if (c == '\\' || c == '[' || c == '*' || c == '?') escaped += '\\';
        escaped += c;
    }
    return escaped / rest;
}

Strings expand_glob(const fs::path& pattern) {
    glob_t found{};
    glob(escape_existing_folders(pattern).c_str(), 0, nullptr, &found);
    Strings paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
    return paths;
}

/// With these, a step that takes the whole project would change its own input.
bool is_bookkeeping(const fs::path& path) {
    std::error_code absent;
    return path.filename() == ".git" ||
           (path.filename() == "output" && fs::equivalent(path, "output", absent)) ||
           (path.extension() == ".lock" && fs::is_regular_file(path) &&
            read_file(path).starts_with(lock_file_heading));
}

struct ProjectReader {
    void add(const std::string& path, const fs::path& source, const fs::file_status& status) {
        const auto put = [&](const Node& node) {
            selection.add(path, node, source.native(), origin);
        };
        if (fs::is_symlink(status)) {
            put(Node::symlink(fs::read_symlink(source), timestamp));
        } else if (fs::is_regular_file(status)) {
            const auto mode = overlay_mode(static_cast<std::uint32_t>(status.permissions()));
            put(Node::file(read(source), mode, timestamp));
        } else if (fs::is_directory(status)) {
            put({});
            for (const std::string& name : list_directory(source)) {
                if (is_bookkeeping(source / name)) continue;
                add(fmt::format("{}/{}", path, name), source / name,
                    fs::symlink_status(source / name));
            }
        } else {
            throw InputError(origin, fmt::format("{} is no file, folder or link", source.native()),
                             "Remove it from the overlay.");
        }
    }

    Selection& selection;
    const Origin& origin;
    std::int64_t timestamp;
    const std::function<Content(const fs::path&)>& read;
};

}  // namespace

Selection select_from_project(const Reference& reference, std::int64_t timestamp,
                              const std::function<Content(const fs::path&)>& read) {
    const bool is_literal = fs::exists(reference.path);
    const Strings matches = is_literal ? Strings{reference.path} : expand_glob(reference.path);
    if (matches.empty()) {
        throw InputError(reference.origin,
                         fmt::format("nothing matches {}", reference.path.native()),
                         "A path is relative to the file that names it.");
    }
    Selection selection{.is_folder = is_literal ? fs::is_directory(reference.path)
                                                : !reference.path.has_filename()};
    ProjectReader reader{selection, reference.origin, timestamp, read};
    for (const fs::path match : matches) {
        reader.add(selection.is_folder ? "" : "/" + match.filename().native(), match,
                   is_literal ? fs::status(match) : fs::symlink_status(match));
    }
    return selection;
}

}  // namespace ingot
