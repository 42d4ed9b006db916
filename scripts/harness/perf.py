# SPDX-License-Identifier: GPL-2.0
"""Build perf, for the guest or for the host."""

from pathlib import Path

from . import cache, host, kernel, rootfs, series, sources, step, workdir
from .files import under

INPUTS = ("tools/perf/", "tools/include/", "tools/lib/", "tools/arch/",
          "tools/build/")
LEFT_OUT = ("BABELTRACE2 CAPSTONE DEMANGLE JEVENTS JVMTI LIBDEBUGINFOD "
            "LIBLLVM LIBNUMA LIBPFM4 LZMA RUST SDT SHELLCHECK SLANG")
# libbpf stays: without it, every `perf record` prints two errors.
OPTIONS = ("CORESIGHT=1", "WERROR=0", "BUILD_BPF_SKEL=0", "prefix=/opt/perf",
           *(f"NO_{name}=1" for name in LEFT_OUT.split()))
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


def build(base: str, stock: bool, native: bool = False) -> Path:
    """An installed perf: bin/perf, with its scripts and tests."""
    source = sources.linux(base)
    overlay = {} if stock else under(series.overlay(series.linux(base)),
                                     *INPUTS)
    sysroot = None if native else rootfs.sysroot()
    key = (source.name, OPTIONS, LDFLAGS, sysroot and sysroot.name)

    def make(out: Path) -> None:
        if native:
            host.require(host.TEST)
        title = (f"building {'stock ' * stock}perf for the "
                 + ("host" if native else "guest"))
        with (workdir.prepared("perf", key, source, overlay) as home,
              step.Step(title) as work):
            (home / "out").mkdir(exist_ok=True)
            env = (cross_environment(sysroot, home) if sysroot
                   else {"CC": "ccache gcc", "NO_LIBPYTHON": "1"})
            work.run("make", step.JOBS, "-f", "Makefile.perf", *OPTIONS,
                     f"O={home}/out", f"DESTDIR={out}", "install-bin",
                     cwd=home / "src/tools/perf", env=env)

    return cache.product("perf", (key, overlay), make) / "opt/perf"
