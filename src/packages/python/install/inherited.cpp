#include "packages/python/install/inherited.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/manifest/requirement.hpp"
#include "packages/python/record.hpp"

namespace ingot::packages {
namespace {

/// The paths that a .dist-info or .egg-info lists. Failing that, all of its top-level modules.
Strings files_of_project(const Tree& tree, const std::string& info, const Contents& contents) {
    const auto lines = [&](const char* name) {
        return split_lines(contents.read(tree, info + name).value_or(""));
    };
    const fs::path site = parent_path(info);
    Strings paths;
    for (const RecordRow& row : parse_record(contents.read(tree, info + "/RECORD").value_or("")))
        paths.push_back((site / row.path).lexically_normal());
    for (const std::string& line : lines("/installed-files.txt"))
        paths.push_back((info / fs::path(line)).lexically_normal());
    for (const std::string& module : paths.empty() ? lines("/top_level.txt") : Strings()) {
        if (!made_of(module, "_")) continue;
        paths.push_back(site / (module + ".py"));
        for (const auto& [path, node] : tree.beneath((site / module).native()))
            paths.push_back(path);
    }
    return paths;
}

/// With the folders beneath `top` that it leaves empty.
void erase_project_file(Tree& tree, const std::string& path, const std::string& top) {
    const Node* node = tree.find(path);
    if (node == nullptr || node->is_directory()) return;
    tree.erase(path);
    for (auto folder = parent_path(path); is_beneath(folder, top); folder = parent_path(folder)) {
        const Tree::Range rest = tree.beneath(folder);
        if (rest.begin() != rest.end()) break;
        tree.erase(folder);
    }
}

}  // namespace

InheritedProjects::InheritedProjects(const Tree& tree, const InstallScheme& scheme,
                                     const BuildInput& input)
    : scheme_(scheme), input_(input) {
    if (input.manifest.parent || input.manifest.conda)
        projects_ = projects_in(tree, scheme.site, input.tools.contents);
}

bool InheritedProjects::has(const std::string& name, const std::string& version) const {
    const auto found = projects_.find(name);
    return found != projects_.end() && found->second.metadata.version == version;
}

void InheritedProjects::make_way(Tree& tree, const WheelContents& wheel) const {
    const auto found = projects_.find(wheel.name);
    if (found == projects_.end()) return;
    const std::string& version = found->second.metadata.version;
    const std::string& folder = found->second.info;
    const Parent parent = input_.manifest.parent.value_or(Parent());
    const auto is_replaceable = [&](const LockedWheel& locked) {
        return locked.name == wheel.name && locked.version == version && locked.came_with_image();
    };
    const bool is_condas = input_.manifest.conda &&
                           is_beneath(folder, input_.manifest.conda->prefix) &&
                           input_.tools.contents.read(tree, folder + "/INSTALLER") != "ingot\n";
    if (parent.manifest && !is_condas &&
        std::ranges::none_of(input_.lock.base.value().wheels, is_replaceable)) {
        throw InputError(input_.manifest.python.value().origin,
                         fmt::format("{} would replace {} {}, which the parent {} has", wheel.file,
                                     wheel.name, version, parent.name),
                         "Update the parent, or set `python.venv` to a new folder.");
    }
    const std::string site(parent_path(folder));
    for (const std::string& written : files_of_project(tree, folder, input_.tools.contents)) {
        const std::string path = tree.locate(written).value_or(written);
        erase_project_file(tree, scheme_.bytecode_of(path), site);
        erase_project_file(tree, path, site);
    }
    tree.erase(folder);
}

}  // namespace ingot::packages
