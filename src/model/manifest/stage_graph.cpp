#include "model/manifest/stage_graph.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "model/manifest/decode.hpp"

namespace ingot::inline model {
namespace {

void add_inputs(const std::string& key, const StepSpec& step, KeyedReferences& references) {
    for (const auto& [name, reference] : step.inputs)
        references.emplace_back(fmt::format("{}.inputs.{}", key, name), reference);
}

/// The references of a stage that are not its root's.
KeyedReferences inputs_and_patches(const Stage& stage) {
    KeyedReferences references;
    add_inputs("stages." + stage.name, stage.step, references);
    for (const auto& [target, patches] : stage.patches) {
        for (std::size_t i = 0; i < patches.size(); ++i)
            references.emplace_back(
                fmt::format("stages.{}.patches.{}.{}", stage.name, target, i + 1), patches[i]);
    }
    return references;
}

void add_loose_debs(const std::vector<PackageRequest>& packages,
                    std::vector<Reference>& references) {
    for (const PackageRequest& package : packages) {
        if (package.source.empty()) continue;
        references.push_back({.origin = package.origin, .source = package.source});
    }
}

std::set<std::string> source_names(const std::vector<Reference>& references) {
    std::set<std::string> names;
    for (const Reference& reference : references) names.insert(reference.source);
    return names;
}

class StageSorter {
public:
    explicit StageSorter(const std::vector<Stage>& stages) : stages_(stages) {}

    /// Adds the stage that a reference names, if any, after those that it needs.
    void visit(const Reference& reference) {
        const std::string& name = reference.stage;
        if (name.empty() || done_.contains(name)) return;
        if (const auto first = std::find(open_.begin(), open_.end(), name); first != open_.end()) {
            throw InputError(reference.origin,
                             fmt::format("stages form a cycle: {} -> {}",
                                         join({first, open_.end()}, " -> "), name),
                             "Move what they share into a stage that refers to none of them.");
        }
        const Stage& stage = named(reference);
        open_.push_back(name);
        for (const Reference& needed : references_of(stage)) visit(needed);
        open_.pop_back();
        done_.insert(name);
        sorted_.push_back(stage);
    }

    [[nodiscard]] const std::vector<Stage>& sorted() const { return sorted_; }

private:
    [[nodiscard]] const Stage& named(const Reference& reference) const {
        Strings known;
        for (const Stage& stage : stages_) {
            if (stage.name == reference.stage) return stage;
            known.push_back(stage.name);
        }

        throw InputError(reference.origin, fmt::format("unknown stage `{}`", reference.stage),
                         did_you_mean(reference.stage, known, "Define it under [stages]."));
    }

    const std::vector<Stage>& stages_;
    std::vector<Stage> sorted_;
    std::set<std::string> done_;
    Strings open_;
};

}  // namespace

KeyedReferences keyed_references(const Manifest& manifest) {
    KeyedReferences references;
    if (manifest.python) {
        for (const Requirement* package : manifest.python->with_files())
            references.emplace_back("python." + package->name, package->file.value());
    }
    for (const FileSpec& file : manifest.files) {
        if (file.kind == FileSpec::Kind::from)
            references.emplace_back("files." + file.destination, file.from);
    }
    for (const auto& [name, hook] : manifest.hooks) add_inputs("hooks." + name, hook, references);
    return references;
}

KeyedReferences keyed_references(const Stage& stage) {
    KeyedReferences references = inputs_and_patches(stage);
    for (const auto& [key, reference] : keyed_references(stage.root))
        references.emplace_back(fmt::format("stages.{}.{}", stage.name, key), reference);
    return references;
}

std::vector<Reference> references_of(const Manifest& manifest, bool with_tests) {
    std::vector<Reference> references;
    for (const Repo& repo : manifest.repos) {
        if (repo.key_source) references.push_back(*repo.key_source);
    }
    add_loose_debs(manifest.apt.packages, references);
    for (const auto& deb : manifest.apt.staged) references.push_back(deb.second);
    if (manifest.python) {
        add_loose_debs(manifest.python->build_packages, references);
        for (const auto& [name, build] : manifest.python->builds)
            add_loose_debs(build.apt, references);
    }
    for (const auto& keyed : keyed_references(manifest)) references.push_back(keyed.second);
    if (!with_tests) return references;
    for (const auto& test : manifest.tests) {
        for (const auto& input : test.second.step.inputs) references.push_back(input.second);
    }
    return references;
}

std::vector<Reference> references_of(const Stage& stage) {
    std::vector<Reference> references = references_of(stage.root);
    for (const auto& keyed : inputs_and_patches(stage)) references.push_back(keyed.second);
    return references;
}

void order_stages(Manifest& image) {
    StageSorter sorter(image.stages);
    for (const Stage& stage : image.stages) sorter.visit({.stage = stage.name});
    for (const Reference& reference : references_of(image)) sorter.visit(reference);
    image.stages = sorter.sorted();
}

void assign_sources_to_roots(Manifest& image) {
    const std::set<std::string> own = source_names(references_of(image));
    for (Stage& stage : image.stages) {
        const std::set<std::string> used = source_names(references_of(stage));
        std::erase_if(stage.root.sources,
                      [&](const auto& source) { return !used.contains(source.first); });
        for (const std::string& name : used) {
            if (!own.contains(name)) image.sources.erase(name);
        }
    }
}

}  // namespace ingot::inline model
