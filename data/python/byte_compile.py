"""Usage: byte_compile.py FOLDER JOBS, with any Python from 2.7 on.

FOLDER/paths lists installed paths, each ended by a NUL. The source of number N is FOLDER/in/N, and
its byte code becomes FOLDER/out/N, unless it does not compile.

The bytes that marshal writes depend on what else the process holds. Each file therefore gets a fork
of its own, from a parent that no file has touched.
"""
import gc
import os
import py_compile
import sys


def compile_one(folder, number, path):
    # type: (str, int, str) -> None
    try:
        py_compile.compile(
            "%s/in/%d" % (folder, number), "%s/out/%d" % (folder, number), path, doraise=True)
    except py_compile.PyCompileError:
        pass


def wait_for_one(running):
    # type: (dict[int, str]) -> None
    child, status = os.wait()
    path = running.pop(child)
    if status != 0:
        sys.exit("the compiler ended with wait status %d on %r" % (status, path))


def main(folder, jobs):
    # type: (str, int) -> None
    with open(folder + "/paths", "rb") as listing:
        paths = listing.read().split(b"\0")[:-1]
    gc.collect()
    gc.disable()
    running = {}  # type: dict[int, str]
    for number, raw in enumerate(paths):
        path = getattr(os, "fsdecode", str)(raw)
        if len(running) >= jobs:
            wait_for_one(running)
        child = os.fork()
        if child == 0:
            compile_one(folder, number, path)
            os._exit(0)
        running[child] = path
    while running:
        wait_for_one(running)


main(sys.argv[1], int(sys.argv[2]))
