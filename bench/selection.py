# SPDX-License-Identifier: GPL-2.0
"""What it costs to choose sinks, and to set up a recording."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from lab import NO_DEVLINK

from . import table
from ._profile import profiler

# Each call looks at one device.
WALKERS = ("coresight_find_sink", "_coresight_build_path",
           "coresight_walk_next")


def ladder(diamonds: int) -> str:
    steps = ["etm0", *(f"join{n + 1}" for n in range(diamonds))]
    return "\n".join(["ETM(0) ETR(etr)",
                      *(f"DIAMOND({n + 1}, {steps[n]})"
                        for n in range(diamonds)),
                      f"WIRE({steps[-1]}, 0, etr, 0)"])


def boards(folder: Path) -> dict[str, str]:
    own = {f"{n} diamonds": ladder(n) for n in (4, 14, 24)}
    own["12 CPUs"] = """STATIC_FUNNEL(f) SG_ETR(etr) WIRE(f, 0, etr, 0)
        TEN(, f) CORE(10, f) CORE(11, f)"""
    for name, text in own.items():
        (folder / f"{name}.dts").write_text(f'#include "graph.dtsi"\n{text}\n')
    return {"Juno": "juno", "120 CPUs": "two-socket-120",
            **{name: str(folder / f"{name}.dts") for name in own}}


def measure(board: str, stock: bool) -> tuple[int, int, int]:
    """Visits and driver instructions for one event, which never starts"""
    with profiler(board, stock, append=NO_DEVLINK) as counter:
        profile = counter.run("logged open-event")
        graph = counter.lab.devices()
    return (sum(count for name, count in profile.calls.items()
                if name.split(".")[0] in WALKERS),
            profile.modules["[coresight]"],
            len(graph) + sum(len(each["outputs"]) for each in graph.values()))


def choosing() -> Iterator[list[object]]:
    with TemporaryDirectory() as folder:
        for name, board in boards(Path(folder)).items():
            stock, ours = measure(board, True), measure(board, False)
            yield [name, ours[2], stock[0], ours[0], stock[1], ours[1]]


def setting_up() -> Iterator[list[object]]:
    costs: dict[str, list[int]] = {"--per-thread": [], "-a": []}
    for stock in (True, False):
        with profiler("juno", stock) as counter:
            for mode, found in costs.items():
                command = f"perf record -N -o /tmp/x -e cs_etm//u {mode} true"
                profile = counter.run(f"{command}; logged {command}")
                found.append(profile.kernel + profile.user)
    for mode, (before, after) in costs.items():
        yield [f"`{mode}`", before, after, f"{after / before:.2f}"]


def main() -> None:
    table("Instructions in `perf record -e cs_etm//u true`, on Juno",
          ["Mode", "Stock", "Series", "Ratio"], setting_up())
    table("Opening and mapping one event for all CPUs",
          ["Graph", "Nodes + edges", "Stock visits", "Series visits",
           "Stock instructions", "Series instructions"], choosing())
