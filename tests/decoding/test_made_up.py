# SPDX-License-Identifier: GPL-2.0
"""The series' perf test of the decoder, which needs no guest."""

import os
import re
import subprocess

import pytest

from harness import TOP
from harness.building import perf
from lab import BASE

SCRIPT = TOP / "tools/perf/tests/shell/test_cs_etm_decode.sh"


def run(stock, *command, cwd):
    home = perf.build(BASE, stock, native=True)
    result = subprocess.run(
        command, cwd=cwd, text=True, stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        env={"PATH": f"{home}/bin:{os.defpath}", "HOME": str(cwd),
             "PERF_EXEC_PATH": f"{home}/libexec/perf-core"})
    print(result.stdout)
    return result


def test_perf_test_finds_it_and_it_passes(tmp_path):
    said = run(False, "perf", "test", "-vv", "cs_etm decoder",
               cwd=tmp_path).stdout
    assert re.findall(r"(?m)^ *\d+: .*: (Ok|Skip|FAILED)", said) == ["Ok"]
    cases = sum(path.read_text().count("def test_")
                for path in SCRIPT.parent.glob("lib/*.py"))
    assert f"Ran {cases} tests" in said


@pytest.mark.parametrize("subject", ["branches", "chains", "code", "options",
                                     "packets", "scope", "time"])
def test_stock_perf_fails_it(subject, tmp_path):
    result = run(True, SCRIPT, "--failfast", "-k", f"cs_etm_test_{subject}.",
                 cwd=tmp_path)
    assert result.returncode == 1
    assert "FAILED (failures=1)" in result.stdout
