#include "oci/layer_diff.hpp"

#include <fmt/core.h>

#include <set>

#include "util/archive.hpp"
#include "util/error.hpp"

namespace ingot::oci {
namespace {

using EntryType = ArchiveEntry::Type;

constexpr std::string_view whiteout_prefix = ".wh.";

/// A whiteout affects only lower layers, whatever its position in its own layer.
void apply_whiteouts(Tree& tree, const std::vector<LayerEntry>& entries) {
    for (const LayerEntry& entry : entries) {
        const std::string_view name = base_name(entry.path);
        if (!name.starts_with(whiteout_prefix)) continue;
        const std::string parent(parent_path(entry.path));
        if (name == ".wh..wh..opq") {
            tree.erase_beneath(parent);
        } else {
            tree.erase(fmt::format("{}/{}", tree.resolve(parent).value_or(parent), name.substr(4)));
        }
    }
}

void apply_entries(Tree& tree, const std::vector<LayerEntry>& entries) {
    for (const auto& [path, type, node] : entries) {
        if (type == EntryType::device || path.find("/.wh.") != std::string::npos) continue;
        if (path.empty() && type != EntryType::directory) continue;
        const Node* source = &node;
        if (type == EntryType::hard_link) {
            source = tree.find(tree.locate(node.target).value_or(node.target));
            if (source == nullptr || source->is_directory()) continue;
        }
        tree.put(tree.locate(path).value_or(path), *source);
    }
}

void put_with_parents(Tree& layer, const Tree& upper, const std::string& path, const Node& node) {
    const std::string parent(parent_path(path));
    if (layer.find(parent) == nullptr) put_with_parents(layer, upper, parent, *upper.find(parent));
    layer.put(path, node);
}

/// An upper bound on the space that an entry takes in a tar file, without its contents.
std::uint64_t header_bytes(const std::string& path, const Node& node) {
    constexpr std::uint64_t blocks_and_padding = 2560;
    std::uint64_t bytes = blocks_and_padding + path.size() + node.target.size();
    for (const auto& [name, value] : node.xattrs) bytes += name.size() + value.size();
    return bytes;
}

}  // namespace

std::vector<LayerEntry> read_layer_entries(const Source& source, const std::string& name,
                                           const LayerFileReader& read_content) {
    std::vector<LayerEntry> entries;
    ArchiveReader archive(source, name);
    const Source data = [&](std::span<char> buffer) { return archive.read(buffer); };
    while (const std::optional<ArchiveEntry> next = archive.next()) {
        const ArchiveEntry& entry = *next;
        Node node{.mode = entry.mode, .uid = entry.uid, .gid = entry.gid, .mtime = entry.mtime};
        node.xattrs = archive.xattrs();
        std::erase_if(node.xattrs, [](const auto& xattr) { return !is_image_xattr(xattr.first); });

        if (entry.type == EntryType::file) {
            node.type = Node::Type::file;
            node.content = read_content(entry, entries.size(), data);
        } else if (entry.type == EntryType::symlink) {
            node.type = Node::Type::symlink;
            node.target = entry.target;
        } else if (entry.type == EntryType::hard_link) {
            node.target = member_path(entry.target, name);
        } else if (entry.type == EntryType::fifo) {
            node.type = Node::Type::fifo;
        }
        entries.push_back({member_path(entry.path, name), entry.type, std::move(node)});
    }
    return entries;
}

void apply_layer(Tree& tree, const std::vector<LayerEntry>& entries) {
    apply_whiteouts(tree, entries);
    apply_entries(tree, entries);
}

Tree layer_between(const Tree& lower, const Tree& upper) {
    Tree layer;
    std::set<std::string> changed_groups;
    const PathOrder before;
    auto old = std::next(lower.begin());
    auto now = std::next(upper.begin());
    while (old != lower.end() || now != upper.end()) {
        if (now == upper.end() || (old != lower.end() && before(old->first, now->first))) {
            // Beneath a directory that is gone, or is now a link or file, nothing needs a whiteout.
            const std::string_view parent = parent_path(old->first);
            if (const Node* above = upper.find(parent); above != nullptr && above->is_directory()) {
                put_with_parents(
                    layer, upper,
                    fmt::format("{}/{}{}", parent, whiteout_prefix, base_name(old->first)),
                    Node::file({}, 0644, 0));
            }
            ++old;
            continue;
        }
        const bool existed = old != lower.end() && old->first == now->first;
        if (!existed || old->second != now->second) {
            put_with_parents(layer, upper, now->first, now->second);
            if (!now->second.link_group.empty()) changed_groups.insert(now->second.link_group);
        }
        if (existed) ++old;
        ++now;
    }
    for (const auto& [path, node] : upper) {
        if (changed_groups.contains(node.link_group)) put_with_parents(layer, upper, path, node);
    }
    return layer;
}

Tree bulk_layer(const Tree& installed, const Tree& finished, std::uint64_t least) {
    Tree layer;
    std::uint64_t total = 0;
    for (const auto& [path, node] : finished) {
        const bool is_bulk = node.content.bucket == Bucket::unpacked || node.content.size >= least;
        if (!is_bulk || !node.link_group.empty() || installed.find(path) != nullptr) continue;
        put_with_parents(layer, finished, path, node);
        total += node.content.size;
    }
    layer.edit_all([](const std::string& /*path*/, Node& node) {
        if (node.is_directory()) node.mtime = 0;
    });
    return total >= least ? layer : Tree();
}

bool may_exceed(const Tree& layer, std::uint64_t most_bytes) {
    std::uint64_t bytes = 0;
    for (const auto& [path, node] : layer) bytes += header_bytes(path, node) + node.content.size;
    return bytes > most_bytes;
}

std::vector<Tree> split_layer(const Tree& layer, std::uint64_t most_bytes) {
    std::vector<Tree> pieces(1);
    std::uint64_t filled = 0;
    bool has_contents = false;
    std::map<std::string, std::size_t> piece_of_group;
    for (const auto& [path, node] : layer.beneath("")) {
        if (const auto link = piece_of_group.find(node.link_group); link != piece_of_group.end()) {
            put_with_parents(pieces[link->second], layer, path, node);
            continue;
        }
        const std::uint64_t bytes = header_bytes(path, node) + node.content.size;
        if (has_contents && filled + bytes > most_bytes) {
            pieces.emplace_back();
            filled = 0;
            has_contents = false;
        }
        put_with_parents(pieces.back(), layer, path, node);
        filled += bytes;
        has_contents = has_contents || !node.is_directory();
        if (!node.link_group.empty()) piece_of_group[node.link_group] = pieces.size() - 1;
    }
    return pieces;
}

void require_no_whiteout_names(const Tree& tree) {
    for (const auto& [path, node] : tree) {
        if (base_name(path).starts_with(whiteout_prefix)) {
            throw InputError(
                fmt::format("the image holds {}, a name that OCI layers keep for deletions", path),
                "Rename or exclude it, or build the `tar` or `chroot` format.");
        }
    }
}

}  // namespace ingot::oci
