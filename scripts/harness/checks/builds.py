# SPDX-License-Identifier: GPL-2.0
"""Checks that the series builds: at each commit, in parts, and otherwise."""

import re
import tempfile
from collections.abc import Callable
from pathlib import Path

from .. import TOP, Failure, cache, host, say, step
from ..building import kernel, perf, programs, workdir
from ..fetching import rootfs, sources
from ..files import Files, read, read_all, under, write
from ..patches import mail, series

OURS = ("CORESIGHT_SYSFS_DEFAULT_SINK", "CORESIGHT_SELECT_KUNIT_TEST")
# The drivers that the guest has no use for, and what the others need
REST = ("CORESIGHT_CPU_DEBUG=m", "ULTRASOC_SMB=m", "CORESIGHT_SOURCE_ETM3X=m",
        "SMP=y", "MMU=y", "MODULES=y", "PERF_EVENTS=y", "SYSFS=y", "DEBUG_FS=y",
        "EFI=y", "ACPI=y", "PCI=y", "ARCH_MULTI_V7=y")


def diagnostics(work: step.Step, about: str = "") -> str:
    return "".join(line for line in re.findall(
        r"(?mi)^.*\b(?:warning|error): .*\n", work.log.read_text())
        if about in line)


def drivers(base: str, files: Files) -> str:
    overlay = under(files, *kernel.INPUTS)

    def build() -> str:
        with (step.Step("building a commit's modules") as work,
              kernel.driver_tree(base, False, overlay, work) as tree):
            work.run(*kernel.MAKE, f"CC=ccache {kernel.CROSS}gcc",
                     f"M={kernel.DRIVERS}", "modules", cwd=tree)
        return diagnostics(work)

    return cache.text("drivers", (kernel.image(base, False).name, overlay),
                      build)


def perf_tool(base: str, files: Files) -> str:
    overlay, sysroot = under(files, *perf.INPUTS), rootfs.sysroot()

    def build() -> str:
        with step.Step("building a commit's perf") as work:
            perf.make(base, overlay, work, "perf", sysroot=sysroot)
        return diagnostics(work, "cs-etm")

    key = (perf.identity(sources.linux(base), sysroot, False), overlay)
    return cache.text("perf-tool", key, build)


def other_tools(base: str, files: Files) -> str:
    programs.tools(base, files)
    return ""


PARTS: dict[tuple[str, ...], Callable[[str, Files], str]] = {
    kernel.INPUTS: drivers, ("tools/perf/", "tools/include/"): perf_tool,
    (programs.TOOLS, programs.SELFTESTS): other_tools}


def build_parts(base: str, name: str, files: Files, changed: Files) -> str:
    """Build what has changed, so far as it is C."""
    say(name)
    found = ""
    for prefixes, build in PARTS.items():
        try:
            said = build(base, files) if under(changed, *prefixes) else ""
        except step.DiskFull:
            raise
        except Failure as failure:
            said = f"{failure}\n"
        found += said and f"{name}:\n{said}"
    return found


def commits(base: str) -> str:
    files: Files = {}
    found = ""
    for patch, changed in series.replay(series.linux(base)):
        files |= changed
        found += build_parts(base, patch.name, files, changed)
    return found


def with_its_needs(base: str, posting: mail.Posting) -> Files:
    project = series.linux(base)
    pristine = {path: file for patch in project.patches()
                for path in patch.edited()
                if (file := read(project.source / path))}
    with tempfile.TemporaryDirectory() as name:
        for path, file in pristine.items():
            write(Path(name, path), file)
        for patch in [*posting.needs.values(), *posting.patches.values()]:
            series.apply(Path(name), patch.read_text(),
                         f"{patch.name} does not apply")
        return {path: file for path, file in read_all(Path(name)).items()
                if file != pristine.get(path)}


def alone(base: str) -> str:
    """Build the sets that skip earlier ones, on only what they need."""
    found = ""
    with tempfile.TemporaryDirectory() as name:
        for posting in mail.write_sets(base, Path(name, "sets")):
            if posting.picked or posting.is_perf:
                files = with_its_needs(base, posting)
                found += build_parts(base, posting.name, files, files)
    return found


def link(base: str, arch: str, cross: str, *configs: list[str]) -> str:
    """Build a tiny kernel in each configuration, one after the other."""
    source, overlay = sources.linux(base), kernel.driver_files(base)
    make = (*kernel.MAKE, f"ARCH={arch}", f"CROSS_COMPILE={cross}", "O=../out")

    def build() -> str:
        with (step.Step(f"linking Linux {base} for {arch}") as work,
              workdir.prepared("link", arch, source, overlay) as home):
            for options in configs:
                work.run(*make, "tinyconfig", cwd=home / "src")
                kernel.extend(home / "out/.config", options)
                work.run(*make, "olddefconfig", cwd=home / "src")
                require(home / "out/.config", options)
                work.run(*make, "vmlinux", "modules", cwd=home / "src")
        return diagnostics(work, "coresight")

    return cache.text("link", (source.name, overlay, make, configs), build)


def require(config: Path, options: list[str]) -> None:
    """Kconfig drops an option that it cannot have, and says nothing."""
    lines = config.read_text().splitlines()
    for name in ("CORESIGHT", "CORESIGHT_LINK_AND_SINK_TMC", *OURS):
        wanted = [line for line in options if f"CONFIG_{name}=" in line]
        if wanted != [line for line in lines if f"CONFIG_{name}=" in line]:
            raise Failure(f"{config} does not have {name} as it was asked")


def everything(state: str) -> list[str]:
    guest = (TOP / "arch/arm64/configs/coresight-vm.config").read_text()
    lines = re.findall(r"(?m)^CONFIG_(\w*(?:CORESIGHT|KUNIT)\w*=.)", guest)
    return [f"CONFIG_{line}".replace("=m", f"={state}")
            for line in (*REST, *lines, f"{OURS[0]}=y")]


def without_ours(options: list[str]) -> list[str]:
    return [*(line for line in options if not any(n in line for n in OURS)),
            *(f"# CONFIG_{name} is not set" for name in OURS)]


def builtin(base: str) -> str:
    """Built in, with no tracing or power management; then with ours off"""
    return link(base, "arm64", kernel.CROSS, everything("y"),
                without_ours(everything("y")))


def arm32(base: str) -> str:
    host.require(host.ARM)
    options = [line for line in everything("m") if "EFI" not in line
               and "PCI" not in line]
    return link(base, "arm", "arm-linux-gnueabihf-", options)
