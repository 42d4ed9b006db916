# SPDX-License-Identifier: GPL-2.0
"""The tests that live in the kernel tree: KUnit, kselftests, perf's own."""

import re

import pytest

from lab import read


def results(tap):
    """The names of the tests in a complete plan, all of which passed"""
    planned, = re.findall(r"(?m)^\s*1\.\.(\d+)$", tap)
    passed = re.findall(r"(?m)^\s*ok \d+ ([^#\n]*)$", tap)
    assert len(passed) == int(planned) > 0, tap
    return passed


@pytest.mark.parametrize("module, suite, case", [
    ("coresight-select-kunit", "coresight_select", "agrees_with_a_reference"),
    pytest.param("coresight-kunit-tests", "coresight_test_suite",
                 "test_default_sink", marks=pytest.mark.on("7.3")),
])
def test_kunit(juno, module, suite, case):
    tap = juno.out(f"""modprobe {module}
        cat /sys/kernel/debug/kunit/{suite}/results""")
    cases = "\n".join(re.findall(r"(?m)^ {4}\S.*", tap))
    assert case in results(cases)
    assert f"\nok 1 {suite}" in tap


@pytest.mark.parametrize("board", ["juno", "n1sdp"])
def test_kselftests(boot, board):
    with boot(board) as lab:
        folder = "/opt/tools/selftests"
        names = lab.out(f"{folder}/run_kselftest.sh --list").split()
        assert "coresight:default_sink" in names
        for name in names:
            results(lab.out(f"{folder}/{name.replace(':', '/')}"))


def test_perfs_unit_tests(tmp_path):
    """By number: given a name, 6.12's perf looks for it in each case's."""
    listing = read("test", "list", cwd=tmp_path)
    number, = re.findall(r"(\d+): cs_etm sink extension",
                         listing.stdout + listing.stderr)
    said = read("test", number, cwd=tmp_path).stderr
    assert len(re.findall(r"(?m)^ *\d+\.\d: .*: Ok$", said)) == 3, said
