#pragma once

#include "base/reporter.hpp"
#include "base/worker_pool.hpp"
#include "fetch/fetcher.hpp"
#include "sandbox/sandbox.hpp"
#include "tree/contents.hpp"

namespace ingot {

/// The machine's means for a build. None of them changes what is built.
struct Toolbox {
    const Contents& contents;
    Sandbox& sandbox;
    WorkerPool& pool;
    Fetcher& fetcher;
    Reporter& reporter;
    const Settings& settings;
};

}  // namespace ingot
