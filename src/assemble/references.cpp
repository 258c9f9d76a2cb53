#include "assemble/references.hpp"

#include <fmt/core.h>
#include <glob.h>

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

/// Reads a project's files so that no umask, owner or time of the checkout shows.
class ProjectReader {
public:
    ProjectReader(const Reference& reference, const BuildInput& input)
        : reference_(reference), input_(input) {}

    void add(const std::string& path, const fs::path& source, const fs::file_status& status) {
        const std::int64_t timestamp = input_.lock.timestamp;
        if (const Node* earlier = tree.find(path);
            earlier != nullptr && !(earlier->is_directory() && fs::is_directory(status))) {
            throw InputError(
                reference_.origin,
                fmt::format("two matches are named {}; one is {}", path.substr(1), source.native()),
                "Narrow the glob, or give each match an entry of its own.");
        }
        if (fs::is_symlink(status)) {
            tree.put(path, Node::symlink(fs::read_symlink(source), timestamp));
        } else if (fs::is_regular_file(status)) {
            const bool runs = (status.permissions() & fs::perms::owner_exec) != fs::perms::none;
            const Content content = input_.tools.contents.add_file(source);
            tree.put(path, Node::file(content, runs ? 0755 : 0644, timestamp));
        } else if (fs::is_directory(status)) {
            tree.put(path, {});
            for (const std::string& name : list_directory(source)) {
                add(fmt::format("{}/{}", path, name), source / name,
                    fs::symlink_status(source / name));
            }
        } else {
            throw InputError(reference_.origin,
                             fmt::format("{} is no file, folder or link", source.native()),
                             "Remove it from the overlay.");
        }
    }

    Tree tree;

private:
    const Reference& reference_;
    const BuildInput& input_;
};

}  // namespace

Selection select(const Reference& reference, const BuildInput& input) {
    ProjectReader reader(reference, input);
    const auto name_of = [](const fs::path& path) { return "/" + path.filename().native(); };
    if (const fs::file_status status = fs::status(reference.path); fs::exists(status)) {
        const bool is_folder = fs::is_directory(status);
        reader.add(is_folder ? "" : name_of(reference.path), reference.path, status);
        return {std::move(reader.tree), is_folder};
    }
    const Strings matches = expand_glob(reference.path);
    if (matches.empty()) {
        throw InputError(reference.origin,
                         fmt::format("nothing matches {}", reference.path.native()),
                         "A path is relative to the file that names it.");
    }
    for (const fs::path match : matches) {
        const fs::path path = match.has_filename() ? match : match.parent_path();
        reader.add(name_of(path), path, fs::symlink_status(path));
    }
    return {std::move(reader.tree)};
}

}  // namespace ingot
