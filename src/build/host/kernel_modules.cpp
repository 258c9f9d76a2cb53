#include "build/host/kernel_modules.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "build/host/module_order.hpp"
#include "packages/apt/install.hpp"
#include "packages/sources/references.hpp"

namespace ingot::build {
namespace {

/// Takes the action, the source's folder and the kernels. dkms exits with 77 for a module that is
/// not meant for a kernel. An old dkms has done the work already, when its package was configured.
constexpr std::string_view module_script = R"sh(
action=$1 folder=$2 jobs=$JOBS
unset JOBS
shift 2
version=$(set +e; . "$folder/dkms.conf" >/dev/null 2>&1; echo "$PACKAGE_VERSION")
name=$(basename "${folder%"-$version"}")
for kernel; do
    case $action:$(dkms status -m "$name" -v "$version" -k "$kernel") in
        *": installed"* | build:*": built"*) ;;
        build:*)
            dkms build -j "$jobs" -m "$name" -v "$version" -k "$kernel" || [ $? = 77 ] ||
                { tail -n 20 "/var/lib/dkms/$name/$version/build/make.log"; exit 1; } ;;
        install:*": built"*) dkms install -m "$name" -v "$version" -k "$kernel" ;;
    esac
done
)sh";

/// Where modules' builds look for a site's settings and patches.
bool is_module_setting(const std::string& path) {
    return glob_match("/@(etc/@(dkms|sysconfig|default/*dkms*)|usr/src)?(/*)", path);
}

/// Those of `[files]`, which as a whole is applied only later.
std::map<std::string, Node> module_settings(const packages::BuildInput& input) {
    std::map<std::string, Node> files;
    const std::int64_t timestamp = input.lock.timestamp;
    for (const FileSpec& spec : input.manifest.files) {
        const std::string place = normal_path(spec.destination).value_or("");
        if (spec.late ||
            !(is_module_setting(place) || glob_match("?(/etc|/etc/default|/usr)", place)))
            continue;
        if (spec.kind == FileSpec::Kind::text)
            files[place] = Node::file(input.tools.contents.add(spec.text), spec.mode.value_or(0644),
                                      timestamp);
        if (spec.kind == FileSpec::Kind::link) files[place] = Node::symlink(spec.text, timestamp);
        if (spec.kind != FileSpec::Kind::from) continue;
        const packages::Selection selection = packages::select(spec.from, input);
        for (const auto& [path, node] : selection.tree) {
            const std::string target = spec.destination.ends_with('/') ? place + path : place;
            if (!node.is_directory() && is_module_setting(target)) files[target] = node;
        }
    }
    return files;
}

/// The kernels that modules can be built for. Throws for one that is installed without headers.
Strings kernels_of(const Tree& tree) {
    const std::string folder = tree.resolve("/lib/modules").value_or("/lib/modules");
    Strings kernels;
    for (const auto& [path, node] : tree.beneath(folder)) {
        if (parent_path(path) != folder) continue;
        const std::string kernel(base_name(path));
        if (tree.follow(path + "/build") != nullptr) {
            kernels.push_back(kernel);
        } else if (tree.find("/boot/vmlinuz-" + kernel) != nullptr) {
            throw InputError(
                fmt::format("the image has a DKMS module, but no headers for its kernel {}",
                            kernel),
                fmt::format("Add linux-headers-{}, or the matching metapackage, to apt.packages.",
                            kernel));
        }
    }
    return kernels;
}

/// What every module's build reads: the kernels' headers, the compilers and the settings.
CacheKey common_inputs(const Tree& tree, const std::vector<ModuleSource>& modules,
                       const Strings& kernels, const LockedImage& lock) {
    CacheKey key("module");
    key.add("kernels", join(kernels, " "));
    key.add("timestamp", std::to_string(lock.timestamp));
    // A parent's modules are installed already, and an image's compilers have no hashes.
    if (lock.base) key.add("base", lock.base->digest.bytes());
    Encoder files;
    for (const char* folder : {"/etc/default", "/etc/dkms", "/etc/sysconfig", "/usr/src"}) {
        for (const auto& [path, node] : tree.beneath(folder)) {
            const std::string top =
                path.substr(0, path.find('/', std::string_view("/usr/src/").size()));
            if (!node.is_directory() && is_module_setting(path) &&
                std::ranges::count(modules, top, &ModuleSource::folder) == 0)
                encode_identity(files.text(path), node);
        }
    }
    key.add("files", files.bytes());
    for (const LockedPackage& package : lock.packages) {
        if (glob_match("@(binutils*|clang*|cpp*|dkms|dwarves|gcc*|linux-kbuild*|make|pahole|xz-"
                       "utils|zstd)",
                       package.name)) {
            key.add(package.name, package.sha256.bytes());
        }
    }
    return key;
}

