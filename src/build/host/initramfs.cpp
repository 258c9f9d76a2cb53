#include "build/host/initramfs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "build/host/host_defaults.hpp"
#include "model/manifest/manifest.hpp"
#include "packages/apt/kernels.hpp"

namespace ingot::build {
namespace {

constexpr std::string_view network_root_hook = R"sh(#!/bin/sh
# What a root from the network is mounted with.
[ "$1" != prereqs ] || exit 0
. /usr/share/initramfs-tools/hook-functions
for module in loop overlay squashfs; do manual_add_modules "$module"; done
)sh";

bool has_initramfs_tools(const Tree& tree) {
    return tree.follow("/usr/sbin/update-initramfs") != nullptr &&
           tree.follow("/etc/initramfs-tools") != nullptr;
}

/// The kernel's loadable and built-in modules, and the aliases of the former.
Strings module_names(const Tree& tree, const Contents& contents, const std::string& kernel) {
    const std::string folder = packages::modules_folder(tree, kernel);
    const auto lines = [&](const char* file) {
        return split_lines(contents.read(tree, folder + file).value_or(""));
    };
    Strings names;
    for (const auto& [path, node] : tree.beneath(folder))
        names.push_back(packages::module_name(path));
    for (const std::string& path : lines("/modules.builtin"))
        names.push_back(packages::module_name(path));
    for (const std::string& line : lines("/modules.alias")) {
        if (line.starts_with("alias ") && line.find('*') == std::string::npos) {
            names.push_back(replace_all(split_words(line).at(1), "-", "_"));
        }
    }
    std::erase(names, "");
    return names;
}

void require_initrd_modules(const Tree& tree, const packages::BuildInput& input,
                            const std::string& kernel) {
    const Strings known = module_names(tree, input.tools.contents, kernel);
    for (const std::string& module : input.manifest.boot.initrd_modules) {
        const std::string name = replace_all(module, "-", "_");
        if (contains(known, name)) continue;
        throw InputError(
            input.manifest.boot.origin,
            fmt::format("boot.initrd-modules: kernel {} has no module `{}`", kernel, module),
            did_you_mean(name, known, "Install the package that has it, or leave it out."));
    }
}

}  // namespace

void configure_initramfs(Tree& tree, const packages::BuildInput& input) {
    const BootSpec& boot = input.manifest.boot;
    const Strings kernels = packages::installed_kernels(tree);
    if (kernels.empty() || !has_initramfs_tools(tree)) {
        if (boot.initrd_modules.empty()) return;
        throw InputError(boot.origin, "boot.initrd-modules needs a kernel and initramfs-tools",
                         "Add them to apt.packages.");
    }
    add_default_file(tree, input, "/etc/initramfs-tools/hooks/ingot", network_root_hook, 0755);
    if (boot.initrd_modules.empty()) return;
    for (const std::string& kernel : kernels) require_initrd_modules(tree, input, kernel);
    add_lines(tree, input, "/etc/initramfs-tools/modules", boot.initrd_modules);
}

Tree build_initramfs(Tree tree, const packages::BuildInput& input, sandbox::Steps& steps) {
    Strings kernels = packages::installed_kernels(tree);
    std::erase_if(kernels, [&](const std::string& kernel) {
        return has_file_entry(input.manifest, "/boot/initrd.img-" + kernel);
    });
    if (kernels.empty() || !has_initramfs_tools(tree)) return tree;
    for (const std::string& kernel : kernels) {
        tree.erase("/boot/initrd.img-" + kernel);
        // An older update-initramfs refuses to create one that it has a record of.
        tree.erase("/var/lib/initramfs-tools/" + kernel);
    }
    // It would note the builder's swap device, and the link counts of the store's file system.
    sandbox::Step step{.label = "Building the initramfs",
                       .variables = {{"RESUME", "none"}, {"TMPDIR", "/dev/shm"}}};
    for (const std::string& kernel : kernels) {
        step.commands.push_back(
            {"update-initramfs", {.arguments = {"update-initramfs", "-c", "-k", kernel}}});
    }
    return steps.apply(step, std::move(tree));
}

}  // namespace ingot::build
