#pragma once

#include <fmt/core.h>

#include "end_to_end/image_test.hpp"

namespace ingot::test {

/// Builds ingot.toml on another manifest of the bench, or on an image.
class ChildTest : public ImageTest {
protected:
    /// Writes parent.toml: the bench's release, and `toml`.
    void parent(const std::string& toml) const {
        write_file(bench.path("parent.toml"),
                   "base = 'debian:12'\ninclude = ['fixture.toml']\n" + toml + '\n');
    }

    void child(const std::string& base, const std::string& toml = {}) const {
        write_file(bench.path("ingot.toml"), fmt::format("base = '{}'\n{}\n", base, toml));
    }

    /// The digests of the layers of an image that skopeo can name.
    Strings layers_of(const std::string& image_name) {
        const std::string json =
            succeeded(bench.run({"skopeo", "inspect", "--tls-verify=false", image_name}));
        return parse_json(json, "skopeo").at("Layers").strings();
    }

    /// The last build must have the layers of that image, and more of its own.
    void expect_on_top_of(const std::string& image_name) {
        const Strings beneath = layers_of(image_name);
        Strings own = layers_of("oci:output/ingot/oci:latest");
        ASSERT_THAT(beneath, Not(IsEmpty()));
        ASSERT_GT(own.size(), beneath.size());
        own.resize(beneath.size());
        EXPECT_EQ(own, beneath);
    }

    std::string shell(const std::string& script) {
        return ingot({"run", "--", "sh", "-ec", script});
    }
    [[nodiscard]] std::string lock_text() const { return read_file(bench.path("ingot.lock")); }
    [[nodiscard]] std::string checksums() const { return read_file(output("SHA256SUMS")); }

    /// A package with one file, /usr/share/NAME, that holds its version.
    static Deb marked(const std::string& name, const std::string& version = "1",
                      std::map<std::string, std::string> fields = {}) {
        Deb deb{.name = name, .version = version, .fields = std::move(fields)};
        deb.files.push_back({.path = "/usr/share/" + name, .text = version});
        return deb;
    }
};

}  // namespace ingot::test
