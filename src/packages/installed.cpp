#include <algorithm>

#include "model/lock/lock_file.hpp"
#include "packages/apt/scan.hpp"
#include "packages/conda/scan.hpp"
#include "packages/ecosystem.hpp"
#include "packages/python/scan.hpp"

namespace ingot::packages {
namespace {

void read_os_release(Inventory& inventory, const ImageFiles& files) {
    std::optional<std::string> text = files.read("/etc/os-release");
    if (!text) text = files.read("/usr/lib/os-release");
    std::map<std::string, std::string> values;
    for (std::string line : split_lines(text.value_or(""))) {
        std::erase_if(line, [](char c) { return c == '"' || c == '\'' || c == '\r'; });
        const std::size_t equals = line.find('=');
        if (equals != std::string::npos) values[line.substr(0, equals)] = line.substr(equals + 1);
    }
    if (values["ID"].empty()) return;
    inventory.distribution = values["ID"];
    inventory.release = values["VERSION_ID"];
    inventory.codename = values["VERSION_CODENAME"];
}

void add_locked_facts(Inventory& inventory, const LockedImage& lock) {
    const Inventory locked = inventory_of(lock);
    for (Item& item : inventory.items) {
        const Item* pin = locked.find(item.key);
        if (pin == nullptr) pin = locked.find(item.key.substr(0, item.key.find('@')));
        if (pin == nullptr || pin->version != item.version || !item.installed_by.empty()) continue;
        if (item.kind == Item::Kind::conda && pin->build != item.build) continue;
        if (pin->has_proven_publisher || !item.has_proven_publisher)
            item.publisher = pin->publisher;
        item.has_proven_publisher |= pin->has_proven_publisher;
        item.repo = pin->repo;
        if (item.kind != Item::Kind::conda) item.url = pin->url;
        if (pin->sha256) item.sha256 = pin->sha256;
        item.size = pin->size;
        item.manual = pin->manual;
        // Only the lock knows which extras and markers applied.
        if (item.kind == Item::Kind::python && item.key == pin->key) {
            item.needs = pin->needs;
            std::erase_if(item.needs,
                          [&](const auto& key) { return inventory.find(key) == nullptr; });
        }
    }
    for (Item& item : inventory.items) {
        const Item* owner = inventory.find(item.installed_by);
        if (owner != nullptr && owner->kind == Item::Kind::deb) item.publisher = owner->publisher;
    }
    for (const Item& item : locked.items) {
        if (!item.stage.empty() || !item.is_package()) {
            inventory.items.push_back(item);
        }
    }
    inventory.sort();
    // The image may have become something else since it was built from the lock.
    const bool agrees =
        (inventory.distribution.empty() || inventory.distribution == locked.distribution) &&
        (inventory.codename.empty() || inventory.codename == locked.codename ||
         locked.codename == "sid");
    if (inventory.release.empty() && agrees) {
        inventory.distribution = locked.distribution;
        inventory.release = locked.release;
        inventory.codename = locked.codename;
    }
    if (inventory.arch.empty()) inventory.arch = lock.arch;
    inventory.timestamp = lock.timestamp;
    inventory.lock = lock;
}

}  // namespace

Inventory inventory_of(const ImageFiles& files, const LockedImage* lock) {
    Inventory inventory;
    for (const Ecosystem* ecosystem : ecosystems()) {
        ecosystem->scan(files, inventory);
        inventory.sort();
    }
    read_os_release(inventory, files);

    const std::string carried_path = "/usr/share/ingot/image.lock";
    if (lock != nullptr) {
        add_locked_facts(inventory, *lock);
    } else if (const std::optional<std::string> text = files.read(carried_path)) {
        const Lock carried = parse_lock(*text, "the image's " + carried_path);
        if (!carried.images.empty()) add_locked_facts(inventory, carried.images.front());
    }
    return inventory;
}

std::map<std::string, std::string> owners_of_files(const ImageFiles& files,
                                                   const Inventory& inventory) {
    std::map<std::string, std::string> owners;
    std::map<std::string, std::string> directories;
    const auto own = [&](const std::string& path, const std::string& key) {
        const auto [parent, is_new] = directories.try_emplace(std::string(parent_path(path)));
        if (is_new) parent->second = files.real_directory(parent->first);
        owners.emplace(parent->second + path.substr(parent->first.size()), key);
    };

    // Three lines each: the path, where others' copies go, and the package that keeps the path.
    const Strings lines = split_lines(files.read("/var/lib/dpkg/diversions").value_or(""));
    std::map<std::string, std::size_t> diversions;
    for (std::size_t i = 0; i + 2 < lines.size(); i += 3) diversions[lines[i]] = i;
    for (const Item& item : inventory.items) {
        if (item.kind == Item::Kind::conda && item.stage.empty()) {
            for (const std::string& path : conda_paths(files, item)) own(path, item.key);
        }
        if (item.kind != Item::Kind::deb || !item.stage.empty()) continue;
        for (const std::string& path : listed_paths(files, item)) {
            const auto found = diversions.find(path);
            const bool moved = found != diversions.end() && lines[found->second + 2] != item.name;
            own(moved ? lines[found->second + 1] : path, item.key);
        }
    }
    for (const auto& [key, paths] : recorded_paths(files, inventory)) {
        for (const std::string& path : paths) own(path, key);
    }
    return owners;
}

}  // namespace ingot::packages
