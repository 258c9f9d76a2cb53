#include "build/host/services.hpp"

#include <fmt/core.h>

#include "model/manifest/manifest.hpp"

namespace ingot::build {
namespace {

/// By precedence.
constexpr std::array unit_folders = {"/etc/systemd/system", "/usr/local/lib/systemd/system",
                                     "/lib/systemd/system", "/usr/lib/systemd/system"};

/// Each unit's name, with the file that defines it. That of an alias has another name.
using UnitFiles = std::map<std::string, std::string>;

bool has_unit_suffix(const std::string& name) {
    return glob_match("*.@(automount|mount|path|service|slice|socket|swap|target|timer)", name);
}

UnitFiles unit_files(const Tree& tree) {
    UnitFiles units;
    for (const char* named : unit_folders) {
        const std::string folder = tree.resolve(named).value_or(named);
        for (const auto& [path, node] : tree.beneath(folder)) {
            if (parent_path(path) != folder || !has_unit_suffix(path)) continue;
            std::string& file = units[std::string(base_name(path))];
            const Node* target = tree.follow(path);
            if (file.empty() && target != nullptr && target->is_file()) {
                file = tree.resolve(path).value_or("");
            }
        }
    }
    // systemd makes a unit of each SysV script.
    for (const auto& [path, node] : tree.beneath("/etc/init.d")) {
        units.emplace(std::string(base_name(path)) + ".service", "");
    }
    return units;
}

/// "getty@.service" for "getty@tty1.service", and any other name as it is.
std::string template_of(const std::string& unit) {
    const std::size_t at = unit.find('@');
    return at == std::string::npos ? unit : unit.substr(0, at + 1) + unit.substr(unit.rfind('.'));
}

[[noreturn]] void refuse_unknown_unit(const std::string& unit, const UnitFiles& units,
                                      const Origin& origin) {
    throw InputError(
        origin, fmt::format("the image has no unit `{}`", unit),
        did_you_mean(
            unit, keys_of(units),
            "Install the package that has it, or write it under /etc/systemd/system in [files]."));
}

/// The units by the names that systemctl accepts, which refuses aliases.
std::map<std::string, ServiceSpec> real_units(const Tree& tree, const packages::BuildInput& input) {
    const UnitFiles units = unit_files(tree);
    std::map<std::string, ServiceSpec> real;
    for (const auto& [name, spec] : input.manifest.services) {
        std::string unit = name;
        const auto found = units.find(units.contains(unit) ? unit : template_of(unit));
        if (found == units.end()) refuse_unknown_unit(unit, units, spec.origin);
        const std::string& file = found->second;
        if (has_unit_suffix(file) && unit.find('@') == std::string::npos) unit = base_name(file);

        const auto [entry, is_new] = real.emplace(unit, spec);
        if (entry->second.state != spec.state) {
            throw InputError(spec.origin,
                             fmt::format("`{}` is {}, to which {} gives another state", name, unit,
                                         entry->second.origin.str()),
                             "Use one name for it.");
        }
        if (spec.state == ServiceSpec::State::enabled && !file.empty() &&
            input.tools.contents.read(tree, file).value_or("").find("[Install]") ==
                std::string::npos) {
            input.tools.reporter.warn(
                fmt::format("{}: {} has no [Install] section, so it starts only if another unit "
                            "wants it",
                            spec.origin.str(), unit));
        }
    }
    return real;
}

}  // namespace

Tree set_services(Tree tree, const packages::BuildInput& input, sandbox::Steps& steps) {
    const auto& services = input.manifest.services;
    if (services.empty()) return tree;
    if (tree.follow("/bin/systemctl") == nullptr && tree.follow("/usr/bin/systemctl") == nullptr) {
        throw InputError(services.begin()->second.origin, "[services] needs systemd in the image",
                         "Add systemd to apt.packages.");
    }
    using enum ServiceSpec::State;
    std::map<ServiceSpec::State, Strings> units;
    for (const auto& [unit, spec] : real_units(tree, input)) units[spec.state].push_back(unit);
    // Disabling comes after enabling, which spreads to the units under `Also=`.
    const std::vector<std::pair<std::string, Strings>> actions = {{"unmask", units[enabled]},
                                                                  {"enable", units[enabled]},
                                                                  {"disable", units[disabled]},
                                                                  {"mask", units[masked]}};
    sandbox::Step step{"Setting up services"};
    for (const auto& [verb, names] : actions) {
        if (names.empty()) continue;
        sandbox::Job job{.arguments = {"systemctl", "--root=/", verb, "--"}};
        job.arguments.insert(job.arguments.end(), names.begin(), names.end());
        step.commands.push_back({"[services]: systemctl " + verb, job});
    }
    return steps.apply(step, std::move(tree));
}

}  // namespace ingot::build
