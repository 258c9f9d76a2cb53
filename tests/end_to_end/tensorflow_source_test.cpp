// Real TensorFlow source, from Debian's source package.
#include "end_to_end/debian_test.hpp"
#include "support/python.hpp"
#include "util/url.hpp"

namespace ingot::test {
namespace {

std::string tflite_manifest() {
    return read_file(source_directory() / "manifests/debian-13-tflite-source.toml");
}

/// Into `folder`/bazel, for a stage that has it as /opt/bazel.
void install_conda_bazel(const fs::path& folder) {
    output_of({"micromamba", "create", "--yes", "--quiet", "--prefix", folder / "bazel",
               "--relocate-prefix", "/opt/bazel", "--override-channels", "--channel", "conda-forge",
               "bazel=6.5.0"});
}

TEST_F(Debian, DISABLED_TensorflowLiteIsCompiledOnceAndRunsAModel) {
    write_file(path("ingot.toml"), tflite_manifest());
    ingot({"build", "--no-test"});
    ingot({"test", "--junit", "junit.xml"});
    EXPECT_THAT(read_file(path("junit.xml")), HasSubstr("321 4320"));
    // Debian's patch gives the library its version.
    EXPECT_EQ(shell("readlink /usr/local/lib/libtensorflow-lite.so"),
              "libtensorflow-lite.so.2.14.1\n");

    write_file(path("ingot.toml"), tflite_manifest() + "[env]\nCHANGED = 'yes'\n");
    const std::string log = ingot({"build", "--no-test"}, {"sh", "-c", "\"$@\" 2>&1", "sh"});
    EXPECT_THAT(log, HasSubstr("Stage tflite is cached"));
    EXPECT_EQ(shell("echo $CHANGED"), "yes\n");
}

TEST_F(Debian, DISABLED_TensorflowsConfigureTakesTheAnswersForCuda) {
    const fs::path tools = cached_folder("tensorflow-configure", [](const fs::path& folder) {
        install_conda_bazel(folder);
        output_of({"pip", "download", "--no-deps", "--dest", folder, "nvidia-cudnn-cu11==8.9.6.50",
                   "nvidia-nccl-cu11==2.19.3"});
    });
    fs::create_directory_symlink(tools, path("tools"));
    write_file(path("ingot.toml"), R"(
        base = "debian:12"
        include = ["ingot:tensorflow-build"]
        vars = { tensorflow = "2.14.1", cuda = "11.8", cudnn = "8.9", nccl = "2.19" }
        target = { gpus = ["A100", "H100"], cpu = "x86-64-v3" }
        [sources]
        tensorflow = false
        orig.url = "http://ftp.debian.org/debian/pool/main/t/tensorflow/tensorflow_2.14.1+dfsg.orig.tar.xz"
        cudnn.url = "tools/nvidia_cudnn_cu11-8.9.6.50-py3-none-manylinux1_x86_64.whl"
        nccl.url = "tools/nvidia_nccl_cu11-2.19.3-py3-none-manylinux1_x86_64.whl"
        [stages.tensorflow]
        apt = { packages = ["nvidia-cuda-toolkit", "g++-11"], provided = ["libcuda.so.1", "libnvidia-ml.so.1", "libnvcuvid1"] }
        inputs.src = "source:orig/tensorflow-2.14.1/"
        env.GCC_HOST_COMPILER_PATH = "/usr/bin/gcc-11"
        fetch = "true"
        run = """
            PATH=$PATH:/opt/bazel/bin build-tensorflow configure | tee /out/log
            cp src/.tf_configure.bazelrc /out/bazelrc"""
        [stages.tensorflow.files]
        "/opt/bazel/".from = "tools/bazel/"
        "/usr/include/".from = "source:cudnn/nvidia/cudnn/include/*.h"
        "/usr/include/nccl.h".from = "source:nccl/nvidia/nccl/include/nccl.h"
        "/usr/lib/{{triplet}}/".from = "source:cudnn/nvidia/cudnn/lib/*.so.8"
        "/usr/lib/{{triplet}}/libnccl.so.2".from = "source:nccl/nvidia/nccl/lib/libnccl.so.2"
    )");
    const fs::path out = path("out");
    fs::create_directory(out);
    output_of(
        {"tar", "-xf", std::string(trim(ingot({"build", "--stage", "tensorflow"}))), "-C", out});
    for (const char* line : {"You have bazel 6.5.0", "Found CUDA 11.8 in:", "Found cuDNN 8 in:",
                             "Found NCCL 2 in:", "Configuration finished"})
        EXPECT_THAT(read_file(out / "log"), HasSubstr(line));
    EXPECT_THAT(
        split_lines(read_file(out / "bazelrc")),
        testing::IsSupersetOf(
            {"build --config=cuda", "build --define=with_xla_support=true",
             "build --action_env TF_CUDA_COMPUTE_CAPABILITIES=\"8.0,9.0\"",
             "build --action_env GCC_HOST_COMPILER_PATH=\"/usr/bin/x86_64-linux-gnu-gcc-11\"",
             "build:opt --copt=-march=x86-64-v3"}));
}

TEST_F(Debian, DISABLED_TensorflowsCoreIsCompiledByBazelAndComputesInTheImage) {
    const fs::path tools = cached_folder("tensorflow-core", [](const fs::path& folder) {
        install_conda_bazel(folder);
        output_of({"pip", "download", "--no-deps", "--only-binary=:all:", "--python-version=3.11",
                   "--dest", folder, "nvidia-cudnn-cu12==8.9.7.29", "tensorflow-cpu==2.14.1"});
    });
    fs::copy(source_directory() / "tests/end_to_end/tensorflow-core", path(""),
             fs::copy_options::recursive);
    fs::create_directory_symlink(tools, path("tools"));
    // Bazel does its own downloads, so it has to be told the host's mirror.
    const std::string archive = debian_archive();
    const auto fill_in = [&](const std::string& name, const char* mark, const std::string& text) {
        const fs::path file = path("overlay/ingot/" + name);
        write_file(file, replace_all(read_file(file), mark, text));
    };
    fill_in("repositories.bzl", "@POOL@", fs::path(archive) / "pool");
    fill_in("downloader.cfg", "@HOST@", parse_url(archive).host);

    const std::string log = ingot({"build", "-v"}, {"sh", "-c", "\"$@\" 2>&1", "sh"});
    // This is the hash of bazel-skylib, which Bazel downloaded during `fetch`.
    EXPECT_THAT(read_file(path("ingot.lock")),
                HasSubstr("archives/content_addressable/sha256/b22f0f38d9a1ac56"));
    EXPECT_THAT(log, HasSubstr("GPU code in /usr/local/lib/libadd_one.so: sm_80 sm_90"));
    EXPECT_EQ(shell("tensors"), "Tensor<type: float shape: [2,2] values: [22 28][49 64]>\n");
}

}  // namespace
}  // namespace ingot::test
