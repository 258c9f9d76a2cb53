#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/downloads.hpp"
#include "support/workbench.hpp"

namespace ingot::test {

/// `python3`: the host's own Debian interpreter with most of its library, and no pip.
const Deb& fixture_python();
/// Such as "3.11".
const std::string& fixture_python_version();

/// conda-forge's Python 2.7, 3.5, 3.6 or 3.8 as a package: /usr/bin/pythonX.Y, and
/// /usr/bin/`package` if that is another name. It has Debian's dist-packages folders on its path.
/// Nothing where micromamba is absent: skip with `no_micromamba`.
std::optional<Deb> old_python(const std::string& version, const std::string& package);

/// One file of a Python index.
struct IndexFile {
    std::string name;
    std::string bytes;
    std::string uploaded = "2020-01-01T00:00:00Z";
    std::string requires_python;
    bool yanked = false;
    /// Whether pages give its hash.
    bool hashed = true;
};

/// A release of a Python project, such as
///
///     Wheel{.name = "app", .requirements = {"lib>=2"}, .files = {{.path = "app.py", .text = ""}}}
struct Wheel {
    std::string name;
    std::string version = "1.0";
    std::string tag = "py2.py3-none-any";
    /// Each is a Requires-Dist line.
    Strings requirements;
    /// By their paths in the wheel. None means one module, NAME.py, that sets `version`.
    std::vector<Member> files;
    /// The text of entry_points.txt.
    std::string entry_points;
    Strings extras;
    std::string requires_python;
    std::string uploaded = "2020-01-01T00:00:00Z";

    /// NAME-VERSION, as its file and its .dist-info and .data folders start.
    [[nodiscard]] std::string stem() const;
    [[nodiscard]] IndexFile file() const;
    /// A source distribution of the top-level modules among `files`, for setuptools. With
    /// `build_requirements` it has a pyproject.toml that lists them; `prelude` starts its setup.py.
    [[nodiscard]] IndexFile sdist(const Strings& build_requirements = {},
                                  const std::string& prelude = {}) const;
};

/// The real wheel of "NAME==VERSION", from the index of the host's pip, fetched once.
IndexFile real_wheel(const std::string& requirement);

/// A simple index on loopback, in HTML or in JSON as the client prefers. Beside what is published,
/// it has real pip, setuptools and wheel releases for every Python from 2.7 on.
///
///     PackageIndex index({Wheel{.name = "app"}.file()});
///     index.serve(bench);
class PackageIndex {
public:
    enum class Tools { real, none };

    explicit PackageIndex(std::vector<IndexFile> files = {}, Tools tools = Tools::real,
                          Server::Scheme scheme = Server::Scheme::http);

    /// Takes the place of what was published before. Call it between runs.
    void publish(std::vector<IndexFile> files);
    /// Makes this the default index of the bench, by the setting `python-index`.
    void serve(const Workbench& bench) const;
    /// Such as "http://127.0.0.1:8000/simple". Files are under /files on the same server.
    [[nodiscard]] std::string url() const { return server_.url() + "/simple"; }
    Server& server() { return server_; }

    /// False makes it an index that knows only HTML, and so no upload times.
    bool json = true;

private:
    [[nodiscard]] Fault reply(const Request& request) const;

    Tools tools_;
    std::vector<IndexFile> files_;
    TemporaryDirectory nothing_;
    Server server_;
};

}  // namespace ingot::test
