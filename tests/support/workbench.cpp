#include "support/workbench.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/toml.hpp"
#include "support/program.hpp"

namespace ingot::test {

Workbench::Workbench(std::vector<Deb> debs)
    : environment_(isolated_environment(root())),
      key_(SigningKey::generate()),
      server_(repository()) {
    publish(std::move(debs));
    write_file(path("fixture.asc"), key_.armoured);
    write_file(path("fixture.toml"), fmt::format(R"(apt.packages = ["!apt"]
repos.debian-security = false

[repos.debian]
apt = "{}"
suite = "bookworm"
components = ["main"]
key = "fixture.asc"
)",
                                                 server_.url()));
}

Workbench::~Workbench() {
    // An ordinary user's images hold files that belong to subordinate ids.
    if (geteuid() != 0) run_process({"unshare", "--map-auto", "-r", "rm", "-rf", root()});
}

void Workbench::publish(std::vector<Deb> debs) {
    debs.push_back(fixture_base());
    test::publish(repository(), {.debs = std::move(debs), .signers = {key_}});
}

void Workbench::manifest(const std::string& toml, const Strings& includes) const {
    Strings all = {"fixture.toml"};
    all.insert(all.end(), includes.begin(), includes.end());
    write_file(path("ingot.toml"),
               fmt::format("base = \"debian:12\"\ninclude = {}\n{}\n", to_inline_toml(all), toml));
}

ProcessResult Workbench::ingot(Strings arguments, const Variables& environment) const {
    arguments.insert(arguments.begin(), ingot_program());
    return run(arguments, environment);
}

ProcessResult Workbench::run(const Strings& arguments, const Variables& environment) const {
    ProcessOptions options{.environment = environment, .directory = path()};
    options.environment.insert(environment_.begin(), environment_.end());
    return run_process(arguments, options);
}

fs::path Workbench::path(const fs::path& relative) const {
    return relative.empty() ? root() / "project" : root() / "project" / relative;
}

}  // namespace ingot::test
