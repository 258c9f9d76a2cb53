#include "emit/layer_packer.hpp"

#include "assemble/package_files.hpp"
#include "emit/layer_diff.hpp"

namespace ingot {
namespace {

/// One thread reads and hashes about as fast as this many compress.
constexpr unsigned compressors_per_reader = 4;

void lay_over(Tree& tree, const Tree& layer) {
    for (const auto& [path, node] : layer) tree.put(path, node);
}

}  // namespace

LayerPacker::LayerPacker(const BuildInput& input, Compression compression)
    : input_(input),
      compression_(compression),
      plan_(plan_layers(input.lock, input.manifest.oci.max_layers)),
      trees_(plan_.size()),
      blobs_(plan_.size()) {
    for (unsigned i = 0; i < input.tools.pool.size(); i += compressors_per_reader) {
        packers_.push_back(std::async(std::launch::async, [this] { pack_planned(); }));
    }
}

LayerPacker::~LayerPacker() {
    stop_.request_stop();
}

void LayerPacker::pack_planned() {
    run_in_background();
    for (std::size_t index = taken_++; index < plan_.size(); index = taken_++) {
        trees_[index] = tree_of(plan_[index]);
        blobs_[index] = pack(trees_[index], plan_[index].comment);
    }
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
    for (std::future<void>& packer : packers_) packer.get();
    Tree planned;
    for (const Tree& layer : trees_) lay_over(planned, layer);
    blobs_.push_back(pack(layer_between(planned, image.installed), "maintainer scripts"));

    const Tree bulk = bulk_layer(image.installed, image.tree, big_enough_for_a_layer);
    blobs_.push_back(pack(bulk, "big overlays"));
    Tree with_bulk;
    if (bulk.size() > 1) lay_over(with_bulk = image.installed, bulk);
    blobs_.push_back(pack(layer_between(bulk.size() > 1 ? with_bulk : image.installed, image.tree),
                          "files and hooks"));
    activity_.reset();

    std::vector<LayerBlob> layers;
    for (const std::optional<LayerBlob>& blob : blobs_) {
        if (blob) layers.push_back(*blob);
    }
    return layers;
}

}  // namespace ingot
