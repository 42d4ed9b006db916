# SPDX-License-Identifier: GPL-2.0
"""Pristine source trees: from Debian, or from LINUX_SRC and QEMU_SRC."""

import functools
import os
import re
from pathlib import Path

from .. import Failure, cache, host, step
from . import apt

# Each Linux version that the series applies to, and the suite that has it.
BASES = {"7.3": "trixie-backports", "6.12": "trixie"}
DEFAULT_BASE = "7.3"

# Debian has git ignore all but its own folder, which would hide our new files.
UNPACK_LINUX = r"""
    dpkg-deb --fsys-tarfile "$1"/*.deb |
        tar -xO --wildcards '*/linux-source-*.tar.xz' |
        xz -dT0 | tar -x --no-same-owner --strip-components=1
    sed -i '\|^/\*$|d' .gitignore"""

# Debian strips the binaries that these two patches stop the build asking for.
UNPACK_QEMU = """
    tar -xf "$1"/*.orig.tar.xz --no-same-owner --strip-components=1
    tar -xf "$1"/*.debian.tar.xz --no-same-owner
    patch -p1 <debian/patches/disable-pycotap.patch
    patch -p1 <debian/patches/skip-unpack-edk2-blobs.patch
    rm -r debian"""


def download(suite: str, package: str, advice: str = "",
             source: bool = False) -> Path:
    """A package's files, kept until `make update`, and their digest."""
    def build(out: Path) -> None:
        host.require(host.BUILD)
        with step.Step(f"downloading {package}", advice) as work:
            apt.fetch(work, suite, package, out, source)
        (out / "digest").write_text(cache.digest(
            [cache.file_digest(path) for path in sorted(out.iterdir())]))

    return cache.product("download", (suite, package), build)


def forget_downloads() -> None:
    for path in cache.folder("products").glob("download-*"):
        cache.remove(path.rename(cache.folder("partial") / path.name))


def unpack(name: str, key: object, script: str, origin: Path) -> Path:
    def build(out: Path) -> None:
        with step.Step(f"unpacking {name}") as work:
            work.shell(script, origin, cwd=out)

    return cache.product(f"src-{name}", key, build)


def unpack_download(name: str, files: Path, script: str) -> Path:
    return unpack(name, (files / "digest").read_text(), script, files)


def users_own(name: str, variable: str) -> Path | None:
    """A private copy of the tarball or tree that the variable names."""
    if not os.environ.get(variable):
        return None
    origin = Path(os.environ[variable]).expanduser().absolute()
    if origin.is_file():
        return unpack(name, cache.file_digest(origin),
                      'tar -xf "$1" --no-same-owner --strip-components=1',
                      origin)
    if not origin.is_dir():
        raise Failure(f"{variable}: there is no tarball or tree at {origin}")
    listing = step.output("find", ".", "-name", ".git", "-prune", "-o",
                          "-printf", r"%p %s %T@\n", cwd=origin)
    return unpack(name, listing, """
        tar -cC "$1" --exclude=.git . | tar -x --no-same-owner
        if [ -e .config ]; then make ARCH=arm64 mrproper; fi""", origin)


def linux_version(tree: Path) -> str:
    makefile = tree / "Makefile"
    text = makefile.read_text() if makefile.is_file() else ""
    return ".".join(re.findall(r"(?m)^(?:VERSION|PATCHLEVEL|SUBLEVEL) = (\d+)",
                               text))


def base_of(version: str, where: Path) -> str:
    """The base that serves the version which was found there."""
    base = ".".join(version.split(".")[:2])
    if base not in BASES:
        found = f"Linux {version}" if version else "not a Linux tree"
        raise Failure(f"{where} is {found}, and the series is for Linux "
                      f"{' and '.join(BASES)}")
    return base


@functools.cache
def linux(base: str) -> Path:
    if base not in BASES:
        raise Failure(f"the series has no base '{base}'; "
                      f"it has {', '.join(BASES)}")
    if tree := users_own("linux", "LINUX_SRC"):
        if not (version := linux_version(tree)).startswith(f"{base}."):
            found = f"Linux {version}" if version else "not a Linux tree"
            raise Failure(f"LINUX_SRC is {found}, and the base is {base}")
        return tree
    advice = (f"Without the download, set LINUX_SRC to a Linux {base} tarball "
              f"or tree. The bases are: {', '.join(BASES)}.")
    files = download(BASES[base], f"linux-source-{base}", advice)
    return unpack_download("linux", files, UNPACK_LINUX)


@functools.cache
def qemu() -> Path:
    if tree := users_own("qemu", "QEMU_SRC"):
        if not (tree / "hw/arm/virt.c").is_file():
            raise Failure("QEMU_SRC is not a QEMU tree")
        return tree
    advice = ("Without the download, set QEMU_SRC to a QEMU 10.0 tarball or "
              "tree.")
    files = download("trixie", "qemu", advice, source=True)
    return unpack_download("qemu", files, UNPACK_QEMU)


def meson() -> Path:
    """A meson new enough for QEMU, as Debian lays it out under /."""
    return unpack_download("meson", download("bookworm-backports", "meson"),
                           'dpkg-deb -x "$1"/*.deb .')


def dtschema() -> Path:
    """For PYTHONPATH. Debian's build needs a jsonschema that 12 lacks."""
    files = download("trixie-backports", "dt-schema", source=True)
    return unpack_download("dtschema", files, """
        mkdir source
        tar -xf "$1"/*.orig.tar.?z -C source --strip-components=1
        version=$(echo "$1"/*.orig.tar.?z | sed 's/.*_//; s/.orig.*//')
        SETUPTOOLS_SCM_PRETEND_VERSION=$version python3 -m pip install \
            --no-index --no-deps --no-build-isolation --target . ./source
        # Its build asks git which schemas there are.
        cp -r source/dtschema .""")
