#pragma once

#include <map>
#include <optional>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "store/store.hpp"

namespace ingot {

/// The folder that receives one image's outputs. They are prepared elsewhere and moved in whole,
/// SHA256SUMS last. Files that ingot did not make are never touched.
class OutputFolder {
public:
    OutputFolder(fs::path folder, Store& store);

    /// Where to prepare the output or file that will be `path` in the folder.
    [[nodiscard]] fs::path draft(const std::string& path) const { return drafts_ / "new" / path; }
    void record(const std::string& path, const Digest& sha256) { checksums_[path] = sha256; }
    /// Replaces the outputs. Earlier ones in other formats stay only if they are of `image` too.
    void commit(const Digest& image);

private:
    /// Moves the earlier outputs aside, but for those that stay, whose checksums it takes over.
    /// Returns the names of those.
    Strings retire_earlier(const Digest& image);

    fs::path folder_;
    File turn_;
    std::optional<TemporaryDirectory> own_;
    fs::path drafts_;
    std::map<std::string, Digest> checksums_;
};

/// Throws an InputError if outputs of these names would replace files that ingot did not make, or
/// if something is mounted in an earlier output.
void require_usable_folder(const fs::path& folder, Strings names);

/// Removes the outputs in a folder, and the folder if that empties it. Returns whether there were
/// any.
bool remove_outputs(const fs::path& folder);

}  // namespace ingot
