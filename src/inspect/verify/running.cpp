
#include <unistd.h>

#include <algorithm>
#include <set>

#include "export/machine/boot_scripts.hpp"
#include "inspect/verify/drift.hpp"
#include "inspect/verify/fat.hpp"
#include "model/catalog/drivers.hpp"
#include "packages/apt/kernels.hpp"
#include "util/json.hpp"

namespace ingot::inspect {
namespace {

std::string kernel_value(const fs::path& path) {
    return std::string(trim(read_file(path)));
}

/// A driver that no deb installed is recognised by its management library.
Strings driver_releases(const Tree& tree, const packages::Inventory& packages) {
    const DriverNames names;
    std::set<std::string> releases;
    for (const packages::Item& item : packages.items) {
        if (item.kind == packages::Item::Kind::deb && item.stage.empty() &&
            names.role(item.name, item.version) == DriverNames::Role::member) {
            releases.insert(driver_version(item.version));
        }
    }
    constexpr std::string_view library = "libnvidia-ml.so.";
    for (const auto& [path, node] : tree.beneath("/usr")) {
        if (!base_name(path).starts_with(library)) continue;
        const std::string version(base_name(path).substr(library.size()));
        if (glob_match("+([0-9]).+([0-9.])", version)) releases.insert(version);
    }
    return {releases.begin(), releases.end()};
}

}  // namespace

std::vector<RunningChange> boot_changes(const fs::path& root, const std::string& release,
                                        Strings& unreadable) {
    const BootSpec boot{.cmdline = parse_json(release, "the baseline").texts("cmdline")};
    const auto words_of = [](const std::string& line) {
        Strings words = split_words(replace_all(line, "\"", ""));
        // The boot loader adds these.
        std::erase_if(words, [](const std::string& word) {
            return glob_match("@(BOOT_IMAGE=*|BOOTIF=*|ingot.url=*|initrd=*|root=*|rw)", word);
        });
        return join(words, " ");
    };
    std::vector<RunningChange> changes;
    const std::string line = kernel_value(root / "proc/cmdline");
    const std::string expected = words_of(join(boot.cmdline, " "));
    if (words_of(line) != expected) changes.push_back({"cmdline", words_of(line), {expected}});

    const fs::path esp = root / "dev/disk/by-partlabel/esp";
    const std::size_t id = line.find(" root=UUID=");
    if (id == std::string::npos || !fs::exists(esp)) return changes;
    if (access(esp.c_str(), R_OK) != 0) {
        unreadable.push_back(esp);
        return changes;
    }
    const std::string file_system = split_words(line.substr(line.find("UUID=", id) + 5)).at(0);
    for (const auto& [path, bytes] : read_fat32(File::open(esp))) {
        const bool is_expected =
            glob_match("/EFI/@(DEBIAN|UBUNTU)/GRUB.CFG", path)
                ? bytes == exports::grub_config(file_system, boot, true) ||
                      bytes == exports::grub_config(file_system, boot, false)
                : glob_match("/@(EFI/BOOT/@(BOOT|GRUB|MM)@(X64|AA64).EFI|INGOT/GROW*|NVVARS)",
                             path);
        if (!is_expected) changes.push_back({"boot file", path, {"different or missing"}});
    }
    return changes;
}

std::vector<RunningChange> running_changes(const fs::path& root, const Tree& baseline,
                                           const packages::Inventory& packages) {
    std::vector<RunningChange> changes;
    const Strings kernels = packages::installed_kernels(baseline);
    if (!kernels.empty()) {
        const std::string kernel = kernel_value(root / "proc/sys/kernel/osrelease");
        if (!contains(kernels, kernel)) {
            changes.push_back({"kernel", kernel, kernels});
        }
    }
    const fs::path module = root / "sys/module/nvidia/version";
    if (!fs::exists(module)) return changes;
    const std::string driver = kernel_value(module);
    const Strings drivers = driver_releases(baseline, packages);
    const auto is_loaded = [&](const std::string& one) { return driver_matches(driver, one); };
    const bool takes_any = drivers.empty() && kernels.empty();
    if (!takes_any && std::ranges::none_of(drivers, is_loaded)) {
        changes.push_back({"driver", driver, drivers});
    }
    return changes;
}

}  // namespace ingot::inspect
