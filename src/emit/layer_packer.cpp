#include "emit/layer_packer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "assemble/base_image.hpp"
#include "assemble/package_files.hpp"
#include "emit/base_layers.hpp"
#include "emit/layer_diff.hpp"

namespace ingot {
namespace {

/// One thread reads and hashes about as fast as this many compress.
constexpr unsigned compressors_per_reader = 4;
/// What a child adds at most, unless it states a limit. Runtimes stop at about 125 in all.
constexpr std::size_t layers_of_a_child = 20;

void lay_over(Tree& tree, const Tree& layer) {
    for (const auto& [path, node] : layer) tree.put(path, node);
}

/// Adds wheels' files to a tree whose own directories stay as they are.
void add_wheel(Tree& tree, const InstalledWheel& wheel) {
    for (const auto& [path, node] : wheel.files) {
        if (!node.is_directory() || tree.find(path) == nullptr) tree.put(path, node);
    }
}

void add_wheels(Tree& tree, const Image& image, const Strings& names) {
    for (const InstalledWheel& wheel : image.wheels) {
        if (std::ranges::count(names, wheel.name) > 0) add_wheel(tree, wheel);
    }
}

Strings staged_wheel_names(const Manifest& manifest) {
    Strings names;
    if (!manifest.python) return names;
    for (const Requirement& entry : manifest.python->packages) {
        if (entry.file && !entry.file->stage.empty()) names.push_back(entry.name);
    }
    return names;
}

std::size_t own_layer_limit(const Manifest& manifest, std::size_t inherited) {
    const OciSpec& oci = manifest.oci;
    if (!manifest.parent) return oci.max_layers;
    if (!oci.max_layers_stated) return layers_of_a_child;
    const std::size_t least = inherited + top_layer_count + 1;
    if (oci.max_layers >= least) return oci.max_layers - inherited;
    throw InputError(manifest.document.at("oci").at("max-layers").origin,
                     fmt::format("`oci.max-layers` is {}, but {} has {} already", oci.max_layers,
                                 manifest.parent->name, inherited),
                     fmt::format("Raise it to {} or more.", least));
}

}  // namespace

LayerPacker::LayerPacker(const BuildInput& input, Compression compression)
    : input_(input), compression_(compression) {
    const std::optional<LockedBase>& base = input.lock.base;
    // How many layers a parent manifest has shows only once they are packed.
    if (!base || base->is_image()) plan(base ? base->layers.size() : 0);
}

void LayerPacker::plan(std::size_t inherited) {
    plan_ = plan_layers(input_.lock, own_layer_limit(input_.manifest, inherited),
                        staged_wheel_names(input_.manifest));
    trees_.resize(plan_.size());
    blobs_.resize(plan_.size());
    start(false, [this](const PlannedLayer& planned) { return tree_of(planned); });
}

std::vector<LayerBlob> LayerPacker::layers_of_base(const Image& base) {
    if (input_.lock.base.value().is_image()) return base_image_layers(input_);
    std::vector<LayerBlob> layers;
    with_parent_input(input_, [&](const BuildInput& parent) {
        const bool is_zstd = parent.manifest.oci.compression == "zstd";
        layers = LayerPacker(parent, is_zstd ? Compression::zstd : Compression::gzip).finish(base);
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
            trees_[index] = make(plan_[index]);
            blobs_[index] = pack(trees_[index], plan_[index].comment);
        }
    };
    for (unsigned i = 0; i < input_.tools.pool.size(); i += compressors_per_reader) {
        packers_.push_back(std::async(std::launch::async, work));
    }
}

void LayerPacker::wait() {
    // None may still be reading the image when a failure unwinds it.
    for (const std::future<void>& packer : packers_) packer.wait();
    for (std::future<void>& packer : packers_) packer.get();
    packers_.clear();
}

Tree LayerPacker::tree_of(const PlannedLayer& planned) const {
    using Files = LayerPart::Files;
    Tree tree;
    for (const LayerPart& part : planned.parts) {
        std::vector<Member> members = included_members(
            input_.payloads.get(part.package, stop_.get_token()), input_.manifest.apt.exclude);
        std::erase_if(members, [&](const Member& member) {
            return part.files != Files::all &&
                   is_documentation(member.entry.path) != (part.files == Files::documentation);
        });
        add_members(tree, members, input_.lock.merged_usr);
    }
    return tree;
}

std::optional<LayerBlob> LayerPacker::pack(const Tree& layer, const std::string& comment) {
    if (layer.size() == 1) return std::nullopt;
    const auto progress = [this](std::uint64_t bytes) {
        std::call_once(announced_, [this] {
            activity_.emplace(input_.tools.reporter, "Compressing layers", 0,
                              Activity::Unit::bytes);
        });
        if (activity_) activity_->advance(bytes);
    };
    LayerBlob blob = pack_layer(layer, compression_, input_.tools, stop_.get_token(), progress);
    blob.comment = comment;
    return blob;
}

std::vector<LayerBlob> LayerPacker::finish(const Image& image) {
    require_no_whiteout_names(image.tree);
    std::vector<LayerBlob> layers;
    if (image.base) layers = layers_of_base(*image.base);
    wait();
    start(true, [&](const PlannedLayer& planned) {
        Tree tree;
        add_wheels(tree, image, planned.wheels);
        return tree;
    });
    wait();

    Tree planned = image.base ? image.base->tree : Tree();
    for (const Tree& layer : trees_) lay_over(planned, layer);
    // Wheels go in as their layers have them, so that they leave no trace in the scripts' layer.
    Tree stack = image.installed;
    for (const InstalledWheel& wheel : image.wheels) add_wheel(stack, wheel);
    for (const PlannedLayer& layer : plan_) add_wheels(stack, image, layer.wheels);
    blobs_.push_back(pack(layer_between(planned, stack), "maintainer scripts"));

    const Tree bulk = bulk_layer(stack, image.tree, big_enough_for_a_layer);
    blobs_.push_back(pack(bulk, "big overlays"));
    if (bulk.size() > 1) lay_over(stack, bulk);
    blobs_.push_back(pack(layer_between(stack, image.tree), "files and hooks"));
    activity_.reset();

    for (const std::optional<LayerBlob>& blob : blobs_) {
        if (blob) layers.push_back(*blob);
    }
    return layers;
}

}  // namespace ingot
