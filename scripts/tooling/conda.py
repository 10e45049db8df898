"""`python -m tooling.conda NAME FOLDER` unpacks one of pins.CONDA_PREFIXES. It needs py-rattler."""

import asyncio
import shutil
import sys
import tempfile
from pathlib import Path

import rattler
from rattler.package_streaming import download_and_extract

from tooling import fetch, pins


async def unpack(package: pins.CondaPackage, prefix: Path) -> None:
    client = rattler.Client.default_client()
    gateway = rattler.Gateway(cache_dir=fetch.cache_folder() / "conda-index", client=client)
    spec = f"{package.name} =={package.version}"
    found = await gateway.query(["conda-forge"], [package.subdir], [spec], recursive=False)
    builds = [record for records in found for record in records if package.sha256 in (None, record.sha256.hex())]
    if not builds:
        sys.exit(f"conda-forge has no {spec} for {package.subdir} with the pinned checksum")
    with tempfile.TemporaryDirectory(dir=prefix) as scratch:
        sha256, _ = await download_and_extract(client, builds[0].url, Path(scratch), builds[0].sha256)
        if sha256 != builds[0].sha256:
            sys.exit(f"{builds[0].file_name} does not match its checksum")
        shutil.copytree(scratch, prefix, symlinks=True, copy_function=shutil.move, dirs_exist_ok=True)


if __name__ == "__main__":
    for wanted in pins.CONDA_PREFIXES[sys.argv[1]]:
        asyncio.run(unpack(wanted, Path(sys.argv[2])))
