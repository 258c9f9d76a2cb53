#include <fmt/core.h>

#include "end_to_end/image_test.hpp"
#include "support/program.hpp"

namespace ingot::test {
namespace {

using testing::Contains;

/// Types a line and a tab into an interactive zsh, and prints what the terminal then shows.
constexpr const char* zsh_typist = R"zsh(
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell 'fpath=($PWD $fpath); autoload compinit; compinit -u -D; echo re${:-a}dy'
zpty -r shell shown '*ready*'
zpty -w shell "ingot $0"$'\t\C-a'"echo "$'\C-e'' en${:-d}ed'
zpty -r shell shown '*ended*'
print -r -- ${${(f)shown}[-1]}
)zsh";

class Packaging : public ImageTest {
protected:
    /// What bash offers for the last of the words.
    Strings offered(const Strings& words) {
        Strings command = {"bash", "-c", R"(source <("$0" generate bash)
            COMP_WORDS=(ingot "$@") COMP_CWORD=$#; _ingot; echo "${COMPREPLY[@]}")",
                           bench.program()};
        command.insert(command.end(), words.begin(), words.end());
        return split_words(succeeded(bench.run(command)));
    }
};

TEST_F(Packaging, InstallsAProgramThatRunsAndItsDocuments) {
    output_of(
        {"cmake", "--install", ingot_program().parent_path(), "--prefix", bench.path("my prefix")});
    EXPECT_THAT(succeeded(bench.run({"my prefix/bin/ingot", "--version"})),
                testing::MatchesRegex("ingot [0-9.]+\n"));
    const fs::path share = bench.path("my prefix/share");
    const std::map<std::string, std::string> generated = {
        {"man", "man/man1/ingot.1"},
        {"bash", "bash-completion/completions/ingot"},
        {"zsh", "zsh/site-functions/_ingot"},
        {"schema", "ingot/ingot.schema.json"}};
    for (const auto& [what, file] : generated)
        EXPECT_EQ(read_file(share / file), ingot({"generate", what}));
    for (const fs::path& manifest : fs::directory_iterator(share / "doc/ingot/manifests")) {
        if (manifest.extension() == ".toml") ingot({"show", manifest});
    }
    EXPECT_THAT(refusal(2, {"generate", "fish"}), HasSubstr("man, bash, zsh or schema"));
}

TEST_F(Packaging, TheManPageAndBashKnowEveryFlagOfTheHelp) {
    const ProcessResult page = run_process({"groff", "-man", "-ww", "-Tascii", "-P-cbou"},
                                           {.input = ingot({"generate", "man"})});
    EXPECT_EQ(page.errors, "");
    const Strings commands = offered({""});
    ASSERT_THAT(commands, AllOf(Contains("build"), Contains("generate")));
    for (const std::string& command : commands) {
        EXPECT_THAT(page.output, HasSubstr("ingot " + command + '\n'));
        const Strings flags = offered({command, "-"});
        for (const std::string& line :
             split_lines(ingot({command, "--help"}) + ingot({"--help"}))) {
            if (!line.starts_with("  -")) continue;
            const std::string flag = split(split_words(line).front(), ',').back();
            EXPECT_THAT(page.output, HasSubstr(flag));
            if (flag != "--version") {
                EXPECT_THAT(flags, Contains(flag)) << command;
            }
        }
    }
}

TEST_F(Packaging, BashOffersValuesOrLeavesTheWordToFileNames) {
    EXPECT_THAT(offered({"--store", "cache", "bui"}), ElementsAre("build"));
    EXPECT_THAT(offered({"build", "-f", "q"}), ElementsAre("qcow2"));
    EXPECT_THAT(offered({"cache", ""}), ElementsAre("gc", "add"));
    EXPECT_THAT(offered({"build", ""}), IsEmpty());
    EXPECT_THAT(offered({"run", "--", "ls", "-"}), IsEmpty());
}

TEST_F(Packaging, ZshCompletesCommandsFlagsValuesAndFiles) {
    write_file(bench.path("_ingot"), ingot({"generate", "zsh"}));
    const std::map<std::string, std::string> lines = {
        {"doc", "doctor"},
        {"build --tim", "build --timings"},
        {"-q build --format qc", "-q build --format qcow2"},
        {"lock fixture.t", "lock fixture.toml"}};
    for (const auto& [typed, whole] : lines) {
        EXPECT_THAT(succeeded(bench.run({"timeout", "60", "zsh", "-fc", zsh_typist, typed})),
                    HasSubstr(fmt::format("ingot {} ended", whole)));
    }
}

}  // namespace
}  // namespace ingot::test
