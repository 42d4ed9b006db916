# SPDX-License-Identifier: GPL-2.0
"""The main jobs hold with caches, an SMMU, and things that are turned off."""

import re

import pytest

import exact
from lab import as_user, deformat, order, steps, tour
from planted import plant

BARRIER = b"\xff\xff\xff\x7f" * 4
# What the model's cache shows in place of trace that has not been synced
POISON = b"stale cache line"
BOARDS = ["juno", "db410c"]
# Between its calls it sleeps, and so does its CPU.
SLEEPY = order("sleepy", 60, "abcz")


@pytest.fixture(scope="module", params=BOARDS)
def lab(boot, request):
    with exact.logging(boot, request.param, harsh=True, icount=True) as lab:
        lab.share.chmod(0o755)
        yield lab


@pytest.fixture(autouse=True)
def no_new_violations(request):
    """So that the blame falls on one test, and not on the whole guest"""
    if "lab" in request.fixturenames:
        guest = request.getfixturevalue("lab").guest
        before = guest.violations()
        yield
        assert guest.violations() == before
    else:
        yield


def sysfs_trace(lab):
    with lab.tracing("etm1"):
        lab.run("sleep 0.2; taskset -c 1 sync")
    lab.run("cat /dev/tmc_etr0 >trace.bin")
    return (lab.share / "trace.bin").read_bytes()


def across_idle(lab):
    """The ETM is on, and is not reprogrammed, while its CPU sleeps."""
    lab.record(f"-e cs_etm//u -C 1 taskset -c 1 call-order {SLEEPY}")
    return lab.calls()


def test_it_is_harsh(lab):
    log = lab.out("dmesg")
    for line in ("KASLR enabled", "(KPTI)", "Pseudo-NMIs enabled",
                 "Fixed dependency cycle"):
        assert line in log
    assert (".etr: Adding to iommu group" in log) == (
        lab.guest.machine.board == "juno")
    assert min(lab.model("etm*:power-losses").values()) > 0
    lab.run("await '! grep -w on /sys/kernel/debug/pm_genpd/*/current_state'")


@pytest.mark.parametrize("mode", ["", "--per-thread", "-a"])
def test_the_main_job(lab, mode):
    called = order(mode, 300, "abcz")
    said = lab.record(f"-e cs_etm//u {mode} call-order {called}").stderr
    assert "-> tmc_etr0 ]" in said and "lost" not in said
    assert lab.calls() == [called]
    # The replicator's other output is open after a loss of power.
    assert not lab.count("tpiu*:bytes")


@pytest.mark.parametrize("mode", ["", "--per-thread"])
def test_every_instruction(lab, mode):
    visits = tour([0, 1, 2, 3] * 2)
    counts = exact.check(lab, f"-e cs_etm//u {mode}", f"call-order {visits}")
    assert counts["equal"] > 50_000


def test_a_long_default_recording(lab):
    """It is many times the size of an ordinary user's buffers."""
    calls = order("long", 60_000, "abc")
    (lab.share / "calls").write_text(calls)
    said = lab.run(as_user("""cd /tmp; prlimit --memlock=65536 \\
        perf record -N -e cs_etm//u -o user.data call-order $(</share/calls)
        """) + "; cp /tmp/user.data perf.data").stderr
    assert "lost" not in said
    assert (lab.share / "perf.data").stat().st_size > 5 * (128 << 10)
    assert lab.calls() == [calls]


def test_zerocopy(lab):
    threads = exact.record(lab, "-e cs_etm/zerocopy/u -C 1 -m ,1M",
                           "busy 200000", before="taskset -c 1",
                           reader="taskset -c 2")
    assert "lost" not in lab.said
    assert (lab.share / "perf.data").stat().st_size > 3 << 19
    assert exact.shares(lab, threads)[0] > 0.999


def test_the_etm_goes_on_after_its_cpu_has_slept(lab):
    """Juno's keeps its power when asked to. DB410c's has to be restored."""
    assert across_idle(lab) == [SLEEPY]
    counter, = (f"{node}:power-losses" for node, source
                in lab.devices("sources").items() if source["cpu"] == 1)
    with lab.tracing("etm1"):
        before = lab.count(counter)
        lab.run("taskset -c 1 sleep 0.1")
        lost = lab.count(counter) > before
    lab.run("cat /dev/tmc_etr0 >/dev/null")
    assert lost == (lab.guest.machine.board == "db410c")


def test_sysfs(lab):
    trace = sysfs_trace(lab)
    assert POISON not in trace and set(deformat(trace)) == {0x12}


def test_a_buffer_that_wraps_is_used_again(lab):
    """The barrier that marks a wrap must not dirty the ETR's buffer."""
    lab.run("""echo 0x10000 >$D/tmc_etr0/buffer_size
        for n in 1 2; do
            echo 1 >$D/etm1/enable_source; taskset -c 1 busy 20000
            echo 0 >$D/etm1/enable_source
        done
        cat /dev/tmc_etr0 >trace.bin; echo 0x100000 >$D/tmc_etr0/buffer_size""")
    trace = (lab.share / "trace.bin").read_bytes()
    assert len(trace) == 0x10000 and trace.rindex(BARRIER) == 0

    said = lab.record("-e cs_etm/drain=0/u -m ,1M --per-thread sh -c "
                      "'exec busy 300000'").stderr
    assert "the sink wrapped" in said
    assert BARRIER in (lab.share / "perf.data").read_bytes()


