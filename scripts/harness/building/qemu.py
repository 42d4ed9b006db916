# SPDX-License-Identifier: GPL-2.0
"""Build QEMU, with the CoreSight models or without."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .. import cache, step
from ..fetching import sources
from ..files import Files
from ..patches import series
from . import workdir

BINARY = "qemu-system-aarch64"
DEVICES = "".join(f"CONFIG_{name}=y\n" for name in (
    "ARM_VIRT", "VIRTIO_9P", "VIRTIO_SERIAL"))
CONFIGURE = (
    "--target-list=aarch64-softmmu", "--without-default-features",
    "--without-default-devices", "--with-devices-aarch64=coresight",
    "--enable-tcg", "--enable-fdt=system", "--enable-virtfs", "--enable-attr",
    "--enable-plugins", "--disable-debug-info", "--disable-download",
    "--disable-install-blobs", "--disable-werror", "--cc=ccache gcc",
)


@contextmanager
def built(overlay: Files, *targets: str) -> Iterator[Path]:
    """Bring ninja targets up to date, and hold the build folder meanwhile."""
    source, meson = sources.qemu(), sources.meson()
    env = {"PYTHONPATH": str(meson / "usr/lib/python3/dist-packages")}
    with (workdir.prepared("qemu", (CONFIGURE, DEVICES, meson.name), source,
                           overlay) as home,
          step.Step("building QEMU") as work):
        out = home / "out"
        if not (out / "build.ninja").exists():
            (home / "src/configs/devices/aarch64-softmmu/coresight.mak"
             ).write_text(DEVICES)
            cache.remove(out)
            out.mkdir()
            work.run("../src/configure", *CONFIGURE, cwd=out, env=env)
        work.run("ninja", step.JOBS, *targets, cwd=out, env=env)
        yield out


def target(name: str, patched: bool = True) -> Path:
    """One file that QEMU's build makes, such as a qtest."""
    overlay = series.overlay(series.qemu()) if patched else {}

    def build(out: Path) -> None:
        with built(overlay, name) as objects:
            shutil.copy(objects / name, out)

    key = (name, sources.qemu().name, CONFIGURE, DEVICES, overlay)
    return cache.product("qemu", key, build) / Path(name).name


def binary(patched: bool = True) -> Path:
    return target(BINARY, patched)
