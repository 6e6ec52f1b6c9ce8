"""Packs this folder for pip (PEP 517), with the standard library alone."""

from __future__ import annotations

import base64
import email
import hashlib
import tarfile
import zipfile
from pathlib import Path

HERE = Path(__file__).parent
METADATA = HERE / "dist-info" / "METADATA"
RELEASE = "{Name}-{Version}".format_map(email.message_from_bytes(METADATA.read_bytes()))
WHEEL = b"Wheel-Version: 1.0\nGenerator: hotline\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def package_files() -> list[Path]:
    return sorted([*HERE.glob("hotline/**/*.py"), HERE / "hotline" / "py.typed"])


def record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
    return f"{name},sha256={digest},{len(content)}\n"


def build_wheel(wheel_directory: str, config_settings: object = None,
                metadata_directory: object = None) -> str:
    info = f"{RELEASE}.dist-info"
    files = {str(path.relative_to(HERE)): path.read_bytes() for path in package_files()}
    files.update({f"{info}/{path.name}": path.read_bytes() for path in METADATA.parent.iterdir()})
    files[f"{info}/WHEEL"] = WHEEL
    record = "".join(record_line(name, content) for name, content in files.items())
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()

    path = Path(wheel_directory, f"{RELEASE}-py3-none-any.whl")
    with zipfile.ZipFile(path, "w") as wheel:
        for name, content in files.items():
            wheel.writestr(zipfile.ZipInfo(name), content)
    return path.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    path = Path(sdist_directory, f"{RELEASE}.tar.gz")
    with tarfile.open(path, "w:gz") as archive:
        archive.add(METADATA, f"{RELEASE}/PKG-INFO")
        for source in [HERE / "pyproject.toml", Path(__file__), METADATA.parent, *package_files()]:
            archive.add(source, f"{RELEASE}/{source.relative_to(HERE)}")
    return path.name
