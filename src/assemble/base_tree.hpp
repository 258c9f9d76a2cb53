#pragma once

#include "base/worker_pool.hpp"
#include "lock/lock.hpp"
#include "tree/tree.hpp"

namespace ingot {

/// The files of a base image. Each layer is decompressed once per store, from the `downloads`
/// shelf; `fetch_blobs` is called first if any has to be.
Tree base_tree(const LockedBase& base, Store& store, WorkerPool& pool,
               const std::function<void()>& fetch_blobs);

}  // namespace ingot
