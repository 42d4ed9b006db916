# SPDX-License-Identifier: GPL-2.0
"""Each fault of stock Linux: that it is there, and that the series mends it.

A case returns what it saw. Stock kernel and perf must give one thing, or a
kernel report that matches it, and the series the other.
"""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import TOP
from harness.running.guest import Lost
from lab import order, steps, tour

CASES = {}


def case(stock, series, board="db410c", on=None, **machine):
    """`on` is the base whose stock Linux has the fault, if not all do."""
    def register(function):
        CASES[function.__name__] = SimpleNamespace(
            run=function, stock=stock, series=series, board=board,
            marks=pytest.mark.on(on) if on else (), machine=machine)
    return register


def traces(lab, options, visits, **reader):
    """Whether a recording of call-order decodes to its whole order"""
    return (not lab.record(f"{options} call-order {visits}",
                           check=False).returncode
            and lab.calls(check=False, **reader) == [steps(visits)])


@case("etf@825000", "etr@826000")
def a_better_sink_appears(lab):
    lab.run("rmmod coresight-replicator; open-event; sleep 1\n"
            "modprobe coresight-replicator")
    lab.record("-e cs_etm//u -C 0 taskset -c 0 true")
    return lab.sinks_used()[0]


@case(False, True)
def a_link_goes(lab):
    lab.run("open-event; await 'rmmod coresight-replicator'")
    return traces(lab, "-e cs_etm//u --per-thread", "abc")


@case(0, 1)
def an_unknown_sink_id(lab):
    return min(1, lab.record("-e cs_etm/sinkid=0x1234/u true", check=False,
                             perf="perf.stock").returncode)


@case(0, 1)
def an_etf_as_sink_and_link(lab):
    with lab.recording("-e cs_etm/@tmc_etf0/u -C 0"):
        return min(1, lab.record("-e cs_etm//u -C 1 taskset -c 1 true",
                                 check=False, perf="perf.stock").returncode)


@case("WARNING.*tmc_etr", True, TOP / "tests/data/flat-between-sg.dts")
def one_buffer_for_two_etrs(lab):
    return traces(lab, "-e cs_etm//u --per-thread", tour([0, 1, 0]))


@case(False, True, "uneven")
def an_etr_beside_an_etf(lab):
    return traces(lab, "-e cs_etm//u --per-thread", tour([0, 1, 0]))


@case(False, True, "uneven", on="6.12")
def the_last_cpu_has_no_sink(lab):
    return traces(lab, "-e cs_etm//u --per-thread taskset -c 0", "abc")


@case("WARNING.*tmc_update_etr_buffer", 0)
def threads_share_an_etr(lab):
    return lab.run("attach perf record -N -e cs_etm//u --per-thread -- "
                   "busy -w -t 4 100000").returncode


@case(True, False, "two-etr-dynamic")
def trace_crosses_a_replicator(lab):
    with lab.recording("-e cs_etm/@tmc_etr0/u -C 0"):
        before = lab.count(f"{first_etr(lab)}:bytes")
        lab.run("taskset -c 1 perf record -N -e cs_etm/@tmc_etr1/u -C 1 "
                "busy 400000")
        return lab.count(f"{first_etr(lab)}:bytes") - before > 1_500_000


def first_etr(lab):
    return next(node for node, sink in lab.devices("sinks").items()
                if sink["name"] == "tmc_etr0")


@case(True, False, "n1sdp")
def every_error_is_enomem(lab):
    return "Cannot allocate memory" in lab.refusal(
        f"-e cs_etm/@{lab.name('etf0')}/u -C 2 true")


@case(0, 1)
def a_busy_sink_gives_an_empty_file(lab):
    with lab.tracing("etm3", sink="tmc_etr0"):
        return min(1, lab.record("-e cs_etm//u -C 0 taskset -c 0 true",
                                 check=False).returncode)


@case(False, True, "filter-source")
def filter_source(lab):
    return traces(lab, "-e cs_etm//u -C 0 taskset -c 0", "abc")


@case(False, True)
def a_cti_after_its_etm_is_reloaded(lab):
    lab.run("rmmod coresight-etm4x; modprobe coresight-etm4x")
    return "etm0" in lab.out("ls $D/cti_cpu0/connections")


@case("HARDIRQ-safe -> HARDIRQ-unsafe|inconsistent lock|irq lock inversion", 0,
      on="6.12", debug=True)
def a_cti_used_by_perf_and_sysfs(lab):
    lab.record("-e cs_etm//u -a true")
    with lab.tracing("etm0", sink="tmc_etr0"):
        return lab.run("""cd $D/cti_cpu0
            cat enable powered regs/* channels/* || :
            echo 0 0 >channels/trigin_attach; echo 0 >channels/chan_gate_disable
            echo 0 >channels/chan_pulse; echo 1 >regs/intack
            echo 1 >channels/chan_xtrigs_reset""").returncode


