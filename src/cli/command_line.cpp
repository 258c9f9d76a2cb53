#include "cli/command_line.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "cli/commands.hpp"

namespace ingot {
namespace {

struct Listing {
    std::string name;
    std::string summary;
    std::unique_ptr<Command> command;
};

std::vector<Listing> all_commands() {
    std::vector<Listing> list;
    list.push_back({"init", "Write a manifest for given GPUs, or from a system", init_command()});
    list.push_back({"show", "Print the merged manifest, with each value's origin", show_command()});
    list.push_back({"lock", "Resolve a manifest into its lock file", lock_command()});
    list.push_back({"check", "Say whether the stack will run on its GPUs", check_command()});
    list.push_back({"build", "Lock if needed, assemble, and write the outputs", build_command()});
    list.push_back({"push", "Build an image, and send it to a registry", push_command()});
    list.push_back({"run", "Run a command in a throw-away copy of the image", run_command()});
    list.push_back({"test", "Run the manifest's tests in copies of the image", test_command()});
    list.push_back({"sbom", "Write a bill of materials, as SPDX or CycloneDX", sbom_command()});
    list.push_back({"audit", "Find what is vulnerable, outdated or expiring", audit_command()});
    list.push_back({"why", "Say why a package or a path is in an image", why_command()});
    list.push_back({"verify", "Check outputs, or a node against a baseline", verify_command()});
    list.push_back({"diff", "Say what changed between two locks or images", diff_command()});
    list.push_back({"doctor", "Check that this host can build, and run a lock", doctor_command()});
    list.push_back({"bundle", "Put all that a build needs into one file", bundle_command()});
    list.push_back({"cache", "Show the store's size, or collect its garbage", cache_command()});
    list.push_back({"clean", "Remove a manifest's outputs", clean_command()});
    return list;
}

void declare(CLI::App& app, const Argument& argument) {
    const auto& [name, help, target] = argument;
    if (auto* const* flag = std::get_if<bool*>(&target)) {
        app.add_flag(name, **flag, help);
    } else if (auto* const* text = std::get_if<std::string*>(&target)) {
        app.add_option(name, **text, help);
    } else if (auto* const* list = std::get_if<Strings*>(&target)) {
        app.add_option(name, **list, help)->allow_extra_args(!name.starts_with('-'));
    } else {
        const auto keep = [values = std::get<std::optional<Strings>*>(target)](Strings given) {
            std::erase(given, "");
            *values = std::move(given);
            return true;
        };
        app.add_option(name, CLI::callback_t(keep), help)->expected(0, -1)->allow_extra_args();
    }
}

}  // namespace

CommandLine parse_command_line(Strings words) {
    CommandLine line;
    std::vector<Listing> commands = all_commands();
    CLI::App app("Reproducible system images for GPU hosts", "ingot");
    app.set_version_flag("--version", "ingot " INGOT_VERSION);
    app.fallthrough()->require_subcommand(0, 1);
    for (const Argument& argument : line.flags.arguments()) declare(app, argument);

    const auto dashes = std::find(words.begin(), words.end(), "--");
    Strings verbatim(dashes == words.end() ? dashes : dashes + 1, words.end());
    words.erase(dashes, words.end());
    for (const Listing& listing : commands) {
        CLI::App* subcommand = app.add_subcommand(listing.name, listing.summary);
        subcommand->footer("`ingot --help` lists the flags that every command takes.");
        for (const Argument& argument : listing.command->arguments())
            declare(*subcommand, argument);
    }

    try {
        app.parse(Strings(words.rbegin(), words.rend()));
    } catch (const CLI::ParseError& error) {
        if (error.get_exit_code() != 0) throw InputError(error.what(), "See `ingot --help`.");
        app.exit(error);
        return line;
    }
    for (Listing& listing : commands) {
        if (app.got_subcommand(listing.name)) line.command = std::move(listing.command);
    }
    if (!line.command) throw InputError("no command was given", "See `ingot --help`.");
    if (!verbatim.empty()) line.command->take_verbatim(verbatim);
    return line;
}

}  // namespace ingot
