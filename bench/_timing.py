# SPDX-License-Identifier: GPL-2.0
"""The time and memory that commands take on this machine."""

import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

from harness import Failure

CORES = sorted(os.sched_getaffinity(0))
# A command runs this often, or until it has taken this long.
ROUNDS, SECONDS = 7, 6


class Run(NamedTuple):
    command: Sequence[object]
    # For each of the copies, which run side by side
    cores: int = 1
    copies: int = 1
    piped: Path | None = None


class Cost(NamedTuple):
    seconds: float
    mib: float


def once(run: Run) -> Cost:
    words = list(map(str, run.command))
    data = run.piped.read_bytes() if run.piped else b""
    with tempfile.TemporaryDirectory() as top:
        homes = [Path(tempfile.mkdtemp(dir=top)) for _ in range(run.copies)]
        start = time.perf_counter()
        running = [subprocess.Popen(
            ["taskset", "-c", ",".join(map(str, CORES[n:n + run.cores])),
             "time", "-f", "%M", "-o", "peak", *words], cwd=home,
            env={"HOME": str(home), "PATH": os.defpath}, stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            for n, home in enumerate(homes)]
        for each in running:
            each.communicate(data)
            if each.returncode:
                raise Failure(f"this failed: {' '.join(words)}")
        return Cost(time.perf_counter() - start,
                    int((homes[0] / "peak").read_text()) / 1024)


def in_turns(*runs: Run) -> list[Cost]:
    """The median of each. A shared machine's speed changes by the second."""
    costs: list[list[Cost]] = [[] for _ in runs]
    for _ in range(ROUNDS):
        for run, own in zip(runs, costs):
            if sum(cost.seconds for cost in own) < SECONDS:
                own.append(once(run))
    return [Cost(median(cost.seconds for cost in own),
                 median(cost.mib for cost in own)) for own in costs]
