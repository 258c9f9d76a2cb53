#include "model/manifest/merge.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/catalog/releases.hpp"
#include "model/manifest/environment.hpp"
#include "model/manifest/requests.hpp"
#include "model/manifest/requirement.hpp"
#include "model/manifest/schema.hpp"
#include "util/toml.hpp"

namespace ingot::inline model {
namespace {

/// The value that one source gives one key. For a table that merges by key, `value` is empty.
struct Assignment {
    std::size_t source = 0;
    const SchemaKey* key = nullptr;
    std::string name;
    Value value;
};

/// The assignments to a key that no source has overridden, in merge order.
struct KeyNode {
    std::vector<Assignment> assignments;
    std::map<std::string, KeyNode> children;
    /// Whether any source has given the key a value other than `false`.
    bool defined = false;
};

bool is_removal(const Assignment& assignment) {
    return assignment.key->is_named() && assignment.value.is<bool>();
}

bool merges_by_key(const SchemaKey& key, const Value& value) {
    return value.is<Value::Table>() && key.shape != Shape::record && key.shape != Shape::reference;
}

bool accumulates(const SchemaKey& key) {
    return key.shape >= Shape::set && key.shape <= Shape::append;
}

[[noreturn]] void throw_nothing_to_remove(const std::string& name, const Origin& origin) {
    throw InputError(origin, fmt::format("there is no inherited `{}` to remove", name),
                     "Spell it as the included file does, or delete it here.");
}

bool is_base_repo(const std::string& id) {
    for (const DistributionRelease& release : known_releases()) {
        for (const ReleaseRepo& repo : release.repos) {
            if (repo.id == id) return true;
        }
    }
    return false;
}

/// Applies path edits to a plain value.
Value with_path_edits(const Value& plain, const Value& edits) {
    const EnvSpec spec{plain.string(), edits.texts("prepend"), edits.texts("append")};
    return with_origin(spec.applied_to(""), plain.origin);
}

/// A variable's value, or the `prepend` and `append` that it stands for.
Value as_edits_if_any(const std::string& name, const Value& value) {
    const std::optional<EnvSpec> edits =
        value.is<std::string>() ? as_path_edits(name, value.string()) : std::nullopt;
    if (!edits) return value;
    Value table = with_origin(Value::Table(), value.origin);
    for (const auto& [key, elements] :
         {std::pair("prepend", edits->prepend), {"append", edits->append}}) {
        if (elements.empty()) continue;
        Value& list = table.table()[key] = with_origin(elements, value.origin);
        for (Value& element : list.array()) element.origin = value.origin;
    }
    return table;
}

/// Records each source's assignments, and then merges them.
class Merger {
public:
    Merger(const ManifestSources& sources, const MergeContext& context)
        : sources_(sources.in_order()), context_(context) {}

    void add(KeyNode& node, Assignment assignment) const {
        node.defined = node.defined || !is_removal(assignment);
        const SchemaKey& key = *assignment.key;
        if (merges_by_key(key, assignment.value)) {
            std::erase_if(node.assignments, [&](const Assignment& earlier) {
                return is_removal(earlier) && overrides(assignment.source, earlier);
            });
            for (const auto& [name, value] : assignment.value.table()) {
                add_child(node, assignment, name, value);
            }
            assignment.value.table().clear();
        } else if (!accumulates(key)) {
            drop_overridden(node, assignment.source);
        }
        node.assignments.push_back(std::move(assignment));
    }

