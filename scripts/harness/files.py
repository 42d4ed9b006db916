# SPDX-License-Identifier: GPL-2.0
"""Sets of files held in memory, by their path inside a tree."""

from pathlib import Path
from typing import NamedTuple


class File(NamedTuple):
    data: bytes
    executable: bool = False


Files = dict[str, File]


def read(path: Path) -> File | None:
    if not path.is_file():
        return None
    return File(path.read_bytes(), bool(path.stat().st_mode & 0o100))


def write(path: Path, file: File | None) -> None:
    """Replace the file at path, or remove it; its hard links stay as is."""
    if file is None:
        path.unlink(missing_ok=True)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    new = path.with_name(f".{path.name}.new")
    try:
        new.write_bytes(file.data)
        new.chmod(0o755 if file.executable else 0o644)
        new.rename(path)
    finally:
        new.unlink(missing_ok=True)


def read_all(top: Path, pattern: str = "**/*") -> Files:
    """The files below top, but for what editors and tools leave behind."""
    return {str(path.relative_to(top)): file
            for path in sorted(top.glob(pattern))
            if not path.name.startswith((".#", "#"))
            and not path.name.endswith(("~", ".swp", ".orig", ".rej", ".pyc"))
            and (file := read(path))}


def under(files: Files, *prefixes: str) -> Files:
    return {path: file for path, file in sorted(files.items())
            if path.startswith(prefixes)}
