# SPDX-License-Identifier: GPL-2.0
"""How much trace is kept, and what the kernel spends on it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from harness import TOP

from . import table
from ._chart import bars
from ._profile import Profile, Profiler, profiler

# About one bufferful of trace, and ten
AUX, USUAL, LONG = "1M", 200_000, 2_000_000
SWITCHES = 2000
PERIOD = 1000
MODES = {"per-thread": "--per-thread", "per-CPU": "", "system-wide": "-a"}


class Case(NamedTuple):
    board: str
    mode: str
    threads: int
    rounds: int
    terms: tuple[str, ...] = ("", "drain")


ALONE = ("", "drain", "zerocopy", "drain,zerocopy")
CASES = [
    Case("juno", "per-thread", 1, USUAL, ("", "drain,zerocopy")),
    Case("juno", "per-thread", 1, LONG, ALONE),
    Case("juno", "per-CPU", 2, LONG // 2),
    Case("juno", "system-wide", 2, LONG // 2),
    Case("db410c", "per-thread", 1, LONG, ("drain,zerocopy",)),
    Case("per-core", "per-CPU", 2, LONG // 2, ("drain,zerocopy",)),
    Case("trbe", "per-thread", 1, LONG, ()),
]


def record(counter: Profiler, terms: str, mode: str, program: str) -> Profile:
    return counter.run(f"perf record -N -m ,{AUX} -e cs_etm/{terms}/u "
                       f"{MODES[mode]} -- taskset -c 0 logged {program}")


def measure(counter: Profiler, case: Case, terms: str) -> list[object]:
    program = f"busy -t {case.threads} {case.rounds}"
    idle = counter.run(f"taskset -c 0 logged {program}")
    profile = record(counter, terms, case.mode, program)
    lab = counter.lab
    seen = lab.perf("script", f"--itrace=i{PERIOD}i", "-F", "ip,dso"
                    ).stdout.count("/busy)") * PERIOD
    kept = sum(int(size, 16) for size in re.findall(
        r"PERF_RECORD_AUX offset: \S+ size: (\w+)",
        lab.perf("report", "-D", "--no-itrace").stdout))
    return [f"{100 * seen / profile.program:.2f}%",
            f"{profile.copied / kept:.2f}",
            (profile.kernel - idle.kernel << 20) // kept, profile.irqs_off]


def keeping(board: str, shares: dict[str, float]) -> Iterator[list[object]]:
    with (profiler(board, True, detail=True) as stock,
          profiler(board, False, detail=True) as ours):
        for case in (case for case in CASES if case.board == board):
            what = (f"{case.mode}, {case.threads} thread"
                    f"{'s' * (case.threads > 1)}, "
                    f"{case.rounds * case.threads // USUAL}x")
            for counter, terms in [(stock, ""),
                                   *((ours, terms) for terms in case.terms)]:
                name = "stock" if counter is stock else terms or "series"
                figures = measure(counter, case, terms)
                if case.rounds > USUAL and board == "juno":
                    shares[f"{what}: {name}"] = float(str(figures[0])[:-1])
                yield [board, what, name, *figures]


def switch_cost(counter: Profiler, terms: str) -> tuple[int, dict[str, int]]:
    """What tracing adds to switching the thread out and in again"""
    def cost(rounds: int) -> Profile:
        profile = record(counter, terms, "per-thread", f"busy -s {rounds}")
        profile.functions.subtract(
            counter.run(f"taskset -c 0 logged busy -s {rounds}").functions)
        return profile

    more, fewer = cost(2 * SWITCHES), cost(SWITCHES)
    more.functions.subtract(fewer.functions)
    return more.kernel // SWITCHES, {
        name: count // SWITCHES for name, count in
        more.functions.most_common(6)}


def switching(board: str) -> Iterator[list[object]]:
    with profiler(board, True) as counter:
        before, top = switch_cost(counter, "")
    yield [board, "stock", before, "1", listed(top)]
    with profiler(board, False) as counter:
        for terms in ("", "drain,zerocopy"):
            after, top = switch_cost(counter, terms)
            yield [board, terms or "series", after, f"{after / before:.2f}",
                   listed(top)]


def listed(functions: dict[str, int]) -> str:
    return ", ".join(f"`{name}` {count}" for name, count in functions.items())


def main() -> None:
    boards = dict.fromkeys(case.board for case in CASES)
    shares: dict[str, float] = {}
    table(f"A {AUX} AUX area, and 1x or 10x as much trace",
          ["Board", "Run", "Kernel", "Instructions recovered",
           "Bytes copied per byte kept", "Kernel instructions per MiB kept",
           "Most instructions with interrupts off"],
          (row for board in boards for row in keeping(board, shares)))
    (TOP / "docs/recovered.svg").write_text(bars(
        "Instructions recovered on Juno, in % (emulated)", shares))
    table("Kernel instructions added to a switch out and in",
          ["Board", "Kernel", "Instructions", "Ratio", "Most of them in"],
          (row for board in boards for row in switching(board)))
