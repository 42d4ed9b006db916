# SPDX-License-Identifier: GPL-2.0
"""How long this machine's perf takes to decode, and how much memory."""

import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import native
from harness import Failure
from harness.building import perf
from lab import BASE

from . import _bare, table
from ._traces import TRACES, programs, recording

LONG = 10
# The quickest of this many runs counts, unless they have taken this long.
RUNS, SECONDS = 7, 3
CORES = sorted(os.sched_getaffinity(0))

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


class Cost(NamedTuple):
    seconds: float
    mib: float


def run(command: Sequence[object], cores: Sequence[int], copies: int = 1,
        piped: Path | None = None) -> Cost:
    """Each copy gets one of the cores, if there are several copies."""
    with tempfile.TemporaryDirectory() as home:
        start = time.perf_counter()
        running = [subprocess.Popen(
            ["taskset", "-c", ",".join(map(str, cores[n::copies])),
             "/usr/bin/time", "-f", "%M", "-o", f"peak{n}",
             *map(str, command)], cwd=home, env={"HOME": home},
            stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL) for n in range(copies)]
        for each in running:
            each.communicate(piped.read_bytes() if piped else b"")
            if each.returncode:
                raise Failure(f"failed: {' '.join(map(str, command))}")
        return Cost(time.perf_counter() - start,
                    int(Path(home, "peak0").read_text()) / 1024)


def best(command: Sequence[object], cores: Sequence[int] = CORES[:1],
         copies: int = 1) -> Cost:
    costs = [run(command, cores, copies)]
    while len(costs) < RUNS and sum(cost.seconds for cost in costs) < SECONDS:
        costs.append(run(command, cores, copies))
    return min(costs)


def command(job: str, file: Path | str, stock: bool = False) -> list[object]:
    binary = perf.build(BASE, stock, native=True) / "bin/perf"
    tool, *words = job.split()
    return [binary, "--buildid-dir", programs(), tool, "-i", file, *words]


def output(job: str, file: Path) -> str:
    return subprocess.run(list(map(str, command(job, file))), check=True,
                          capture_output=True, text=True).stdout


@cache
def cost(job: str, name: str, length: int, stock: bool = False) -> Cost:
    return best(command(job, recording(name, length), stock))


@cache
def times(name: str, length: int) -> list[float]:
    """That of every 10,000th instruction"""
    return list(map(float, re.findall(r"[\d.]+", output(
        f"{SPARSE} --ns -F time", recording(name, length)))))


def ratio(old: Cost, new: Cost) -> str:
    return (f"{old.seconds / new.seconds:.1f}x "
            f"({old.seconds:.1f} / {new.seconds:.2f})")


def decoders(name: str) -> list[object]:
    bare = native.build("bare-opencsd", "-lopencsd_c_api", "-lopencsd")
    millions = len(times(name, 1)) / 100
    with tempfile.NamedTemporaryFile() as file:
        _bare.write(recording(name, 1), Path(file.name))
        followed = int(subprocess.check_output([bare, "code", file.name]))
        if abs(followed / 1e6 / millions - 1) > 0.05:
            raise Failure(f"OpenCSD finds {followed:,} instructions in {name}")
        costs = [best([bare, part, file.name]) for part in ("packets", "code")]
    costs += [cost(SPARSE, name, 1, stock) for stock in (True, False)]
    return [name, round(millions),
            *(round(millions / each.seconds) for each in costs)]


def window(name: str) -> list[object]:
    """The hundredth of the instructions that comes after the first half"""
    each = times(name, LONG)
    job = (f"{BRANCHES} --time {each[len(each) // 2]:.9f},"
           f"{each[len(each) * 51 // 100]:.9f}")
    return [name, ratio(*(cost(job, name, LONG, stock)
                          for stock in (True, False)))]


def cores(job: str) -> list[object]:
    words = command(JOBS[job], recording("four threads", LONG))
    one, two, both = best(words), best(words, CORES[:2]), best(
        words, CORES[:2], copies=2)
    return [job, f"{one.seconds / two.seconds:.2f}x",
            f"{2 * one.seconds / both.seconds:.2f}x"]


def growth(name: str) -> Iterator[list[object]]:
    for job in JOBS:
        short, long = (cost(JOBS[job], name, length) for length in (1, LONG))
        yield [name, job, f"{len(times(name, LONG)) / len(times(name, 1)):.1f}x",
               f"{long.seconds / short.seconds:.1f}x",
               f"{short.mib:.0f} to {long.mib:.0f}",
               f"{long.mib / short.mib:.2f}x"]


def pipe() -> list[object]:
    short, long = (run(command(SPARSE, "-"), CORES[:1],
                       piped=recording("sort", length, piped=True))
                   for length in (1, LONG))
    return ["sort, from a pipe", "1 in 10,000", f"{LONG}x",
            f"{long.seconds / short.seconds:.1f}x",
            f"{short.mib:.0f} to {long.mib:.0f}",
            f"{long.mib / short.mib:.2f}x"]


def against_stock(name: str, length: int) -> list[object]:
    return [name, *(ratio(*(cost(job, name, length, stock)
                            for stock in (True, False)))
                    for job in JOBS.values())]


def main() -> None:
    parts = ("decoders", "usual", "long", "time", "cores", "growth")
    chosen = os.environ.get("ONLY", "").split() or list(parts)
    if unknown := set(chosen) - set(parts):
        raise Failure(f"ONLY has some of {', '.join(parts)}, not "
                      f"'{min(unknown)}'")
    if "cores" in chosen and len(CORES) < 2:
        raise Failure("the part 'cores' needs two")

    if "decoders" in chosen:
        table("Millions of instructions a second, on one core",
              ["Trace", "Millions", "OpenCSD, packets only",
               "OpenCSD, following the code", "Stock perf", "Our perf"],
              map(decoders, TRACES))
    for part, length in (("usual", 1), ("long", LONG)):
        if part in chosen:
            table(f"Speed on one core, at the {part} length (seconds, stock / "
                  "series)", ["Trace", *JOBS],
                  (against_stock(name, length) for name in TRACES))
    if "time" in chosen:
        table("Every branch, with --time on 1% of a long recording",
              ["Trace", "Speed (seconds, stock / series)"], map(window, TRACES))
    if "cores" in chosen:
        table("Four threads' long recording, on two cores against one",
              ["Job", "Speed", "Two runs side by side"], map(cores, JOBS))
    if "growth" in chosen:
        table("From the usual length to the long one",
              ["Trace", "Job", "Instructions", "Time", "Peak MiB", "Memory"],
              (row for rows in [*map(growth, TRACES), [pipe()]]
               for row in rows))
