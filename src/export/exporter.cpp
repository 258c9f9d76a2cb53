#include "export/exporter.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/manifest/manifest.hpp"

namespace ingot::exports {

extern const Exporter chroot_format, tar_format, oci_format, docker_format, qcow2_format,
    disk_format, netboot_format, squashfs_format, vhd_format, vmdk_format, gce_format;

const std::vector<const Exporter*>& exporters() {
    static const std::vector table = {
        &chroot_format,  &tar_format,      &oci_format, &docker_format, &qcow2_format, &disk_format,
        &netboot_format, &squashfs_format, &vhd_format, &vmdk_format,   &gce_format,
    };
    return table;
}

Strings format_names() {
    Strings names;
    for (const Exporter* exporter : exporters()) names.emplace_back(exporter->name);
    std::ranges::sort(names);
    return names;
}

std::vector<const Exporter*> exporters_of(const Manifest& manifest) {
    for (const Format& format : manifest.formats) {
        if (std::ranges::count(exporters(), format.name, &Exporter::name) > 0) continue;
        throw InputError(format.origin, fmt::format("unknown format `{}`", format.name),
                         use_one_of(format_names()));
    }
    std::vector<const Exporter*> chosen = exporters();
    std::erase_if(chosen, [&](const Exporter* exporter) {
        return std::ranges::count(manifest.formats, exporter->name, &Format::name) == 0;
    });
    return chosen;
}

bool needs_tools(const Manifest& image) {
    const auto boots = [](const auto& test) { return contains(test.second.needs, "boot"); };
    return std::ranges::any_of(exporters_of(image), &Exporter::needs_tools) ||
           std::ranges::any_of(image.tests, boots);
}

}  // namespace ingot::exports
