#include "project/build.hpp"

#include <fmt/core.h>

#include "check/finding.hpp"
#include "check/tests/test_report.hpp"
#include "cli/commands.hpp"
#include "cli/invocation.hpp"
#include "export/exporter.hpp"

namespace ingot::cli {
namespace {

void describe_layers(const exports::OciImage& oci, Value::Table& json, std::string& text) {
    std::uint64_t size = 0;
    std::uint64_t new_size = 0;
    Value::Array layers;
    for (const oci::LayerBlob& layer : oci.layers) {
        size += layer.size;
        new_size += layer.is_new ? layer.size : 0;
        layers.emplace_back(Value::Table{{"digest", oci_digest(layer.digest)},
                                         {"size", layer.size},
                                         {"new", layer.is_new},
                                         {"holds", layer.comment}});
    }
    const std::string id = oci_digest(Digest::of(oci.config));
    const std::string digest = oci_digest(Digest::of(oci.manifest));
    json.insert({{"id", id}, {"digest", digest}, {"layers", layers}});
    text += fmt::format("  id      {}\n  digest  {}\n  layers  {}, {} ({} new)\n", id, digest,
                        layers.size(), format_bytes(size), format_bytes(new_size));
}

Value describe_unstable(const std::vector<inspect::UnstableFile>& files, std::string& text) {
    Value::Array json;
    for (const auto& [path, difference, step] : files) {
        json.emplace_back(Value::Table{{"path", path}, {"difference", difference}, {"step", step}});
        text += fmt::format("  differs {} ({}), written by {}\n", path, difference, step);
    }
    if (json.empty()) text += "  a second build gave the same files\n";
    return json;
}

class BuildCommand : public Command {
public:
    std::vector<Argument> arguments() override {
        return {{"MANIFEST", "The manifests (default: ingot.toml)", &manifests_},
                {"-f,--format", "Formats to write instead of the manifest's, separated by commas",
                 &formats_, exports::format_names()},
                {"-o,--output", "The folder for the outputs (default: output/NAME)", &output_},
                compression_argument(compression_),
                {"--stage", "Build only this stage, and print where its result is", &stage_},
                {"--sign", "Sign the checksums and provenance with this PEM or cosign key", &sign_},
                {"--no-test", "Don't run the manifest's tests", &no_test_},
                {"--rebuild", "Build a second time without caches, and list each file that differs",
                 &rebuild_},
                locked_argument(locked_),
                {"--timings", "Show when each phase ran, and for how long", &timings_}};
    }

    int run(Invocation& invocation) override {
        require_distinct_names(manifests_);
        if (!compression_.empty()) parse_compression(compression_);
        if (!sign_.empty()) key_.emplace(sign_, PemKey::Kind::private_key);
        return invocation.for_each_manifest(manifests_, [&](const std::string& manifest) {
            project::Session& session = invocation.session_with_jobs();
            project::LockedProject project(session, manifest,
                                           {locked_,
                                            parse_formats(formats_),
                                            {.tests = !no_test_, .stage = stage_},
                                            key_ ? &*key_ : nullptr});
            project::ProjectBuild build(session, project);
            if (stage_.empty()) {
                const bool is_shared = manifests_.size() > 1 && !output_.empty();
                build.build(
                    {is_shared ? (fs::path(output_) / project.project().name).native() : output_,
                     compression_, key_ ? &*key_ : nullptr, !no_test_, rebuild_});
                print_images(invocation, build);
            } else {
                build.build_stage(stage_);
                print_stages(invocation, build);
            }
            build.finish();
            return 0;
        });
    }

private:
    Value describe(const project::BuiltImage& image, std::string& text) const {
        const exports::ExportedImage& exported = image.exported.value();
        Value::Table json = {{"variant", image.variant},
                             {"arch", image.arch},
                             {"folder", image.folder.native()},
                             {"outputs", exported.outputs},
                             {"stale", exported.stale},
                             {"findings", check::findings_json(image.findings)},
                             {"tests", check::tests_json(image.tests)}};
        for (const std::string& name : exported.outputs)
            text += (image.folder / name).native() + '\n';
        if (exported.oci) describe_layers(*exported.oci, json, text);
        if (rebuild_) json["unstable"] = describe_unstable(image.unstable, text);
        text += check::tests_text(image.tests);
        return json;
    }

    void print_images(Invocation& invocation, const project::ProjectBuild& build) const {
        Value::Array images, indexes;
        std::string text;
        for (const project::BuiltImage& image : build.images)
            images.push_back(describe(image, text));
        for (const auto& [variant, folder, sha256] : build.indexes) {
            const std::string digest = oci_digest(sha256);
            indexes.emplace_back(Value::Table{
                {"variant", variant}, {"folder", folder.native()}, {"digest", digest}});
            text += fmt::format("{}\n  index   {}\n", (folder / "oci").native(), digest);
        }
        Value::Table json = {{"images", images}, {"indexes", indexes}};
        if (timings_) {
            json["timings"] = invocation.timeline().json();
            text += invocation.timeline().text();
        }
        invocation.print(json, text);
    }

    void print_stages(const Invocation& invocation, const project::ProjectBuild& build) const {
        Value::Array json;
        std::string text;
        for (const auto& [image, sha256, file] : build.stages) {
            json.emplace_back(Value::Table{{"variant", image->variant},
                                           {"arch", image->arch},
                                           {"stage", stage_},
                                           {"sha256", sha256.hex()},
                                           {"file", file.native()}});
            text += file.native() + '\n';
        }
        invocation.print(Value::Table{{"stages", json}}, text);
    }

    Strings manifests_;
    Strings formats_;
    std::string output_;
    std::string compression_;
    std::string stage_;
    std::string sign_;
    std::optional<PemKey> key_;
    bool no_test_ = false;
    bool rebuild_ = false;
    bool locked_ = false;
    bool timings_ = false;
};

}  // namespace

std::unique_ptr<Command> build_command() {
    return std::make_unique<BuildCommand>();
}

}  // namespace ingot::cli
