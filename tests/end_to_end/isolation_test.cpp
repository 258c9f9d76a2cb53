#include <fmt/core.h>

#include "end_to_end/image_test.hpp"

namespace ingot::test {
namespace {

/// Prints one line for each way out that is open, and then "done". {0} is the bench's folder.
constexpr const char* isolation_probe = R"sh((
    for root in "" /.. /proc/1/root /proc/1/cwd /proc/self/root/..; do
        cat "$root{0}/canary" && echo "read through $root"
        ls "$root{0}/store" && echo "listed the store through $root"
        echo changed >"$root{0}/canary" && echo "wrote through $root"
    done
    grep -as "{0}" /proc/[0-9]*/environ /proc/1/cmdline /proc/1/maps | cut -c1-30
    for fd in /proc/1/fd/* /proc/self/fd/*; do test -d "$fd" && echo "open folder $fd"; done
    test -w /proc/sys/kernel/core_pattern && echo "kernel settings"
    find /dev -type b
    cat /proc/keys
    ls /sys
    bounds=0x$(sed -n 's/^CapBnd:\t//p' /proc/self/status)
    for bit in 2 19 21 27; do test $((bounds >> bit & 1)) = 0 || echo "capability $bit"; done
    echo done
) 2>/dev/null)sh";

using Isolation = ImageTest;

TEST_F(Isolation, ScriptsHooksAndStagesReachNeitherHostNorStore) {
    const std::string probe = fmt::format(fmt::runtime(isolation_probe), bench.root().native());
    write_file(bench.path("probe"), "set +e\n" + probe);
    install({{.name = "app", .scripts = {{"postinst", "set +e\n" + probe + " >/by-script"}}}},
            R"(files."/opt/".from = "stage:s/"
hooks.h = { inputs.probe = "probe", run = "sh probe >/by-hook" }
[stages.s]
inputs.probe = "probe"
cache = ["/cache"]
fetch = "sh probe >/deps/by-fetch"
run = "sh probe >/out/by-stage; cp /deps/by-fetch /out")");
    write_file(bench.root() / "canary", "untouched", 0666);
    ingot({"build", "--format", "tar", "--store", bench.store()});
    image = list_tar(output("rootfs.tar"));
    for (const char* path : {"/by-script", "/by-hook", "/opt/by-stage", "/opt/by-fetch"}) {
        EXPECT_EQ(text(path), "done\n") << path;
    }
    EXPECT_EQ(read_file(bench.root() / "canary"), "untouched");
    // Outside, the same lines do find the bench.
    const std::size_t start = probe.find("cat ");
    const std::string lines = probe.substr(start, probe.find("done") - start);
    EXPECT_THAT(bench.run({"sh", "-c", "root=\n" + lines}).output,
                HasSubstr("untouchedread through"));
}

}  // namespace
}  // namespace ingot::test
