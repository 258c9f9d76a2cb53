#include <fmt/core.h>

#include "assemble/stages.hpp"
#include "cli/builder.hpp"
#include "cli/commands.hpp"
#include "cli/test_report.hpp"
#include "sbom/attestor.hpp"

namespace ingot {
namespace {

std::vector<Format> parse_formats(const Strings& lists) {
    std::vector<Format> formats;
    for (const std::string& name : split_words(replace_all(join(lists, " "), ",", " "))) {
        formats.push_back(parse_format(name, {"--format"}));
    }
    return formats;
}

Compression parse_compression(const std::string& name) {
    if (name == "gzip") return Compression::gzip;
    if (name == "zstd") return Compression::zstd;
    throw InputError("--compression takes gzip or zstd, not " + name);
}

/// Describes one built image in `json` and `text`.
void describe(const Manifest& image, const fs::path& folder, const BuildResult& result,
              Value::Array& json, std::string& text) {
    Value::Table entry = {{"variant", image.variant},
                          {"arch", image.arch},
                          {"folder", folder.native()},
                          {"outputs", result.outputs}};
    for (const std::string& name : result.outputs) text += (folder / name).native() + '\n';
    if (result.oci) {
        std::uint64_t size = 0;
        std::uint64_t new_size = 0;
        Value::Array layers;
        for (const LayerBlob& layer : result.oci->layers) {
            size += layer.size;
            new_size += layer.is_new ? layer.size : 0;
            layers.emplace_back(Value::Table{{"digest", "sha256:" + layer.digest.hex()},
                                             {"size", layer.size},
                                             {"new", layer.is_new},
                                             {"holds", layer.comment}});
        }
        const std::string id = "sha256:" + Digest::of(result.oci->config).hex();
        const std::string digest = "sha256:" + Digest::of(result.oci->manifest).hex();
        entry.insert({{"id", id}, {"digest", digest}, {"layers", layers}});
        text += fmt::format("  id      {}\n  digest  {}\n  layers  {}, {} ({} new)\n", id, digest,
                            layers.size(), format_bytes(size), format_bytes(new_size));
    }
    json.emplace_back(std::move(entry));
}

class BuildCommand : public Command {
public:
    std::vector<Argument> arguments() override {
        return {{"MANIFEST", "The manifest (default: ingot.toml)", &manifest_},
                {"-f,--format", "Formats to write instead of the manifest's, as F,F", &formats_},
                {"-o,--output", "The folder for the outputs (default: output/NAME)", &output_},
                {"--compression", "gzip or zstd, instead of the manifest's", &compression_},
                {"--stage", "Build only this stage, and print where its result is", &stage_},
                {"--sign", "Sign the checksums and provenance with this PEM key", &sign_},
                {"--no-test", "Don't run the manifest's tests", &no_test_},
                {"--locked", "Fail if the lock would have to change", &locked_},
                {"--timings", "Show when each phase ran, and for how long", &timings_}};
    }

    int run(Invocation& invocation) override {
        const std::vector<Format> formats = parse_formats(formats_);
        if (!compression_.empty()) parse_compression(compression_);
        attestor_ = Attestor(sign_);
        Builder builder(invocation, manifest_, locked_);
        const Project& project = builder.project();
        const std::vector<const Manifest*> images = invocation.selected(project);
        builder.check(images);
        if (!stage_.empty()) return build_stage(invocation, builder, images);

        Value::Array json;
        std::string text;
        TestReport report(project.name);
        for (const Manifest* image : images) {
            const OutputRequest request{
                .folder = output_folder(project, *image, output_, images.size()),
                .formats = formats.empty() ? image->formats : formats,
                .name = project.name + "-" + image->variant,
                .compression = parse_compression(compression_.empty() ? image->oci.compression
                                                                      : compression_)};
            builder.with_input(*image, [&](const BuildInput& input) {
                const BuildResult built = attestor_.build(project.path, input, request);
                describe(*image, request.folder, built, json, text);
                json.back().table()["findings"] = builder.checks().lint(built.image, input);
                Steps steps(input.tools, input.lock);
                json.back().table()["tests"] =
                    no_test_ ? Value::Array()
                             : report.run(built.image, input, steps, {.reuse_passes = true}, text);
            });
        }
        Value::Table result = {{"images", json}};
        if (timings_) {
            result["timings"] = invocation.timeline().json();
            text += invocation.timeline().text();
        }
        invocation.print(result, text);
        report.require_no_failure(builder.checks());
        return 0;
    }

private:
    int build_stage(Invocation& invocation, Builder& builder,
                    const std::vector<const Manifest*>& images) const {
        Value::Array json;
        std::string text;
        for (const Manifest* image : images) {
            builder.with_stages(*image, [&](Stages& stages) {
                const std::string sha256 = stages.archive(stage_).hex();
                const std::string file = invocation.store().entry(Shelf::downloads, sha256);
                json.emplace_back(Value::Table{{"variant", image->variant},
                                               {"arch", image->arch},
                                               {"stage", stage_},
                                               {"sha256", sha256},
                                               {"file", file}});
                text += file + '\n';
            });
        }
        invocation.print(Value::Table{{"stages", json}}, text);
        return 0;
    }

    std::string stage_;
    std::string manifest_ = "ingot.toml";
    Strings formats_;
    std::string output_;
    std::string compression_;
    std::string sign_;
    Attestor attestor_;
    bool no_test_ = false;
    bool locked_ = false;
    bool timings_ = false;
};

}  // namespace

std::unique_ptr<Command> build_command() {
    return std::make_unique<BuildCommand>();
}

}  // namespace ingot
