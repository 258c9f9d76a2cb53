// What assembly does for a machine, with a kernel and an initramfs-tools that only look the part.

#include "end_to_end/host_parts.hpp"

namespace ingot::test {
namespace {

const std::string fixture_modules = "/usr/lib/modules/6.1.0-9/";

class Hosts : public ImageTest {
protected:
    static Deb kernel() {
        return {.name = "kernel",
                .fields = {{"Depends", "initramfs-tools"}},
                .scripts = {{"postinst", "update-initramfs -c -k 6.1.0-9"}},
                .files = {
                    {.path = "/boot/vmlinuz-6.1.0-9", .text = "kernel"},
                    {.path = fixture_modules + "kernel/nvme-core.ko", .text = "own"},
                    {.path = fixture_modules + "kernel/nvidiafb.ko", .text = "own"},
                    {.path = fixture_modules + "modules.builtin", .text = "kernel/fs/ext4.ko\n"}}};
    }

    static Deb initramfs_tools() {
        return {.name = "initramfs-tools",
                .files = {{.path = "/etc/initramfs-tools/modules", .text = "# none\n"},
                          stand_in("/usr/sbin/update-initramfs",
                                   "mkinitramfs -o \"/boot/initrd.img-$3\" \"$3\""),
                          stand_in("/usr/sbin/mkinitramfs",
                                   "echo run >>/var/runs\n"
                                   "find /etc/initramfs-tools/modules /etc/modprobe.d /etc/site "
                                   "-type f -exec cat {} + >\"$2\" || true")}};
    }

    void make_key(const std::string& file, const std::string& kind = "rsa:2048") {
        succeeded(bench.run({"openssl", "req", "-x509", "-newkey", kind, "-nodes", "-subj",
                             "/CN=Site modules", "-keyout", file, "-out", file}));
    }

