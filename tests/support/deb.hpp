#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/archives.hpp"

namespace ingot::test {

/// A binary package, such as
///
///     Deb{.name = "app",
///         .fields = {{"Depends", "lib (>= 2)"}},
///         .scripts = {{"postinst", "touch /etc/configured"}},
///         .files = {{.path = "/usr/bin/app", .text = "...", .mode = 0755}}}
struct Deb {
    std::string name;
    std::string version = "1";
    std::string arch = "amd64";
    /// More control fields. Maintainer, Description and Installed-Size have defaults.
    std::map<std::string, std::string> fields;
    /// Maintainer scripts by name. One without a `#!` line runs in `sh -e`.
    std::map<std::string, std::string> scripts;
    /// Other control files by name, such as conffiles, triggers and templates.
    std::map<std::string, std::string> control_files;
    /// In this order, by absolute path. Parents that aren't listed earlier are added.
    std::vector<Member> files;
    bool md5sums = true;
    Compression control_compression = Compression::gz;
    Compression data_compression = Compression::gz;

    /// Where a repository lists it.
    std::string component = "main";
    /// Its literal path in a repository; empty means the usual one.
    std::string filename;

    /// The control file.
    [[nodiscard]] std::string control() const;
    /// The .deb file.
    [[nodiscard]] std::string bytes() const;
};

/// `fixture-base`: an Essential package of the host's own dpkg, shells and basic tools, with their
/// libraries. It is a whole system once /bin, /sbin, /lib and /lib64 link into /usr.
const Deb& fixture_base();

}  // namespace ingot::test
