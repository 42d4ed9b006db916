# SPDX-License-Identifier: GPL-2.0
"""Lost trace is reported, and the decoder invents none."""

import re
from contextlib import contextmanager

import pytest

import exact

SLOW_BUS = "etm*:bus-rate=150"


@pytest.fixture(scope="module")
def lab(boot):
    with exact.logging(boot, icount=True) as lab:
        yield lab


@pytest.fixture
def slow_bus(lab):
    lab.model(SLOW_BUS)
    yield
    lab.model("etm*:bus-rate=0")


def test_a_wrap(lab):
    threads = exact.record(lab, "-e cs_etm/@tmc_etf0,drain=0/u --per-thread",
                           "busy 100000")
    assert re.search(r"lost \d+ times?.*: the sink wrapped", lab.said)
    assert "how much of the trace is missing cannot be known" in lab.said
    assert 0 < exact.shares(lab, threads)[0] < 0.5
    errors = lab.perf("script", "--itrace=e").stdout
    assert re.search("instruction trace error.*the sink wrapped", errors)


def test_a_full_aux_area(lab):
    said = lab.record("-e cs_etm/drain=0/u --per-thread -m ,64K busy 30000"
                      ).stderr
    assert "the AUX buffer was full" in said
    assert re.search(r"at least [\d.]+% of the trace is missing", said)


def test_stock_linux_overflows(boot):
    with boot("db410c", stock=True, faults=[SLOW_BUS]) as lab:
        lab.record("-e cs_etm//u --per-thread busy 100000")
        assert lab.count("etm*:overflows") > 1000
        assert "overflow" not in lab.perf("script", stock=True).stderr


def test_overflows_are_counted(lab, slow_bus):
    before = lab.count("etm*:overflows")
    lab.record("-e cs_etm//u -C 1 taskset -c 1 "
               "sh -c 'for n in 1 2 3 4; do busy 20000; sleep 0.05; done'")
    count = lab.count("etm*:overflows") - before
    errors = lab.perf("script", "--itrace=e")
    seen = errors.stdout.count("the ETM overflowed")
    assert seen == count > 1000
    for said in (errors.stderr, lab.perf("report", "--stdio").stderr):
        assert re.search(rf"lost {seen} times \(CPU 1: {seen}\): the ETM "
                         "overflowed", said)
        assert "stall=8" in said and "not every CPU" not in said


@pytest.mark.parametrize("cpus, advice", [
    ("0,1", None), ("0-5", "Use it with -C 2-5,")])
def test_stalling_is_suggested_only_where_it_works(juno, cpus, advice):
    """Juno's Cortex-A57s cannot stall, and its Cortex-A53s can."""
    juno.model(SLOW_BUS)
    juno.record(f"-e cs_etm//u -C {cpus} taskset -c 0 busy 5000")
    juno.model("etm*:bus-rate=0")
    said = juno.perf("report", "--stdio").stderr
    assert "the ETM overflowed" in said
    assert advice in said if advice else "stall" not in said


def test_real_cores_have_their_own_features(juno):
    assert "CPUs 0-1: the hardware does not support 'stall'" in juno.refusal(
        "-e cs_etm/stall=8/u true")
    juno.record("-e cs_etm/stall=8/u -C 2-5 true")
    assert "does not support 'nooverflow'" in juno.refusal(
        "-e cs_etm/nooverflow/u -C 2-5 true")
    assert juno.show("etm2/ts_source") == ["-1"]


@contextmanager
def expect_stalls(lab):
    """The bus is too slow for the trace, and yet nothing overflows."""
    overflows, stalls = map(lab.count, ("etm*:overflows", "etm*:stall-cycles"))
    yield
    assert lab.count("etm*:stall-cycles") > stalls
    assert lab.count("etm*:overflows") == overflows


def test_stalling_keeps_it_all(lab, slow_bus):
    with expect_stalls(lab):
        exact.check(lab, "-e cs_etm/stall=12/u --per-thread", "busy 100000")


def test_the_lowest_levels_do_not_stall(lab, slow_bus):
    """Cortex-A53 has only the top two bits of the level."""
    before = lab.count("etm*:stall-cycles")
    lab.record("-e cs_etm/stall=3/u --per-thread busy 5000")
    assert lab.count("etm*:stall-cycles") == before


def test_stalling_from_sysfs(lab, slow_bus):
    lab.run("echo 0x10c >$D/etm2/stall_ctrl")
    with expect_stalls(lab), lab.tracing("etm2"):
        lab.run("taskset -c 2 busy 1000")
    assert lab.show("etm2/stall_ctrl") == ["0x10c"]


@pytest.mark.parametrize("term", ["stall=1", "nooverflow",
                                  "cycacc,cc_override"])
def test_terms_that_need_privilege(lab, term):
    def record(terms):
        return lab.run(f"""cd /tmp; setpriv --reuid=65534 perf record -N \
            -o nobody.data -m 4,64K -e cs_etm/{terms}/u --per-thread true""",
                       check=False)

    assert not record("").returncode
    assert record(term).returncode
    assert "needs CAP_PERFMON" in record(term).stderr


def test_stalling_needs_the_hardware(boot, own_board):
    with boot(own_board("""FUNNEL(funnel) ETR(etr) WIRE(funnel, 0, etr, 0)
            CORE(0, funnel) CORE(1, funnel) CORE(2, funnel)
            &etm1 { qemu,nooverflow = "off"; };
            &etm2 { qemu,stall = "off"; };""")) as lab:
        assert "CPU 2: the hardware does not support 'stall'" in lab.refusal(
            "-e cs_etm/stall=4/u --per-thread true")
        assert "CPU 1: the hardware does not support 'nooverflow'" in (
            lab.refusal("-e cs_etm/nooverflow/u -C 0,1 true"))
        lab.record("-e cs_etm/stall=4/u -C 0,1 true")
        lab.model(SLOW_BUS)
        with expect_stalls(lab):
            lab.record("-e cs_etm/nooverflow/u -C 0 taskset -c 0 busy 5000")
