#include <fmt/core.h>

#include "model/catalog/compat.hpp"
#include "model/manifest/conda_match.hpp"
#include "model/manifest/decode.hpp"
#include "model/manifest/python_files.hpp"
#include "model/manifest/python_versions.hpp"
#include "model/manifest/sources.hpp"
#include "model/manifest/syntax.hpp"
#include "util/url.hpp"
#include "util/yaml.hpp"

namespace ingot::inline model {
namespace {

void refuse_channel_token(const std::string& url, const Origin& origin) {
    if (!glob_match("*://*/t/*/*", url) && credentials_in(url).empty()) return;
    throw InputError(origin, "a channel's address cannot hold a token, which the lock would record",
                     R"(Declare it like `repos.NAME = { conda = "URL", secret = "NAME" }`.)");
}

/// Reads `[conda]` and the file that it names.
class CondaReader {
public:
    CondaReader(const Value& table, const std::vector<CondaChannel>& named, Manifest& root)
        : spec{.prefix = table.text_or("prefix", "/opt/conda"),
               .named_channels = named,
               .origin = table.origin},
          root_(root) {
        for (const Value& channel : table.items("channels")) add_channel(channel);
        if (const Value* file = table.find("environment")) read_file_of_packages(*file, table);
        for (const Value& package : table.items("packages")) add_package(package);
        if (spec.channels.empty()) spec.channels = {spec.channel("conda-forge")};
    }

    CondaSpec spec;
    /// Lines as in a requirements file.
    Value::Array pip_lines;
    /// Python packages that another tool has resolved.
    Value::Array pip_pins;

private:
    void add_channel(const Value& written) {
        const std::string text(trim(syntax::nonempty_line(written.string(), written.origin)));
        if (text == "nodefaults") return;
        refuse_channel_token(text, written.origin);
        CondaChannel channel = spec.channel(text);
        if (syntax::is_url(text) || starts_with_any(text, "./")) {
            channel.url = syntax::repo_url(text, written.origin);
            channel.id = conda_channel_id(channel.url);
        } else if (!made_of(text, "_./-")) {
            syntax::refuse(text, written.origin, "a channel",
                           "Give its name, its URL or its folder.");
        }
        if (channel.id.starts_with("file:")) {
            // The lock holds no path of this machine.
            channel.id = "local-" + Digest::of(text).hex().substr(0, 8);
            spec.named_channels.push_back(channel);
        }
        if (std::ranges::count(spec.channels, channel.id, &CondaChannel::id) == 0)
            spec.channels.push_back(std::move(channel));
    }

    void add_package(const Value& entry) {
        const std::string text(trim(syntax::nonempty_line(entry.string(), entry.origin)));
        if (glob_match("http?(s)://*.@(conda|tar.bz2)?(#*)", text)) {
            add_pin(entry);
            return;
        }
        refuse_channel_token(CondaMatch(text, entry.origin).channel, entry.origin);
        spec.packages.push_back({text, entry.origin});
    }

    LockedCondaPackage& add_pin(const Value& url) {
        const std::string text(trim(url.string()));
        refuse_channel_token(text, url.origin);
        const std::size_t hash = text.find('#');
        std::optional<LockedCondaPackage> pin = conda_package_at(text.substr(0, hash));
        if (!pin) {
            syntax::refuse(text, url.origin, "the address of a conda package",
                           "It looks like https://HOST/CHANNEL/linux-64/NAME-VERSION-BUILD.conda.");
        }
        if (pin->subdir != "noarch" && pin->subdir != conda_subdir(root_.arch)) {
            throw InputError(url.origin,
                             fmt::format("{} is for {}, and the image needs {}", pin->file,
                                         pin->subdir, conda_subdir(root_.arch)),
                             "Export the environment for that platform.");
        }
        for (const CondaChannel& named : spec.named_channels) {
            if (named.url == pin->channel) pin->channel = named.id;
        }
        pin->sha256 =
            Digest::parse(replace_all(text.substr(hash + 1), "sha256:", "")).value_or(Digest());
        return spec.pins.emplace_back(std::move(*pin));
    }

