# SPDX-License-Identifier: GPL-2.0
"""The drain and zerocopy terms."""

import re

import pytest

import exact
from lab import order, steps, tour

# CPUs of the board `sinks`
ETRS = {"flat": 0, "sg": 1, "catu": 2, "soc600": 6}
TERMS = ["drain", "drain,zerocopy"]
FORMAT = "/sys/bus/event_source/devices/cs_etm/format"
SMALL, LONG = "-m ,128K", "busy 80000"


@pytest.fixture(scope="module")
def lab(boot):
    with exact.logging(boot, "sinks", icount=True) as lab:
        yield lab


@pytest.fixture(scope="module")
def debug(boot):
    with boot("sinks", icount=True, debug=True) as lab:
        yield lab


def shares(lab, terms, cpu, options=SMALL, program=LONG):
    threads = exact.record(lab, f"-e cs_etm/{terms}/u -C {cpu} {options}",
                           program, before=f"taskset -c {cpu}",
                           reader="taskset -c 4")
    return exact.shares(lab, threads)


@pytest.mark.parametrize("etr, terms", [
    ("sg", "drain"), ("flat", "drain,zerocopy"),
    *(pytest.param(*case, marks=pytest.mark.slow) for case in [
        ("flat", "drain"), ("sg", "drain,zerocopy"),
        ("catu", "drain,zerocopy"), ("soc600", "drain,zerocopy")])])
def test_a_long_run_is_kept(lab, etr, terms):
    share, *_ = shares(lab, terms, ETRS[etr], "-m ,1M", "busy 200000")
    assert "lost" not in lab.said
    assert share > 0.999
    assert (lab.share / "perf.data").stat().st_size > 3 << 19
    assert re.search(f"Sink 0: .* {terms.replace(',', ' ')}\n",
                     lab.header().text)


@pytest.mark.parametrize("etr", ["soc600", "catu"])
def test_a_soc600_etr_starts_on_a_page(lab, etr):
    calls = order(etr, 40, "abcz")
    lab.record(f"-e cs_etm/@{lab.name(f'etr_{etr}')},zerocopy/u --per-thread "
               f"call-order {calls}", perf=f"taskset -c {ETRS[etr]} perf")
    assert not lab.guest.violations()
    assert lab.calls() == [calls]


def test_an_etf_is_drained(lab):
    assert shares(lab, "drain", 3, "")[0] > 0.99
    assert "lost" not in lab.said


@pytest.mark.parametrize("etr, snapshot", [("flat", ""), ("sg", "-Se")])
def test_zerocopy_wraps(lab, etr, snapshot):
    share, *_ = shares(lab, "zerocopy,drain=0", ETRS[etr],
                       f"{SMALL} {snapshot}")
    assert (0.02 if snapshot else 0) < share < 0.6
    assert ("trace was lost" in lab.said) != bool(snapshot)


def test_a_snapshot_with_both(lab):
    """The area has room for a fifth of the trace, and most of it is used."""
    share, *_ = shares(lab, "drain,zerocopy", 1, f"{SMALL} -Se")
    assert 0.07 < share < 0.6


@pytest.mark.parametrize("terms", TERMS)
def test_a_reader_that_stops(lab, terms):
    threads = exact.record(
        lab, f"-e cs_etm/{terms}/u -C 1 {SMALL}",
        f"sh -c 'kill -STOP $PPID; taskset -c 1 {LONG}; kill -CONT $PPID'")
    assert "trace was lost" in lab.said
    assert 0.02 < exact.shares(lab, threads)[0] < 0.6


@pytest.mark.parametrize("terms, cpu, stop", [
    ("zerocopy,drain=0", 0, ""), ("drain,zerocopy", 1, "STOP"),
    ("drain", 2, "STOP")])
def test_losses_under_the_sanitizers(debug, terms, cpu, stop):
    said = debug.record(f"""-e cs_etm/{terms}/u -C {cpu} {SMALL} sh -c '
        kill -{stop or 0} $PPID; taskset -c {cpu} busy 40000
        kill -CONT $PPID'""").stderr
    assert "trace was lost" in said
    assert "busy_shift" in debug.branches()


@pytest.mark.slow
@pytest.mark.parametrize("terms, target", [
    ("drain", "-C 1"), ("drain,zerocopy", "-C 1"),
    ("@tmc_etr1,drain", "--per-thread -t $busy")])
def test_tracing_goes_on_after_each_loss(debug, terms, target):
    """Stock perf would race with a disabling of the event, so try often."""
    for _ in range(3):
        said = debug.run(f"""taskset -c 1 busy 1000000000 >&- 2>&- & busy=$!
            perf.stock record -N -o /tmp/lossy -e cs_etm/{terms}/u {target} \\
                {SMALL} &
            await 'find /tmp/lossy -size +200k | grep -q .'
            kill -STOP $!; sleep 1; kill -CONT $!
            for n in {{1..12}}; do
                grep -q perf $D/*/sink_user; sleep 0.005
            done
            for n in {{1..20}}; do
                grep -q perf $D/tmc_etr1/sink_user && echo on && break
            done
            kill -INT $!; wait $!; kill $busy; mv /tmp/lossy perf.data
            """, check=False)
        assert "the AUX buffer was full" in debug.perf(
            "script", "--itrace=e").stdout, said.stdout + said.stderr
        assert said.stdout == "on\n"


