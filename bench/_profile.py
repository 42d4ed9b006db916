# SPDX-License-Identifier: GPL-2.0
"""Count what a guest's threads execute, with tests/host/profile.c."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import native
from lab import Lab

from . import boot

KERNEL = 1 << 63
# Where Linux maps a position-independent program, as opposed to its libraries
PROGRAM = range(0xaa << 40, 0xab << 40)


@dataclass
class Profile:
    copied: int
    irqs_off: int
    user: int = 0
    program: int = 0
    # What each thread completed in user space, outside the vDSO
    threads: Counter[int] = field(default_factory=Counter)
    calls: Counter[str] = field(default_factory=Counter)
    functions: Counter[str] = field(default_factory=Counter)
    modules: Counter[str] = field(default_factory=Counter)

    @property
    def kernel(self) -> int:
        return self.functions.total()


class Profiler:
    def __init__(self, lab: Lab, folder: Path, detail: bool) -> None:
        self.lab, self.folder = lab, folder
        self.symbols = sorted(
            (int(address, 16), name, "".join(module)) for address, kind, name,
            *module in map(str.split, lab.out("cat /proc/kallsyms").split("\n"))
            if kind in "tT" and not name.startswith("$"))
        self.addresses = [symbol[0] for symbol in self.symbols]
        if detail:
            (folder / "memcpy").write_text(str(next(
                at for at, name, _ in self.symbols if name == "__pi_memcpy")))
        lab.run("logged")

    def read(self, name: str) -> list[list[int]]:
        return [list(map(int, line.split()))
                for line in (self.folder / name).read_text().splitlines()]

    def run(self, script: str, timeout: int = 7200) -> Profile:
        """The script starts the count with `logged PROGRAM`."""
        self.lab.run(f"{script}\nlogged", timeout=timeout)
        totals, *blocks = self.read("profile")
        profile = Profile(totals[0], totals[1])
        profile.threads.update({tid: n for tid, n in self.read("threads")})
        for address, visits, count in blocks:
            if address < KERNEL:
                profile.user += count
                if address in PROGRAM:
                    profile.program += count
                continue
            start, name, module = self.symbols[
                bisect_right(self.addresses, address) - 1]
            if address == start:
                profile.calls[name] += visits
            profile.functions[name] += count
            profile.modules[module] += count
        return profile


@contextmanager
def profiler(board: str, stock: bool, detail: bool = False,
             append: tuple[str, ...] = ()) -> Iterator[Profiler]:
    with (TemporaryDirectory() as folder,
          boot(board, stock=stock, icount=True, append=append,
               options=native.plugin("profile", folder)) as lab):
        yield Profiler(lab, Path(folder), detail)