@case(0, 1)
def a_trace_unit_that_is_not_idle(lab):
    return lab.run("""model 'etm*:never-idle=1'; echo 1 >$D/tmc_etr0/enable_sink
        echo 1 >$D/etm0/enable_source""", check=False).returncode


@case("kmemleak: .* new suspected", 0, debug=True, icount=True)
def trace_that_nobody_read(lab):
    with lab.tracing("etm0", sink="tmc_etr0"):
        pass
    return lab.run("""rmmod coresight-catu coresight-tmc; cd /sys/kernel/debug
        sleep 6; echo scan >kmemleak; sleep 6; echo scan >kmemleak
        """).returncode


@case(False, True, icount=True)
def events_leave_a_sink_together(lab):
    orders = [f"{cpu}{order(cpu, 3000, 'aabbccz')}" for cpu in range(4)]
    lab.record(f"-e cs_etm//u -m ,16M call-order {' '.join(orders)}")
    return sorted(lab.calls()) == sorted(map(steps, orders))


@case("oom-killer", True, "juno")
def an_etr_buffer_that_does_not_fit(lab):
    return traces(lab, "-e cs_etm//u --per-thread -m ,512M", "abc")


@case(False, True)
def kernel_trace_of_one_thread(lab):
    lab.record("-e cs_etm// --per-thread --kcore call-order s")
    return "el0t_64_sync" in lab.branches()


@case("WARNING|Internal error", 0, "juno")
def a_helper_that_comes_late(lab):
    lab.run("rmmod coresight-cti")
    with lab.tracing("etm0", sink="tmc_etr0"):
        lab.run("modprobe coresight-cti")
    return lab.run("rmmod coresight-cti").returncode


@case(False, True)
def a_source_stops_while_its_sink_is_read(lab):
    lab.run("""echo 1 >$D/tmc_etr0/enable_sink; echo 1 >$D/etm0/enable_source
        exec 7</dev/tmc_etr0
        echo 0 >$D/etm0/enable_source; echo 0 >$D/tmc_etr0/enable_sink""")
    return traces(lab, "-e cs_etm//u --per-thread", "abc")


@case(False, True, faults=["etr@826000:running=1"])
def a_tmc_left_running(lab):
    lab.run("cat /dev/tmc_etr0", check=False)
    return traces(lab, "-e cs_etm//u --per-thread", "abc")


@case(False, True)
def an_offline_cpus_registers(lab):
    before = lab.show("etm1/trcidr/trcidr0")
    lab.run("echo 0 >/sys/devices/system/cpu/cpu1/online")
    return lab.show("etm1/trcidr/trcidr0") == before


@case(False, True, "two-socket-120")
def trace_ids_that_collide(lab):
    return traces(lab, "-e cs_etm//u --per-thread -m ,1M", tour([48, 60]),
                  stock=True)


@case(False, True)
def a_snapshot_after_a_lap(lab):
    lab.record("-e cs_etm//u --per-thread -Se -m ,1M "
               "sh -c 'sleep 0.1; exec chrt -f 1 busy 500000'")
    return (lab.share / "perf.data").stat().st_size > 1 << 20


@case("traced the kernel", "Invalid argument")
def both_are_excluded(lab):
    return lab.out("misuse exclude")


@case("admitted 1, leaked 1", "admitted 0, leaked 0")
def a_process_becomes_root(lab):
    return lab.out("misuse setuid")


@case("Internal error: Oops", "mapped 200")
def the_opener_exits(lab):
    return lab.out("misuse owner")


@case("WARNING.*(etm_event_stop|perf_mmap_close)", "traced 1")
def a_child_is_redirected(lab):
    return lab.run("misuse redirect", timeout=30).stdout[:8]


@case("WARNING.*perf_aux_output_begin", "traced 1", on="7.3")
def a_group_is_throttled(lab):
    return lab.out("""echo 100 >/proc/sys/kernel/perf_event_max_sample_rate
        misuse throttle""")


@case(True, False)
def etr_buffers_are_not_counted(lab):
    return int(lab.out("misuse memlock")) > 100 << 10


@pytest.mark.slow
@pytest.mark.parametrize("stock", [True, False], ids=["stock", "series"])
@pytest.mark.parametrize("name", [pytest.param(name, marks=this.marks)
                                  for name, this in CASES.items()])
def test_fault(boot, name, stock):
    this = CASES[name]
    wanted = this.stock if stock else this.series
    try:
        with boot(this.board, stock=stock, **this.machine) as lab:
            assert this.run(lab) == wanted
    except Lost as lost:
        log = Path(str(lost).split()[-1]).read_text(errors="replace")
        assert stock and re.search(str(wanted), log), lost


def test_stock_perf_drops_the_end_of_a_record(boot):
    with boot("db410c", faults=["etr*:no-null-frame=1"]) as lab:
        lab.record(f"-e cs_etm//u call-order {tour([0, 1] * 30)}")
        ours, stock = (lab.branches(stock=stock).count("\n")
                       for stock in (False, True))
        assert ours > stock
