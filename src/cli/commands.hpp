#pragma once

#include <memory>

#include "cli/command.hpp"

namespace ingot {

inline constexpr const char* program_summary = "Reproducible system images for GPU hosts";

struct Listing {
    std::string name;
    std::string summary;
    std::unique_ptr<Command> command;
};

/// In the order in which the help lists them.
std::vector<Listing> all_commands();

std::unique_ptr<Command> init_command();
std::unique_ptr<Command> show_command();
std::unique_ptr<Command> why_command();
std::unique_ptr<Command> lock_command();
std::unique_ptr<Command> check_command();
std::unique_ptr<Command> build_command();
std::unique_ptr<Command> push_command();
std::unique_ptr<Command> run_command();
std::unique_ptr<Command> test_command();
std::unique_ptr<Command> sbom_command();
std::unique_ptr<Command> audit_command();
std::unique_ptr<Command> verify_command();
std::unique_ptr<Command> diff_command();
std::unique_ptr<Command> doctor_command();
std::unique_ptr<Command> bundle_command();
std::unique_ptr<Command> cache_command();
std::unique_ptr<Command> clean_command();
std::unique_ptr<Command> generate_command();

}  // namespace ingot
