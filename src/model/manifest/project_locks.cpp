#include <fmt/core.h>

#include "model/manifest/python_files.hpp"
#include "model/manifest/sources.hpp"
#include "util/limits.hpp"
#include "util/toml.hpp"
#include "util/url.hpp"

namespace ingot::inline model {
namespace {

/// Gathers the pins of one uv.lock or pylock.toml.
class ProjectLockReader {
public:
    ProjectLockReader(const fs::path& path, const Origin& named_at, RequirementLists& lists)
        : lists_(lists) {
        const std::string text = read_project_text(path, named_at, limits::lock_file);
        document = parse_toml(text, path);
        document.origin = {path};
        key_.add("text", text);
        if (const Value* versions = document.find("requires-python"))
            lists.spec.required_versions.emplace_back(versions->string(), versions->origin);
    }

    /// Adds a package that comes from `place`, or else from an index.
    Requirement& add_pin(const Value& package, const std::string& place) {
        const std::string& name = package.at("name").string();
        entries_.push_back(parse_requirement(
            place.empty() ? fmt::format("{}=={}", name, package.at("version").string())
                          : fmt::format("{} @ {}", name, place),
            package.origin));
        lock.pins.emplace_back();
        if (const auto folder = entries_.back().folder())
            key_.add("folder", project_fingerprint(*folder, package.origin));
        return entries_.back().requirement;
    }

    void add_virtual_pin() {
        entries_.emplace_back();
        lock.pins.push_back({.is_virtual = true});
    }

    std::string add_index(const Value& url) {
        return lists_.add_index(url.string(),
                                {.origin = url.origin, .rank = PythonIndex::Rank::named});
    }

    void finish() {
        lock.digest = key_.add("extras", join(lock.extras, " "))
                          .add("groups", join(lock.groups, " "))
                          .digest();
        lists_.locks.emplace_back(std::move(lock), std::move(entries_));
    }

