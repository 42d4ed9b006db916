# SPDX-License-Identifier: GPL-2.0
"""Each fault of stock Linux: that it is there, and that the series mends it.

A case returns what it saw. Stock kernel and perf must give one thing, which may
be a Crash, and the series the other. Stock gets a new guest for each case. The
series' cases share one for each machine, with its drivers loaded afresh.
"""

import re
from contextlib import ExitStack, closing
from types import SimpleNamespace
from typing import NamedTuple

import pytest

from harness import TOP
from harness.running.guest import Lost
from lab import order, steps, tour

CASES = {}
# Undo what a case may have done, and drop all that the drivers remember.
RESET = """model 'etm*:never-idle=0'
    echo 100000 >/proc/sys/kernel/perf_event_max_sample_rate
    echo 1 | tee /sys/devices/system/cpu/cpu*/online
    ! [ -e /sys/module/coresight_catu ] || rmmod coresight-catu
    await 'rmmod $(ls /sys/module/coresight/holders) coresight'
    modprobe -a coresight-{cti,etm4x,funnel,replicator,tmc,tpiu,catu}
    rm -rf perf.data"""


class Crash(NamedTuple):
    """The kernel reports trouble, and its log matches the pattern."""
    pattern: str


def case(stock, series, board="db410c", on=None, **machine):
    """`on` is the base whose stock Linux has the fault, if not all do."""
    def register(function):
        CASES[function.__name__] = SimpleNamespace(
            run=function, stock=stock, series=series,
            marks=pytest.mark.on(on) if on else (),
            machine={"board": board, **machine})
    return register


def traces(lab, options, visits, **reader):
    """Whether a recording of call-order decodes to its whole order"""
    return (not lab.record(f"{options} call-order {visits}",
                           check=False).returncode
            and lab.calls(check=False, **reader) == [steps(visits)])


def verdict(result, cause):
    """A command that fails for another cause is not a refusal."""
    if not result.returncode:
        return "accepted"
    return "refused" if cause in result.stderr else result.stderr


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


@case("accepted", "refused")
def an_unknown_sink_id(lab):
    return verdict(lab.record("-e cs_etm/sinkid=0x1234/u true", check=False,
                              perf="perf.stock"), "Identifier removed")


@case("accepted", "refused")
def an_etf_as_sink_and_link(lab):
    with lab.recording("-e cs_etm/@tmc_etf0/u -C 0"):
        return verdict(lab.record("-e cs_etm//u -C 1 taskset -c 1 true",
                                  check=False, perf="perf.stock"), "busy")


@case(Crash("WARNING.*tmc_etr"), True, TOP / "tests/data/flat-between-sg.dts")
def one_buffer_for_two_etrs(lab):
    return traces(lab, "-e cs_etm//u --per-thread", tour([0, 1, 0]))


@case(False, True, "uneven")
def an_etr_beside_an_etf(lab):
    return traces(lab, "-e cs_etm//u --per-thread", tour([0, 1, 0]))


@case(False, True, "uneven", on="6.12")
def the_last_cpu_has_no_sink(lab):
    return traces(lab, "-e cs_etm//u --per-thread taskset -c 0", "abc")


@case(Crash("WARNING.*tmc_update_etr_buffer"), 0)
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


@case("accepted", "refused")
def a_busy_sink_gives_an_empty_file(lab):
    with lab.tracing("etm3", sink="tmc_etr0"):
        return verdict(lab.record("-e cs_etm//u -C 0 taskset -c 0 true",
                                  check=False), "held by sysfs")


@case(False, True, "filter-source")
def filter_source(lab):
    return traces(lab, "-e cs_etm//u -C 0 taskset -c 0", "abc")


@case(False, True)
def a_cti_after_its_etm_is_reloaded(lab):
    lab.run("rmmod coresight-etm4x; modprobe coresight-etm4x")
    return "etm0" in lab.out("ls $D/cti_cpu0/connections")


@case(Crash("HARDIRQ-safe -> HARDIRQ-unsafe|inconsistent lock|"
            "irq lock inversion"), 0, on="6.12", debug=True)
def a_cti_used_by_perf_and_sysfs(lab):
    lab.record("-e cs_etm//u -a true")
    with lab.tracing("etm0", sink="tmc_etr0"):
        return lab.run("""cd $D/cti_cpu0
            cat enable powered regs/* channels/* || :
            echo 0 0 >channels/trigin_attach; echo 0 >channels/chan_gate_disable
            echo 0 >channels/chan_pulse; echo 1 >regs/intack
            echo 1 >channels/chan_xtrigs_reset""").returncode


