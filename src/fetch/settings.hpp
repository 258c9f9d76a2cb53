#pragma once

#include <map>
#include <string>

#include "base/file.hpp"
#include "base/text.hpp"

namespace ingot {

/// Facts about this machine. None of them changes a lock or an image.
struct Settings {
    fs::path store;
    unsigned jobs = 1;
    bool offline = false;
    /// Repository id to the URL or folder that stands in for its canonical URL.
    std::map<std::string, std::string> mirrors;
    /// Ids of repositories whose expired Release files are accepted.
    Strings allow_stale;
    /// How often a download that makes no headway is tried again.
    unsigned retries = 4;
    /// How many seconds a server may stay silent.
    unsigned timeout = 60;
};

/// The defaults, changed by the settings file and then by the environment.
Settings load_settings();

}  // namespace ingot