    [[nodiscard]] std::optional<Value> merged(const KeyNode& node) const {
        if (node.assignments.empty()) return std::nullopt;
        const Assignment& last = node.assignments.back();
        if (last.key->shape == Shape::set) return merged_set(node);
        if (last.key->shape == Shape::packages) return merged_packages(node);
        if (last.key->shape == Shape::requirements) return merged_requirements(node);
        if (accumulates(*last.key)) return merged_sequence(node);

        std::optional<Value> plain = agreed_value(node);
        if (is_removal(last)) return merged_removal(node);
        Value table = with_origin(Value::Table(), last.value.origin);
        for (const auto& [slot, child] : node.children) {
            if (auto value = merged(child)) table.table()[child.assignments.back().name] = *value;
        }
        if (!plain) return table;
        return table.table().empty() ? *plain : with_path_edits(*plain, table);
    }

private:
    [[nodiscard]] bool overrides(std::size_t source, const Assignment& earlier) const {
        return sources_[source].overrides.contains(earlier.source);
    }

    void add_child(KeyNode& node, const Assignment& parent, std::string name,
                   const Value& value) const {
        const SchemaKey& key = schema_child(*parent.key, name, value.origin);
        if (key.shape == Shape::record) name = expand(name, value.origin);
        if (key.is_named()) name = key.check_name(name, value.origin);
        add(node.children[key.instead_of.empty() ? name : std::string(key.instead_of)],
            {parent.source, &key, name,
             key.shape == Shape::variable ? as_edits_if_any(name, value) : value});
    }

    void drop_overridden(KeyNode& node, std::size_t source) const {
        std::erase_if(node.assignments,
                      [&](const Assignment& assignment) { return overrides(source, assignment); });
        for (auto& child : node.children) drop_overridden(child.second, source);
    }

    [[nodiscard]] std::string expand(const std::string& text, const Origin& origin) const {
        return context_.variables != nullptr ? context_.variables->expand(text, origin) : text;
    }

    [[nodiscard]] Value normalized(const Assignment& assignment) const {
        return sources_[assignment.source].is_inherited
                   ? assignment.value
                   : normalized(assignment.value, *assignment.key);
    }

    /// A value with its strings expanded, checked and spelt canonically.
    [[nodiscard]] Value normalized(Value value, const SchemaKey& key) const {
        if (value.is<Value::Array>()) {
            for (Value& item : value.array()) item = normalized(item, key);
        } else if (value.is<Value::Table>()) {
            for (auto& [name, entry] : value.table()) {
                entry = normalized(entry, schema_child(key, name, entry.origin));
            }
        } else if (value.is<std::string>()) {
            const std::string text = key.check(expand(value.string(), value.origin), value.origin);
            return with_origin(key.shape == Shape::integer ? Value(std::stoll(text)) : Value(text),
                               value.origin);
        }
        return value;
    }

    /// The value that all assignments give, tables aside. Throws when they differ.
    [[nodiscard]] std::optional<Value> agreed_value(const KeyNode& node) const {
        const Assignment* first = nullptr;
        std::optional<Value> agreed;
        const auto removal = std::ranges::find_if(node.assignments, is_removal);
        for (const Assignment& assignment : node.assignments) {
            if (removal != node.assignments.end() && !is_removal(assignment))
                throw_conflict(*removal, assignment);
            if (merges_by_key(*assignment.key, assignment.value)) continue;
            Value value = normalized(assignment);
            if (agreed && to_inline_toml(*agreed) != to_inline_toml(value))
                throw_conflict(*first, assignment);
            if (first == nullptr) first = &assignment;
            agreed = std::move(value);
        }
        return agreed;
    }

    [[noreturn]] static void throw_conflict(const Assignment& one, const Assignment& other) {
        throw InputError(other.value.origin,
                         fmt::format("`{}` disagrees with `{}` at {}", other.name, one.name,
                                     one.value.origin.str()),
                         one.source == other.source
                             ? "Keep one of the two."
                             : "Set the key in the file that includes both.");
    }

    [[nodiscard]] std::optional<Value> merged_removal(const KeyNode& node) const {
        const Assignment& assignment = node.assignments.back();
        // A destination that ends in "/" names an overlay, not a path to delete.
        const bool deletes_path =
            assignment.key->shape == Shape::record && !assignment.name.ends_with('/');
        if (deletes_path && node.defined && context_.withdrawn_files != nullptr)
            context_.withdrawn_files->push_back(assignment.value.origin);
        if (deletes_path) return assignment.value;
        if (assignment.key->path == "repos.*" && is_base_repo(assignment.name))
            return assignment.value;
        if (!node.defined) throw_nothing_to_remove(assignment.name, assignment.value.origin);
        return std::nullopt;
    }

