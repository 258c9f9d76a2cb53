#include "emit/layer_packer.hpp"

#include <algorithm>

#include "assemble/package_files.hpp"
#include "emit/layer_diff.hpp"

namespace ingot {
namespace {

/// One thread reads and hashes about as fast as this many compress.
constexpr unsigned compressors_per_reader = 4;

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

}  // namespace

LayerPacker::LayerPacker(const BuildInput& input, Compression compression)
    : input_(input),
      compression_(compression),
      plan_(plan_layers(input.lock, input.manifest.oci.max_layers,
                        staged_wheel_names(input.manifest))),
      trees_(plan_.size()),
      blobs_(plan_.size()) {
    start(false, [this](const PlannedLayer& planned) { return tree_of(planned); });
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
    wait();
    start(true, [&](const PlannedLayer& planned) {
        Tree tree;
        add_wheels(tree, image, planned.wheels);
        return tree;
    });
    wait();

    Tree planned;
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

    std::vector<LayerBlob> layers;
    for (const std::optional<LayerBlob>& blob : blobs_) {
        if (blob) layers.push_back(*blob);
    }
    return layers;
}

}  // namespace ingot
