"""Packs an installed tree as a wheel and as a conda package.

Usage: python_packages.py TREE REVISION FOLDER, with tools/python on PYTHONPATH.

Both put the tree's bin/ and share/ into the environment, and the Python package into its
site-packages too. The copy in share/ serves `hotline record` on the Python of other environments.
"""

from __future__ import annotations

import hashlib
import io
import json
import platform
import subprocess
import sys
import tarfile
import time
import zipfile
from pathlib import Path

from build_backend import FIELDS, RELEASE, wheel_contents, write_wheel

MACHINE = platform.machine()


def files_of(tree: Path) -> dict[str, bytes]:
    paths = sorted([*tree.glob("bin/*"), *tree.glob("share/**/*")])
    return {str(path.relative_to(tree)): path.read_bytes() for path in paths if path.is_file()}


def pack_wheel(files: dict[str, bytes], folder: Path) -> None:
    def name_in_wheel(name: str) -> str:
        place = name.replace("bin/", "scripts/", 1) if name.startswith("bin/") else f"data/{name}"
        return f"{RELEASE}.data/{place}"

    # The programs need no glibc at all. These are the tags that every pip since 19.3 accepts.
    platforms = [f"manylinux2014_{MACHINE}", f"manylinux_2_17_{MACHINE}"]
    write_wheel(folder, platforms,
                {name_in_wheel(name): content for name, content in files.items()})


def compressed_tar(files: dict[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            entry.mtime = int(time.time())
            entry.mode = 0o755 if content.startswith((b"\x7fELF", b"#!")) else 0o644
            archive.addfile(entry, io.BytesIO(content))
    return subprocess.run(["zstd", "-q", "-12"], input=packed.getvalue(), stdout=subprocess.PIPE,
                          check=True).stdout


def conda_info(files: dict[str, bytes], revision: int) -> dict[str, bytes]:
    """A package for one platform that is marked "noarch: python" fits every version of Python."""
    index = {"name": FIELDS["Name"], "version": FIELDS["Version"], "build": f"py_{revision}",
             "build_number": revision, "depends": [f"python {FIELDS['Requires-Python']}"],
             "noarch": "python", "subdir": f"linux-{MACHINE}".replace("x86_64", "64"),
             "timestamp": int(time.time() * 1000)}
    paths = [{"_path": name, "path_type": "hardlink", "size_in_bytes": len(content),
              "sha256": hashlib.sha256(content).hexdigest()} for name, content in files.items()]
    documents = {"index": index, "about": {"summary": FIELDS["Summary"]},
                 "paths": {"paths": paths, "paths_version": 1},
                 "link": {"noarch": {"type": "python"}, "package_metadata_version": 1}}
    info = {f"info/{name}.json": json.dumps(value).encode() for name, value in documents.items()}
    return {**info, "info/files": "".join(f"{name}\n" for name in files).encode()}


def pack_conda(files: dict[str, bytes], revision: int, folder: Path) -> None:
    package = wheel_contents(["py3-none-any"], {f"{RELEASE}.dist-info/INSTALLER": b"conda\n"})
    files = {**files, **{f"site-packages/{name}": content for name, content in package.items()}}
    stem = f"{RELEASE}-py_{revision}"
    path = folder / f"{stem}.conda"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("metadata.json", json.dumps({"conda_pkg_format_version": 2}))
        archive.writestr(f"pkg-{stem}.tar.zst", compressed_tar(files))
        archive.writestr(f"info-{stem}.tar.zst", compressed_tar(conda_info(files, revision)))


def main(tree: str, revision: str, folder: str) -> None:
    files = files_of(Path(tree))
    pack_wheel(files, Path(folder))
    pack_conda(files, int(revision), Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
