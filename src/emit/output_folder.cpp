#include "emit/output_folder.hpp"

#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace ingot {
namespace {

constexpr std::string_view checksums_name = "SHA256SUMS";
/// Marks the folder as ingot's, and says which image its outputs are of.
constexpr std::string_view marker_name = ".ingot";
constexpr std::string_view draft_prefix = ".ingot-draft-";
constexpr std::array output_names = {"image.tar", "oci", "rootfs", "rootfs.mtree", "rootfs.tar"};

bool is_present(const fs::path& path) {
    return fs::exists(fs::symlink_status(path));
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

OutputFolder::OutputFolder(fs::path folder, Store& store) : folder_(std::move(folder)) {
    fs::create_directories(folder_);
    // Two builds into one folder take turns.
    turn_ = File::open(folder_);
    checked(TEMP_FAILURE_RETRY(flock(turn_.descriptor(), LOCK_EX)), "lock", folder_.native());
    remove_drafts(folder_);
    drafts_ = store.scratch();
    if (!can_move(drafts_, folder_)) drafts_ = own_.emplace(folder_, draft_prefix).path();
    fs::create_directory(drafts_ / "new");
    fs::create_directory(drafts_ / "old");
}

void OutputFolder::retire_earlier(bool same_image) {
    const fs::path list = folder_ / checksums_name;
    const Strings lines = split_lines(same_image && is_present(list) ? read_file(list) : "");
    fs::remove(list);
    for (const std::string name : output_names) {
        if (!is_present(folder_ / name)) continue;
        if (lines.empty() || is_present(draft(name))) {
            fs::rename(folder_ / name, drafts_ / "old" / name);
            continue;
        }
        for (const std::string& line : lines) {
            const Strings words = split_words(line);
            if (words.size() != 2 || split(words[1], '/').front() != name) continue;
            if (const std::optional<Digest> sha256 = Digest::parse(words[0]))
                record(words[1], *sha256);
        }
    }
}

void OutputFolder::commit(const Digest& image) {
    const fs::path marker = folder_ / marker_name;
    if (is_present(marker)) retire_earlier(read_file(marker) == image.hex());
    write_file(marker, image.hex());
    for (const std::string& name : list_directory(draft("")))
        fs::rename(draft(name), folder_ / name);

    std::string text;
    for (const auto& [path, sha256] : checksums_)
        text += fmt::format("{}  {}\n", sha256.hex(), path);
    replace_file(folder_ / checksums_name, text);
}

void require_usable_folder(const fs::path& folder) {
    if (is_present(folder / marker_name)) return;
    Strings names(output_names.begin(), output_names.end());
    names.emplace_back(checksums_name);
    for (const std::string& name : names) {
        if (!is_present(folder / name)) continue;
        throw InputError(
            fmt::format("{} exists, and ingot did not make it", (folder / name).native()),
            "Move it away, or choose another folder with --output.");
    }
}

bool remove_outputs(const fs::path& folder) {
    if (!is_present(folder / marker_name)) return false;
    fs::remove(folder / checksums_name);
    for (const char* name : output_names) fs::remove_all(folder / name);
    remove_drafts(folder);
    fs::remove(folder / marker_name);
    rmdir(folder.c_str());
    return true;
}

}  // namespace ingot
