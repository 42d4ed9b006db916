# SPDX-License-Identifier: GPL-2.0
"""What the plain command keeps of real programs, and what that costs."""

import os
import random
import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import product
from typing import NamedTuple, TypeVar

from harness import Failure
from lab import Lab, as_user

from . import boot, table
from ._memory import SHOW_MEMORY, kernel_memory
from ._profile import Profile, Profiler, profiler
from ._recording import Recording

T = TypeVar("T")

PERIOD = 100
# Under -icount, every instruction takes a nanosecond.
INSTRUCTIONS_PER_SECOND = 10**9
DISK_SHARE = 1 / 4
TIMEOUT = 1800
FOLDER = "/tmp/work"

SCRIPT = """
counts = {}
for line in open("input"):
    for word in line.split():
        counts[word] = counts.get(word, 0) + 1
for word in sorted(counts, key=counts.get)[-10:]:
    print(word, counts[word])
"""


class Program(NamedTuple):
    command: str
    # The size of the file `input`
    kib: int
    system_wide: bool = False


PROGRAMS = {
    "sort": Program("sort -o output input", 256),
    "gzip": Program("gzip input", 192),
    "pipeline": Program(
        "sh -c 'grep e input | cut -d\" \" -f2 | sort | uniq -c >output'", 192),
    "python": Program("python3 count.py", 32),
    "xz": Program("xz -T4 -0 --block-size=24KiB input", 96),
    "system-wide": Program("sort -o output input", 256, system_wide=True),
}
# Its own memory does not grow with its input.
STEADY = Program("gzip input", 64)
USERS = ("root", "user")
SETTINGS = ("unpinned", "one-cpu", "slow-disk")
KERNELS = ("stock", "series")


class Case(NamedTuple):
    user: str
    setting: str


class Figures(NamedTuple):
    recovered: float
    kept: int
    cost: int
    irqs_off: int


