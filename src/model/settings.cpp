#include "model/settings.hpp"

#include <fmt/core.h>
#include <pwd.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>

#include "util/limits.hpp"
#include "util/process.hpp"
#include "util/toml.hpp"
#include "util/url.hpp"

namespace ingot::inline model {
namespace {

fs::path home() {
    if (std::string folder = environment_variable("HOME"); !folder.empty()) return folder;
    const passwd* account = getpwuid(geteuid());
    return account == nullptr ? "/" : account->pw_dir;
}

/// The XDG specification says to ignore a relative path.
fs::path xdg_folder(const char* variable, const char* usual) {
    const fs::path named = environment_variable(variable);
    return (named.is_absolute() ? named : home() / usual) / "ingot";
}

/// The CPUs that this process may run on, or fewer under a container's quota.
unsigned usable_cpus() {
    cpu_set_t allowed;
    std::uint64_t count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                              ? CPU_COUNT(&allowed)
                              : sysconf(_SC_NPROCESSORS_ONLN);
    constexpr const char* quota_file = "/sys/fs/cgroup/cpu.max";
    if (access(quota_file, R_OK) == 0) {
        const Strings words = split_words(read_file(quota_file));
        const std::uint64_t quota = parse_unsigned(words.at(0)).value_or(0);
        const std::uint64_t period = parse_unsigned(words.at(1)).value_or(1);
        if (quota != 0) count = std::min(count, (quota + period - 1) / period);
    }
    return static_cast<unsigned>(count);
}

unsigned number(const Value& value, std::int64_t least, std::int64_t most) {
    if (value.integer() < least || value.integer() > most) {
        throw InputError(value.origin, fmt::format("expected a number from {} to {}, found {}",
                                                   least, most, value.integer()));
    }
    return static_cast<unsigned>(value.integer());
}

/// A path or URL, with a leading "~/" expanded.
std::string place(const Value& value) {
    const std::string& text = value.string();
    if (text.empty()) throw InputError(value.origin, "expected a path or URL, found empty text");
    return text.starts_with("~/") ? (home() / text.substr(2)).native() : text;
}

Strings one_or_more(const Value& value) {
    return value.is<std::string>() ? Strings{value.string()} : value.strings();
}

[[noreturn]] void throw_unknown(const std::string& key, const Origin& origin, const Strings& keys) {
    throw InputError(
        origin, fmt::format("unknown setting `{}`", key),
        did_you_mean(key, keys, fmt::format("The settings are {}.", join(keys, ", "))));
}

SecretSetting read_secret_setting(const Value& table, const fs::path& folder) {
    const char* remedy =
        "Write `{ env = \"VARIABLE\" }` or `{ file = \"PATH\" }`; the value itself stays out of "
        "the "
        "settings.";
    if (!table.is<Value::Table>()) throw InputError(table.origin, "expected a table", remedy);
    SecretSetting secret{.origin = table.origin};
    for (const auto& [key, value] : table.table()) {
        if (key == "file") {
            secret.file = folder / place(value);
        } else if (key == "env") {
            secret.variable = value.string();
            if (!glob_match("[A-Za-z_]*([A-Za-z0-9_])", secret.variable)) {
                throw InputError(value.origin, "expected the name of a variable", remedy);
            }
        } else if (key == "hosts") {
            secret.hosts = one_or_more(value);
        } else {
            throw_unknown(key, value.origin, {"env", "file", "hosts"});
        }
    }
    if (secret.file.empty() == secret.variable.empty()) {
        throw InputError(table.origin, "a secret needs either `env` or `file`", remedy);
    }
    return secret;
}

TlsSetting read_tls_setting(const Value& table, const fs::path& folder) {
    TlsSetting tls;
    for (const auto& [key, value] : table.table()) {
        if (key == "ca") {
            tls.authority = folder / place(value);
        } else if (key == "cert") {
            tls.certificate = folder / place(value);
        } else if (key == "key") {
            tls.key = folder / place(value);
        } else {
            throw_unknown(key, value.origin, {"ca", "cert", "key"});
        }
    }
    if (tls.certificate.empty() && !tls.key.empty()) {
        throw InputError(table.origin, "there is a `key` but no `cert`",
                         "Add the certificate that belongs to the key.");
    }
    return tls;
}

/// No message may quote the URL, which can hold a password.
std::string server_url(const Value& value) {
    const Strings schemes = {"http", "https", "grpc", "grpcs"};
    const std::string& text = value.string();
    const UrlParts parts = parse_url(text);
    const std::uint64_t port = parts.port.empty() ? 1 : parse_unsigned(parts.port).value_or(0);
    const bool is_word = std::ranges::none_of(text, [](unsigned char c) {
        return c <= ' ' || c == '"' || c == '\'' || c == '\\' || c == '#';
    });
    if (!contains(schemes, parts.scheme) || parts.host.empty() || port == 0 || port > 65535 ||
        !is_word) {
        throw InputError(value.origin, "expected SCHEME://HOST[:PORT][/PATH]",
                         fmt::format("The scheme is one of {}.", join(schemes, ", ")));
    }
    if (!credentials_in(text).empty()) {
        throw InputError(value.origin, "this URL has a login, which a stage must not see",
                         "Name a proxy on this machine that logs in for Bazel.");
    }
    return text;
}

void read_bazel_settings(const Value& table, Settings& settings) {
    for (const auto& [key, value] : table.table()) {
        if (key == "remote-cache") {
            settings.remote_cache = server_url(value);
        } else if (key == "remote-executor") {
            settings.remote_executor = server_url(value);
        } else {
            throw_unknown(key, value.origin, {"remote-cache", "remote-executor"});
        }
    }
}

std::uint64_t memory_size(const Value& value) {
    const std::string text =
        value.is<std::int64_t>() ? std::to_string(value.integer()) : value.string();
    return parse_size(text, "`memory`", value.origin);
}

void apply_file(const fs::path& file, Settings& settings) {
    const fs::path folder = fs::absolute(file).parent_path();
    const Value document = parse_toml(read_file_within(file, limits::project_file), file);
    for (const auto& [key, value] : document.table()) {
        if (key == "store") {
            settings.store = folder / place(value);
        } else if (key == "jobs") {
            settings.jobs = number(value, 1, 4096);
        } else if (key == "memory") {
            settings.memory = memory_size(value);
        } else if (key == "python-index") {
            settings.python_index = url_or_folder(place(value), folder);
        } else if (key == "bazel") {
            read_bazel_settings(value, settings);
        } else if (key == "cache-from") {
            settings.cache_from = one_or_more(value);
        } else if (key == "cache-to") {
            settings.cache_to = value.string();
        } else if (key == "cache-plain-http") {
            settings.cache_plain_http = value.boolean();
        } else if (key == "offline") {
            settings.offline = value.boolean();
        } else if (key == "retries") {
            settings.retries = number(value, 0, 100);
        } else if (key == "timeout") {
            settings.timeout = number(value, 1, 86400);
        } else if (key == "allow-stale") {
            settings.allow_stale = one_or_more(value);
        } else if (key == "secrets") {
            for (const auto& [name, secret] : value.table()) {
                settings.secrets[name] = read_secret_setting(secret, folder);
            }
        } else if (key == "tls") {
            for (const auto& [site, tls] : value.table()) {
                settings.tls[site] = read_tls_setting(tls, folder);
            }
        } else if (key == "mirrors") {
            for (const auto& [id, mirror] : value.table()) {
                settings.mirrors[id] = url_or_folder(place(mirror), folder);
            }
        } else {
            throw_unknown(key, value.origin,
                          {"allow-stale", "bazel", "cache-from", "cache-plain-http", "cache-to",
                           "jobs", "memory", "mirrors", "offline", "python-index", "retries",
                           "secrets", "store", "timeout", "tls"});
        }
    }
}

}  // namespace

Settings load_settings() {
    Settings settings{.store = xdg_folder("XDG_CACHE_HOME", ".cache"), .jobs = usable_cpus()};
    const std::string named = environment_variable("INGOT_SETTINGS");
    const fs::path file = named.empty() ? xdg_folder("XDG_CONFIG_HOME", ".config") / "settings.toml"
                                        : fs::path(named);
    const std::string netrc = environment_variable("NETRC");
    settings.netrc = netrc.empty() ? home() / ".netrc" : fs::path(netrc);
    settings.file = file;
    if (access(file.c_str(), F_OK) == 0) {
        apply_file(file, settings);
    } else if (!named.empty()) {
        throw InputError(fmt::format("the settings file {} was not found", named),
                         "Correct INGOT_SETTINGS, or unset it.");
    }
    if (const std::string store = environment_variable("INGOT_STORE"); !store.empty()) {
        settings.store = store;
    }
    return settings;
}

std::uint64_t usable_memory(const Settings& settings) {
    return settings.memory != 0 ? settings.memory : sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

}  // namespace ingot::inline model
