#include "inspect/verify/output_check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "export/exporter.hpp"
#include "export/mtree.hpp"
#include "export/output_folder.hpp"
#include "oci/layout.hpp"
#include "packages/inventory.hpp"
#include "store/tree/image_files.hpp"
#include "util/archive.hpp"
#include "util/json.hpp"
#include "util/signing.hpp"

namespace ingot::inspect {
namespace {

/// The keywords of an mtree listing, by path. Times are left out, since copying changes them, and
/// so are the xattrs of all but regular files, which a snapshot lacks.
std::map<std::string, std::set<std::string>> mtree_entries(const std::string& text) {
    std::map<std::string, std::set<std::string>> entries;
    std::string path;
    for (const std::string& line : split_lines(text)) {
        if (line.starts_with("# xattr ") && entries[path].contains("type=file")) {
            entries[path].insert(line.substr(2));
        }
        if (!line.starts_with('.')) continue;
        const Strings words = split(line, ' ');
        path = words.front().substr(1);
        for (std::size_t index = 1; index < words.size(); ++index) {
            if (!words[index].starts_with("time=")) entries[path].insert(words[index]);
        }
    }
    return entries;
}

std::string differing_keywords(const std::set<std::string>& a, const std::set<std::string>& b) {
    Strings words;
    std::set_symmetric_difference(a.begin(), a.end(), b.begin(), b.end(),
                                  std::back_inserter(words));
    for (std::string& word : words) word = split(word, '=').front();
    words.erase(std::unique(words.begin(), words.end()), words.end());
    return join(words, ", ");
}

/// Whether a path in an OCI layout is that of a blob, and `sha256` is not the digest in it.
bool is_misnamed_blob(const std::string& path, const Digest& sha256) {
    return path.starts_with("blobs/sha256/") && path != oci::layout_blob_path(sha256);
}

class OutputChecker {
public:
    OutputChecker(fs::path folder, WorkerPool& pool) : folder_(std::move(folder)), pool_(pool) {}

    void check_signature(const PemKey& key, const char* name, const char* signature) {
        if (!require(name) || !require(signature)) return;
        if (!key.verify(read_file(folder_ / name), read_file(folder_ / signature))) {
            report(signature, fmt::format("not this key's signature of {}", name));
        }
    }

    void check_files() {
        if (!require(exports::checksums_name)) return;
        read_checksums();
        if (fs::exists(folder_ / exports::provenance_name)) read_provenance();
        check_hashes();
        if (expected_.contains("image.tar") && require("image.tar"))
            check_archived_blobs("image.tar");
        check_for_unlisted_files();
        if (expected_.contains("rootfs.mtree") && require("rootfs.mtree")) check_rootfs();
    }

    [[nodiscard]] Strings problems() const { return {problems_.begin(), problems_.end()}; }

private:
    void report(const std::string& name, const std::string& problem) {
        problems_.insert(fmt::format("{}: {}", name, problem));
    }

    bool require(const std::string& name) {
        const bool present = fs::is_regular_file(folder_ / name);
        if (!present) report(name, "missing");
        return present;
    }

    /// If both list a file, SHA256SUMS wins. It is read first, and the provenance covers its hash.
    bool expect(const std::string& name, const std::string& hex) {
        const std::optional<Digest> sha256 = Digest::parse(hex);
        if (!sha256 || name.starts_with('/') || name.find("..") != std::string::npos) return false;
        expected_.emplace(name, *sha256);
        return true;
    }

    void read_checksums() {
        int number = 0;
        for (const std::string& line : split_lines(read_file(folder_ / exports::checksums_name))) {
            const Strings words = split_words(line);
            ++number;
            if (words.empty() || (words.size() == 2 && expect(words[1], words[0]))) continue;
            report(exports::checksums_name,
                   fmt::format("line {} is not the checksum of an output", number));
        }
        if (expected_.empty()) report(exports::checksums_name, "lists nothing");
    }

    void read_provenance() {
        if (!require(exports::provenance_name)) return;
        try {
            const Value statement = parse_json(read_file(folder_ / exports::provenance_name), "");
            for (const Value& subject : statement.at("subject").array()) {
                const std::string& name = subject.at("name").string();
                if (!expect(name, subject.at("digest").at("sha256").string())) {
                    report(exports::provenance_name, "has a subject that is not an output");
                }
            }
        } catch (const InputError&) {
            report(exports::provenance_name, "not an in-toto statement");
        }
    }

