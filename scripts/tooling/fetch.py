"""Fetches pinned packages from PyPI, conda-forge and apt into a cache outside the checkout, without root."""

import hashlib
import importlib.util
import os
import re
import shutil
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

from tooling import pins
from tooling.common import Command, SetupError, locked, run_quietly, say

NETWORK_REMEDY = "check the network and your proxy settings, or install it yourself (docs/building.md)"


def cache_folder() -> Path:
    """cmake/Rust.cmake has the same rule."""
    if chosen := os.environ.get("SIXFOLD_BUILD_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sixfold-build"


def place_of(name: str, key: object) -> Path:
    return cache_folder() / f"{name}-{hashlib.sha256(repr(key).encode()).hexdigest()[:12]}" / "files"


def cached(name: str, key: object, fill: Callable[[Path], None]) -> Path:
    """A folder that `fill` makes once for each key. It appears whole or not at all."""
    folder = place_of(name, key)
    holder, partial = folder.parent, folder.with_name("partial")
    if folder.is_dir():
        return folder
    with locked(holder, f"Waiting for another process that is fetching {name}"):
        if not folder.is_dir():
            say(f"Fetching {name} into {cache_folder()}")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            fill(partial)
            partial.rename(folder)
    return folder


def unpack_with_apt(package: str, folder: Path, failure: SetupError) -> None:
    """Unpacks one of the distribution's packages. With lists of its own, apt needs no root."""
    if not shutil.which("apt-get"):
        raise failure
    scratch = folder / "apt"
    (scratch / "lists/partial").mkdir(parents=True)
    apt = ["apt-get", "-qq", "-o", f"Dir::State::Lists={scratch}/lists", "-o", f"Dir::Cache={scratch}"]
    run_quietly([*apt, "update"], failure)
    run_quietly([*apt, "download", package], failure, cwd=scratch)
    run_quietly(["dpkg-deb", "--extract", next(scratch.glob("*.deb")), folder], failure)
    shutil.rmtree(scratch)


def debian_package(name: str) -> Path:
    """A folder that holds a package's files as the root would."""
    remedy = "use Debian or Ubuntu, and check the network and your proxy settings"
    failure = SetupError(f"apt-get could not fetch {name}", remedy)
    return cached(name, name, lambda folder: unpack_with_apt(name, folder, failure))


def fill_with_pip(folder: Path) -> None:
    """Debian and Ubuntu leave both pip and ensurepip out of Python."""
    failure = SetupError("this Python has no pip", "install it (python3-pip on Debian and Ubuntu)")
    unpack_with_apt("python3-pip-whl", folder / "root", failure)
    next(folder.rglob("pip-*.whl")).rename(folder / "pip.whl")
    shutil.rmtree(folder / "root")


def spare_pip(may_fetch: bool = True) -> Path | None:
    """A pip to give to Python as a script. None if Python has its own, or if one would have to be fetched."""
    if importlib.util.find_spec("pip"):
        return None
    if (ensurepip := importlib.util.find_spec("ensurepip")) and ensurepip.origin:
        for wheel in Path(ensurepip.origin).parent.glob("_bundled/pip-*.whl"):
            return wheel / "pip"
    if not may_fetch and not place_of("pip", sys.version_info[:2]).is_dir():
        return None
    return cached("pip", sys.version_info[:2], fill_with_pip) / "pip.whl/pip"


def run_pip(name: str, arguments: Command) -> None:
    spare = spare_pip()
    pip: Command = [sys.executable, spare] if spare else [sys.executable, "-m", "pip"]
    run_quietly(
        [*pip, *arguments, "--no-input", "--disable-pip-version-check"],
        SetupError(f"pip could not fetch {name}", NETWORK_REMEDY),
        env={**os.environ, "PIP_REQUIRE_VIRTUALENV": "0"},
    )


def wheels(name: str, *wanted: pins.Wheel) -> Path:
    """A folder for PYTHONPATH. It is no environment, so neither venv nor PEP 668 matters."""

    def fill(folder: Path) -> None:
        requirements = folder / "requirements.txt"
        lines = [" ".join([w.requirement, *(f"--hash=sha256:{h}" for h in w.sha256)]) for w in wanted]
        requirements.write_text("\n".join(lines) + "\n")
        options = ["--no-user", "--only-binary=:all:"]
        run_pip(name, ["install", *options, "--requirement", requirements, "--target", folder])

    return cached(name, (wanted, sys.implementation.cache_tag, pins.MACHINE), fill)


def archive_members(archive: Path, pattern: str) -> Iterator[tuple[str, bytes]]:
    if archive.suffix == ".whl":
        with zipfile.ZipFile(archive) as wheel:
            yield from ((name, wheel.read(name)) for name in wheel.namelist() if re.search(pattern, name))
        return
    with tarfile.open(archive) as source:
        for member in source:
            if re.search(pattern, member.name) and (file := source.extractfile(member)):
                yield member.name, file.read()


def files_from(archive: pins.Archive, pattern: str) -> Path:
    """One folder with those files of a package whose paths match a regular expression."""

    def fill(folder: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            requirements, download = Path(scratch, "requirements.txt"), Path(scratch, "download")
            requirements.write_text(f"{archive.name}=={archive.version} --hash=sha256:{archive.sha256}\n")
            run_pip(archive.name, ["download", "--no-deps", "--requirement", requirements, "--dest", download])
            for name, contents in archive_members(next(download.iterdir()), pattern):
                (folder / Path(name).name).write_bytes(contents)

    return cached(archive.name, (archive, pattern), fill)


def conda_prefix(name: str) -> Path:
    """One of pins.CONDA_PREFIXES, unpacked without its dependencies."""
    packages = pins.CONDA_PREFIXES[name]

    def fill(folder: Path) -> None:
        search_path = [wheels("py-rattler", pins.RATTLER), Path(__file__).parents[1]]
        run_quietly(
            [sys.executable, "-m", "tooling.conda", name, folder],
            SetupError(f"{name} could not be fetched from conda-forge", NETWORK_REMEDY),
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, search_path))},
        )

    return cached(name, packages, fill)
