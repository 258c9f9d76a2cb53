#include "support/python.hpp"

#include <fmt/core.h>
#include <openssl/evp.h>

#include <array>

#include "support/program.hpp"
#include "support/zip.hpp"
#include "util/archive.hpp"
#include "util/digest.hpp"
#include "util/json.hpp"

namespace ingot::test {
namespace {

constexpr const char* json_page_type = "application/vnd.pypi.simple.v1+json";

/// The last for Python 2.7, 3.5, 3.6 and 3.8, and uv.
constexpr std::array real_tools = {"pip==20.3.4",        "pip==21.3.1",        "pip==25.0.1",
                                   "uv==0.14.0",         "setuptools==44.1.1", "setuptools==50.3.2",
                                   "setuptools==59.6.0", "setuptools==75.3.2", "wheel==0.37.1",
                                   "wheel==0.45.1"};

std::string identifier(const std::string& name) {
    return replace_all(replace_all(name, "-", "_"), ".", "_");
}

std::string project_of(const IndexFile& file) {
    const std::size_t end =
        file.name.ends_with(".whl") ? file.name.find('-') : file.name.rfind('-');
    return replace_all(to_lower(identifier(file.name.substr(0, end))), "_", "-");
}

std::vector<Member> files_of(const Wheel& wheel) {
    if (!wheel.files.empty()) return wheel.files;
    return {{.path = to_lower(identifier(wheel.name)) + ".py",
             .text = fmt::format("version = '{}'\n", wheel.version)}};
}

std::string metadata_of(const Wheel& wheel) {
    std::string text =
        fmt::format("Metadata-Version: 2.1\nName: {}\nVersion: {}\n", wheel.name, wheel.version);
    if (!wheel.requires_python.empty()) text += "Requires-Python: " + wheel.requires_python + "\n";
    for (const std::string& extra : wheel.extras) text += "Provides-Extra: " + extra + "\n";
    for (const std::string& line : wheel.requirements) text += "Requires-Dist: " + line + "\n";
    return text;
}

std::string record_line(const Member& member) {
    const Digest digest = Digest::of(member.text);
    const std::vector<unsigned char> hash(digest.bytes().begin(), digest.bytes().end());
    std::array<unsigned char, 45> encoded{};
    EVP_EncodeBlock(encoded.data(), hash.data(), static_cast<int>(hash.size()));
    const std::string text(encoded.begin(), encoded.begin() + 43);
    return fmt::format("\"{}\",sha256={},{}\n", replace_all(member.path, "\"", "\"\""),
                       replace_all(replace_all(text, "+", "-"), "/", "_"), member.text.size());
}

std::string link_to(const IndexFile& file) {
    return "../../files/" + replace_all(file.name, "+", "%2B");
}

std::string html_page(const std::vector<const IndexFile*>& files) {
    std::string page = "<!DOCTYPE html>\n<html><body>\n";
    for (const IndexFile* file : files) {
        page += "<a href=\"" + link_to(*file);
        page += file->hashed ? "#sha256=" + Digest::of(file->bytes).hex() + "\"" : "\"";
        if (!file->requires_python.empty()) {
            page += fmt::format(
                " data-requires-python=\"{}\"",
                replace_all(replace_all(file->requires_python, "<", "&lt;"), ">", "&gt;"));
        }
        page += fmt::format("{}>{}</a><br>\n", file->yanked ? " data-yanked=\"\"" : "", file->name);
    }
    return page + "</body></html>\n";
}

std::string json_page(const std::string& project, const std::vector<const IndexFile*>& files) {
    Value::Array entries;
    for (const IndexFile* file : files) {
        Value::Table hashes;
        if (file->hashed) hashes["sha256"] = Digest::of(file->bytes).hex();
        Value::Table entry = {{"filename", file->name},        {"url", link_to(*file)},
                              {"hashes", std::move(hashes)},   {"size", file->bytes.size()},
                              {"upload-time", file->uploaded}, {"yanked", file->yanked}};
        if (!file->requires_python.empty()) entry["requires-python"] = file->requires_python;
        entries.emplace_back(std::move(entry));
    }
    return to_json(Value::Table{{"meta", Value::Table{{"api-version", "1.1"}}},
                                {"name", project},
                                {"files", std::move(entries)}});
}

std::string python_required_by(const fs::path& wheel) {
    constexpr std::string_view field = "Requires-Python:";
    ArchiveReader reader(wheel, wheel);
    while (const auto entry = reader.next()) {
        if (!glob_match("+([!/]).dist-info/METADATA", entry->path)) continue;
        std::string text;
        reader.read_rest([&](std::string_view bytes) { text += bytes; });
        for (const std::string& line : split_lines(text)) {
            if (line.starts_with(field)) return std::string(trim(line.substr(field.size())));
        }
    }
    return {};
}

}  // namespace

std::string Wheel::stem() const {
    return identifier(name) + "-" + version;
}

IndexFile Wheel::file() const {
    const std::string info = stem() + ".dist-info/";
    std::vector<Member> members = files_of(*this);
    members.push_back({.path = info + "METADATA", .text = metadata_of(*this)});
    members.push_back({.path = info + "WHEEL",
                       .text = fmt::format("Wheel-Version: 1.0\nRoot-Is-Purelib: {}\nTag: {}\n",
                                           tag.ends_with("-any"), tag)});
    if (!entry_points.empty()) {
        members.push_back({.path = info + "entry_points.txt", .text = entry_points});
    }
    std::string record;
    for (const Member& member : members) record += record_line(member);
    members.push_back({.path = info + "RECORD", .text = record + info + "RECORD,,\n"});
    return {.name = fmt::format("{}-{}.whl", stem(), tag),
            .bytes = zip_bytes(members),
            .uploaded = uploaded,
            .requires_python = requires_python};
}

IndexFile Wheel::sdist(const Strings& build_requirements, const std::string& prelude) const {
    std::vector<Member> members = files_of(*this);
    Strings modules;
    for (const Member& member : members) {
        if (glob_match("+([!/]).py", member.path)) modules.push_back(fs::path(member.path).stem());
    }
    members.push_back({.path = "PKG-INFO", .text = metadata_of(*this)});
    members.push_back(
        {.path = "setup.py",
         .text = fmt::format("{}\nfrom setuptools import setup\nsetup(name='{}', version='{}', "
                             "py_modules={}, install_requires={}, entry_points={})\n",
                             prelude, name, version, to_json(modules), to_json(requirements),
                             to_json(entry_points))});
    if (!build_requirements.empty()) {
        members.push_back({.path = "pyproject.toml",
                           .text = fmt::format("[build-system]\nrequires = {}\n"
                                               "build-backend = 'setuptools.build_meta'\n",
                                               to_json(build_requirements))});
    }
    for (Member& member : members) member.path = stem() + "/" + member.path;
    return {.name = stem() + ".tar.gz",
            .bytes = compress(tar_bytes(members), Compression::gz),
            .uploaded = uploaded,
            .requires_python = requires_python};
}

IndexFile real_wheel(const std::string& requirement) {
    const fs::path folder = cached_folder(requirement, [&](const fs::path& empty) {
        output_of({"/usr/bin/python3", "-m", "pip", "download", "--no-deps", "--only-binary=:all:",
                   "--ignore-requires-python", "--dest", empty, requirement});
    });
    const std::string name = list_directory(folder).at(0);
    return {.name = name,
            .bytes = read_file(folder / name),
            .requires_python = python_required_by(folder / name)};
}

PackageIndex::PackageIndex(std::vector<IndexFile> files, Tools tools, Server::Scheme scheme)
    : tools_(tools), server_(nothing_.path(), scheme) {
    publish(std::move(files));
    server_.intercept([this](const Request& request) { return reply(request); });
}

void PackageIndex::publish(std::vector<IndexFile> files) {
    files_ = std::move(files);
    if (tools_ == Tools::none) return;
    for (const char* requirement : real_tools) files_.push_back(real_wheel(requirement));
}

void PackageIndex::serve(const Workbench& bench) const {
    const fs::path settings = bench.root() / "settings.toml";
    std::string text = fmt::format("python-index = \"{}\"\n", url());
    for (const std::string& line : split_lines(read_file(settings))) {
        if (!line.starts_with("python-index")) text += line + "\n";
    }
    write_file(settings, text);
}

Fault PackageIndex::reply(const Request& request) const {
    std::vector<const IndexFile*> listed;
    for (const IndexFile& file : files_) {
        if (request.path == "/files/" + file.name) return {.body = file.bytes};
        if (request.path == "/simple/" + project_of(file) + "/") listed.push_back(&file);
    }
    if (listed.empty()) return {.status = 404};
    if (json && request.header("accept").find(json_page_type) != std::string::npos) {
        return {.headers = {{"Content-Type", json_page_type}},
                .body = json_page(project_of(*listed.front()), listed)};
    }
    return {.headers = {{"Content-Type", "text/html"}}, .body = html_page(listed)};
}

}  // namespace ingot::test
