"""Packs what `make install` gives as a wheel: for pip, or as `wheel_backend.py FOLDER`.

The Python package goes to site-packages, and the rest to the environment's own bin, lib, include
and share. So the commands start without Python, and CMake and man find cotan by the PATH.
"""

import base64
import csv
import hashlib
import io
import os
import platform
import re
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
VERSION = re.findall(r"project\(cotan VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]
STEM = f"cotan-{VERSION}"
TAG = f"py3-none-linux_{platform.machine()}"
PACKAGES = Path("lib/python3/dist-packages")
PIP_ISOLATION = ("PYTHONPATH", "PYTHONNOUSERSITE")
Entry = tuple[str, bytes, int]  # a name in the wheel, the contents, and the mode


def _metadata() -> str:
    lines = [
        "Metadata-Version: 2.1",
        "Name: cotan",
        f"Version: {VERSION}",
        f"Summary: {PROJECT['description']}",
        f"License: {PROJECT['license']}",
        f"Requires-Python: {PROJECT['requires-python']}",
        *(f"Requires-Dist: {needed}" for needed in PROJECT["dependencies"]),
    ]
    for extra, all_needed in PROJECT["optional-dependencies"].items():
        lines.append(f"Provides-Extra: {extra}")
        lines += [f'Requires-Dist: {needed}; extra == "{extra}"' for needed in all_needed]
    lines.append("Description-Content-Type: text/markdown")
    return "\n".join(lines) + "\n\n" + (ROOT / "README.md").read_text(encoding="utf-8")


def _llvm_for(environment: dict[str, str]) -> bytes:
    return subprocess.check_output([ROOT / "scripts/setup.sh", "where"], env=environment)


def _install(tree: str) -> None:
    """A wheel holds no LLVM, so one that set-up has to fetch goes outside the checkout."""
    usual = {name: value for name, value in os.environ.items() if name not in PIP_ISOLATION}
    data = Path(usual.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    environment = {"COTAN_TOOLS": str(data / "cotan"), **usual}
    command = ["make", "-C", str(ROOT), "install", f"PREFIX={tree}", "DESTDIR="]
    if _llvm_for(environment) != _llvm_for(usual):
        command.append("BUILD=build-wheel")
    subprocess.run(command, env=environment, check=True)


def _entries(tree: Path) -> Iterator[Entry]:
    """A wheel has no links, so each becomes a copy."""
    for file in sorted(filter(Path.is_file, tree.rglob("*"))):
        path = file.relative_to(tree)
        is_python = path.is_relative_to(PACKAGES)
        name = path.relative_to(PACKAGES) if is_python else f"{STEM}.data/data" / path
        yield str(name), file.read_bytes(), file.stat().st_mode
    wheel = f"Wheel-Version: 1.0\nGenerator: cotan\nRoot-Is-Purelib: false\nTag: {TAG}\n"
    yield f"{STEM}.dist-info/METADATA", _metadata().encode(), 0o100644
    yield f"{STEM}.dist-info/WHEEL", wheel.encode(), 0o100644


def _with_record(entries: Iterator[Entry]) -> Iterator[Entry]:
    text = io.StringIO()
    record = csv.writer(text)
    for name, contents, mode in entries:
        digest = base64.urlsafe_b64encode(hashlib.sha256(contents).digest()).rstrip(b"=")
        record.writerow([name, f"sha256={digest.decode()}", len(contents)])
        yield name, contents, mode
    record.writerow([f"{STEM}.dist-info/RECORD", "", ""])
    yield f"{STEM}.dist-info/RECORD", text.getvalue().encode(), 0o100644


def pack(tree: Path, folder: Path) -> str:
    """Writes the wheel of an installed tree, and gives its name."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as wheel:
        for name, contents, mode in _with_record(_entries(tree)):
            entry = zipfile.ZipInfo(name)
            entry.external_attr = mode << 16
            wheel.writestr(entry, contents, zipfile.ZIP_DEFLATED)
    file = folder / f"{STEM}-{TAG}.whl"
    folder.mkdir(parents=True, exist_ok=True)
    file.write_bytes(packed.getvalue())
    return file.name


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    with tempfile.TemporaryDirectory(prefix="cotan-") as tree:
        _install(tree)
        return pack(Path(tree), Path(wheel_directory))


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    """The last commit, with the metadata."""
    file = Path(sdist_directory, f"{STEM}.tar.gz").resolve()
    metadata = f"--add-virtual-file={STEM}/PKG-INFO:{_metadata()}"
    command = ["git", "archive", f"--prefix={STEM}/", metadata, "-o", str(file), "HEAD"]
    subprocess.run(command, cwd=ROOT, check=True)
    return file.name


if __name__ == "__main__":
    print(Path(sys.argv[1], build_wheel(sys.argv[1])))