def text(kib: int) -> str:
    """Lines of made-up words, of which a few are common, as in prose"""
    pick = random.Random(0)
    words = ["".join(pick.choices("etaoinshrdlucmfw", k=pick.randint(2, 9)))
             for _ in range(4000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    chosen = pick.choices(words, weights, k=kib * 1024 // 3)
    return "".join(word + (" " if n % 6 else "\n")
                   for n, word in enumerate(chosen, 1))[:kib * 1024]


def prepare(lab: Lab, program: Program) -> None:
    (lab.share / "count.py").write_text(SCRIPT)
    (lab.share / "input").write_text(text(program.kib))


def in_new_folder(script: str) -> str:
    """The folder is in memory, and is the home of whoever runs the script."""
    return f"""rm -rf {FOLDER}; mkdir -m 777 {FOLDER}; cd {FOLDER}
        cp /share/count.py /share/input .; chown 65534:65534 input
        export HOME={FOLDER}; set -o pipefail
        {script}"""


def record_script(case: Case, command: str, disk_rate: int, options: str = "",
                  wrapper: str = "") -> str:
    """A script that records the command into perf.data"""
    perf = f"{wrapper} perf record -e cs_etm//u {options}"
    script = {
        "unpinned": f"{perf} -- {command}",
        "one-cpu": f"taskset -c 0 {perf} -- {command}",
        "slow-disk": f"set -o pipefail; {perf} -o - -- {command} | "
                     f"slow-disk {disk_rate} >perf.data",
    }[case.setting]
    return in_new_folder(as_user(script) if case.user == "user" else script)


def disk_rate(lab: Lab, command: str, user_share: float = 1) -> int:
    """Only the share of its time that a program is in user space makes trace"""
    def counts() -> list[int]:
        return [lab.count(f"etm*:{name}") for name in ("bytes", "cycles")]

    before = counts()
    lab.run(record_script(Case("root", "unpinned"), command, 0),
            timeout=TIMEOUT)
    made, instructions = (new - old for new, old in zip(counts(), before))
    return int(made / instructions * user_share * INSTRUCTIONS_PER_SECOND
               * DISK_SHARE)


class Trial:
    """One program, on one kernel"""

    def __init__(self, counter: Profiler, program: Program) -> None:
        self.counter, self.lab, self.program = counter, counter.lab, program
        prepare(self.lab, program)
        # While the guest waits for the host's files, its clock jumps ahead.
        self.lab.run(in_new_folder(program.command))
        self.untraced = self.run(program.command)
        if program.system_wide:
            # The first recording alone reads every process's files.
            self.record(Case("root", "unpinned"), "true")

    def logged(self, command: str, options: str = "") -> str:
        name, _, arguments = command.partition(" ")
        return f"logged-exec {options} $(type -P {name}) {arguments}"

    def run(self, command: str) -> Profile:
        return self.counter.run(in_new_folder(self.logged(command)), TIMEOUT)

    @cached_property
    def disk_rate(self) -> int:
        user, kernel = self.untraced.user, self.untraced.kernel
        return disk_rate(self.lab, self.program.command, user / (user + kernel))

    def record(self, case: Case, command: str) -> Profile:
        wide = "-a" if self.program.system_wide else ""
        rate = self.disk_rate if case.setting == "slow-disk" else 0
        script = record_script(case, self.logged(command, wide), rate, wide)
        return self.counter.run(script, TIMEOUT)

    def measure(self, case: Case) -> Figures:
        spared = self.untraced.kernel
        # A system-wide event does its work in other threads, perf's among them.
        if self.program.system_wide:
            spared += self.record(case, "true").kernel - self.run("true").kernel
        profile = self.record(case, self.program.command)
        self.lab.run(f"cp {FOLDER}/perf.data .")
        file = Recording(self.lab.share / "perf.data")
        threads = file.family("logged-exec")
        samples = self.lab.perf("script", f"--itrace=i{PERIOD}i", "-F", "tid")
        seen = PERIOD * sum(int(tid) in threads
                            for tid in samples.stdout.split())
        ran = sum(profile.threads[tid] for tid in threads)
        return Figures(seen / ran, file.kept, profile.kernel - spared,
                       profile.irqs_off)


def keeping(name: str, kernel: str, cases: list[Case]) -> list[Figures]:
    with profiler("juno", kernel == "stock", detail=True) as counter:
        return list(map(Trial(counter, PROGRAMS[name]).measure, cases))


def cells(stock: Figures, ours: Figures) -> list[object]:
    def compared(old: int, new: int) -> list[object]:
        return [old, new, f"{new / old:.2f}" if old > 0 and new > 0 else "-"]

    return [*(f"{each.recovered:.3%}" for each in (stock, ours)),
            *(f"{each.kept / (1 << 20):.1f}" for each in (stock, ours)),
            *compared(*((each.cost << 20) // each.kept if each.kept else 0
                        for each in (stock, ours))),
            *compared(stock.irqs_off, ours.irqs_off)]


def memory(kernel: str, cases: list[Case]) -> list[list[object]]:
    def used(case: Case, length: int) -> tuple[int, int, int]:
        prepare(lab, STEADY._replace(kib=STEADY.kib * length))
        command = "sh -c " + shlex.quote(
            f"{STEADY.command}; {SHOW_MEMORY} /proc/$PPID/status >ending")
        lab.run(record_script(case, command, rate,
                              wrapper="/usr/bin/time -f %M -o peak"),
                timeout=TIMEOUT)
        ending = lab.out(f"cat {FOLDER}/ending")
        peak = int(lab.out(f"cat {FOLDER}/peak; rm -r {FOLDER}"))
        return (int(re.findall(r"VmHWM:\s+(\d+)", ending)[0]), peak,
                kernel_memory(ending))

    with boot("juno", stock=kernel == "stock", icount=True) as lab:
        prepare(lab, STEADY)
        # This also has the kernel allocate what it keeps after a first use.
        rate = disk_rate(lab, STEADY.command)
        return [[*case, kernel, *(figure for pair in zip(
            used(case, 1), used(case, 10)) for figure in pair)]
            for case in cases]


def side_by_side(work: Callable[..., T],
                 jobs: Iterable[tuple[object, ...]]) -> Iterator[T]:
    """A guest under -icount keeps one of the host's CPUs busy."""
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        yield from pool.map(lambda job: work(*job), jobs)


def choose(*kinds: Iterable[str]) -> list[list[str]]:
    """Of each kind, the names that ONLY has, or all if it has none of them"""
    wanted = os.environ.get("ONLY", "").split()
    known = [name for kind in kinds for name in kind]
    for name in wanted:
        if name not in known:
            raise Failure(f"ONLY takes {', '.join(known)}, not '{name}'")
    return [[name for name in kind if name in wanted] or list(kind)
            for kind in kinds]


def rows(names: list[str], cases: list[Case]) -> Iterator[list[object]]:
    plan = {name: chosen for name in names if (chosen := [
        case for case in cases
        if case.user == "root" or not PROGRAMS[name].system_wide])}
    results = side_by_side(keeping, ((name, kernel, plan[name])
                                     for name in plan for kernel in KERNELS))
    for name in plan:
        for case, stock, ours in zip(plan[name], next(results), next(results)):
            yield [name, *case, *cells(stock, ours)]


def main() -> None:
    parts, users, settings = choose([*PROGRAMS, "memory"], USERS, SETTINGS)
    cases = [Case(*pair) for pair in product(users, settings)]
    if names := [name for name in parts if name in PROGRAMS]:
        table("`perf record -e cs_etm//u` on Juno", [
            "Program", "User", "Setting", "Instructions recovered, stock",
            "Series", "MiB kept, stock", "Series",
            "Kernel instructions per MiB kept, stock", "Series", "Ratio",
            "Most instructions with interrupts off, stock", "Series", "Ratio"],
            rows(names, cases))
    if "memory" in parts:
        # Unless ONLY says otherwise, where perf keeps up and where it cannot
        few = [case for case in cases if case.user == users[0]
               and (case.setting != "one-cpu" or len(settings) == 1)]
        table("Memory on Juno, in KiB", [
            "User", "Setting", "Kernel", "perf's peak while recording, 1x",
            "10x", "perf's peak, 1x", "10x", "The kernel's, 1x", "10x"],
            (row for found in side_by_side(
                memory, ((kernel, few) for kernel in KERNELS))
             for row in found))
