#include "manifest/manifest.hpp"

#include <fmt/core.h>

namespace ingot {

bool is_bootable(Format format) {
    return format == Format::netboot || format == Format::disk || format == Format::qcow2;
}

Format parse_format(const std::string& name, const Origin& origin) {
    const std::map<std::string, Format> formats = {
        {"chroot", Format::chroot}, {"tar", Format::tar},           {"oci", Format::oci},
        {"docker", Format::docker}, {"squashfs", Format::squashfs}, {"netboot", Format::netboot},
        {"disk", Format::disk},     {"qcow2", Format::qcow2}};
    Strings known;
    for (const auto& [spelling, format] : formats) {
        if (spelling == to_lower(trim(name))) return format;
        known.push_back(spelling);
    }
    throw InputError(origin, fmt::format("unknown format `{}`", name),
                     fmt::format("Use one of {}.", join(known, ", ")));
}

}  // namespace ingot
