#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "catalog/architectures.hpp"
#include "check/elf_file.hpp"
#include "check/warnings.hpp"

namespace ingot {
namespace {

/// What NVIDIA's container runtime, or a host's driver, supplies.
constexpr const char* driver_libraries =
    "lib@(cuda|cudadebugger|nvcuvid|nvoptix|nvidia-!(container*)|*_nvidia).so*";

/// Looks for libraries in an image as glibc's loader would.
class Loader {
public:
    Loader(const Image& image, const BuildInput& input)
        : tree_(image.tree),
          contents_(input.tools.contents),
          triplet_(find_architecture(input.manifest.arch, {}).triplet),
          machine_(machine_of("/bin/sh")) {
        if (image.environment.contains("LD_LIBRARY_PATH")) {
            from_environment_ = split(image.environment.at("LD_LIBRARY_PATH"), ':');
        }
        read_configuration("/etc/ld.so.conf");
        system_.insert(system_.end(),
                       {"/lib/" + triplet_, "/usr/lib/" + triplet_, "/lib", "/usr/lib"});
    }

    /// Nothing for a file that is not for this image's CPU.
    Strings missing_for(const std::string& path, const Content& content) {
        const ElfFile file(contents_, content);
        if (file.machine() != machine_) return {};
        ElfFile::Dynamic dynamic = file.dynamic();
        Strings folders = dynamic.runpath.empty() ? dynamic.rpath : dynamic.runpath;
        folders.insert(folders.end(), from_environment_.begin(), from_environment_.end());
        folders.insert(folders.end(), system_.begin(), system_.end());
        std::erase_if(dynamic.needed, [&](const std::string& name) {
            if (name.find('/') != std::string::npos) return can_load(expanded(name, path));
            return std::any_of(folders.begin(), folders.end(), [&](const std::string& folder) {
                return !folder.empty() &&
                       can_load(fmt::format("{}/{}", expanded(folder, path), name));
            });
        });
        return dynamic.needed;
    }

private:
    [[nodiscard]] unsigned machine_of(const std::string& path) const {
        const Node* node = tree_.follow(path);
        return node != nullptr && node->is_file() ? ElfFile(contents_, node->content).machine() : 0;
    }

    /// A relative path depends on the working folder, so it doesn't count.
    bool can_load(const std::string& path) {
        const auto [known, added] = loadable_.try_emplace(path);
        if (added) known->second = path.starts_with('/') && machine_of(path) == machine_;
        return known->second;
    }

    [[nodiscard]] std::string expanded(std::string text, const std::string& file) const {
        for (const auto& [name, value] :
             {std::pair{"ORIGIN", fmt::format("{}/", parent_path(file))},
              {"LIB", "lib/" + triplet_}}) {
            text = replace_all(text, fmt::format("${{{}}}", name), value);
            text = replace_all(text, fmt::format("${}", name), value);
        }
        return text;
    }

    void read_configuration(const std::string& path) {
        if (!read_.insert(tree_.resolve(path).value_or(path)).second) return;
        for (const std::string& written : split_lines(contents_.read(tree_, path).value_or(""))) {
            const std::string line(trim(written.substr(0, written.find('#'))));
            const Strings words = split_words(line);
            if (line.starts_with('/')) system_.push_back(line);
            for (std::size_t i = 1; i < words.size() && words.front() == "include"; ++i) {
                read_matches(fs::path(path).parent_path() / words[i]);
            }
        }
    }

    void read_matches(const fs::path& glob) {
        const std::optional<std::string> folder = tree_.resolve(glob.parent_path().native());
        if (!folder) return;
        for (const auto& [path, node] : tree_.beneath(*folder)) {
            if (parent_path(path) == *folder &&
                glob_match(glob.filename(), std::string(base_name(path)))) {
                read_configuration(path);
            }
        }
    }

    const Tree& tree_;
    const Contents& contents_;
    std::string triplet_;
    unsigned machine_;
    Strings from_environment_;
    Strings system_;
    std::set<std::string> read_;
    std::map<std::string, bool> loadable_;
};

/// The files of the manifest's making that could be run or loaded.
FileOrigins own_binaries(const Image& image) {
    FileOrigins binaries;
    for (const auto& [path, origin] : image.written) {
        const Node* node = image.tree.find(path);
        if (node == nullptr || !node->is_file()) continue;
        if ((node->mode & 0111U) != 0 || base_name(path).find(".so") != std::string::npos) {
            binaries.emplace(path, origin);
        }
    }
    return binaries;
}

}  // namespace

void report_missing_libraries(const Image& image, const BuildInput& input) {
    const FileOrigins binaries = own_binaries(image);
    if (binaries.empty()) return;
    Loader loader(image, input);
    std::map<std::string, Strings> users;
    for (const auto& [path, origin] : binaries) {
        for (const std::string& name : loader.missing_for(path, image.tree.find(path)->content)) {
            users[name].push_back(path);
        }
    }
    for (const std::string& name : input.manifest.apt.provided) {
        std::erase_if(users, [&](const auto& entry) { return to_lower(entry.first) == name; });
    }
    for (const auto& [name, paths] : users) {
        if (glob_match(driver_libraries, name)) continue;
        input.tools.reporter.warn(fmt::format(
            "{}: {}{} {}, which the loader will not find. Install it, or name its folder in a file "
            "of /etc/ld.so.conf.d.",
            binaries.at(paths.front()).str(), paths.front(),
            paths.size() == 1 ? " needs" : fmt::format(" and {} more need", paths.size() - 1),
            name));
    }
}

}  // namespace ingot
