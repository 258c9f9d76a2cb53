#include "project/build.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "build/stages/stages.hpp"
#include "export/index_output.hpp"
#include "project/share/cache_writer.hpp"
#include "util/worker_pool.hpp"

namespace ingot::project {

namespace {

unsigned images_at_once(const Settings& settings, const LockedProject& project) {
    // A stage's script is promised all of the jobs and all of the memory.
    const auto is_stage = [](const LockedRoot& root) {
        return !root.lock->stage.empty() && root.lock->stage != tools_stage_name;
    };
    if (std::ranges::any_of(project.roots(), is_stage)) return 1;
    constexpr std::uint64_t memory_for_each = std::uint64_t{2} << 30U;
    return static_cast<unsigned>(
        std::min<std::uint64_t>(settings.jobs / 2, usable_memory(settings) / memory_for_each));
}

}  // namespace

ProjectBuild::ProjectBuild(Session& session, LockedProject& project)
    : session_(session), project_(project), roots_(project.roots()) {
    project.check(project.images());
    if (session.settings().cache_to.empty()) return;
    project.require_redistributable("--cache-to");
    cache_writer_ = std::make_unique<CacheWriter>(session.team_store(), session.tools());
}

ProjectBuild::~ProjectBuild() = default;

void ProjectBuild::build(const BuildOptions& options) {
    make_again_ = [this, options] { build(options); };
    images.clear();
    indexes.clear();
    const Project& project = project_.project();
    const std::vector<const Manifest*> selected = project_.images();
    const check::TestRequest tests{.reuse_passes = true};
    std::vector<BuiltImage> results(selected.size());
    // A second build changes the umask, which all threads share.
    const unsigned at_once = options.rebuild ? 1 : images_at_once(session_.settings(), project_);
    for_each_index(selected.size(), at_once, [&](std::size_t index) {
        const Manifest& image = *selected[index];
        const exports::OutputRequest output{
            .manifest = project.path,
            .folder = output_folder(project, image, options.output, selected.size()),
            .name = project.name + "-" + image.variant,
            .compression = parse_compression(options.compression.empty() ? image.oci.compression
                                                                         : options.compression),
            .key = options.key};
        results[index] =
            project_.build(image, {output, options.test ? &tests : nullptr, options.rebuild});
        const fs::path above = index_folder(project, image, options.output, selected.size());
        if (above.empty()) return;
        const auto turn = session_.store().take_turn(Digest::of(above.native()));
        exports::remove_outdated_index(above, output.folder);
    });
    images = std::move(results);

    std::map<fs::path, exports::IndexParts> parts_by_folder;
    for (std::size_t index = 0; index < selected.size(); ++index) {
        const Manifest* image = selected[index];
        const BuiltImage& built = images[index];
        const fs::path above = index_folder(project, *image, options.output, selected.size());
        if (above.empty()) continue;
        const exports::ExportedImage& exported = built.exported.value();
        exports::IndexParts& parts = parts_by_folder[above];
        if (contains(exported.outputs, "oci")) parts.emplace(built.folder, exported.oci.value());
        // The index is written once this build has made all of the variant's architectures.
        if (std::ssize(parts) <
            std::ranges::count(project.images, image->variant, &Manifest::variant))
            continue;
        const exports::Attestations attestations =
            exports::attest({project.path, image->variant}, "", options.key);
        indexes.push_back({image->variant, above,
                           exports::write_index(above, parts, session_.store(), attestations)});
    }
}

void ProjectBuild::build_stage(const std::string& name) {
    make_again_ = [this, name] { build_stage(name); };
    stages.clear();
    std::erase_if(roots_, [&](const LockedRoot& root) { return root.lock->stage != name; });
    for (const Manifest* image : project_.images()) {
        project_.with_stages(*image, [&](build::Stages& own) {
            const Digest sha256 = own.archive(name);
            stages.push_back({image, sha256, session_.store().verified(Bucket::downloads, sha256)});
        });
    }
}

void ProjectBuild::finish() {
    if (cache_writer_) share();
    project_.require_no_failure();
    if (std::ranges::all_of(images, [](const BuiltImage& image) { return image.unstable.empty(); }))
        return;
    throw CheckError("the second build differs from the first",
                     "Make those steps deterministic, or list what they write under `state`.");
}

void ProjectBuild::share() {
    const std::string& name = session_.settings().cache_to;
    try {
        CacheWriter::Sent sent;
        bool met_damage = false;
        session_.store().repairing([&] {
            // A copy is called, because the call replaces `make_again_`.
            if (std::exchange(met_damage, true)) std::function<void()>{make_again_}();
            sent = cache_writer_->finish(roots_);
        });
        session_.reporter().note(fmt::format("Sent {} to {} ({})", format_count(sent.files, "file"),
                                             name, format_bytes(sent.bytes)));
    } catch (const WorkError& error) {
        throw WorkError(
            fmt::format("the build succeeded, but not everything was uploaded to {}: {}", name,
                        error.what()),
            error.remedy());
    }
}

}  // namespace ingot::project
