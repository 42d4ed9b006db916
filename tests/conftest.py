# SPDX-License-Identifier: GPL-2.0
"""Fixtures that every test may use, and the closing count."""

import os

import pytest

from harness import perf, sources
from harness.guest import Guest
from harness.machine import Machine

BASE = os.environ.get("BASE", sources.DEFAULT_BASE)


@pytest.fixture(scope="session")
def boot():
    """`with boot("juno", stock=True) as guest:`; see Machine for the rest."""
    def start(board="juno", share=None, **options):
        return Guest(Machine(board, BASE, **options), share)

    return start


@pytest.fixture(scope="session")
def host_perf():
    """The path of the series' perf, built for this machine."""
    return perf.build(BASE, stock=False, native=True) / "bin/perf"


def count(config, *outcomes):
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    return sum(len(stats.get(outcome, [])) for outcome in outcomes)


def pytest_sessionfinish(session):
    """A skip is not a pass."""
    if count(session.config, "skipped", "xfailed"):
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED


def pytest_unconfigure(config):
    print(f"{count(config, 'passed')} passed, "
          f"{count(config, 'failed', 'error')} failed, "
          f"{count(config, 'skipped', 'xfailed')} skipped")
