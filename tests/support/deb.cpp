#include "support/deb.hpp"

#include <fmt/core.h>

#include <set>

namespace ingot::test {
namespace {

/// "/usr/bin" and "usr/bin" as a deb spells them: "./usr/bin".
std::string dotted(const std::string& path) {
    if (path.starts_with("./")) return path;
    return (path.starts_with('/') ? "." : "./") + path;
}

std::vector<Member> data_members(const Deb& deb) {
    std::vector<Member> members;
    std::set<std::string> listed;
    for (Member member : deb.files) {
        member.path = dotted(member.path);
        if (!member.hard_link.empty()) member.hard_link = dotted(member.hard_link);
        for (std::size_t end = 1; end < member.path.size(); ++end) {
            if (member.path[end - 1] != '/') continue;
            const std::string parent = member.path.substr(0, end);
            if (listed.insert(parent).second) members.push_back({.path = parent});
        }
        listed.insert(member.path);
        members.push_back(std::move(member));
    }
    if (members.empty()) members.push_back({.path = "./"});
    return members;
}

std::string md5sums_of(const std::vector<Member>& data) {
    std::map<std::string, std::string> sums;
    std::string text;
    for (const Member& member : data) {
        if (member.path.ends_with('/') || !member.link.empty()) continue;
        const std::string sum =
            member.hard_link.empty() ? checksum("MD5", member.text) : sums.at(member.hard_link);
        sums[member.path] = sum;
        text += fmt::format("{}  {}\n", sum, member.path.substr(2));
    }
    return text;
}

std::vector<Member> control_members(const Deb& deb, const std::vector<Member>& data) {
    std::vector<Member> members = {{.path = "./"}, {.path = "./control", .text = deb.control()}};
    if (const std::string sums = deb.md5sums ? md5sums_of(data) : ""; !sums.empty()) {
        members.push_back({.path = "./md5sums", .text = sums});
    }
    for (const auto& [name, text] : deb.control_files) {
        members.push_back({.path = dotted(name), .text = text});
    }
    for (const auto& [name, text] : deb.scripts) {
        const std::string script =
            text.starts_with("#!") ? text : fmt::format("#!/bin/sh\nset -e\n{}\n", text);
        members.push_back({.path = dotted(name), .text = script, .mode = 0755});
    }
    return members;
}

Member tar_member(const std::string& name, const std::vector<Member>& members,
                  Compression compression) {
    return {.path = name + extension(compression),
            .text = compress(tar_bytes(members), compression)};
}

}  // namespace

std::string Deb::control() const {
    std::size_t kibibytes = 0;
    for (const Member& file : files) kibibytes += file.text.size() / 1024 + 1;
    std::map<std::string, std::string> all = fields;
    all.emplace("Maintainer", "Fixture <fixture@example.invalid>");
    all.emplace("Description", "a fixture");
    all.emplace("Installed-Size", std::to_string(kibibytes));
    std::string text =
        fmt::format("Package: {}\nVersion: {}\nArchitecture: {}\n", name, version, arch);
    for (const auto& [field, value] : all) text += fmt::format("{}: {}\n", field, value);
    return text;
}

std::string Deb::bytes() const {
    const std::vector<Member> data = data_members(*this);
    std::vector<Member> members = {{.path = "debian-binary", .text = "2.0\n"}};
    members.push_back(tar_member("control.tar", control_members(*this, data), control_compression));
    members.push_back(tar_member("data.tar", data, data_compression));
    return ar_bytes(members);
}

}  // namespace ingot::test
