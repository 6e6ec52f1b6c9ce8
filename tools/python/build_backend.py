"""Packs this folder for pip (PEP 517), with the standard library alone."""

from __future__ import annotations

import base64
import email
import hashlib
import stat
import tarfile
import zipfile
from pathlib import Path

HERE = Path(__file__).parent
METADATA = HERE / "dist-info" / "METADATA"
FIELDS = email.message_from_bytes(METADATA.read_bytes())
RELEASE = "{Name}-{Version}".format_map(FIELDS)
WHEEL = b"Wheel-Version: 1.0\nGenerator: hotline\nRoot-Is-Purelib: true\n"


def package_files() -> list[Path]:
    return sorted([*HERE.glob("hotline/**/*.py"), HERE / "hotline" / "py.typed"])


def record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
    return f"{name},sha256={digest},{len(content)}\n"


def wheel_contents(tags: list[str], others: dict[str, bytes]) -> dict[str, bytes]:
    """The package, the `others` and the lists that describe them, by their names in a wheel."""
    info = f"{RELEASE}.dist-info"
    files = {str(path.relative_to(HERE)): path.read_bytes() for path in package_files()}
    files.update(others)
    files.update({f"{info}/{path.name}": path.read_bytes() for path in METADATA.parent.iterdir()})
    files[f"{info}/WHEEL"] = WHEEL + "".join(f"Tag: {tag}\n" for tag in tags).encode()
    record = "".join(record_line(name, content) for name, content in files.items())
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
    return files


def write_wheel(folder: Path, platforms: list[str], others: dict[str, bytes]) -> Path:
    path = folder / f"{RELEASE}-py3-none-{'.'.join(platforms)}.whl"
    tags = [f"py3-none-{platform}" for platform in platforms]
    with zipfile.ZipFile(path, "w") as wheel:
        for name, content in wheel_contents(tags, others).items():
            entry = zipfile.ZipInfo(name)
            mode = 0o755 if name.startswith(f"{RELEASE}.data/scripts/") else 0o644
            entry.external_attr = (stat.S_IFREG | mode) << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return path


def build_wheel(wheel_directory: str, config_settings: object = None,
                metadata_directory: object = None) -> str:
    return write_wheel(Path(wheel_directory), ["any"], {}).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    path = Path(sdist_directory, f"{RELEASE}.tar.gz")
    with tarfile.open(path, "w:gz") as archive:
        archive.add(METADATA, f"{RELEASE}/PKG-INFO")
        for source in [HERE / "pyproject.toml", Path(__file__), METADATA.parent, *package_files()]:
            archive.add(source, f"{RELEASE}/{source.relative_to(HERE)}")
    return path.name
