#include "inspect/why.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>

#include "build/writers.hpp"
#include "inspect/subject.hpp"
#include "model/manifest/conda_match.hpp"
#include "model/manifest/manifest.hpp"
#include "model/manifest/requirement.hpp"
#include "packages/apt/control.hpp"
#include "packages/python/resolve/problem.hpp"

namespace ingot::inspect {
namespace {

/// Maps each key that `roots` lead to, without passing through `avoided`, to its predecessor on a
/// shortest path.
std::map<std::string, std::string> walk_needs(const packages::Inventory& inventory,
                                              const Strings& roots,
                                              const std::string& avoided = {}) {
    std::map<std::string, std::string> before;
    std::deque<const packages::Item*> waiting;
    const auto reach = [&](const std::string& key, const std::string& from) {
        const packages::Item* item = inventory.find(key);
        if (item != nullptr && key != avoided && before.emplace(key, from).second) {
            waiting.push_back(item);
        }
    };
    for (const std::string& key : roots) reach(key, "");
    for (; !waiting.empty(); waiting.pop_front()) {
        const packages::Item& item = *waiting.front();
        for (const std::string& key : item.needs) reach(key, item.key);
    }
    return before;
}

/// The shortest chain of dependencies from one of the keys in `roots` to `item`, with both ends. It
/// is empty if there is none.
std::vector<const packages::Item*> shortest_chain(const packages::Inventory& inventory,
                                                  const Strings& roots,
                                                  const packages::Item& item) {
    const std::map<std::string, std::string> before = walk_needs(inventory, roots);
    std::vector<const packages::Item*> chain;
    for (std::string key = item.key; before.contains(key); key = before.at(key)) {
        chain.push_back(inventory.find(key));
    }
    std::reverse(chain.begin(), chain.end());
    return chain;
}

Strings manual_keys(const packages::Inventory& inventory) {
    Strings keys;
    for (const packages::Item& item : inventory.items) {
        if (item.manual) keys.push_back(item.key);
    }
    return keys;
}

/// `item`, and those of its dependencies that no other requested item needs.
std::vector<const packages::Item*> pulled_in_by(const packages::Inventory& inventory,
                                                const packages::Item& item) {
    const auto staying = walk_needs(inventory, manual_keys(inventory), item.key);
    std::vector<const packages::Item*> items;
    for (const auto& needed : walk_needs(inventory, {item.key})) {
        if (!staying.contains(needed.first)) items.push_back(inventory.find(needed.first));
    }
    return items;
}

/// The line that asks for each item, by its key.
using Requests = std::map<std::string, Origin>;

/// A virtual name stands for the package that was chosen to provide it.
std::string provider_of(const std::string& name, const LockedImage& lock) {
    for (const LockedPackage& package : lock.packages) {
        if (package.manual && contains(packages::relation_names(package.field("Provides")), name))
            return package.name;
    }
    return name;
}

void add_requests(const Manifest& manifest, const LockedImage& lock, const std::string& prefix,
                  Requests& requests) {
    for (const PackageRequest& package : manifest.apt.packages) {
        if (package.forbidden) continue;
        const bool is_real = lock.find_package(package.name) != nullptr;
        requests.emplace(prefix + (is_real ? package.name : provider_of(package.name, lock)),
                         package.origin);
    }
    for (const auto& [name, source] : manifest.sources) {
        requests.emplace(fmt::format("{}source:{}", prefix, name), source.origin);
    }
    const CondaSpec conda = manifest.conda.value_or(CondaSpec());
    for (const CondaRequest& request : conda.packages)
        requests.emplace(fmt::format("{}conda:{}", prefix, conda_name_in(request.text)),
                         request.origin);
    const PythonSpec python = manifest.python.value_or(PythonSpec());
    const packages::PythonProblem problem(python, lock, lock.python ? lock.python->version : "3");
    std::vector<Requirement> listed = python.packages;
    std::erase_if(listed,
                  [&](const Requirement& entry) { return !problem.markers.holds(entry.marker); });
    for (const Requirement& pin : problem.packages) {
        if (problem.pins.contains(pin.name) && problem.pins.at(pin.name).is_root)
            listed.push_back(pin);
    }
    for (const Requirement& wheel : listed) {
        requests.emplace(fmt::format("{}python:{}", prefix, wheel.name), wheel.origin);
    }
    for (const Stage& stage : manifest.stages) {
        requests.emplace("stage:" + stage.name, stage.step.origin);
        if (const LockedImage* root = lock.find_stage(stage.name)) {
            add_requests(stage.root, *root, fmt::format("stage:{}/", stage.name), requests);
        }
    }
}

/// The parent or base image that an item comes from, as a phrase; empty if it comes from none.
std::string base_with(const packages::Item& item, const packages::Inventory& inventory) {
    if (!inventory.lock || !inventory.lock->base || !item.stage.empty()) return {};
    const LockedImage& lock = *inventory.lock;
    const LockedBase& base = *lock.base;
    const LockedPackage* deb = lock.find_package(item.key);
    const auto has = [&](const auto& list) {
        return std::ranges::any_of(list, [&](const auto& one) { return one.name == item.name; });
    };
    const bool is_inherited = item.kind == packages::Item::Kind::deb
                                  ? deb != nullptr && (deb->inherited || has(base.originals))
                              : item.kind == packages::Item::Kind::conda
                                  ? !lock.conda || lock.conda->find(item.name) == nullptr
                              : item.kind == packages::Item::Kind::python ? has(base.wheels)
                                                                          : has(base.sources);
    if (!is_inherited) return {};
    return (base.is_image() ? "the base image " : "the parent ") + base.name;
}

class Explainer {
public:
    explicit Explainer(const WhyQuestion& question)
        : what_(question.what), subject_(question.subject) {}

