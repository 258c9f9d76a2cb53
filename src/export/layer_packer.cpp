#include "export/layer_packer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "build/base_image.hpp"
#include "export/base_layers.hpp"
#include "export/wheel_members.hpp"
#include "model/manifest/manifest.hpp"
#include "oci/layer_diff.hpp"
#include "packages/apt/package_files.hpp"
#include "packages/payloads.hpp"
#include "util/json.hpp"

namespace ingot::exports {
namespace {

/// One thread reads and hashes about as fast as this many compress.
constexpr unsigned compressors_per_reader = 4;
/// What a child adds at most, unless it states a limit.
constexpr std::size_t layers_of_a_child = 20;
/// Docker refuses an image with more.
constexpr std::size_t docker_layer_limit = 125;
/// GHCR and ECR Public refuse a larger layer.
constexpr std::uint64_t registry_layer_bytes = 10'000'000'000;
/// This leaves room for contents that grow when they are compressed.
constexpr std::uint64_t split_layer_bytes = registry_layer_bytes / 100 * 99;

void lay_over(Tree& tree, const Tree& layer) {
    for (const auto& [path, node] : layer) tree.put(path, node);
}

void add_wheels(Tree& tree, const build::Image& image, const Strings& names) {
    for (const packages::InstalledPackage& wheel : image.wheels) {
        if (contains(names, wheel.name)) add_keeping_directories(tree, wheel.files);
    }
}

/// Nothing if no file is worth a layer of its own.
std::optional<std::string> biggest_file(const Tree& tree) {
    const auto& [path, node] = *std::ranges::max_element(
        tree, {}, [](const auto& entry) { return entry.second.content.size; });
    return node.content.size >= big_enough_for_a_layer ? std::optional(path) : std::nullopt;
}

/// Moves files into a tree of their own, which has their folders too.
Tree take_files(Tree& tree, const build::PathSet& paths) {
    Tree taken;
    for (const std::string& path : paths) {
        const Node* node = tree.find(path);
        if (node == nullptr || node->is_directory() || !node->link_group.empty()) continue;
        for (std::size_t end = 0; end != std::string::npos; end = path.find('/', end + 1))
            taken.put(path.substr(0, end), *tree.find(path.substr(0, end)));
        taken.put(path, *node);
        tree.erase(path);
    }
    return taken;
}

build::PathSet initramfs_files(const Tree& tree) {
    build::PathSet paths;
    for (const auto& [path, node] : tree.beneath("/boot")) {
        if (path.starts_with("/boot/initrd.img-")) paths.insert(path);
    }
    return paths;
}

Strings staged_wheel_names(const Manifest& manifest) {
    Strings names;
    if (!manifest.python) return names;
    for (const Requirement& entry : manifest.python->packages) {
        if (entry.file && !entry.file->stage.empty()) names.push_back(entry.name);
    }
    return names;
}

/// The most layers that the whole image may have, split ones included.
std::size_t total_layer_limit(const Manifest& manifest) {
    return manifest.oci.max_layers_stated ? manifest.oci.max_layers : docker_layer_limit;
}

/// How many layers to plan for.
std::size_t own_layer_limit(const Manifest& manifest, std::size_t inherited) {
    const OciSpec& oci = manifest.oci;
    if (!manifest.parent) return oci.max_layers;
    const Parent& parent = *manifest.parent;
    if (inherited >= docker_layer_limit) {
        throw InputError(parent.origin,
                         fmt::format("{} has {} layers, and Docker runs no image with more than {}",
                                     parent.name, inherited, docker_layer_limit),
                         "Use a base with fewer layers, or a format other than oci and docker.");
    }
    if (inherited >= total_layer_limit(manifest)) {
        throw InputError(manifest.document.at("oci").at("max-layers").origin,
                         fmt::format("`oci.max-layers` is {}, but {} has {} already",
                                     oci.max_layers, parent.name, inherited),
                         fmt::format("Raise it to {} or more.", inherited + 1));
    }
    const std::size_t room = total_layer_limit(manifest) - inherited;
    return oci.max_layers_stated ? room : std::min(room, layers_of_a_child);
}

std::string describe_oversized_layer(const Tree& layer, const oci::LayerBlob& blob) {
    const auto& [path, node] = *std::ranges::max_element(
        layer, {}, [](const auto& entry) { return entry.second.content.size; });
    const std::string cause =
        node.content.size > split_layer_bytes
            ? fmt::format("{} alone has {}", path, format_bytes(node.content.size))
            : "the limit on layers leaves no room to split it";
    return fmt::format("the layer `{}` has {}, which GHCR and ECR Public refuse: {}", blob.comment,
                       format_bytes(blob.size), cause);
}

}  // namespace

LayerPacker::LayerPacker(const packages::BuildInput& input, Compression compression)
    : input_(input), compression_(compression) {
    const std::optional<LockedBase>& base = input.lock.base;
    // How many layers a parent manifest has shows only once they are packed.
    if (!base || base->is_image()) plan(base ? base->layers.size() : 0);
}

void LayerPacker::plan(std::size_t inherited) {
    limit_ = own_layer_limit(input_.manifest, inherited);
    is_squashed_ = limit_ <= top_layer_count;
    if (is_squashed_) return;
    plan_ = plan_layers(input_.lock, limit_, staged_wheel_names(input_.manifest));
    for (const PlannedLayer& planned : plan_) layers_.push_back({planned.comment});
    start(false, [this](const PlannedLayer& planned) { return tree_of(planned); });
}

std::vector<oci::LayerBlob> LayerPacker::layers_of_base(const build::Image& base) {
    if (input_.lock.base.value().is_image()) return base_image_layers(input_);
    std::vector<oci::LayerBlob> layers;
    build::with_parent_input(input_, [&](const packages::BuildInput& parent) {
        layers =
            LayerPacker(parent, parse_compression(parent.manifest.oci.compression)).finish(base);
    });
    plan(layers.size());
    return layers;
}

LayerPacker::~LayerPacker() {
    stop_.request_stop();
}

void LayerPacker::start(bool of_wheels, const std::function<Tree(const PlannedLayer&)>& make) {
    taken_ = 0;
    const auto work = [this, of_wheels, make] {
        run_in_background();
        for (std::size_t index = taken_++; index < plan_.size(); index = taken_++) {
            if (plan_[index].wheels.empty() == of_wheels) continue;
            Layer& layer = layers_[index];
            layer.tree = make(plan_[index]);
            // Whether there is room to split a layer shows only at the end.
            if (layer.tree.size() == 1 || oci::may_exceed(layer.tree, split_layer_bytes)) continue;
            layer.blob = pack(layer.tree, layer.comment, plan_[index].wheels);
        }
    };
    // Most of a wheel is compressed already, so its layer is little more than reading and hashing.
    for (unsigned i = 0; i < input_.tools.pool.size();
         i += of_wheels ? 1 : compressors_per_reader) {
        packers_.push_back(std::async(std::launch::async, work));
    }
}

void LayerPacker::wait() {
    wait_for_all(packers_);
    packers_.clear();
}

Tree LayerPacker::tree_of(const PlannedLayer& planned) const {
    using Files = LayerPart::Files;
    Tree tree;
    for (const LayerPart& part : planned.parts) {
        std::vector<Member> members = packages::included_members(
            input_.payloads.get(part.package, stop_.get_token()), input_.manifest.apt.exclude);
        std::erase_if(members, [&](const Member& member) {
            return part.files != Files::all &&
                   is_documentation(member.entry.path) != (part.files == Files::documentation);
        });
        packages::add_members(tree, members, input_.lock.merged_usr);
    }
    return tree;
}

oci::LayerBlob LayerPacker::pack(const Tree& layer, const std::string& comment,
                                 const Strings& wheels) {
    const auto progress = [this](std::uint64_t bytes) {
        std::call_once(announced_, [this] {
            activity_.emplace(input_.tools.reporter, "Compressing layers", 0,
                              Activity::Unit::bytes);
        });
        if (activity_) activity_->advance(bytes);
    };
    oci::LayerBlob blob = oci::pack_layer(layer, compression_, input_.tools, stop_.get_token(),
                                          progress, deflated_in_wheels(wheels, input_));
    blob.comment = comment;
    if (blob.size > registry_layer_bytes) {
        input_.tools.reporter.warn(describe_oversized_layer(layer, blob));
    }
    return blob;
}

void LayerPacker::add_top_layers(const build::Image& image) {
    Tree planned = image.base ? image.base->tree : Tree();
    if (is_squashed_) {
        layers_.push_back({"packages, files and hooks", oci::layer_between(planned, image.tree)});
        return;
    }
    for (const Layer& layer : layers_) lay_over(planned, layer.tree);
    // Wheels go in as their layers have them, so that they leave no trace in the scripts' layer.
    Tree stack = image.installed;
    for (const packages::InstalledPackage& wheel : image.wheels)
        add_keeping_directories(stack, wheel.files);
    for (const PlannedLayer& layer : plan_) add_wheels(stack, image, layer.wheels);
    layers_.push_back({"maintainer scripts", oci::layer_between(planned, stack)});

    Tree bulk = oci::bulk_layer(stack, image.tree, big_enough_for_a_layer);
    if (bulk.size() > 1) lay_over(stack, bulk);
    Layer top{"files and hooks", oci::layer_between(stack, image.tree)};
    std::erase_if(layers_, [](const Layer& layer) { return layer.tree.size() == 1; });
    // These go above the top layer, whose whiteouts could hide them.
    std::vector<Layer> above;
    const auto has_room = [&] { return layers_.size() + above.size() + 2 < limit_; };
    for (const auto& [comment, paths] :
         {std::pair("application", image.late), std::pair("hooks", image.hooked),
          std::pair("initramfs", initramfs_files(image.tree))}) {
        Tree taken = has_room() ? take_files(top.tree, paths) : Tree();
        if (taken.size() > 1) above.insert(above.begin(), {comment, std::move(taken)});
    }
    while (has_room()) {
        const std::optional<std::string> path = biggest_file(bulk);
        if (!path || !bulk.find(*path)->link_group.empty()) break;
        layers_.push_back({"the file " + valid_utf8(*path), take_files(bulk, {*path})});
    }
    if (std::ranges::any_of(bulk, [](const auto& entry) { return !entry.second.is_directory(); }))
        layers_.push_back({"big overlays", std::move(bulk)});
    layers_.push_back(std::move(top));
    std::ranges::move(above, std::back_inserter(layers_));
}

void LayerPacker::pack_rest(std::size_t spare, std::vector<oci::LayerBlob>& blobs) {
    for (const Layer& layer : layers_) {
        std::vector<Tree> pieces;
        if (!layer.blob && oci::may_exceed(layer.tree, split_layer_bytes)) {
            pieces = oci::split_layer(layer.tree, split_layer_bytes);
        }
        if (pieces.size() < 2 || pieces.size() - 1 > spare) {
            blobs.push_back(layer.blob ? *layer.blob : pack(layer.tree, layer.comment));
            continue;
        }
        spare -= pieces.size() - 1;
        for (std::size_t i = 0; i < pieces.size(); ++i) {
            blobs.push_back(pack(pieces[i], fmt::format("{}, part {}", layer.comment, i + 1)));
        }
    }
}

std::vector<oci::LayerBlob> LayerPacker::finish(const build::Image& image) {
    oci::require_no_whiteout_names(image.tree);
    std::vector<oci::LayerBlob> layers;
    if (image.base) layers = layers_of_base(*image.base);
    wait();
    start(true, [&](const PlannedLayer& planned) {
        Tree tree;
        add_wheels(tree, image, planned.wheels);
        return tree;
    });
    wait();

    add_top_layers(image);
    std::erase_if(layers_, [](const Layer& layer) { return layer.tree.size() == 1; });
    pack_rest(total_layer_limit(input_.manifest) - layers.size() - layers_.size(), layers);
    activity_.reset();
    return layers;
}

}  // namespace ingot::exports
