#include <fmt/core.h>
#include <iconv.h>

#include "model/manifest/python_files.hpp"
#include "model/manifest/requirement.hpp"
#include "model/manifest/sources.hpp"
#include "model/manifest/syntax.hpp"
#include "util/url.hpp"

namespace ingot::inline model {
namespace {

struct LogicalLine {
    std::string text;
    int number = 0;
};

/// The lines that are not empty, with continuations joined and comments removed.
std::vector<LogicalLine> logical_lines(const std::string& text) {
    std::vector<LogicalLine> lines;
    bool continued = false;
    int number = 0;
    for (const std::string& written : split_lines(text)) {
        const std::string spaced = " " + replace_all(written, "\t", " ");
        const std::size_t comment = spaced.find(" #");
        std::string line(trim(spaced.substr(0, comment)));
        ++number;
        if (!continued) lines.push_back({.number = number});
        if (written.starts_with(' ') || written.starts_with('\t')) lines.back().text += ' ';
        continued = line.ends_with('\\');
        if (continued) line.pop_back();
        lines.back().text += line;
    }
    for (LogicalLine& line : lines) line.text = std::string(trim(line.text));
    std::erase_if(lines, [](const LogicalLine& line) { return line.text.empty(); });
    return lines;
}

/// PowerShell saves the output of `pip freeze` as UTF-16, which pip reads.
std::string read_requirements_text(const fs::path& path, const Origin& named_at) {
    std::string bytes = read_project_file(path, named_at);
    if (!bytes.starts_with("\xFF\xFE") && !bytes.starts_with("\xFE\xFF"))
        return read_project_text(path, named_at);
    const std::unique_ptr<void, int (*)(iconv_t)> converter(iconv_open("UTF-8", "UTF-16"),
                                                            iconv_close);
    std::string text(2 * bytes.size(), '\0');
    char* from = bytes.data();
    char* to = text.data();
    std::size_t unread = bytes.size();
    std::size_t room = text.size();
    iconv(converter.get(), &from, &unread, &to, &room);
    if (unread > 0)
        throw InputError(Origin{path}, "this file is not valid UTF-16", "Save it as UTF-8.");
    text.resize(text.size() - room);
    return normalize_text(text);
}

/// Applies --no-binary or --only-binary to its list, and takes it off the opposite one.
void choose_formats(const std::string& value, Strings& chosen, Strings& opposite) {
    for (const std::string& word : split(value, ',')) {
        if (word == ":none:" || word == ":all:") chosen.clear();
        if (word == ":all:") opposite.clear();
        if (word == ":none:") continue;
        chosen.push_back(normal_project_name(trim(word)));
        std::erase(opposite, chosen.back());
    }
}

class RequirementsReader {
public:
    explicit RequirementsReader(RequirementLists& lists) : lists_(lists) {}

    void read(const fs::path& path, const Origin& named_at, bool constraints) {
        const std::string text = read_requirements_text(path, named_at);
        const std::string identity = fs::weakly_canonical(path).string();
        if (contains(open_, identity)) {
            throw InputError(named_at,
                             fmt::format("requirements files form a cycle: {} -> {}",
                                         join(open_, " -> "), identity),
                             "Remove this line.");
        }
        check_file_limits("requirements files", open_.size(), count_++, named_at);
        open_.push_back(identity);
        for (const LogicalLine& line : logical_lines(text)) {
            read_line(line.text, {path.string(), line.number}, constraints);
        }
        open_.pop_back();
    }

