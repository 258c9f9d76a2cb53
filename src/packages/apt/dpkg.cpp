#include "packages/apt/dpkg.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "packages/apt/hollow_deb.hpp"
#include "packages/apt/package_files.hpp"
#include "packages/payloads.hpp"
#include "util/paragraphs.hpp"

namespace ingot::packages {
namespace {

/// Up to this size, shipping a package's bytes costs less than starting dpkg once more.
constexpr std::uint64_t cheaper_whole = std::uint64_t{16} << 20U;

/// debootstrap installs these one at a time before the rest, for every release of Debian and
/// Ubuntu, because other scripts use them without depending on them. ingot adds libpam-runtime: in
/// Ubuntu 16.04 systemd is part of the essential set, and its script changes an account through
/// PAM.
constexpr std::array core_packages = {"base-passwd", "base-files", "dpkg",    "libc6",
                                      "perl-base",   "mawk",       "debconf", "libpam-runtime"};

/// The package in a line such as "dpkg: error processing package NAME (--configure):", or empty.
std::string failed_package(std::string_view line) {
    if (!line.starts_with("dpkg: error processing ")) return "";
    const Strings words = split_words(line);
    std::string name(base_name(words[words.size() - 2]));
    if (name.ends_with(".deb")) name.resize(name.size() - 4);
    return name.substr(0, name.find(':'));
}

/// Whether unpacking may run a script: its preinst, or triggers that a Pre-Depends waits for.
bool runs_scripts(const Unpacked& package) {
    const ControlFile* control = package.control_file("control");
    return package.control_file("preinst") != nullptr ||
           (control != nullptr && control->bytes.find("\nPre-Depends:") != std::string::npos);
}

std::uint64_t total_size(const std::vector<Member>& members) {
    std::uint64_t total = 0;
    for (const Member& member : members) total += member.content.size;
    return total;
}

/// Keeps one rule: no script, and no program that dpkg runs, ever meets a placeholder.
class WaveRunner {
public:
    WaveRunner(const BuildInput& input, sandbox::Steps& steps, const Tree& before,
               std::string selections, const Activity& activity)
        : input_(input),
          steps_(steps),
          before_(before),
          selections_(std::move(selections)),
          activity_(activity) {}

    /// dpkg replaces itself here, so these stay whole.
    void install_essential(Strings names) {
        preseed();
        for (const std::string name : core_packages) {
            if (std::erase(names, name) > 0) force_install({name});
        }
        force_install(names);
    }

    /// Within a round any order is valid. Packages with scripts go first, so that one run of dpkg
    /// can take them and all of the hollow ones after them.
    void unpack(Strings names) {
        const auto scripted = [&](const std::string& name) {
            return runs_scripts(input_.payloads.get(name));
        };
        const auto plain = std::stable_partition(names.begin(), names.end(), scripted);
        for (auto name = names.begin(); name != names.end(); ++name) {
            const bool script_follows = name + 1 < plain;
            const bool hollow =
                !script_follows || total_size(input_.payloads.get(*name).members) > cheaper_whole;
            enqueue(*name, hollow);
            if (hollow && script_follows) flush();
        }
        flush();
    }

    /// The scripts of the old versions run too, and Breaks and Conflicts decide the order.
    void upgrade(const Strings& names) {
        for (const std::string& name : names) enqueue(name, false);
        flush({"--unpack", "--no-triggers", "--auto-deconfigure"});
    }

    void configure(const Strings& names) {
        if (names.empty()) return;
        preseed();
        dpkg({"--configure", "--no-triggers"}, names);
        activity_.advance(names.size());
    }

    void finish() {
        preseed();
        dpkg({"--configure", "--pending"}, {});
        if (!selections_.empty()) {
            throw InputError("apt.debconf has answers, but the image has no debconf to take them",
                             "Add debconf to apt.packages.");
        }
        steps_.run({.commands = {sandbox::ldconfig_command}});
    }

private:
    void force_install(const Strings& names) {
        for (const std::string& name : names) enqueue(name, false);
        if (!names.empty()) dpkg({"--install", "--force-depends"}, std::exchange(queued_, {}));
    }

    void enqueue(const std::string& name, bool hollow) {
        const Unpacked& package = input_.payloads.get(name);
        sandbox::Workspace& workspace = steps_.workspace();
        workspace.expect(package);
        const std::set<std::string> conffiles = conffiles_of(package);
        // dpkg hashes conffiles, and every file of a package that lists no hashes.
        hollow = hollow && package.control_file("md5sums") != nullptr;
        const auto hollowing = [&](const Member& member) -> std::optional<std::int64_t> {
            // A file that takes another's place could be one of dpkg's own tools.
            if (!hollow || conffiles.contains(member.entry.path) ||
                before_.find(installed_path(member.entry, input_.lock.merged_usr)) != nullptr) {
                return std::nullopt;
            }
            return workspace.placeholder_for(member);
        };
        write_hollow_deb(workspace.exchange() / (name + ".deb"), package,
                         included_members(package, input_.manifest.apt.exclude),
                         input_.tools.contents, hollowing);
        queued_.push_back(fmt::format("{}/{}.deb", sandbox::Workspace::exchange_in_image, name));
    }

