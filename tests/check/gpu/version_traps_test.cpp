// Stacks that go wrong, and their neighbours that work. Each case lists every warning and error.

#include "check/gpu/locked_stack.hpp"
#include "model/catalog/embedded.hpp"
#include "util/toml.hpp"

namespace ingot::test {
namespace {

struct VersionCase {
    std::string name;
    /// Every error and warning, sorted, and then any notes that must be there.
    std::string expected;
    LockedStack stack;
    /// Part of a reason or a remedy.
    std::string says;
};

void expect_cases(const std::vector<VersionCase>& cases) {
    const Value rules = embedded_toml("data/rules.toml");
    for (const VersionCase& each : cases) {
        const check::Findings findings = findings_of(each.stack);
        const std::string text = check::findings_text(findings);
        SCOPED_TRACE(each.name + "\n" + text);
        Strings expected = split_words(each.expected);
        EXPECT_THAT(finding_ids(findings, check::Finding::Level::note),
                    testing::IsSupersetOf(expected));
        std::erase_if(expected, [](const std::string& id) { return id.starts_with("N:"); });
        EXPECT_EQ(finding_ids(findings, check::Finding::Level::warning), expected);
        EXPECT_THAT(text, testing::HasSubstr(each.says));
        for (const check::Finding& finding : findings) {
            EXPECT_NE(rules.at("rules").find(finding.id), nullptr) << finding.id;
            if (finding.level == check::Finding::Level::note) continue;
            EXPECT_NE(finding.remedy, "") << finding.id;
        }
    }
}

std::string target_of(const std::string& gpu, const std::string& driver = {}) {
    return (gpu.empty() ? "" : "target.gpus = ['" + gpu + "']\n") +
           (driver.empty() ? "" : "target.driver = '" + driver + "'\n");
}

std::string asks(const std::string& package) {
    return "apt.packages = ['" + package + "']\n";
}

TEST(WheelStacks, AreJudgedAgainstOneAnotherAndTheSystem) {
    const std::string a100 = target_of("A100", "570");
    const std::string cuda12 = "nvidia-cuda-runtime-cu12=12.4.127 nvidia-nvjitlink-cu12=12.4.127 ";
    expect_cases({
        {"numpy 2", "E:numpy-abi", {a100, "", "torch=2.2.2+cu121 numpy=2.2.6"}, "numpy<2"},
        {"numpy 1", "", {a100, "", "torch=2.2.2+cu121 numpy=1.26.4"}},
        {"another CUDA",
         "E:extension-mismatch",
         {a100, "", "torch=2.1.0+cu118 torchvision=0.16.0+cu121"}},
        {"PyPI's CUDA", "E:extension-mismatch", {a100, "", "torch=2.1.0+cu118 torchvision=0.16.0"}},
        {"another torch",
         "E:extension-mismatch",
         {a100, "", "torch=2.8.0+cu128 flash-attn=2.7.4+cu12torch2.5"}},
        {"another ABI",
         "E:extension-mismatch",
         {a100, "", "torch=2.8.0+cu128 flash-attn=2.8.3+cu12torch2.8cxx11abifalse"}},
        {"another triton", "W:extension-mismatch", {a100, "", "torch=2.8.0+cu128 triton=3.2.0"}},
        {"unjudged", "N:unknown-version", {a100, "", "torch=2.8.0+cu128 vllm=0.11.0"}, "vllm"},
        {"ONNX Runtime",
         "E:missing-library",
         {a100, "", cuda12 + "onnxruntime-gpu=1.18.0"},
         "CUDA 11"},
        {"CuPy", "", {a100, "", cuda12 + "cupy-cuda12x=13.3.0"}},
        {"shadow",
         "E:shadowed-library",
         {a100 + "env.LD_LIBRARY_PATH = '/usr/local/cuda/lib64'", "libnvjitlink-12-1=12.1.105-1",
          cuda12 + "torch=2.5.1"}},
        {"the runtime's compat",
         "W:forward-compatibility",
         {target_of("RTX 4090", "550"),
          "cuda-cudart-12-8=12.8.90-1 cuda-compat-12-8=570.124.06-0ubuntu1"},
         "804"},
        {"CUDA through an extra",
         "",
         {a100 + "python.packages = ['jax==0.6.2', 'jax-cuda12-plugin[with-cuda]==0.6.2']"}},
        {"Lustre beside OFED",
         "W:rdma-mismatch",
         {"", "mlnx-ofed-kernel-dkms=25.07 lustre-client-modules-6.8.0-90-generic=2.15.6"}},
        {"no usable GPU",
         "E:gpu-too-old",
         {target_of("GRID K520"), "cuda-cudart-9-0=9.0.176-1 libcudnn7=7.1.4.18-1+cuda9.0",
          "tensorflow-gpu=1.8.0", "", "3.6"}},
    });
}

std::string by_hand(const std::string& file) {
    return "sources.cudnn.manual = '" + file + "'\n";
}

std::string google_wheel(const std::string& kind, const std::string& name,
                         const std::string& file) {
    return fmt::format(
        "python.packages = ['{} @ https://storage.googleapis.com/tensorflow/linux/{}/{}']\n", name,
        kind, file);
}

std::string from_source(const std::string& tensorflow, const std::string& cuda,
                        const std::string& cudnn) {
    return fmt::format(
        "include = ['ingot:tensorflow-wheel']\ntarget.cpu = 'x86-64'\nvars.tensorflow = '{}'\n"
        "vars.cuda = '{}'\nvars.cudnn = '{}'\n",
        tensorflow, cuda, cudnn);
}

TEST(VersionTraps, UbuntusCuda75WithTensorflow08) {
    const std::string file = "tensorflow-0.8.0-cp27-none-linux_x86_64.whl";
    const std::string cudnn = by_hand("cudnn-7.0-linux-x64-v4.0-prod.tgz");
    const std::string recipe = cudnn + google_wheel("gpu", "tensorflow", file);
    const std::string cuda = "nvidia-cuda-toolkit=7.5.18-0ubuntu1 libcudart7.5=7.5.18-0ubuntu1 ";
    const std::string driver = "nvidia-384=384.130-0ubuntu1 libcuda1-384=384.130-0ubuntu1 ";
    const std::string kernel = "linux-image-4.4.0-128-generic=4.4.0-128.154 ";
    const std::string headers = "linux-headers-4.4.0-128-generic=4.4.0-128.154 ";
    expect_cases({
        {"the cuDNN for 7.0 and the wheel's plain name are right",
         "",
         {target_of("3.5") + recipe, cuda + driver + kernel + headers}},
        {"the author's card",
         "E:gpu-too-old W:gpu-too-old",
         {target_of("2.1") + recipe, cuda},
         "capability 2.1"},
        {"the same name from the CPU's folder",
         "W:cpu-wheel",
         {target_of("3.5") + cudnn + google_wheel("cpu", "tensorflow", file), cuda}},
        {"367 leads to 384",
         "E:transitional-driver",
         {asks("nvidia-367"), "nvidia-367=375.66-0ubuntu1 " + driver + kernel + headers},
         "Ask for nvidia-384"},
        {"no headers",
         "E:no-kernel-module",
         {"", driver + kernel},
         "linux-headers-4.4.0-128-generic"},
        {"a container", "W:driver-in-container", {"formats = ['oci']", driver}},
        {"a kernel in a container",
         "W:driver-in-container",
         {"formats = ['oci']", driver + kernel + headers}},
        {"GCC 5, with nothing compiled",
         "W:gcc-too-new",
         {recipe, cuda + "gcc=4:5.3.1-1"},
         "g++-4.9"},
        {"Ubuntu's nvcc finds GCC 4.9", "", {recipe, cuda + "gcc=4:5.3.1-1 gcc-4.9=4.9.3-13"}},
        {"the latest wheel needs CUDA 8",
         "E:missing-library",
         {cudnn, cuda, "tensorflow-gpu=1.0.0", "", "2.7"},
         "libcudart.so.8.0"},
    });
}

TEST(VersionTraps, NvidiasCuda80WithTensorflow12) {
    const std::string cudnn = by_hand("cudnn-8.0-linux-x64-v5.1.tgz");
    const std::string recipe =
        target_of("GTX 980 Ti", "375") + cudnn +
        google_wheel("gpu", "tensorflow-gpu", "tensorflow_gpu-1.2.0-cp35-cp35m-linux_x86_64.whl");
    const std::string cuda = "cuda-8-0=8.0.61-1 cuda-cudart-8-0=8.0.61-1 ";
    const std::string host = "formats = ['chroot']\n";
    expect_cases({
        {"as it should be", "N:tested-combination", {recipe, cuda + "gcc=4:5.3.1-1"}},
        {"the newest toolkit",
         "E:missing-library E:mixed-cuda W:driver-too-old W:floating-metapackage",
         {asks("cuda") + recipe, "cuda=9.0.176-1 cuda-cudart-9-0=9.0.176-1"},
         "libcudart.so.8.0"},
        {"a pinned metapackage", "", {asks("cuda=8.0.*") + recipe, "cuda=8.0.61-1 " + cuda}},
        {"Ubuntu's CUPTI", "W:mixed-cuda", {recipe, cuda + "libcupti-dev=7.5.18-0ubuntu1"}},
        {"parts of two drivers",
         "E:two-driver-sources",
         {host, "nvidia-375=375.66-0ubuntu1@ubuntu libcuda1-375=375.26-0ubuntu1@cuda"}},
        {"one driver from two hands",
         "W:two-driver-sources",
         {host, "nvidia-375=375.26-0ubuntu1@ubuntu libcuda1-375=375.26-0ubuntu1@cuda"}},
        {"the samples with GCC 6",
         "E:gcc-too-new",
         {recipe + "tests.samples.run = 'cuda-install-samples-8.0.sh . && make'",
          cuda + "gcc=4:6.3.0-4"}},
        {"the index's plain name",
         "W:cpu-wheel",
         {cudnn, cuda, "tensorflow=1.2.0", "", "3.5"},
         "ask for tensorflow-gpu"},
        {"both projects",
         "E:cpu-wheel",
         {cudnn, cuda, "tensorflow=1.2.0 tensorflow-gpu=1.2.0", "", "3.5"}},
        {"another cuDNN",
         "E:missing-library",
         {by_hand("cudnn-8.0-linux-x64-v6.0.tgz"), cuda, "tensorflow-gpu=1.2.0", "", "3.5"},
         "libcudnn.so.5"},
        {"a later Python", "W:python-version", {cudnn, cuda, "tensorflow-gpu=1.2.0", "", "3.7"}},
    });
}

TEST(VersionTraps, Tensorflow07FromSource) {
    const std::string bazel =
        "sources.bazel.url = 'https://example.com/bazel-0.1.0-installer.sh'\n"
        "stages.tensorflow.inputs.bazel-installer = 'source:bazel'\n";
    const std::string build = from_source("0.7.0", "7.5", "4") + bazel;
    const std::string recipe = build + by_hand("cudnn-7.0-linux-x64-v4.0-prod.tgz") +
                               "stages.tensorflow.files.'/usr/lib/'.from = 'source:cudnn/lib64/'\n"
                               "files.'/usr/lib/'.from = 'source:cudnn/lib64/'\n";
    const std::string image = "cuda-cudart-7-5=7.5-18", stage = "cuda-toolkit-7-5=7.5-18 ";
    expect_cases({
        {"Bazel is unknown",
         "W:bazel-version",
         {target_of("K520") + recipe, image, "", stage + "gcc=4:4.8.2-1"},
         "no tested"},
        {"a GTX 580",
         "E:gpu-too-old W:bazel-version W:gpu-too-old",
         {target_of("GTX 580") + recipe, image, "", stage}},
        {"no toolkit",
         "E:cuda-missing W:bazel-version W:missing-library",
         {target_of("K520") + build, "", "", "gcc=4:4.8.2-1"},
         "toolkit of CUDA 7.5 and cuDNN 4"},
        {"the GCC of 15.10",
         "E:gcc-too-new W:bazel-version",
         {target_of("K520") + recipe, image, "", stage + "gcc=4:5.2.1-3"}},
        {"an older GCC by name",
         "W:bazel-version",
         {target_of("K520") + recipe +
              "stages.tensorflow.env.GCC_HOST_COMPILER_PATH = '/usr/bin/gcc-4.9'",
          image, "", stage + "gcc=4:5.2.1-3 gcc-4.9=4.9.3-5"}},
    });
}

TEST(VersionTraps, Tensorflow211FromSource) {
    const std::string build = from_source("2.11.0", "11.6", "8");
    const std::string only_75 =
        build + "stages.tensorflow.env.TF_CUDA_COMPUTE_CAPABILITIES = '7.5'\n";
    const std::string cudnn = "libcudnn8=8.4.0.27-1+cuda11.6 ";
    const std::string image = "cuda-cudart-11-6=11.6.55-1 " + cudnn;
    const std::string stage = "cuda-toolkit-11-6=11.6.2-1 gcc=4:9.3.0-1 bazel-5.3.0=5.3.0 " + cudnn;
    const auto locked = [&](const std::string& manifest) {
        return LockedStack{manifest, image, "", stage, "3.8"};
    };
    expect_cases({
        {"CUDA 11.6", "W:untested-combination", locked(target_of("7.5") + build), "CUDA 11.2"},
        {"a V100", "E:gpu-not-built W:untested-combination", locked(target_of("V100") + only_75)},
        {"an A100", "W:ptx-only W:untested-combination", locked(target_of("A100") + only_75)},
        {"an A100 on an older driver", "E:ptx-too-new W:untested-combination",
         locked(target_of("A100", "470") + only_75), "510"},
        {"an H100", "E:gpu-not-built W:gpu-too-new W:untested-combination",
         locked(target_of("H100") + build), "Use CUDA 11.8"},
        {"cuDNN without its suffix", "W:floating-cudnn", {asks("libcudnn8=8.4.*"), image}},
        {"cuDNN with it", "", {asks("libcudnn8=*+cuda11.6"), image}},
    });
}

TEST(VersionTraps, TensorflowWithHermeticCudaFromSource) {
    const std::string clang = "'ingot:tensorflow-wheel', 'ingot:tensorflow-clang'";
    const auto with_clang = [&](const std::string& manifest) {
        return replace_all(manifest, "'ingot:tensorflow-wheel'", clang) + "vars.clang = '18'\n";
    };
    const std::string runtime = "nvidia-cuda-runtime-cu12=12.5.82 ";
    const std::string wheels = runtime + "nvidia-cudnn-cu12=9.10.2.21";
    const std::string gcc = "gcc=4:14.2.0-1 ";
    const auto build = [](const std::string& release, const std::string& gpu = "H100") {
        return target_of(gpu) + from_source(release, "12.5.1", "9.3.0");
    };
    expect_cases({
        {"the stage needs no toolkit",
         "N:tested-combination",
         {with_clang(build("2.19.0")), "", wheels, gcc + "clang-18=1:18.1.8-1 bazel-6.5.0=6.5.0"}},
        {"the nvcc that Bazel downloads has a limit too",
         "E:gcc-too-new W:untested-combination",
         {build("2.19.0"), "", wheels, gcc},
         "accepts GCC up to 13"},
        {"Bazel downloads clang as well",
         "N:tested-combination",
         {build("2.21.0"), "", wheels, gcc + "bazel-7.4.1=7.4.1"}},
        {"a release that is newer than the tables",
         "N:unknown-version",
         {build("2.40.0"), "", wheels, gcc}},
        {"2.17 needs a toolkit in the stage",
         "E:cuda-missing W:untested-combination",
         {build("2.17.0"), "", wheels, gcc}},
        {"the image has an older cuDNN",
         "E:cudnn-too-old",
         {build("2.22.1"), "", runtime + "nvidia-cudnn-cu12=9.1.0.70", gcc},
         "compiled with cuDNN 9.3, and refuses 9.1"},
        {"a variable of configure wins",
         "E:cudnn-too-old",
         {build("2.22.1") + "stages.tensorflow.env.HERMETIC_CUDNN_VERSION = '9.14.0'", "", wheels,
          gcc}},
        {"CUDA 12.5 cannot compile for a B200",
         "E:gpu-not-built W:gpu-too-new",
         {build("2.22.1", "B200"), "", wheels, gcc},
         "Use CUDA 12.8"},
    });
}

TEST(VersionTraps, Tensorflow113FromSource) {
    const std::string build =
        target_of("7.0") + from_source("1.13.1", "10.0", "7.3") + "vars.tensorrt = '5.0'\n";
    const std::string cudnn = "libcudnn7=7.3.1.20-1+cuda10.0 ";
    const std::string image = "cuda-cudart-10-0=10.0.130-1 " + cudnn;
    const std::string tools = "cuda-toolkit-10-0=10.0.130-1 gcc=4:7.3.0-3 ";
    const std::string stage = tools + cudnn + "libnvinfer5=5.0.2-1+cuda10.0 ";
    expect_cases({
        {"cuDNN 7.3 and GCC 7",
         "W:untested-combination",
         {build, image, "", stage + "bazel=0.19.2", "3.6"},
         "cuDNN 7.3, gcc 7"},
        {"the official wheel wants 7.4",
         "E:cudnn-too-old",
         {"", image, "tensorflow-gpu=1.13.1", "", "3.6"}},
        {"the newest Bazel",
         "E:bazel-version W:untested-combination",
         {build, image, "", stage + "bazel=7.4.1", "3.6"},
         "Use Bazel 0.19.2"},
        {"cuDNN for a later CUDA",
         "E:mixed-cuda",
         {"", "cuda-cudart-10-0=10.0.130-1 libcudnn7=7.6.5.32-1+cuda10.2"},
         "libcudnn7=*+cuda10.0"},
        {"TensorRT for a later CUDA, which it brings along",
         "E:mixed-cuda W:untested-combination",
         {build, image, "",
          tools + cudnn + "libnvinfer5=5.1.5-1+cuda10.1 cuda-cudart-10-1=10.1.243-1", "3.6"}},
    });
}

TEST(VersionRules, DriverAgainstCuda) {
    const std::string cuda = "cuda-cudart-12-8=12.8.90-1 ";
    const std::string compat = cuda + "cuda-compat-12-8=570.124.06-0ubuntu1";
    const std::string path = "env.LD_LIBRARY_PATH.prepend = ['/usr/local/cuda-12.8/compat']\n";
    expect_cases({
        {"its own branch", "N:driver-supported", {target_of("A100", "570"), cuda}},
        {"an older minor", "N:minor-version-compatibility", {target_of("A100", "525"), cuda}},
        {"below that branch's floor", "E:driver-too-old", {target_of("", "525.53"), cuda}},
        {"an older major",
         "E:driver-too-old",
         {target_of("A100", "470"), cuda},
         "driver 525.60.13 or later, or CUDA up to 11.8"},
        {"no such thing before CUDA 11",
         "E:driver-too-old",
         {target_of("", "410"), "cuda-cudart-10-1=10.1.243-1"}},
        {"forward", "N:forward-compatibility", {target_of("A100", "470") + path, compat}},
        {"off the path", "W:forward-compatibility", {target_of("A100", "470"), compat}, "path"},
        {"an unlisted branch",
         "W:forward-compatibility",
         {target_of("A100", "510") + path, compat}},
        {"a GeForce", "E:forward-compatibility", {target_of("RTX 3090", "470") + path, compat}},
        {"a compat that the runtime turns on",
         "W:forward-compatibility",
         {target_of("RTX 3090", "535"), compat}},
        {"one of two toolkits",
         "W:driver-too-old",
         {target_of("", "470"), cuda + "cuda-cudart-11-4=11.4.148-1"}},
        {"wheels of CUDA 13",
         "E:driver-too-old",
         {target_of("", "570"), "", "torch=2.11.0 nvidia-cuda-runtime=13.0.96"}},
        {"beyond the tables",
         "N:unknown-version",
         {target_of("H100", "980"), "cuda-cudart-31-0=31.0.1-1", "tensorflow=9.0.0 torch=9.0.0"}},
    });
}

TEST(VersionRules, HostDrivers) {
    const std::string kernel = "linux-image-6.8.0-50-generic=6.8.0-50.51 ";
    const auto host = [&](const std::string& flavour) {
        return fmt::format(
            "{}linux-headers-6.8.0-50-generic=6.8.0-50.51 nvidia-dkms-570{}=570.86.15-1 "
            "libnvidia-compute-570=570.86.15-1 ",
            kernel, flavour);
    };
    expect_cases({
        {"a dropped GPU", "E:driver-lacks-gpu", {target_of("K80", "535")}, "470"},
        {"a later GPU", "E:driver-lacks-gpu", {target_of("H100", "470")}},
        {"open modules on Pascal", "E:module-kind", {target_of("P100"), host("-open")}},
        {"proprietary ones", "", {target_of("P100"), host("")}},
        {"Blackwell's need is unconfirmed", "W:module-kind", {target_of("RTX 5090"), host("")}},
        {"no fabric manager", "W:fabric-manager-missing", {target_of("H100-SXM"), host("")}},
        {"a PCIe card", "", {target_of("H100 PCIe"), host("")}},
        {"its older spelling", "", {target_of("A100 PCI-E"), host("")}},
        {"a container needs none", "", {target_of("H100-SXM", "570")}},
        {"its own fabric manager",
         "",
         {target_of("H100"), host("") + "nvidia-fabricmanager-570=570.86.15-1"}},
        {"another's",
         "E:fabric-manager-version",
         {target_of("H100"), host("") + "nvidia-fabricmanager-570=570.124.06-1"}},
        {"a prebuilt module",
         "",
         {"", kernel + "linux-modules-nvidia-570-6.8.0-50-generic=6.8.0-50.51 "
                       "libnvidia-compute-570=570.86.15-1"}},
        {"headers of another kernel",
         "E:no-kernel-module",
         {"", host("") + "linux-image-6.8.0-51-generic=6.8.0-51.52"},
         "6.8.0-51-generic"},
    });
}

TEST(VersionRules, Frameworks) {
    const std::string wheels = "nvidia-cuda-runtime-cu12=12.6.77 nvidia-cudnn-cu12=9.5.1.17 ";
    expect_cases({
        {"apt's CUDA is not the wheels'",
         "W:gpu-too-old",
         {target_of("V100"), "cuda-cudart-13-0=13.0.96-1", wheels + "torch=2.7.0"}},
        {"a later cuDNN drops Volta",
         "E:gpu-too-old",
         {target_of("V100"), "",
          "tensorflow=2.19.0 nvidia-cuda-runtime-cu12=12.9.79 nvidia-cudnn-cu12=9.14.0.64"},
         "9.10"},
        {"PyTorch has no PTX",
         "E:gpu-not-built W:gpu-too-new",
         {target_of("RTX 5090"), "", wheels + "torch=2.7.0"},
         "2.7 for CUDA 12.8"},
        {"a pin stands in",
         "E:driver-too-old",
         {target_of("", "470") + "python.packages = ['tensorflow[and-cuda]==2.18.*']"}},
        {"no CUDA for the GPU",
         "E:cuda-missing",
         {target_of("T4"), "", "tensorflow=2.18.0"},
         "and-cuda"},
        {"no GPU in mind", "", {"", "", "tensorflow=2.18.0"}},
        {"cuSOLVER's soname moved in 11.1",
         "E:missing-library",
         {"", "cuda-cudart-11-1=11.1.74-1 libcudnn8=8.0.5.39-1+cuda11.1", "tensorflow=2.4.0", "",
          "3.8"},
         "libcusolver.so.10"},
        {"a later minor release",
         "N:untested-combination",
         {"", "libcudart11.0=11.8.89~11.8.0-5", "tensorflow=2.11.0 nvidia-cudnn-cu11=8.6.0.163", "",
          "3.10"}},
        {"PyTorch for the CPU", "W:cpu-wheel", {target_of("T4"), "", "torch=2.7.0+cpu"}},
        {"JAX without its plugin", "W:cpu-wheel", {target_of("T4"), "", "jax=0.6.0"}},
        {"JAX with an old cuDNN",
         "E:cudnn-too-old",
         {"", "", wheels + "jax=0.6.0 jax-cuda12-plugin=0.6.0"}},
    });
}

TEST(VersionRules, AHostsUnknownModelIsJudgedByItsCapability) {
    Manifest manifest = manifest_of(asks("cuda-cudart-13-0"));
    manifest.target = {
        .gpus = {"NVIDIA Unheard-Of"}, .capabilities = {"7.0"}, .driver = "580.95.05"};
    const check::Findings findings =
        check::version_findings(manifest, lock_of({.debs = "cuda-cudart-13-0=13.0.96-1"}));
    EXPECT_THAT(finding_ids(findings, check::Finding::Level::note),
                testing::ElementsAre("E:gpu-too-old", "N:driver-supported", "N:unknown-version"));
    EXPECT_THAT(check::findings_text(findings), testing::HasSubstr("m.toml:2:17: [gpu-too-old"));
}

}  // namespace
}  // namespace ingot::test
