"""The local mirror that every tool installs from: several signed views of one pool."""

import email.utils
import hashlib
import json
import os
from pathlib import Path

from .archive import Archive, Package
from .measure import BenchError, run
from .workloads import UPGRADES


class Mirror:
    """The view `old` holds the workloads before the upgrades, and `new` adds the upgrades."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.key = root / "key.asc"
        self._record = root / "upgrades.json"

    @property
    def is_filled(self) -> bool:
        return self._record.exists()

    @property
    def upgrades(self) -> dict[str, list[str]]:
        """For each upgrade case: the package, its old version and its new one."""
        upgrades: dict[str, list[str]] = json.loads(self._record.read_text())
        return upgrades

    def fill(self, archive: Archive, pins: set[str], debs: Path | None) -> None:
        upgrades = {case: _first_upgrade(archive, names) for case, names in UPGRADES.items()}
        newest = archive.show(pins)
        old_pins = set(pins)
        for name, old, new in upgrades.values():
            source = archive.show({f"{name}={new}"})[0].source
            for package in newest:
                if package.source == source:
                    old_pins.remove(package.pin)
                    old_pins.add(f"{package.field('Package')}={old}")
        everything = archive.show(pins | old_pins)
        for package in everything:
            self._add_to_pool(archive, package, debs)
        self.publish("old", [package for package in everything if package.pin in old_pins])
        self.publish("new", everything)
        self._record.write_text(json.dumps(upgrades))

    def packages(self, view: str) -> list[Package]:
        index = self.root / view / "dists/bookworm/main/binary-amd64/Packages"
        return [Package(stanza) for stanza in index.read_text().strip().split("\n\n")]

    def publish(self, view: str, packages: list[Package]) -> None:
        suite = self.root / view / "dists/bookworm"
        index = "".join(f"{package.stanza.strip()}\n\n" for package in packages).encode()
        (suite / "main/binary-amd64").mkdir(parents=True, exist_ok=True)
        (suite / "main/binary-amd64/Packages").write_bytes(index)
        if not (self.root / view / "pool").is_symlink():
            (self.root / view / "pool").symlink_to("../pool")
        (suite / "Release").write_text(
            "Suite: bookworm\nCodename: bookworm\nArchitectures: amd64\nComponents: main\n"
            f"Date: {email.utils.formatdate(usegmt=True)}\nSHA256:\n"
            f" {hashlib.sha256(index).hexdigest()} {len(index)} main/binary-amd64/Packages\n"
        )
        self._sign(suite)

    def _add_to_pool(self, archive: Archive, package: Package, debs: Path | None) -> None:
        target = self.root / package.field("Filename")
        if target.exists():
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        if debs and (debs / package.field("SHA256")).exists():
            os.link(debs / package.field("SHA256"), target)
        else:
            archive.download(package, target)

    def _sign(self, suite: Path) -> None:
        home = self.root / "gnupg"
        home.mkdir(mode=0o700, exist_ok=True)
        gpg = ["gpg", "--homedir", str(home), "--batch", "--yes"]
        try:
            if not self.key.exists():
                run([*gpg, "--passphrase=", "--quick-gen-key", "bench", "ed25519", "sign", "never"])
                run([*gpg, "--armor", "--output", self.key, "--export"])
            run([*gpg, "--output", suite / "InRelease", "--clearsign", suite / "Release"])
        finally:
            run(["gpgconf", "--homedir", home, "--kill", "gpg-agent"])


def _first_upgrade(archive: Archive, names: list[str]) -> list[str]:
    for name in names:
        versions = archive.versions(name)
        if len(versions) > 1:
            return [name, versions[1], versions[0]]
    raise BenchError(f"the archive holds only one version of each of {', '.join(names)}")