/// Builds and installs modules, one at a time.
class ModuleBuilder {
public:
    ModuleBuilder(const packages::BuildInput& input, sandbox::Steps& steps, Strings kernels,
                  CacheKey common)
        : input_(input), steps_(steps), kernels_(std::move(kernels)), common_(std::move(common)) {}

    Tree add(Tree tree, const ModuleSource& module) {
        Encoder source;
        for (const auto& [path, node] : tree.beneath(module.folder))
            encode_identity(source.text(path), node);
        CacheKey inputs = common_;
        inputs.add("source", source.bytes());
        for (const std::string& need : module.needs) inputs.add("after", keys_[need].bytes());
        const Digest key = keys_[module.folder] = inputs.digest();
        if (const std::optional<Tree> written = steps_.find(key)) {
            add_keeping_directories(tree, *written);
        } else {
            tree = compile(std::move(tree), module, key);
        }
        return steps_.apply(step("Installing", "install", module), std::move(tree));
    }

private:
    [[nodiscard]] sandbox::Step step(const char* verb, const std::string& action,
                                     const ModuleSource& module) const {
        sandbox::Job job{.arguments = {"/bin/bash", "-ec", std::string(module_script), "dkms",
                                       action, module.folder}};
        job.arguments.insert(job.arguments.end(), kernels_.begin(), kernels_.end());
        const std::string_view name = base_name(module.folder);
        return {.label = fmt::format("{} kernel modules of {}", verb, name),
                .commands = {{fmt::format("dkms {} of {}", action, name), job}},
                .variables = {{"KBUILD_BUILD_TIMESTAMP", format_time(input_.lock.timestamp)}},
                .is_parallel = true};
    }

    /// What the build wrote is kept under `key`, unless it altered or deleted files of others. Then
    /// it depends on more than `key` covers.
    Tree compile(Tree tree, const ModuleSource& module, const Digest& key) {
        const Contents& contents = input_.tools.contents;
        Tree after = steps_.apply(step("Compiling", "build", module), tree);
        after.erase_if([](const std::string& path, const Node& /*node*/) {
            return is_beneath(path, "/var/lib/dkms") && base_name(path) == "make.log";
        });
        for (const auto& [path, node] : tree) {
            const Node* now = after.find(path);
            const bool is_altered =
                now == nullptr || (!node.is_directory() &&
                                   (now->content != node.content || now->target != node.target));
            if (is_altered && !is_beneath(path, "/var/log") && base_name(path) != "make.log" &&
                (now == nullptr || !is_beneath(path, module.folder)))
                return after;
        }
        Tree written;
        for (auto [path, node] : after) {
            const Node* old = tree.find(path);
            if (old != nullptr && (node.is_directory() || old->content == node.content)) continue;
            // The record must not stand on a package's payload.
            if (node.content.bucket == Bucket::unpacked)
                node.content = contents.add(contents.read(node.content));
            written.put(path, std::move(node));
        }
        steps_.save(key, written);
        add_keeping_directories(tree, written);
        return tree;
    }

    const packages::BuildInput& input_;
    sandbox::Steps& steps_;
    Strings kernels_;
    CacheKey common_;
    std::map<std::string, Digest> keys_;
};

}  // namespace

Tree add_kernel_modules(Tree tree, const packages::BuildInput& input, sandbox::Steps& steps) {
    if (input.lock.find_package("dkms") == nullptr) return tree;
    const std::vector<ModuleSource> modules = modules_in_order(tree, input.tools.contents);
    const Strings kernels = modules.empty() ? Strings() : kernels_of(tree);
    if (kernels.empty()) return tree;

    std::map<std::string, std::optional<Node>> displaced;
    for (const auto& [path, node] : module_settings(input)) {
        const Node* old = tree.find(path);
        displaced[path] = old != nullptr ? std::optional(*old) : std::nullopt;
        tree.put(path, node);
    }
    ModuleBuilder builder(input, steps, kernels, common_inputs(tree, modules, kernels, input.lock));
    tree = packages::with_dkms_held(std::move(tree), input, [&](Tree held) {
        for (const ModuleSource& module : modules) held = builder.add(std::move(held), module);
        return held;
    });
    for (const auto& [path, old] : displaced) old ? tree.put(path, *old) : tree.erase(path);
    return tree;
}

}  // namespace ingot::build
