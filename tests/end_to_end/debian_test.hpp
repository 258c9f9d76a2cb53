#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "model/catalog/releases.hpp"
#include "net/host_apt.hpp"
#include "support/listing.hpp"
#include "support/program.hpp"

namespace ingot::test {

using testing::HasSubstr;
using testing::IsEmpty;

/// Where a tool other than ingot finds Debian's archive: at the host's mirror, if it has one.
inline std::string debian_archive() {
    const std::string url = find_release("debian:12", {}).repos.at(0).url;
    return net::HostApt().mirror_of(url).value_or(url);
}

/// Builds real Debian, from the host's mirror. Disabled tests take minutes and many gigabytes;
/// docs/dev/testing.md says how to run them.
class Debian : public testing::Test {
protected:
    void write_manifest(const Strings& packages,
                        const std::string& toml = "base = 'debian:12'") const {
        write_file(path("ingot.toml"),
                   fmt::format("apt.packages = [{}]\n{}\n",
                               packages.empty() ? "" : "'" + join(packages, "', '") + "'", toml));
    }

    [[nodiscard]] fs::path path(const std::string& name) const { return folder_.path() / name; }

    [[nodiscard]] const fs::path& store() const { return store_; }

    /// `wrapper` is a command that runs the rest of its arguments.
    std::string ingot(const Strings& arguments, Strings wrapper = {}) const {
        wrapper.insert(wrapper.end(), {ingot_program(), "--store", store_});
        wrapper.insert(wrapper.end(), arguments.begin(), arguments.end());
        return output_of(wrapper, {.directory = folder_.path()});
    }

    /// What a script prints in the image.
    [[nodiscard]] std::string shell(const std::string& script) const {
        return ingot({"run", "--", "sh", "-ec", script});
    }

    /// Builds twice, the second time from an empty store. faketime moves the clock for ingot;
    /// scripts see the real one, which has moved on too.
    void expect_reproducible() {
        ingot({"build", "--output", "first"});
        store_ = path("empty-store");
        ingot({"build", "--locked", "--jobs", "3", "--output", "second"},
              {"env", "TZ=Asia/Tokyo", "LC_ALL=C", "faketime", "-f", "+1d"});
        ASSERT_EQ(read_file(path("first/SHA256SUMS")), read_file(path("second/SHA256SUMS")))
            << join(differences(list_oci(path("first/oci")), list_oci(path("second/oci"))), "\n");
    }

private:
    TemporaryDirectory folder_;
    const std::string kept_store_ = environment_variable("INGOT_TEST_STORE");
    fs::path store_ = kept_store_.empty() ? path("store") : fs::path(kept_store_);
};

}  // namespace ingot::test
