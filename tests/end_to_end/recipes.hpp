#pragma once

#include <set>

#include "end_to_end/vendors.hpp"
#include "support/program.hpp"
#include "support/python.hpp"
#include "util/toml.hpp"

namespace ingot::test {

using Table = std::map<std::string, std::string>;

inline constexpr const char* system_libraries = "/usr/lib/x86_64-linux-gnu/";

/// A program that reports its call as "called NAME ARGUMENTS", and then runs `body`.
inline Member stand_in(const std::string& path, const std::string& body = {}) {
    return {.path = path,
            .text = "#!/bin/bash\nset -eu\necho \"called ${0##*/} $*\" >&2\n" + body + "\n",
            .mode = 0755};
}

inline Deb package(const std::string& name, const std::string& version,
                   const std::string& depends = {}, std::vector<Member> files = {}) {
    Deb deb{.name = name, .version = version, .files = std::move(files)};
    if (!depends.empty()) deb.fields["Depends"] = depends;
    return deb;
}

/// A library as vendors ship it, under `folder`: STEM, the soname, and the file with its version.
inline std::vector<Member> library_chain(const std::string& folder, const std::string& stem,
                                         const std::string& major, const std::string& version) {
    return {{.path = folder + stem, .link = stem + "." + major},
            {.path = folder + stem + "." + major, .link = stem + "." + version},
            {.path = folder + stem + "." + version, .text = library(stem + "." + major)}};
}

inline std::vector<Member> with(std::vector<Member> members, const std::vector<Member>& more) {
    members.insert(members.end(), more.begin(), more.end());
    return members;
}

/// Builds a shipped manifest. The repositories' keys are overridden, since the fixtures cannot be
/// signed with the real ones.
class Recipe : public Vendors {
protected:
    /// `debs`, and an empty package for each word of `plain`.
    void ubuntu(const std::string& codename, std::vector<Deb> debs, const std::string& plain) {
        for (const std::string& name : split_words("apt " + plain)) debs.push_back({.name = name});
        debs.push_back(glob_match("@(trusty|xenial|bionic)", codename) ? split_base()
                                                                       : fixture_base());
        for (Deb& deb : debs) deb = pooled(std::move(deb));
        publish_ubuntu(codename, {{"", std::move(debs)}});
    }

    /// `files`, and a small wheel for each "NAME=VERSION" of `plain`, all uploaded in 2016.
    void pypi(const std::string& plain, std::vector<IndexFile> files = {}) {
        for (const std::string& word : split_words(plain)) {
            const Strings parts = split(word, '=');
            files.push_back(Wheel{.name = parts.at(0), .version = parts.at(1)}.file());
        }
        for (const char* tool : {"pip==20.3.4", "pip==21.3.1", "pip==25.0.1", "pip==25.3",
                                 "setuptools==44.1.1", "wheel==0.37.1", "uv==0.14.0"}) {
            files.push_back(real_wheel(tool));
        }
        for (IndexFile& file : files) file.uploaded = "2016-01-01T00:00:00Z";
        // As on the real index, a manifest without a date or a bound would get this one.
        files.push_back(
            Wheel{.name = "numpy", .version = "2.0.0", .uploaded = "2024-06-16T00:00:00Z"}.file());
        index.emplace(std::move(files), PackageIndex::Tools::none);
        index->serve(bench);
    }

    void supply_cudnn(const std::string& name, const std::string& major,
                      const std::string& version) {
        const std::vector<Member> members =
            with(library_chain("cuda/lib64/", "libcudnn.so", major, version),
                 {{.path = "cuda/include/cudnn.h", .mode = 0400},
                  {.path = "cuda/lib64/libcudnn_static.a", .mode = 0600}});
        write_file(bench.path(name), compress(tar_bytes(members), Compression::gz));
        ingot({"cache", "add", name});
    }

    /// Locks, builds and tests manifests/NAME.toml, into `image` and `log`.
    void build_recipe(const std::string& name, const std::string& variant = {}) {
        const fs::path manifest = source_directory() / "manifests" / (name + ".toml");
        write_manifest("include = " + to_inline_toml(manifest.string()) + "\n" + overrides);
        // umoci, which lists the image, cannot read zstd.
        Strings arguments = {"build", "--json", "-v", "--compression", "gzip"};
        if (!variant.empty()) arguments.insert(arguments.end(), {"--variant", variant});
        const ProcessResult result = mirrored(arguments);
        log = result.errors;
        ASSERT_EQ(result.status, 0) << result.output << log;
        EXPECT_EQ(warned(), expected_warnings) << log;
        const fs::path folder = output(variant);
        image = fs::exists(folder / "rootfs") ? list_rootfs(folder / "rootfs")
                                              : list_oci(folder / "oci");
        variant_ = variant;
        tests_.clear();
        const Value report = parse_json(result.output, "the report");
        for (const Value& test : report.at("images").array().at(0).at("tests").array()) {
            tests_[test.at("name").string()] = test.at("status").string();
            log += test.at("output").string();
        }
    }

    /// Each path's link target, or "file", "dir" or "absent".
    void expect_paths(const Table& paths) const {
        for (const auto& [path, expected] : paths) {
            const auto found = image.find(path);
            EXPECT_EQ(found == image.end()           ? "absent"
                      : found->second.type == "link" ? found->second.link
                                                     : found->second.type,
                      expected)
                << path;
        }
    }

    /// As login shells get them.
    void expect_environment(const Table& variables) const {
        for (const auto& [name, value] : variables) {
            const std::string script = text("/etc/profile.d/ingot.sh") + "printenv " + name;
            EXPECT_EQ(output_of({"env", "-i", "sh", "-c", script}), value + '\n');
        }
    }

    /// Each is "VERSION from REPOSITORY", or "absent".
    void expect_locked(const Table& expected) const {
        Table packages = locked();
        for (const auto& [name, origin] : expected) {
            EXPECT_EQ(packages.try_emplace(name, "absent").first->second, origin) << name;
        }
    }

    void expect_tests(const Table& statuses) const { EXPECT_EQ(tests_, statuses); }

    void expect_installed(const std::string& names) const {
        for (const std::string& name : split_words(names)) {
            EXPECT_THAT(text("/var/lib/dpkg/status"), HasSubstr("Package: " + name + "\n"));
        }
    }

    void expect_logged(const Strings& lines) const {
        for (const std::string& line : lines) {
            EXPECT_NE(log.find(line), std::string::npos) << line << "\nis not in:\n" << log;
        }
    }

    /// What a script prints in the image.
    std::string shell(const std::string& script) {
        Strings arguments = {"run", "--", "bash", "-ec", script};
        if (!variant_.empty()) arguments.insert(arguments.begin() + 1, {"--variant", variant_});
        return succeeded(mirrored(arguments));
    }

    std::optional<PackageIndex> index;
    /// TOML that goes over the manifest.
    std::string overrides;
    std::string log;
    /// The ids of the rules that the recipe truly runs into.
    std::set<std::string> expected_warnings;

private:
    /// Each warning's id, or its line if it has none. The end of a release's life is left out,
    /// since the date decides it.
    [[nodiscard]] std::set<std::string> warned() const {
        std::set<std::string> ids;
        for (const std::string& line : split_lines(log)) {
            if (!line.starts_with("warning:")) continue;
            const std::string rest = line.substr(line.find('[') + 1);
            ids.insert(rest.substr(0, rest.find_first_of(",]")));
        }
        ids.erase("end-of-life");
        return ids;
    }

    std::string variant_;
    Table tests_;
};

}  // namespace ingot::test
