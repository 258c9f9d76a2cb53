#include "manifest/schema.hpp"

namespace ingot {
namespace {

using enum Shape;

constexpr SchemaKey keys[] = {
    {"", table, "An ingot manifest"},
    {"ingot", integer, "Schema version", syntax::schema_version},
    {"base", text, "The release to start from, such as debian:12", syntax::filled},
    {"include", list, "Fragments to merge beneath this file: paths, or ingot:NAME"},
    {"arch", list, "Architectures to build for", syntax::architecture},
    {"formats", list, "Outputs to write", syntax::format},
    {"state", set, "Paths that belong to the running machine", syntax::image_path},

    {"vars", table, "Strings to use as {{name}}"},
    {"vars.*", text, "A variable", syntax::text, syntax::variable_name},
    {"variants", table, "One image each"},
    {"variants.*", fragment, "A fragment that is merged last"},

    {"repos", table, "Package repositories"},
    {"repos.*", table, "A repository"},
    {"repos.*.apt", text, "URL or folder of an apt repository", syntax::repo_url},
    {"repos.*.suite", list, "Suites; none, or one ending in /, means flat", syntax::archive_word},
    {"repos.*.suites", list, "The same as suite", syntax::archive_word, nullptr, "suite"},
    {"repos.*.components", list, "Components of each suite", syntax::archive_word},
    {"repos.*.key", text, "Path or URL of the signing key", syntax::key_location},
    {"repos.*.fingerprint", text, "The fingerprint that the key must have", syntax::fingerprint},
    {"repos.*.keep", boolean, "Whether the image's apt keeps the repository"},

    {"apt", table, "Debian packages"},
    {"apt.packages", packages, "Packages to install, pin or forbid"},
    {"apt.recommends", boolean, "Whether to install recommended packages"},
    {"apt.debconf", table, "Answers to packages' questions"},
    {"apt.debconf.*", answer, "An answer", syntax::line, syntax::archive_word},
    {"apt.exclude", set, "Globs of files not to unpack", syntax::path_glob},
    {"apt.provided", set, "Dependencies that the runtime supplies", syntax::package_name},

    {"files", table, "Files, by their path in the image"},
    {"files.*", record, "A file, link or folder", nullptr, syntax::destination},
    {"files.*.text", text, "The file's contents"},
    {"files.*.link", text, "The target of a symbolic link", syntax::filled},
    {"files.*.from", text, "A project file, folder or glob", syntax::project_path},
    {"files.*.dir", boolean, "An empty directory"},
    {"files.*.mode", quoted, "Octal permissions", syntax::mode},
    {"files.*.owner", text, "USER or USER:GROUP", syntax::owner},
    {"files.*.replace", boolean, "Whether it may replace a package's file"},

    {"env", table, "The image's environment"},
    {"env.*", variable, "A value, or edits to a path list", syntax::line, syntax::env_name},
    {"env.*.prepend", prepend, "Paths to put first", syntax::path_element},
    {"env.*.append", append, "Paths to put last", syntax::path_element},

    {"users", table, "User accounts"},
    {"users.*", table, "A user", nullptr, syntax::account},
    {"users.*.uid", integer, "User id", syntax::id},
    {"users.*.gid", integer, "Primary group id", syntax::id},
    {"users.*.groups", set, "Further groups", syntax::account},
    {"users.*.home", text, "Home directory", syntax::account_path},
    {"users.*.shell", text, "Login shell", syntax::account_path},
    {"groups", table, "Groups"},
    {"groups.*", table, "A group", nullptr, syntax::account},
    {"groups.*.gid", integer, "Group id", syntax::id},

    {"hooks", table, "Steps that change the image, run in name order"},
    {"hooks.*", table, "A hook"},
    {"hooks.*.run", text, "Shell text"},
    {"hooks.*.script", text, "A file of shell text", syntax::project_path, nullptr, "run"},
    {"hooks.*.inputs", table, "Files to put in the working folder"},
    {"hooks.*.inputs.*", text, "A project file or folder", syntax::project_path},
    {"hooks.*.env", table, "Variables for this hook alone"},
    {"hooks.*.env.*", text, "A value", syntax::text, syntax::env_name},
    {"hooks.*.timeout", text, "Time limit, such as 30m", syntax::duration},

    {"oci", table, "Container configuration"},
    {"oci.entrypoint", command, "The program and its first arguments"},
    {"oci.cmd", command, "Default arguments"},
    {"oci.user", text, "USER or USER:GROUP", syntax::owner},
    {"oci.workdir", text, "Working directory", syntax::image_path},
    {"oci.ports", list, "Exposed ports", syntax::port},
    {"oci.volumes", list, "Mount points of volumes", syntax::image_path},
    {"oci.stop-signal", text, "The signal that stops the container", syntax::signal},
    {"oci.labels", table, "Image labels"},
    {"oci.labels.*", text, "A label", syntax::text, syntax::filled},
    {"oci.max-layers", integer, "The most layers that the image may have", syntax::layer_count},
    {"oci.compression", text, "gzip or zstd", syntax::compression},
};

}  // namespace

std::span<const SchemaKey> manifest_schema() {
    return keys;
}

}  // namespace ingot
