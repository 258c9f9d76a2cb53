#include "export/oci_image.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "export/base_layers.hpp"
#include "model/manifest/manifest.hpp"
#include "model/manifest/parent.hpp"
#include "oci/chunk_table.hpp"
#include "oci/layout.hpp"
#include "util/json.hpp"

namespace ingot::exports {
namespace {

using Table = Value::Table;
using Array = Value::Array;

Table as_keys(const Strings& names) {
    Table keys;
    for (const std::string& name : names) keys.emplace(name, Table());
    return keys;
}

/// A parent's layers need not be compressed as the child's are.
const char* kind_of_layer(const oci::LayerBlob& layer, const Store& store) {
    std::array<char, 4> head{};
    const std::string_view magic(
        head.data(), File::open(store.entry(Bucket::blobs, layer.digest.hex())).read(head));
    if (magic.starts_with("\x1f\x8b")) return "layer.v1.tar+gzip";
    return magic == "\x28\xb5\x2f\xfd" ? "layer.v1.tar+zstd" : "layer.v1.tar";
}

Table runtime_config(const Manifest& manifest, const build::Image& image) {
    const OciSpec& oci = manifest.oci;
    Table config = unmapped_runtime_config(bottom_runtime(manifest));
    Value::Array& env = config.try_emplace("Env", Array()).first->second.array();
    for (const std::string& line : sandbox::assignments(image.environment)) env.emplace_back(line);
    if (oci.entrypoint) config["Entrypoint"] = *oci.entrypoint;
    if (oci.cmd || !oci.entrypoint) config["Cmd"] = oci.cmd.value_or(Strings{"bash"});
    if (!image.user.empty()) config["User"] = image.user;
    if (!oci.workdir.empty()) config["WorkingDir"] = oci.workdir;
    if (!oci.ports.empty()) config["ExposedPorts"] = as_keys(oci.ports);
    if (!oci.volumes.empty()) config["Volumes"] = as_keys(oci.volumes);
    if (!oci.stop_signal.empty()) config["StopSignal"] = oci.stop_signal;
    if (!oci.healthcheck.empty()) config["Healthcheck"] = oci.healthcheck;
    if (!oci.labels.empty()) config["Labels"] = Table(oci.labels.begin(), oci.labels.end());
    return config;
}

/// containerd wants a name with its registry.
std::string qualified(const std::string& tag) {
    const std::size_t slash = tag.find('/');
    if (slash == std::string::npos) return "docker.io/library/" + tag;
    return glob_match("@(localhost|*[.:]*)", tag.substr(0, slash)) ? tag : "docker.io/" + tag;
}

}  // namespace

OciImage describe_image(const packages::BuildInput& input, const build::Image& image,
                        std::vector<oci::LayerBlob> layers, Compression compression) {
    const std::string created = format_time(input.lock.timestamp);
    const char* layer_kind =
        compression == Compression::gzip ? "layer.v1.tar+gzip" : "layer.v1.tar+zstd";
    Array diff_ids;
    auto [foreign_layers, history, cpu_variant] =
        layers.empty() ? BottomImage() : bottom_image(input);
    Array descriptors;
    for (const oci::LayerBlob& layer : layers) {
        if (diff_ids.size() >= foreign_layers) {
            history.emplace_back(
                Table{{"created", created}, {"created_by", "ingot: " + layer.comment}});
        }
        diff_ids.emplace_back(oci_digest(layer.diff_id));
        const char* kind =
            input.lock.base ? kind_of_layer(layer, input.tools.contents.store()) : layer_kind;
        Table entry = oci::Descriptor{fmt::format("application/vnd.oci.image.{}", kind),
                                      layer.digest, layer.size}
                          .json()
                          .table();
        if (std::string_view(kind).ends_with("zstd")) {
            const Table annotations = oci::chunk_annotations(
                File::open(input.tools.contents.store().entry(Bucket::blobs, layer.digest.hex())));
            if (!annotations.empty()) entry["annotations"] = annotations;
        }
        descriptors.emplace_back(std::move(entry));
    }
    Table platform = {{"architecture", input.lock.arch == "ppc64el" ? "ppc64le" : input.lock.arch},
                      {"os", "linux"}};
    if (!cpu_variant.empty()) platform["variant"] = cpu_variant;
    Table config = {{"created", created},
                    {"config", runtime_config(input.manifest, image)},
                    {"rootfs", Table{{"type", "layers"}, {"diff_ids", diff_ids}}},
                    {"history", history}};
    config.insert(platform.begin(), platform.end());

    OciImage oci{.layers = std::move(layers), .config = to_json(config), .platform = platform};
    oci.manifest =
        to_json(Table{{"schemaVersion", 2},
                      {"mediaType", oci::oci_manifest_type},
                      {"config", oci::Descriptor::of(oci::oci_config_type, oci.config).json()},
                      {"layers", descriptors}});
    return oci;
}

std::vector<LayoutFile> layout_files(const OciImage& image, const std::string& docker_name) {
    std::map<std::string, LayoutFile> files;
    const auto add = [&](const std::string& path, const std::string& text) {
        files[path] = {path, Digest::of(text), text};
    };
    Strings layer_paths;
    for (const oci::LayerBlob& layer : image.layers) {
        layer_paths.push_back(oci::layout_blob_path(layer.digest));
        files[layer_paths.back()] = {layer_paths.back(), layer.digest};
    }
    const std::string config_path = oci::layout_blob_path(Digest::of(image.config));
    add(config_path, image.config);
    add(oci::layout_blob_path(Digest::of(image.manifest)), image.manifest);
    add("oci-layout", to_json(Table{{"imageLayoutVersion", "1.0.0"}}));

    oci::Descriptor entry = oci::Descriptor::of(oci::oci_manifest_type, image.manifest);
    entry.platform = image.platform.table();
    entry.annotations[oci::oci_tag_annotation] = "latest";
    if (!docker_name.empty()) {
        const std::string tag =
            docker_name + (glob_match("*:+([!/])", docker_name) ? "" : ":latest");
        // containerd reads the name from this annotation, and podman from the standard one.
        entry.annotations["io.containerd.image.name"] = qualified(tag);
        add("manifest.json",
            to_json(Array{Table{
                {"Config", config_path}, {"RepoTags", Strings{tag}}, {"Layers", layer_paths}}}));
    }
    add("index.json", oci::render_index({entry}).text);

    std::vector<LayoutFile> sorted;
    sorted.reserve(files.size());
    for (auto& [path, file] : files) sorted.push_back(std::move(file));
    return sorted;
}

}  // namespace ingot::exports
