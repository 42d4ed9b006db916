# SPDX-License-Identifier: GPL-2.0
"""What the models cost the host, in seconds for a CPU-bound guest."""

import statistics
from contextlib import ExitStack

from lab import Lab

from . import boot, table

TRIES = 9
BUSY = "bash -c 'TIMEFORMAT=%R; time busy 10000000'"


def seconds(lab: Lab, before: str) -> float:
    return float(lab.out(f"{before} {BUSY} 2>&1"))


def main() -> None:
    with ExitStack() as stack:
        plain, ours = (stack.enter_context(boot("db410c", models=models))
                       for models in (False, True))
        cases = {
            "Unpatched QEMU": (plain, ""),
            "Models, not tracing": (ours, ""),
            "Models, tracing": (ours, "perf record -q -N -S -e cs_etm//u"),
        }
        # In turns, so that a change in the host's speed falls on all alike
        tries = [[seconds(*case) for case in cases.values()]
                 for _ in range(TRIES)]
    table(f"Median of {TRIES} runs", ["Case", "Seconds", "Ratio"], [
        [name, f"{statistics.median(each[n] for each in tries):.2f}",
         f"{statistics.median(each[n] / each[0] for each in tries):.2f}"]
        for n, name in enumerate(cases)])
