#include "assemble/steps.hpp"

#include <fmt/core.h>

#include "assemble/job_log.hpp"

namespace ingot {
namespace {

constexpr std::string_view service_policy = "/usr/sbin/policy-rc.d";
constexpr std::string_view forbid_services = "#!/bin/sh\nexit 101\n";

/// dpkg's own line names the package: "dpkg: error processing package NAME (--configure):".
std::string culprit(const Strings& lines) {
    for (const std::string& line : lines) {
        const Strings words = split_words(line);
        if (line.starts_with("dpkg: error processing ") && words.size() > 4) {
            const std::string name(base_name(words[words.size() - 2]));
            return " on the package " + replace_all(name, ".deb", "");
        }
    }
    return "";
}

std::string how_it_ended(const Job& job, const Outcome& outcome, const Strings& lines) {
    if (outcome.timed_out) return fmt::format("ran past its timeout of {} s", job.timeout_seconds);
    if (outcome.out_of_memory) {
        return "used more than the memory limit of " + format_bytes(job.memory_bytes);
    }
    return fmt::format("failed{} with status {}", culprit(lines), outcome.status);
}

}  // namespace

std::optional<Tree> Steps::find(const Digest& key) const {
    const std::optional<fs::path> entry = tools_.contents.store().find(Shelf::steps, key.hex());
    const std::optional<std::string> bytes = entry ? read_sealed(*entry) : std::nullopt;
    if (!bytes) return std::nullopt;
    Decoder in(*bytes);
    Tree tree = decode_tree(in);
    if (!tools_.contents.has_packs(tree)) return std::nullopt;
    return tree;
}

void Steps::save(const Digest& key, const Tree& tree) const {
    Encoder out;
    encode(out, tree);
    tools_.contents.store().put(Shelf::steps, key.hex(), out.sealed());
}

Tree Steps::change(Tree tree, const std::function<void()>& work) {
    const Contents& contents = tools_.contents;
    if (tree.find(service_policy) == nullptr) {
        contents.write(tree, service_policy, forbid_services, lock_.timestamp, 0755);
    }
    workspace().load(tree);
    work();
    tree = workspace().capture(lock_.timestamp);
    if (contents.read(tree, service_policy) == forbid_services) tree.erase(service_policy);
    return tree;
}

Tree Steps::cached(const std::string& label, CacheKey key, Tree tree,
                   const std::function<void()>& work) {
    key.add("format", std::to_string(lock_.image_format));
    key.add("timestamp", std::to_string(lock_.timestamp)).add("tree", tree.digest().bytes());
    // The cached tree names the payloads of exactly these debs and archives.
    for (const LockedPackage& package : lock_.packages) key.add("deb", package.sha256.bytes());
    std::set<Digest> archives;
    for (const auto& [path, node] : tree) {
        if (node.content.shelf == Shelf::unpacked) archives.insert(node.content.holder);
    }
    for (const Digest& archive : archives) key.add("archive", archive.bytes());
    if (std::optional<Tree> found = find(key.digest())) return std::move(*found);
    const Activity activity(tools_.reporter, label);
    tree = change(std::move(tree), work);
    save(key.digest(), tree);
    return tree;
}

Job Steps::prepared(Job job, const Variables& variables) {
    Variables all = variables;
    all.insert({{"PATH", std::string(default_path)},
                {"HOME", "/root"},
                // Not LC_ALL, which has thousands of processes load a dozen more files each.
                {"LC_CTYPE", "C.UTF-8"},
                {"DEBIAN_FRONTEND", "noninteractive"},
                {"DEBCONF_NONINTERACTIVE_SEEN", "true"},
                {"PYTHONHASHSEED", "0"},
                {"PERL_HASH_SEED", "0"},
                {"SOURCE_DATE_EPOCH", std::to_string(lock_.timestamp)}});
    job.environment = assignments(all);
    job.kernel_release = kernel_release();
    return job;
}

void Steps::run(const std::string& what, Job job, const Variables& variables,
                const Output& output) {
    job = prepared(std::move(job), variables);
    if (job.log.empty()) job.log = workspace().exchange().parent_path() / "log";
    JobLog log(job.log, output.secret, [&](std::string_view line) {
        if (output.prefix.empty()) return tools_.reporter.detail(line);
        tools_.reporter.note(fmt::format("{}| {}", output.prefix, line));
    });
    const Outcome outcome = workspace().run(job);
    const Strings lines = log.finish();
    if (outcome.status == 0) return;
    throw WorkError(
        fmt::format("{} {}{}", what, how_it_ended(job, outcome, lines),
                    lines.empty() ? "" : ". Its output ends:\n  | " + join(lines, "\n  | ")),
        output.remedy.empty()
            ? "Steps have no network and no input. Build with -v to see all of the output."
            : output.remedy);
}

void Steps::run_ldconfig() {
    run("ldconfig", {.arguments = {"ldconfig"}});
}

Workspace& Steps::workspace() {
    if (workspace_) return *workspace_;
    return workspace_.emplace(tools_.contents, tools_.sandbox, medium_, lock_.arch);
}

std::string Steps::kernel_release() {
    for (const char* folder : {"/usr/lib/modules", "/lib/modules"}) {
        const Strings kernels = workspace().list(folder);
        if (!kernels.empty()) return kernels.back();
    }
    return std::string(neutral_kernel);
}

}  // namespace ingot
