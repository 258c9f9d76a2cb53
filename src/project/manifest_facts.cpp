#include "project/manifest_facts.hpp"

#include <fmt/core.h>

#include "model/manifest/stage_graph.hpp"
#include "packages/sources/project_files.hpp"
#include "util/text.hpp"
#include "util/toml.hpp"
#include "util/url_tokens.hpp"

namespace ingot::project {
namespace {

using Facts = std::map<std::string, std::string>;

std::string short_text(const std::string& text) {
    constexpr std::size_t longest = 60;
    if (text.size() <= longest) return without_tokens(text);
    return fmt::format("{} bytes, sha256 {:.12}", text.size(), Digest::of(text).hex());
}

void add_facts(Facts& facts, const std::string& key, const Value& value) {
    if (!value.is<Value::Table>()) {
        facts[key] = short_text(to_inline_toml(value));
        return;
    }
    if (value.table().empty()) facts[key] = "{}";
    for (const auto& [name, inner] : value.table())
        add_facts(facts, fmt::format("{}.{}", key, name), inner);
}

void add_reference_facts(Facts& facts, const KeyedReferences& references) {
    for (const auto& [key, reference] : references) {
        // The lock shows what Python's files come to.
        if (key.starts_with("python.")) continue;
        if (!reference.is_in_project()) {
            facts[key + ".from"] =
                short_text(reference.source + reference.stage + '/' + reference.path.native());
            continue;
        }
        const std::string stem = key.substr(0, key.find_last_not_of('/') + 1);
        for (const packages::ProjectFile& file : packages::list_project_files(reference).files) {
            if (fs::is_symlink(file.status))
                facts[stem + file.name] =
                    short_text("link to " + fs::read_symlink(file.path).native());
            if (!fs::is_regular_file(file.status)) continue;
            const bool runs =
                (file.status.permissions() & fs::perms::owner_exec) != fs::perms::none;
            facts[stem + file.name] = fmt::format(
                "sha256 {:.12}{}", Digest::of_file(file.path).hex(), runs ? ", executable" : "");
        }
    }
}

}  // namespace

Facts manifest_facts(const Manifest& manifest) {
    Facts facts;
    for (const auto& [name, value] : manifest.document.table()) {
        // The lock shows what these come to, or they don't shape the image.
        if (!glob_match(
                "@(base|arch|repos|sources|include|vars|variants|waive|tests|snapshot|tables)",
                name))
            add_facts(facts, name, value);
    }
    std::erase_if(facts, [](const auto& fact) {
        return glob_match(
                   "?(stages.*.)@(apt|python|conda).@(packages|constraints|requirements|"
                   "environment)",
                   fact.first) ||
               glob_match(
                   "@(?(stages.*.)files.*.from|@(hooks|stages).*.@(script|@(inputs|patches).*))",
                   fact.first);
    });
    add_reference_facts(facts, keyed_references(manifest));
    for (const auto& [name, hook] : manifest.hooks)
        facts["hooks." + name + ".run"] = short_text(to_inline_toml(hook.script));
    for (const Stage& stage : manifest.stages) {
        facts["stages." + stage.name + ".run"] = short_text(to_inline_toml(stage.step.script));
        add_reference_facts(facts, keyed_references(stage));
    }
    return facts;
}

}  // namespace ingot::project