@case("accepted", "refused")
def a_trace_unit_that_is_not_idle(lab):
    lab.run("model 'etm*:never-idle=1'; echo 1 >$D/tmc_etr0/enable_sink")
    return verdict(lab.run("echo 1 >$D/etm0/enable_source", check=False),
                   "Timer expired")


@case(Crash("kmemleak: .* new suspected"), 0, debug=True, icount=True)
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


@case(Crash("invoked oom-killer"), True, "juno")
def an_etr_buffer_that_does_not_fit(lab):
    return traces(lab, "-e cs_etm//u --per-thread -m ,512M", "abc")


@case(False, True)
def kernel_trace_of_one_thread(lab):
    lab.record("-e cs_etm// --per-thread --kcore call-order s")
    return "el0t_64_sync" in lab.branches()


@case(Crash("(?s)WARNING.*module_put.*coresight_release_path"), 0, "juno")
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


@case(False, True)
def an_etf_is_used_again(lab):
    """No time slice fills its 64 KiB, but together they do."""
    return traces(lab, "-e cs_etm/@tmc_etf0/u --per-thread",
                  "z".join(order(n, 200, "abc") for n in range(20)))


@case(True, False)
def an_etf_holds_more_than_the_aux_area(lab):
    lab.record("-e cs_etm/@tmc_etf0/u --per-thread -m ,16K busy 20000")
    assert "busy_shift" in lab.branches()
    return any("RRP" in line for line in lab.guest.violations())


@case("traced the kernel", "Invalid argument")
def both_are_excluded(lab):
    return lab.out("misuse exclude")


@case("admitted 1, leaked 1", "admitted 0, leaked 0")
def a_process_becomes_root(lab):
    return lab.out("misuse setuid")


@case(Crash("(?s)Internal error: Oops.*tmc_alloc_etr_buffer"), "mapped 200")
def the_opener_exits(lab):
    return lab.out("misuse owner")


@case(Crash("WARNING.*(etm_event_stop|perf_mmap_close)"), ["traced 1"] * 3)
def a_child_is_redirected(lab):
    return lab.run("misuse redirect", timeout=120).stdout.splitlines()


@case(Crash("WARNING.*perf_aux_output_begin"), "traced 1", on="7.3")
def a_group_is_throttled(lab):
    return lab.out("""echo 100 >/proc/sys/kernel/perf_event_max_sample_rate
        misuse throttle""")


@case(True, False)
def etr_buffers_are_not_counted(lab):
    return int(lab.out("misuse memlock")) > 100 << 10


@pytest.mark.slow
@pytest.mark.parametrize("name", [pytest.param(name, marks=this.marks)
                                  for name, this in CASES.items()])
def test_stock_has_the_fault(boot, name):
    """A harsh machine hides some of stock's faults, and adds others."""
    this = CASES[name]
    machine = {"harsh": False, **this.machine}
    if isinstance(this.stock, Crash):
        with (pytest.raises(Lost, match="^the kernel reported") as lost,
              boot(stock=True, **machine) as lab):
            this.run(lab)
        log = lab.guest.kernel_log.read_text(errors="replace")
        assert re.search(this.stock.pattern, log), lost.value
    else:
        with boot(stock=True, **machine) as lab:
            assert this.run(lab) == this.stock


class LastGuest:
    """The guest of the last case, if that case passed"""

    def __init__(self, boot):
        self.boot, self.stack, self.machine = boot, ExitStack(), None

    def check(self, this):
        machine, self.machine = self.machine, None
        with self.stack as stack:
            if machine == this.machine:
                self.lab.run(RESET)
            else:
                stack.close()
                self.lab = stack.enter_context(self.boot(**this.machine))
            assert this.run(self.lab) == this.series
            assert not self.lab.guest.violations()
            self.stack, self.machine = stack.pop_all(), this.machine

    def close(self):
        self.stack.close()


@pytest.fixture(scope="module")
def last_guest(boot):
    with closing(LastGuest(boot)) as last:
        yield last


@pytest.mark.parametrize(
    "name", sorted(CASES, key=lambda name: repr(CASES[name].machine)))
def test_the_series_mends_it(last_guest, name):
    last_guest.check(CASES[name])


def test_stock_perf_drops_the_end_of_a_record(boot):
    with boot("db410c", faults=["etr*:no-null-frame=1"]) as lab:
        lab.record(f"-e cs_etm//u call-order {tour([0, 1] * 30)}")
        ours, stock = (lab.branches(stock=stock).count("\n")
                       for stock in (False, True))
        assert ours > stock
