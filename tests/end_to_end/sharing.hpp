#pragma once

#include <fmt/core.h>

#include "end_to_end/image_test.hpp"
#include "support/program.hpp"
#include "support/python.hpp"

namespace ingot::test {

/// A project whose upstream can be taken away.
class SharingTest : public ImageTest {
protected:
    /// One deb, an overlay, and a stage whose result holds `word`. `top` starts the manifest.
    void small_project(const std::string& word = "built", const std::string& top = {}) {
        bench.publish({{.name = "app", .files = {{"/usr/share/app", "app"}}}, {.name = "cc"}});
        write_file(bench.path("overlay/motd"), "hello");
        bench.manifest(fmt::format(R"({}
apt.packages = ['app']
files.'/etc/'.from = 'overlay/'
files.'/opt/'.from = 'stage:make/'
stages.make = {{ apt.packages = ['cc'], run = 'echo {} >/out/word' }})",
                                   top, word));
    }

    /// Every kind of locked file, and every way to name a file of the project.
    void full_project() {
        bench.publish({fixture_python(), {.name = "cc", .files = {{"/usr/share/cc", "cc"}}}});
        index.emplace(std::vector{Wheel{.name = "lib"}.file()});
        index->serve(bench);
        write_file(bench.repository() / "data.txt", "remote");
        write_file(bench.root() / "gated.txt", "gated");
        ingot({"cache", "add", bench.root() / "gated.txt"});
        write_file(bench.root() / "forge/code.c", "code");
        output_of({"sh", "-ec",
                   "git init -qb main; git add .; "
                   "git -c user.name=Test -c user.email=test@example.com commit -qm one"},
                  {.environment = {{"GIT_CONFIG_GLOBAL", "/dev/null"}},
                   .directory = bench.root() / "forge"});
        write_file(bench.root() / "common/all.toml", "include = ['env.toml']");
        write_file(bench.root() / "common/env.toml", "env.SITE = 'lab'");
        write_file(bench.path("requirements.txt"), "-r more.txt\n");
        write_file(bench.path("more.txt"), "lib\n");
        write_file(bench.path("vendor/local.txt"), "local");
        write_file(bench.path("hook.sh"), "cat note >/hooked\n");
        write_file(bench.path("notes/a b.txt"), "note");
        write_file(bench.path("unrelated"), "private");
        write_file(bench.path("overlay/tool"), "#!/bin/sh\n", 0755);
        fs::create_directory(bench.path("overlay/empty"));
        fs::create_symlink("/etc/hostname", bench.path("overlay/link"));
        bench.manifest(fmt::format(R"(python.requirements = ['requirements.txt']
hooks.note = {{ script = 'hook.sh', inputs.note = 'notes/*.txt' }}
[sources]
data.url = '{}/data.txt'
local.url = 'vendor/local.txt'
gated.manual = 'gated.txt'
code = {{ git = '../forge', rev = 'main' }}
[files]
'/srv/'.from = 'overlay/'
'/data'.from = 'source:data'
'/local'.from = 'source:local'
'/gated'.from = 'source:gated'
'/opt/'.from = 'stage:make/'
[stages.make]
apt.packages = ['cc']
inputs.src = 'source:code'
fetch = 'echo dep >/deps/dep'
run = 'cat src/code.c /deps/dep /usr/share/cc >/out/made')",
                                   bench.server().url()),
                       {"../common/all.toml"});
    }

    /// From here on, every request upstream fails.
    void lose_upstream() {
        index.reset();
        fs::remove_all(bench.repository());
        fs::remove_all(bench.root() / "forge");
        bench.server().forget_requests();
    }

    /// Builds `--locked` in a store and into a folder called `name`, and returns what it says.
    std::string build_as(const std::string& name, Strings flags = {}) {
        flags.insert(flags.begin(),
                     {"build", "--locked", "--store", bench.root() / (name + "-store"), "--output",
                      bench.root() / name});
        const ProcessResult result = bench.ingot(flags);
        succeeded(result);
        return result.errors;
    }

    static std::string records_in(const fs::path& folder) {
        return read_file(folder / "SHA256SUMS") + read_file(folder / "provenance.intoto.json");
    }
    [[nodiscard]] std::string records_of(const std::string& name) const {
        return records_in(bench.root() / name);
    }

    std::optional<PackageIndex> index;
};

}  // namespace ingot::test