def test_a_cpu_goes_offline_and_comes_back(lab):
    lab.run("""cd /sys/devices/system/cpu/cpu1; echo 0 >online
        cat $D/etm1/{mgmt,trcidr}/* >/dev/null 2>&1 || :; echo 1 >online""")
    visits = tour([0, 1])
    lab.record(f"-e cs_etm//u call-order {visits}")
    assert lab.calls() == [steps(visits)]


@pytest.mark.on("7.3")
@pytest.mark.parametrize("refused", [False, True])
def test_a_pause_while_the_etm_is_saved(lab, refused):
    """The tracepoint is hit between one CPU PM notifier and the next."""
    if refused:
        lab.load("refuse-idle")
    lab.dmesg()
    said = lab.record("""-C 0 -e cs_etm//k \\
        -e notifier:notifier_run/aux-action=resume/ \\
        -e notifier:notifier_run/aux-action=pause/ taskset -c 0 sleep 0.02""")
    if refused:
        lab.run("rmmod refuse-idle")
    assert "timed out" not in said.stderr and not lab.dmesg()


def test_a_tmc_that_was_left_running_keeps_its_clock(boot):
    with boot("db410c", harsh=True, faults=["etf*:running=1"]) as lab:
        assert lab.show("tmc_etf0/../power/runtime_status") == ["active"]
        lab.run("rmmod coresight_catu coresight_tmc; modprobe coresight_tmc")
        assert lab.show("tmc_etf0/../power/runtime_status") == ["active"]
        lab.run("""cat /dev/tmc_etf0
            await 'grep suspended $D/tmc_etf0/../power/runtime_status'""")
        assert "underflow" not in lab.dmesg()


@pytest.mark.parametrize("passthrough", [0, 1])
def test_zerocopy_scatters_unless_the_iommu_translates(boot, passthrough):
    with (boot("juno", harsh=True,
               append=[f"iommu.passthrough={passthrough}"]) as lab,
          lab.recording("-e cs_etm/zerocopy/u -C 1")):
        axictl, = lab.show("tmc_etr0/mgmt/axictl")
        assert int(axictl, 16) >> 7 & 1 == passthrough


def test_zerocopy_behind_an_iommu(boot, own_board):
    """An ETR that cannot scatter would get one page at a time."""
    board = own_board("""FUNNEL(funnel) ETR(etr) WIRE(funnel, 0, etr, 0)
        CORE(0, funnel) CORE(1, funnel) &etr { iommus = <0>; };""")
    calls = order("iommu", 3000, "abc")
    with boot(board, harsh=True) as lab:
        said = lab.record("-e cs_etm/zerocopy,drain=0/u --per-thread "
                          f"call-order {calls}").stderr
        assert "lost" not in said
        assert lab.calls() == [calls]


@pytest.mark.parametrize("board", BOARDS)
def test_stock_linux_works(boot, board):
    """It is known to on these boards, so it judges the models."""
    with boot(board, stock=True, harsh=True) as lab:
        calls = order("stock", 60, "abcz")
        lab.record(f"-e cs_etm//u --per-thread call-order {calls}")
        assert lab.calls() == [calls]
        assert across_idle(lab) == [SLEEPY]
        assert bool(lab.count("tpiu*:bytes")) == (board == "juno")
        assert set(re.findall(r": ([\w-]+): ", "\n".join(
            lab.guest.violations()))) == {"dirty-line"}


def test_it_finds_a_missing_sync_and_a_missing_restore(boot, monkeypatch):
    plant(monkeypatch, [
        ("tmc-etr.c",
         "flat_buf->daddr + etr_buf->offset,\n\t\t\t\t\tetr_buf->len",
         "flat_buf->daddr, 0"),
        ("etm4x-core.c", "state->trctraceidr, TRCTRACEIDR", "0, TRCTRACEIDR")])
    with boot("db410c", harsh=True) as lab:
        lab.record("-e cs_etm//u --per-thread true")
        assert POISON in (lab.share / "perf.data").read_bytes()
        # Zero-copy has syncs of its own.
        for target, whole in (("--per-thread", True), ("-C 1", False)):
            lab.record(f"-e cs_etm/zerocopy/u {target} taskset -c 1 "
                       f"call-order {SLEEPY}")
            assert (lab.calls() == [SLEEPY]) == whole


@pytest.mark.slow
@pytest.mark.parametrize("board", [*BOARDS, "sinks"])
def test_64k_pages_and_preempt_rt(boot, monkeypatch, board):
    monkeypatch.setenv("FRAGMENT", "64k-rt")
    with exact.logging(boot, board, harsh=True, icount=True) as lab:
        lab.share.chmod(0o755)
        assert lab.out("getconf PAGESIZE") == "65536"
        assert "PREEMPT_RT" in lab.out("uname -v")
        test_every_instruction(lab, "")
        test_zerocopy(lab)
        if board != "sinks":
            test_a_long_default_recording(lab)
            test_sysfs(lab)
        lab.run("random-calls -r 20 1")
