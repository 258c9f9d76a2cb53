// Stacks that are known to work must have no error.

#include "check/gpu/locked_stack.hpp"
#include "check/gpu/stack_check.hpp"
#include "support/program.hpp"
#include "support/shared_data.hpp"

namespace ingot::test {
namespace {

/// TensorFlow's "Tested build configurations" for Linux with a GPU: releases, oldest and newest
/// Python, compiler, Bazel, cuDNN and CUDA.
constexpr const char* tested_configurations = R"(
1.0.0,1.1.0          2.7  3.6  gcc   4.8    0.4.2  5.1 8.0
1.2.0                2.7  3.6  gcc   4.8    0.4.5  5.1 8.0
1.3.0                2.7  3.6  gcc   4.8    0.4.5  6   8.0
1.4.0                2.7  3.6  gcc   4.8    0.5.4  6   8.0
1.5.0                2.7  3.6  gcc   4.8    0.8.0  7   9.0
1.6.0,1.7.0          2.7  3.6  gcc   4.8    0.9.0  7   9.0
1.8.0                2.7  3.6  gcc   4.8    0.10.0 7   9.0
1.9.0                2.7  3.6  gcc   4.8    0.11.0 7   9.0
1.10.0,1.11.0,1.12.0 2.7  3.6  gcc   4.8    0.15.0 7   9.0
1.13.1               2.7  3.7  gcc   4.8    0.19.2 7.4 10.0
1.14.0               2.7  3.7  gcc   4.8    0.24.1 7.4 10.0
1.15.0,2.0.0         2.7  3.7  gcc   7.3.1  0.26.1 7.4 10.0
2.1.0                2.7  3.7  gcc   7.3.1  0.27.1 7.6 10.1
2.2.0                3.5  3.8  gcc   7.3.1  2.0.0  7.6 10.1
2.3.0                3.5  3.8  gcc   7.3.1  3.1.0  7.6 10.1
2.4.0                3.6  3.8  gcc   7.3.1  3.1.0  8.0 11.0
2.5.0,2.6.0          3.6  3.9  gcc   7.3.1  3.7.2  8.1 11.2
2.7.0                3.7  3.9  gcc   7.3.1  3.7.2  8.1 11.2
2.8.0                3.7  3.10 gcc   7.3.1  4.2.1  8.1 11.2
2.9.0                3.7  3.10 gcc   9.3.1  5.0.0  8.1 11.2
2.10.0               3.7  3.10 gcc   9.3.1  5.1.1  8.1 11.2
2.11.0               3.7  3.10 gcc   9.3.1  5.3.0  8.1 11.2
2.12.0               3.8  3.11 gcc   9.3.1  5.3.0  8.6 11.8
2.13.0               3.8  3.11 clang 16.0.0 5.3.0  8.6 11.8
2.14.0               3.9  3.11 clang 16.0.0 6.1.0  8.7 11.8
2.15.0               3.9  3.11 clang 16.0.0 6.1.0  8.9 12.2
2.16.1,2.17.0        3.9  3.12 clang 17.0.6 6.5.0  8.9 12.3
2.18.0               3.9  3.12 clang 17.0.6 6.5.0  9.3 12.5
2.19.0               3.9  3.12 clang 18.1.8 6.5.0  9.3 12.5
2.20.0               3.9  3.13 clang 18.1.8 7.4.1  9.3 12.5
2.21.0               3.10 3.13 clang 18.1.8 7.4.1  9.3 12.5)";

TEST(WorkingStacks, TensorflowsTestedConfigurations) {
    int count = 0;
    for (const std::string& line : split_lines(trim(tested_configurations))) {
        const Strings row = split_words(line);
        const std::string &compiler = row[3], &cudnn = row[6], &cuda = row[7];
        const std::string debs =
            fmt::format("cuda-toolkit-{}={}.1-1 libcudnn{}={}.0-1+cuda{} ",
                        replace_all(cuda, ".", "-"), cuda, cudnn.front(), cudnn, cuda);
        for (const std::string& release : split(row[0], ',')) {
            const check::Findings findings = findings_of(
                {fmt::format("include = ['ingot:tensorflow-wheel']\n"
                             "target = {{ gpus = ['P100'], cpu = 'x86-64' }}\n"
                             "vars = {{ tensorflow = '{}', cuda = '{}', cudnn = '{}' }}\n"
                             "stages.tensorflow.env.TF_CUDA_CLANG = '{:d}'\n",
                             release, cuda, cudnn, compiler == "clang"),
                 debs, "", debs + fmt::format("{0}={1} bazel-{2}={2}", compiler, row[4], row[5]),
                 row[1 + count++ % 2]});
            SCOPED_TRACE(release + "\n" + check::findings_text(findings));
            EXPECT_THAT(finding_ids(findings, check::Finding::Level::warning), testing::IsEmpty());
            EXPECT_THAT(
                findings,
                testing::Contains(testing::AllOf(
                    testing::Field(&check::Finding::id, "tested-combination"),
                    testing::Field(&check::Finding::verdict, check::Finding::Verdict::tested))));
        }
    }
    EXPECT_EQ(count, 38);
}

/// The output of `apt list --installed` or `pip freeze`.
std::vector<check::StackItem> listed_items(const fs::path& file) {
    std::vector<check::StackItem> items;
    for (const std::string& line : split_lines(read_file(file))) {
        const Strings words = split_words(replace_all(line, "==", " "));
        if (words.size() < 2 || line.starts_with('#') || words[1] == "@") continue;
        items.push_back({split(words[0], '/').front(), words[1]});
    }
    return items;
}

TEST(WorkingStacks, Colab) {
    const fs::path data = shared_data("");
    if (!fs::exists(data)) GTEST_SKIP() << "there is no " << data;
    const Tables tables = load_tables();
    const Strings images = {"18.04-cuda11.1 460", "20.04-cuda11.8 525", "22.04-cuda12.2 535",
                            "22.04-cuda12.8 580"};
    for (const std::string& image : images) {
        const Strings words = split_words(image);
        check::StackLists lists{
            .debs = listed_items(data / ("dpkg/colab-" + words[0] + ".apt-list.txt"))};
        if (image == images.back())
            lists.wheels = listed_items(data / "pip/colab-2026-08.freeze.txt");
        check::Stack stack = check::read_stack(lists);
        stack.python = DottedVersion("3.13");  // Its wheels are not for the system's Python.
        EXPECT_FALSE(stack.is_host());
        EXPECT_TRUE(image.find("cuda" + stack.newest("nvcc")->cuda.text()) != std::string::npos);
        EXPECT_EQ(stack.frameworks.size(), lists.wheels.empty() ? 0U : 3U);
        const check::Fleet fleet{.gpus = {{"T4", tables.gpu("T4")}, {"A100", tables.gpu("A100")}},
                                 .driver = DottedVersion(words[1])};
        const check::Findings findings = check::stack_findings(stack, fleet, tables);
        SCOPED_TRACE(image + "\n" + check::findings_text(findings));
        EXPECT_THAT(finding_ids(findings, check::Finding::Level::error), testing::IsEmpty());
        EXPECT_THAT(finding_ids(findings, check::Finding::Level::note),
                    testing::Contains("N:driver-supported"));
    }
}

}  // namespace
}  // namespace ingot::test
