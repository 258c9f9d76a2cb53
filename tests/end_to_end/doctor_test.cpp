#include <fmt/core.h>

#include "end_to_end/image_test.hpp"
#include "support/program.hpp"
#include "support/shared_data.hpp"

namespace ingot::test {
namespace {

/// A host whose nvidia-smi and driver libraries are stand-ins.
class GpuHost : public ImageTest {
protected:
    /// `capability` is empty for a driver that doesn't know that query.
    Variables with_gpu(const std::string& name, const std::string& driver,
                       const std::string& capability, const std::string& more = {}) {
        const fs::path folder = bench.root() / "driver" / driver;
        write_file(folder / "nvidia-smi",
                   fmt::format("#!/bin/sh\n[ $1 = -q ] || {{ echo {0}; test -n '{0}'; exit; }}\n"
                               "echo '<nvidia_smi_log><driver_version>{1}</driver_version><gpu>"
                               "<product_name>{2}</product_name>{3}</gpu></nvidia_smi_log>'",
                               capability, driver, name, more),
                   0755);
        write_file(folder / ("libcuda.so." + driver), "\177ELF\2 running");
        write_file(folder / "libcuda.so.390.1", "\177ELF\2 left over");
        write_file(folder / "32" / ("libcuda.so." + driver), "\177ELF\1 narrow");
        for (const fs::path& place : {folder, folder / "32"}) {
            fs::remove(place / "libcuda.so.1");
            fs::create_symlink("libcuda.so." + driver, place / "libcuda.so.1");
        }
        return {{"PATH", folder.native() + ":" + environment_variable("PATH")},
                {"LD_LIBRARY_PATH", fmt::format("{0}/32:{0}", folder.native())},
                {"CUDA_VISIBLE_DEVICES", "3"}};
    }

    Variables without_gpu() {
        write_file(bench.root() / "broken/nvidia-smi",
                   "#!/bin/sh\necho 'Driver/library version mismatch'; exit 18", 0755);
        return {{"PATH", (bench.root() / "broken:").native() + environment_variable("PATH")}};
    }
};

TEST_F(GpuHost, RunAndTestGetTheRunningDriverAlone) {
    bench.manifest(
        "env.LD_LIBRARY_PATH = '/usr/lib'\ntests.plain.run = '[ ! -e /usr/local/nvidia ]'\n"
        "tests.gpu = { needs = ['gpu'], run = 'nvidia-smi -q', expect = 'H100' }");
    const Variables host = with_gpu("NVIDIA H100 PCIe", "580.65.06", "9.0");
    EXPECT_EQ(ingot({"run", "--gpu", "--", "sh", "-c",
                     "echo $LD_LIBRARY_PATH $CUDA_VISIBLE_DEVICES; cd /usr/local/nvidia/lib64; "
                     "ls; cut -c7- libcuda.so.1; ! touch libcuda.so.1"},
                    host),
              "/usr/lib:/usr/local/nvidia/lib64 3\nlibcuda.so.1\nlibcuda.so.580.65.06\nrunning\n");
    EXPECT_THAT(ingot({"test", "--gpu"}, host), HasSubstr("2 passed, 0 failed, 0 not run"));
    EXPECT_THAT(ingot({"build"}, host), HasSubstr("test gpu not run"));

    const ProcessResult tested = bench.ingot({"test", "--gpu"}, without_gpu());
    EXPECT_EQ(tested.status, 1);
    EXPECT_THAT(tested.output, AllOf(HasSubstr("1 not run"), HasSubstr("version mismatch")));
    EXPECT_EQ(bench.ingot({"run", "--gpu", "--", "true"}, without_gpu()).status, 3);
}

TEST_F(GpuHost, DoctorJudgesALockAgainstTheGpus) {
    install({{.name = "cuda-cudart-12-4", .version = "12.4.127-1"}}, "target.gpus = ['H100']");
    ingot({"lock"});
    const auto doctor = [&](const Variables& host, int status) {
        const ProcessResult result = bench.ingot({"doctor", "ingot.lock"}, host);
        EXPECT_EQ(result.status, status) << result.output << result.errors;
        return result.output;
    };
    EXPECT_THAT(doctor(with_gpu("NVIDIA H100 PCIe", "580.65.06", "9.0"), 0),
                AllOf(HasSubstr("ok       sandbox"), HasSubstr("H100 PCIe, capability 9.0")));
    EXPECT_THAT(doctor(with_gpu("Tesla K80", "470.57.02", ""), 1),
                AllOf(HasSubstr("capability 3.7"), HasSubstr("gpu-too-old")));
    EXPECT_THAT(doctor(with_gpu("NVIDIA Unheard-of", "580.65.06", "8.6"), 0),
                HasSubstr("gpu-not-targeted"));
    EXPECT_THAT(doctor(with_gpu("NVIDIA H100 80GB HBM3", "580.65.06", "9.0",
                                "<fabric><state>In Progress</state></fabric>"),
                       1),
                HasSubstr("nvidia-fabricmanager"));
    EXPECT_THAT(doctor(without_gpu(), 1), HasSubstr("version mismatch"));
    EXPECT_THAT(ingot({"doctor"}, without_gpu()), HasSubstr("warning  gpu"));
}

TEST_F(GpuHost, DoctorNamesTheFixForMissingIdsAndTools) {
    const ProcessResult bare = bench.ingot({"doctor"}, {{"PATH", "/none"}});
    EXPECT_EQ(bare.status, 1);
    EXPECT_THAT(bare.output, HasSubstr("Install the gpgv package"));
    if (!bench.hand_to_ordinary_user(Workbench::Ids::none)) GTEST_SKIP() << "no ordinary user";
    const ProcessResult result = bench.ingot({"doctor"});
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.output, AllOf(HasSubstr("failed   id maps"), HasSubstr("usermod"),
                                     HasSubstr("failed   sandbox")));
}

TEST_F(GpuHost, DoctorReadsRealReportsOfEveryAge) {
    const fs::path folder = shared_data("nvidia-smi/xml");
    if (!fs::exists(folder)) GTEST_SKIP() << "../shared/data is absent";
    for (const auto& [file, expected] : std::map<std::string, std::string>{
             {"a100-sxm4-v12", "535.54.03, with CUDA 12.2.*capability 8.0, partitioned with MIG"},
             {"gtx-1070-ti", "unknown.*GTX 1070 Ti, capability 6.1"},
             {"quadro-p400", "418.43, with CUDA 10.1.*P400, capability 6.1"},
             {"rtx-3060-v12", "570.124.04, with CUDA 12.8.*capability 8.6"},
             {"rtx-3080-v13", "595.58.03, with CUDA 13.2.*capability 8.6"},
             {"rtx-3090-v12", "525.147.05, with CUDA 12.0.*capability 8.6"},
             {"tesla-t4", "515.105.01, with CUDA 11.7.*Tesla T4, capability 7.5"}}) {
        EXPECT_THAT(ingot({"doctor", "--nvidia-smi", folder / (file + ".xml")}),
                    testing::ContainsRegex(expected));
    }
    EXPECT_THAT(refusal(2, {"doctor", "--nvidia-smi", folder}), HasSubstr("nvidia-smi -q -x"));
    EXPECT_THAT(refusal(2, {"doctor", "--nvidia-smi", folder / "../table-352.39.txt"}),
                HasSubstr("nvidia-smi -q -x"));
}

}  // namespace
}  // namespace ingot::test
