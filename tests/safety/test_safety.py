# SPDX-License-Identifier: GPL-2.0
"""No program can crash the kernel, stray a DMA or see another user's trace."""

import pytest

ETB10_AND_ETR = """FUNNEL(funnel) REPLICATOR(replicator) ETR(etr) ETM(0)
    AMBA(etb, "arm,coresight-etb10") WIRE(etm0, 0, funnel, 0)
    WIRE(etm0, 1, etb, 0) WIRE(funnel, 0, replicator, 0)
    WIRE(replicator, 0, etr, 0)"""
CATU = """ETM(0) ETR(etr) AMBA(catu, "arm,coresight-catu")
    WIRE(etm0, 0, etr, 0) WIRE(etr, 0, catu, 0) &etr { qemu,soc600 = "on"; };"""
KEPT_OUT = "admitted 0, leaked 0"
REDIRECTED = "traced 1\ntraced 1\ntraced 1"


@pytest.fixture(scope="module")
def juno(boot):
    with boot("juno") as lab:
        lab.watch_dma()
        lab.run("""echo 450 >/proc/sys/kernel/pid_max
            echo 100 >/proc/sys/kernel/perf_event_max_sample_rate""")
        yield lab


def assert_survives(lab, case, wanted):
    assert lab.out(f"misuse {case}") == wanted
    assert not lab.guest.violations()
    lab.run("await '! grep -qv none $D/*/sink_user'")
    assert not "".join(lab.show("*/active_sink"))


@pytest.mark.parametrize("case, wanted", [
    ("unmap", "wrapped 1"), ("redirect", REDIRECTED), ("owner", "mapped 200"),
    ("reuse", KEPT_OUT), ("setuid", KEPT_OUT), ("throttle", "traced 1"),
    ("exclude", "Invalid argument"), ("same-cred", "traced 1"),
    ("keep-buffer", "refused"),
], ids=lambda value: value.split()[0])
def test_misuse(juno, case, wanted):
    assert_survives(juno, case, wanted)


@pytest.mark.parametrize("case, board, wanted", [
    ("stray", "two-socket", "traced 6"), ("redirect", "trbe", REDIRECTED),
    ("graph", ETB10_AND_ETR, "refused"), ("two-writers", "trbe", "traced 0"),
], ids=["stray", "redirect", "graph", "two-writers"])
def test_misuse_on_other_boards(boot, own_board, case, board, wanted):
    with boot(own_board(board) if "(" in board else board) as lab:
        lab.watch_dma()
        assert_survives(lab, case, wanted)


def test_a_user_cannot_pin_memory_in_etr_buffers(juno):
    # The processes themselves take 20 to 40 MiB, and uncounted buffers 100.
    pinned = int(juno.out("misuse memlock"))
    juno.run("await '! grep -qv none $D/*/sink_user'")
    assert pinned < 70 << 10


def test_a_low_limit_still_records(juno):
    juno.run("""ulimit -l 64; cd /tmp
        setpriv --reuid=65534 perf record -N -e cs_etm//u call-order abc
        cp perf.data /share""")
    assert juno.calls() == ["abc"]


@pytest.mark.on("7.3")
def test_one_event_does_not_change_how_others_get_memory(juno):
    def large_allocations():
        return juno.out("""cd /sys/kernel/tracing; echo >trace
            echo 'order > 4' >events/kmem/mm_page_alloc/filter
            echo 1 >events/kmem/mm_page_alloc/enable
            perf record -N -o /tmp/big.data -e cs_etm//u --per-thread true
            echo 0 >events/kmem/mm_page_alloc/enable; grep -c order= trace || :
            """)

    before = large_allocations()
    juno.record("-e cs_etm/zerocopy/u --per-thread true")
    assert large_allocations() == before


def test_unread_trace_goes_with_the_catus_driver(boot, own_board):
    with boot(own_board(CATU), debug=True) as lab:
        lab.watch_dma()
        with lab.tracing("etm0"):
            pass
        assert "in use" in lab.run("rmmod coresight-catu </dev/tmc_etr0",
                                   check=False).stderr
        with lab.tracing("etm0"):
            pass
        lab.run("rmmod coresight-catu")
        assert "Invalid" in lab.run("cat /dev/tmc_etr0", check=False).stderr
        assert not lab.out("""rmmod coresight-tmc; cd /sys/kernel/debug
            echo scan >kmemleak; sleep 6; echo scan >kmemleak; cat kmemleak""")


@pytest.mark.parametrize("board, blamed", [("two-socket", "etr0"),
                                           (CATU, "catu")], ids=["etr", "catu"])
def test_the_models_report_a_stray_write(boot, own_board, board, blamed):
    """A buffer that was mapped before the watch began is not in its table."""
    with boot(own_board(board) if "(" in board else board, stock=True) as lab:
        with lab.tracing("etm0", sink=lab.name(blamed.replace("catu", "etr"))):
            lab.watch_dma()
            lab.run("taskset -c 0 true")
        assert lab.guest.violations()[0].startswith(f"{blamed}: stray-write")
