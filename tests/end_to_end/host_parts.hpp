#pragma once

#include "end_to_end/recipes.hpp"
#include "support/libraries.hpp"

namespace ingot::test {

/// A package of the host's own programs, with the libraries that `fixture_base()` lacks.
inline Deb host_programs(const std::string& name, const Strings& programs) {
    Deb deb{.name = name, .data_compression = Compression::none};
    std::set<std::string> paths = libraries_of(programs);
    paths.insert(programs.begin(), programs.end());
    for (const std::string& path : paths) {
        const std::string place = path.starts_with("/usr/") ? path : "/usr" + path;
        if (std::ranges::count(fixture_base().files, place, &Member::path) > 0) continue;
        deb.files.push_back({.path = place, .text = read_file(path), .mode = 0755});
    }
    return deb;
}

inline Member unit_file(const std::string& name,
                        const std::string& install = "WantedBy=multi-user.target") {
    return {.path = "/usr/lib/systemd/system/" + name,
            .text = "[Unit]\n" + (install.empty() ? "" : "[Install]\n" + install + "\n")};
}

/// The host's systemctl, with `files`.
inline Deb fixture_systemd(const std::vector<Member>& files) {
    Deb deb = host_programs("systemd", {"/usr/bin/systemctl"});
    deb.files = with(with(deb.files, files), {{.path = "/usr/lib/systemd/systemd"}});
    return deb;
}

/// An object file that modinfo takes for a module.
inline std::string module_bytes(const std::string& version) {
    const TemporaryDirectory folder;
    output_of({"cc", "-c", "-x", "c", "-", "-o", folder.path() / "module"},
              {.input = "__attribute__((section(\".modinfo\"))) char info[] = \"version=" +
                        version + "\";"});
    return read_file(folder.path() / "module");
}

}  // namespace ingot::test