    [[nodiscard]] static Value as_list(const Value::Table& items, const KeyNode& node) {
        Value list = with_origin(Value::Array(), node.assignments.back().value.origin);
        for (const auto& item : items) list.array().push_back(item.second);
        return list;
    }

    [[nodiscard]] Value merged_set(const KeyNode& node) const {
        Value::Table items;
        std::set<std::string> seen;
        for (const Assignment& assignment : node.assignments) {
            for (const Value& item : assignment.value.array()) {
                const std::string text = sources_[assignment.source].is_inherited
                                             ? item.string()
                                             : expand(item.string(), item.origin);
                const bool removal = text.starts_with('!');
                const std::string name =
                    assignment.key->check(text.substr(removal ? 1 : 0), item.origin);
                if (removal && !seen.contains(name)) throw_nothing_to_remove(name, item.origin);
                seen.insert(name);
                items.erase(name);
                if (!removal) items.emplace(name, with_origin(name, item.origin));
            }
        }
        return as_list(items, node);
    }

    [[nodiscard]] Value merged_packages(const KeyNode& node) const {
        Value::Table items;
        for (const Assignment& assignment : node.assignments) {
            for (const Value& item : assignment.value.array()) {
                const PackageEntry entry = parse_package_entry(expand(item.string(), item.origin),
                                                               item.origin, assignment.key->check);
                const Strings& only = entry.architectures;
                if (only.empty() || contains(only, context_.arch)) {
                    items[entry.request.name] = with_origin(entry.spelling(), item.origin);
                }
            }
        }
        return as_list(items, node);
    }

    /// A "!name" that removes nothing here is kept, since it may apply to a requirements file.
    [[nodiscard]] Value merged_requirements(const KeyNode& node) const {
        Value::Table items;
        std::set<std::string> seen;
        for (const Assignment& assignment : node.assignments) {
            for (const Value& item : assignment.value.array()) {
                const RequirementEntry entry =
                    parse_requirement(expand(item.string(), item.origin), item.origin);
                const std::string& name = entry.requirement.name;
                const std::string slot = name + " ;";
                const Value spelt = with_origin(entry.spelling(), item.origin);
                const bool first = seen.insert(name).second;
                if (!entry.removal) {
                    items[slot + entry.requirement.marker] = spelt;
                } else if (first) {
                    items[name] = spelt;
                } else {
                    std::erase_if(items,
                                  [&](const auto& one) { return one.first.starts_with(slot); });
                }
            }
        }
        return as_list(items, node);
    }

    [[nodiscard]] Value merged_sequence(const KeyNode& node) const {
        Value::Array sequence;
        for (const Assignment& assignment : node.assignments) {
            const Value more = normalized(assignment);
            sequence.insert(
                assignment.key->shape == Shape::prepend ? sequence.begin() : sequence.end(),
                more.array().begin(), more.array().end());
        }
        return with_origin(sequence, node.assignments.back().value.origin);
    }

    const std::vector<ManifestSource>& sources_;
    const MergeContext& context_;
};

}  // namespace

std::optional<Value> merge_key(const ManifestSources& sources, const std::string& name,
                               const MergeContext& context) {
    const SchemaKey& key = schema_child(manifest_schema().front(), name, {});
    const Merger merger(sources, context);
    KeyNode node;
    for (std::size_t position = 0; position < sources.in_order().size(); ++position) {
        if (const Value* value = sources.in_order()[position].document.find(name)) {
            merger.add(node, {position, &key, name, *value});
        }
    }
    return merger.merged(node);
}

}  // namespace ingot::inline model
