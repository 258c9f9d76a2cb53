#include "build/host/module_signing.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "model/manifest/manifest.hpp"
#include "packages/apt/kernels.hpp"
#include "util/process.hpp"
#include "util/signing.hpp"
#include "util/toml.hpp"

namespace ingot::build {
namespace {

/// The image's own programs do these, so that the bytes don't depend on the builder's libraries.
constexpr std::string_view expand_modules = R"sh(
for file; do
    case $file in
        *.gz) gzip -dc ;;
        *.xz) xz -dc ;;
        *.zst) zstd -dc ;;
    esac <"$file" >"$file.plain"
done
)sh";
/// The kernel's xz decoder knows no other check, and has little memory. kmod 34 refuses a zstd
/// frame that doesn't state its size, which zstd learns from a named file.
constexpr std::string_view shrink_modules = R"sh(
for file; do
    case $file in
        *.gz) gzip -nc ;;
        *.xz) xz -c -T1 --check=crc32 --lzma2=dict=1MiB ;;
        *.zst) zstd -c "$file.plain" ;;
    esac <"$file.plain" >"$file"
    rm "$file.plain"
done
)sh";

ModuleKey read_module_key(const BootSpec& boot, const Settings& settings) {
    const auto found = settings.secrets.find(boot.sign);
    if (found == settings.secrets.end()) {
        throw InputError(
            boot.origin,
            fmt::format("boot.sign: this machine's settings have no secret `{}`", boot.sign),
            fmt::format("Add `secrets.{}.file = \"PATH\"` to {}. It holds a private "
                        "key and its certificate, in PEM form.",
                        to_toml_key(boot.sign), settings.file.native()));
    }
    const SecretSetting& secret = found->second;
    if (!secret.file.empty() && access(secret.file.c_str(), R_OK) != 0) {
        throw InputError(secret.origin,
                         fmt::format("the secret `{}` is in the file {}, which cannot be read",
                                     boot.sign, secret.file.native()));
    }
    return {secret.file.empty() ? environment_variable(secret.variable.c_str())
                                : read_file(secret.file),
            fmt::format("the secret `{}`", boot.sign), secret.origin};
}

/// DKMS keeps a copy of each module, and objects if the installed one differs.
Strings added_modules(const Tree& tree) {
    Strings paths;
    for (const std::string& kernel : packages::installed_kernels(tree)) {
        const std::string folder = packages::modules_folder(tree, kernel);
        for (const auto& [path, node] : tree.beneath(folder)) {
            if (node.is_file() && !is_beneath(path, folder + "/kernel")) paths.push_back(path);
        }
    }
    for (const auto& [path, node] : tree.beneath("/var/lib/dkms")) {
        if (node.is_file() && parent_path(path).ends_with("/module")) paths.push_back(path);
    }
    std::erase_if(paths,
                  [](const std::string& path) { return packages::module_name(path).empty(); });
    return paths;
}

Tree for_modules(Tree tree, const std::string& label, std::string_view script, const Strings& paths,
                 sandbox::Steps& steps) {
    if (paths.empty()) return tree;
    sandbox::Job job{.arguments = {"/bin/sh", "-ec", std::string(script), "modules"}};
    job.arguments.insert(job.arguments.end(), paths.begin(), paths.end());
    return steps.apply({label, {{to_lower(label), job}}}, std::move(tree));
}

}  // namespace

std::string module_signer_of(const Manifest& manifest, const Settings& settings) {
    return read_module_key(manifest.boot, settings).fingerprint();
}

Tree sign_modules(Tree tree, const packages::BuildInput& input, sandbox::Steps& steps) {
    const BootSpec& boot = input.manifest.boot;
    if (boot.sign.empty()) return tree;
    const ModuleKey key = read_module_key(boot, input.tools.settings);
    if (key.fingerprint() != input.lock.module_signer) {
        throw InputError(
            boot.origin,
            fmt::format("the secret `{}` has the certificate {}, but the lock has {}", boot.sign,
                        key.fingerprint(), input.lock.module_signer),
            "Use that key. To change keys, delete `module-signer` from the lock and run `ingot "
            "lock`.");
    }
    const Strings paths = added_modules(tree);
    if (paths.empty()) {
        input.tools.reporter.warn(boot.origin.str() +
                                  ": boot.sign is set, but the image has no module to sign");
    }
    Strings compressed = paths;
    std::erase_if(compressed, [](const std::string& path) { return path.ends_with(".ko"); });
    tree = for_modules(std::move(tree), "Expanding modules", expand_modules, compressed, steps);

    const Contents& contents = input.tools.contents;
    for (const std::string& path : paths) {
        const std::string plain = path.ends_with(".ko") ? path : path + ".plain";
        const std::string module = contents.read(tree, plain).value_or("");
        if (!is_signed_module(module)) {
            contents.write(tree, plain, key.sign(module), input.lock.timestamp);
        } else if (plain != path) {
            tree.erase(plain);
            std::erase(compressed, path);
        }
    }
    contents.write(tree, "/usr/share/ingot/module-signer.der", key.certificate(),
                   input.lock.timestamp);
    return for_modules(std::move(tree), "Compressing modules", shrink_modules, compressed, steps);
}

}  // namespace ingot::build
