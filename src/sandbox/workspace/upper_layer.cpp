#include "sandbox/workspace/upper_layer.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>

#include "store/tree/tree.hpp"
#include "util/error.hpp"
#include "util/text.hpp"

namespace ingot::sandbox {

void UpperLayer::walk(const Visitor& visit) const {
    visit("", status(""));
    walk_beneath("", visit);
}

void UpperLayer::walk_beneath(const std::string& directory, const Visitor& visit) const {
    const int descriptor =
        checked(openat(root_.descriptor(), relative_path(directory), O_DIRECTORY | O_CLOEXEC),
                "open", directory);
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(fdopendir(descriptor), closedir);
    if (!listing) throw_errno("list", directory);
    Strings names;
    while (const dirent* entry = readdir(listing.get())) names.emplace_back(entry->d_name);
    std::sort(names.begin(), names.end());
    for (const std::string& name : names) {
        if (name == "." || name == "..") continue;
        const std::string path = (directory + '/') += name;
        struct stat status {};
        checked(fstatat(descriptor, name.c_str(), &status, AT_SYMLINK_NOFOLLOW), "inspect", path);
        visit(path, status);
        if (S_ISDIR(status.st_mode)) walk_beneath(path, visit);
    }
}

struct stat UpperLayer::status(const std::string& path) const {
    struct stat found {};
    checked(fstatat(root_.descriptor(), relative_path(path), &found, AT_SYMLINK_NOFOLLOW),
            "inspect", path);
    return found;
}

File UpperLayer::open(const std::string& path, int flags) const {
    const int all = flags | O_NOFOLLOW | O_CLOEXEC;
    return {checked(openat(root_.descriptor(), relative_path(path), all), "open", path), path};
}

std::string UpperLayer::link_target(const std::string& path) const {
    std::array<char, PATH_MAX> target;
    const ssize_t size =
        readlinkat(root_.descriptor(), relative_path(path), target.data(), target.size());
    return {target.data(), static_cast<std::size_t>(checked(size, "read the link", path))};
}

Xattrs UpperLayer::xattrs(const std::string& path) const {
    const std::string full = root_.name() + path;
    Xattrs found;
    // Asking for the size first spares the kernel a big buffer for each file that has none.
    std::string names(checked(llistxattr(full.c_str(), nullptr, 0), "inspect", path), '\0');
    if (names.empty()) return found;
    checked(llistxattr(full.c_str(), names.data(), names.size()), "inspect", path);
    for (const std::string& name : split(names, '\0')) {
        if (!is_image_xattr(name)) continue;
        // The kernel words a capability for this namespace, so no id of the host is in it.
        std::string& value = found[name];
        value.resize(XATTR_SIZE_MAX);
        value.resize(checked(lgetxattr(full.c_str(), name.c_str(), value.data(), value.size()),
                             "read " + name + " of", path));
        value.shrink_to_fit();
    }
    return found;
}

void UpperLayer::remove(const std::string& path) const {
    checked(unlinkat(root_.descriptor(), relative_path(path), 0), "remove", path);
}

bool UpperLayer::clear_opaque(const std::string& path) const {
    if (lremovexattr((root_.name() + path).c_str(), "user.overlay.opaque") == 0) return true;
    if (errno != ENODATA) throw_errno("inspect", path);
    return false;
}

bool can_hold_upper_layer(const fs::path& directory) {
    return setxattr(directory.c_str(), "user.ingot", "", 0, 0) == 0;
}

}  // namespace ingot::sandbox
