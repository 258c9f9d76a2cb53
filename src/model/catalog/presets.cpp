#include "model/catalog/presets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "model/catalog/embedded.hpp"

namespace ingot::inline model {
namespace {

constexpr const char* presets_file = "data/presets.toml";
constexpr std::string_view ppa_prefix = "ppa:";
constexpr std::string_view any_doca = "nvidia-doca:VERSION";
constexpr std::string_view any_ppa = "ppa:OWNER/NAME";

/// Empty for any other preset.
std::string doca_version(const std::string& name) {
    return glob_match("nvidia-doca:+([a-z0-9.-])", name) ? name.substr(name.find(':') + 1) : "";
}

/// Accepts every form of a PPA's name that add-apt-repository does.
std::string ppa_name(const std::string& name, const Origin& origin) {
    std::string_view path = trim(std::string_view(name).substr(ppa_prefix.size()));
    if (path.starts_with('~')) path.remove_prefix(1);
    if (path.ends_with('/')) path.remove_suffix(1);
    Strings parts = split(path, '/');
    if (parts.size() == 1) parts.emplace_back("ppa");
    if (parts.size() == 3 && parts[1] == "ubuntu") parts.erase(parts.begin() + 1);
    const auto is_name = [](const std::string& part) {
        return glob_match("[a-z0-9]*([a-z0-9.+-])", part);
    };
    if (parts.size() != 2 || !std::ranges::all_of(parts, is_name)) {
        throw InputError(origin, fmt::format("`{}` is not the name of a PPA", name),
                         "Write it like \"ppa:graphics-drivers/ppa\".");
    }
    return std::string(ppa_prefix) + join(parts, "/");
}

bool fits(const Value& row, std::string_view key, const std::string& value) {
    const Value* globs = row.find(key);
    return globs == nullptr || std::ranges::any_of(globs->array(), [&](const Value& glob) {
               return glob_match(glob.string(), value);
           });
}

/// Such as "ubuntu:16.04, debian:11 on amd64; debian:12 on amd64, arm64".
std::string describe_rows(const Value& preset) {
    Strings rows;
    for (const Value& row : preset.at("rows").array()) {
        const Value* bases = row.find("bases");
        std::string text = bases != nullptr ? join(bases->strings(), ", ") : "any base";
        if (const Value* arch = row.find("arch")) text += " on " + join(arch->strings(), " and ");
        if (rows.empty() || rows.back() != text) rows.push_back(text);
    }
    return join(rows, "; ");
}

Preset expand(const Value& preset, const Value& row,
              const std::map<std::string, std::string>& placeholders) {
    const auto text = [&](std::string_view key) {
        std::string result = row.text_or(key, preset.text_or(key));
        for (const auto& entry : placeholders) {
            result = replace_all(result, entry.first, entry.second);
        }
        return result;
    };
    const std::string key = text("key");

    return {.url = text("apt"),
            .suite = text("suite"),
            .component = text("component"),
            .key_url = key.find("://") != std::string::npos ? key : text("apt") + "/" + key,
            .fingerprint = text("fingerprint"),
            .preferred = preset.flag_or("preferred", false),
            .snapshot_url = text("snapshot")};
}

}  // namespace

std::string preset_name(std::string_view name, const Origin& origin) {
    std::string wanted = to_lower(trim(name));
    if (wanted.starts_with(ppa_prefix)) return ppa_name(wanted, origin);
    const Value presets = embedded_toml(presets_file);
    if (presets.find(wanted) != nullptr || !doca_version(wanted).empty()) return wanted;

    throw InputError(origin, fmt::format("unknown preset `{}`", name),
                     use_one_of(keys_of(presets.table())));
}

Preset find_preset(const std::string& name, const DistributionRelease& base,
                   const std::string& arch, const Origin& origin) {
    const Value presets = embedded_toml(presets_file);
    const std::string ppa = name.starts_with(ppa_prefix) ? name.substr(ppa_prefix.size()) : "";
    const std::string version = doca_version(name);
    const Value& preset = presets.at(!ppa.empty()      ? any_ppa
                                     : version.empty() ? std::string_view(name)
                                                       : any_doca);
    const Value* arch_names = preset.find("arch-names");
    for (const Value& row : preset.at("rows").array()) {
        if (!fits(row, "bases", base.name()) || !fits(row, "arch", arch)) continue;
        if (row.text_or("ppa", ppa) != ppa) continue;
        return expand(preset, row,
                      {{"{distro}", nvidia_folder(base)},
                       {"{codename}", base.codename},
                       {"{release}", base.distribution + base.version},
                       {"{version}", version},
                       {"{arch}", arch_names != nullptr ? arch_names->at(arch).string() : arch},
                       {"{owner}", ppa.substr(0, ppa.find('/'))},
                       {"{name}", ppa.substr(ppa.find('/') + 1)}});
    }
    throw InputError(
        origin, fmt::format("preset `{}` has nothing for {} on {}", name, base.name(), arch),
        fmt::format("It has {}. To use another release's packages anyway, write the repository "
                    "out with `apt`, `key` and `foreign = true`.",
                    describe_rows(preset)));
}

std::string nvidia_folder(const DistributionRelease& release) {
    return release.distribution + replace_all(release.version, ".", "");
}

std::string redist_index_url(const std::string& product, const std::string& version) {
    const std::string pattern = embedded_toml("data/redist.toml").at("index").string();
    return replace_all(replace_all(pattern, "{product}", product), "{version}", version);
}

std::string redist_platform(const std::string& arch) {
    return embedded_toml("data/redist.toml").at("platforms").at(arch).string();
}

}  // namespace ingot::inline model
