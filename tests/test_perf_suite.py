# SPDX-License-Identifier: GPL-2.0
"""Upstream's own perf tests. On stock Linux they judge the models."""

import re

import pytest


@pytest.mark.parametrize("stock", [True, False], ids=["stock", "series"])
def test_all_seven_pass(boot, stock):
    """Stock perf's callchain test needs VHE; one test needs a fast CPU."""
    with boot(stock=stock, vhe=stock, icount=True) as lab:
        said = lab.guest.run("cd /tmp; perf test -v coresight 2>&1",
                             check=False, timeout=1800).stdout
    verdicts = re.findall(r"(?m)^ *\d+: .*: (Ok|Skip|FAILED)", said)
    assert verdicts == ["Ok"] * 7, said[-6000:]