    Value document;
    ProjectLock lock;

private:
    RequirementLists& lists_;
    std::vector<RequirementEntry> entries_;
    CacheKey key_{"project lock"};
};

[[noreturn]] void throw_newer_format(const Value& version) {
    throw InputError(
        version.origin,
        fmt::format("ingot does not know version {} of this format", to_inline_toml(version)),
        "Upgrade ingot, or export a requirements file.");
}

/// A package's wheels, and its source distribution or archive.
Value::Array files_of_package(const Value& package) {
    Value::Array files(package.items("wheels").begin(), package.items("wheels").end());
    for (const char* key : {"sdist", "archive"}) {
        if (const Value* file = package.find(key)) files.push_back(*file);
    }
    return files;
}

void add_uv_pin(const Value& package, ProjectLockReader& reader) {
    const Value& source = package.at("source");
    if (source.find("virtual") != nullptr) return reader.add_virtual_pin();
    std::string place =
        source.text_or("path", source.text_or("directory", source.text_or("editable")));
    if (source.find("git") != nullptr) place = git_place(source.text_or("git"));
    if (source.find("url") != nullptr)
        place = source.text_or("url") + subdirectory_fragment(source.text_or("subdirectory"));
    Requirement& pin = reader.add_pin(package, place);
    if (const Value* registry = source.find("registry")) pin.index = reader.add_index(*registry);
    for (const Value& file : files_of_package(package)) {
        const std::optional<Digest> sha256 = parse_oci_digest(file.text_or("hash"));
        if (!sha256) return pin.hashes.clear();
        pin.hashes.push_back(*sha256);
    }
}

/// An edge gives a version and a source only where the name is ambiguous.
ProjectLock::Edge uv_edge(const Value& edge, std::span<const Value> packages,
                          const std::string& needed_for) {
    const auto found = std::ranges::find_if(packages, [&](const Value& package) {
        if (package.at("name").string() != edge.at("name").string()) return false;
        return std::ranges::all_of(std::array{"version", "source"}, [&](const char* key) {
            return edge.find(key) == nullptr ||
                   (package.find(key) != nullptr &&
                    to_inline_toml(edge.at(key)) == to_inline_toml(package.at(key)));
        });
    });
    if (found == packages.end()) {
        throw InputError(edge.origin,
                         fmt::format("the lock has no package `{}`", edge.at("name").string()),
                         "Run `uv lock`.");
    }
    return {static_cast<std::size_t>(found - packages.begin()),
            edge.texts(edge.find("extras") != nullptr ? "extras" : "extra"), edge.text_or("marker"),
            needed_for};
}

/// As for `uv sync`.
Strings default_groups(const fs::path& lock_file, const Origin& named_at, const Strings& all) {
    const Value uv = tool_table(pyproject_in(lock_file.parent_path(), named_at), "uv");
    const Value* stated = uv.find("default-groups");
    return stated == nullptr ? Strings{"dev"} : stated->is<std::string>() ? all : stated->strings();
}

}  // namespace

std::string git_place(const std::string& written) {
    const std::string url = written.substr(0, written.find('#'));
    std::string subdirectory;
    for (const std::string& part :
         split(url.substr(std::min(url.find('?'), url.size() - 1) + 1), '&')) {
        if (part.starts_with("subdirectory="))
            subdirectory = percent_decode(part.substr(part.find('=') + 1));
    }
    return fmt::format("git+{}@{}{}", url.substr(0, url.find('?')),
                       written.substr(written.find('#') + 1), subdirectory_fragment(subdirectory));
}

void read_uv_lock(const fs::path& path, const Origin& named_at, const ProjectParts& parts,
                  RequirementLists& lists) {
    ProjectLockReader reader(path, named_at, lists);
    ProjectLock& lock = reader.lock;
    if (reader.document.at("version").integer() != 1)
        throw_newer_format(reader.document.at("version"));
    const std::span<const Value> packages = reader.document.items("package");
    for (const Value& package : packages) {
        add_uv_pin(package, reader);
        std::vector<ProjectLock::Edge>& edges = lock.pins.back().edges;
        for (const Value& edge : package.items("dependencies"))
            edges.push_back(uv_edge(edge, packages, ""));
        for (const auto& [extra, list] : package.entries("optional-dependencies")) {
            for (const Value& edge : list.array()) edges.push_back(uv_edge(edge, packages, extra));
        }
    }

    const auto add_groups = [&](const Value::Table& groups, const std::string& owner) {
        for (const std::string& written :
             parts.groups.value_or(default_groups(path, named_at, keys_of(groups)))) {
            const auto group = groups.find(normal_project_name(written));
            if (group == groups.end()) continue;
            lists.known_groups.insert(group->first);
            // This is how markers name a group or an extra that conflicts with another.
            lock.extras.push_back(fmt::format("group-{}-{}-{}", owner.size(), owner, group->first));
            for (const Value& edge : group->second.array())
                lock.roots.push_back(uv_edge(edge, packages, ""));
        }
    };
    const auto add_root = [&](const Value& package) {
        const std::string& name = package.at("name").string();
        ProjectLock::Edge root{.pin = static_cast<std::size_t>(&package - packages.data())};
        for (const std::string& written : parts.extras) {
            const std::string extra = normal_project_name(written);
            if (!package.entries("optional-dependencies").contains(extra)) continue;
            lists.known_extras.insert(extra);
            root.extras.push_back(extra);
            lock.extras.push_back(fmt::format("extra-{}-{}-{}", name.size(), name, extra));
        }
        lock.roots.push_back(root);
        add_groups(package.entries("dev-dependencies"), name);
    };
    const auto top = std::ranges::find_if(packages, [](const Value& package) {
        return package.at("source").text_or("editable", package.at("source").text_or("virtual")) ==
               ".";
    });
    if (top != packages.end()) {
        add_root(*top);
    } else if (const Value* workspace = reader.document.find("manifest")) {
        for (const Value& package : packages) {
            if (contains(workspace->texts("members"), package.at("name").string()))
                add_root(package);
        }
        add_groups(workspace->entries("dependency-groups"), "");
    }
    reader.finish();
}

void read_pylock(const fs::path& path, const Origin& named_at, const ProjectParts& parts,
                 RequirementLists& lists) {
    ProjectLockReader reader(path, named_at, lists);
    const Value& document = reader.document;
    if (!document.at("lock-version").string().starts_with("1."))
        throw_newer_format(document.at("lock-version"));
    reader.lock.extras = parts.extras;
    reader.lock.groups = parts.groups.value_or(document.texts("default-groups"));
    for (const std::string& extra : document.texts("extras"))
        lists.known_extras.insert(normal_project_name(extra));
    for (const char* key : {"dependency-groups", "default-groups"}) {
        for (const std::string& group : document.texts(key))
            lists.known_groups.insert(normal_project_name(group));
    }
    const auto place_of = [](const Value& table) {
        return table.text_or("url", table.text_or("path"));
    };
    for (const Value& package : document.items("packages")) {
        std::string place;
        if (const Value* vcs = package.find("vcs")) {
            place = fmt::format("{}+{}@{}{}", vcs->text_or("type"), place_of(*vcs),
                                vcs->at("commit-id").string(),
                                subdirectory_fragment(vcs->text_or("subdirectory")));
        } else if (const Value* archive = package.find("archive")) {
            place = place_of(*archive) + subdirectory_fragment(archive->text_or("subdirectory"));
        } else if (const Value* folder = package.find("directory")) {
            place = fs::path(folder->at("path").string()) / folder->text_or("subdirectory");
        }
        reader.lock.roots.push_back(
            {.pin = reader.lock.pins.size(), .marker = package.text_or("marker")});
        Requirement& pin = reader.add_pin(package, place);
        PythonIndex listed{.id = fmt::format("pylock-{}-{}", pin.name, package.text_or("version")),
                           .origin = package.origin,
                           .rank = PythonIndex::Rank::named};
        for (const Value& file : files_of_package(package)) {
            const std::string hash = file.at("hashes").text_or("sha256");
            if (const std::optional<Digest> sha256 = Digest::parse(hash))
                pin.hashes.push_back(*sha256);
            listed.files.push_back(fmt::format(
                "{}#sha256={}", syntax::download_url(place_of(file), file.origin), hash));
        }
        if (!place.empty()) continue;
        if (const Value* index = package.find("index")) {
            pin.index = reader.add_index(*index);
        } else if (listed.files.empty() ||
                   parse_url(listed.files.front()).host == "files.pythonhosted.org") {
            pin.index = "";
        } else {
            pin.index = listed.id;
            listed.url = listed.files.front().substr(0, listed.files.front().rfind('/'));
            lists.spec.indexes.push_back(std::move(listed));
        }
    }
    reader.finish();
}

}  // namespace ingot::inline model
