#include "emit/layer_blob.hpp"

#include <limits>

#include "emit/tree_archiver.hpp"

namespace ingot {
namespace {

/// After every package's decompression, which dpkg waits for.
constexpr std::size_t compression_rank = std::numeric_limits<std::size_t>::max();

std::optional<LayerBlob> find_blob(const Store& store, const std::string& key) {
    const std::optional<fs::path> entry = store.find(Shelf::layers, key);
    const std::optional<std::string> bytes = entry ? read_sealed(*entry) : std::nullopt;
    if (!bytes) return std::nullopt;
    Decoder in(*bytes);
    LayerBlob blob{in.digest(), in.number(), in.digest()};
    const std::optional<fs::path> file = store.find(Shelf::blobs, blob.digest.hex());
    if (!file || fs::file_size(*file) != blob.size) return std::nullopt;
    return blob;
}

}  // namespace

LayerBlob pack_layer(const Tree& layer, Compression compression, const Toolbox& tools,
                     const std::stop_token& stop,
                     const std::function<void(std::uint64_t)>& progress) {
    Store& store = tools.contents.store();
    CacheKey key("layer");
    key.add("tree", layer.digest().bytes()).add("compressor", compressor_name(compression));
    if (std::optional<LayerBlob> found = find_blob(store, key.digest().hex())) return *found;

    const fs::path draft = store.scratch();
    // Read-only, because outputs are hard links to it.
    const File file = File::create(draft, 0444);
    Hasher plain;
    Hasher packed;
    ParallelCompressor compressor(compression, tools.pool, compression_rank,
                                  [&](std::string_view bytes) {
                                      packed.update(bytes);
                                      file.write(bytes);
                                  });
    TreeArchiver archiver(tools.contents, [&](std::string_view bytes) {
        if (stop.stop_requested()) throw WorkError("the build was stopped");
        plain.update(bytes);
        compressor.write(bytes);
        progress(bytes.size());
    });
    for (const auto& [path, node] : layer.beneath("")) archiver.add(path.substr(1), node);
    archiver.finish();
    compressor.finish();

    LayerBlob blob{packed.finish(), file.size(), plain.finish(), true};
    store.publish(draft, Shelf::blobs, blob.digest.hex());
    store.put(Shelf::layers, key.digest().hex(),
              Encoder().digest(blob.digest).number(blob.size).digest(blob.diff_id).sealed());
    return blob;
}

}  // namespace ingot