    void use_manifest(const Manifest& manifest, const LockedImage& lock) {
        add_requests(manifest, lock, "", requests_);
    }

    [[noreturn]] void throw_absent(const Strings& known = {}) const {
        const Strings near = nearest(what_, known, 3);
        throw CheckError(fmt::format("{} is not in {}", what_, subject_),
                         near.empty() ? "" : fmt::format("Did you mean {}?", join(near, " or ")));
    }

    WhyAnswer explain_path(const std::string& path, const build::PathWriter& writer,
                           const packages::Inventory& inventory) {
        json_.insert({{"path", path}, {"step", writer.step}});
        text_ += fmt::format("{} comes from {}\n", path, writer.step);
        if (const packages::Item* item = inventory.find(writer.package)) explain(*item, inventory);
        return answer();
    }

    WhyAnswer explain_name(const packages::Inventory& inventory) {
        const std::string project = normal_project_name(what_);
        Strings names;
        for (const packages::Item& item : inventory.items) {
            names.push_back(item.name);
            if (item.key == what_ ||
                item.name == (item.kind == packages::Item::Kind::python ? project : what_)) {
                explain(item, inventory);
            }
        }
        if (packages_.empty()) throw_absent(names);
        return answer();
    }

private:
    WhyAnswer answer() {
        json_["packages"] = packages_;
        return {json_, text_};
    }

    /// A chain from an entry of the manifest is more useful than one from the base.
    [[nodiscard]] std::vector<const packages::Item*> chain_to(
        const packages::Item& item, const packages::Inventory& inventory) const {
        Strings requested;
        for (const auto& request : requests_) requested.push_back(request.first);
        for (const Strings& roots : {requested, manual_keys(inventory)}) {
            if (auto chain = shortest_chain(inventory, roots, item); !chain.empty()) return chain;
        }
        return {&item};
    }

    void explain(const packages::Item& item, const packages::Inventory& inventory) {
        const std::vector<const packages::Item*> chain = chain_to(item, inventory);
        const auto request = requests_.find(chain.front()->key);
        const std::string origin = request != requests_.end() ? request->second.str() : "";
        const std::string base = base_with(*chain.front(), inventory);
        text_ += !origin.empty()          ? origin + " asks for "
                 : !base.empty()          ? base + " has "
                 : !chain.front()->manual ? "nothing needs "
                 : requests_.empty()      ? "the base or a user asked for "
                                          : "the base has ";
        Strings keys, pulled;
        for (const packages::Item* link : chain) {
            text_ += fmt::format("{}{} {}\n", keys.empty() ? "" : "  which needs ", link->key,
                                 link->version);
            keys.push_back(link->key);
        }
        std::uint64_t size = 0;
        std::uint64_t installed = 0;
        for (const packages::Item* other : pulled_in_by(inventory, item)) {
            size += other->size;
            installed += other->installed_size;
            if (other != &item) pulled.push_back(other->key);
        }
        text_ += pulled.empty() ? "By itself"
                                : fmt::format("With the {} that only it needs", pulled.size());
        if (size != 0) text_ += fmt::format(", {} to download", format_bytes(size));
        if (installed != 0) text_ += fmt::format(", {} installed", format_bytes(installed));
        text_ += '\n';
        packages_.emplace_back(Value::Table{{"key", item.key},
                                            {"version", item.version},
                                            {"origin", or_null(origin)},
                                            {"chain", keys},
                                            {"pulls_in", pulled},
                                            {"size", size},
                                            {"installed_size", installed}});
    }

    std::string what_;
    std::string subject_;
    Requests requests_;
    Value::Table json_;
    Value::Array packages_;
    std::string text_;
};

}  // namespace

WhyAnswer why_in_subject(const WhyQuestion& question, const Subject& subject) {
    Explainer explainer(question);
    if (!question.is_path()) return explainer.explain_name(subject.inventory);
    if (!subject.files) {
        throw InputError(question.subject + " lists no files",
                         "Name a manifest, an image or a root.");
    }
    const auto owners = packages::owners_of_files(*subject.files, subject.inventory);
    const std::string path = normal_path(question.what).value_or(question.what);
    for (const std::string& real : {path, "/usr" + path}) {
        const auto owner = owners.find(real);
        if (owner == owners.end()) continue;
        return explainer.explain_path(real, {"the package " + owner->second, owner->second},
                                      subject.inventory);
    }
    if (!contains(subject.files->list(std::string(parent_path(path))), base_name(path)))
        explainer.throw_absent();
    return explainer.explain_path(path, {"something that no package lists"}, subject.inventory);
}

WhyAnswer why_in_lock(const WhyQuestion& question, const Manifest& manifest,
                      const LockedImage& lock) {
    Explainer explainer(question);
    explainer.use_manifest(manifest, lock);
    return explainer.explain_name(packages::inventory_of(lock));
}

WhyAnswer why_in_image(const WhyQuestion& question, const build::Image& image,
                       const packages::BuildInput& input) {
    Explainer explainer(question);
    const std::string path = image.tree.locate(question.what).value_or(question.what);
    if (image.tree.find(path) == nullptr) explainer.throw_absent();
    explainer.use_manifest(input.manifest, input.lock);
    return explainer.explain_path(path, build::writer_of(path, image, input),
                                  packages::inventory_of(input.lock));
}

}  // namespace ingot::inspect
