#include "check/init/fit.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "check/gpu/stack.hpp"
#include "check/gpu/stack_check.hpp"

namespace ingot::check {
namespace {

std::string with_capability(const NamedGpu& gpu) {
    return gpu.row->model.empty()
               ? "capability " + gpu.row->capability.text()
               : fmt::format("{} (capability {})", gpu.row->model, gpu.row->capability.text());
}

/// The rows of the cuDNN releases that the wheel could end up with, ascending.
std::vector<const LibraryRow*> possible_cudnn(const FrameworkBuild& wheel, const Tables& tables) {
    const LibraryRow* own = find_library(tables.cudnn, wheel.cudnn);
    if (wheel.cudnn.empty() || own == nullptr) return {};
    std::vector<const LibraryRow*> rows = {own};
    for (const LibraryRow& row : tables.cudnn) {
        if (wheel.cudnn_floats && row.versions.low > wheel.cudnn &&
            row.versions.low.part(0) == wheel.cudnn.part(0)) {
            rows.push_back(&row);
        }
    }
    return rows;
}

bool supports_all(const LibraryRow& row, const NamedGpus& gpus) {
    return std::ranges::all_of(
        gpus, [&](const NamedGpu& gpu) { return row.capabilities.holds(gpu.row->capability); });
}

Strings for_branch(const DottedVersion& branch, Strings packages, const Strings& more) {
    packages.insert(packages.end(), more.begin(), more.end());
    for (std::string& name : packages) name = replace_all(name, "{branch}", branch.text());
    return packages;
}

}  // namespace

std::string gpu_code_problem(const FrameworkBuild& wheel, const NamedGpus& gpus,
                             const Tables& tables) {
    if (!wheel.obstacle.empty()) {
        return fmt::format("{} cannot be used: {}", wheel.name(), wheel.obstacle);
    }
    if (wheel.cuda == nullptr) return {};
    for (const NamedGpu& gpu : gpus) {
        const DottedVersion& capability = gpu.row->capability;
        const std::vector<DottedVersion>& known = wheel.cuda->capabilities;
        if ((!wheel.code.empty() && runs_on(wheel.code, capability) == Runs::no) ||
            !wheel.capabilities.holds(capability) || (!known.empty() && capability < known[0])) {
            return fmt::format("{} has no GPU code that runs on {}", wheel.name(),
                               with_capability(gpu));
        }
    }
    const std::vector<const LibraryRow*> rows = possible_cudnn(wheel, tables);
    const auto serves = [&](const LibraryRow* row) { return supports_all(*row, gpus); };
    if (rows.empty() || std::ranges::any_of(rows, serves)) return {};
    const auto left_out =
        std::ranges::find_if(gpus, [&](auto& gpu) { return !supports_all(*rows.front(), {gpu}); });
    return fmt::format("{} uses cuDNN {}, which does not support {}", wheel.name(),
                       wheel.cudnn.text(), with_capability(*left_out));
}

Strings reached_by_ptx(const FrameworkBuild& wheel, const NamedGpus& gpus) {
    Strings names;
    for (const NamedGpu& gpu : gpus) {
        if (runs_on(wheel.code, gpu.row->capability) == Runs::ptx) names.push_back(gpu.name);
    }
    return names;
}

std::string cudnn_bounds(const FrameworkBuild& wheel, const NamedGpus& gpus, const Tables& tables) {
    const std::vector<const LibraryRow*> rows = possible_cudnn(wheel, tables);
    const auto serves = [&](const LibraryRow* row) { return supports_all(*row, gpus); };
    const auto first = std::ranges::find_if(rows, serves);
    const auto end = std::find_if_not(first, rows.end(), serves);
    Strings bounds;
    if (first != rows.begin()) bounds.push_back(">=" + (*first)->versions.low.text());
    if (end != rows.end()) bounds.push_back("<" + (*end)->versions.low.text());
    return join(bounds, ",");
}

std::string base_problem(const FrameworkBuild& wheel, const BaseRow& base) {
    if (!wheel.python.holds(base.python)) {
        return fmt::format("{} {} needs Python {}, and {} has {}", wheel.framework,
                           wheel.version.text(), wheel.python.text(), base.name,
                           base.python.text());
    }
    if (wheel.from_apt &&
        (base.nvidia_cuda.empty() || !base.nvidia_cuda.holds(wheel.cuda->version))) {
        return fmt::format("{} {} needs CUDA {}, which NVIDIA's repository for {} lacks",
                           wheel.framework, wheel.version.text(), wheel.cuda->version.text(),
                           base.name);
    }
    return {};
}

bool driver_is_older(const FrameworkBuild& wheel, const DottedVersion& driver) {
    return wheel.cuda != nullptr && !reaches(driver, wheel.cuda->driver);
}

std::string driver_problem(const FrameworkBuild& wheel, const NamedGpus& gpus,
                           const DottedVersion& driver) {
    for (const NamedGpu& gpu : gpus) {
        const VersionRange branches{gpu.row->first_driver, gpu.row->last_driver};
        if (branches.holds(driver)) continue;
        return fmt::format("driver {} does not support {}, which takes {}", driver.text(),
                           with_capability(gpu), branches.text());
    }
    if (!driver_is_older(wheel, driver)) return {};
    const CudaRow& cuda = *wheel.cuda;
    const Strings by_ptx = reached_by_ptx(wheel, gpus);
    const bool minor = by_ptx.empty() && !cuda.minor_driver.empty();
    if (minor && reaches(driver, cuda.minor_driver)) return {};
    return fmt::format("{} needs driver {} or later{}, not {}", wheel.name(),
                       (minor ? cuda.minor_driver : cuda.driver).text(),
                       by_ptx.empty() ? "" : " to compile its PTX for " + by_ptx.front(),
                       driver.text());
}

std::string gpu_that_needs(const NamedGpus& gpus, GpuRow::Modules modules) {
    const auto found = std::ranges::find_if(
        gpus, [&](const NamedGpu& gpu) { return gpu.row->modules == modules; });
    return found != gpus.end() ? found->name : "";
}

std::optional<HostPackages> host_packages(const DriverPackagesRow& row, const DottedVersion& branch,
                                          const NamedGpus& gpus, const Tables& tables) {
    using enum GpuRow::Modules;
    const DriverRow* known = tables.find_driver(branch);
    const DriverRow driver = known != nullptr ? *known : DriverRow();
    const auto possible = [&](const Strings& packages, GpuRow::Modules other) {
        return !packages.empty() && driver.modules != other && gpu_that_needs(gpus, other).empty();
    };
    const bool can_be_open = possible(row.open, proprietary);
    const bool can_be_proprietary = possible(row.proprietary, open);
    if (!can_be_open && !can_be_proprietary) return std::nullopt;

    HostPackages host{.preset = row.preset};
    host.open_modules = can_be_open && (!can_be_proprietary || !driver.open_needs_opt_in);
    host.driver = for_branch(branch, host.open_modules ? row.open : row.proprietary, row.packages);
    for (const NamedGpu& gpu : gpus) {
        if (glob_match(stack_data().at("imex-gpus").string(), gpu.row->model)) {
            // It is packaged beside the fabric manager, and named in the same way.
            if (row.fabric_manager.empty()) return std::nullopt;
            host.imex = for_branch(
                branch, {replace_all(row.fabric_manager.front(), "fabricmanager", "imex")}, {});
        }
        if (!gpu.row->may_have_switches(gpu.name)) continue;
        if (row.fabric_manager.empty() || (gpu.row->nvlsm && row.nvlsm.empty())) {
            if (glob_match("*@(SXM|HGX|DGX)*", to_upper(gpu.name))) return std::nullopt;
            host.lacks_fabric = true;
        } else if (host.fabric.empty() || gpu.row->nvlsm) {
            host.fabric =
                for_branch(branch, row.fabric_manager, gpu.row->nvlsm ? row.nvlsm : Strings());
        }
    }
    return host;
}

}  // namespace ingot::check
