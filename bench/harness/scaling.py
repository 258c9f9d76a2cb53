"""Cold builds of generated packages on the real base, to show how cost grows."""

import hashlib
import random
from collections.abc import Iterator
from pathlib import Path

from .archive import Package
from .ingot import Project
from .measure import Sample, emptied, run
from .mirror import Mirror

# devel has as many packages, and about as many files.
_PACKAGES = 189
_FILES_EACH = 80
_BIG_FILES = {"big-small": 1 << 29, "big-large": 1 << 31}

_NAMES = [f"many-{number}" for number in range(10 * _PACKAGES)]
_CASES: dict[str, list[str]] = {
    "base alone": [],
    "1x packages": _NAMES[:_PACKAGES],
    "10x packages": _NAMES,
    "0.5 GiB file": ["big-small"],
    "2 GiB file": ["big-large"],
}


def _fill(name: str, folder: Path) -> None:
    if name in _BIG_FILES:
        with (folder / "zeros").open("wb") as file:
            file.truncate(_BIG_FILES[name])
        return
    generator = random.Random(name)
    for number in range(_FILES_EACH):
        (folder / str(number)).write_text(generator.randbytes(512).hex())


def _generate(mirror: Mirror, name: str, tree: Path) -> Package:
    files = emptied(emptied(tree) / "usr/share" / name)
    _fill(name, files)
    kibibytes = sum(file.stat().st_size for file in files.iterdir()) // 1024
    control = (
        f"Package: {name}\nVersion: 1\nArchitecture: all\nMaintainer: ingot\n"
        f"Installed-Size: {kibibytes}\nDescription: generated\n"
    )
    (emptied(tree / "DEBIAN") / "control").write_text(control)
    sums = run(["md5sum", *sorted(file.relative_to(tree) for file in files.iterdir())], tree)
    (tree / "DEBIAN/md5sums").write_text(sums)
    path = f"pool/{name}_1_all.deb"
    run(["dpkg-deb", "--build", "--root-owner-group", "-Zzstd", "-z1", tree, mirror.root / path])
    deb = (mirror.root / path).read_bytes()
    digest = hashlib.sha256(deb).hexdigest()
    return Package(f"{control}Filename: {path}\nSize: {len(deb)}\nSHA256: {digest}")


def scaling_cases(program: Path, folder: Path, mirror: Mirror) -> Iterator[tuple[str, Sample]]:
    if not (mirror.root / "scaling/dists/bookworm/InRelease").exists():
        generated = [_generate(mirror, name, folder) for name in [*_NAMES, *_BIG_FILES]]
        mirror.publish("scaling", mirror.packages("old") + generated)
    for case, packages in _CASES.items():
        project = Project(program, folder, mirror, "scaling")
        project.write(packages)
        yield case, project.build()
