#include "end_to_end/debian_test.hpp"

#include "model/lock/lock_file.hpp"
#include "store/store.hpp"
#include "support/deb.hpp"
#include "support/repository.hpp"
#include "support/server.hpp"

namespace ingot::test {
namespace {

const std::string health_check = "dpkg --audit; dpkg --verify; apt-get -qq check";

TEST_F(Debian, JavaAndManualsAreReproducible) {
    write_manifest({"default-jre-headless", "man-db", "openssh-server"});
    expect_reproducible();
    EXPECT_THAT(shell("keytool -list -cacerts -storepass changeit"), HasSubstr("trustedCertEntry"));
}

TEST_F(Debian, AnswersAndEnvironmentReachThoseWhoReadThem) {
    write_manifest({"tzdata", "openssh-server", "systemd"}, R"(
        base = "debian:12"
        apt.debconf = { "tzdata/Areas" = "Europe", "tzdata/Zones/Europe" = "Paris" }
        env.WORDS = "it's \"$5\", 100%"
        env.LD_LIBRARY_PATH.append = ["/opt/lib"]
        users.ops.uid = 2000
        [files."/etc/systemd/system-generators/show"]
        mode = "0755"
        text = "#!/bin/sh\nprintenv WORDS LD_LIBRARY_PATH >/dev/shm/seen\n")");
    EXPECT_EQ(shell("readlink /etc/localtime"), "/usr/share/zoneinfo/Europe/Paris\n");
    const std::string expected = "it's \"$5\", 100%\n/opt/lib\n";
    EXPECT_EQ(shell("env -i sh -lc 'printenv WORDS LD_LIBRARY_PATH'"), expected);
    EXPECT_EQ(shell(R"(
        mkdir /run/sshd /home/ops/.ssh
        ssh-keygen -A >/dev/null
        ssh-keygen -q -N '' -t ed25519 -f /tmp/key
        cp /tmp/key.pub /home/ops/.ssh/authorized_keys
        env -i /usr/sbin/sshd
        ssh -q -i /tmp/key -o StrictHostKeyChecking=no -o ConnectionAttempts=10 ops@127.0.0.1 \
            printenv WORDS LD_LIBRARY_PATH)"),
              expected);
    // systemd gives generators the environment that it gives services. Its test mode refuses root,
    // and reads user.conf.d where the real one reads system.conf.d.
    const std::string systemd = R"(
        ln -s system.conf.d /etc/systemd/user.conf.d
        chown ops /run
        env -i setpriv --reuid ops /lib/systemd/systemd --test --system >/dev/null
        cat /dev/shm/seen)";
    EXPECT_EQ(
        ingot({"run", "--bind", "/sys/fs/cgroup:/sys/fs/cgroup:ro", "--", "sh", "-ec", systemd}),
        expected);
}

TEST_F(Debian, AptInstallsFromTheManifestsRepositories) {
    const SigningKey key = SigningKey::generate();
    fs::create_directory(path("served"));
    const Server server(path("served"));
    // This vendor's keyring package sets up its source again, with another path to the key.
    const std::string own_source =
        fmt::format("deb [signed-by=/usr/share/keyrings/v.gpg] {}/own/ /\n", server.url());
    const Deb keyring{.name = "keyring",
                      .files = {{.path = "/usr/share/keyrings/v.gpg", .text = key.binary},
                                {.path = "/etc/apt/sources.list.d/v.list", .text = own_source}}};
    publish(path("served/own"),
            {.name = "./", .debs = {keyring, {.name = "one"}}, .signers = {key}});
    publish(path("served/plain"),
            {.debs = {{.name = "two"}, {.name = "pinned"}, {.name = "pinned", .version = "2"}},
             .signers = {key}});
    write_file(path("key.asc"), key.armoured);
    write_manifest({"keyring", "pinned=1"}, fmt::format(R"(
        base = "debian:12"
        repos.debian.keep = false
        repos.debian-security.keep = false
        repos.own = {{ apt = "{0}/own", key = "key.asc" }}
        repos.plain = {{ apt = "{0}/plain", suite = "bookworm", key = "key.asc" }})",
                                                        server.url()));
    const std::string script = R"(
        (apt-get --error-on=any update && apt-get -y install one two && apt-get -y upgrade) >&2
        dpkg-query --show one pinned two)";
    EXPECT_EQ(ingot({"run", "--network", "--", "sh", "-ec", script}),
              "one\t1\npinned\t1\ntwo\t1\n");
}

