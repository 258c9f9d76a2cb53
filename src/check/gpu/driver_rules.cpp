// The driver against the GPUs, the kernel, the fabric manager and its own parts.

#include <algorithm>
#include <set>

#include "check/gpu/stack_check.hpp"

namespace ingot::check {
namespace {

Origin driver_line(const StackCheck& check) {
    if (!check.fleet.driver_origin.file.empty()) return check.fleet.driver_origin;
    for (const StackPart* part : check.stack.all("driver")) {
        if (!part->origin.file.empty()) return part->origin;
    }
    return check.fleet.gpu_origin;
}

void check_branch(StackCheck& check, const FleetGpu& gpu) {
    const DottedVersion driver = check.driver();
    const VersionRange branches{gpu.row.first_driver, gpu.row.last_driver};
    if (branches.holds(driver.first(1))) return;
    const bool too_old = driver < gpu.row.first_driver;
    check.incompatible(
        gpu.row.confirmed(too_old ? "first-driver" : "last-driver"), "driver-lacks-gpu",
        fmt::format("driver {} {} {}", driver.text(),
                    too_old ? "is older than" : "no longer supports", gpu.label()),
        fmt::format("Use a driver of branch {}.", branches.text()), driver_line(check));
}

void check_module_kind(StackCheck& check, const FleetGpu& gpu) {
    using Modules = GpuRow::Modules;
    const StackPart* module = check.stack.newest("dkms");
    if (module == nullptr) module = check.stack.newest("module");
    if (module == nullptr || !check.stack.is_host()) return;
    const DriverRow* branch = check.tables.find_driver(check.stack.driver);
    const bool is_open = glob_match("*-open?(-*)", module->name) ||
                         (branch != nullptr && branch->modules == Modules::open);
    if (gpu.row.modules == (is_open ? Modules::proprietary : Modules::open)) {
        check.incompatible(
            gpu.row.confirmed("modules"), "module-kind",
            fmt::format("{} has the {} kernel modules, which don't support {}", module->name,
                        is_open ? "open" : "proprietary", gpu.label()),
            fmt::format("Use the driver's packages {} `-open`.", is_open ? "without" : "with"),
            driver_line(check));
    } else if (is_open && branch != nullptr && branch->open_needs_opt_in &&
               !gpu.row.model.empty() && !gpu.row.data_center) {
        check.untested(Finding::Level::warning, "module-kind",
                       fmt::format("the open modules of driver {} support {} only if you opt in",
                                   branch->version.text(), gpu.label()),
                       "Use the packages without `-open`, or a later branch, or set the module's "
                       "option NVreg_OpenRmEnableUnsupportedGpus=1.",
                       driver_line(check));
    }
}

void check_fabric_manager(StackCheck& check) {
    const StackPart* manager = check.stack.newest("fabric-manager");
    const DottedVersion driver = check.driver();
    if (manager != nullptr && !manager->version.starts_with(driver)) {
        check.incompatible(true, "fabric-manager-version",
                           fmt::format("{} {} refuses to start with driver {}", manager->name,
                                       manager->version.text(), driver.text()),
                           fmt::format("Use the fabric manager of version {}.", driver.text()),
                           manager->origin);
    }
    if (!check.stack.is_host() || check.stack.driver.empty()) return;
    for (const FleetGpu& gpu : check.fleet.gpus) {
        if (!gpu.row.may_have_switches(gpu.name)) continue;
        Strings missing;
        if (manager == nullptr) missing.push_back("nvidia-fabricmanager " + driver.text());
        if (gpu.row.nvlsm && check.stack.newest("nvlsm") == nullptr) missing.emplace_back("nvlsm");
        if (missing.empty()) continue;
        // A model's name doesn't tell its board, so this cannot be an error.
        check.warn("fabric-manager-missing",
                   fmt::format("on a board with NVSwitches, CUDA on {} fails with error 802 "
                               "without {}",
                               gpu.name, join(missing, " and ")),
                   "Add it to apt.packages. PCIe cards and boards of four GPUs need none.",
                   check.fleet.gpu_origin);
    }
}

/// "6.1.0-18-amd64" for linux-image-6.1.0-18-amd64-unsigned. For a metapackage it starts with no
/// number.
std::string kernel_release(const std::string& package) {
    return replace_all(replace_all(package, "-unsigned", ""), "linux-image-", "");
}

void check_kernels(StackCheck& check) {
    const Stack& stack = check.stack;
    if (!stack.is_host() || stack.driver.empty()) return;
    const StackPart* dkms = stack.newest("dkms");
    std::vector<const StackPart*> kernels = stack.all("kernel");
    std::erase_if(kernels,
                  [](auto* part) { return DottedVersion(kernel_release(part->name)).empty(); });
    for (const StackPart* kernel : kernels) {
        const std::string release = kernel_release(kernel->name);
        const auto has = [&](const char* kind) {
            const auto parts = stack.all(kind);
            return std::ranges::any_of(
                parts, [&](auto* part) { return part->name.ends_with("-" + release); });
        };
        if (has("module") || (dkms != nullptr && has("headers"))) continue;
        // The newest kernel is the one that boots. Without DKMS, a hook may supply the module.
        check.incompatible(
            dkms != nullptr && kernel == kernels.back(), "no-kernel-module",
            fmt::format("kernel {} gets no NVIDIA module: {}", release,
                        dkms != nullptr ? dkms->name + " has no headers to compile it with"
                                        : "no package has one for it"),
            dkms != nullptr
                ? fmt::format("Add linux-headers-{}, or its metapackage, to apt.packages.", release)
                : "Add the driver's DKMS package and the kernel's headers to apt.packages.",
            driver_line(check));
    }
}

void check_driver_sources(StackCheck& check) {
    const StackPart* module = check.stack.newest("dkms");
    const StackPart* library = check.stack.newest("libcuda");
    const std::string remedy =
        "Take the whole driver from one repository, by giving it `only` in [repos].";
    if (module != nullptr && library != nullptr && module->version != library->version) {
        check.incompatible(
            true, "two-driver-sources",
            fmt::format("the kernel module of {} is {}, but {} is {}", module->name,
                        module->version.text(), library->name, library->version.text()),
            remedy, driver_line(check));
        return;
    }
    std::set<std::string> repos;
    Strings examples;
    for (const StackPart* part : check.stack.all("driver")) {
        if (part->version == check.stack.driver && !part->repo.empty() &&
            glob_match("!(cuda-drivers*|*fabricmanager*|*nscq*|*nvsdm*|nvlink*|*imex*)",
                       part->name) &&
            repos.insert(part->repo).second) {
            examples.push_back(fmt::format("{} from `{}`", part->name, part->repo));
        }
    }
    if (repos.size() < 2) return;
    check.untested(Finding::Level::warning, "two-driver-sources",
                   fmt::format("the driver's packages come from several repositories, which update "
                               "at different times: {}",
                               join(examples, ", ")),
                   remedy, driver_line(check));
}

/// OFED replaces the kernel's RDMA modules, and a module that was compiled for those cannot load.
void check_rdma_users(StackCheck& check) {
    const StackPart* ofed = check.stack.newest("ofed");
    if (ofed == nullptr) return;
    for (const auto& [kind, module] :
         {std::pair("module", "nvidia-peermem"), {"lustre-module", "Lustre's ko2iblnd"}}) {
        const StackPart* prebuilt = check.stack.newest(kind);
        if (prebuilt == nullptr ||
            (prebuilt->kind == "module" && check.stack.newest("dkms") != nullptr))
            continue;
        check.incompatible(
            false, "rdma-mismatch",
            fmt::format(
                "{} has a precompiled {}, which loads only if it was compiled against {} {}",
                prebuilt->name, module, ofed->name, ofed->version.text()),
            "Use its DKMS package, which is compiled after OFED.", prebuilt->origin);
    }
}

}  // namespace

void check_driver(StackCheck& check) {
    check_rdma_users(check);
    const DottedVersion driver = check.driver();
    if (driver.empty()) return;
    if (check.tables.find_driver(driver) == nullptr) {
        check.unknown("driver " + driver.text(), driver_line(check));
    }
    for (const FleetGpu& gpu : check.fleet.gpus) {
        check_branch(check, gpu);
        check_module_kind(check, gpu);
    }
    check_fabric_manager(check);
    check_kernels(check);
    check_driver_sources(check);
}

}  // namespace ingot::check
