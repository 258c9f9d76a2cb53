#include "assemble/payloads.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "fetch/locked_downloads.hpp"
#include "store/supplied.hpp"

namespace ingot {
namespace {

Unpacked provided_package(const LockedImage& image) {
    const std::string control = fmt::format(
        "Package: {}\nVersion: 1\nArchitecture: all\nMaintainer: ingot\nProvides: {}\n"
        "Description: stands in for what the runtime supplies\n",
        provided_package_name, join(image.provided, ", "));
    return {.members = {{{.type = ArchiveEntry::Type::directory, .mode = 0755}}},
            .control = {{"control", 0644, image.timestamp, control},
                        {"md5sums", 0644, image.timestamp, ""}}};
}

std::vector<const LockedPackage*> in_working_order(const LockedImage& image) {
    std::vector<const LockedPackage*> packages;
    for (const Wave& wave : image.waves) {
        const auto start = static_cast<std::ptrdiff_t>(packages.size());
        for (const std::string& name : wave.packages()) {
            if (const LockedPackage* package = image.find_package(name))
                packages.push_back(package);
        }
        std::stable_sort(packages.begin() + start, packages.end(),
                         [](const auto* a, const auto* b) { return a->size > b->size; });
    }
    return packages;
}

void require_supplied_sources(const Manifest& manifest, const LockedImage& lock, Store& store) {
    for (const auto& [name, spec] : manifest.sources) {
        const Digest& sha256 = lock.find_source(name)->sha256;
        if (!spec.manual.empty() && !offer_supplied(store, sha256)) {
            throw_not_supplied(spec.origin, spec.manual, spec.help, sha256);
        }
    }
}

}  // namespace

Payloads::Payloads(const Manifest& manifest, const LockedImage& image, const Toolbox& tools)
    : image_(image), tools_(tools) {
    require_supplied_sources(manifest, image, tools.contents.store());
    if (!image.provided.empty()) ready_.emplace(provided_package_name, provided_package(image));
    gatherer_ = std::jthread([this](const std::stop_token& stop) {
        try {
            gather(stop);
        } catch (...) {
            fail(std::current_exception());
        }
    });
}

const Unpacked& Payloads::get(const std::string& name, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    if (!changed_.wait(lock, stop, [&] { return failure_ || ready_.contains(name); })) {
        throw WorkError("the build was stopped");
    }
    if (failure_) std::rethrow_exception(failure_);
    return ready_.at(name);
}

void Payloads::gather(const std::stop_token& stop) {
    std::vector<const LockedPackage*> missing;
    for (const LockedPackage* package : in_working_order(image_)) {
        if (auto found = find_unpacked(tools_.contents.store(), package->sha256)) {
            deliver(package->name, [&] { return std::move(*found); });
        } else {
            missing.push_back(package);
        }
    }
    if (!missing.empty()) fetch(missing, stop);
}

void Payloads::fetch(const std::vector<const LockedPackage*>& packages,
                     const std::stop_token& stop) {
    run_in_background();
    std::vector<Download> downloads;
    std::uint64_t total = 0;
    for (const LockedPackage* package : packages) {
        downloads.push_back(package_download(image_, *package));
        total += package->size;
    }
    const Activity activity(tools_.reporter, "Decompressing", total, Activity::Unit::bytes);
    const auto unpack = [&](std::size_t index, const Fetched& deb) {
        if (stop.stop_requested()) return;
        deliver(packages[index]->name, [&] {
            return unpack_deb(tools_.contents.store(),
                              {deb.path, deb.sha256, downloads[index].name, tools_.pool.size(),
                               stop, [&](std::uint64_t bytes) { activity.advance(bytes); }});
        });
    };

    std::vector<std::future<void>> tasks(packages.size());
    try {
        const auto arrived = [&](std::size_t index, const Fetched& deb) {
            tasks[index] = tools_.pool.submit(index, [&unpack, index, deb] { unpack(index, deb); });
        };
        tools_.fetcher.fetch_all(downloads, arrived, stop);
    } catch (...) {
        fail(std::current_exception());
    }
    for (const std::future<void>& task : tasks) {
        if (task.valid()) task.wait();
    }
}

void Payloads::deliver(const std::string& name, const std::function<Unpacked()>& make) {
    try {
        Unpacked package = make();
        const std::scoped_lock lock(mutex_);
        ready_.emplace(name, std::move(package));
        changed_.notify_all();
    } catch (...) {
        fail(std::current_exception());
    }
}

void Payloads::fail(std::exception_ptr failure) {
    const std::scoped_lock lock(mutex_);
    if (!failure_) failure_ = std::move(failure);
    changed_.notify_all();
}

}  // namespace ingot
