#include "store/store.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.hpp"

namespace ingot {
namespace {

/// The store's layout lives in a folder named after its version.
constexpr std::string_view layout = "v1";

void lock(const File& file, int how) {
    checked(TEMP_FAILURE_RETRY(flock(file.descriptor(), how)), "lock", file.name());
}

/// Payloads are shown to the image as root's, which holds only for files of the building user.
void require_own(const fs::path& root) {
    struct stat status {};
    checked(stat(root.c_str(), &status), "inspect", root.native());
    if (status.st_uid != geteuid()) {
        throw InputError(fmt::format("the store {} belongs to another user", root.native()),
                         "Give each user a store: pass --store DIR or set INGOT_STORE.");
    }
}

/// A process holds a lock on its scratch folder for as long as it lives.
void remove_abandoned(const fs::path& parent) {
    for (const std::string& name : list_directory(parent)) {
        const fs::path path = parent / name;
        const File folder(open(path.c_str(), O_RDONLY | O_CLOEXEC), path);
        if (flock(folder.descriptor(), LOCK_EX | LOCK_NB) != 0) continue;
        // What needs subordinate ids to remove waits for a command that has them.
        std::error_code ignored;
        fs::remove_all(path, ignored);
    }
}

}  // namespace

Store::Store(const fs::path& root, Access access, const std::function<void()>& waiting)
    : root_(fs::absolute(root) / layout) {
    fs::create_directories(root);
    // Private, because a chroot with its setuid files is prepared in here.
    if (mkdir(root_.c_str(), 0700) != 0 && errno != EEXIST) throw_errno("create", root_.native());
    require_own(root_);
    access_ = File::open(root_ / "lock", O_RDWR | O_CREAT);
    const int how = access == Access::shared ? LOCK_SH : LOCK_EX;
    if (flock(access_.descriptor(), how | LOCK_NB) != 0) {
        waiting();
        lock(access_, how);
    }
    for (const std::string_view name : shelf_names) fs::create_directory(root_ / name);

    const fs::path parent = root_ / "scratch";
    fs::create_directory(parent);
    const File turn = File::open(parent);
    lock(turn, LOCK_EX);
    remove_abandoned(parent);
    scratch_.emplace(parent, "");
    scratch_claim_ = File::open(scratch_->path());
    lock(scratch_claim_, LOCK_EX);
}

fs::path Store::directory(Shelf shelf) const {
    return root_ / shelf_names.at(static_cast<std::size_t>(shelf));
}

fs::path Store::entry(Shelf shelf, std::string_view name) const {
    return directory(shelf) / name;
}

std::optional<fs::path> Store::find(Shelf shelf, std::string_view name) const {
    fs::path path = entry(shelf, name);
    if (utimensat(AT_FDCWD, path.c_str(), nullptr, 0) != 0) return std::nullopt;
    return path;
}

fs::path Store::scratch() {
    return scratch_->path() / std::to_string(++scratch_count_);
}

fs::path Store::publish(const fs::path& draft, Shelf shelf, std::string_view name) {
    fs::path path = entry(shelf, name);
    if (rename(draft.c_str(), path.c_str()) != 0 && errno != ENOTEMPTY && errno != EEXIST) {
        throw_errno("store", path.native());
    }
    return path;
}

fs::path Store::put(Shelf shelf, std::string_view name, std::string_view bytes) {
    const fs::path draft = scratch();
    write_file(draft, bytes);
    return publish(draft, shelf, name);
}

void Store::remove(Shelf shelf, std::string_view name) {
    const fs::path path = entry(shelf, name);
    const fs::path doomed = scratch();
    checked(rename(path.c_str(), doomed.c_str()), "remove", path.native());
    fs::remove_all(doomed);
}

}  // namespace ingot