    void flush(const Strings& action = {"--unpack", "--no-triggers"}) {
        if (queued_.empty()) return;
        preseed();
        dpkg(action, queued_);
        activity_.advance(queued_.size());
        for (const std::string& deb : std::exchange(queued_, {})) {
            fs::remove(steps_.workspace().exchange() / base_name(deb));
            has_debconf_ = has_debconf_ || base_name(deb) == "debconf.deb";
        }
        steps_.workspace().settle();
    }

    /// Gives debconf the answers as soon as it is there to take them.
    void preseed() {
        if (selections_.empty() || !has_debconf_) return;
        write_file(steps_.workspace().exchange() / "answers", std::exchange(selections_, {}));
        const std::string answers =
            fmt::format("{}/answers", sandbox::Workspace::exchange_in_image);
        steps_.run("debconf-set-selections", {.arguments = {"debconf-set-selections", answers}});
    }

    void dpkg(const Strings& action, const Strings& subjects) {
        Strings arguments = {"dpkg",
                             "--force-unsafe-io",
                             "--force-confdef",
                             "--force-confold",
                             "--abort-after=1",
                             "--log=/dev/null"};
        arguments.insert(arguments.end(), action.begin(), action.end());
        arguments.insert(arguments.end(), subjects.begin(), subjects.end());
        try {
            steps_.run("dpkg " + action.front(), {.arguments = arguments, .fake_devices = true}, {},
                       {.failed_package = failed_package});
        } catch (const sandbox::JobError& error) {
            explain_licence(error);
            throw;
        }
    }

    /// Throws if the package that failed asks about its licence, and got no answer.
    void explain_licence(const sandbox::JobError& error) const {
        const LockedPackage* package = input_.lock.find_package(error.package);
        if (package == nullptr || package->inherited) return;
        const std::string question =
            open_licence_question(input_.payloads.get(package->name), input_.manifest.apt);
        if (question.empty()) return;
        throw WorkError(error.what(),
                        fmt::format("ingot never accepts a licence for you. If you agree to the "
                                    "licence of {}, answer \"{}\" in [apt.debconf].",
                                    package->name, question));
    }

    const BuildInput& input_;
    sandbox::Steps& steps_;
    const Tree& before_;
    std::string selections_;
    const Activity& activity_;
    Strings queued_;
    bool has_debconf_ = before_.find("/usr/bin/debconf-set-selections") != nullptr;
};

/// Whether any of `names` replaces a package of a base image.
bool replaces_any(const Strings& names, const LockedImage& lock) {
    return lock.base && std::ranges::any_of(lock.base->originals, [&](const LockedPackage& old) {
               return contains(names, old.name);
           });
}

}  // namespace

std::string DebconfAnswers::take_for(const std::string& name, const Unpacked& package) {
    const ControlFile* templates = package.control_file("templates");
    if (templates == nullptr) return "";
    std::string selections;
    for (const Paragraph& entry : parse_paragraphs(templates->bytes)) {
        const std::string question = entry.first_line("template");
        questions_seen_.push_back(question);
        const auto answer = unused_.find(question);
        if (answer == unused_.end()) continue;
        selections += fmt::format("{} {} {} {}\n", name, question, entry.first_line("type"),
                                  answer->second.value);
        unused_.erase(answer);
    }
    return selections;
}

void DebconfAnswers::require_all_used() const {
    if (unused_.empty()) return;
    const auto& [question, answer] = *unused_.begin();
    throw InputError(answer.origin,
                     fmt::format("no package of the image has the debconf question `{}`", question),
                     did_you_mean(question, questions_seen_,
                                  "Add the package that asks it, or remove the answer."));
}

std::string open_licence_question(const Unpacked& package, const AptSpec& apt) {
    const ControlFile* templates = package.control_file("templates");
    if (templates == nullptr) return "";
    for (const Paragraph& entry : parse_paragraphs(templates->bytes)) {
        std::string question = entry.first_line("template");
        if (glob_match("@(boolean|select)", entry.first_line("type")) &&
            glob_match("*@(licen[cs]e|eula)*", to_lower(question)) &&
            !apt.debconf.contains(question)) {
            return question;
        }
    }
    return "";
}

void run_wave(const BuildInput& input, sandbox::Steps& steps, std::size_t index, const Tree& before,
              std::string selections) {
    const Wave& wave = input.lock.waves.at(index);
    const Strings names = wave.packages();
    const Activity activity(
        input.tools.reporter,
        fmt::format("Installing wave {} of {}", index + 1, input.lock.waves.size()),
        2 * names.size());
    WaveRunner runner(input, steps, before, std::move(selections), activity);
    if (index == 0 && !input.lock.base) {
        runner.install_essential(names);
    } else {
        const bool upgrades = replaces_any(names, input.lock);
        for (const Round& round : wave.rounds) {
            upgrades ? runner.upgrade(round.unpack) : runner.unpack(round.unpack);
            // Whatever the last round configures, `finish` does in the same run as the triggers.
            if (&round != &wave.rounds.back()) runner.configure(round.configure);
        }
    }
    runner.finish();
}

}  // namespace ingot::packages
