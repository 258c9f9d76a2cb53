#include "oci/layers.hpp"

#include <fcntl.h>

#include <algorithm>

#include "oci/layer_diff.hpp"
#include "store/tree/go_build.hpp"
#include "util/error.hpp"

namespace ingot::oci {
namespace {

/// Binaries and big files make up most of an image but are rarely read, so only their hashes are
/// kept.
constexpr std::size_t max_kept_bytes = std::size_t{8} << 20U;

/// A layer that has been read. It lives as long as any reader of the image's files.
struct ReadLayer {
    LayerStream stream;
    ShippedLayer shipped;
    std::vector<LayerEntry> entries;
    /// The bytes of the small files that are text, and where each starts.
    File kept;
    std::uint64_t kept_size = 0;
    std::map<Digest, std::uint64_t> offsets;
    /// The position in the archive of each other file.
    std::map<Digest, std::size_t> ordinals;
    std::map<Digest, std::string> go_builds;

    void read() {
        const Source source = stream.open();
        Hasher hasher;
        const Source counted = [&](std::span<char> buffer) {
            const std::size_t got = source(buffer);
            if (stream.sha256) hasher.update({buffer.data(), got});
            shipped.size += got;
            return got;
        };
        entries =
            read_layer_entries(counted, stream.name,
                               [this](const ArchiveEntry& /*entry*/, std::size_t position,
                                      const Source& data) { return read_content(position, data); });
        if (!stream.sha256) return;
        copy_stream(counted, [](std::string_view) {});
        shipped.digest = hasher.finish();
        if (shipped.digest != *stream.sha256) {
            throw InputError(stream.name + " does not match its digest", "Get the image again.");
        }
    }

    [[nodiscard]] std::optional<std::string> bytes_of(const Content& content) const {
        std::string text;
        const Sink append = [&](std::string_view piece) { text += piece; };
        if (const auto offset = offsets.find(content.sha256); offset != offsets.end()) {
            kept.read_range(offset->second, content.size, append);
            return text;
        }
        const auto ordinal = ordinals.find(content.sha256);
        if (ordinal == ordinals.end()) return std::nullopt;
        ArchiveReader archive(stream.open(), stream.name);
        for (std::size_t i = 0; i <= ordinal->second; ++i) archive.next();
        archive.read_rest(append);
        return text;
    }

private:
    Content read_content(std::size_t position, const Source& data) {
        Content content;
        Hasher hasher;
        std::string bytes;
        bool keeps = true;
        std::optional<GoBuildScanner> go;
        copy_stream(data, [&](std::string_view piece) {
            if (content.size == 0 &&
                GoBuildScanner::is_go_program(piece.substr(0, GoBuildScanner::start_size)))
                go.emplace();
            if (go) go->add(piece);
            if (content.size == 0) keeps = piece.substr(0, 64).find('\0') == std::string_view::npos;
            content.size += piece.size();
            keeps = keeps && content.size <= max_kept_bytes;
            if (keeps) bytes += piece;
            hasher.update(piece);
        });
        content.sha256 = hasher.finish();
        if (go) go_builds.emplace(content.sha256, go->result());
        if (!keeps) {
            ordinals.emplace(content.sha256, position);
        } else if (offsets.emplace(content.sha256, kept_size).second) {
            kept.write(bytes);
            kept_size += bytes.size();
        }
        return content;
    }
};

}  // namespace

Source source_of_file(const fs::path& path) {
    return [file = std::make_shared<File>(File::open(path))](std::span<char> buffer) {
        return file->read(buffer);
    };
}

StackedLayers stack_layers(const std::vector<LayerStream>& streams, Store& store) {
    const auto layers = std::make_shared<std::vector<ReadLayer>>(streams.size());
    {
        WorkerPool pool(std::max(1U, std::thread::hardware_concurrency()));
        std::vector<std::future<void>> tasks;
        for (std::size_t i = 0; i < streams.size(); ++i) {
            ReadLayer& layer = (*layers)[i];
            layer.stream = streams[i];
            layer.kept = File::open(store.scratch(), O_RDWR | O_CREAT, 0600);
            tasks.push_back(pool.submit(0, [&layer] { layer.read(); }));
        }
        wait_for_all(tasks);
    }
    StackedLayers stacked;
    const auto tree = std::make_shared<Tree>();
    for (ReadLayer& layer : *layers) {
        apply_layer(*tree, layer.entries);
        layer.entries = std::vector<LayerEntry>();
        if (layer.stream.sha256) stacked.layers.push_back(layer.shipped);
    }
    stacked.files = files_with_reader(
        tree,
        [layers](const Content& content) {
            for (const ReadLayer& layer : *layers) {
                if (std::optional<std::string> bytes = layer.bytes_of(content))
                    return std::move(*bytes);
            }
            throw WorkError("no layer holds the file with the SHA-256 " + content.sha256.hex());
        },
        [layers](const Content& content) {
            for (const ReadLayer& layer : *layers) {
                if (layer.go_builds.contains(content.sha256))
                    return layer.go_builds.at(content.sha256);
            }
            return std::string();
        });
    return stacked;
}

}  // namespace ingot::oci
