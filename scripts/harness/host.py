# SPDX-License-Identifier: GPL-2.0
"""The Debian packages that the host needs, and their installation."""

import functools
import os
import shlex
import subprocess
import sys

from . import Failure, cache, say, step

BUILD = (
    "bc", "bison", "build-essential", "ccache", "debian-archive-keyring",
    "device-tree-compiler", "flex", "g++-aarch64-linux-gnu",
    "gcc-aarch64-linux-gnu", "git", "kmod", "libattr1-dev", "libfdt-dev",
    "libglib2.0-dev", "mmdebstrap", "ninja-build", "pkg-config",
    "python3-setuptools", "python3-venv", "rsync", "xz-utils", "zlib1g-dev",
)
PERF = ("bzip2", "libcapstone-dev", "libdw-dev", "libelf-dev",
        "libopencsd-dev", "libtraceevent-dev", "libzstd-dev")
TEST = PERF + (
    "clang", "cpio", "graphviz", "libclang-rt-dev", "libopencsd-bin",
    "protobuf-compiler", "python3-pytest", "python3-pytest-xdist", "time",
)
ACPI = ("qemu-efi-aarch64",)
CHECK = ("flake8", "mypy", "python3-git", "python3-ply", "shellcheck")
PGO = ("bolt-19", "clang-22", "llvm-22")
ARM = ("gcc-arm-linux-gnueabihf",)
SPHINX = ("graphviz", "python3-sphinx", "python3-yaml")
SCHEMA = ("python3-jsonschema", "python3-libfdt", "python3-rfc3987",
          "python3-ruamel.yaml", "yamllint", "python3-pip",
          "python3-setuptools-scm", "python3-wheel")


def missing(packages: tuple[str, ...]) -> list[str]:
    listing = step.output("dpkg-query", "-W", "-f",
                          "${db:Status-Status} ${Package} ${Provides}\n")
    # On an arm64 host, gcc provides what is elsewhere the cross compiler.
    installed = {name for line in listing.decode().splitlines()
                 if line.startswith("installed ")
                 for name in line.replace(",", " ").split()}
    return [name for name in packages if name not in installed]


@functools.cache
def require(packages: tuple[str, ...]) -> None:
    """Install those of the packages that are missing."""
    if not (wanted := missing(packages)):
        return
    say(f"installing host packages: {' '.join(wanted)}")
    script = ("apt-get update; DEBIAN_FRONTEND=noninteractive apt-get install "
              f"-y --no-install-recommends {shlex.join(wanted)}")
    sudo = "sudo " if os.geteuid() else ""
    command = f"{sudo}sh -c {shlex.quote(script)}"
    # apt-get fails, and does not wait, if another is running.
    with cache.lock("host-packages"):
        if subprocess.run(command, shell=True, stdout=sys.stderr).returncode:
            raise Failure(f"cannot install host packages. Run:\n  {command}")
