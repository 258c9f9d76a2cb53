#include "packages/inventory.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/catalog/releases.hpp"
#include "packages/apt/scan.hpp"
#include "packages/ecosystem.hpp"

namespace ingot::packages {
namespace {

std::vector<Item> locked_root_items(const LockedImage& lock) {
    std::vector<Item> items;
    for (const Ecosystem* ecosystem : ecosystems()) {
        std::ranges::move(ecosystem->locked_items(lock), std::back_inserter(items));
    }
    return items;
}

void add_stage_items(std::vector<Item>& items, const LockedImage& stage) {
    Item artifact{.kind = Item::Kind::artifact,
                  .name = stage.stage,
                  .manual = true,
                  .key = "stage:" + stage.stage};
    std::vector<Item> own = locked_root_items(stage);
    if (stage.fetch) {
        own.push_back({.kind = Item::Kind::artifact,
                       .name = stage.stage + "-fetch",
                       .sha256 = stage.fetch->sha256,
                       .size = stage.fetch->size,
                       .manual = true,
                       .key = "fetch:deps"});
    }
    const std::string prefix = artifact.key + '/';
    for (Item& item : own) {
        item.stage = stage.stage;
        item.key.insert(0, prefix);
        for (std::string& need : item.needs) need.insert(0, prefix);
        if (item.manual) artifact.needs.push_back(item.key);
        items.push_back(std::move(item));
    }
    items.push_back(std::move(artifact));
}

}  // namespace

const Item* Inventory::find(std::string_view key) const {
    const auto found = std::partition_point(items.begin(), items.end(),
                                            [&](const Item& item) { return item.key < key; });
    return found != items.end() && found->key == key ? &*found : nullptr;
}

void Inventory::sort() {
    std::sort(items.begin(), items.end(),
              [](const Item& a, const Item& b) { return a.key < b.key; });
}

DistributionRelease release_of_lock(const LockedImage& lock) {
    return known_release(lock.distribution, lock.codename).value_or(DistributionRelease());
}

Inventory inventory_of(const LockedImage& lock) {
    Inventory inventory{.label = lock.label(),
                        .distribution = lock.distribution,
                        .release = release_of_lock(lock).version,
                        .codename = lock.codename,
                        .arch = lock.arch,
                        .timestamp = lock.timestamp,
                        .items = locked_root_items(lock),
                        .lock = lock};
    for (const LockedImage& stage : lock.stages) add_stage_items(inventory.items, stage);
    inventory.sort();
    return inventory;
}

}  // namespace ingot::packages
