#pragma once

#include <string>

#include "util/error.hpp"

/// Validators for a manifest's strings. Each returns the canonical spelling, or throws an
/// InputError at `origin`. What they accept is safe to write to the generated files: passwd, group,
/// apt's sources, debconf's selections and the environment files.
namespace ingot::inline model::syntax {

using Check = std::string (*)(const std::string& text, const Origin& origin);

/// Anything without a NUL.
std::string text(const std::string& text, const Origin& origin);
/// Text without control characters, tab aside.
std::string line(const std::string& text, const Origin& origin);
/// A line that is not empty.
std::string nonempty_line(const std::string& text, const Origin& origin);
/// Like `nonempty_line`, without tabs or surrounding spaces, for a lock.
std::string phrase(const std::string& text, const Origin& origin);
/// The name of a repository, variant, hook or input. It is safe as a file name.
std::string name(const std::string& text, const Origin& origin);
std::string variable_name(const std::string& text, const Origin& origin);
std::string env_name(const std::string& text, const Origin& origin);
/// One element of a colon-separated list.
std::string path_element(const std::string& text, const Origin& origin);

/// A user or group name.
std::string account(const std::string& text, const Origin& origin);
std::string retry_count(const std::string& text, const Origin& origin);
/// A uid or gid.
std::string id(const std::string& text, const Origin& origin);
/// "USER" or "USER:GROUP", as names or numbers.
std::string owner(const std::string& text, const Origin& origin);
/// Four octal digits.
std::string mode(const std::string& text, const Origin& origin);

/// Absolute and normalized, with no final slash.
std::string image_path(const std::string& text, const Origin& origin);
/// Like `image_path`, but a final slash is kept.
std::string destination(const std::string& text, const Origin& origin);
/// An image path that fits in a field of /etc/passwd.
std::string account_path(const std::string& text, const Origin& origin);
std::string path_glob(const std::string& text, const Origin& origin);
/// A path relative to `origin`'s file, made usable from the current directory.
std::string project_path(const std::string& text, const Origin& origin);

/// Like `project_path`, but "a" and "./a" give the same result.
std::string normal_project_path(const std::string& text, const Origin& origin);
/// An image path that can hold a virtual environment and be listed in PATH.
std::string venv(const std::string& text, const Origin& origin);
/// An image path at which a stage can keep a folder.
std::string cache_path(const std::string& text, const Origin& origin);

/// An http, https or file URL with no final slash. A project path becomes a file URL.
std::string repo_url(const std::string& text, const Origin& origin);
/// An http or https URL with "{id}" in it.
std::string snapshot_url(const std::string& text, const Origin& origin);
/// The URL of one file. A project path becomes a file URL.
std::string download_url(const std::string& text, const Origin& origin);
/// An http, https, ssh, git or file URL, or "USER@HOST:PATH". A project path becomes a file URL. No
/// part of it can be mistaken for an option.
std::string git_url(const std::string& text, const Origin& origin);
/// A branch, tag or commit that cannot be mistaken for an option.
std::string git_revision(const std::string& text, const Origin& origin);
/// A name without a folder.
std::string file_name(const std::string& text, const Origin& origin);

inline constexpr std::string_view source_prefix = "source:";
bool is_source_reference(std::string_view text);
inline constexpr std::string_view stage_prefix = "stage:";
bool is_stage_reference(std::string_view text);
/// A project path, or "source:NAME" or "stage:NAME" with an optional "/PATH". PATH is normalized,
/// and keeps a final slash.
std::string reference(const std::string& text, const Origin& origin);
/// A URL, or a reference to anything but a stage.
std::string key_location(const std::string& text, const Origin& origin);
/// A suite, a component or a debconf question.
std::string archive_word(const std::string& text, const Origin& origin);
std::string fingerprint(const std::string& text, const Origin& origin);
std::string sha256(const std::string& text, const Origin& origin);
std::string preset(const std::string& text, const Origin& origin);
std::string package_name(const std::string& text, const Origin& origin);
/// A package's name, in which `*` and `?` may stand.
std::string package_glob(const std::string& text, const Origin& origin);
/// Like `package_glob`, with the `_` of Python's names.
std::string project_glob(const std::string& text, const Origin& origin);
/// Such as "python3.11".
std::string interpreter(const std::string& text, const Origin& origin);
/// Such as "3.12" or "3.12.4".
std::string python_version(const std::string& text, const Origin& origin);
/// The URL of a Hugging Face repository, from "OWNER/NAME", "datasets/OWNER/NAME" or a URL.
std::string hub_url(const std::string& text, const Origin& origin);
/// "NAME" or "NAME:TAG", as Docker takes them.
std::string image_name(const std::string& text, const Origin& origin);
/// Any text as such a name. Docker's names are lower-case words with single separators.
std::string plain_image_name(const std::string& text);
/// A name that is not reserved for ingot's own stages.
std::string stage_name(const std::string& text, const Origin& origin);
/// "boot" or "gpu".
std::string test_need(const std::string& text, const Origin& origin);
/// A regular expression, for `pattern_found`.
std::string pattern(const std::string& text, const Origin& origin);

/// A date or a time, in UTC unless it says otherwise, as "YYYYMMDDTHHMMSSZ".
std::string snapshot(const std::string& text, const Origin& origin);
/// A model or a compute capability. `decode_target` checks that the tables know it.
std::string gpu(const std::string& text, const Origin& origin);
/// Such as "580" or "580.126.20".
std::string driver(const std::string& text, const Origin& origin);
std::string cpu(const std::string& text, const Origin& origin);
/// One of NVIDIA's redistributable products, or a component of one.
std::string product(const std::string& text, const Origin& origin);
/// Such as "9.3.0".
std::string release_label(const std::string& text, const Origin& origin);
/// "12" for "12" or "12.8".
std::string cuda_major(const std::string& text, const Origin& origin);

std::string schema_version(const std::string& text, const Origin& origin);
std::string architecture(const std::string& text, const Origin& origin);
std::string format(const std::string& text, const Origin& origin);
/// Such as "90", "30m" or "1h30m", as a number of seconds.
std::string duration(const std::string& text, const Origin& origin);
/// "NUMBER/PROTOCOL".
std::string port(const std::string& text, const Origin& origin);
std::string signal(const std::string& text, const Origin& origin);
std::string layer_count(const std::string& text, const Origin& origin);
std::string compression(const std::string& text, const Origin& origin);

/// A systemd unit, with or without its suffix.
std::string unit_name(const std::string& text, const Origin& origin);
/// "enabled", "disabled" or "masked".
std::string unit_state(const std::string& text, const Origin& origin);
std::string kernel_module(const std::string& text, const Origin& origin);
/// A line of an authorized_keys file.
std::string ssh_key(const std::string& text, const Origin& origin);

/// Whether the text is meant as a URL rather than as a path.
bool is_url(const std::string& text);

/// Throws an InputError that reads "TEXT is not WHAT".
[[noreturn]] void refuse(const std::string& text, const Origin& origin, std::string_view what,
                         std::string remedy);

/// Whether a regular expression that `pattern` passed matches somewhere in `text`, in time
/// linear in its size. `^` and `$` match at each line.
bool pattern_found(const std::string& pattern, std::string_view text);

}  // namespace ingot::inline model::syntax