    void read_line(const std::string& line, const Origin& origin, bool constraints) {
        if (line.starts_with('!')) {
            throw InputError(origin, "a requirements file cannot remove a package",
                             "Move the line to `python.packages`.");
        }
        if (line.find("${") != std::string::npos) {
            throw InputError(origin, "a requirements file cannot use environment variables",
                             "Write the value out. Credentials go with a source's `secret`.");
        }
        if (line.starts_with('-') && !glob_match("@(-e|--editable)*", line))
            return read_options(line, origin);
        (constraints ? lists_.constraints : lists_.packages)
            .push_back(parse_requirement(line, origin));
    }

private:
    /// A line may hold several options, and a value in quotes may hold spaces.
    void read_options(std::string line, const Origin& origin) {
        while (!line.empty()) {
            const std::string option =
                line.substr(0, line.starts_with("--") ? line.find_first_of(" =") : 2);
            std::string value(trim(line.substr(option.size())));
            const std::size_t end = std::min((' ' + value).find(" -"), value.size());
            line = std::string(trim(value.substr(end)));
            value = std::string(trim(value.substr(0, end)));
            if (value.starts_with('=')) value.erase(0, 1);
            if (glob_match(R"(@("*"|'*'))", value)) value = value.substr(1, value.size() - 2);
            read_option(option, value, origin);
        }
    }

    void read_option(const std::string& option, const std::string& value, const Origin& origin) {
        PythonSpec& spec = lists_.spec;
        const auto is = [&](const char* names) {
            return glob_match(fmt::format("@({})", names), option);
        };
        if (is("-r|--requirement|-c|--constraint")) {
            read(syntax::project_path(value, origin), origin, is("-c|--constraint"));
        } else if (is("-i|--index-url")) {
            const bool is_pypi = lists_.add_index(value, {.origin = origin}).empty();
            spec.uses_default_index = is_pypi && !has_no_index_;
        } else if (is("--extra-index-url")) {
            const bool is_pypi = lists_.add_index(value, {.origin = origin}).empty();
            if (is_pypi && !has_no_index_) spec.uses_default_index = true;
        } else if (is("-f|--find-links")) {
            lists_.add_index(value, {.origin = origin, .is_flat = true});
        } else if (is("--no-index")) {
            has_no_index_ = true;
            spec.uses_default_index = false;
        } else if (is("--no-binary")) {
            choose_formats(value, spec.no_binary, spec.only_binary);
        } else if (is("--only-binary")) {
            choose_formats(value, spec.only_binary, spec.no_binary);
        } else if (is("--prefer-binary")) {
            spec.prefers_binary = true;
        } else if (is("--pre")) {
            spec.prereleases = true;
        } else if (!is("--require-hashes|--trusted-host|--use-feature")) {
            // Those three change nothing here: every file has a hash, and TLS is always checked.
            // The value is not shown, since a URL may hold a password.
            throw InputError(origin, fmt::format("a requirements file cannot use `{}`", option),
                             "Remove it. Options for a build go under [python.build.NAME].");
        }
    }

    RequirementLists& lists_;
    /// The files that are being read, outermost first.
    Strings open_;
    std::size_t count_ = 0;
    bool has_no_index_ = false;
};

}  // namespace

std::string RequirementLists::add_index(const std::string& place, PythonIndex index) {
    index.url = syntax::repo_url(place, index.origin);
    if (glob_match("http?(s)://pypi.@(org|python.org)/simple", index.url)) return "";
    const auto known = std::ranges::find(spec.indexes, index.url, &PythonIndex::url);
    if (known != spec.indexes.end()) {
        if (known->rank == PythonIndex::Rank::named) known->rank = index.rank;
        return known->id;
    }
    // The id goes into the lock, so it is made from the text, which is the same on every machine.
    const std::string host = parse_url(index.url).host;
    index.id =
        fmt::format("{}-{}", local_path(index.url) || is_on_loopback(index.url) ? "local" : host,
                    Digest::of(local_path(index.url) ? place : index.url).hex().substr(0, 8));
    return spec.indexes.emplace_back(std::move(index)).id;
}

void read_requirement_lines(const Value::Array& lines, RequirementLists& lists) {
    RequirementsReader reader(lists);
    // conda's users write "-r file:requirements.txt" too.
    for (const Value& line : lines)
        reader.read_line(replace_all(std::string(trim(line.string())), "-r file:", "-r "),
                         line.origin, false);
}

void read_requirements_file(const fs::path& path, const Origin& named_at, RequirementLists& lists) {
    RequirementsReader(lists).read(path, named_at, false);
}

}  // namespace ingot::inline model
