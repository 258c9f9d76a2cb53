#pragma once

#include <map>
#include <string>

#include "util/error.hpp"
#include "util/file.hpp"
#include "util/text.hpp"

namespace ingot::inline model {

/// Where a secret's value is: in a file, or else in a variable.
struct SecretSetting {
    fs::path file;
    std::string variable;
    /// If any are listed, the secret is sent to these sites only.
    Strings hosts;
    Origin origin;
};

/// PEM files. Each may be empty.
struct TlsSetting {
    fs::path authority;
    fs::path certificate;
    fs::path key;
};

/// Facts about this machine. None of them changes a lock or an image.
struct Settings {
    fs::path store;
    unsigned jobs = 1;
    bool offline = false;
    /// Maps a repository's id, or a URL prefix, to the URL or folder of its mirror.
    std::map<std::string, std::string> mirrors;
    /// Ids of repositories whose expired Release files are accepted.
    Strings allow_stale;
    /// How often a download that makes no progress is retried. Nine retries take about a minute.
    unsigned retries = 9;
    /// How many seconds a server may stay silent.
    unsigned timeout = 60;
    std::map<std::string, SecretSetting> secrets;
    /// By repository id or by site.
    std::map<std::string, TlsSetting> tls;
    /// The simple API of the default Python index; empty leaves it to the host's pip.
    std::string python_index;
    /// The most bytes that a stage may use; 0 means no limit.
    std::uint64_t memory = 0;
    /// The servers that Bazel in a stage is allowed to reach; each may be empty.
    std::string remote_cache;
    std::string remote_executor;
    /// Registry repositories that serve as shared stores. `cache_from` is read in order.
    Strings cache_from;
    std::string cache_to;
    /// Whether those are reached over http, even if they are not on loopback.
    bool cache_plain_http = false;
    /// The user's netrc file, and the settings file. Neither has to exist.
    fs::path netrc;
    fs::path file;
};

/// The defaults, changed by the settings file and then by the environment.
Settings load_settings();

/// In bytes: the `memory` setting, or else all that the machine has.
std::uint64_t usable_memory(const Settings& settings);

}  // namespace ingot::inline model
