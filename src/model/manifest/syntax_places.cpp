#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "model/manifest/syntax.hpp"
#include "util/file.hpp"
#include "util/text.hpp"
#include "util/url.hpp"
#include "util/url_tokens.hpp"

namespace ingot::inline model::syntax {
namespace {

/// The kernel refuses even to say whether a longer path exists.
void require_possible_path(const fs::path& path, const Origin& origin) {
    const auto is_too_long = [](const fs::path& name) { return name.native().size() > NAME_MAX; };
    if (fs::absolute(path).native().size() < PATH_MAX &&
        std::none_of(path.begin(), path.end(), is_too_long))
        return;
    throw InputError(origin, "this is too long to be a path",
                     fmt::format("Correct it. A name has at most {} bytes, and a whole path {}.",
                                 NAME_MAX, PATH_MAX - 1));
}

/// The messages here never quote the URL, which may hold a password.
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
    if (local) require_possible_path(percent_decode(rest), origin);
    return scheme + ":" + rest;
}

std::string file_url(const fs::path& path) {
    return "file://" + percent_encode(path.native(), "/");
}

fs::path real_path(const fs::path& path) {
    return fs::weakly_canonical(fs::absolute(path));
}

/// Checks the "USER@HOST:PORT" and the path of a repository that git reaches without HTTP.
void check_remote(const std::string& authority, const std::string& path, const Origin& origin) {
    const std::size_t at = authority.rfind('@');
    if (at != std::string::npos && authority.find(':') < at) {
        throw InputError(origin, "the URL holds credentials",
                         "Remove them: a URL is written to the lock. Name them with `secret`.");
    }
    const std::string host = authority.substr(at + 1);
    if (!made_of(authority, "-._@:[]") || !made_of(path, "-._~/+%") || host.empty() ||
        authority.starts_with('-') || host.starts_with('-') || path.starts_with('-')) {
        throw InputError(
            origin, "this is not a valid git URL",
            R"(Write it like "https://HOST/PATH" or "git@HOST:PATH", or name a folder.)");
    }
}

}  // namespace

std::string image_path(const std::string& text, const Origin& origin) {
    if (!text.starts_with('/')) refuse(text, origin, "an absolute path", "Start it with `/`.");
    Strings parts = split(line(text, origin), '/');
    std::erase(parts, "");
    std::erase(parts, ".");
    if (contains(parts, "..")) {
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
    const fs::path path = fs::path(origin.file).parent_path() / nonempty_line(text, origin);
    require_possible_path(path, origin);
    return path.string();
}

std::string normal_project_path(const std::string& text, const Origin& origin) {
    fs::path path;
    // A ".." stays, since it may follow a link.
    for (const fs::path& part : fs::path(project_path(text, origin))) {
        if (part != ".") path /= part;
    }
    return path.string();
}

std::string venv(const std::string& text, const Origin& origin) {
    std::string path = image_path(path_element(text, origin), origin);
    if (path == "/" || path == "/usr" || path == "/usr/local") {
        refuse(text, origin, "a folder for a virtual environment",
               "Use one such as \"/opt/venv\". Without `venv`, packages go under /usr/local.");
    }
    return path;
}

std::string cache_path(const std::string& text, const Origin& origin) {
    std::string path = image_path(text, origin);
    if (path == "/work" || glob_match("/?(@(out|deps|proc|sys|dev)?(/*))", path)) {
        refuse(text, origin, "a folder that a stage can keep",
               "Use one of its own, such as \"/var/cache/bazel\".");
    }
    return path;
}

std::string git_url(const std::string& text, const Origin& origin) {
    std::string given(trim(text));
    const std::size_t colon = given.find(':');
    const std::string scheme = to_lower(given.substr(0, colon));
    if (glob_match("@(ssh|git)://*", to_lower(given))) {
        const std::string rest = given.substr(colon + 3);
        const std::size_t slash = std::min(rest.find('/'), rest.size());
        check_remote(rest.substr(0, slash), rest.substr(slash), origin);
        return scheme + "://" + rest;
    }
    if (is_url(given) && !glob_match("@(http|https|file)", scheme)) {
        throw InputError(origin, "this is not a valid git URL",
                         "Start it with https://, http://, ssh://, git:// or file://.");
    }
    // git treats the text before a colon as a host, unless a slash comes first.
    if (is_url(given) || colon >= given.find('/')) return repo_url(given, origin);
    const std::size_t host_end = given.find(':', given.find('@') + 1);
    check_remote(given.substr(0, host_end), given.substr(host_end + 1), origin);
    return given;
}

std::string git_revision(const std::string& text, const Origin& origin) {
    std::string revision(trim(text));
    if (!made_of(revision, "._/+-@") || starts_with_any(revision, "-+./") ||
        revision.find("..") != std::string::npos) {
        refuse(text, origin, "a branch, tag or commit", "Write it like \"v2.11.0\" or \"main\".");
    }
    return revision;
}

std::string repo_url(const std::string& text, const Origin& origin) {
    const std::string given(trim(text));
    std::string result =
        is_url(given) ? url(given, origin) : file_url(real_path(project_path(given, origin)));
    while (result.ends_with('/')) result.pop_back();
    if (!tokens_in(result).empty()) {
        throw InputError(origin, "the URL holds a token in its query",
                         "Remove it: apt, pip and git cannot send one there, and this URL is "
                         "written to the lock. Name the token with `secret`.");
    }
    return result;
}

std::string snapshot_url(const std::string& text, const Origin& origin) {
    // Braces are not valid in a URL, so they are encoded while it is checked.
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
    std::string given = nonempty_line(std::string(trim(text)), origin);
    if (given.find_first_of("/\t") != std::string::npos || given == "." || given == "..") {
        refuse(text, origin, "a file's name", "Leave out the folder, or give the path as `url`.");
    }
    return given;
}

bool is_source_reference(std::string_view text) {
    return to_lower(trim(text)).starts_with(source_prefix);
}

bool is_stage_reference(std::string_view text) {
    return to_lower(trim(text)).starts_with(stage_prefix);
}

std::string reference(const std::string& text, const Origin& origin) {
    if (!is_source_reference(text) && !is_stage_reference(text)) {
        if (!is_url(text)) return project_path(text, origin);
        throw InputError(origin, "expected a path, found a URL",
                         "Give the URL a name under [sources], and write \"source:NAME\" here.");
    }
    const std::string_view prefix = is_stage_reference(text) ? stage_prefix : source_prefix;
    const std::string rest(trim(trim(text).substr(prefix.size())));
    const std::size_t slash = rest.find('/');
    return std::string(prefix) + name(rest.substr(0, slash), origin) +
           (slash == std::string::npos ? "" : destination(rest.substr(slash), origin));
}

std::string key_location(const std::string& text, const Origin& origin) {
    if (is_stage_reference(text)) {
        throw InputError(
            origin, "a repository's key cannot come from a stage",
            "Give a path, a URL or a source. Keys are needed for locking, which runs no stages.");
    }
    return is_url(text) ? url(std::string(trim(text)), origin) : reference(text, origin);
}

}  // namespace ingot::inline model::syntax
