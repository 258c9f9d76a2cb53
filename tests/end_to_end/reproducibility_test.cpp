#include <unistd.h>

#include "end_to_end/image_test.hpp"

namespace ingot::test {
namespace {

/// A locked project that uses every kind of step, and records what it can learn of its host.
class Reproducibility : public ImageTest {
protected:
    Reproducibility() {
        write_file(bench.path("overlay/etc/ő b"), "overlay");
        write_file(bench.path("parts/a.conf"), "a");
        write_file(bench.path("parts/B.conf"), "b");
        const std::string facts =
            "hostname; uname -a; umask; id; pwd; env | sort; date +%Z; ls -a / /opt; "
            "stat -c '%n %a %u:%g' / /opt /opt/* /etc /usr/bin/ping /tmp; cat /etc/resolv.conf || "
            ":";
        install(
            {{.name = "app",
              .scripts = {{"postinst",
                           "setcap cap_net_raw+ep /usr/bin/ping; mkdir /opt/made; "
                           "chown app:adm /opt/made; ln /opt/large /opt/made/large; (" +
                               facts + ") >/by-script"}},
              .files = {{.path = "/usr/bin/ping", .text = "ping", .mode = 0755},
                        {.path = "/opt/kő", .text = "owned", .mode = 02750, .uid = 33, .gid = 34},
                        {.path = "/opt/private/", .mode = 0700, .uid = 33},
                        {.path = "/opt/private/key", .text = "key", .mode = 0400, .uid = 33},
                        {.path = "/opt/large", .text = std::string(3'000'000, 'x')}}}},
            R"(formats = ["chroot", "tar", "oci", "docker"]
users.app.uid = 1000
env.WORD = "hello"
files."/".from = "overlay/"
files."/etc/parts/".from = "parts/*.conf"
hooks.append.run = "echo edited in place >>/by-script"
hooks.facts.run = """()" +
                facts + R"() >/by-hook""")");
        ingot({"lock"});
    }

    /// The checksums after a shell command, in which "$0" is the program, builds into `out`.
    std::string sums_after(const std::string& command) {
        succeeded(bench.run({"sh", "-ec", command, bench.program()}));
        return read_file(bench.path("out/SHA256SUMS")) + read_file(bench.path("out/rootfs.mtree"));
    }
};

TEST_F(Reproducibility, HoldsWhateverTheHostIsLike) {
    const std::string first = sums_after(R"(LC_ALL=C TZ=UTC "$0" build -o out --jobs 1)");
    ASSERT_THAT(first, AllOf(HasSubstr(" image.tar\n"), HasSubstr(" oci/index.json\n"),
                             HasSubstr(" rootfs.tar\n"), HasSubstr("./by-hook ")));
    const std::map<std::string, std::string> others = {
        {"a warm store", R"("$0" build -o out)"},
        {"a workspace on disk", R"(INGOT_WORKSPACE=disk "$0" build -o out --store ../disk)"},
        {"umask, zone, locale, clock and jobs",
         R"(umask 077; LC_ALL=C.UTF-8 TZ=Asia/Tokyo DONT_FAKE_MONOTONIC=1 \
            faketime '+400 days' "$0" build -o out --jobs 7 --store ../later)"},
        {"the directory",
         R"(there="../a b,c:d [e]"; cp -r . "$there"; chmod -R go= "$there"; cd "$there"
            "$0" build "$PWD/ingot.toml" -o ../project/out --store store)"},
        {"the host's name and kernel", join(as_root({R"(unshare --uts sh -ec 'hostname elsewhere
            setarch --uname-2.6 "$0" build -o out --store ../elsewhere' "$0")"}),
                                            " ")}};
    for (const auto& [difference, command] : others) {
        ingot({"clean", "-o", "out"});
        EXPECT_EQ(sums_after(command), first) << difference;
    }
}

TEST_F(Reproducibility, HoldsForAnOrdinaryUser) {
    const std::string by_root =
        sums_after(join(as_root({R"("$0" build -o out --store ../by-root)"}), " "));
    ingot({"clean", "-o", "out"});
    if (!bench.hand_to_ordinary_user()) GTEST_SKIP() << "the host has no /etc/subuid to cover";
    EXPECT_NE(succeeded(bench.run({"id", "-u"})), "0\n");
    for (const char* store : {"cold", "warm"}) {
        EXPECT_EQ(sums_after(R"("$0" build -o out)"), by_root) << store;
    }
    succeeded(bench.run({"unshare", "--map-auto", "-r", "tar", "--xattrs", "--numeric-owner", "-C",
                         "out/rootfs", "-cf", "seen.tar", "."}));
    EXPECT_THAT(
        differences(list_tar(bench.path("seen.tar")), list_tar(bench.path("out/rootfs.tar"))),
        IsEmpty());
    EXPECT_EQ(ingot({"run", "--user", "app", "--", "id", "-u"}), "1000\n");
    ingot({"clean", "-o", "out"});
    EXPECT_FALSE(fs::exists(bench.path("out")));
}

using OrdinaryUser = ImageTest;

TEST_F(OrdinaryUser, WithoutSubordinateIdsIsToldTheFix) {
    bench.manifest();
    if (!bench.hand_to_ordinary_user(Workbench::Ids::none)) {
        GTEST_SKIP() << "only root can make a user that has no subordinate ids";
    }
    EXPECT_THAT(refusal(3), AllOf(HasSubstr("/etc/subuid gives builder 0 subordinate ids"),
                                  HasSubstr("usermod --add-subuids")));
    EXPECT_FALSE(fs::exists(output()));
}

TEST_F(OrdinaryUser, GetsAHugeUserIdOrAClearRefusal) {
    bench.manifest("users.ad.uid = 1500000000");
    if (!bench.hand_to_ordinary_user()) GTEST_SKIP() << "the host has no /etc/subuid to cover";
    ingot({"build", "-f", "tar"});
    EXPECT_EQ(list_tar(output("rootfs.tar"))["/home/ad"].uid, 1'500'000'000U);
    EXPECT_THAT(refusal(3, {"build", "-f", "chroot"}),
                AllOf(HasSubstr("/home/ad"), HasSubstr("1500000000")));
    EXPECT_FALSE(fs::exists(output("rootfs")));
}

}  // namespace
}  // namespace ingot::test