TEST_F(Debian, AptOfDebian13TakesAKeyThatIsBoundBySha1) {
    const SigningKey key = SigningKey::generate_old();
    publish(path("served"), {.name = "./", .debs = {{.name = "one"}}, .signers = {key}});
    const Server server(path("served"));
    write_file(path("key.asc"), key.armoured);
    write_manifest({}, fmt::format(R"(
        base = "debian:13"
        repos.debian.keep = false
        repos.debian-security.keep = false
        repos.vendor = {{ apt = "{}", key = "key.asc" }})",
                                   server.url()));
    const std::string script = R"(
        apt-get --error-on=any update >&2 && echo taken
        rm -r /etc/crypto-policies /var/lib/apt/lists/*
        apt-get --error-on=any update >&2 || echo refused)";
    EXPECT_EQ(ingot({"run", "--network", "--", "sh", "-ec", script}), "taken\nrefused\n");
}

TEST_F(Debian, DISABLED_Debian11IsReproducible) {
    write_manifest({"python3"}, "base = 'debian:11'");
    expect_reproducible();
    EXPECT_THAT(shell(health_check + "; cat /etc/debian_version"), testing::StartsWith("11."));
}

TEST_F(Debian, DISABLED_Debian13IsReproducible) {
    write_manifest({"python3"}, "base = 'debian:13'");
    expect_reproducible();
    EXPECT_THAT(shell(health_check + "; cat /etc/debian_version"), testing::StartsWith("13."));
}

TEST_F(Debian, DISABLED_NvidiasModuleIsBuiltOnceForTheImagesKernel) {
    const std::string manifest =
        read_file(source_directory() / "manifests/debian-12-nvidia-driver.toml");
    write_file(path("ingot.toml"), manifest);
    expect_reproducible();
    EXPECT_THAT(shell(R"sh(
        kernel=$(ls /lib/modules)
        modinfo -k "$kernel" -F vermagic nvidia-current | grep -qF "$kernel "
        test -z "$(modinfo -k "$kernel" -F signer nvidia-current)$(find /var/lib/dkms -name 'mok.*')"
        modinfo -k "$kernel" -F version nvidia-current)sh"),
                testing::StartsWith("535."));

    // A new user makes dpkg install all but the essential set again.
    write_file(path("ingot.toml"), manifest + "[users.ops]\nuid = 2000\n");
    const std::string phases = ingot({"build", "--timings"});
    EXPECT_THAT(phases, HasSubstr("Installing wave 3"));
    EXPECT_THAT(phases, testing::Not(HasSubstr("Compiling kernel modules")));
}

// OFED's build leaves its headers in /usr/src/ofa_kernel, where other modules look without saying
// so.
TEST_F(Debian, DISABLED_DkmsModulesEqualThoseOfPlainDpkgAndAreCompiledOnce) {
    const auto stand_in = [&](const std::string& name, const std::string& depends,
                              const std::string& script) {
        const std::string folder = "/usr/src/" + name + "-1/";
        const std::string configuration = fmt::format(
            "PACKAGE_NAME={0}\nPACKAGE_VERSION=1\nBUILT_MODULE_NAME[0]={0}\nDEST_MODULE_LOCATION[0]"
            "=/updates\nSTRIP[0]=no\n"
            "AUTOINSTALL=yes\nCLEAN=true\nMAKE[0]='sh -e make.sh'\nPOST_BUILD=after.sh\n",
            name);
        write_file(
            path("debs/" + name + ".deb"),
            Deb{.name = name + "-dkms",
                .fields = {{"Depends", depends}},
                .scripts = {{"postinst",
                             fmt::format(
                                 "/usr/lib/dkms/common.postinst {0} 1 /usr/share/{0}-dkms '' $2",
                                 name)}},
                .files = {{folder + "dkms.conf", configuration},
                          {folder + "make.sh", "cat /usr/src/ofa_kernel/default/symbols make.sh >" +
                                                   name + ".ko || true"},
                          {folder + "after.sh", "#!/bin/sh\n" + script, 0755}}}
                .bytes());
        return fmt::format("{0}-dkms @ debs/{0}.deb", name);
    };
    const Strings tools = {"dkms", "linux-headers-cloud-amd64"};
    Strings packages = {
        "acpi-call-dkms", "bbswitch-dkms", stand_in("iser", "dkms, mlnx-ofed-kernel-dkms", ""),
        stand_in("mlnx-ofed-kernel", "dkms",
                 "cd /usr/src; mkdir -p ofa_kernel/x86_64; echo rdma >ofa_kernel/x86_64/symbols\n"
                 "update-alternatives --install /usr/src/ofa_kernel/default ofa_kernel_headers "
                 "/usr/src/ofa_kernel/x86_64 20")};
    packages.insert(packages.end(), tools.begin(), tools.end());
    const std::string listing = R"sh(
        cd /; find usr/src/ofa_kernel usr/lib/modules/*/updates var/lib/dkms/*/ etc/alternatives/ofa* ! -name make.log -printf '%p %y %l\n' | sort
        find usr/lib/modules/*/updates -type f | sort | xargs sha256sum; dkms status)sh";
    write_manifest(packages);
    const std::string ours = shell(listing);
    EXPECT_EQ(shell("head -1 /lib/modules/*/updates/dkms/iser.ko"), "rdma\n");
    packages.emplace_back("tree");
    write_manifest(packages);
    EXPECT_THAT(ingot({"build", "--timings"}), testing::Not(HasSubstr("Compiling kernel modules")));

    const LockedImage lock = read_lock(path("ingot.lock")).value().images.at(0);
    for (const std::string name : {"acpi-call-dkms", "bbswitch-dkms"})
        fs::copy_file(
            bucket_directory(store(), Bucket::downloads) / lock.find_package(name)->sha256.hex(),
            path("debs/" + name + ".deb"));
    write_manifest(tools);
    EXPECT_EQ(
        ours,
        ingot({"run", "--bind", path("debs").native() + ":/debs", "--", "sh", "-ec",
               "echo sign_file=/nonexistent >>/etc/dkms/framework.conf; dpkg -i /debs/*.deb >&2" +
                   listing}));
}

