# SPDX-License-Identifier: GPL-2.0
"""The cache that all checkouts share.

A product is a folder named after everything that went into it. It appears
by rename, complete or not at all, and never changes afterwards.
"""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from . import Failure, say

ROOT = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache",
            "coresight-autosink").absolute()


def digest(key: object) -> str:
    return hashlib.sha256(repr(key).encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder(name: str) -> Path:
    if any(char.isspace() or char == ":" for char in str(ROOT)):
        raise Failure(f"Linux cannot be built in '{ROOT}': set XDG_CACHE_HOME "
                      "to a path with no space or colon")
    path = ROOT / name
    path.mkdir(parents=True, exist_ok=True)
    return path


def remove(path: Path) -> None:
    if path.exists():
        shutil.rmtree(path)


@contextmanager
def lock(name: str) -> Iterator[None]:
    with (folder("locks") / name).open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"waiting for another build of {name}")
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def place(kind: str, key: object) -> Path:
    """Where a product is, if it has been built"""
    return folder("products") / f"{kind}-{digest(key)}"


def product(kind: str, key: object, build: Callable[[Path], None]) -> Path:
    """Return the product, calling build(empty folder) if it is missing."""
    done = place(kind, key)
    if done.exists():
        return done
    with lock(done.name):
        if not done.exists():
            partial = folder("partial") / done.name
            remove(partial)
            partial.mkdir()
            try:
                build(partial)
                partial.rename(done)
            finally:
                remove(partial)
    return done


def text(kind: str, key: object, build: Callable[[], str]) -> str:
    """A product that is only some text"""
    def keep(out: Path) -> None:
        (out / "text").write_text(build())

    return (product(kind, key, keep) / "text").read_text()
