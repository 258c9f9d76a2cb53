#include "store/tree/tree.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "util/error.hpp"

namespace ingot::inline store {
namespace {

void encode_attributes(Encoder& out, const Node& node) {
    out.number(static_cast<std::uint64_t>(node.type)).number(node.mode);
    out.number(node.uid).number(node.gid).number(node.mtime);
    out.text(node.target).text(node.link_group).number(node.xattrs.size());
    for (const auto& [name, value] : node.xattrs) out.text(name).text(value);
}

/// Linux's own limit.
constexpr int max_links = 40;

}  // namespace

std::optional<std::string> normal_path(std::string_view path) {
    std::string normal;
    while (!path.empty()) {
        const std::string_view part = path.substr(0, path.find('/'));
        path.remove_prefix(std::min(path.size(), part.size() + 1));
        if (part == "..") return std::nullopt;
        if (!part.empty() && part != ".") (normal += '/') += part;
    }
    return normal;
}

std::string member_path(std::string_view path, std::string_view archive) {
    if (std::optional<std::string> normal = normal_path(path)) return std::move(*normal);
    throw InputError(fmt::format("{} holds the path {}, which points outside it", archive, path),
                     "Get a copy whose paths have no `..`.");
}

std::string_view parent_path(std::string_view path) {
    return path.substr(0, path.rfind('/'));
}

std::string_view base_name(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

bool is_beneath(std::string_view path, std::string_view directory) {
    return path.size() > directory.size() && path[directory.size()] == '/' &&
           path.starts_with(directory);
}

const char* relative_path(const std::string& path) {
    return path.empty() ? "." : &path[1];
}

bool PathOrder::operator()(std::string_view a, std::string_view b) const {
    const std::size_t common = std::min(a.size(), b.size());
    std::size_t at = 0;
    // Neighbours share long prefixes, which are skipped a word at a time.
    while (at + 8 <= common && std::memcmp(&a[at], &b[at], 8) == 0) at += 8;
    while (at < common && a[at] == b[at]) ++at;
    if (at == common) return a.size() < b.size();
    const auto rank = [](unsigned char c) { return c == '/' ? 0 : c; };
    return rank(a[at]) < rank(b[at]);
}

Node Node::file(const Content& content, std::uint32_t mode, std::int64_t mtime) {
    return {.type = Type::file, .mode = mode, .mtime = mtime, .content = content};
}

Node Node::symlink(std::string target, std::int64_t mtime) {
    return {.type = Type::symlink, .mode = 0777, .mtime = mtime, .target = std::move(target)};
}

void encode(Encoder& out, const Content& content) {
    out.digest(content.sha256).number(content.size);
    out.number(static_cast<std::uint64_t>(content.bucket)).digest(content.entry);
    out.number(content.slot);
}

Content decode_content(Decoder& in) {
    return {in.digest(), in.number(), in.number<Bucket>(), in.digest(), in.number()};
}

void encode_identity(Encoder& out, const Node& node) {
    encode_attributes(out, node);
    if (node.is_file()) out.digest(node.content.sha256);
}

void encode(Encoder& out, const Node& node) {
    encode_attributes(out, node);
    if (node.is_file()) encode(out, node.content);
}

Node decode_node(Decoder& in) {
    Node node{.type = in.number<Node::Type>(),
              .mode = in.number<std::uint32_t>(),
              .uid = in.number<std::uint32_t>(),
              .gid = in.number<std::uint32_t>(),
              .mtime = in.number<std::int64_t>(),
              .target = in.text(),
              .link_group = in.text()};
    for (auto count = in.number(); count > 0; --count) {
        std::string name = in.text();
        node.xattrs.emplace(std::move(name), in.text());
    }
    if (node.is_file()) node.content = decode_content(in);
    return node;
}

Tree::Range Tree::beneath(std::string_view directory) const {
    if (directory.empty()) return {std::next(begin()), end()};
    // In path order, "NAME\1" is the first name after everything beneath NAME.
    return {nodes_.upper_bound(directory), nodes_.lower_bound(std::string(directory) + '\1')};
}

const Node* Tree::find(std::string_view path) const {
    const auto entry = nodes_.find(path);
    return entry == nodes_.end() ? nullptr : &entry->second;
}

std::optional<std::string> Tree::resolve(std::string_view path) const {
    std::string done;
    std::string rest(path);
    for (int links = 0; !rest.empty();) {
        const std::string part = rest.substr(0, rest.find('/'));
        rest.erase(0, part.size() + 1);
        if (part == "..") done.resize(parent_path(done).size());
        if (part.empty() || part == "." || part == "..") continue;
        (done += '/') += part;
        const Node* node = find(done);
        if (node == nullptr || !node->is_symlink()) continue;
        if (++links > max_links) return std::nullopt;
        done.resize(node->target.starts_with('/') ? 0 : parent_path(done).size());
        rest.insert(0, node->target + '/');
    }
    return done;
}

std::optional<std::string> Tree::locate(std::string_view path) const {
    if (path.empty()) return "";
    std::optional<std::string> located = resolve(parent_path(path));
    if (located) (*located += '/') += base_name(path);
    return located;
}

const Node* Tree::follow(std::string_view path) const {
    const std::optional<std::string> resolved = resolve(path);
    return resolved ? find(*resolved) : nullptr;
}

void Tree::put(const std::string& path, Node node) {
    if (!path.empty()) {
        const Node* parent = find(parent_path(path));
        if (parent == nullptr || !parent->is_directory()) put(std::string(parent_path(path)), {});
    }
    Node& slot = nodes_.try_emplace(nodes_.end(), path, Node{.type = Node::Type::file})->second;
    if (slot.is_directory() && !node.is_directory()) erase_beneath(path);
    slot = std::move(node);
}

void Tree::erase(std::string_view path) {
    erase_beneath(path);
    const auto entry = nodes_.find(path);
    if (!path.empty() && entry != nodes_.end()) nodes_.erase(entry);
}

void Tree::erase_beneath(std::string_view directory) {
    const Range range = beneath(directory);
    nodes_.erase(range.first, range.last);
}

void Tree::erase_if(const std::function<bool(const std::string&, const Node&)>& matches) {
    for (auto entry = std::next(nodes_.begin()); entry != nodes_.end();) {
        if (matches(entry->first, entry->second)) {
            if (entry->second.is_directory()) erase_beneath(entry->first);
            entry = nodes_.erase(entry);
        } else {
            ++entry;
        }
    }
}

void Tree::edit_all(const std::function<void(const std::string&, Node&)>& change) {
    for (auto& [path, node] : nodes_) change(path, node);
}

Digest Tree::digest() const {
    Encoder out;
    for (const auto& [path, node] : nodes_) encode_identity(out.text(path), node);
    return Digest::of(out.bytes());
}

void encode(Encoder& out, const Tree& tree) {
    out.number(tree.size());
    for (const auto& [path, node] : tree) encode(out.text(path), node);
}

Tree decode_tree(Decoder& in) {
    Tree tree;
    tree.nodes_.clear();
    for (auto count = in.number(); count > 0; --count) {
        std::string path = in.text();
        tree.nodes_.emplace_hint(tree.nodes_.end(), std::move(path), decode_node(in));
    }
    return tree;
}

void add_keeping_directories(Tree& tree, const Tree& files) {
    for (const auto& [path, node] : files) {
        if (!node.is_directory() || tree.find(path) == nullptr) tree.put(path, node);
    }
}

}  // namespace ingot::inline store
