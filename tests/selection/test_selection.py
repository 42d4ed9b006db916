# SPDX-License-Identifier: GPL-2.0
"""The rule on running systems, and a choice that follows the graph."""

import itertools
import random
import re
import shutil

import pytest

from harness import TOP
from harness.fetching import sources
from harness.patches import series
from harness.running import board
from harness.running.guest import Lost
from lab import BASE, NO_DEVLINK, steps, tour

SM8150 = "arch/arm64/boot/dts/qcom/sm8150-hdk.dts"
DRIVERS = [f"coresight-{name}" for name in
           ("etm4x", "funnel", "replicator", "tmc")]
CHOICES = {
    "etf-only": [("etf", "only")] * 2,
    "filter-source": [("etr_far", "only"), ("etr_near", "only")],
    "ladder": [("etr", "only")],
    "loop": [("etr", "only")] * 2,
    "n1sdp": [("etr", "class")] * 4,
    "per-core": [(f"etr{n}", "only") for n in range(4)],
    "principal": [("etf", "firmware")] * 2,
    "tie": [("etr_private", "least-shared"), ("etr_shared", "only")],
    "trbe": [("trbe0", "per-cpu"), ("trbe1", "per-cpu")],
    "two-etr-dynamic": [("etr0", "order")] * 2,
}


def check(lab, choices):
    """The choices are these, and trace arrives there."""
    assert lab.choices() == dict(enumerate(choices))
    visits = tour(range(len(choices)))
    said = lab.record(f"-e cs_etm//u --per-thread call-order {visits}").stderr
    assert lab.calls() == [steps(visits)], said
    assert lab.sinks_used() == {n: sink for n, (sink, _) in enumerate(choices)}


@pytest.mark.parametrize("name", CHOICES)
def test_an_invented_board(boot, name):
    with boot(name, append=NO_DEVLINK * (name == "ladder")) as lab:
        check(lab, CHOICES[name])


def test_the_closest_etr_wins_even_if_shared(boot, own_board):
    with boot(own_board("""
            ETM(0) REPLICATOR(split) FUNNEL(funnel) ETR(near) ETR(far)
            STATIC_FUNNEL(a) STATIC_FUNNEL(b) CORE(1, funnel)
            WIRE(etm0, 0, split, 0) WIRE(split, 0, a, 0) WIRE(a, 0, b, 0)
            WIRE(b, 0, far, 0) WIRE(split, 1, funnel, 0)
            WIRE(funnel, 0, near, 0)""")) as lab:
        check(lab, [("near", "closest"), ("near", "only")])
        assert lab.show("etm0/reachable_sinks") == [
            f"{lab.name('near')} {lab.name('far')}"]


def test_the_tag_works_under_acpi(boot):
    with boot("principal", acpi=True) as lab:
        check(lab, CHOICES["principal"])


@pytest.mark.parametrize("name, edited, etr", [
    ("juno", "arm/juno-base.dtsi", "etr@20070000"),
    ("db410c", "qcom/msm8916.dtsi", "etr@826000")])
def test_the_tag_does_not_change_a_real_board(boot, tmp_path, name, edited,
                                              etr):
    top = "arch/arm64/boot/dts"
    for folder in ("arm", "qcom"):
        shutil.copytree(sources.linux(BASE) / top / folder,
                        tmp_path / top / folder)
    (tmp_path / top / edited).write_bytes(
        series.overlay(series.linux(BASE))[f"{top}/{edited}"].data)
    with boot(tmp_path / board.REAL[name]) as lab:
        assert set(lab.choices().values()) == {(etr, "firmware")}


@pytest.mark.parametrize("step", [5, pytest.param(1, marks=pytest.mark.slow)])
def test_load_order_does_not_matter(boot, step):
    with boot("tie") as lab:
        expected = dict(enumerate(CHOICES["tie"]))
        lab.run("rmmod coresight-catu")
        orders = [" ".join(each) for each in itertools.permutations(DRIVERS)]
        backs = random.Random(1).sample(orders, 24)
        for out, back in zip(orders[::step], backs):
            lab.run(f"rmmod {out}; modprobe -a {back}")
            assert lab.choices() == expected, back


@pytest.mark.parametrize("driver", ["replicator", "etr"])
def test_the_choice_follows_the_graph(boot, driver):
    away, back = {
        "replicator": ("await 'rmmod coresight-replicator'",
                       "modprobe coresight-replicator"),
        "etr": ("""ln -s $(realpath $D/tmc_etr0/..) /tmp/etr
                echo locked >/tmp/etr/driver_override
                await 'modprobe -r coresight-catu'; modprobe coresight-tmc""",
                """echo >/tmp/etr/driver_override
                basename $(realpath /tmp/etr) >/sys/bus/amba/drivers_probe"""),
    }[driver]
    with boot("db410c") as lab:
        lab.run("open-event")
        lab.run(away)
        check(lab, [("etf@825000", "only")] * 4)
        lab.run(back)
        check(lab, [("etr@826000", "class")] * 4)


def test_a_trbe_comes_and_goes(boot):
    with boot("trbe") as lab:
        lab.run("rmmod coresight-trbe")
        check(lab, [("etr", "only")] * 2)
        lab.run("modprobe coresight-trbe")
        check(lab, CHOICES["trbe"])


def test_an_etm_counts_once_its_cpu_is_up(boot):
    with boot("tie", append=["maxcpus=1"]) as lab:
        assert lab.choices() == {0: ("etr_shared", "order")}
        for state in (1, 0, 1):
            lab.run(f"echo {state} >/sys/devices/system/cpu/cpu1/online")
            assert lab.choices() == dict(enumerate(CHOICES["tie"]))
        check(lab, CHOICES["tie"])


def test_choosing_touches_no_register(boot):
    with boot("trbe") as lab:
        lab.model("etr:dead=1")
        lab.model("funnel:dead=1")
        check(lab, CHOICES["trbe"])
        assert not lab.guest.violations()


def test_a_named_sink_is_not_remembered(juno):
    juno.record("-e cs_etm/@tmc_etf0/u --per-thread true")
    assert set(juno.sinks_used().values()) == {"etf@20010000"}
    check(juno, [("etr@20070000", "class")] * 6)


def test_the_tracepoint_has_the_reason(juno):
    juno.dmesg()
    text = juno.out("""cd /sys/kernel/tracing
        echo 1 >events/coresight/coresight_select_sink/enable
        perf record -N -o /tmp/x -e cs_etm//u -C 2 true
        echo 0 >events/enable; cat trace""")
    assert re.search(r"etm2\b.*tmc_etr0\b.*class", text)
    assert not juno.dmesg()


@pytest.mark.on("7.3")
def test_stock_linux_crashes_on_sm8150(boot):
    """The 6.12 guest's stacks have no guard page, so it hangs in silence."""
    with pytest.raises(Lost, match="(?i)stack overflow"):
        with boot(SM8150, stock=True) as lab:
            lab.run("echo 1 >$D/etm0/enable_source")


def test_the_series_traces_on_sm8150_from_sysfs(boot):
    with boot(SM8150) as lab:
        with lab.tracing("etm0"):
            lab.run("taskset -c 0 true")
            assert lab.show("etm0/active_sink") == [lab.name("etr@6048000")]
        assert lab.trace_ids(lab.name("etr@6048000")) == {0x10}


def test_every_invented_board_says_so():
    boards = list(TOP.glob("boards/*.dts"))
    assert boards and all("Invented" in path.read_text() for path in boards)
