#include <csignal>

#include "cli/command_line.hpp"
#include "cli/invocation.hpp"
#include "cli/terminal.hpp"

int main(int argc, char** argv) {
    using namespace ingot;
    std::signal(SIGPIPE, SIG_IGN);
    try {
        const CommandLine line = parse_command_line({argv + 1, argv + argc});
        if (!line.command) return 0;
        Terminal terminal(line.flags.quiet, line.flags.verbose);
        Invocation invocation(line.flags, terminal);
        return line.command->run(invocation);
    } catch (const Error& error) {
        print_error(error);
        return error.exit_code();
    } catch (const std::exception& cause) {
        const WorkError error(cause.what());
        print_error(error);
        return error.exit_code();
    }
}