    void use_key(const std::string& file) {
        write_file(bench.root() / "settings.toml",
                   "secrets.mok.file = " + to_inline_toml(bench.path(file).string()));
    }
};

TEST_F(Hosts, TheInitramfsIsMadeOnceFromTheFinishedImage) {
    const std::string initramfs = "/boot/initrd.img-6.1.0-9";
    install({kernel(), initramfs_tools()}, R"(boot.initrd-modules = ["nvme_core", "ext4"]
        state = ["/etc/site/secret"]
        files."/etc/site/file".text = "from files\n"
        hooks.a.run = "echo from a hook >/etc/site/hook; echo private >/etc/site/secret")");
    build();
    EXPECT_EQ(text("/var/runs"), "run\n");
    EXPECT_THAT(
        split_lines(text(initramfs)),
        testing::UnorderedElementsAre("# none", "nvme_core", "ext4", "from files", "from a hook"));
    EXPECT_EQ(text("/usr/local/sbin/mkinitramfs"), "absent");
    EXPECT_THAT(ingot({"build", "--timings"}), Not(HasSubstr("initramfs")));

    const std::string packages = "apt.packages = ['kernel']\n";
    bench.manifest(packages + "files.'" + initramfs + "'.text = 'mine'");
    build();
    EXPECT_EQ(text(initramfs), "mine");
    bench.manifest(packages + "boot.initrd-modules = ['nvme-cor']");
    EXPECT_THAT(refusal(2), AllOf(HasSubstr("ingot.toml:4"), HasSubstr("no module `nvme-cor`"),
                                  HasSubstr("`nvme_core`?")));
    bench.manifest("boot.initrd-modules = ['nvme']");
    EXPECT_THAT(refusal(2), HasSubstr("needs a kernel and initramfs-tools"));
}

TEST_F(Hosts, NouveauIsBlockedBesideNvidiasModuleUnlessFilesSayOtherwise) {
    const Deb driver{.name = "driver",
                     .files = {{.path = fixture_modules + "updates/nvidia-current-uvm.ko.xz"}}};
    install({kernel(), initramfs_tools(), driver});
    build();
    EXPECT_THAT(text("/boot/initrd.img-6.1.0-9"), HasSubstr("blacklist nouveau\n"));
    install({kernel(), initramfs_tools(), driver},
            "files.'/etc/modprobe.d/ingot-nouveau.conf' = false");
    build();
    EXPECT_THAT(text("/boot/initrd.img-6.1.0-9"), Not(HasSubstr("nouveau")));
}

TEST_F(Hosts, ServicesAreSetAndUnknownUnitsRefused) {
    const std::string etc = "/etc/systemd/system/";
    const std::string wants = etc + "multi-user.target.wants/";
    Deb systemd =
        fixture_systemd({unit_file("on.service"),
                         unit_file("off.service"),
                         unit_file("daily.timer"),
                         unit_file("each@.service"),
                         unit_file("static.service", ""),
                         unit_file("real.service"),
                         {.path = "/usr/lib/systemd/system/alias.service", .link = "real.service"},
                         {.path = "/usr/sbin/sshd"}});
    systemd.scripts["postinst"] = "systemctl --root=/ enable off; systemctl --root=/ mask on";
    install({systemd}, R"([services]
        on = "enabled"
        off = "disabled"
        alias = "enabled"
        own = "enabled"
        static = "enabled"
        "each@a" = "enabled"
        "daily.timer" = "masked"
        [files]
        "/etc/systemd/system/own.service".text = "[Install]\nWantedBy=multi-user.target\n")");
    EXPECT_THAT(refusal(0), HasSubstr("static.service has no [Install] section"));
    build();
    for (const char* unit : {"on", "real", "own", "each@a"}) {
        EXPECT_THAT(attributes(wants + unit + ".service"), HasSubstr("link")) << unit;
    }
    EXPECT_THAT(attributes("/etc/systemd/system/basic.target.wants/ingot-ssh-keys.service"),
                HasSubstr("link"));
    EXPECT_EQ(attributes(wants + "off.service"), "absent");
    EXPECT_EQ(attributes(etc + "on.service"), "absent");
    EXPECT_EQ(attributes(etc + "daily.timer"), "link 777 0:0 -> /dev/null");

    const std::string packages = "apt.packages = ['systemd']\n";
    bench.manifest(packages + "services.offf = 'masked'");
    EXPECT_THAT(refusal(2), AllOf(HasSubstr("ingot.toml:4"), HasSubstr("no unit `offf.service`"),
                                  HasSubstr("`off.service`?")));
    bench.manifest(packages + "services = { alias = 'masked', real = 'enabled' }");
    EXPECT_THAT(refusal(2), HasSubstr("another state"));
    bench.manifest("services.on = 'enabled'");
    EXPECT_THAT(refusal(2), HasSubstr("needs systemd"));
}

TEST_F(Hosts, SshKeysAreTheUsersAlone) {
    bench.manifest(R"(users.ops = { uid = 2000, ssh-keys = ["ssh-ed25519 AAAA it's $HOME"] })");
    build();
    EXPECT_EQ(attributes("/home/ops/.ssh"), "dir 700 2000:2000");
    EXPECT_EQ(attributes("/home/ops/.ssh/authorized_keys"), "file 600 2000:2000");
    EXPECT_EQ(text("/home/ops/.ssh/authorized_keys"), "ssh-ed25519 AAAA it's $HOME\n");
    bench.manifest("users.a = { uid = 9, home = '/nonexistent', ssh-keys = ['ssh-rsa AAAA'] }");
    EXPECT_THAT(refusal(2), HasSubstr("but no home"));
}

TEST_F(Hosts, ModulesAreSignedTheSameEachTimeAndTheKeyGoesNowhere) {
    const std::string module = module_bytes("1.0");
    const std::string updates = fixture_modules + "updates/";
    const Deb driver{
        .name = "driver",
        .files = {{.path = updates + "a.ko", .text = module},
                  {.path = updates + "b.ko.xz", .text = compress(module, Compression::xz)},
                  {.path = updates + "c.ko.zst", .text = compress(module, Compression::zst)},
                  {.path = updates + "d.ko", .text = "x~Module signature appended~\n"},
                  {.path = "/var/lib/dkms/a/1/6.1.0-9/x86_64/module/a.ko", .text = module}}};
    install({kernel(), initramfs_tools(), driver,
             host_programs("packers", {"/usr/bin/xz", "/usr/bin/zstd"})},
            "boot.sign = 'mok'");
    EXPECT_THAT(refusal(2), HasSubstr("no secret `mok`"));
    make_key("key.pem");
    use_key("key.pem");
    const std::string said = refusal(0, {"build", "-v", "--format", "chroot,tar"});
    image = list_tar(output("rootfs.tar"));
    for (const char* name : {"a.ko", "b.ko.xz", "c.ko.zst"}) {
        EXPECT_EQ(output_of({"/sbin/modinfo", "-F", "signer", output("rootfs" + updates + name)}),
                  "Site modules\n");
    }
    const std::string whole = text(updates + "a.ko");
    EXPECT_THAT(output_of({"zstd", "-lv", output("rootfs" + updates + "c.ko.zst")}),
                testing::ContainsRegex(fmt::format("Decompressed Size: .*[ (]{} B", whole.size())));
    EXPECT_EQ(text("/var/lib/dkms/a/1/6.1.0-9/x86_64/module/a.ko"), whole);
    EXPECT_EQ(text(updates + "d.ko"), driver.files[3].text);
    EXPECT_EQ(text(fixture_modules + "kernel/nvme-core.ko"), "own");
    write_file(bench.path("module"), module);
    write_file(bench.path("signature"),
               whole.substr(module.size(), whole.size() - module.size() - 40));
    succeeded(
        bench.run(split_words("openssl cms -verify -binary -inform DER -in signature -content "
                              "module -certfile key.pem -CAfile key.pem -out /dev/null")));
    EXPECT_THAT(read_file(bench.path("ingot.lock")),
                HasSubstr(image.at("/usr/share/ingot/module-signer.der").sha256));

    const std::string piece = split_lines(read_file(bench.path("key.pem"))).at(10);
    EXPECT_THAT(said, Not(HasSubstr(piece)));
    EXPECT_EQ(bench.run({"grep", "-rlF", "--", piece, bench.root()}).output,
              bench.path("key.pem").native() + "\n");
    ingot(
        {"build", "--locked", "--store", bench.root() / "other", "--format", "tar", "-o", "again"});
    EXPECT_EQ(Digest::of_file(bench.path("again/rootfs.tar")),
              Digest::of_file(output("rootfs.tar")));

    make_key("other.pem");
    use_key("other.pem");
    EXPECT_THAT(refusal(2), HasSubstr("but the lock has"));
    write_file(bench.root() / "settings.toml", "");
    ingot({"lock", "--check"});
    bench.manifest("apt.packages = ['driver', 'initramfs-tools', 'kernel', 'packers']");
    EXPECT_THAT(refusal(1, {"build", "--locked"}), HasSubstr("boot.sign"));
}

TEST_F(Hosts, AKeyThatCannotSignIsRefused) {
    bench.manifest("boot.sign = 'mok'");
    make_key("a.pem");
    make_key("b.pem");
    make_key("edwards.pem", "ed25519");
    const auto halves = [&](const char* file) {
        const std::string pem = read_file(bench.path(file));
        const std::size_t cut = pem.find("-----BEGIN CERTIFICATE");
        return std::pair(pem.substr(0, cut), pem.substr(cut));
    };
    write_file(bench.path("key.pem"), halves("a.pem").first);
    write_file(bench.path("certificate.pem"), halves("a.pem").second);
    write_file(bench.path("mixed.pem"), halves("a.pem").first + halves("b.pem").second);
    for (const auto& [file, problem] : Table{{"absent.pem", "cannot be read"},
                                             {"certificate.pem", "no unencrypted private key"},
                                             {"edwards.pem", "no RSA key"},
                                             {"key.pem", "no certificate"},
                                             {"mixed.pem", "another key"}}) {
        use_key(file);
        EXPECT_THAT(refusal(2, {"lock"}), HasSubstr(problem));
    }
}

TEST_F(Recipe, NobleH100Node) {
    const std::string modules = "/usr/lib/modules/6.8.0-90-generic/";
    const auto with_unit = [](const std::string& name, const std::string& version,
                              const std::string& unit) {
        return package(name, version, "", {unit_file(unit + ".service")});
    };
    ubuntu("noble",
           {package("linux-image-generic", "6.8.0-90.91", "",
                    {{.path = "/boot/vmlinuz-6.8.0-90-generic"},
                     {.path = modules + "kernel/nvme.ko.zst"},
                     {.path = modules + "kernel/mlx5_core.ko.zst"}}),
            package("initramfs-tools", "0.142", "",
                    {{.path = "/etc/initramfs-tools/"},
                     stand_in("/usr/sbin/update-initramfs",
                              "cp /etc/initramfs-tools/modules \"/boot/initrd.img-$3\"")}),
            fixture_systemd({unit_file("systemd-networkd.service"), unit_file("apt-daily.timer"),
                             unit_file("apt-daily-upgrade.timer")}),
            package("systemd-sysv", "255", "systemd"), package("udev", "255", "kmod"),
            package("kmod", "31", "",
                    {stand_in("/usr/sbin/modinfo", "cat /lib/modules/$2/updates/dkms/$5.ko")}),
            with_unit("systemd-resolved", "255", "systemd-resolved"),
            with_unit("openssh-server", "9.6", "ssh"), with_unit("munge", "0.5.15", "munge"),
            with_unit("slurmd", "23.11.4-1.2ubuntu5", "slurmd")},
           "linux-headers-generic dbus busybox zstd e2fsprogs libnss-myhostname netbase iproute2 "
           "polkitd sudo pciutils chrony tzdata auditd nfs-common shim-signed "
           "grub-efi-amd64-signed containerd dkms build-essential debhelper devscripts fakeroot "
           "pkg-config");
    std::vector<Deb> debs = {
        package("nvidia-container-toolkit", "1.18.0-1", "",
                {stand_in("/usr/bin/nvidia-ctk", "echo \"$@\" >/etc/configured")}),
        with_unit("datacenter-gpu-manager-4-cuda13", "1:4.4.2-1", "nvidia-dcgm")};
    for (const std::string driver : {"580.126.20", "590.48.01"}) {
        debs.push_back(package("nvidia-open", driver + "-1ubuntu1", "nvidia-persistenced",
                               {{.path = modules + "updates/dkms/nvidia.ko", .text = driver}}));
        debs.push_back(
            with_unit("nvidia-persistenced", driver + "-1ubuntu1", "nvidia-persistenced"));
        debs.push_back(with_unit("nvidia-fabricmanager", driver + "-1", "nvidia-fabricmanager"));
    }
    publish_nvidia("cuda/repos/ubuntu2404/x86_64", "3bf863cc.pub", key("cuda"),
                   Suite::Signature::both, debs);
    // The Open Build Service writes a flat repository, and its Date as asctime does.
    publish(served("k8s/core:/stable:/v1.35/deb"),
            {.name = "./",
             .debs = {with_unit("kubelet", "1.35.0-1.1", "kubelet"),
                      package("kubeadm", "1.35.0-1.1"), package("cri-tools", "1.35.0-1.1")},
             .signers = {key("kubernetes")},
             .fields = {{"Date", "Wed Dec 17 19:05:09 2025"}}});
    write_file(served("k8s/core:/stable:/v1.37/deb/Release.key"), key("kubernetes").armoured);
    const std::string doca = "mellanox/public/repo/doca/3.2.1/ubuntu24.04/x86_64";
    publish(served(doca),
            {.name = "./", .debs = {package("doca-ofed", "3.2.1")}, .signers = {key("doca")}});
    write_file(served(doca) / "GPG-KEY-Mellanox.pub", key("doca").armoured);
    write_file(served("github.com/NVIDIA/enroot/releases/download/v3.5.0/enroot_3.5.0-1_amd64.deb"),
               package("enroot", "3.5.0-1").bytes());
    const std::string folder = "gdrcopy-2.5.1/packages/";
    write_file(
        served("github.com/NVIDIA/gdrcopy/archive/refs/tags/v2.5.1.tar.gz"),
        compress(
            tar_bytes({{folder + "build-deb-packages.sh", "#!/bin/sh\n", 0755},
                       {folder + "gdrdrv-dkms_2.5.1.deb", package("gdrdrv-dkms", "2.5.1").bytes()},
                       {folder + "libgdrapi_2.5.1.deb", package("libgdrapi", "2.5.1").bytes()}}),
            Compression::gz));
    write_file(bench.root() / "settings.toml",
               fmt::format("[mirrors]\n'https://pkgs.k8s.io' = "
                           "'{0}/k8s'\n'https://linux.mellanox.com' = '{0}/mellanox'",
                           bench.server().url()));

    // The fixtures cannot boot.
    overrides = "formats = ['chroot']\ntests = { booted = false, fabric = false }";
    ASSERT_NO_FATAL_FAILURE(build_recipe("ubuntu-24.04-h100-node"));
    expect_locked({{"nvidia-open", "580.126.20-1ubuntu1 from cuda"},
                   {"nvidia-fabricmanager", "580.126.20-1 from cuda"},
                   {"doca-ofed", "3.2.1 from doca"},
                   {"kubelet", "1.35.0-1.1 from kubernetes"}});
    const std::string wants = "/etc/systemd/system/multi-user.target.wants/";
    expect_paths({{"/etc/modprobe.d/ingot-nouveau.conf", "file"},
                  {"/etc/systemd/system/apt-daily.timer", "/dev/null"},
                  {wants + "kubelet.service", "absent"}});
    EXPECT_THAT(attributes(wants + "nvidia-fabricmanager.service"), HasSubstr("link"));
    EXPECT_THAT(text("/boot/initrd.img-6.8.0-90-generic"), HasSubstr("mlx5_core\n"));
    EXPECT_THAT(text("/etc/passwd"), HasSubstr("slurm:*:64030:"));
    expect_tests({{"module", "passed"}});
}

}  // namespace
}  // namespace ingot::test
