"""Runs pip's resolver in the image's interpreter, which may be as old as 2.7.

Usage: resolve.py markers|resolve FOLDER
FOLDER holds pip.whl and request.json, and receives answer.json.
"""

import importlib
import json
import os
import sys
import sysconfig

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401


def load(name):
    # type: (str) -> Any
    return importlib.import_module(name)


def stand_in_for_distutils():
    # type: () -> None
    """Debian packages distutils apart. Older pips import it, but need it only to install."""
    if not (3, 6) <= sys.version_info < (3, 10):
        return
    mock = load("unittest.mock")
    setattr(sysconfig, "_PIP_USE_SYSCONFIG", True)
    for part in ("", ".cmd", ".command", ".command.install", ".dist", ".errors", ".fancy_getopt",
                 ".sysconfig", ".util"):
        sys.modules["distutils" + part] = mock.MagicMock(
            get_python_lib=lambda plat_specific: sysconfig.get_path("purelib"))


def evaluate_markers(request):
    # type: (Any) -> Any
    """For each marker, whether it holds, or else what is wrong with it."""
    markers = load("pip._vendor.packaging.markers")
    answers = []
    for text in request:
        try:
            answers.append(markers.Marker(text).evaluate({"extra": ""}))
        except ValueError as error:
            answers.append(str(error))
    return answers


def prefer(files):
    # type: (set[str]) -> None
    """Has pip try these files before newer ones."""
    evaluator = load("pip._internal.index.package_finder").CandidateEvaluator
    usual_key = evaluator._sort_key
    evaluator._sort_key = lambda self, found: (found.link.filename in files, usual_key(self, found))


def chosen(result):
    # type: (Any) -> Any
    """By file name, the projects that each needs. pip has a node for each set of extras."""
    needs = {}  # type: dict[str, list[str]]
    for node, candidate in result.mapping.items():
        if candidate.source_link is not None:
            needs.setdefault(candidate.source_link.filename, []).extend(
                child.partition("[")[0] for child in result.graph.iter_children(node))
    return needs


def resolve(request):
    # type: (Any) -> Any
    stand_in_for_distutils()
    main = load("pip._internal.cli.main").main
    load("pip._internal.commands.download")
    prefer(set(request["preferred"]))
    resolver = load("pip._internal.resolution.resolvelib.resolver").Resolver
    usual_resolve = resolver.resolve
    answer = {}

    def resolve_and_record(self, *arguments, **options):
        # type: (Any, *Any, **Any) -> Any
        requirements = usual_resolve(self, *arguments, **options)
        answer.update(chosen(self._result))
        return requirements

    resolver.resolve = resolve_and_record
    status = main([str(word) for word in request["arguments"]])
    if status:
        sys.exit(status)
    return answer


def run(task, folder):
    # type: (str, str) -> None
    sys.path[0] = os.path.join(folder, "pip.whl")
    with open(os.path.join(folder, "request.json"), "rb") as request:
        work = resolve if task == "resolve" else evaluate_markers
        answer = work(json.loads(request.read().decode("utf-8")))
    with open(os.path.join(folder, "answer.json"), "w") as output:
        json.dump(answer, output)


if __name__ == "__main__":
    run(*sys.argv[1:])
