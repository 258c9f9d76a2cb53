#include "build/host/host_defaults.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/manifest/manifest.hpp"
#include "packages/accounts.hpp"
#include "packages/apt/kernels.hpp"

namespace ingot::build {
namespace {

constexpr std::string_view nouveau_block =
    R"(# NVIDIA's module cannot take a GPU that one of these has.
blacklist nouveau
blacklist nova_core
options nouveau modeset=0
)";

/// Packages rename it, as in nvidia-current and nvidia_384, and the kernel has modules with such
/// names too. Only NVIDIA's comes with one for unified memory.
bool has_nvidias_module(const Tree& tree, const std::string& kernel) {
    const Tree::Range files = tree.beneath(packages::modules_folder(tree, kernel));
    return std::any_of(files.begin(), files.end(), [](const auto& entry) {
        return base_name(entry.first).starts_with("nvidia") &&
               glob_match("nvidia?(*_uvm)", packages::module_name(entry.first));
    });
}

}  // namespace

bool has_file_entry(const Manifest& manifest, std::string_view path) {
    return std::ranges::any_of(manifest.files,
                               [&](const FileSpec& file) { return file.destination == path; });
}

void add_default_file(Tree& tree, const packages::BuildInput& input, const std::string& path,
                      std::string_view text, std::uint32_t mode) {
    if (tree.find(path) != nullptr || has_file_entry(input.manifest, path)) return;
    input.tools.contents.write(tree, path, text, input.lock.timestamp, mode);
}

void add_lines(Tree& tree, const packages::BuildInput& input, const std::string& path,
               const Strings& lines) {
    const Contents& contents = input.tools.contents;
    Strings all = split_lines(contents.read(tree, path).value_or(""));
    for (const std::string& line : lines) {
        if (!contains(all, line)) all.push_back(line);
    }
    contents.write(tree, path, join(all, "\n") + '\n', input.lock.timestamp);
}

void block_nouveau(Tree& tree, const packages::BuildInput& input) {
    if (std::ranges::any_of(packages::installed_kernels(tree), [&](const std::string& kernel) {
            return has_nvidias_module(tree, kernel);
        })) {
        add_default_file(tree, input, "/etc/modprobe.d/ingot-nouveau.conf", nouveau_block);
    }
}

Strings authorize_ssh_keys(Tree& tree, const packages::BuildInput& input) {
    Strings files;
    for (const auto& [name, user] : input.manifest.users) {
        if (user.ssh_keys.empty()) continue;
        const packages::Account account = packages::find_account(tree, input.tools.contents, name);
        const Node* home = tree.follow(account.home);
        const std::optional<std::string> folder = tree.resolve(account.home + "/.ssh");
        if (home == nullptr || !home->is_directory() || !folder) {
            throw InputError(user.origin,
                             fmt::format("the user `{}` has `ssh-keys`, but no home", name),
                             "Set `home` to a folder.");
        }
        if (tree.find(*folder) == nullptr) {
            tree.put(*folder, {.mode = 0700, .uid = user.uid, .gid = account.owner.gid});
        }
        const std::string file = *folder + "/authorized_keys";
        if (tree.find(file) == nullptr) {
            Node empty = Node::file(input.tools.contents.add(""), 0600, input.lock.timestamp);
            empty.uid = user.uid;
            empty.gid = account.owner.gid;
            tree.put(file, std::move(empty));
        }
        add_lines(tree, input, file, user.ssh_keys);
        files.push_back(file);
    }
    return files;
}

}  // namespace ingot::build
