#include "end_to_end/debian_test.hpp"

namespace ingot::test {
namespace {

TEST_F(Debian, DISABLED_Arm64RunsAndIsReproducible) {
    write_manifest({}, "base = 'debian:12'\narch = 'arm64'");
    expect_reproducible();
    EXPECT_EQ(shell(R"(
        dpkg --audit; dpkg --print-architecture; uname -m
        bash -c 'exec -a chosen sh -c "echo \$0"'
        find /etc /usr/bin /usr/libexec -name '*qemu*')"),
              "arm64\naarch64\nchosen\n");
}

TEST_F(Debian, DISABLED_Arm64LocksWheelsAndFetches) {
    write_manifest({}, R"(
        base = "debian:12"
        arch = "arm64"
        python.packages = ["markupsafe"]
        files."/etc/machine".from = "stage:note/machine"
        stages.note = { fetch = "uname -m >/deps/machine", run = "cp /deps/machine /out" })");
    EXPECT_THAT(shell("cat /etc/machine; python3 -c 'import markupsafe._speedups as s; print(s)'"),
                testing::ContainsRegex("^aarch64\n.*_speedups.*aarch64-linux-gnu.so"));
}

}  // namespace
}  // namespace ingot::test
