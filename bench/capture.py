# SPDX-License-Identifier: GPL-2.0
"""How much trace is kept, and what the kernel spends on it."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from harness import TOP
from lab import BASE, Lab

from . import boot, table
from ._chart import bars
from ._memory import SHOW_MEMORY, kernel_memory
from ._profile import Profile, Profiler, profiler
from ._recording import Recording

# About one bufferful of trace, and ten
AUX, USUAL, LONG = "1M", 100_000, 1_000_000
# With no timer to end its turn, a CPU makes more than AUX before perf's comes.
TRBE_AUX = "8M"
SWITCHES = 1000
PERIOD = 1000
# The one whose figures docs/performance.md gives
CHARTED_BASE = "7.3"
MODES = {"per-thread": "--per-thread", "per-CPU": "", "system-wide": "-a"}


class Case(NamedTuple):
    board: str
    mode: str
    threads: int
    rounds: int
    terms: tuple[str, ...]


ALONE = ("", "drain=0", "zerocopy")
CASES = [
    Case("juno", "per-thread", 1, USUAL, ("", "zerocopy")),
    Case("juno", "per-thread", 1, LONG, ALONE),
    Case("juno", "per-CPU", 2, LONG // 2, ("",)),
    Case("juno", "system-wide", 2, LONG // 2, ("",)),
    Case("db410c", "per-thread", 1, LONG, ("zerocopy",)),
    Case("per-core", "per-CPU", 2, LONG // 2, ("zerocopy",)),
    Case("trbe", "per-thread", 1, LONG, ()),
]


def record(counter: Profiler, terms: str, mode: str, program: str) -> Profile:
    """perf has a CPU to itself and writes to memory, so it is never held up."""
    area = TRBE_AUX if counter.lab.guest.machine.board == "trbe" else AUX
    logged = "logged -a" if mode == "system-wide" else "logged"
    profile = counter.run(
        f"taskset -c $(($(nproc) - 1)) perf record -N -o /tmp/x -m ,{area} "
        f"-e cs_etm/{terms}/u {MODES[mode]} -- taskset -c 0 {logged} {program}")
    counter.lab.run("cp /tmp/x perf.data; rm /tmp/x")
    return profile


@cache
def untraced(counter: Profiler, program: str) -> Profile:
    return counter.run(f"taskset -c 0 logged {program}")


def measure(counter: Profiler, case: Case, terms: str) -> list[object]:
    program = f"busy -t {case.threads} {case.rounds}"
    # A system-wide event does its work in other threads, perf's among them.
    idle = (record(counter, terms, case.mode, f"busy -t {case.threads} 0")
            if case.mode == "system-wide" else untraced(counter, program))
    profile = record(counter, terms, case.mode, program)
    lab = counter.lab
    seen = lab.perf("script", f"--itrace=i{PERIOD}i", "-F", "ip,dso"
                    ).stdout.count("/busy)") * PERIOD
    kept = Recording(lab.share / "perf.data").kept
    return [f"{100 * seen / profile.program:.2f}%",
            f"{profile.copied / kept:.2f}",
            (profile.kernel - idle.kernel << 20) // kept, profile.irqs_off]


def keeping(board: str, shares: dict[str, float]) -> Iterator[list[object]]:
    with (profiler(board, True, detail=True) as stock,
          profiler(board, False, detail=True) as ours):
        for case in (case for case in CASES if case.board == board):
            threads = "threads" if case.threads > 1 else "thread"
            what = (f"{case.mode}, {case.threads} {threads}, "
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
            untraced(counter, f"busy -s {rounds}").functions)
        return profile

    more, fewer = cost(2 * SWITCHES), cost(SWITCHES)
    more.functions.subtract(fewer.functions)
    switches = more.calls["etm_event_add"] - fewer.calls["etm_event_add"]
    return more.kernel // switches, {
        name: count // switches for name, count in
        more.functions.most_common(6)}


def switching(board: str) -> Iterator[list[object]]:
    with profiler(board, True) as counter:
        before, top = switch_cost(counter, "")
    yield [board, "stock", before, "1", listed(top)]
    with profiler(board, False) as counter:
        for terms in ("", "drain=0", "zerocopy"):
            after, top = switch_cost(counter, terms)
            yield [board, terms or "series", after, f"{after / before:.2f}",
                   listed(top)]


def memory() -> Iterator[list[object]]:
    """What the kernel is using as a run ends"""
    def used(lab: Lab, terms: str, rounds: int) -> int:
        return kernel_memory(lab.record(
            f"-o /dev/null -m ,{AUX} -e cs_etm/{terms}/u -C 0 sh -c 'taskset "
            f"-c 0 busy {rounds}; {SHOW_MEMORY}'").stdout)

    for stock, choices in ((True, [""]), (False, ["drain", "drain,zerocopy"])):
        with boot("juno", stock=stock, icount=True) as lab:
            for terms in choices:
                _, *found = (used(lab, terms, rounds)
                             for rounds in (USUAL, USUAL, LONG))
                yield [terms or "stock", *found]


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
    if BASE == CHARTED_BASE:
        (TOP / "docs/recovered.svg").write_text(bars(
            "Instructions recovered on Juno, in % (emulated)", shares))
    table("Kernel instructions added to a switch out and in",
          ["Board", "Kernel", "Instructions", "Ratio", "Most of them in"],
          (row for board in boards for row in switching(board)))
    table("The kernel's memory on Juno, in KiB", ["Kernel", "1x", "10x"],
          memory())