@pytest.mark.parametrize("terms", TERMS)
def test_a_recording_that_is_killed(debug, terms):
    debug.run(f"""taskset -c 1 busy 1000000000 >&- 2>&- & busy=$!
        perf record -N -o /tmp/killed -e cs_etm/{terms}/u -C 1 {SMALL} &
        await 'grep -q perf $D/*/sink_user'
        kill -9 $!; wait $! || kill $busy
        await '! grep -q perf $D/*/sink_user'""")
    debug.record(f"-e cs_etm/{terms}/u -C 1 taskset -c 1 call-order abc")
    assert debug.calls() == ["abc"]


@pytest.mark.parametrize("terms", TERMS)
def test_the_cpu_goes_offline(debug, terms):
    online = "/sys/devices/system/cpu/cpu2/online"
    debug.record(f"""-e cs_etm/{terms}/u -C 2 sh -ec '
        taskset -c 2 call-order abc
        echo 0 >{online}; echo 1 >{online}'""")
    assert debug.calls() == ["abc"]


@pytest.mark.on("7.3")
@pytest.mark.parametrize("terms", ["drain=0", *TERMS])
def test_aux_pause(debug, terms):
    debug.record(f"""-e cs_etm/{terms},aux-action=start-paused/u
        -e raw_syscalls:sys_exit/aux-action=resume/ --filter id==173
        -e raw_syscalls:sys_enter/aux-action=pause/ --filter id==131
        -C 1 taskset -c 1 call-order aasbcbkaaasccbka"""
                 .replace("\n", " ").replace("/,", "/"))
    assert debug.calls() == ["bcbkccbk"]


@pytest.mark.slow
@pytest.mark.on("7.3")
def test_stock_does_not_restart_a_tmc_after_an_aux_pause(boot):
    with boot("db410c", stock=True) as lab:
        lab.record("""-e cs_etm/aux-action=start-paused/u \
            -e raw_syscalls:sys_exit/aux-action=resume/ --filter id==173 \
            -e raw_syscalls:sys_enter/aux-action=pause/ --filter id==131 \
            -C 1 taskset -c 1 call-order aasbcbkaaasccbka""")
        calls, = lab.calls()
        assert calls.startswith("bcb") and "cc" not in calls


@pytest.mark.on("7.3")
def test_an_aux_pause_raises_no_interrupt(lab):
    """If it did, the end of that interrupt would pause it again, for ever."""
    before, after = lab.record("""-e cs_etm/drain=0,aux-action=start-paused/k \\
        -e irq:irq_handler_entry/aux-action=resume/ \\
        -e irq:irq_handler_exit/aux-action=pause/ -C 1 taskset -c 0 sh -c '
        grep "IRQ work" /proc/interrupts; taskset -c 1 sleep 0.1
        grep "IRQ work" /proc/interrupts'""").stdout.splitlines()
    assert int(after.split()[2]) - int(before.split()[2]) < 50


def test_a_thread_hops_between_kinds_of_sink(debug):
    visits = tour([0, 1, 3] * 6, 300)
    debug.record(f"-e cs_etm//u --per-thread -m ,1M call-order {visits}")
    assert debug.calls() == [steps(visits)]
    assert len(set(debug.sinks_used().values())) >= 3


def test_etrs_that_are_not_coherent(boot, own_board):
    """This runs the cache maintenance, but QEMU has no cache to go stale."""
    visits = tour([0, 1] * 3, 300)
    with boot(own_board("""ETM(0) ETM(1) ETR(flat) SG_ETR(sg)
            WIRE(etm0, 0, flat, 0) WIRE(etm1, 0, sg, 0)
            &flat { dma-noncoherent; }; &sg { dma-noncoherent; };""")) as lab:
        lab.run("ls $D/tmc_etr0/../of_node/dma-noncoherent")
        lab.record("-e cs_etm/drain,zerocopy/u --per-thread "
                   f"call-order {visits}")
        assert lab.calls() == [steps(visits)]


def test_a_thread_moves_between_etrs(boot):
    visits = tour([0, 2] * 5, 300)
    with boot("two-socket") as lab:
        lab.record("-e cs_etm/drain,zerocopy/u --per-thread "
                   f"call-order {visits}")
        assert lab.calls() == [steps(visits)]


def test_two_threads_share_an_etr(boot):
    """On a CPU with either thread, perf would be too late to empty its area."""
    with exact.logging(boot, icount=True) as lab:
        threads = exact.record(lab, "-e cs_etm/hold=0/u -m ,1M",
                               "busy -t 2 150000", reader="taskset -c 3")
        assert set(re.findall(r"trace was lost .*\): (.*?)\.", lab.said)) == {
            "a shared sink was drained"}
        first, second = exact.shares(lab, threads)
        assert min(first, second) > 0.99

        assert "needs an ETR for each event" in lab.refusal(
            "-e cs_etm/zerocopy/u true")


@pytest.mark.parametrize("terms, cpu, cause", [
    ("zerocopy", 3, "'zerocopy' needs an ETR"),
    ("drain", 5, "'drain' needs an ETR or an ETF")])
def test_a_sink_that_cannot(lab, terms, cpu, cause):
    assert cause in lab.refusal(f"-e cs_etm/{terms}/u -C {cpu} true")


def test_a_buffer_is_not_lent_to_other_terms(lab):
    bits = (int(lab.out(f"cat {FORMAT}/{term}").split(":")[1])
            for term in ("drain", "zerocopy"))
    borrow = "taskset -c 0 borrow-buffer"
    assert int(lab.out(f"{borrow} 0")) > 0
    assert int(lab.out(f"{borrow} {sum(1 << bit for bit in bits)}")) == 0


def test_a_trbe_ignores_both(boot):
    calls = order("trbe", 100)
    with boot("trbe") as lab:
        lab.record(f"-e cs_etm/drain,zerocopy/u call-order {calls}")
        assert lab.calls() == [calls]