    void read_file_of_packages(const Value& path, const Value& table) {
        const std::string& file = path.string();
        const std::string text = read_project_text(file, path.origin, limits::lock_file);
        if (file.ends_with(".lock") && text.find("@EXPLICIT") == std::string::npos)
            return read_pixi_lock(parse_yaml(text, file), table);
        if (glob_match("*.y?(a)ml", file)) return read_environment(parse_yaml(text, file));
        int number = 0;
        for (const std::string& line : split_lines(text)) {
            ++number;
            if (!trim(line).empty() && !starts_with_any(trim(line), "#@"))
                add_package(with_origin(line, {file, number}));
        }
    }

    /// Its `name` and `prefix` describe the machine that it was exported from.
    void read_environment(const Value& document) {
        for (const Value& channel : document.items("channels")) add_channel(channel);
        for (const Value& entry : document.at("dependencies").array()) {
            if (!entry.is<Value::Table>()) {
                add_package(entry);
            } else if (entry.find("pip") == nullptr) {
                throw InputError(entry.origin, "this entry is neither a package nor `pip:`",
                                 "Remove it.");
            } else {
                std::ranges::copy(entry.items("pip"), std::back_inserter(pip_lines));
            }
        }
        for (const auto& [name, value] : document.entries("variables")) {
            root_.env.try_emplace(
                syntax::env_name(name, value.origin),
                EnvSpec{escape_references(syntax::line(value.string(), value.origin))});
        }
    }

    void read_pixi_lock(const Value& document, const Value& table) {
        const std::string name = table.text_or("pixi-environment", "default");
        const Value* environment = document.at("environments").find(name);
        if (environment == nullptr) {
            throw InputError(table.origin,
                             fmt::format("{} has no environment `{}`", document.origin.file, name),
                             "Set `conda.pixi-environment`. " +
                                 use_one_of(keys_of(document.entries("environments"))));
        }
        const std::string subdir = conda_subdir(root_.arch);
        const Value* listed = environment->at("packages").find(subdir);
        if (listed == nullptr) {
            throw InputError(environment->origin, "this environment has no packages for " + subdir,
                             fmt::format("Run `pixi workspace platform add {}`.", subdir));
        }
        std::map<std::string, const Value*> records;
        for (const Value& record : document.items("packages"))
            records[record.text_or(
                "conda", record.text_or("pypi", record.text_or("url", record.text_or("path"))))] =
                &record;
        for (const Value& entry : listed->array()) {
            const Value& place = entry.at(entry.find("pypi") != nullptr ? "pypi" : "conda");
            const auto found = records.find(place.string());
            if (found == records.end())
                throw InputError(place.origin, "the lock does not describe this package",
                                 "Run `pixi lock`.");
            if (entry.find("pypi") != nullptr) {
                add_pixi_wheel(place, *found->second);
            } else {
                describe_pin(add_pin(place), *found->second);
            }
        }
    }

    static void describe_pin(LockedCondaPackage& pin, const Value& record) {
        pin.sha256 = Digest::parse(record.text_or("sha256")).value_or(Digest());
        pin.size = pin.sha256 == Digest() ? 0 : parse_unsigned(record.text_or("size")).value_or(0);
        pin.depends = record.texts("depends");
        pin.constrains = record.texts("constrains");
        pin.license = join(split_words(record.text_or("license")), " ");
    }

    void add_pixi_wheel(const Value& place, const Value& record) {
        const std::string& name = record.at("name").string();
        const std::string hash = record.text_or("sha256");
        const std::string where = replace_all(place.string(), "direct+", "");
        const bool is_from_pypi =
            syntax::is_url(where) && parse_url(where).host == "files.pythonhosted.org";
        pip_pins.push_back(with_origin(
            is_from_pypi
                ? fmt::format("{}=={}{}{}", name, record.at("version").string(),
                              hash.empty() ? "" : " --hash=sha256:", hash)
                : fmt::format("{} @ {}", name,
                              where.starts_with("git+") ? git_place(where.substr(4)) : where),
            place.origin));
    }

