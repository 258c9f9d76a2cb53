"""Usage: judge.py FOLDER, with any Python from 2.7 on.

Answers FOLDER/question in FOLDER/answer, by the `packaging` of the pip in FOLDER/pip. The question
has either `markers` to evaluate, or `projects` whose requirements are to be checked.
"""
import importlib
import json
import sys

MYPY = False
if MYPY:
    from typing import Any, Iterator  # noqa: F401


def packaging(module):
    # type: (str) -> Any
    return importlib.import_module("pip._vendor.packaging." + module)


def normal(name):
    # type: (str) -> Any
    return packaging("utils").canonicalize_name(name)


def holds(marker, extra):
    # type: (Any, str) -> bool
    """Older releases of `packaging` compare extras letter by letter."""
    spellings = {extra, normal(extra), normal(extra).replace("-", "_")}
    return marker is None or any(marker.evaluate({"extra": each}) for each in spellings)


def allows(specifier, version):
    # type: (Any, str) -> bool
    try:
        return not str(specifier) or bool(specifier.contains(version, prereleases=True))
    except ValueError:
        return False


def needs(project, extra):
    # type: (Any, str) -> Iterator[Any]
    """What a project requires by itself, or what one of its extras adds."""
    for line in project["requires"]:
        try:
            need = packaging("requirements").Requirement(line)
        except ValueError:
            continue  # Old releases have lines that no installer reads any more.
        if holds(need.marker, extra) and not (extra and holds(need.marker, "")):
            need.marker = None
            yield need


def unmet(name, projects):
    # type: (str, Any) -> Iterator[dict[str, str]]
    """An extra's requirements count against the project that asks for the extra."""
    wanted = projects[name]["python"]
    release = "%d.%d.%d" % sys.version_info[:3]
    try:
        if not allows(packaging("specifiers").SpecifierSet(wanted), release):
            yield {"project": name, "needs": "Python" + wanted, "found": release, "line": ""}
    except ValueError:
        pass
    queue = [(name, extra) for extra in [""] + projects[name]["extras"]]
    for owner, extra in queue:
        for need in needs(projects[owner], extra):
            other = normal(need.name)
            found = projects[other]["version"] if other in projects else ""
            if not found or not allows(need.specifier, found):
                yield {"project": name, "needs": str(need), "found": found, "line": str(need)}
            elif projects[other]["checked"]:
                queue += [(other, e) for e in sorted(need.extras) if (other, e) not in queue]


def answer(question):
    # type: (Any) -> Any
    if "markers" in question:
        marker = packaging("markers").Marker
        return {"hold": [not text or holds(marker(text), "") for text in question["markers"]],
                "tags": [str(tag) for tag in packaging("tags").sys_tags()]}
    projects = question["projects"]
    return [problem for name in sorted(projects) if projects[name]["checked"]
            for problem in unmet(name, projects)]


def main(folder):
    # type: (str) -> None
    sys.path.insert(0, folder + "/pip")
    with open(folder + "/question", "rb") as source:
        result = answer(json.loads(source.read().decode("utf-8")))
    with open(folder + "/answer", "w") as target:
        json.dump(result, target)


main(sys.argv[1])
