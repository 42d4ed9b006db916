# SPDX-License-Identifier: GPL-2.0
"""Pristine source trees: from Debian, or from LINUX_SRC and QEMU_SRC."""

import functools
import os
import re
from collections.abc import Mapping
from pathlib import Path

from .. import Failure, cache, host, say, step
from . import apt

# Each Linux version that the series applies to, and the suite that has it.
BASES = {"7.3": "trixie-backports", "6.12": "trixie"}
# The shared patches are for this one. See choose_base() for the one that runs.
DEFAULT_BASE = "7.3"
PACKAGE = "linux-source-"

# The oldest point release that the series is known to apply to and build on.
# It does not apply to 6.12.113, where a TMC's lock is not yet a raw spinlock.
OLDEST_SOURCE = {"6.12": "6.12.117"}
# The oldest kernel that `make modules` is known to serve. That can be older,
# as the drivers come from the newest source.
OLDEST_HEADERS = {"6.12": "6.12.95"}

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


def linux_package(base: str) -> tuple[str, str]:
    return BASES[base], PACKAGE + base


def without_download(base: str) -> str:
    return (f"Without the download, set LINUX_SRC to a Linux {base} tarball "
            f"or tree. The bases are: {', '.join(BASES)}.")


def versions_beside(base: str) -> list[str]:
    """The versions of Linux that the base's suite offers today"""
    host.require(host.BUILD)
    with step.Step(f"looking for Linux in {BASES[base]}",
                   without_download(base)) as work:
        return [name.removeprefix(PACKAGE)
                for name in apt.offered(work, BASES[base], PACKAGE)]


def can_be_had(base: str) -> bool:
    """Whether it is in the cache or in Debian. A mirror that is down fails."""
    key = linux_package(base)
    if cache.place("download", key).exists():
        return True
    if cache.place("download-withdrawn", key).exists():
        return False
    if base in versions_beside(base):
        return True
    # Noted until `make update`, so that later runs need no network.
    cache.product("download-withdrawn", key, lambda out: None)
    return False


def choose_base(named: str | None) -> str:
    """The base that was named, or else the default, or else one to be had"""
    if named or os.environ.get("LINUX_SRC") or can_be_had(DEFAULT_BASE):
        return named or DEFAULT_BASE
    for base in filter(can_be_had, BASES):
        say(f"Debian no longer offers Linux {DEFAULT_BASE}: using {base}")
        return base
    raise Failure(f"Debian no longer offers Linux {' or '.join(BASES)}. Name "
                  "a base, and set LINUX_SRC to a tarball or tree of it")


def usable_bases() -> list[str]:
    """Every base, but for those that cannot be had"""
    first = choose_base(None)
    return [base for base in BASES if base == first or can_be_had(base)]


def forget_downloads() -> None:
    """A Linux that Debian has dropped stays, as nothing could replace it."""
    held = {base: cache.place("download", linux_package(base))
            for base in BASES}
    kept = [path for base, path in held.items()
            if path.exists() and base not in versions_beside(base)]
    for path in cache.folder("products").glob("download-*"):
        if path not in kept:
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


def numbers(version: str) -> list[int]:
    """Those at the start of a version such as 6.12.95+deb12-arm64"""
    return [int(part) for part in re.split(r"[^\d.]", version)[0].split(".")
            if part]


def warn_if_old(version: str, where: Path | str,
                oldest: Mapping[str, str]) -> None:
    """It is not refused, as a vendor's tree may have the later changes."""
    known = oldest.get(".".join(version.split(".")[:2]), "")
    if numbers(version) < numbers(known):
        say(f"warning: {where} is Linux {version}, which is older than "
            f"{known}, the oldest that the series is known to work with. If "
            f"this fails, update it to {known} or later")


def base_of(version: str, where: Path,
            oldest: Mapping[str, str] = OLDEST_SOURCE) -> str:
    """The base that serves the version which was found there."""
    base = ".".join(version.split(".")[:2])
    if base not in BASES:
        found = f"Linux {version}" if version else "not a Linux tree"
        raise Failure(f"{where} is {found}, and the series is for Linux "
                      f"{' and '.join(BASES)}")
    warn_if_old(version, where, oldest)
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
        warn_if_old(version, "LINUX_SRC", OLDEST_SOURCE)
        return tree
    if not can_be_had(base):
        raise Failure(f"Debian no longer offers Linux {base}, and it is not in "
                      "the cache. `make update` asks again. "
                      + without_download(base))
    files = download(*linux_package(base), without_download(base))
    return unpack_download("linux", files, UNPACK_LINUX)


@functools.cache
def checkers() -> Path:
    """The Linux whose checkpatch, kernel-doc and ABI validator judge us.

    6.12's are too old, so the default base's successor stands in for it.
    """
    if os.environ.get("LINUX_SRC") or can_be_had(DEFAULT_BASE):
        return linux(DEFAULT_BASE)

    def successor() -> str:
        later = [version for version in versions_beside(DEFAULT_BASE)
                 if numbers(version) > numbers(DEFAULT_BASE)]
        if not later:
            raise Failure(f"the checks need Linux {DEFAULT_BASE} or later, and "
                          f"{BASES[DEFAULT_BASE]} no longer offers one")
        return max(later, key=numbers)

    version = cache.text("download-successor", DEFAULT_BASE, successor)
    say(f"Debian no longer offers Linux {DEFAULT_BASE}: using the checkers of "
        f"{version}")
    files = download(BASES[DEFAULT_BASE], PACKAGE + version)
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
