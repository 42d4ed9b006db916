# SPDX-License-Identifier: GPL-2.0
"""Build perf, for the guest or for the host."""

from pathlib import Path

from .. import cache, host, step
from ..fetching import rootfs, sources
from ..files import File, Files, under, write
from ..patches import series
from . import kernel, manual, workdir

INPUTS = ("tools/perf/", "tools/include/", "tools/lib/", "tools/arch/",
          "tools/build/")
LEFT_OUT = ("BABELTRACE2 CAPSTONE DEMANGLE JEVENTS JVMTI LIBDEBUGINFOD "
            "LIBLLVM LIBNUMA LIBPFM4 LZMA RUST SDT SHELLCHECK SLANG")
# People read trace on the host, so it has these after all.
FOR_READING = ("NO_CAPSTONE=1", "NO_DEMANGLE=1")
# libbpf stays: without it, every `perf record` prints two errors.
OPTIONS = ("CORESIGHT=1", "WERROR=0", "BUILD_BPF_SKEL=0", "prefix=/opt/perf",
           *(f"NO_{name}=1" for name in LEFT_OUT.split()))
# Bases differ in what they call libdw.
PORTABLE = ("NO_LIBPYTHON=1", "NO_LIBPERL=1", "NO_LIBDW=1", "NO_DWARF=1")
# perf's callchain test fails if a call goes through the lazy binder.
LDFLAGS = "-Wl,-z,now"

# Stands in for the sysroot's python3-config, whose paths are the guest's.
# With no interpreter for the target, perf's Python module is left out.
PYTHON_CONFIG = """#!/bin/sh
case $1 in
--includes) echo -I{0}/usr/include/python3.11 ;;
*) echo -L{0}/usr/lib/aarch64-linux-gnu -lpython3.11 ;;
esac
"""


def cross_environment(sysroot: Path, home: Path) -> dict[str, str]:
    config = home / "python3-config"
    config.write_text(PYTHON_CONFIG.format(sysroot))
    config.chmod(0o755)
    libraries = f"{sysroot}/usr/lib/aarch64-linux-gnu"
    return {
        "ARCH": "arm64", "CROSS_COMPILE": kernel.CROSS,
        "CC": f"ccache {kernel.CROSS}gcc --sysroot={sysroot}",
        "CXX": f"{kernel.CROSS}g++ --sysroot={sysroot}",
        "LDFLAGS": f"{LDFLAGS} -L{libraries} -Wl,-rpath-link={libraries}:"
                   f"{sysroot}/lib/aarch64-linux-gnu",
        "PYTHON": "false", "PYTHON_CONFIG": str(config),
        "PKG_CONFIG": "pkg-config", "PKG_CONFIG_SYSROOT_DIR": str(sysroot),
        "PKG_CONFIG_LIBDIR": f"{libraries}/pkgconfig",
    }


def options(sysroot: Path | None, static: bool) -> tuple[str, ...]:
    if not sysroot:
        return tuple(each for each in OPTIONS if each not in FOR_READING)
    return OPTIONS + PORTABLE if static else OPTIONS


def identity(source: Path, sysroot: Path | None, static: bool) -> object:
    return (source.name, options(sysroot, static), LDFLAGS,
            sysroot and sysroot.name)


def make(base: str, overlay: Files, work: step.Step, *words: str,
         sysroot: Path | None, static: bool = False) -> bytes:
    """Run perf's make, for the host if there is no sysroot; return perf."""
    source = sources.linux(base)
    with workdir.prepared("perf", identity(source, sysroot, static), source,
                          overlay) as home:
        (home / "out").mkdir(exist_ok=True)
        env = (cross_environment(sysroot, home) if sysroot
               else {"CC": "ccache gcc", "NO_LIBPYTHON": "1"})
        if static:
            env["LDFLAGS"] += " -static"
        work.run("make", step.JOBS, "-f", "Makefile.perf",
                 *options(sysroot, static), f"O={home}/out", *words,
                 cwd=home / "src/tools/perf", env=env)
        return (home / "out/perf").read_bytes()


def perf_files(base: str) -> Files:
    return under(series.overlay(series.linux(base)), *INPUTS)


def build(base: str, stock: bool, native: bool = False,
          without: str = "") -> Path:
    """An installed perf: bin/perf, with its scripts and tests.

    It can be without a set, and those that follow.
    """
    overlay = {} if stock else perf_files(base)
    if without:
        overlay = under(series.before(series.linux(base), without), *INPUTS)
    sysroot = None if native else rootfs.sysroot()

    def install(out: Path) -> None:
        if native:
            host.require(host.PERF)
        where = "host" if native else "guest"
        what = "stock perf" if stock else "perf"
        with step.Step(f"building {what} for the {where}") as work:
            make(base, overlay, work, f"DESTDIR={out}", "install-bin",
                 sysroot=sysroot)
        manual.install(sources.linux(base), overlay, out / "opt/perf")

    key = (identity(sources.linux(base), sysroot, False), overlay, manual.MAN)
    return cache.product("perf", key, install) / "opt/perf"


def portable(base: str) -> Path:
    """The series' perf as one file, which runs on any arm64 distribution"""
    overlay, sysroot = perf_files(base), rootfs.sysroot()

    def link(out: Path) -> None:
        with step.Step("building perf for a board") as work:
            write(out / "perf", File(make(base, overlay, work, "perf",
                                          sysroot=sysroot, static=True), True))

    key = (identity(sources.linux(base), sysroot, True), overlay)
    return cache.product("perf", key, link) / "perf"
