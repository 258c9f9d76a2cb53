#include "manifest/decode.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "catalog/gpus.hpp"
#include "manifest/decode_repos.hpp"
#include "manifest/decode_sources.hpp"
#include "manifest/fields.hpp"
#include "manifest/package_entry.hpp"
#include "manifest/sources.hpp"

namespace ingot {
namespace {

using namespace fields;

std::string decode_snapshot(const Value& document, const DistributionRelease& release) {
    std::string time = text_or(document, "snapshot");
    if (time.empty() || time >= release.snapshots_since) return time;
    const std::string& since = release.snapshots_since;
    throw InputError(
        document.at("snapshot").origin,
        fmt::format("there are no snapshots of {} from before {}-{}-{}", release.distribution,
                    since.substr(0, 4), since.substr(4, 2), since.substr(6, 2)),
        "Choose a later date, or pin the versions that you need.");
}

std::vector<PackageRequest> decode_constraints(const Value& table) {
    std::vector<PackageRequest> constraints;
    for (const Value& item : items(table, "constraints")) {
        constraints.push_back(
            parse_package_entry(item.string(), item.origin, syntax::package_glob).request);
        const PackageRequest& constraint = constraints.back();
        if (constraint.forbidden || !constraint.rules.empty()) continue;
        throw InputError(item.origin,
                         fmt::format("the constraint on `{}` has no version", constraint.name),
                         "Add one, or move it to `apt.packages` to install it.");
    }
    return constraints;
}

/// Loose debs that are given by URL or path are added to `sources`.
AptSpec decode_apt(const Value& table, Sources& sources) {
    AptSpec apt{.constraints = decode_constraints(table),
                .recommends = flag_or(table, "recommends", false),
                .exclude = texts(table, "exclude"),
                .provided = texts(table, "provided")};
    for (const Value& item : items(table, "packages")) {
        const PackageEntry entry = parse_package_entry(item.string(), item.origin);
        if (!entry.request.source.empty()) add_deb_source(entry, sources);
        apt.packages.push_back(entry.request);
    }
    for (const auto& [question, answer] : entries(table, "debconf")) {
        apt.debconf[question] = {answer.string(), answer.origin};
    }
    return apt;
}

FileSpec::Kind file_kind(const std::string& destination, const Value& table) {
    std::vector<FileSpec::Kind> kinds;
    if (table.find("text") != nullptr) kinds.push_back(FileSpec::Kind::text);
    if (table.find("link") != nullptr) kinds.push_back(FileSpec::Kind::link);
    if (table.find("from") != nullptr) kinds.push_back(FileSpec::Kind::from);
    if (flag_or(table, "dir", false)) kinds.push_back(FileSpec::Kind::directory);
    if (kinds.size() == 1) return kinds.front();
    throw InputError(
        table.origin,
        fmt::format("`{}` needs exactly one of text, link, from and `dir = true`", destination),
        "An entry of [files] replaces an inherited one whole, so state all of it.");
}

FileSpec decode_file(const std::string& destination, const Value& table, const Sources& sources) {
    FileSpec file{
        .destination = destination, .kind = FileSpec::Kind::remove, .origin = table.origin};
    if (table.is<bool>()) return file;
    file.kind = file_kind(destination, table);
    file.text = text_or(table, "text", text_or(table, "link"));
    file.owner = text_or(table, "owner");
    file.replace = flag_or(table, "replace", false);
    if (const Value* from = table.find("from")) file.from = decode_reference(*from, sources);
    if (const Value* mode = table.find("mode")) {
        file.mode = static_cast<std::uint32_t>(std::stoul(mode->string(), nullptr, 8));
    }
    if (destination.ends_with('/') &&
        (file.kind == FileSpec::Kind::text || file.kind == FileSpec::Kind::link)) {
        throw InputError(
            table.origin,
            fmt::format("`{}` ends in `/`, so it cannot be a file or link", destination),
            "Remove the final slash.");
    }
    return file;
}

EnvSpec decode_env(const Value& value) {
    if (value.is<std::string>()) return {.value = value.string()};
    return {.prepend = texts(value, "prepend"), .append = texts(value, "append")};
}

std::uint32_t id_of(const Value& value) {
    return static_cast<std::uint32_t>(value.integer());
}

UserSpec decode_user(const std::string& name, const Value& table) {
    const Value& uid = required(table, "uid", "user", name);
    const Value* gid = table.find("gid");
    return {.uid = id_of(uid),
            .gid = id_of(gid != nullptr ? *gid : uid),
            .groups = texts(table, "groups"),
            .home = text_or(table, "home", "/home/" + name),
            .shell = text_or(table, "shell", "/bin/sh"),
            .origin = table.origin};
}

std::string script_of(const std::string& name, const Value& table) {
    const Value* file = table.find("script");
    if (file == nullptr) return required(table, "run", "hook", name).string();
    const std::string script = read_project_file(file->string(), file->origin);
    if (script.find('\0') != std::string::npos) {
        throw InputError(file->origin, fmt::format("{} is not UTF-8 text", file->string()),
                         "Save it as UTF-8. A program goes in `inputs`.");
    }
    return script.substr(script.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

StepSpec decode_step(const std::string& name, const Value& table, const Sources& sources) {
    StepSpec step{.script = replace_all(script_of(name, table), "\r\n", "\n"),
                  .timeout_seconds = std::stoull(text_or(table, "timeout", "0s")),
                  .origin = table.origin};
    for (const auto& [input, path] : entries(table, "inputs")) {
        step.inputs[input] = decode_reference(path, sources);
    }
    for (const auto& [variable, value] : entries(table, "env")) step.env[variable] = value.string();
    return step;
}

OciSpec decode_oci(const Value& table) {
    OciSpec oci{.user = text_or(table, "user"),
                .workdir = text_or(table, "workdir"),
                .ports = texts(table, "ports"),
                .volumes = texts(table, "volumes"),
                .stop_signal = text_or(table, "stop-signal")};
    if (const Value* entrypoint = table.find("entrypoint")) oci.entrypoint = entrypoint->strings();
    if (const Value* cmd = table.find("cmd")) oci.cmd = cmd->strings();
    if (const Value* user = table.find("user")) oci.user_origin = user->origin;
    if (const Value* most = table.find("max-layers")) oci.max_layers = most->integer();
    oci.compression = text_or(table, "compression", oci.compression);
    for (const auto& [name, label] : entries(table, "labels")) oci.labels[name] = label.string();
    return oci;
}

std::vector<Format> decode_formats(const Value& document) {
    const Value* names = document.find("formats");
    if (names == nullptr) return {Format::oci};
    std::vector<Format> formats;
    for (const Value& name : names->array()) {
        const Format format = parse_format(name.string(), name.origin);
        if (std::count(formats.begin(), formats.end(), format) == 0) formats.push_back(format);
    }
    if (formats.empty())
        throw InputError(names->origin, "`formats` is empty", "Name at least one.");
    return formats;
}

}  // namespace

Target decode_target(const Value& table) {
    Target target{.gpus = texts(table, "gpus"),
                  .driver = text_or(table, "driver"),
                  .cpu = text_or(table, "cpu")};
    if (const Value* driver = table.find("driver")) target.driver_origin = driver->origin;
    // Each has one digit after the dot, so the shorter is the lower.
    std::set<std::pair<std::size_t, std::string>> ascending;
    for (const Value& gpu : items(table, "gpus")) {
        const std::string capability = gpu_capability(gpu.string(), gpu.origin);
        ascending.emplace(capability.size(), capability);
    }
    for (const auto& entry : ascending) target.capabilities.push_back(entry.second);
    return target;
}

Manifest decode_manifest(Value document, const DistributionRelease& release,
                         const std::string& arch) {
    Manifest manifest{
        .arch = arch,
        .base = {release.distribution, release.version, release.codename, release.merged_usr},
        .formats = decode_formats(document),
        .snapshot = decode_snapshot(document, release),
        .sources = decode_sources(document, arch),
        .state = texts(document, "state")};
    if (std::count(manifest.state.begin(), manifest.state.end(), "/") != 0) {
        throw InputError(document.at("state").origin,
                         "`state` holds /, which would empty the image",
                         "Name the paths that belong to the running machine.");
    }
    if (const Value* apt = document.find("apt")) manifest.apt = decode_apt(*apt, manifest.sources);
    manifest.repos = decode_repos(document, release, arch, manifest.sources);
    if (const Value* target = document.find("target")) manifest.target = decode_target(*target);
    if (const Value* oci = document.find("oci")) manifest.oci = decode_oci(*oci);
    for (const auto& [destination, file] : entries(document, "files")) {
        manifest.files.push_back(decode_file(destination, file, manifest.sources));
    }
    for (const auto& [name, value] : entries(document, "env")) {
        manifest.env[name] = decode_env(value);
    }
    for (const auto& [name, user] : entries(document, "users")) {
        manifest.users[name] = decode_user(name, user);
    }
    for (const auto& [name, group] : entries(document, "groups")) {
        manifest.groups[name] = {id_of(required(group, "gid", "group", name)), group.origin};
    }
    for (const auto& [name, hook] : entries(document, "hooks")) {
        manifest.hooks[name] = decode_step(name, hook, manifest.sources);
    }
    manifest.document = std::move(document);
    return manifest;
}

}  // namespace ingot
