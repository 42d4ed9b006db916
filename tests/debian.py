# SPDX-License-Identifier: GPL-2.0
"""Debian's own arm64 kernel package: something to boot, and its headers."""

import re

from harness import cache, host, step
from harness.fetching import apt

SUITE = "bookworm-backports"
# What the guest needs before it has a root, and what the tests mount
EARLY = "virtio_mmio 9pnet_virtio 9p configfs overlay"
INIT = """#!/busybox sh
for module in /*.ko; do /busybox insmod $module; done
/busybox mount -t 9p -o ro,trans=virtio,msize=512000,cache=loose root /root
/busybox mount -t devtmpfs dev /root/dev
exec /busybox switch_root /root /sbin/init
"""
UNPACK = f"""
    for package in *.deb; do dpkg-deb -x $package .; rm $package; done
    mv boot/vmlinuz-$1 Image
    depmod -b . $1
    sed -i 's|/usr/src/|$(dir $(lastword $(MAKEFILE_LIST)))../|' \
        usr/src/linux-headers-$1/Makefile

    mkdir -p early/root
    cp bin/busybox early
    install init early
    n=10
    modprobe -d . -S $1 --show-depends -a {EARLY} |
        awk '/^insmod/ && !seen[$2]++ {{ print $2 }}' |
        while read -r module; do xzcat $module >early/$n.ko; let n++; done
    # Emulated, depmod would take minutes over all the others.
    find lib/modules -name '*.ko.xz' ! -path '*/hwtracing/*' -delete
    depmod -b . $1
    cd early; find . | cpio -o -H newc >../initrd"""


def kernel():
    """For Machine.foreign; the headers are in usr/src."""
    def build(out):
        host.require(host.BUILD + host.TEST)
        with step.Step("downloading Debian's arm64 kernel") as work:
            apt.fetch(work, SUITE, "linux-headers-arm64", out, False, "arm64")
            meta, = out.iterdir()
            version, = re.findall(r"linux-headers-(\S+)-arm64", step.output(
                "dpkg-deb", "-f", meta, "Depends").decode())
            meta.unlink()
            for package in (f"headers-{version}-arm64",
                            f"headers-{version}-common",
                            f"image-{version}-arm64"):
                apt.fetch(work, SUITE, f"linux-{package}", out, False, "arm64")
            apt.fetch(work, SUITE, f"linux-kbuild-{version}", out)
            apt.fetch(work, "bookworm", "busybox-static", out, False, "arm64")
            (out / "init").write_text(INIT)
            work.shell(UNPACK, f"{version}-arm64", cwd=out)

    return cache.product("debian", (SUITE, INIT, UNPACK), build)


def headers():
    folder, = kernel().glob("usr/src/linux-headers-*-arm64")
    return folder
