"""Debian 12's real archive, seen through the host's mirror by an apt with nothing installed."""

import os
from dataclasses import dataclass
from pathlib import Path

from .measure import BenchError, Command, run

_SUITES = {
    "bookworm": "Debian",
    "bookworm-updates": "Debian",
    "bookworm-security": "Debian-Security",
}


@dataclass(frozen=True)
class Package:
    """One version of a package, as the paragraph of an index."""

    stanza: str

    def field(self, name: str) -> str:
        lines = (line for line in self.stanza.splitlines() if line.startswith(f"{name}: "))
        return next(lines, "").removeprefix(f"{name}: ")

    @property
    def pin(self) -> str:
        return f"{self.field('Package')}={self.field('Version')}"

    @property
    def source(self) -> str:
        return (self.field("Source") or self.field("Package")).split()[0]


def _host_mirror(label: str) -> str:
    urls = run(["apt-get", "indextargets", "--format", "$(REPO_URI)", f"Label: {label}"]).split()
    if not urls:
        raise BenchError(f"the host's apt has no index labelled {label}; run `apt-get update`")
    return urls[0]


class Archive:
    def __init__(self, root: Path) -> None:
        self._root = root
        for folder in ("lists/partial", "cache/archives/partial", "none"):
            (root / folder).mkdir(parents=True, exist_ok=True)
        (root / "status").touch()
        (root / "sources.list").write_text("".join(
            "deb [arch=amd64 signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] "
            f"{_host_mirror(label)} {suite} main contrib non-free non-free-firmware\n"
            for suite, label in _SUITES.items()
        ))
        # Read after the host's settings, so its proxies stay and its hooks go.
        (root / "apt.conf").write_text(f"""
            #clear APT::Update;
            Dir::State "{root}"; Dir::State::status "{root}/status";
            Dir::Cache "{root}/cache" {{ pkgcache "pkgcache.bin"; srcpkgcache "src.bin"; }};
            Dir::Etc {{ sourcelist "{root}/sources.list"; sourceparts "{root}/none"; }};
            Dir::Etc {{ preferences "{root}/none/preferences"; preferencesparts "{root}/none"; }};
            Acquire {{ GzipIndexes "false"; Languages "none"; }};
            APT {{ Install-Recommends "false"; Sandbox::User "root"; }};
        """)
        run(self._apt("apt-get", "update", "--error-on=any"))

    def _apt(self, program: str, *words: str) -> Command:
        return [program, "-c", self._root / "apt.conf", *words]

    def simulation(self, names: list[str]) -> Command:
        return self._apt("apt-get", "install", "--simulate", "?essential", "apt", *names)

    def resolve(self, names: list[str]) -> set[str]:
        """What apt would install, as NAME=VERSION."""
        lines = [line.split() for line in run(self.simulation(names)).splitlines()]
        return {f"{words[1]}={words[2][1:]}" for words in lines if words[:1] == ["Inst"]}

    def versions(self, name: str) -> list[str]:
        """Newest first."""
        rows = run(self._apt("apt-cache", "madison", name)).splitlines()
        return list(dict.fromkeys(row.split("|")[1].strip() for row in rows))

    def show(self, pins: set[str]) -> list[Package]:
        stanzas = run(self._apt("apt-cache", "show", *sorted(pins))).strip().split("\n\n")
        return list({package.pin: package for package in map(Package, stanzas)}.values())

    def download(self, package: Package, target: Path) -> None:
        folder = self._root / "cache"
        run(self._apt("apt-get", "download", package.pin), folder)
        os.replace(next(folder.glob(f"{package.field('Package')}_*.deb")), target)
