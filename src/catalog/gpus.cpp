#include "catalog/gpus.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "catalog/embedded.hpp"

namespace ingot {
namespace {

/// No name is longer, and matching qualifiers takes a time that grows fast with the length.
constexpr std::size_t longest_name = 64;
constexpr std::size_t most_suggestions = 6;

/// The runs of letters and digits, in upper case.
Strings words_of(std::string_view name) {
    std::string text = to_upper(name);
    std::replace_if(
        text.begin(), text.end(), [](unsigned char c) { return std::isalnum(c) == 0; }, ' ');
    return split_words(text);
}

/// "9.0" for "9.0", "sm_90" or "compute_90"; empty for what is none of those forms.
std::string as_capability(std::string_view gpu) {
    std::string text = to_lower(trim(gpu));
    if (glob_match("+([0-9]).[0-9]", text)) return text;
    if (!glob_match("@(sm|compute)?(_)[0-9]+([0-9])", text)) return {};
    text.erase(0, text.find_first_of("0123456789"));
    return text.insert(text.size() - 1, ".");
}

/// Whether `name` is `model` with nothing but qualifiers around it.
bool names_model(const std::string& name, const std::string& model, const std::string& qualifiers) {
    const std::size_t at = name.find(model);
    return at != std::string::npos && glob_match(qualifiers, name.substr(0, at)) &&
           glob_match(qualifiers, name.substr(at + model.size()));
}

/// The models that hold every word that was given, or else those that are spelt much the same.
Strings suggestions(const Strings& words, const Strings& models) {
    Strings found;
    for (const std::string& model : models) {
        const auto holds = [name = to_upper(model)](const std::string& word) {
            return name.find(word) != std::string::npos;
        };
        if (found.size() < most_suggestions && std::all_of(words.begin(), words.end(), holds)) {
            found.push_back(model);
        }
    }
    return found.empty() ? nearest(join(words, " "), models, 3) : found;
}

}  // namespace

std::string gpu_capability(std::string_view gpu, const Origin& origin) {
    const Value data = embedded_toml("data/gpus.toml");
    const Value& capabilities = data.at("capabilities");
    std::string found = as_capability(gpu);
    if (capabilities.find(found) != nullptr) return found;

    const std::string qualifiers = "*(" + join(data.at("qualifiers").strings(), "|") + ")";
    Strings words = words_of(gpu);
    const std::string name = join(words, "");
    Strings models;
    // The longest model wins, since "A100 40GB" could also be read as an A10.
    std::size_t longest = 0;
    for (const auto& [capability, names] : capabilities.table()) {
        for (const std::string& model : names.strings()) {
            models.push_back(model);
            const std::string squeezed = join(words_of(model), "");
            if (squeezed.size() > longest && name.size() <= longest_name &&
                names_model(name, squeezed, qualifiers)) {
                longest = squeezed.size();
                found = capability;
            }
        }
    }
    if (longest > 0) return found;

    std::erase_if(words, [&](const std::string& word) {
        return word.size() <= longest_name && glob_match(qualifiers, word);
    });
    const Strings near = words.empty() || !found.empty() ? Strings() : suggestions(words, models);
    throw InputError(
        origin, fmt::format("`{}` names no one GPU or compute capability that ingot knows", gpu),
        fmt::format("{}`nvidia-smi --query-gpu=compute_cap --format=csv` prints the capability, "
                    "which does as well as a model.",
                    near.empty() ? "" : fmt::format("Did you mean {}? ", join(near, " or "))));
}

}  // namespace ingot
