#include "assemble/references.hpp"

#include <fmt/core.h>
#include <glob.h>

#include <algorithm>

#include "assemble/package_files.hpp"
#include "fetch/locked_downloads.hpp"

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

/// Folders of one name merge; anything else would hide a match.
void add_once(Tree& tree, const std::string& path, const Node& node, std::string_view source,
              const Origin& origin) {
    const Node* earlier = tree.find(path);
    if (earlier != nullptr && !(earlier->is_directory() && node.is_directory())) {
        throw InputError(origin,
                         fmt::format("two matches are named {}; one is {}", path.substr(1), source),
                         "Narrow the glob, or give each match an entry of its own.");
    }
    tree.put(path, node);
}

/// Reads a project's files so that no umask, owner or time of the checkout shows.
void add_project_path(Tree& tree, const std::string& path, const fs::path& source,
                      const fs::file_status& status, const Origin& origin,
                      const BuildInput& input) {
    const std::int64_t timestamp = input.lock.timestamp;
    const auto add = [&](const Node& node) { add_once(tree, path, node, source.native(), origin); };
    if (fs::is_symlink(status)) {
        add(Node::symlink(fs::read_symlink(source), timestamp));
    } else if (fs::is_regular_file(status)) {
        const std::uint32_t mode = overlay_mode(static_cast<std::uint32_t>(status.permissions()));
        add(Node::file(input.tools.contents.add_file(source), mode, timestamp));
    } else if (fs::is_directory(status)) {
        add({});
        for (const std::string& name : list_directory(source)) {
            add_project_path(tree, fmt::format("{}/{}", path, name), source / name,
                             fs::symlink_status(source / name), origin, input);
        }
    } else {
        throw InputError(origin, fmt::format("{} is no file, folder or link", source.native()),
                         "Remove it from the overlay.");
    }
}

Selection select_from_project(const Reference& reference, const BuildInput& input) {
    const bool is_literal = fs::exists(reference.path);
    const Strings matches = is_literal ? Strings{reference.path} : expand_glob(reference.path);
    if (matches.empty()) {
        throw InputError(reference.origin,
                         fmt::format("nothing matches {}", reference.path.native()),
                         "A path is relative to the file that names it.");
    }
    Selection selection{.is_folder = is_literal ? fs::is_directory(reference.path)
                                                : !reference.path.has_filename()};
    for (const fs::path match : matches) {
        add_project_path(selection.tree, selection.is_folder ? "" : "/" + match.filename().native(),
                         match, is_literal ? fs::status(match) : fs::symlink_status(match),
                         reference.origin, input);
    }
    return selection;
}

Tree archive_tree(const LockedSource& source, const BuildInput& input) {
    Store& store = input.tools.contents.store();
    std::optional<Unpacked> unpacked = find_unpacked(store, source.sha256);
    if (!unpacked) {
        const Fetched file = input.tools.fetcher.fetch(source_download(source));
        const Activity activity(input.tools.reporter, "Unpacking " + source.name);
        unpacked =
            unpack_archive(store, {file.path, file.sha256, source.file, input.tools.pool.size()});
    }
    Tree tree;
    add_members(tree, unpacked->members, false);
    tree.edit_all([](const std::string& /*path*/, Node& node) {
        if (!node.is_symlink()) node.mode = node.is_directory() ? 0755 : overlay_mode(node.mode);
        node.uid = node.gid = 0;
        node.link_group.clear();
    });
    return tree;
}

/// As in a shell, each part of the pattern matches one name, and links on the way are followed.
Strings matches_in(const Tree& tree, const std::string& pattern) {
    Strings paths = {""};
    for (const std::string& part : split(pattern, '/')) {
        if (part.empty() || part == ".") continue;
        Strings deeper;
        for (const std::string& path : paths) {
            const std::string folder = tree.resolve(path).value_or(path);
            for (const auto& [child, node] : tree.beneath(folder)) {
                const std::string name(base_name(child));
                if (parent_path(child) == folder && (name == part || glob_match(part, name))) {
                    deeper.push_back(child);
                }
            }
        }
        paths = std::move(deeper);
    }
    return paths;
}

[[noreturn]] void throw_no_match(const Reference& reference, const Tree& archive) {
    constexpr std::size_t most_shown = 8;
    Strings folders;
    for (const auto& [path, node] : archive.beneath("")) {
        const bool is_shown = node.is_directory() || parent_path(path).empty();
        if (is_shown && folders.size() < most_shown) folders.push_back(path.substr(1));
    }
    throw InputError(reference.origin,
                     fmt::format("nothing in the source `{}` matches {}", reference.source,
                                 reference.path.native()),
                     "It starts with: " + join(folders, ", "));
}

Selection select_from_archive(const Reference& reference, const Tree& archive) {
    const std::string& pattern = reference.path.native();
    const bool is_glob = pattern.find_first_of("*?[") != std::string::npos;
    Selection selection;
    for (const std::string& match : matches_in(archive, pattern)) {
        // A file named outright is followed; a glob keeps links, such as a library's chain.
        const std::string real = archive.resolve(match).value_or(match);
        const Node* target = archive.find(real);
        const bool opens =
            target != nullptr && target->is_directory() && (!is_glob || pattern.ends_with('/'));
        if (pattern.ends_with('/') && !opens) continue;
        const bool follows = opens || (target != nullptr && base_name(pattern) == base_name(match));
        const std::string& from = follows ? real : match;
        const std::string to = opens ? "" : fmt::format("/{}", base_name(match));
        selection.is_folder = opens;
        add_once(selection.tree, to, *archive.find(from), match, reference.origin);
        for (const auto& [path, node] : archive.beneath(from)) {
            add_once(selection.tree, to + path.substr(from.size()), node, path, reference.origin);
        }
    }
    if (!selection.is_folder && selection.tree.size() == 1) throw_no_match(reference, archive);
    return selection;
}

}  // namespace

Selection select(const Reference& reference, const BuildInput& input) {
    if (reference.source.empty()) return select_from_project(reference, input);
    const LockedSource& source = *input.lock.find_source(reference.source);
    if (!reference.path.empty()) return select_from_archive(reference, archive_tree(source, input));
    const Content content =
        input.tools.contents.add_file(input.tools.fetcher.fetch(source_download(source)).path);
    Selection selection;
    selection.tree.put(fmt::format("/{}", base_name(source.file)),
                       Node::file(content, 0644, archive_time));
    return selection;
}

}  // namespace ingot
