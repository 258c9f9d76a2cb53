#include "check/init/init.hpp"

#include <gmock/gmock.h>

#include <set>

#include "check/rules.hpp"
#include "model/lock/lock.hpp"
#include "model/manifest/project.hpp"
#include "support/snapshot.hpp"

namespace ingot {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// The manifest, or else the cause and the remedy.
std::string init_result(check::InitRequest request, std::string_view framework = {}) {
    try {
        check::read_framework(framework, request);
        return check::manifest_text(check::plan_stack(request, builtin_tables()));
    } catch (const InputError& error) {
        return std::string(error.what()) + ". " + error.remedy();
    }
}

/// One model, or else the capability, for each distinct row of properties.
Strings distinct_gpus(const Tables& tables) {
    Strings names;
    std::set<
        std::tuple<DottedVersion, DottedVersion, DottedVersion, GpuRow::Modules, bool, bool, bool>>
        seen;
    for (const auto* rows : {&tables.models, &tables.capabilities}) {
        for (const GpuRow& row : *rows) {
            if (seen.emplace(row.capability, row.first_driver, row.last_driver, row.modules,
                             row.data_center, row.nvswitch, row.nvlsm)
                    .second) {
                names.push_back(row.model.empty() ? row.capability.text() : row.model);
            }
        }
    }
    return names;
}

/// Every framework and version in the tables, and none; for a container and for a host.
std::vector<check::InitRequest> all_init_requests(const Tables& tables) {
    std::vector<check::InitRequest> requests;
    for (const char* framework : {"", "tensorflow", "torch", "jax"}) {
        std::set<DottedVersion> versions = {DottedVersion()};
        for (const check::FrameworkBuild& offer :
             check::framework_builds({.framework = framework}, tables)) {
            versions.insert(offer.version);
        }
        for (const DottedVersion& version : versions) {
            for (const bool host : {false, true}) {
                requests.push_back({.framework = framework, .version = version, .host = host});
            }
        }
    }
    return requests;
}

/// The apt packages whose versions the manifest states, as far as it states them.
LockedImage lock_of_pins(const Manifest& manifest) {
    LockedImage lock{.arch = manifest.arch,
                     .distribution = manifest.base.distribution,
                     .codename = manifest.base.codename};
    const auto add = [&](const std::string& name, const std::string& version) {
        lock.packages.push_back({.name = name, .version = version});
    };
    std::string cuda;
    for (const PackageRequest& package : manifest.apt.packages) {
        if (package.rules.empty()) continue;
        const std::string version = replace_all(package.rules.front().version, ".*", "");
        add(package.name, version);
        if (package.name.starts_with("libcudnn")) cuda = version.substr(version.find("cuda") + 4);
    }
    // Every set of NVIDIA's CUDA packages depends on the runtime of its release.
    if (!cuda.empty()) add("cuda-cudart-" + replace_all(cuda, ".", "-"), cuda);
    std::ranges::sort(lock.packages, {}, &LockedPackage::name);
    return lock;
}

void expect_no_errors(const fs::path& path, const std::string& text) {
    write_file(path, text);
    const Manifest manifest = load_project(path).images.at(0);
    const LockedImage lock = lock_of_pins(manifest);
    constexpr std::int64_t start_of_2027 = 1798761600;
    for (const check::Findings& findings :
         {check::version_findings(manifest, lock),
          check::manifest_findings(manifest, lock, start_of_2027)}) {
        for (const check::Finding& finding : findings) {
            EXPECT_NE(finding.level, check::Finding::Level::error)
                << finding.id << ": " << finding.reason << '\n'
                << text;
        }
    }
}

/// Tries every `stride`th pair of a GPU and a request.
void sweep_init(const Strings& gpus, std::size_t stride) {
    const Tables& tables = builtin_tables();
    const TemporaryDirectory folder;
    const std::vector<check::InitRequest> requests = all_init_requests(tables);
    std::size_t written = 0, refused = 0;
    for (std::size_t pair = 0; pair < gpus.size() * requests.size(); pair += stride) {
        check::InitRequest request = requests[pair % requests.size()];
        request.gpus = {gpus[pair / requests.size()]};
        std::string text;
        try {
            text = check::manifest_text(check::plan_stack(request, tables));
        } catch (const InputError& error) {
            EXPECT_THAT(error.what(), testing::ContainsRegex("tensorflow|torch|jax|driver"));
            EXPECT_THAT(error.remedy(), HasSubstr("`--"));
            ++refused;
            continue;
        }
        expect_no_errors(folder.path() / "ingot.toml", text);
        ++written;
    }
    testing::Test::RecordProperty("written", static_cast<int>(written));
    testing::Test::RecordProperty("refused", static_cast<int>(refused));
    EXPECT_GT(written, refused / 2);
}

TEST(Init, WritesWhatPassesCheckForASampleOfRequests) {
    sweep_init(distinct_gpus(builtin_tables()), 97);
}

TEST(Init, DISABLED_WritesWhatPassesCheckForEveryKindOfGpuAndEveryFramework) {
    sweep_init(distinct_gpus(builtin_tables()), 1);
}

TEST(Init, ChoosesABaseWithTheFrameworksPythonAndTheOldestDriver) {
    EXPECT_THAT(init_result({.gpus = {"h100"}}, "TensorFlow == 2.16"),
                AllOf(HasSubstr("base = \"debian:12\""), HasSubstr("driver = \"545\""),
                      HasSubstr("tensorflow[and-cuda]==2.16.*"), HasSubstr("[tests.on-gpu]")));
    EXPECT_THAT(init_result({.gpus = {"h100"}}, "tensorflow==2.22"), HasSubstr("\"numpy<2.6\""));
    EXPECT_THAT(init_result({.gpus = {"P100"}}, "tensorflow==1.13"),
                AllOf(HasSubstr("ubuntu:18.04"), HasSubstr("tensorflow-gpu==1.13.*"),
                      HasSubstr("libcudnn7=7.4.*+cuda{{cuda}}"), HasSubstr("nvidia-ml")));
    EXPECT_THAT(init_result({}), AllOf(HasSubstr("base = "), Not(HasSubstr("gpu"))));
}

TEST(Init, OffersAnArmMachineOnlyWheelsThatUseItsGpu) {
    EXPECT_THAT(init_result({.gpus = {"GH200"}}, "torch"), HasSubstr("arch = \"arm64\""));
    EXPECT_THAT(init_result({.gpus = {"GH200"}}, "torch==2.10"),
                AllOf(HasSubstr("no GPU wheel for arm64"), HasSubstr("torch==2.11")));
    EXPECT_THAT(init_result({.gpus = {"GH200"}}, "tensorflow"),
                HasSubstr("no GPU wheel for arm64"));
}

TEST(Init, KeepsToBuildsThatSupportOlderGpusAndDrivers) {
    EXPECT_THAT(init_result({.gpus = {"V100"}}, "pytorch==2.12"), HasSubstr("/whl/cu126"));
    EXPECT_THAT(init_result({.gpus = {"V100"}}, "tensorflow==2.21"), HasSubstr("cudnn-cu12<9.11"));
    EXPECT_THAT(init_result({.gpus = {"A100"}, .driver = DottedVersion("535")}, "jax==0.9"),
                HasSubstr("jax[cuda12]==0.9.*"));
}

TEST(Init, ChoosesAHostsModulesAndFabricManager) {
    EXPECT_THAT(init_result({.gpus = {"K80"}, .host = true}),
                AllOf(HasSubstr("nvidia-tesla-470-kernel-dkms"), HasSubstr("linux-headers-amd64")));
    EXPECT_THAT(init_result({.gpus = {"H100 SXM"}, .host = true}),
                AllOf(HasSubstr("-server-open"), HasSubstr("nvidia-fabricmanager-")));
    EXPECT_THAT(init_result({.gpus = {"H100 PCIe"}, .host = true}),
                AllOf(HasSubstr("base = "), Not(HasSubstr("fabric"))));
    EXPECT_THAT(init_result({.gpus = {"B200"}, .host = true}),
                AllOf(HasSubstr("\"nvidia-open\""), HasSubstr("nvlsm")));
}

TEST(Init, SaysWhyNotAndNamesTheNearestThatWorks) {
    const Strings refusals = {
        init_result({.gpus = {"K80"}}, "tensorflow==2.16"),
        init_result({.base = "debian:13"}, "tensorflow==2.16"),
        init_result({.gpus = {"T4"}, .driver = DottedVersion("470")}, "tensorflow==2.16"),
        init_result({.gpus = {"K80", "H100"}}),
        init_result({.gpus = {"V100", "B200"}, .host = true}),
        init_result({}, "torch==9.1"),
        init_result({}, "caffe"),
        init_result({}, "torch>=2")};
    EXPECT_THAT(refusals[0], AllOf(HasSubstr("K80"), HasSubstr("tensorflow==2.14`")));
    EXPECT_THAT(refusals[1], AllOf(HasSubstr("3.9 to 3.12"), HasSubstr("`--base debian:12`")));
    EXPECT_THAT(refusals[2], AllOf(HasSubstr("525.60.13"), HasSubstr("`--driver 545`")));
    EXPECT_THAT(refusals[3], HasSubstr("470"));
    test::expect_snapshot(join(refusals, "\n") + '\n');
}

}  // namespace
}  // namespace ingot
