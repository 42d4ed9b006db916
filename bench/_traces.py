# SPDX-License-Identifier: GPL-2.0
"""Recordings of real programs, for the benchmark of decoding."""

import functools
import shutil
from pathlib import Path
from typing import NamedTuple

from harness import cache
from lab import BASE, HARSH, Lab, guest_files, read

from . import boot
from .programs import PROGRAMS, TIMEOUT, Program, in_new_folder, prepare


class Trace(NamedTuple):
    program: Program
    options: str = "-e cs_etm//u"
    # Under -icount, the guest's CPUs take turns.
    icount: bool = True


TRACES = {
    "sort": Trace(PROGRAMS["sort"]),
    "python": Trace(Program(PROGRAMS["python"].command, 96)),
    "kernel": Trace(Program(
        "dd if=input of=output bs=16 status=none", 128),
        "-e cs_etm//k --kcore"),
    "four threads": Trace(PROGRAMS["xz"], icount=False),
}


def record(lab: Lab, trace: Trace, length: int, piped: bool) -> None:
    """The program's input is that many times as long as usual."""
    program = trace.program
    prepare(lab, program._replace(kib=program.kib * length))
    # While the guest waits for the host's files, its clock jumps ahead.
    lab.run(in_new_folder(program.command), timeout=TIMEOUT)
    words = (f"-o - -- {program.command} | cat >perf.data" if piped
             else f"-- {program.command}")
    lab.run(in_new_folder(f"""perf record {trace.options} {words}
        cp -r perf.data /share"""), timeout=TIMEOUT)


def recording(name: str, length: int, piped: bool = False) -> Path:
    """It stays in the cache, so that runs of the benchmark can be compared."""
    def make(out: Path) -> None:
        with boot("juno", icount=TRACES[name].icount) as lab:
            record(lab, TRACES[name], length, piped)
            shutil.move(lab.share / "perf.data", out)

    key = (TRACES[name], length, BASE, HARSH, *["piped"] * piped)
    return cache.product("recording", key, make) / "perf.data"


@functools.cache
def programs() -> Path:
    """A build ID cache of all that they ran, as perf inject has no --symfs"""
    recordings = [recording(name, 1) for name in TRACES]

    def fill(out: Path) -> None:
        for file in recordings:
            listed = read("buildid-list", "-i", file, cwd=out).stdout
            for path in {guest_files() / name.lstrip("/")
                         for name in listed.split() if name.startswith("/")}:
                if path.is_file():
                    read("buildid-cache", "--update", path, cwd=out)

    return cache.product("recorded-programs", recordings, fill) / ".debug"
