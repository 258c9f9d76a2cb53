#include "project/check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "check/finding.hpp"
#include "check/lint/lint.hpp"
#include "check/waivers.hpp"
#include "model/catalog/compat.hpp"
#include "project/lock.hpp"
#include "project/locked_project.hpp"
#include "project/locker.hpp"

namespace ingot::project {
namespace {

void append_findings(check::Findings& findings, const check::Findings& more) {
    findings.insert(findings.end(), more.begin(), more.end());
}

Manifest with_target(Manifest image, const WhatIf& what_if) {
    Target& target = image.target;
    if (!what_if.driver.empty()) {
        target.driver = what_if.driver;
        target.driver_origin = {"--driver"};
    }
    if (what_if.gpus.empty()) return image;
    const Tables tables = tables_of(image);
    target.gpus = what_if.gpus;
    target.capabilities.clear();
    for (const std::string& gpu : target.gpus)
        target.capabilities.push_back(tables.gpu(gpu, {"--gpu"}).capability.text());
    return image;
}

/// Gives `opened` a lock, which is whole unless `result` has an error.
void check_lock(Session& session, OpenProject& opened, const std::vector<const Manifest*>& images,
                ProjectCheck& result) {
    const auto check_against = [&](const Lock& lock) {
        for (std::size_t i = 0; i < images.size(); ++i) {
            result.images[i].findings =
                check::lock_findings(*images[i], *lock.find(images[i]->variant, images[i]->arch));
        }
    };
    if (!is_current(opened)) {
        for (std::size_t i = 0; i < images.size(); ++i)
            result.images[i].findings = check::certain_findings(*images[i]);
        result.complete = !result.has_error();
        if (!result.complete) return;
        session.reporter().note(fmt::format("{} is {}; resolving without writing it",
                                            lock_path(opened.project.path).string(),
                                            opened.lock ? "out of date" : "missing"));
        opened.lock = resolve_project(session, opened, {}, [&](const Lock& draft) {
            check_against(draft);
            result.complete = !result.has_error() ||
                              std::ranges::none_of(opened.project.images, locks_in_sandbox);
            return result.complete;
        });
    }
    check_against(opened.lock.value());
}

}  // namespace

bool ProjectCheck::has_error() const {
    return std::ranges::any_of(images, [](const CheckedImage& image) {
        return check::has_standing_error(image.findings);
    });
}

ProjectCheck check_project(Session& session, const fs::path& manifest, bool lint,
                           const WhatIf& what_if) {
    OpenProject opened = open_project(manifest, session.options().variables);
    prepare_bases(session, opened, {}, StaleParents::refuse);
    const std::vector<const Manifest*> images = session.options().filter.select(opened.project);
    ProjectCheck result;
    for (const Manifest* image : images) result.images.push_back({image->variant, image->arch});
    check_lock(session, opened, images, result);

    const bool asks_what_if = !what_if.gpus.empty() || !what_if.driver.empty();
    for (std::size_t i = 0; asks_what_if && result.complete && i < images.size(); ++i) {
        // The lock stays the one for the manifest's own target.
        const LockedImage* lock =
            opened.lock ? opened.lock->find(images[i]->variant, images[i]->arch) : nullptr;
        if (lock != nullptr)
            result.images[i].findings =
                check::lock_findings(with_target(*images[i], what_if), *lock);
    }

    if (lint) result.complete = !result.has_error();
    for (std::size_t i = 0; i < images.size(); ++i) {
        check::Findings& findings = result.images[i].findings;
        if (lint && result.complete) {
            LockedProject(session, opened)
                .with_input(*images[i], [&](const packages::BuildInput& input) {
                    sandbox::Steps steps(input.tools, input.lock);
                    append_findings(findings,
                                    check::apply_waivers(
                                        check::image_findings(build::assemble(input, steps), input),
                                        input.manifest));
                });
        }
        if (result.complete) append_findings(findings, check::unused_waivers(*images[i], findings));
        append_findings(findings, check::expired_waivers(*images[i], std::time(nullptr),
                                                         check::Finding::Level::error));
    }
    return result;
}

}  // namespace ingot::project
