#pragma once

#include "model/lock/lock.hpp"
#include "model/manifest/parent.hpp"
#include "model/settings.hpp"
#include "net/fetcher.hpp"
#include "store/tree/tree.hpp"
#include "util/reporter.hpp"
#include "util/worker_pool.hpp"

namespace ingot::oci {

/// Resolves a base image's name to its digest, config and layers for one architecture, without
/// fetching any layer. Of several CPU variants it takes the one that runs on the most machines. If
/// `pinned` is given, that index or manifest is used instead of the tag.
LockedBase find_base_image(const Parent& parent, const std::string& arch,
                           const std::optional<Digest>& pinned, const Settings& settings,
                           Reporter& reporter);

/// The config and layers of `image`'s base image; empty if it has none. They have no locations, so
/// use `fetch_base_blobs` to get them.
std::vector<net::Download> base_downloads(const LockedImage& image);

/// Puts a base image's config and layers in the `downloads` bucket. They come from a shared store
/// if possible, and otherwise from the image's own layout or registry.
void fetch_base_blobs(const Parent& parent, const LockedBase& base, const Settings& settings,
                      Store& store, Reporter& reporter);

/// The names of the store's entries that hold `image`'s base image, and the images that are its
/// sources.
Strings entries_of_base(const LockedImage& image);

/// The files of a base image. Each layer is decompressed once per store, from the `downloads`
/// bucket; `fetch_blobs` is called first if any has to be.
Tree base_tree(const LockedBase& base, Store& store, WorkerPool& pool,
               const std::function<void()>& fetch_blobs);

}  // namespace ingot::oci
