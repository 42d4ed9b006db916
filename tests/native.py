# SPDX-License-Identifier: GPL-2.0
"""Build the programs and plugins in tests/host/."""

from harness import TOP, cache, step
from harness.fetching import sources
from harness.files import read_all


def build(name, *words, compiler="gcc", inputs=()):
    """Compile NAME.c with the inputs, which are paths in the repository."""
    def make(out):
        step.output(compiler, "-O2", "-g", "-Wall", "-Werror",
                    f"-I{TOP}/tests/host", "-o", out / name,
                    TOP / f"tests/host/{name}.c",
                    *(TOP / path for path in inputs if path.endswith(".c")),
                    *words)

    key = (read_all(TOP / "tests", "**/*.[ch]"), name, words,
           [(TOP / path).read_bytes() for path in inputs])
    return cache.product("host", key, make) / name


def plugin(name, folder):
    """QEMU's options to load a plugin that writes in the folder"""
    glib = step.output("pkg-config", "--cflags", "glib-2.0").decode().split()
    path = build(name, "-shared", "-fPIC", f"-I{sources.qemu()}/include/qemu",
                 *glib)
    return ["-plugin", f"{path},dir={folder}"]
