# SPDX-License-Identifier: GPL-2.0
"""What the Makefile's targets do."""

import argparse
import importlib
import os
import shlex
import sys

from . import TOP, Failure, cache, host, program, say
from .building import dropin
from .checks import check
from .fetching import sources
from .patches import apply, dist, export, mail, series, tree


def project(base: str, name: str) -> series.Project:
    if name not in ("linux", "qemu"):
        raise Failure(f"TREE is linux or qemu, not '{name}'")
    if os.environ["DROP"]:
        raise Failure("the tree holds the whole series: leave out DROP")
    return series.linux(base) if name == "linux" else series.qemu()


def write_series(base: str) -> None:
    out = TOP / "build/series" / base
    for posting in mail.write_sets(base, out, os.environ["SIGNOFF"] == "1"):
        say(f"{posting.folder}: {len(posting.patches)} patches")
        if posting.picked:
            say("\n".join(["  Of the earlier patches, it needs only:", *(
                f"    {path.relative_to(out)}"
                for path in posting.needs.values())]))


def test(selection: str, *left_out: str) -> None:
    host.require(host.BUILD + host.TEST + host.ACPI)
    if "CAPTURES" not in os.environ:
        left_out += ("captures",)
    marks = " and ".join(f"not {mark}" for mark in left_out)
    os.execv(sys.executable, [
        sys.executable, "-m", "pytest", "-m", marks, "--numprocesses=auto",
        "--dist=loadfile", *shlex.split(selection)])


def bench(names: str) -> None:
    host.require(host.BUILD + host.TEST)
    sys.path += [str(TOP), str(TOP / "tests")]
    known = sorted(path.stem for path in TOP.glob("bench/[a-z]*.py"))
    for name in names.split() or known:
        if name not in known:
            raise Failure(f"B is one of {', '.join(known)}, not '{name}'")
        importlib.import_module(f"bench.{name}").main()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target")
    target = parser.parse_args().target
    named = os.environ["BASE"]
    # Another base must not stand in where the result is that base's patches.
    base = named or sources.DEFAULT_BASE
    if target in ("test", "test-all", "check", "bench"):
        base = os.environ["BASE"] = sources.choose_base(named)
        # If it cannot be had, say so once, and not in every test.
        sources.linux(base)
    match target:
        case "tree":
            tree.assemble(project(base, os.environ["TREE"]))
        case "export":
            export.export(project(base, os.environ["TREE"]))
        case "series":
            write_series(base)
        case "apply":
            apply.run(os.environ["LINUX"])
        case "modules":
            dropin.run(os.environ["KDIR"])
        case "dist":
            dist.run(os.environ["VERSION"])
        case "test":
            test(os.environ["T"], "slow")
        case "test-all":
            os.environ["HARSH"] = os.environ["HARSH"] or "1"
            os.environ.setdefault("BOTH_DECODERS", "1")
            test(os.environ["T"])
        case "check":
            check.run([base], os.environ["C"].split(), check.QUICK)
        case "check-all":
            check.run(named.split() or sources.usable_bases(),
                      os.environ["C"].split(), check.ALL)
        case "bench":
            bench(os.environ["B"])
        case "update":
            sources.forget_downloads()
            newest = sources.linux(sources.choose_base(named))
            say(f"Linux {sources.linux_version(newest)}")
        case "clean-cache":
            cache.remove(cache.ROOT)


program(main)
