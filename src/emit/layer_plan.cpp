#include "emit/layer_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "tree/image_path.hpp"

namespace ingot {
namespace {

using Files = LayerPart::Files;

/// How the layers beneath the top ones are shared out. It depends on the limit alone, so that no
/// package moves because others come or go.
struct Budget {
    explicit Budget(std::size_t max_layers)
        : groups(std::max<std::size_t>(1, (max_layers - top_layer_count) / 3)),
          added(std::min<std::size_t>(2, (max_layers - top_layer_count) / 8)),
          big(max_layers - top_layer_count - groups - added) {}

    std::size_t groups;
    std::size_t added;
    std::size_t big;
};

/// Some vendors' indexes give no installed size.
std::uint64_t weight(const LockedPackage& package) {
    return std::max(package.installed_size, package.size);
}

std::vector<const LockedPackage*> biggest(const LockedImage& image, std::size_t most) {
    std::vector<const LockedPackage*> big;
    for (const LockedPackage& package : image.packages) {
        if (weight(package) >= big_enough_for_a_layer) big.push_back(&package);
    }
    std::stable_sort(big.begin(), big.end(),
                     [](const auto* a, const auto* b) { return weight(*a) > weight(*b); });
    big.resize(std::min(big.size(), most));
    return big;
}

/// Binaries of one source are upgraded together, so they share a group.
std::size_t group_of(const LockedPackage& package, std::size_t groups) {
    return static_cast<unsigned char>(Digest::of(package.source).bytes().front()) % groups;
}

}  // namespace

std::vector<PlannedLayer> plan_layers(const LockedImage& image, std::size_t max_layers) {
    const Budget budget(max_layers);
    std::vector<PlannedLayer> layers;
    std::set<std::string> alone;
    for (const LockedPackage* package : biggest(image, budget.big)) {
        layers.push_back({fmt::format("{} {}", package->name, package->version),
                          {{package->name, Files::all_but_documentation}}});
        alone.insert(package->name);
    }

    const std::size_t first_group = layers.size();
    for (std::size_t i = 0; i < budget.groups + budget.added; ++i) {
        layers.push_back({i < budget.groups ? "small packages" : "added packages"});
    }
    std::map<std::string, std::size_t> added_to;
    std::size_t added_waves = 0;
    for (const Wave& wave : image.waves) {
        if (!wave.added || budget.added == 0) continue;
        const std::size_t slot = budget.groups + std::min(added_waves++, budget.added - 1);
        for (const std::string& name : wave.packages()) added_to.emplace(name, slot);
    }
    for (const LockedPackage& package : image.packages) {
        const auto added = added_to.find(package.name);
        const std::size_t slot =
            added == added_to.end() ? group_of(package, budget.groups) : added->second;
        layers[first_group + slot].parts.push_back(
            {package.name, alone.contains(package.name) ? Files::documentation : Files::all});
    }
    std::erase_if(layers, [](const PlannedLayer& layer) { return layer.parts.empty(); });
    return layers;
}

bool is_documentation(std::string_view path) {
    constexpr std::array folders = {"/usr/share/doc", "/usr/share/info", "/usr/share/lintian",
                                    "/usr/share/locale", "/usr/share/man"};
    return std::any_of(folders.begin(), folders.end(), [&](const char* folder) {
        return path == folder || is_beneath(path, folder);
    });
}

}  // namespace ingot
