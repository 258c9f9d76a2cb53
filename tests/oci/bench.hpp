#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "net/fetcher.hpp"
#include "oci/registry/registry.hpp"
#include "support/api_server.hpp"
#include "support/environment.hpp"
#include "support/errors.hpp"
#include "support/registry.hpp"

namespace ingot::test {

/// The Authorization header for "USER:PASSWORD".
inline std::string basic_for(const std::string& pair) {
    return "Basic " + to_base64(pair);
}

/// A home folder with no logins, and settings that retry once.
class RegistryBench : public testing::Test {
protected:
    oci::Registry open(const std::string& reference,
                       oci::RegistryOptions options = {.push = true}) {
        return {oci::parse_reference(reference), settings, reporter, std::move(options)};
    }
    /// Reaches a stand-in that speaks only http.
    oci::Registry open(const ApiServer& server, const std::string& repository = "app") {
        return open(server.host() + '/' + repository, {.push = true, .plain_http = true});
    }
    void write_docker_config(const std::string& json) const {
        write_file(home.path() / "docker/config.json", json);
    }
    /// `script` is shell.
    void write_helper(const std::string& name, const std::string& script) const {
        write_file(home.path() / "bin" / ("docker-credential-" + name), "#!/bin/sh\n" + script,
                   0755);
    }
    /// A file of random bytes.
    [[nodiscard]] oci::BlobUpload blob_of(std::size_t size, unsigned seed = 1) const {
        std::string bytes(size, '\0');
        std::generate(bytes.begin(), bytes.end(), std::minstd_rand(seed));
        oci::BlobUpload blob{.digest = Digest::of(bytes), .size = size};
        blob.path = home.path() / blob.digest.hex();
        write_file(blob.path, bytes);
        return blob;
    }

    TemporaryDirectory home;
    ScopedEnvironment isolated{isolated_environment(home.path())};
    ScopedEnvironment own_home{{{"HOME", home.path()},
                                {"PATH", (home.path() / "bin").native() + ":/usr/bin:/bin"},
                                {"XDG_CONFIG_HOME", std::nullopt},
                                {"XDG_RUNTIME_DIR", home.path() / "run"}}};
    Settings settings{.retries = 1};
    Reporter reporter;
    Digest some_digest = Digest::of("some");
};

inline std::ptrdiff_t count_matching(const Strings& lines, const std::string& glob) {
    return std::count_if(lines.begin(), lines.end(),
                         [&](const std::string& line) { return glob_match(glob, line); });
}

}  // namespace ingot::test
