# SPDX-License-Identifier: GPL-2.0
"""An ETM sends timestamps as often as its counter asks for them."""

import re
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="module")
def lab(boot):
    with boot("db410c", icount=True) as lab:
        yield lab


def trace(lab, level):
    """Each context brings a timestamp too, which the counter did not ask for"""
    before = lab.count("etm*:cycles")
    lab.record(f"-e cs_etm/timestamp={level}/u --per-thread busy 10000")
    dump = lab.perf("report", "-D").stdout
    return SimpleNamespace(
        cycles=lab.count("etm*:cycles") - before,
        branches=sum(map(len, re.findall(r"I_ATOM_F\d .*; ([EN]+)", dump))),
        timestamps=dump.count("I_TIMESTAMP") - dump.count("I_ADDR_CTXT"))


def test_the_shortest_interval_stamps_nearly_every_branch(lab):
    """Dumps from silicon have one or two atoms between timestamps."""
    found = trace(lab, 1)
    assert found.branches > 50_000
    assert 1 <= found.branches / found.timestamps < 1.5


@pytest.mark.on("7.3")
@pytest.mark.parametrize("level, period", [(7, 65), (9, 257)])
def test_a_longer_interval_is_kept_to(lab, level, period):
    found = trace(lab, level)
    assert found.cycles / found.timestamps == pytest.approx(period, rel=0.01)


@pytest.mark.on("7.3")
def test_the_longest_interval_uses_no_counter(lab):
    found = trace(lab, 15)
    assert found.branches > 50_000 and not found.timestamps
