#include "packages/python/scan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "model/manifest/requirement.hpp"
#include "packages/apt/scan.hpp"
#include "packages/conda/scan.hpp"
#include "packages/python/dependency.hpp"
#include "packages/python/record.hpp"
#include "packages/python/wheel.hpp"
#include "util/paragraphs.hpp"

namespace ingot::packages {
namespace {

constexpr std::size_t longest_license_name = 100;

bool is_metadata_path(std::string_view path) {
    return path.ends_with(".dist-info") || path.ends_with(".egg-info") || path.ends_with(".egg");
}

std::optional<Paragraph> read_project_metadata(const ImageFiles& files, const std::string& path) {
    if (!is_metadata_path(path)) return std::nullopt;
    for (const char* name : {"/METADATA", "/PKG-INFO", "/EGG-INFO/PKG-INFO", ""}) {
        const std::vector<Paragraph> head =
            parse_paragraphs(files.read(path + name).value_or(""), 1);
        if (!head.empty() && !head[0].get("name").empty()) return head[0];
    }
    return std::nullopt;
}

std::string project_license(const Paragraph& metadata) {
    if (std::string exact = metadata.get("license-expression"); !exact.empty()) return exact;
    std::string stated = metadata.get("license");
    // Some projects put a licence's whole text here.
    if (!stated.empty() && stated != "UNKNOWN" && stated.size() <= longest_license_name &&
        stated.find('\n') == std::string::npos) {
        return stated;
    }
    Strings names;
    for (const std::string& classifier : metadata.all("classifier")) {
        if (classifier.starts_with("License ::") && !classifier.ends_with("OSI Approved")) {
            names.emplace_back(trim(classifier.substr(classifier.rfind(':') + 1)));
        }
    }
    return join(names, " and ");
}

/// The item's `needs` are project names, until `link_projects` turns them into keys.
Item project_item(const ImageFiles& files, const std::string& path, const Paragraph& metadata) {
    Item item{.kind = Item::Kind::python,
              .name = normal_project_name(metadata.get("name")),
              .version = metadata.get("version")};
    if (item.version.find('+') == std::string::npos && !files.read(path + "/direct_url.json")) {
        item.publisher = Item::Publisher::pypi;
    }
    for (const RecordRow& row : parse_record(files.read(path + "/RECORD").value_or("")))
        item.installed_size += row.size;
    item.license = project_license(metadata);
    item.supplier = metadata.first_line("author");
    if (item.supplier.empty()) item.supplier = metadata.first_line("author-email");
    item.description = metadata.first_line("summary");
    item.manual = files.read(path + "/REQUESTED").has_value();
    item.location = parent_path(path);
    Strings requirements = metadata.all("requires-dist");
    for (const std::string& line : split_lines(files.read(path + "/requires.txt").value_or(""))) {
        if (line.starts_with('[')) break;
        requirements.emplace_back(trim(line));
    }
    for (const std::string& requirement : requirements) {
        if (!glob_match("*;*extra*", requirement))
            item.needs.push_back(PythonDependency::parse(requirement).name);
    }
    return item;
}

/// Gives each project its key, and turns the names in `needs` into keys. A copy in the same folder
/// is preferred.
void link_projects(std::vector<Item>& projects) {
    // The plain key goes to the copy that Python would prefer to a deb's.
    std::stable_partition(projects.begin(), projects.end(),
                          [](const Item& item) { return item.installed_by.empty(); });
    std::set<std::string> taken;
    std::map<std::pair<std::string, std::string>, std::string> keys;
    for (Item& item : projects) {
        item.key = python_key(item.name);
        if (taken.contains(item.key)) item.key += '@' + item.location;
        if (taken.contains(item.key)) item.key += '/' + item.version;
        // A deb may ship both a dist-info and an egg-info.
        if (!keys.emplace(std::pair(item.location, item.name + ' ' + item.version), "").second) {
            item.key.clear();
            continue;
        }
        taken.insert(item.key);
        keys.emplace(std::pair(item.location, item.name), item.key);
    }
    std::erase_if(projects, [](const Item& item) { return item.key.empty(); });
    for (Item& item : projects) {
        std::set<std::string> needs;
        for (const std::string& name : item.needs) {
            const auto beside = keys.find({item.location, name});
            const std::string key = beside == keys.end() ? python_key(name) : beside->second;
            if (taken.contains(key) && key != item.key) needs.insert(key);
        }
        item.needs.assign(needs.begin(), needs.end());
    }
}

}  // namespace

std::vector<Item> python_projects(const ImageFiles& files, const Inventory& debs) {
    const Strings folders = files.python_folders();
    if (folders.empty()) return {};
    std::map<std::string, const Item*> shipped;
    for (const Item& deb : debs.items) {
        const bool is_conda = deb.kind == Item::Kind::conda;
        for (const std::string& path :
             is_conda ? conda_paths(files, deb) : listed_paths(files, deb)) {
            if (is_metadata_path(path)) shipped.emplace(path, &deb);
            // conda lists no folders.
            if (is_conda && is_metadata_path(parent_path(path)))
                shipped.emplace(parent_path(path), &deb);
        }
    }
    std::vector<Item> projects;
    for (const std::string& folder : folders) {
        for (const std::string& name : files.list(folder)) {
            const std::string path = fmt::format("{}/{}", folder, name);
            const std::optional<Paragraph> metadata = read_project_metadata(files, path);
            if (!metadata) continue;
            Item& item = projects.emplace_back(project_item(files, path, *metadata));
            if (const auto deb = shipped.find(path); deb != shipped.end()) {
                item.installed_by = deb->second->key;
                // A conda package is built from the release of that version on PyPI.
                item.publisher = deb->second->kind == Item::Kind::conda ? Item::Publisher::pypi
                                                                        : deb->second->publisher;
                item.manual = false;
            }
        }
    }
    link_projects(projects);
    return projects;
}

std::optional<Item> stray_project(const ImageFiles& files, const std::string& path) {
    if (!is_metadata_path(path) || is_python_folder_name(base_name(parent_path(path))))
        return std::nullopt;
    const std::optional<Paragraph> metadata = read_project_metadata(files, path);
    return metadata ? std::optional(project_item(files, path, *metadata)) : std::nullopt;
}

std::map<std::string, Strings> recorded_paths(const ImageFiles& files, const Inventory& inventory) {
    std::map<std::string, Strings> paths;
    for (const Item& item : inventory.items) {
        if (item.kind != Item::Kind::python || item.location.empty() || !item.installed_by.empty())
            continue;
        for (const std::string& name : files.list(item.location)) {
            if (!name.ends_with(".dist-info")) continue;
            if (normal_project_name(name.substr(0, name.rfind('-', name.size() - 10))) != item.name)
                continue;
            const fs::path location = item.location;
            for (const RecordRow& row :
                 parse_record(files.read(location / name / "RECORD").value_or(""))) {
                paths[item.key].push_back((location / row.path).lexically_normal());
            }
        }
    }
    return paths;
}

}  // namespace ingot::packages