    void check_hashes() {
        std::map<std::string, Digest> found;
        std::map<std::string, std::future<void>> tasks;
        for (const auto& entry : expected_) {
            if (!require(entry.first)) continue;
            tasks[entry.first] =
                pool_.submit(0, [path = folder_ / entry.first, &sha256 = found[entry.first]] {
                    sha256 = Digest::of_file(path);
                });
        }
        for (const auto& [name, task] : tasks) task.wait();
        for (auto& [name, task] : tasks) {
            task.get();
            if (found.at(name) != expected_.at(name)) {
                report(name, "differs from its checksum");
            } else if (name.starts_with("oci/") &&
                       is_misnamed_blob(name.substr(4), found.at(name))) {
                report(name, "does not match its digest");
            }
        }
    }

    /// An archive can match its checksum although it was written from a damaged blob.
    void check_archived_blobs(const std::string& name) {
        try {
            ArchiveReader archive(folder_ / name, "it");
            while (const std::optional<ArchiveEntry> entry = archive.next()) {
                if (entry->type != ArchiveEntry::Type::file) continue;
                Hasher hasher;
                archive.read_rest([&](std::string_view piece) { hasher.update(piece); });
                if (is_misnamed_blob(entry->path, hasher.finish()))
                    report(name, entry->path + " does not match its digest");
            }
        } catch (const WorkError& error) {
            report(name, error.what());
        }
    }

    /// Adds the names under which an output's files should have checksums.
    void add_output(Strings& names, const std::string& output) const {
        if (output == "rootfs") {
            if (!expected_.contains("rootfs.mtree")) names.push_back(output);
        } else if (!fs::is_directory(folder_ / output)) {
            names.push_back(output);
        } else {
            for (const auto& entry : fs::recursive_directory_iterator(folder_ / output)) {
                if (entry.is_directory() && !entry.is_symlink()) continue;
                names.push_back(entry.path().lexically_relative(folder_));
            }
        }
    }

    /// Reports files that look like outputs but have no checksum.
    void check_for_unlisted_files() {
        Strings names = {exports::sbom_name};
        for (const exports::Exporter* exporter : exports::exporters()) {
            for (const std::string& output : exporter->files) add_output(names, output);
        }
        const Strings stale = exports::stale_outputs(folder_);
        for (const std::string& name : stale)
            report(name, "is from an earlier build, and has no checksum");
        for (const std::string& name : names) {
            if (contains(stale, split(name, '/').front())) continue;
            if (!expected_.contains(name) && fs::exists(fs::symlink_status(folder_ / name))) {
                report(name, "has no checksum");
            }
        }
    }

    void check_rootfs() {
        if (!fs::is_directory(folder_ / "rootfs")) {
            report("rootfs", "missing");
            return;
        }
        Strings unreadable;
        auto found = mtree_entries(exports::render_mtree(
            files_of_folder(folder_ / "rootfs")->snapshot(pool_, {}, unreadable)));
        for (const std::string& path : unreadable) report("rootfs" + path, "cannot be read");
        for (const auto& [path, keywords] : mtree_entries(read_file(folder_ / "rootfs.mtree"))) {
            const auto entry = found.extract(path);
            if (entry.empty()) {
                report("rootfs" + path, "missing");
            } else if (entry.mapped() != keywords) {
                report("rootfs" + path,
                       "differs in " + differing_keywords(keywords, entry.mapped()));
            }
        }
        for (const auto& [path, keywords] : found) report("rootfs" + path, "not in rootfs.mtree");
    }

    fs::path folder_;
    WorkerPool& pool_;
    exports::Checksums expected_;
    std::set<std::string> problems_;
};

}  // namespace

Strings check_output(const fs::path& folder, const fs::path& public_key, WorkerPool& pool) {
    OutputChecker checker(folder, pool);
    if (!public_key.empty()) {
        const PemKey key(public_key, PemKey::Kind::public_key);
        checker.check_signature(key, exports::checksums_name, exports::checksums_signature_name);
        checker.check_signature(key, exports::provenance_name, exports::provenance_signature_name);
    }
    checker.check_files();
    return checker.problems();
}

}  // namespace ingot::inspect
