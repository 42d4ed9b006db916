# SPDX-License-Identifier: GPL-2.0
"""Checks of the series' ABI entries, bindings and manual pages."""

import re
from collections.abc import Callable
from pathlib import Path

from .. import Failure, cache, host, step
from ..building import kernel, workdir
from ..fetching import sources
from ..files import Files, under
from ..patches import series

BINDINGS = "Documentation/devicetree/bindings/"
Tool = Callable[[step.Step, Path], None]


def output(base: str, overlay: Files, tool: Tool) -> list[str]:
    """What a tool prints on a tree, without the line numbers"""
    source = sources.linux(base)

    def build() -> str:
        with (step.Step(tool.__name__.replace("_", " ")) as work,
              workdir.prepared("documents", (), source, overlay) as home):
            cache.remove(home / "out")
            (home / "out").mkdir()
            tool(work, home)
        return re.sub(r":\d+", "", work.log.read_text())

    return cache.text("documents", (source.name, overlay, tool.__name__),
                      build).splitlines(True)


def news(base: str, tool: Tool, pattern: str) -> str:
    """The complaints that stock Linux does not get"""
    overlay = under(series.overlay(series.linux(base)), "Documentation/",
                    *kernel.INPUTS)
    old = output(base, {}, tool)
    return "".join(line for line in output(base, overlay, tool)
                   if line not in old and re.search(pattern, line))


def validating_the_abi(work: step.Step, home: Path) -> None:
    work.run(sources.linux(sources.DEFAULT_BASE) / "tools/docs/get_abi.py",
             "--dir", home / "src/Documentation/ABI", "validate")


def abi(base: str) -> str:
    return news(base, validating_the_abi, ".")


def running_sphinx(work: step.Step, home: Path) -> None:
    host.require(host.SPHINX)
    work.run(*kernel.MAKE, "O=../out", "SPHINXDIRS=trace/coresight",
             "htmldocs", cwd=home / "src")
    for page in home.glob("src/Documentation/trace/coresight/*.rst"):
        if not any(home.glob(f"out/**/{page.stem}.html")):
            raise Failure(f"Sphinx did not build {page.name}: see {work.log}")


def sphinx(base: str) -> str:
    return news(base, running_sphinx, "(?i)warning|error|critical")


def checking_the_bindings(work: step.Step, home: Path) -> None:
    host.require(host.SCHEMA)
    tools = sources.dtschema()
    env = {"PATH": f"{tools}/bin:{step.environment()['PATH']}",
           "PYTHONPATH": str(tools)}
    work.run(*kernel.MAKE, "O=../out", "DT_SCHEMA_FILES=arm,coresight-",
             "dt_binding_check", cwd=home / "src", env=env)

    # The target cannot fail, so see that it notices a planted mistake.
    out = home / "out" / BINDINGS
    example = out / "arm/arm,coresight-tmc.example.dtb"
    work.run("fdtput", example, "/example-0/etr@20070000", "arm,principal-sink",
             "1")
    if b"arm,principal-sink" not in step.output(
            "env", *map("=".join, env.items()), "sh", "-c",
            'dt-validate -s "$1" "$2" 2>&1', "-",
            out / "processed-schema.json", example):
        raise Failure("dt-validate did not notice a planted mistake")


def bindings(base: str) -> str:
    overlay = under(series.overlay(series.linux(base)), BINDINGS)
    return "".join(line for line in output(base, overlay, checking_the_bindings)
                   if "arm,coresight-" in line
                   and not re.match(r"\$ |  [A-Z]+ ", line))
