#include "base/file.hpp"
#include "manifest/syntax.hpp"
#include "manifest/syntax_parts.hpp"

namespace ingot::syntax {
namespace {

/// No message here repeats a URL before it is known to hold no password.
std::string url(const std::string& text, const Origin& origin) {
    const std::size_t colon = text.find(':');
    const std::string scheme = to_lower(text.substr(0, colon));
    std::string rest = text.substr(colon + 1);
    if (scheme == "file" && !rest.starts_with("//")) rest = "//" + rest;
    const std::string host = rest.starts_with("//") ? split(rest.substr(2), '/').front() : "";
    if (host.find('@') != std::string::npos) {
        throw InputError(
            origin, "the URL holds credentials",
            "Remove them: a URL is written to the lock and to the image. Name them with `secret`.");
    }
    const bool remote = (scheme == "http" || scheme == "https") && !host.empty();
    const bool local = scheme == "file" && rest.starts_with("///");
    if (!(remote || local) || !made_of(rest, "-._~:/?[]@!$&'()*+,;=%")) {
        throw InputError(
            origin, "this is not a valid URL",
            "Give one http://, https:// or file:/// URL, with a space written as %20.");
    }
    return scheme + ":" + rest;
}

std::string file_url(const fs::path& path) {
    std::string result = "file://";
    for (const char c : path.string()) {
        result += made_of({&c, 1}, "-._~/") ? std::string(1, c)
                                            : fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
    return result;
}

fs::path real_path(const fs::path& path) {
    return fs::weakly_canonical(fs::absolute(path));
}

}  // namespace

std::string image_path(const std::string& text, const Origin& origin) {
    if (!text.starts_with('/')) refuse(text, origin, "an absolute path", "Start it with `/`.");
    Strings parts = split(line(text, origin), '/');
    std::erase(parts, "");
    std::erase(parts, ".");
    if (std::find(parts.begin(), parts.end(), "..") != parts.end()) {
        refuse(text, origin, "a plain path", "Write it without `..`.");
    }
    return "/" + join(parts, "/");
}

std::string destination(const std::string& text, const Origin& origin) {
    const std::string path = image_path(text, origin);
    return text.ends_with('/') && path != "/" ? path + "/" : path;
}

std::string account_path(const std::string& text, const Origin& origin) {
    if (text.find(':') != std::string::npos) {
        refuse(text, origin, "a path that /etc/passwd can hold", "Remove the colon.");
    }
    return image_path(text, origin);
}

std::string path_glob(const std::string& text, const Origin& origin) {
    if (!starts_with_any(text, "/*") || text.ends_with('/')) {
        refuse(text, origin, "a glob over files' absolute paths",
               "Write it like \"/usr/share/man/*\" or \"*.a\".");
    }
    return line(text, origin);
}

std::string project_path(const std::string& text, const Origin& origin) {
    if (is_url(text))
        throw InputError(origin, "expected a path, found a URL", "Name a local file.");
    return (fs::path(origin.file).parent_path() / filled(text, origin)).string();
}

std::string repo_url(const std::string& text, const Origin& origin) {
    const std::string given(trim(text));
    std::string result =
        is_url(given) ? url(given, origin) : file_url(real_path(project_path(given, origin)));
    while (result.ends_with('/')) result.pop_back();
    return result;
}

std::string snapshot_url(const std::string& text, const Origin& origin) {
    // Braces are no part of a URL, so an escape stands in while it is checked.
    std::string result =
        replace_all(repo_url(replace_all(text, "{id}", "%7Bid%7D"), origin), "%7Bid%7D", "{id}");
    if (!is_url(text) || result.starts_with("file:") || result.find("{id}") == std::string::npos) {
        refuse(text, origin, "the URL of a snapshot service",
               "Give an http or https URL with `{id}` where the time goes.");
    }
    return result;
}

std::string download_url(const std::string& text, const Origin& origin) {
    const std::string given(trim(text));
    if (is_url(given)) return url(given, origin);
    // The lock records the file's name, which must not depend on where a link leads.
    const fs::path path = fs::absolute(project_path(given, origin));
    return file_url(real_path(path.parent_path()) / path.filename());
}

std::string file_name(const std::string& text, const Origin& origin) {
    if (is_url(text)) throw InputError(origin, "expected a file's name, found a URL", "Use `url`.");
    std::string given = filled(std::string(trim(text)), origin);
    if (given.find_first_of("/\t") != std::string::npos || given == "." || given == "..") {
        refuse(text, origin, "a file's name", "Leave out the folder, or give the path as `url`.");
    }
    return given;
}

bool is_source_reference(std::string_view text) {
    return to_lower(trim(text)).starts_with(source_prefix);
}

std::string reference(const std::string& text, const Origin& origin) {
    if (!is_source_reference(text)) {
        if (!is_url(text)) return project_path(text, origin);
        throw InputError(origin, "expected a path, found a URL",
                         "Give the URL a name under [sources], and write \"source:NAME\" here.");
    }
    const std::string rest(trim(trim(text).substr(source_prefix.size())));
    const std::size_t slash = rest.find('/');
    return std::string(source_prefix) + name(rest.substr(0, slash), origin) +
           (slash == std::string::npos ? "" : destination(rest.substr(slash), origin));
}

std::string key_location(const std::string& text, const Origin& origin) {
    return is_url(text) ? url(std::string(trim(text)), origin) : reference(text, origin);
}

}  // namespace ingot::syntax
