#include "export/output_folder.hpp"

#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "export/exporter.hpp"
#include "packages/sources/own_files.hpp"
#include "util/error.hpp"
#include "util/sync.hpp"
#include "util/text.hpp"

namespace ingot::exports {
namespace {

constexpr std::string_view marker_name = packages::output_marker_name;
constexpr std::string_view draft_prefix = packages::output_draft_prefix;
constexpr std::array attestation_names = {sbom_name, provenance_name, checksums_signature_name,
                                          provenance_signature_name};

bool is_present(const fs::path& path) {
    return fs::exists(fs::symlink_status(path));
}

struct Marker {
    std::string image;
    /// What ingot made in the folder, and is still there.
    std::set<std::string> names;
};

Marker read_marker(const fs::path& folder) {
    const fs::path path = folder / marker_name;
    const Strings lines = split_lines(is_present(path) ? read_file(path) : "");
    if (lines.empty()) return {};
    Marker marker{lines.front()};
    Strings known(attestation_names.begin(), attestation_names.end());
    for (const Exporter* exporter : exporters())
        known.insert(known.end(), exporter->files.begin(), exporter->files.end());
    for (const std::string& name : known) {
        if (std::count(lines.begin(), lines.end(), name) > 0 && is_present(folder / name)) {
            marker.names.insert(name);
        }
    }
    return marker;
}

/// The checksums in the folder's SHA256SUMS, less any line that is damaged.
Checksums listed_checksums(const fs::path& folder) {
    const fs::path list = folder / checksums_name;
    Checksums checksums;
    for (const std::string& line : split_lines(fs::is_regular_file(list) ? read_file(list) : "")) {
        const Strings words = split_words(line);
        if (words.size() != 2) continue;
        if (const std::optional<Digest> sha256 = Digest::parse(words[0]))
            checksums[words[1]] = *sha256;
    }
    return checksums;
}

/// The output that a path in the folder belongs to.
std::string output_of_path(const std::string& path) {
    return path.substr(0, path.find('/'));
}

/// People mount /dev and their own folders into a chroot, and removing it would empty those too.
void require_no_mounts(const fs::path& folder) {
    if (!read_marker(folder).names.contains("rootfs")) return;
    const std::string top = (fs::canonical(folder) / "rootfs/").native();
    for (const std::string& line : split_lines(read_file("/proc/self/mounts"))) {
        std::string point = split(line, ' ').at(1);
        for (const char c : {' ', '\t', '\n', '\\'}) {
            point = replace_all(point, fmt::format("\\{:03o}", int{c}), std::string(1, c));
        }
        if ((point + '/').starts_with(top)) {
            throw InputError(point + " is a mount point inside an earlier output",
                             "Unmount it first.");
        }
    }
}

/// Only trying tells, since two mounts of one file system don't allow it either.
bool can_move(const fs::path& from, const fs::path& folder) {
    const fs::path probe = from / "probe";
    const fs::path target = folder / fmt::format("{}{}", draft_prefix, getpid());
    fs::create_directories(probe);
    return rename(probe.c_str(), target.c_str()) == 0 && fs::remove(target);
}

void remove_drafts(const fs::path& folder) {
    for (const std::string& name : list_directory(folder)) {
        if (name.starts_with(draft_prefix)) fs::remove_all(folder / name);
    }
}

}  // namespace

OutputFolder::OutputFolder(fs::path folder, Store& store)
    : folder_(std::move(folder)), store_(store) {
    create_synced_folder(folder_);
    // Two builds into one folder take turns.
    turn_ = File::open(folder_);
    checked(TEMP_FAILURE_RETRY(flock(turn_.descriptor(), LOCK_EX)), "lock", folder_.native());
    remove_drafts(folder_);
    drafts_ = store.scratch();
    if (!can_move(drafts_, folder_)) drafts_ = own_.emplace(folder_, draft_prefix).path();
    fs::create_directory(drafts_ / "new");
    fs::create_directory(drafts_ / "old");
}

void OutputFolder::add(const std::string& path, PlannedFile file) {
    const std::string name = output_of_path(path);
    outputs_.try_emplace(name, folder_, name, store_).first->second.add(path, std::move(file));
}

void OutputFolder::add_text(const std::string& path, std::string text) {
    const Digest sha256 = Digest::of(text);
    add(path, {sha256, [sha256, text = std::move(text)](const fs::path& draft) {
                   write_file(draft, text);
                   return sha256;
               }});
}

void OutputFolder::add_blob(const std::string& path, const fs::path& file, const Digest& sha256) {
    const auto link_or_copy = [this, file, sha256](const fs::path& draft) {
        std::error_code other_file_system;
        fs::create_hard_link(file, draft, other_file_system);
        if (!other_file_system) return sha256;
        fs::copy_file(store_.verified(Bucket::blobs, sha256), draft);
        start_sync(File::open(draft));
        return sha256;
    };
    add(path, {sha256, link_or_copy, file});
}

void OutputFolder::prepare() {
    for (auto& [name, output] : outputs_) output.prepare(draft());
}

void OutputFolder::draft_if_changed(const std::string& name, const std::string& text) const {
    const fs::path path = folder_ / name;
    const bool is_there =
        fs::is_regular_file(path) && fs::file_size(path) == text.size() && read_file(path) == text;
    if (!is_there) write_file(draft(name), text);
}

Strings OutputFolder::outdated_attestations(
    const std::map<std::string, std::string>& current) const {
    Strings names;
    for (const std::string& name : read_marker(folder_).names) {
        if (!contains(attestation_names, name) || current.contains(name)) continue;
        const fs::path path = name;
        const bool signs_unchanged_file =
            path.extension() == ".sig" && !is_present(draft(path.stem()));
        if (!signs_unchanged_file) names.push_back(name);
    }
    return names;
}

void OutputFolder::move_drafts_in(const Strings& outdated) const {
    Strings names = list_directory(draft());
    if (names.empty() && outdated.empty()) return;
    const auto move_in = [&](const std::string& name) { fs::rename(draft(name), folder_ / name); };
    const auto move_out = [&](const std::string& name) {
        if (is_present(folder_ / name)) fs::rename(folder_ / name, drafts_ / "old" / name);
    };
    if (!is_present(draft(checksums_name)))
        write_file(draft(checksums_name), read_file(folder_ / checksums_name));
    if (is_present(draft("rootfs"))) {
        sync_file_system(draft());
    } else {
        sync_recursively(draft());
    }

    // SHA256SUMS is absent while the rest changes. The marker goes in first, so that it claims the
    // new outputs even if this is interrupted.
    move_out(checksums_name);
    std::erase(names, checksums_name);
    for (const std::string& name : outdated) move_out(name);
    if (std::erase(names, marker_name) > 0) move_in(std::string(marker_name));
    for (const std::string& name : names) {
        move_out(name);
        move_in(name);
    }
    move_in(checksums_name);
    sync_folder(folder_);
}

void OutputFolder::commit(const Digest& image, const Attestations& attestations) {
    prepare();
    require_usable_folder(folder_, list_directory(draft()));
    Marker marker = read_marker(folder_);
    Checksums checksums = marker.image == image.hex() ? listed_checksums(folder_) : Checksums();
    std::erase_if(checksums, [&](const auto& entry) {
        const std::string name = output_of_path(entry.first);
        return outputs_.contains(name) || !marker.names.contains(name);
    });
    for (const auto& [name, output] : outputs_) {
        checksums.insert(output.checksums().begin(), output.checksums().end());
        marker.names.insert(name);
    }
    draft_if_changed(checksums_name, render_checksums(checksums));

    const auto texts =
        attestations ? attestations(checksums) : std::map<std::string, std::string>();
    for (const auto& [name, text] : texts) {
        draft_if_changed(name, text);
        marker.names.insert(name);
    }
    const Strings outdated = outdated_attestations(texts);
    for (const std::string& name : outdated) marker.names.erase(name);
    const Strings names(marker.names.begin(), marker.names.end());
    draft_if_changed(std::string(marker_name),
                     fmt::format("{}\n{}\n", image.hex(), join(names, "\n")));

    move_drafts_in(outdated);
    for (const auto& [name, output] : outputs_) output.remember();
}

Strings stale_outputs(const fs::path& folder) {
    std::set<std::string> listed;
    for (const auto& [path, sha256] : listed_checksums(folder)) listed.insert(output_of_path(path));
    const Marker marker = read_marker(folder);
    Strings stale;
    for (const Exporter* exporter : exporters()) {
        const auto is_listed = [&](const std::string& name) { return listed.contains(name); };
        if (std::ranges::any_of(exporter->files, is_listed)) continue;
        std::ranges::copy_if(exporter->files, std::back_inserter(stale),
                             [&](const std::string& name) { return marker.names.contains(name); });
    }
    return stale;
}

std::string render_checksums(const Checksums& checksums) {
    std::string text;
    for (const auto& [path, sha256] : checksums)
        text += fmt::format("{}  {}\n", sha256.hex(), path);
    return text;
}

void require_usable_folder(const fs::path& folder, Strings names) {
    require_no_mounts(folder);
    const Marker marker = read_marker(folder);
    if (marker.image.empty()) names.emplace_back(checksums_name);
    for (const std::string& name : names) {
        if (marker.names.contains(name) || !is_present(folder / name)) continue;
        throw InputError(
            fmt::format("{} exists, and ingot did not make it", (folder / name).native()),
            "Move it away, or choose another folder with --output.");
    }
}

bool remove_outputs(const fs::path& folder) {
    if (!is_present(folder / marker_name)) return false;
    require_no_mounts(folder);
    fs::remove(folder / checksums_name);
    for (const std::string& name : read_marker(folder).names) fs::remove_all(folder / name);
    remove_drafts(folder);
    fs::remove(folder / marker_name);
    rmdir(folder.c_str());
    return true;
}

}  // namespace ingot::exports
