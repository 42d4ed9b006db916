# SPDX-License-Identifier: GPL-2.0
"""How long this machine's perf takes to decode, and how much memory."""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import native
from harness import Failure
from harness.building import perf
from lab import BASE

from . import _bare, table
from ._timing import CORES, Cost, Run, in_turns
from ._traces import TRACES, programs, recording

LONG = 10
SPARSE = "script --itrace=i10000i"
# Debug mode only checks the order of the samples.
BRANCHES = "script --itrace=b --debug-mode"
JOBS = {
    "report": "report --stdio",
    "errors": "script --itrace=e",
    "1 in 10,000": SPARSE,
    "AutoFDO": "inject --itrace=i100000il64 --strip -o injected",
    "every branch": BRANCHES,
}


def command(job: str, file: Path | str, stock: bool = False) -> list[object]:
    binary = perf.build(BASE, stock, native=True) / "bin/perf"
    return [binary, "--buildid-dir", programs(), *job.split(), "-i", file]


def both(job: str, name: str, length: int) -> list[Run]:
    return [Run(command(job, recording(name, length), stock))
            for stock in (True, False)]


@cache
def times(name: str, length: int, stock: bool = False) -> list[float]:
    """That of every 10,000th instruction"""
    words = command(f"{SPARSE} --ns -F time", recording(name, length), stock)
    return list(map(float, re.findall(r"[\d.]+", subprocess.run(
        list(map(str, words)), check=True, capture_output=True,
        text=True).stdout)))


def gain(old: Cost, new: Cost) -> str:
    return (f"{old.seconds / new.seconds:.1f}x "
            f"({old.seconds:.1f} / {new.seconds:.2f})")


def decoders(name: str) -> list[object]:
    """The others must find about as many instructions as we do."""
    bare = native.build("bare-opencsd", "-lopencsd_c_api", "-lopencsd")
    millions = len(times(name, 1)) / 100
    with tempfile.NamedTemporaryFile() as file:
        _bare.write(recording(name, 1), Path(file.name))
        for found in (len(times(name, 1, stock=True)) / 100, int(
                subprocess.check_output([bare, "code", file.name])) / 1e6):
            if abs(found / millions - 1) > 0.05:
                raise Failure(f"{name} has {millions} million instructions, "
                              f"and another decoder finds {found}")
        costs = in_turns(*(Run([bare, part, file.name])
                           for part in ("packets", "code")),
                         *both(SPARSE, name, 1))
    return [name, round(millions),
            *(round(millions / each.seconds) for each in costs)]


def against_stock(length: int) -> Iterator[list[object]]:
    for name in TRACES:
        yield [name, *(gain(*in_turns(*both(job, name, length)))
                       for job in JOBS.values())]


def window(name: str) -> list[object]:
    """The hundredth of the instructions that comes after the first half"""
    each = times(name, LONG)
    job = (f"{BRANCHES} --time {each[len(each) // 2]:.9f},"
           f"{each[len(each) * 51 // 100]:.9f}")
    return [name, gain(*in_turns(*both(job, name, LONG)))]


def cores(job: str) -> list[object]:
    if len(CORES) < 2:
        raise Failure("this needs two cores")
    words = command(JOBS[job], recording("four threads", LONG))
    one, two, pair = in_turns(Run(words), Run(words, cores=2),
                              Run(words, copies=2))
    return [job, f"{one.seconds / two.seconds:.2f}x",
            f"{2 * one.seconds / pair.seconds:.2f}x"]


def growth() -> Iterator[list[object]]:
    def row(name: str, job: str, run: Callable[[int], Run]) -> list[object]:
        short, long = in_turns(run(1), run(LONG))
        return [name, job,
                f"{len(times(name, LONG)) / len(times(name, 1)):.1f}x",
                f"{long.seconds / short.seconds:.1f}x",
                f"{short.mib:.0f} to {long.mib:.0f}",
                f"{long.mib / short.mib:.2f}x"]

    for name in TRACES:
        for job in ("report", "1 in 10,000", "AutoFDO"):
            yield row(name, job, lambda length: Run(
                command(JOBS[job], recording(name, length))))
    yield row("sort", "1 in 10,000, from a pipe", lambda length: Run(
        command(SPARSE, "-"), piped=recording("sort", length, piped=True)))


PARTS: dict[str, Callable[[], None]] = {
    "decoders": lambda: table(
        "Millions of instructions a second, on one core",
        ["Trace", "Millions", "OpenCSD, packets only",
         "OpenCSD, following the code", "Stock perf", "Our perf"],
        map(decoders, TRACES)),
    "usual": lambda: table(
        "Speed on one core, at the usual length (seconds: stock / series)",
        ["Trace", *JOBS], against_stock(1)),
    "long": lambda: table(
        "Speed on one core, at ten times the length", ["Trace", *JOBS],
        against_stock(LONG)),
    "time": lambda: table(
        "Every branch, with --time on 1% of a long recording",
        ["Trace", "Speed"], map(window, TRACES)),
    "cores": lambda: table(
        "Four threads' long recording, on two cores against one",
        ["Job", "Speed", "Two runs side by side"], map(cores, JOBS)),
    "growth": lambda: table(
        "From the usual length to ten times it",
        ["Trace", "Job", "Instructions", "Time", "Peak MiB", "Memory"],
        growth()),
}


def main() -> None:
    chosen = os.environ.get("ONLY", "").split() or list(PARTS)
    if unknown := set(chosen) - set(PARTS):
        raise Failure(f"ONLY has some of {', '.join(PARTS)}, not "
                      f"'{min(unknown)}'")
    for part in chosen:
        PARTS[part]()
