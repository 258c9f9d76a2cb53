#include "model/manifest/syntax.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <cstring>

#include "model/catalog/presets.hpp"
#include "model/catalog/releases.hpp"
#include "util/digest.hpp"
#include "util/text.hpp"
#include "util/toml.hpp"

namespace ingot::inline model::syntax {
namespace {

std::string number(const std::string& text, const Origin& origin, std::string_view what,
                   std::uint64_t least, std::uint64_t most) {
    const auto value = parse_unsigned(trim(text));
    if (!value || *value < least || *value > most) {
        refuse(text, origin, what, fmt::format("Give a whole number from {} to {}.", least, most));
    }
    return std::to_string(*value);
}

/// The text in lower case, if it is one of `choices`.
std::string one_of(const std::string& text, const Origin& origin, const Strings& choices,
                   std::string_view what, std::string remedy) {
    std::string word = to_lower(trim(text));
    if (!contains(choices, word)) refuse(text, origin, what, std::move(remedy));
    return word;
}

}  // namespace

bool is_url(const std::string& text) {
    return text.find("://") != std::string::npos || to_lower(text).starts_with("file:");
}

void refuse(const std::string& text, const Origin& origin, std::string_view what,
            std::string remedy) {
    throw InputError(origin, fmt::format("{} is not {}", to_inline_toml(text), what),
                     std::move(remedy));
}

std::string text(const std::string& text, const Origin& origin) {
    if (text.find('\0') != std::string::npos) {
        throw InputError(origin, "the text holds a NUL character", "Remove it.");
    }
    return text;
}

std::string line(const std::string& text, const Origin& origin) {
    const auto control = [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7F; };
    if (std::ranges::any_of(text, control)) {
        refuse(text, origin, "one line of text", "Remove the line break or control character.");
    }
    return text;
}

std::string nonempty_line(const std::string& text, const Origin& origin) {
    if (text.empty()) throw InputError(origin, "the value is empty", "Fill it in or remove it.");
    return line(text, origin);
}

std::string phrase(const std::string& text, const Origin& origin) {
    return nonempty_line(join(split_words(line(text, origin)), " "), origin);
}

std::string name(const std::string& text, const Origin& origin) {
    if (!made_of(text, "._+-") || starts_with_any(text, ".+-") || text.size() > 100) {
        refuse(text, origin, "a valid name",
               "Use up to 100 letters, digits and `._+-`, starting with a letter or digit.");
    }
    return text;
}

std::string variable_name(const std::string& text, const Origin& origin) {
    if (!made_of(text, "_-")) {
        refuse(text, origin, "a valid variable name", "Use letters, digits, `_` and `-`.");
    }
    return text;
}

std::string env_name(const std::string& text, const Origin& origin) {
    if (!made_of(text, "_") || starts_with_any(text, "0123456789")) {
        refuse(text, origin, "a valid environment variable name",
               "Use letters, digits and `_`, not starting with a digit.");
    }
    return text;
}

std::string path_element(const std::string& text, const Origin& origin) {
    if (text.find(':') != std::string::npos) {
        refuse(text, origin, "one path", "List each path on its own, without colons.");
    }
    return line(text, origin);
}

std::string account(const std::string& text, const Origin& origin) {
    if (!made_of(text, "._-") || starts_with_any(text, ".-0123456789") || text.size() > 32) {
        refuse(text, origin, "a valid user or group name",
               "Use up to 32 letters, digits and `._-`, starting with a letter or `_`.");
    }
    return text;
}

std::string retry_count(const std::string& text, const Origin& origin) {
    return number(text, origin, "a number of retries", 0, 0x7FFFFFFF);
}

std::string id(const std::string& text, const Origin& origin) {
    return number(text, origin, "a user or group id", 0, 0xFFFFFFFE);
}

std::string owner(const std::string& text, const Origin& origin) {
    Strings parts = split(text, ':');
    if (parts.size() > 2) refuse(text, origin, "an owner", "Write USER or USER:GROUP.");
    for (std::string& part : parts) {
        part = parse_unsigned(part) ? id(part, origin) : account(part, origin);
    }
    return join(parts, ":");
}

std::string mode(const std::string& text, const Origin& origin) {
    const std::string digits = text.starts_with("0o") ? text.substr(2) : text;
    if (digits.size() < 3 || digits.size() > 4 ||
        digits.find_first_not_of("01234567") != std::string::npos) {
        refuse(text, origin, "a file mode", "Give three or four octal digits, such as \"0644\".");
    }
    return fmt::format("{:0>4}", digits);
}

std::string archive_word(const std::string& text, const Origin& origin) {
    if (!made_of(text, "._+-~/:@")) {
        refuse(text, origin, "one word",
               "Use letters, digits and `._+-~/:@`, and give several words as a list.");
    }
    return text;
}

std::string fingerprint(const std::string& text, const Origin& origin) {
    std::string digits = to_upper(join(split_words(replace_all(text, ":", "")), ""));
    if (digits.starts_with("0X")) digits.erase(0, 2);
    if ((digits.size() != 40 && digits.size() != 64) ||
        digits.find_first_not_of("0123456789ABCDEF") != std::string::npos) {
        refuse(text, origin, "a key fingerprint",
               "Give all 40 hexadecimal digits, as `gpg --show-keys` prints them.");
    }
    return digits;
}

std::string sha256(const std::string& text, const Origin& origin) {
    std::string digits = to_lower(join(split_words(text), ""));
    if (digits.starts_with("sha256:")) digits.erase(0, digits.find(':') + 1);
    if (!Digest::parse(digits)) {
        refuse(text, origin, "a SHA-256",
               "Give the 64 hexadecimal digits that `sha256sum` prints.");
    }
    return digits;
}

std::string preset(const std::string& text, const Origin& origin) {
    if (is_url(text)) {
        throw InputError(origin, "expected the name of a preset, found a URL",
                         R"(Write the repository like { apt = "URL", key = "KEY" }.)");
    }
    return preset_name(line(text, origin), origin);
}

std::string package_glob(const std::string& text, const Origin& origin) {
    if (!made_of(trim(text), "+.-*?") || starts_with_any(trim(text), "+.-")) {
        refuse(text, origin, "a package name or glob",
               "Use letters, digits, `+.-` and `*?`, and give each its own string.");
    }
    return to_lower(trim(text));
}

std::string package_name(const std::string& text, const Origin& origin) {
    if (!made_of(trim(text), "+.-") || starts_with_any(trim(text), "+.-")) {
        refuse(text, origin, "a package name",
               text.find_first_of("*?") != std::string::npos
                   ? "Name each package. A glob works in `apt.constraints`, which installs nothing."
                   : "Use letters, digits and `+.-`, and give each package its own string.");
    }
    return to_lower(trim(text));
}

std::string project_glob(const std::string& text, const Origin& origin) {
    if (made_of(trim(text), "_.-*?") && !starts_with_any(trim(text), "_.-")) {
        return to_lower(trim(text));
    }
    return package_glob(text, origin);
}

std::string python_version(const std::string& text, const Origin& origin) {
    if (glob_match("[23].+([0-9])?(.+([0-9]))", std::string(trim(text))))
        return std::string(trim(text));
    refuse(text, origin, "a version of Python", "Write it like \"3.12\".");
}

std::string hub_url(const std::string& text, const Origin& origin) {
    std::string url =
        repo_url(is_url(text) ? text : "https://huggingface.co/" + std::string(trim(text)), origin);
    if (RE2::FullMatch(url, R"(https?://[^/]+(/datasets|/spaces)?(/\w[\w.-]*){1,2})")) return url;
    refuse(text, origin, "a Hugging Face repository",
           "Write it like \"openai/whisper-tiny\". A revision goes in `rev`.");
}

std::string image_name(const std::string& text, const Origin& origin) {
    const std::string word = "[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*";
    if (RE2::FullMatch(text, fmt::format(R"(({0}(:\d+)?/)?{0}(/{0})*(:\w[\w.-]{{0,127}})?)", word)))
        return text;
    refuse(text, origin, "the name of an image",
           "Write it in lower case, like \"trainer\" or \"team/trainer:1.2\".");
}

std::string plain_image_name(const std::string& text) {
    std::string plain;
    for (const char c : to_lower(text)) {
        const bool is_word = (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9');
        const bool separates = !plain.empty() && plain.back() != '-' && plain.back() != '.';
        if (is_word || separates) plain += is_word || c == '.' ? c : '-';
    }
    plain.erase(plain.find_last_not_of("-.") + 1);
    return plain.empty() ? "image" : plain;
}

std::string interpreter(const std::string& text, const Origin& origin) {
    if (text.starts_with('/')) return image_path(text, origin);
    std::string command = to_lower(trim(text));
    if (!made_of(command, "+.-") || !command.starts_with("py")) {
        refuse(text, origin, "the name of a Python interpreter",
               "Name the command and the apt package that has it, such as \"python3.11\".");
    }
    return command;
}

std::string stage_name(const std::string& text, const Origin& origin) {
    if (text.starts_with("sdist-") || text.starts_with("pip-") || text.starts_with("ingot-")) {
        refuse(text, origin, "available as a stage's name",
               "Rename it: names that start with `sdist-`, `pip-` or `ingot-` are ingot's own.");
    }
    return name(text, origin);
}

std::string test_need(const std::string& text, const Origin& origin) {
    return one_of(text, origin, {"gpu", "boot"}, "something that a test can need",
                  "Use gpu or boot.");
}

std::string schema_version(const std::string& text, const Origin& origin) {
    if (text != "1") {
        refuse(text, origin, "a schema version that this ingot reads",
               "Write `ingot = 1`, or upgrade ingot.");
    }
    return text;
}

std::string architecture(const std::string& text, const Origin& origin) {
    return find_architecture(text, origin).name;
}

std::string format(const std::string& text, const Origin& /*origin*/) {
    return to_lower(trim(text));
}

std::string duration(const std::string& text, const Origin& origin) {
    std::string rest = to_lower(join(split_words(text), ""));
    if (parse_unsigned(rest)) rest += 's';
    std::uint64_t seconds = 0;
    for (const auto& [unit, length] : {std::pair{'h', 3600U}, {'m', 60U}, {'s', 1U}}) {
        const std::size_t end = rest.find(unit);
        const auto count = parse_unsigned(std::string_view(rest).substr(0, end));
        if (end > 9 || !count) continue;
        seconds += *count * length;
        rest.erase(0, end + 1);
    }
    if (!rest.empty() || seconds == 0) {
        refuse(text, origin, "a duration", R"(Write it like "90s", "30m" or "1h30m".)");
    }
    return std::to_string(seconds) + "s";
}

std::string port(const std::string& text, const Origin& origin) {
    const std::size_t slash = text.find('/');
    const std::string protocol =
        slash == std::string::npos ? "tcp" : to_lower(text.substr(slash + 1));
    if (protocol != "tcp" && protocol != "udp" && protocol != "sctp") {
        refuse(text, origin, "a port", "Write it like 8080, \"8080/tcp\" or \"53/udp\".");
    }
    return number(text.substr(0, slash), origin, "a port", 1, 65535) + "/" + protocol;
}

std::string signal(const std::string& text, const Origin& origin) {
    if (parse_unsigned(text)) return number(text, origin, "a signal", 1, 64);
    std::string bare = to_upper(text);
    if (bare.starts_with("SIG")) bare.erase(0, 3);
    bool known = glob_match("@(RTMIN?(++([0-9]))|RTMAX?(-+([0-9])))", bare);
    for (int candidate = 1; candidate < 32; ++candidate) {
        known = known || bare == sigabbrev_np(candidate);
    }
    if (!known) refuse(text, origin, "a signal", "Write it like \"SIGTERM\" or 15.");
    return "SIG" + bare;
}

std::string layer_count(const std::string& text, const Origin& origin) {
    // Docker's overlay driver stacks no more than 125.
    return number(text, origin, "a usable number of layers", 4, 125);
}

std::string compression(const std::string& text, const Origin& origin) {
    return one_of(text, origin, {"gzip", "zstd", "zstd:chunked"}, "a layer compression",
                  "Use gzip, zstd or zstd:chunked.");
}

std::string unit_name(const std::string& text, const Origin& origin) {
    if (!made_of(text, "-_.:@\\") || text[0] == '.' || text[0] == '-') {
        refuse(text, origin, "the name of a systemd unit",
               R"(Write it like ssh, or in quotes like "apt-daily.timer".)");
    }
    return text;
}

std::string unit_state(const std::string& text, const Origin& origin) {
    return one_of(text, origin, {"enabled", "disabled", "masked"}, "a service's state",
                  "Use enabled, disabled or masked.");
}

std::string kernel_module(const std::string& text, const Origin& origin) {
    std::string module(trim(text));
    if (!made_of(module, "-_") || module[0] == '-') {
        refuse(text, origin, "the name of a kernel module",
               "Write it like mlx5_core, without .ko.");
    }
    return module;
}

std::string ssh_key(const std::string& text, const Origin& origin) {
    const Strings words = split_words(text);
    const auto is_key_type = [](const std::string& word) {
        return word.starts_with("ssh-") || word.starts_with("ecdsa-") || word.starts_with("sk-");
    };
    if (words.size() < 2 || std::none_of(words.begin(), words.end() - 1, is_key_type)) {
        // The text is not shown: it may be a private key.
        throw InputError(origin, "this is not an ssh public key",
                         "Give the line of a .pub file, such as \"ssh-ed25519 AAAA... name\".");
    }
    return line(std::string(trim(text)), origin);
}

std::string pattern(const std::string& text, const Origin& origin) {
    const RE2 compiled(text, RE2::Quiet);
    if (!compiled.ok()) {
        refuse(text, origin, fmt::format("a regular expression ({})", compiled.error()),
               "Put `\\` before a character that is meant literally, in a 'single-quoted' string. "
               "The syntax is RE2's, without look-around or back-references.");
    }
    return syntax::text(text, origin);
}

bool pattern_found(const std::string& pattern, std::string_view text) {
    return RE2::PartialMatch({text.data(), text.size()}, RE2("(?m)" + pattern, RE2::Quiet));
}

}  // namespace ingot::inline model::syntax
