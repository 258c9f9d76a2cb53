#include "project/project_inputs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/manifest/manifest.hpp"
#include "model/manifest/stage_graph.hpp"
#include "packages/sources/project_files.hpp"
#include "util/url.hpp"

namespace ingot::project {
namespace {

void report_left_out(const Reference& reference, const std::vector<packages::ProjectFile>& files,
                     Reporter& reporter) {
    constexpr std::size_t most_named = 5;
    if (files.empty()) return;
    std::size_t folders = 0;
    Strings names;
    for (const packages::ProjectFile& file : files) {
        const bool is_folder = fs::is_directory(file.status);
        folders += is_folder ? 1 : 0;
        const std::string name = file.name.empty() ? file.path.native() : file.name.substr(1);
        if (names.size() < most_named) names.push_back(name + (is_folder ? "/" : ""));
        reporter.detail("leaving out " + file.path.lexically_normal().native());
    }
    Strings counts;
    if (folders < files.size()) counts.push_back(format_count(files.size() - folders, "file"));
    if (folders > 0) counts.push_back(format_count(folders, "folder"));
    reporter.note(fmt::format("Left out {} of {}: {}{}", join(counts, " and "),
                              reference.path.native(), join(names, ", "),
                              files.size() > most_named ? " and more, which -v lists" : ""));
}

class InputChecker {
public:
    InputChecker(const SecretGuard& secrets, Reporter& reporter)
        : secrets_(secrets), reporter_(reporter) {}

    void check_image(const Manifest& image, bool with_tests) {
        check_root(image, image, references_of(image, with_tests));
    }

    void check_stage(const Manifest& image, const std::string& name) {
        const auto stage = std::ranges::find(image.stages, name, &Stage::name);
        if (stage != image.stages.end() && stages_.insert(&*stage).second)
            check_root(image, stage->root, references_of(*stage));
    }

private:
    void check_root(const Manifest& image, const Manifest& root,
                    const std::vector<Reference>& references) {
        if (root.parent && root.parent->manifest) check_image(*root.parent->manifest, false);
        for (const auto& [name, source] : root.sources) {
            if (const std::optional<fs::path> path = local_path(source.url)) {
                packages::require_no_secrets({{*path, fs::status(*path), "", true}}, secrets_,
                                             source.origin);
            }
        }
        for (const Reference& reference : references) {
            if (!reference.stage.empty()) check_stage(image, reference.stage);
            if (!reference.is_in_project() ||
                !checked_.emplace(reference.path, reference.exclude).second)
                continue;
            const packages::ProjectListing listing = packages::list_project_files(reference);
            packages::require_no_secrets(listing.files, secrets_, reference.origin);
            report_left_out(reference, listing.left_out, reporter_);
        }
    }

    const SecretGuard& secrets_;
    Reporter& reporter_;
    std::set<const Stage*> stages_;
    std::set<std::pair<fs::path, Strings>> checked_;
};

}  // namespace

void check_project_inputs(const std::vector<const Manifest*>& images, const ProjectUse& use,
                          const SecretGuard& secrets, Reporter& reporter) {
    InputChecker checker(secrets, reporter);
    for (const Manifest* image : images) {
        if (!use.stage.empty()) {
            checker.check_stage(*image, use.stage);
        } else if (use.images) {
            checker.check_image(*image, use.tests);
        }
    }
}

}  // namespace ingot::project
