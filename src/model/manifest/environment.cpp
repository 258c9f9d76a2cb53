#include "model/manifest/environment.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <functional>

namespace ingot::inline model {
namespace {

/// `$NAME` or `${...}`, with the backslash that makes it literal.
const RE2 reference_pattern(R"((\\?)(\$(?:[A-Za-z_]\w*|\{[^}]*\}?)))");

/// The dynamic loader replaces these itself.
constexpr std::array loader_tokens = {"ORIGIN", "LIB", "PLATFORM"};

/// Gives the variables of one table their values, each after those that it refers to.
class Expander {
public:
    Expander(Environment& env, const Value::Table& written, Variables outer)
        : env_(env), written_(written), outer_(std::move(outer)) {}

    void run() {
        for (const auto& entry : env_) expand(entry.first);
    }

private:
    void expand(const std::string& name) {
        if (contains(done_, name)) return;
        open_.push_back(name);
        EnvSpec& spec = env_.at(name);
        if (spec.value) spec.value = expanded(*spec.value);
        for (Strings* elements : {&spec.prepend, &spec.append}) {
            for (std::string& element : *elements) element = expanded(element);
        }
        open_.pop_back();
        done_.push_back(name);
    }

    std::string expanded(const std::string& text) {
        std::string result;
        re2::StringPiece rest(text), escape, reference;
        while (RE2::PartialMatch(rest, reference_pattern, &escape, &reference)) {
            result.append(rest.data(), escape.data());
            result += escape.empty() ? value_of(std::string(reference)) : std::string(reference);
            rest.remove_prefix(reference.end() - rest.begin());
        }
        return result + std::string(rest);
    }

    std::string value_of(const std::string& reference) {
        const bool has_braces = reference[1] == '{' && reference.ends_with('}');
        const std::string name =
            has_braces ? reference.substr(2, reference.size() - 3) : reference.substr(1);
        std::string base = value_or_empty(outer_, name);
        if (env_.contains(name) && !contains(open_, name)) {
            expand(name);
            return env_.at(name).applied_to(base);
        }
        if (outer_.contains(name)) return base;
        if (contains(loader_tokens, name)) return reference;
        const std::string& user = open_.back();
        throw InputError(
            written_.contains(user) ? written_.at(user).origin : Origin(),
            fmt::format("{} refers to {}, {}", user, reference,
                        contains(open_, name) ? "and so to itself" : "which [env] does not set"),
            fmt::format(
                "Write the value out. To add to a path list, use `prepend` or `append`. For "
                "the text itself, write '\\{}'.",
                reference));
    }

    Environment& env_;
    const Value::Table& written_;
    Variables outer_;
    Strings open_;
    Strings done_;
};

}  // namespace

std::string EnvSpec::applied_to(const std::string& base) const {
    if (prepend.empty() && append.empty()) return value.value_or(base);
    const std::string whole =
        join({join(prepend, ":"), value.value_or(base), join(append, ":")}, ":");
    Strings elements;
    for (const std::string& element : split(whole, ':')) {
        if (!element.empty() && !contains(elements, element)) elements.push_back(element);
    }
    return join(elements, ":");
}

Variables image_environment(const Environment& env) {
    Variables variables = {{"PATH", std::string(default_path)}};
    for (const auto& [name, spec] : env) variables[name] = spec.applied_to(variables[name]);
    return variables;
}

std::optional<EnvSpec> as_path_edits(const std::string& name, const std::string& value) {
    const std::string own = '$' + name;
    std::string text = replace_all(value, "${" + name + '}', own);
    // These forms add the colon only if the variable is set.
    text = replace_all(text, fmt::format("${{{}:+:{}}}", name, own), ':' + own);
    text = replace_all(text, fmt::format("${{{}:+{}:}}", name, own), own + ':');
    text = replace_all(text, fmt::format("${{{}:-}}", name), own);
    Strings elements = split(text, ':');
    std::erase(elements, "");
    const auto middle = std::ranges::find(elements, own);
    if (middle == elements.end()) return std::nullopt;
    return EnvSpec{.prepend = {elements.begin(), middle}, .append = {middle + 1, elements.end()}};
}

void expand_references(Environment& env, const Value::Table& written) {
    Expander(env, written, image_environment({})).run();
}

Variables step_environment(const Value::Table& written, const Environment& outer) {
    Environment env;
    for (const auto& [name, value] : written) {
        env[name] = as_path_edits(name, value.string()).value_or(EnvSpec{value.string()});
    }
    const Variables base = image_environment(outer);
    Expander(env, written, base).run();
    Variables variables;
    for (const auto& [name, spec] : env)
        variables[name] = spec.applied_to(value_or_empty(base, name));
    return variables;
}

std::string escape_references(const std::string& value) {
    std::string escaped = value;
    RE2::GlobalReplace(&escaped, reference_pattern, R"(\1\\\2)");
    return escaped;
}

}  // namespace ingot::inline model
