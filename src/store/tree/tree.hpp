#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "store/store.hpp"
#include "util/archive.hpp"
#include "util/codec.hpp"

namespace ingot::inline store {

// A path in a Tree is normalized: it starts with "/", and has no empty, "." or ".." part and no
// final "/". The root is the empty string, so that a child is always `parent + "/" + name`.

/// Normalizes an absolute or relative path; nothing if it has a ".." part.
std::optional<std::string> normal_path(std::string_view path);

/// Normalizes the path of an archive's member. Throws an InputError if it has a ".." part.
std::string member_path(std::string_view path, std::string_view archive);

std::string_view parent_path(std::string_view path);
std::string_view base_name(std::string_view path);
/// Whether `path` is strictly beneath `directory`.
bool is_beneath(std::string_view path, std::string_view directory);
/// For calls relative to the root's descriptor: the path without its first "/", or ".".
const char* relative_path(const std::string& path);

/// Bytewise order with "/" lowest, so that a directory is directly followed by its contents.
struct PathOrder {
    using is_transparent = void;
    bool operator()(std::string_view a, std::string_view b) const;
};

/// The hash and size of a regular file's bytes, and where the store keeps them.
struct Content {
    Digest sha256;
    std::uint64_t size = 0;
    /// In the `unpacked` bucket, the bytes are the file number `slot` in the folder `entry`. In
    /// `packs`, they start at offset `slot` of the file `entry`. An empty file is not stored.
    Bucket bucket = Bucket::packs;
    Digest entry;
    std::uint64_t slot = 0;

    /// Where the bytes start in the file that holds them.
    [[nodiscard]] std::uint64_t offset() const { return bucket == Bucket::unpacked ? 0 : slot; }

    /// Where the bytes are stored does not affect equality.
    bool operator==(const Content& other) const { return sha256 == other.sha256; }
};

/// The type, attributes and content of one path in an image.
struct Node {
    enum class Type : std::uint8_t { directory, file, symlink, fifo };

    Type type = Type::directory;
    std::uint32_t mode = 0755;
    std::uint32_t uid = 0;
    std::uint32_t gid = 0;
    std::int64_t mtime = 0;
    /// Where a symlink points.
    std::string target;
    Content content;
    /// Files that share a non-empty name here are hard links to one another.
    std::string link_group;
    Xattrs xattrs;

    static Node file(const Content& content, std::uint32_t mode, std::int64_t mtime);
    static Node symlink(std::string target, std::int64_t mtime);

    [[nodiscard]] bool is_directory() const { return type == Type::directory; }
    [[nodiscard]] bool is_file() const { return type == Type::file; }
    [[nodiscard]] bool is_symlink() const { return type == Type::symlink; }
    bool operator==(const Node&) const = default;
};

void encode(Encoder& out, const Content& content);
Content decode_content(Decoder& in);

/// Encodes everything except where the content is stored, which differs between stores.
void encode_identity(Encoder& out, const Node& node);
void encode(Encoder& out, const Node& node);
Node decode_node(Decoder& in);

/// Whether an extended attribute belongs to the image. Others, such as security labels, are set by
/// the host.
inline bool is_image_xattr(std::string_view xattr) {
    return xattr == "security.capability" || xattr.starts_with("system.posix_acl_") ||
           (xattr.starts_with("user.") && !xattr.starts_with("user.overlay."));
}

/// A whole file system as a value. Every path is normalized and its parent is a directory of the
/// tree, so iterating over a tree never passes through a symlink.
class Tree {
public:
    using Map = std::map<std::string, Node, PathOrder>;

    /// A run of entries in path order.
    struct Range {
        Map::const_iterator first;
        Map::const_iterator last;
        [[nodiscard]] Map::const_iterator begin() const { return first; }
        [[nodiscard]] Map::const_iterator end() const { return last; }
    };

    /// Just the root.
    Tree() { nodes_.emplace("", Node{}); }

    [[nodiscard]] Map::const_iterator begin() const { return nodes_.begin(); }
    [[nodiscard]] Map::const_iterator end() const { return nodes_.end(); }
    [[nodiscard]] std::size_t size() const { return nodes_.size(); }
    /// Everything in a directory, at any depth.
    [[nodiscard]] Range beneath(std::string_view directory) const;

    /// The node at exactly this path, or null.
    [[nodiscard]] const Node* find(std::string_view path) const;
    /// Resolves the symlinks in a path, without leaving the tree. The result need not exist.
    /// Nothing if the links form a loop.
    [[nodiscard]] std::optional<std::string> resolve(std::string_view path) const;
    /// Like `resolve`, but a link in the last part is not followed.
    [[nodiscard]] std::optional<std::string> locate(std::string_view path) const;
    /// The node that a path leads to through links, or null.
    [[nodiscard]] const Node* follow(std::string_view path) const;

    /// Sets a node as an OCI layer would. A directory keeps its contents, and any other node
    /// replaces what was there. A parent that is missing or is not a directory becomes one.
    void put(const std::string& path, Node node);
    /// Removes a path and everything beneath it, if it exists.
    void erase(std::string_view path);
    void erase_beneath(std::string_view directory);
    /// Removes the matching paths and everything beneath them.
    void erase_if(const std::function<bool(const std::string&, const Node&)>& matches);
    /// Calls `change` for each node. It may alter anything but the node's type.
    void edit_all(const std::function<void(const std::string&, Node&)>& change);

    /// Equal for equal trees, whatever store holds their contents.
    [[nodiscard]] Digest digest() const;
    bool operator==(const Tree&) const = default;

private:
    friend Tree decode_tree(Decoder& in);

    Map nodes_;
};

void encode(Encoder& out, const Tree& tree);
Tree decode_tree(Decoder& in);

/// Adds `files` to a tree whose own directories stay as they are.
void add_keeping_directories(Tree& tree, const Tree& files);

}  // namespace ingot::inline store
