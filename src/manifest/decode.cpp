#include "manifest/decode.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "manifest/package_entry.hpp"
#include "manifest/sources.hpp"

namespace ingot {
namespace {

const Value::Table& entries(const Value& table, std::string_view key) {
    static const Value::Table none;
    const Value* value = table.find(key);
    return value != nullptr ? value->table() : none;
}

std::string text_or(const Value& table, std::string_view key, const std::string& otherwise = {}) {
    const Value* value = table.find(key);
    return value != nullptr ? value->string() : otherwise;
}

Strings texts(const Value& table, std::string_view key) {
    const Value* value = table.find(key);
    return value != nullptr ? value->strings() : Strings();
}

bool flag_or(const Value& table, std::string_view key, bool otherwise) {
    const Value* value = table.find(key);
    return value != nullptr ? value->boolean() : otherwise;
}

const Value& required(const Value& table, std::string_view key, std::string_view kind,
                      const std::string& name) {
    if (const Value* value = table.find(key)) return *value;
    throw InputError(table.origin, fmt::format("{} `{}` has no `{}`", kind, name, key),
                     fmt::format("Add `{}` to it.", key));
}

bool is_flat(const std::string& suite) {
    return suite.ends_with('/');
}

/// Writes a base repository's defaults beneath what the manifest says of it.
void add_base_repo(Value& repos, const ReleaseRepo& base, const Origin& origin) {
    Value& repo = repos.table().try_emplace(base.id, Value::Table()).first->second;
    if (repo.is<bool>()) return;
    if (repo.origin.file.empty()) repo.origin = origin;
    const auto fill = [&](const char* key, Value value) {
        value.origin = origin;
        repo.table().try_emplace(key, std::move(value));
    };
    fill("apt", base.url);
    if (repo.find("suites") == nullptr) fill("suite", base.suites);
    const Strings suites = texts(repo, repo.find("suites") != nullptr ? "suites" : "suite");
    if (!std::all_of(suites.begin(), suites.end(), is_flat)) fill("components", base.components);
}

Repo decode_repo(const std::string& id, const Value& table) {
    Repo repo{.id = id,
              .url = required(table, "apt", "repository", id).string(),
              .suites = texts(table, table.find("suites") != nullptr ? "suites" : "suite"),
              .components = texts(table, "components"),
              .key = text_or(table, "key"),
              .fingerprint = text_or(table, "fingerprint"),
              .origin = table.origin};
    repo.keep = flag_or(table, "keep", true) && !repo.url.starts_with("file:");
    if (repo.suites.empty()) repo.suites = {"./"};
    std::replace(repo.suites.begin(), repo.suites.end(), std::string("/"), std::string("./"));
    if (std::none_of(repo.suites.begin(), repo.suites.end(), is_flat)) {
        if (repo.components.empty()) repo.components = {"main"};
    } else if (!repo.components.empty() ||
               !std::all_of(repo.suites.begin(), repo.suites.end(), is_flat)) {
        throw InputError(table.origin,
                         fmt::format("repository `{}` is flat, so it takes no components and no "
                                     "named suites",
                                     id),
                         "Remove them, or give only suites that do not end in `/`.");
    }
    return repo;
}

std::vector<Repo> decode_repos(Value& document, const DistributionRelease& release) {
    Value& tables = document.table().try_emplace("repos", Value::Table()).first->second;
    for (const ReleaseRepo& base : release.repos) {
        add_base_repo(tables, base, document.at("base").origin);
    }
    std::vector<Repo> repos;
    for (const auto& [id, table] : tables.table()) {
        if (!table.is<bool>()) repos.push_back(decode_repo(id, table));
    }
    std::stable_partition(repos.begin(), repos.end(), [&](const Repo& repo) {
        return std::any_of(release.repos.begin(), release.repos.end(),
                           [&](const ReleaseRepo& base) { return base.id == repo.id; });
    });
    if (repos.empty()) {
        throw InputError(tables.origin, "no repository is left", "Keep or add at least one.");
    }
    return repos;
}

AptSpec decode_apt(const Value& table) {
    AptSpec apt{.recommends = flag_or(table, "recommends", false),
                .exclude = texts(table, "exclude"),
                .provided = texts(table, "provided")};
    if (const Value* packages = table.find("packages")) {
        for (const Value& item : packages->array()) {
            apt.packages.push_back(parse_package_entry(item.string(), item.origin).request);
        }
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

FileSpec decode_file(const std::string& destination, const Value& table) {
    FileSpec file{
        .destination = destination, .kind = FileSpec::Kind::remove, .origin = table.origin};
    if (table.is<bool>()) return file;
    file.kind = file_kind(destination, table);
    file.text = text_or(table, "text", text_or(table, "link"));
    file.owner = text_or(table, "owner");
    file.replace = flag_or(table, "replace", false);
    if (const Value* from = table.find("from")) file.from = {from->string(), from->origin};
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

StepSpec decode_step(const std::string& name, const Value& table) {
    StepSpec step{.script = replace_all(script_of(name, table), "\r\n", "\n"),
                  .timeout_seconds = std::stoull(text_or(table, "timeout", "0s")),
                  .origin = table.origin};
    for (const auto& [input, path] : entries(table, "inputs")) {
        step.inputs[input] = {path.string(), path.origin};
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

Manifest decode_manifest(Value document, const DistributionRelease& release) {
    Manifest manifest{
        .base = {release.distribution, release.version, release.codename, release.merged_usr},
        .formats = decode_formats(document),
        .repos = decode_repos(document, release),
        .state = texts(document, "state")};
    if (std::count(manifest.state.begin(), manifest.state.end(), "/") != 0) {
        throw InputError(document.at("state").origin,
                         "`state` holds /, which would empty the image",
                         "Name the paths that belong to the running machine.");
    }
    if (const Value* apt = document.find("apt")) manifest.apt = decode_apt(*apt);
    if (const Value* oci = document.find("oci")) manifest.oci = decode_oci(*oci);
    for (const auto& [destination, file] : entries(document, "files")) {
        manifest.files.push_back(decode_file(destination, file));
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
        manifest.hooks[name] = decode_step(name, hook);
    }
    manifest.document = std::move(document);
    return manifest;
}

}  // namespace ingot
