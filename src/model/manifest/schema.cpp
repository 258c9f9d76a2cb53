#include "model/manifest/schema.hpp"

#include <deque>

namespace ingot::inline model {
namespace {

using enum Shape;

constexpr SchemaKey keys[] = {
    {"", table, "An ingot manifest"},
    {"ingot", integer, "The version of the manifest format. Default: 1", syntax::schema_version},
    {"base", text,
     "Required. A release, from `ubuntu:14.04` to `26.10` or `debian:11` to `14` or `sid`; a "
     "codename such as `ubuntu:noble`; a parent manifest; or `oci:IMAGE`",
     syntax::nonempty_line},
    {"include", list,
     "Fragments that are merged before this file: paths, or `ingot:NAME` for a built-in one"},
    {"snapshot", text, "Resolve the base as its archive was on this date", syntax::snapshot},
    {"arch", list,
     "The architectures to build for: `amd64`, `arm64` or `ppc64el`. Default: `amd64`",
     syntax::architecture},
    {"formats", list,
     "The outputs to write: `oci`, `docker`, `tar`, `chroot`, `squashfs`, `netboot`, `disk`, "
     "`qcow2`, `vhd`, `vmdk` or `gce`. Default: `oci`",
     syntax::format},
    {"state", set,
     "Paths or globs that belong to the running machine. They are emptied in the image, except for "
     "what `[files]` wrote",
     syntax::image_path},
    {"keep", set,
     "Paths or globs of secrets that a package generates and that may stay in the image",
     syntax::image_path},
    {"tables", list, "Files that add to the GPU tables", syntax::normal_project_path},

    {"vars", table, "Variables, which other values use as `{{name}}`"},
    {"vars.*", text, "A variable", syntax::text, syntax::variable_name},
    {"variants", table, "Variations of this manifest. Each gives one image for each architecture"},
    {"variants.*", fragment, "Any keys of a manifest except `variants`. They are merged last"},

    {"target", table, "The machines on which the image runs"},
    {"target.gpus", list,
     "GPU models, such as `H100` or a name that nvidia-smi prints, or compute capabilities, such "
     "as `9.0` or `sm_90`",
     syntax::gpu},
    {"target.driver", text,
     "The NVIDIA driver's branch or version, such as `580`. Driver packages in the image are "
     "pinned to it. For a container, give the oldest among your hosts",
     syntax::driver},
    {"target.cpu", text,
     "The oldest kind of CPU, such as `x86-64-v3`. Stages can compile for it, and conda chooses "
     "builds for it",
     syntax::cpu},

    {"repos", table, "Repositories of apt, Python or conda packages"},
    {"repos.*", preset, "A repository. A plain string is short for its `preset`"},
    {"repos.*.preset", text,
     "A repository that ingot knows, such as `nvidia-cuda`. Other keys override its values",
     syntax::preset},
    {"repos.*.apt", text, "The URL or folder of an apt repository, without credentials",
     syntax::repo_url},
    {"repos.*.pip", text,
     "The URL of a Python index. It can be combined only with `only` and `secret`",
     syntax::repo_url, nullptr, "apt"},
    {"repos.*.conda", text,
     "The URL or folder of a conda channel. It can be combined only with `secret`",
     syntax::repo_url, nullptr, "apt"},
    {"repos.*.suite", list,
     "Its suites. With none, or one that ends in `/`, the repository is flat",
     syntax::archive_word},
    {"repos.*.suites", list, "The same as `suite`", syntax::archive_word, nullptr, "suite"},
    {"repos.*.components", list, "The components of each suite. Default: `main`",
     syntax::archive_word},
    {"repos.*.key", text,
     "The signing key: a path, a URL, `source:NAME` or `source:NAME/PATH`. Default: the "
     "distribution's keys",
     syntax::key_location},
    {"repos.*.fingerprint", text, "The fingerprint that the key must have", syntax::fingerprint},
    {"repos.*.keep", boolean,
     "Whether the image's apt keeps the repository. Default: true, but never with a `secret` or a "
     "local path"},
    {"repos.*.only", set,
     "Globs of the packages that must come from here. Nothing else is taken from the repository",
     syntax::project_glob},
    {"repos.*.secret", text, "The name of its credentials in the settings", syntax::name},
    {"repos.*.foreign", boolean,
     "Allow a repository that is made for another release than the base. Default: false"},
    {"repos.*.snapshot-url", text,
     "Its snapshot service, with `{id}` in place of the time. Default: that of the base or PPA, "
     "unless `apt` is changed",
     syntax::snapshot_url},

    {"sources", table, "Archives, checkouts, models and other files, locked by hash"},
    {"sources.*", table, "A source"},
    {"sources.*.url", text,
     "Its URL, or a file of the project. A token in the query is sent, but never recorded",
     syntax::download_url},
    {"sources.*.git", text,
     "A git repository: an https, ssh or git URL, `git@HOST:PATH`, or a folder", syntax::git_url,
     nullptr, "url"},
    {"sources.*.huggingface", text,
     "A Hugging Face repository: `OWNER/NAME`, `datasets/OWNER/NAME` or a URL", syntax::hub_url,
     nullptr, "url"},
    {"sources.*.files", list,
     "Globs of the files to take from a Hugging Face repository. Default: all", syntax::phrase},
    {"sources.*.oci", text,
     "An image of any distribution, or the folder of an OCI layout, to copy files from",
     syntax::phrase, nullptr, "url"},
    {"sources.*.rev", text,
     "A branch, tag or commit. Required for `git`. Default for `huggingface`: `main`",
     syntax::git_revision},
    {"sources.*.manual", text,
     "The name of a file behind a login, which you supply with `ingot cache add`",
     syntax::file_name, nullptr, "url"},
    {"sources.*.help", text, "Where to get the `manual` file"},
    {"sources.*.redist", text, "One of NVIDIA's redistributable products: `cudnn` or `cuda`",
     syntax::product, nullptr, "url"},
    {"sources.*.version", text, "The three-part release of the `redist` product",
     syntax::release_label},
    {"sources.*.component", text,
     "Which archive of that release to take, such as `cuda_nvcc`. Default: the product's name",
     syntax::product},
    {"sources.*.cuda", text, "The major version of CUDA, if the product has a build for each",
     syntax::cuda_major},
    {"sources.*.sha256", text, "The hash that the file must have", syntax::sha256},
    {"sources.*.secret", text,
     "The name of its credentials in the settings, such as the token for a gated model",
     syntax::name},
    {"sources.*.purl", text, "Its package URL, for the SBOM", syntax::phrase},
    {"sources.*.license", text, "Its licence, as an SPDX expression", syntax::phrase},
    {"sources.*.redistribute", boolean,
     "Set it to false if the licence forbids sharing. `push`, `bundle` and `--cache-to` then need "
     "`--redistribute`"},

    {"apt", table, "Debian and Ubuntu packages"},
    {"apt.packages", packages,
     "Packages to install, pin or forbid, besides the essential ones and apt",
     syntax::package_name},
    {"apt.constraints", packages, "Pins and `!` entries that install nothing. Names may be globs",
     syntax::package_glob},
    {"apt.recommends", boolean, "Whether to install recommended packages. Default: false"},
    {"apt.debconf", table,
     "Answers to packages' questions, by the question's name, such as `tzdata/Areas`"},
    {"apt.debconf.*", answer, "An answer", syntax::line, syntax::archive_word},
    {"apt.exclude", set,
     "Globs of files not to unpack. `*` also matches `/`, `!(name)` matches all but `name`, and "
     "directories stay",
     syntax::path_glob},
    {"apt.provided", set,
     "Dependencies that the runtime supplies, such as `libcuda.so.1`. An empty package satisfies "
     "them",
     syntax::package_name},

    {"conda", table, "A conda environment"},
    {"conda.packages", set,
     "Packages to install, such as `numpy>=2`, `pytorch=2.9.*=*cuda*` or the URL of a file",
     syntax::phrase},
    {"conda.channels", list, "Channels, with the preferred one first. Default: `conda-forge`",
     syntax::phrase},
    {"conda.prefix", text, "The environment's folder. Default: `/opt/conda`", syntax::venv},
    {"conda.environment", text, "An environment.yml, a pixi.lock or an explicit list",
     syntax::normal_project_path},
    {"conda.pixi-environment", text, "Which environment of a pixi.lock to take. Default: `default`",
     syntax::name},

    {"python", table, "Python packages"},
    {"python.interpreter", text,
     "A command and the apt package that has it, such as `python3.11`, or an absolute path in the "
     "base image. Default: `python3`, or the base image's",
     syntax::interpreter},
    {"python.version", text, "The version of CPython, such as `3.12`, on any base",
     syntax::python_version, nullptr, "interpreter"},
    {"python.venv", text,
     "The folder of a virtual environment, whose `bin` comes first on `PATH`. Without it, packages "
     "go under `/usr/local`",
     syntax::venv},
    {"python.packages", requirements, "Packages to install"},
    {"python.requirements", set, "Requirements files, uv.lock, pylock.toml or pyproject.toml",
     syntax::normal_project_path},
    {"python.extras", list, "The extras to take from those files", syntax::name},
    {"python.groups", list,
     "The dependency groups to take from those files. Default: the same as uv's", syntax::name},
    {"python.overrides", requirements,
     "Requirements that replace all others on the same project. `!NAME` leaves a project out"},
    {"python.constraints", requirements, "Pins that install nothing"},
    {"python.no-deps", requirements,
     "Packages to install without their requirements. A bare name also marks an entry that is "
     "listed elsewhere"},
    {"python.as-of", text, "Ignore files that were uploaded after this date or time",
     syntax::snapshot},
    {"python.prereleases", boolean, "Whether pre-releases may be chosen. Default: false"},
    {"python.build-packages", packages,
     "Debs for every build from source, besides a compiler and Python's headers",
     syntax::package_name},
    {"python.build", table, "How projects are built from source, by name"},
    {"python.build.*", table, "One project's build"},
    {"python.build.*.env", table, "Variables for the build"},
    {"python.build.*.env.*", text, "A value", syntax::text, syntax::env_name},
    {"python.build.*.packages", requirements, "Additional Python build requirements"},
    {"python.build.*.apt", packages, "Debs that the build needs", syntax::package_name},
    {"python.build.*.fetch", text,
     "A script that runs in the source folder with the network, and fills `/deps`"},
    {"python.build.*.source", boolean, "Whether to build it even if it has a wheel"},
    {"python.build.*.cuda", boolean, "Whether it needs nvcc. Default: ingot looks for CUDA code"},

    {"files", table, "Files, by their absolute path in the image. Parent folders are created"},
    {"files.*", record,
     "A file, link or folder. It needs exactly one of `text`, `link`, `from` and `dir`", nullptr,
     syntax::destination},
    {"files.*.text", text, "The file's contents"},
    {"files.*.link", text, "The target of a symbolic link", syntax::nonempty_line},
    {"files.*.from", text,
     "A file, folder or glob of the project, or a `source:` or `stage:` reference",
     syntax::reference},
    {"files.*.exclude", list,
     "Patterns, as in .gitignore, for what `from` leaves out. `!PATTERN` includes an ignored file",
     syntax::nonempty_line},
    {"files.*.dir", boolean, "An empty directory"},
    {"files.*.mode", quoted, "Octal permissions for regular files, such as `0440`", syntax::mode},
    {"files.*.owner", text, "`USER` or `USER:GROUP`, as names or numbers", syntax::owner},
    {"files.*.late", boolean,
     "Add it after hooks, services and the initramfs, so that editing it reruns none of them. Use "
     "it for your application"},
    {"files.*.replace", boolean,
     "Allow it to replace a package's file. A configuration file can always be replaced"},

    {"env", table, "The image's environment variables"},
    {"env.*", variable, "One line of text, or a table that edits a list of paths", syntax::line,
     syntax::env_name},
    {"env.*.prepend", prepend, "Paths to put first", syntax::path_element},
    {"env.*.append", append, "Paths to put last", syntax::path_element},

    {"users", table, "User accounts"},
    {"users.*", table, "A user", nullptr, syntax::account},
    {"users.*.uid", integer, "Required. The user id", syntax::id},
    {"users.*.gid", integer, "The id of the primary group. Default: the user id", syntax::id},
    {"users.*.groups", set, "Additional groups", syntax::account},
    {"users.*.home", text, "The home directory. Default: `/home/NAME`", syntax::account_path},
    {"users.*.shell", text, "The login shell. Default: `/bin/sh`", syntax::account_path},
    {"users.*.ssh-keys", set, "Public keys that may log in, each as the line of a `.pub` file",
     syntax::ssh_key},
    {"groups", table, "Groups"},
    {"groups.*", table, "A group", nullptr, syntax::account},
    {"groups.*.gid", integer, "Required. The group id", syntax::id},

    {"services", table, "The states of systemd's units. `.service` may be left out"},
    {"services.*", text, "`enabled`, `disabled` or `masked`", syntax::unit_state,
     syntax::unit_name},

    {"boot", table, "How a machine starts the image"},
    {"boot.cmdline", append, "Parameters for the kernel, in order", syntax::phrase},
    {"boot.initrd-modules", set, "Modules to put in the initramfs and load early",
     syntax::kernel_module},
    {"boot.size", text, "The disk's size, such as `32GiB`. Default: what the image needs",
     syntax::phrase},
    {"boot.sign", text, "The name, in the settings, of the key that signs kernel modules",
     syntax::name},

    {"hooks", table,
     "Scripts that change the image. They run in the order of their names, without network"},
    {"hooks.*", table, "A hook"},
    {"hooks.*.run", text, "The script, which bash runs"},
    {"hooks.*.script", text, "A file that holds the script", syntax::project_path, nullptr, "run"},
    {"hooks.*.inputs", table, "Files to put in the working folder, each under its NAME"},
    {"hooks.*.inputs.*", reference, "A project path, a source or a stage", syntax::reference},
    {"hooks.*.inputs.*.from", text, "A project path, a source or a stage", syntax::reference},
    {"hooks.*.inputs.*.exclude", list, "What to leave out, as in .gitignore",
     syntax::nonempty_line},
    {"hooks.*.env", table, "Variables for this script only"},
    {"hooks.*.env.*", text, "A value", syntax::text, syntax::env_name},
    {"hooks.*.timeout", text, "A time limit, such as `90s` or `1h30m`. Default: none",
     syntax::duration},

    {"stages", table, "Scripts that build files in a temporary root, apart from the image"},
    {"stages.*", table, "A stage", nullptr, syntax::stage_name},
    {"stages.*.base", text,
     "A release, a manifest or `oci:IMAGE` to start from. Default: the image's release",
     syntax::nonempty_line},
    {"stages.*.patches", table, "Patches, by the input that they apply to"},
    {"stages.*.patches.*", list,
     "Patches to apply with `patch -p1`, in order. Those that a glob matches go by name",
     syntax::reference},
    {"stages.*.fetch", text, "A script that runs with the network when locking, and fills `/deps`"},
    {"stages.*.cache", list, "Folders that are kept between runs", syntax::cache_path},
    {"stages.*.secret", text,
     "The name of a secret in the settings, which `fetch` finds in the file `$SECRET_FILE`",
     syntax::name},

    {"tests", table, "Scripts that run in a temporary copy of the image"},
    {"tests.*", table, "A test"},
    {"tests.*.needs", list, "What the test cannot run without: `gpu`, `boot` or both",
     syntax::test_need},
    {"tests.*.expect", text, "A regular expression to find in its output", syntax::pattern},

    {"waive", table, "Findings to accept, by the id of a rule or an advisory"},
    {"waive.*", table, "A waiver", nullptr, syntax::archive_word},
    {"waive.*.reason", text, "Required. Why the finding does not matter here"},
    {"waive.*.packages", list,
     "The only packages for which an advisory is waived. Not for a rule of `check`"},
    {"waive.*.until", text, "The last day on which the waiver holds, in UTC"},

    {"oci", table, "How the image runs as a container, and how it is packed"},
    {"oci.name", text,
     "`NAME` or `NAME:TAG`, under which `docker load` stores it. The tag defaults to the variant, "
     "or to `latest`",
     syntax::image_name},
    {"oci.healthcheck", table, "How a runtime tells whether the container works"},
    {"oci.healthcheck.run", text, "A shell command that fails if the container is unhealthy"},
    {"oci.healthcheck.cmd", command, "A program and its arguments, instead of `run`", syntax::text,
     nullptr, "run"},
    {"oci.healthcheck.interval", text, "The time between checks", syntax::duration},
    {"oci.healthcheck.timeout", text, "The time that one check may take", syntax::duration},
    {"oci.healthcheck.start-period", text,
     "The time after the start in which failures do not count", syntax::duration},
    {"oci.healthcheck.retries", integer, "How many checks must fail in a row", syntax::retry_count},
    {"oci.entrypoint", command, "The program and its first arguments"},
    {"oci.cmd", command, "Default arguments"},
    {"oci.user", text, "`USER` or `USER:GROUP`. The image records them as numbers", syntax::owner},
    {"oci.workdir", text, "Working directory", syntax::image_path},
    {"oci.ports", list, "Exposed ports, such as `8080` or `53/udp`", syntax::port},
    {"oci.volumes", list, "Mount points of volumes", syntax::image_path},
    {"oci.stop-signal", text, "The signal that stops the container, such as `SIGQUIT`",
     syntax::signal},
    {"oci.labels", table, "Image labels. Put a name that has dots in quotes"},
    {"oci.labels.*", text, "A label", syntax::text, syntax::nonempty_line},
    {"oci.max-layers", integer,
     "The most layers that the image may have, from 4 to 125. Default: 40", syntax::layer_count},
    {"oci.compression", text,
     "`gzip`, `zstd` or `zstd:chunked`, for layers and a squashfs. Default: `gzip`",
     syntax::compression},
};

/// Every row whose path starts with `prefix` is repeated with `replacement` as its prefix.
struct SharedKeys {
    std::string_view prefix;
    std::string_view replacement;
};

constexpr SharedKeys shared_keys[] = {{"hooks.*.", "stages.*."},     {"hooks.*.", "tests.*."},
                                      {"apt", "stages.*.apt"},       {"conda", "stages.*.conda"},
                                      {"python", "stages.*.python"}, {"files", "stages.*.files"}};

/// `paths` keeps the text that the new rows point to.
std::vector<SchemaKey> all_keys(std::deque<std::string>& paths) {
    std::vector<SchemaKey> all(std::begin(keys), std::end(keys));
    for (const SharedKeys& shared : shared_keys) {
        for (SchemaKey key : keys) {
            if (!key.path.starts_with(shared.prefix)) continue;
            key.path = paths.emplace_back(shared.replacement)
                           .append(key.path.substr(shared.prefix.size()));
            all.push_back(key);
        }
    }
    return all;
}

}  // namespace

std::span<const SchemaKey> manifest_schema() {
    static std::deque<std::string> paths;
    static const std::vector<SchemaKey> all = all_keys(paths);
    return all;
}

std::vector<const SchemaKey*> schema_children(const SchemaKey& parent) {
    const bool is_variant = parent.shape == Shape::fragment;
    const std::string prefix =
        is_variant || parent.path.empty() ? "" : std::string(parent.path) + ".";
    std::vector<const SchemaKey*> children;
    for (const SchemaKey& key : manifest_schema().subspan(1)) {
        if (is_variant && key.path == "variants") continue;
        if (key.path.starts_with(prefix) && key.path.substr(prefix.size()) == key.name()) {
            children.push_back(&key);
        }
    }
    return children;
}

}  // namespace ingot::inline model