TEST_F(Debian, DISABLED_AProgramLinksAgainstNvidiasCudnnWheel) {
    output_of(
        {"pip", "download", "--no-deps", "--dest", path("wheel"), "nvidia-cudnn-cu13==9.14.0.64"});
    const std::string wheel = list_directory(path("wheel")).at(0);
    write_manifest({"gcc", "libc6-dev"}, fmt::format(R"(
        base = "debian:12"
        sources.cudnn.manual = "{}"
        [files]
        "/usr/local/include/".from = "source:cudnn/nvidia/cudnn/include/"
        "/usr/local/lib/".from = "source:cudnn/nvidia/cudnn/lib/libcudnn*"
        "/usr/local/lib/libcudnn.so".link = "libcudnn.so.9")",
                                                     wheel));
    ingot({"cache", "add", path("wheel") / wheel});
    ingot({"build"});
    EXPECT_EQ(shell(R"sh(
        cd /tmp
        echo 'size_t cudnnGetVersion(void);
              int main(void) { printf("%zu %d", cudnnGetVersion(), CUDNN_VERSION); }' >v.c
        gcc -include stdio.h -include cudnn_version.h -o v v.c -lcudnn
        ./v)sh"),
              "91400 91400");
}

TEST_F(Debian, DISABLED_NvccCompilesAndLinksAKernel) {
    fs::copy_file(source_directory() / "manifests/debian-12-cuda.toml", path("ingot.toml"));
    ingot({"build"});
    const std::string script = R"(
        cd /tmp
        echo '__global__ void twice(int* x) { *x *= 2; } int main() { twice<<<1, 1>>>(0); }' >k.cu
        "$CUDA_HOME/bin/nvcc" -arch=sm_80 -o k k.cu
        cuobjdump --list-elf k)";
    EXPECT_THAT(shell(script), HasSubstr("sm_80"));
}

TEST_F(Debian, AnAuditLooksForAStagesUpdatesInItsOwnRelease) {
    write_manifest({},
                   "base = 'debian:13'\nfiles.'/a'.from = 'stage:old/a'\nstages.old = { base = "
                   "'debian:12', run = 'true' }");
    ingot({"lock"});
    write_file(path("osv/none.json"), R"({"id": "TEST-1", "modified": "2026-01-01T00:00:00Z"})");
    const std::string report =
        ingot({"audit", "--osv", "osv", "--json"}, {"sh", "-c", "\"$@\" || true", "sh"});
    EXPECT_THAT(report, HasSubstr("\"findings\""));
    EXPECT_THAT(report, testing::Not(testing::ContainsRegex("\"id\": ?\"(gone|outdated)\"")));
}

}  // namespace
}  // namespace ingot::test