    Manifest& root_;
};

/// The release series of the distribution's own `python3`; empty if it is unknown.
DottedVersion distributions_python(const Manifest& root) {
    for (const BaseRow& base : load_tables(root.tables).bases) {
        if (base.name == root.base.distribution + ':' + root.base.version) return base.python;
    }
    return {};
}

/// What the `.python-version` beside a project's file says; empty if there is none.
std::string version_beside(const Origin& project_file) {
    const fs::path path = fs::path(project_file.file).parent_path() / ".python-version";
    if (!fs::is_regular_file(path)) return "";
    int number = 0;
    for (const std::string& line : split_lines(read_project_text(path, project_file))) {
        ++number;
        if (trim(line).empty() || trim(line).starts_with('#')) continue;
        // pyenv also takes "system" and the names of its environments there.
        const std::string text =
            replace_all(replace_all(std::string(trim(line)), "cpython@", ""), "cpython-", "");
        return glob_match("[23].[0-9]*", text) ? syntax::python_version(text, {path, number}) : "";
    }
    return "";
}

/// The allowed series that is nearest to the distribution's; empty if that one will do.
std::string version_for_projects(const PythonSpec& python, const Manifest& root) {
    for (const auto& [versions, origin] : python.required_versions) {
        if (std::string stated = version_beside(origin); !stated.empty()) return stated;
    }
    const auto own = static_cast<int>(distributions_python(root).part(1));
    for (int distance = 0; own > 0 && distance < 16; ++distance) {
        for (const int minor : {own + distance, own - distance}) {
            // A series fits if any of its releases does.
            for (int patch = 0; minor > 0 && patch < 30; ++patch) {
                const std::string release = fmt::format("3.{}.{}", minor, patch);
                if (std::ranges::all_of(python.required_versions, [&](const auto& required) {
                        return matches_specifiers(release, required.first);
                    }))
                    return distance == 0 ? "" : fmt::format("3.{}", minor);
            }
        }
    }
    return "";
}

}  // namespace

std::vector<CondaChannel> decode_conda_channels(const Value& document) {
    std::vector<CondaChannel> channels;
    for (const auto& [id, table] : document.entries("repos")) {
        const Value* url = table.is<bool>() ? nullptr : table.find("conda");
        if (url == nullptr) continue;
        for (const auto& [key, value] : table.table()) {
            if (key == "conda" || key == "secret") continue;
            throw InputError(
                value.origin,
                fmt::format("repository `{}` has `conda`, so it takes no `{}`", id, key),
                "A conda channel takes only `secret`.");
        }
        refuse_channel_token(url->string(), url->origin);
        channels.push_back({id, url->string(), table.text_or("secret")});
    }
    return channels;
}

Value::Array decode_conda(Value& table, const std::vector<CondaChannel>& named, Manifest& root) {
    if (table.find("conda") == nullptr) return {};
    CondaReader reader(table.at("conda"), named, root);
    root.conda = std::move(reader.spec);
    if (reader.pip_lines.empty() && reader.pip_pins.empty()) return {};
    Value& python = table.table()
                        .try_emplace("python", with_origin(Value::Table(), root.conda->origin))
                        .first->second;
    for (const Value& pin : reader.pip_pins)
        python.table().try_emplace("no-deps", Value::Array()).first->second.array().push_back(pin);
    return std::move(reader.pip_lines);
}

void choose_interpreter(const Value& table, const std::vector<CondaChannel>& named,
                        PythonSpec& python, Manifest& root) {
    if (table.find("interpreter") != nullptr) return;
    const Value* stated = table.find("version");
    const Origin& origin = stated != nullptr ? stated->origin : table.origin;
    python.version = table.text_or("version");
    if (!root.conda) {
        if (stated == nullptr && !python.required_versions.empty())
            python.version = version_for_projects(python, root);
        if (python.version.empty() || python.version == distributions_python(root).text()) return;
        CondaSpec& own = root.conda.emplace(CondaSpec{.prefix = "/opt/python",
                                                      .named_channels = named,
                                                      .is_interpreter_only = true,
                                                      .origin = origin});
        own.channels = {own.channel("conda-forge")};
        // This puts Python on PATH without the tools of the libraries that come with it.
        if (python.venv.empty() && !python.version.starts_with("2.")) python.venv = "/opt/venv";
    }
    python.interpreter = root.conda->python();
    root.conda->packages.push_back(
        {python.version.empty() ? "python" : "python=" + python.version, origin});
    for (const auto& [versions, place] : python.required_versions) {
        if (!versions.empty()) root.conda->packages.push_back({"python " + versions, place});
    }
}

}  // namespace ingot::inline model
