#include "assemble/assemble.hpp"

#include <fmt/core.h>

#include "assemble/accounts.hpp"
#include "assemble/apt_setup.hpp"
#include "assemble/files.hpp"
#include "assemble/hooks.hpp"
#include "assemble/kernel_modules.hpp"
#include "assemble/scrub.hpp"
#include "assemble/waves.hpp"
#include "lock/lock_file.hpp"

namespace ingot {

Image assemble_root(const BuildInput& input, Steps& steps) {
    Tree tree = add_kernel_modules(install_waves(input, steps), input, steps);
    clear_temporary_files(tree);
    Image image{.installed = tree, .environment = image_environment(input.manifest.env)};
    scrub(image.installed, input);

    image.wheels = install_python(tree, input, steps);
    complete_users(tree, input.manifest, input.tools.contents, input.lock.timestamp);
    const Digest loader_before = loader_inputs(tree);
    image.written = apply_files(tree, input);
    image.tree = refresh_loader_cache(std::move(tree), loader_before, steps);
    return image;
}

Image assemble(const BuildInput& input, Steps& steps) {
    const Manifest& manifest = input.manifest;
    const Contents& contents = input.tools.contents;
    const std::int64_t timestamp = input.lock.timestamp;

    Image image = assemble_root(input, steps);
    Tree tree = run_hooks(std::move(image.tree), input, steps, image.written);
    write_environment(tree, manifest.env, contents, timestamp);
    set_up_apt(tree, input);
    contents.write(tree, "/usr/share/ingot/image.lock", render_embedded_lock(input.lock),
                   timestamp);
    scrub(tree, input);

    report_private_keys(tree, input);
    if (!manifest.oci.user.empty()) {
        const Owner user = find_owner(tree, contents, manifest.oci.user, manifest.oci.user_origin);
        image.user = fmt::format("{}:{}", user.uid, user.gid);
    }
    image.tree = std::move(tree);
    return image;
}

}  // namespace ingot
