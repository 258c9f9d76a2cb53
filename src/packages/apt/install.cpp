#include "packages/apt/install.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "packages/accounts.hpp"
#include "packages/apt/dpkg.hpp"
#include "packages/apt/package_accounts.hpp"
#include "packages/apt/package_files.hpp"
#include "packages/payloads.hpp"

namespace ingot::packages {
namespace {

struct WavePlan {
    Digest key;
    std::string selections;
};

/// The wave before which the manifest's ids are claimed: the first after the essential set.
std::size_t wave_for_ids(const LockedImage& lock) {
    return lock.base ? 0 : 1;
}

/// Each key covers everything that the wave and those before it depend on.
std::vector<WavePlan> plan_waves(const BuildInput& input, const Tree* base) {
    const LockedImage& lock = input.lock;
    DebconfAnswers answers(input.manifest.apt.debconf);
    CacheKey key("waves");
    key.add("arch", lock.arch);
    key.add("timestamp", std::to_string(lock.timestamp));
    key.add("usr", lock.merged_usr ? "merged" : "split");
    for (const std::string& glob : input.manifest.apt.exclude) key.add("exclude", glob);
    if (base != nullptr) {
        key.add("base", base->digest().bytes());
        // A cached tree names the payloads of exactly these archives.
        for (const Digest& archive : sandbox::archives_of(*base))
            key.add("archive", archive.bytes());
    }

    std::vector<WavePlan> plans;
    for (const Wave& wave : lock.waves) {
        if (plans.size() == wave_for_ids(lock)) {
            key.add("ids", describe_ids(input.manifest))
                .add("left", join(users_left_to_packages(input), " "));
        }
        std::string selections;
        for (const Round& round : wave.rounds) {
            for (const std::string& name : round.unpack) {
                const LockedPackage* package = lock.find_package(name);
                key.add(name,
                        package != nullptr ? package->sha256.hex() : join(lock.provided, ","));
                if (!answers.all_used())
                    selections += answers.take_for(name, input.payloads.get(name));
            }
            key.add("configure", join(round.configure, " "));
        }
        plans.push_back({key.add("answers", selections).digest(), selections});
    }
    answers.require_all_used();
    return plans;
}

/// The essential set's files, so that its dpkg can run to install them properly.
Tree extract_essential(const BuildInput& input) {
    const LockedImage& lock = input.lock;
    Tree tree;
    for (const std::string& name : lock.waves.front().packages()) {
        add_members(tree, included_members(input.payloads.get(name), input.manifest.apt.exclude),
                    lock.merged_usr);
    }
    for (const std::string name : {"bin", "sbin", "lib", "lib64"}) {
        if (lock.merged_usr && tree.find("/usr/" + name) != nullptr &&
            tree.find("/" + name) == nullptr) {
            tree.put("/" + name, Node::symlink("usr/" + name, lock.timestamp));
        }
    }
    // Older scripts use awk before any package has registered one.
    if (tree.find("/usr/bin/mawk") != nullptr && tree.find("/usr/bin/awk") == nullptr) {
        tree.put("/usr/bin/awk", Node::symlink("mawk", lock.timestamp));
    }
    for (const char* path : {"/dev", "/proc"}) tree.put(path, {});
    for (const char* path : {"/var/lib/dpkg/status", "/var/lib/dpkg/available"}) {
        input.tools.contents.write(tree, path, "", lock.timestamp);
    }
    return tree;
}

/// Someone's image may lack what jobs are mounted on.
Tree with_mount_points(Tree tree) {
    for (const char* path : {"/dev", "/proc"}) {
        if (tree.find(path) == nullptr) tree.put(path, {});
    }
    return tree;
}

/// Python 3.4 reads its hash seed from /dev/urandom, where the sandbox cannot fix it, and packages
/// compile with `python -E`, which ignores PYTHONHASHSEED. So their bytecode is compiled again.
Tree recompile_python34(Tree tree, const BuildInput& input, sandbox::Steps& steps) {
    constexpr std::string_view suffix = ".cpython-34.pyc";
    if (input.lock.find_package("python3.4-minimal") == nullptr) return tree;
    std::string sources;
    for (const auto& [path, node] : tree) {
        if (!path.ends_with(suffix) || node.content.bucket == Bucket::unpacked) continue;
        const std::string source =
            replace_all(path.substr(0, path.size() - suffix.size()), "/__pycache__/", "/") + ".py";
        if (tree.follow(source) != nullptr) sources += source + '\n';
    }
    const std::string script = fmt::format("python3.4 -S -B -m py_compile - <{}/sources",
                                           sandbox::Workspace::exchange_in_image);
    return steps.apply({.label = "Compiling Python 3.4's bytecode",
                        .commands = {{"py_compile", {.arguments = {"sh", "-c", script}}}},
                        .files = {{"sources", sources}}},
                       std::move(tree));
}

/// Runs `work` on a tree that has these files for that time only.
Tree with_temporary_files(Tree tree, const std::map<std::string, std::string>& files,
                          std::uint32_t mode, const BuildInput& input,
                          const std::function<Tree(Tree)>& work) {
    std::map<std::string, Node> earlier;
    for (const auto& [path, text] : files) {
        if (const Node* node = tree.find(path)) earlier.emplace(path, *node);
        input.tools.contents.write(tree, path, text, input.lock.timestamp, mode);
    }
    tree = work(std::move(tree));
    for (const auto& [path, text] : files) tree.erase(path);
    for (const auto& [path, node] : earlier) tree.put(path, node);
    return tree;
}

/// Runs `work` on a tree in which packages' scripts get an empty file for each initramfs. The real
/// one is made once, from the finished image.
Tree with_initramfs_held(Tree tree, const BuildInput& input,
                         const std::function<Tree(Tree)>& work) {
    if (input.lock.find_package("initramfs-tools") == nullptr) return work(std::move(tree));
    // update-initramfs finds mkinitramfs through PATH, and this folder comes first.
    return with_temporary_files(std::move(tree), {{"/usr/local/sbin/mkinitramfs", R"sh(#!/bin/sh
while [ $# -gt 1 ] && [ "$1" != -o ]; do shift; done
: >"$2"
)sh"}},
                                0755, input, work);
}

}  // namespace

Tree with_dkms_held(Tree tree, const BuildInput& input, const std::function<Tree(Tree)>& work) {
    // Signing would make a new key for each build, and leave it in the image.
    return with_temporary_files(std::move(tree),
                                {{"/etc/dkms/no-autoinstall", ""},
                                 {"/etc/dkms/framework.conf.d/ingot.conf",
                                  "sign_file=/nonexistent\ntry_sign_modules=false\n"}},
                                0644, input, work);
}

Tree install_waves(const BuildInput& input, sandbox::Steps& steps, const Tree* base) {
    const std::vector<WavePlan> plans = plan_waves(input, base);
    // Images with the same debs wait for one of them.
    const auto turn = plans.empty() ? std::unique_lock<std::mutex>()
                                    : input.tools.contents.store().take_turn(plans.back().key);
    std::optional<Tree> cached;
    std::size_t done = plans.size();
    while (done > 0 && !(cached = steps.find(plans[done - 1].key))) --done;
    // A cached tree refers to its packages' payloads, which may have to be made again.
    for (std::size_t index = 0; index < done; ++index) {
        for (const std::string& name : input.lock.waves[index].packages()) input.payloads.get(name);
    }

    Tree tree = cached            ? std::move(*cached)
                : base != nullptr ? with_mount_points(*base)
                                  : extract_essential(input);
    for (std::size_t index = done; index <= plans.size(); ++index) {
        if (index == wave_for_ids(input.lock)) {
            claim_ids(tree, input.manifest, users_left_to_packages(input), input.tools.contents,
                      input.lock.timestamp);
        }
        if (index == plans.size()) break;
        const auto install = [&](const Tree& before) {
            return with_initramfs_held(before, input, [&](const Tree& held) {
                return steps.change(
                    held, [&] { run_wave(input, steps, index, held, plans[index].selections); });
            });
        };
        const Strings names = input.lock.waves[index].packages();
        const bool has_dkms = tree.follow("/usr/sbin/dkms") != nullptr ||
                              std::count(names.begin(), names.end(), "dkms") > 0;
        tree = has_dkms ? with_dkms_held(std::move(tree), input, install) : install(tree);
        steps.save(plans[index].key, tree);
    }
    assign_ids(tree, input.manifest, input.tools.contents, input.lock.timestamp);
    return recompile_python34(std::move(tree), input, steps);
}

}  // namespace ingot::packages
