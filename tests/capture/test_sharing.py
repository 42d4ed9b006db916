# SPDX-License-Identifier: GPL-2.0
"""Several sinks in one recording, and several recordings at once."""

import struct

import pytest

from lab import deformat, order, steps, tour


@pytest.mark.parametrize("vhe", [False, True])
def test_a_thread_hops_between_trbes(boot, vhe):
    visits = tour([0, 1] * 6, 300)
    with boot("trbe", vhe=vhe) as lab:
        lab.record(f"-e cs_etm//u --per-thread -m ,1M call-order {visits}")
        assert lab.calls() == [steps(visits)]
        assert len(set(lab.sinks_used().values())) == 2


def test_threads_share_an_etr(juno):
    orders = [f"{cpu}{order(cpu, 3000, 'abc')}" for cpu in range(3)]
    said = juno.run("attach perf record -N -e cs_etm//u --per-thread -- "
                    f"call-order -w {' '.join(orders)}").stderr
    assert "lost" not in said
    assert sorted(juno.calls()) == sorted(map(steps, orders))


def trace_ids(path):
    """Every trace ID that the file's AUX data has a byte from"""
    data, ids = path.read_bytes(), set()
    at, size = struct.unpack_from("QQ", data, 40)
    end = at + size
    while at < end:
        kind, _, length, trace = struct.unpack_from("IHHQ", data, at)
        at += length
        if kind == 71:
            ids |= deformat(data[at:at + trace]).keys()
            at += trace
    return ids


@pytest.mark.parametrize("board, sinks", [
    ("two-etr-dynamic", ["etr0", "etr1"]), ("two-socket", ["etr0", "etr1"])])
def test_two_recordings_stay_apart(boot, board, sinks):
    other = 1 if board == "two-etr-dynamic" else 2
    mine, theirs = order(0, 500), order(1, 500)
    with boot(board) as lab:
        first, second = map(lab.name, sinks)
        with (lab.recording(f"-e cs_etm/@{first}/u -C 0", "a.data"),
              lab.recording(f"-e cs_etm/@{second}/u -C {other}", "b.data")):
            lab.run(f"taskset -c 0 call-order {mine} &\n"
                    f"taskset -c {other} call-order {theirs}; wait")
        assert (lab.calls("a.data"), lab.calls("b.data")) == ([mine], [theirs])
        a, b = (trace_ids(lab.share / name) for name in ("a.data", "b.data"))
        assert len(a) == len(b) == 1 and a != b


def test_a_static_replicator_cannot_keep_them_apart(boot):
    with boot("two-etr-static") as lab:
        first, second = lab.name("etr0"), lab.name("etr1")
        with lab.recording(f"-e cs_etm/@{first}/u -C 0"):
            assert "busy" in lab.refusal(f"-e cs_etm/@{second}/u -C 1 true")
        lab.record(f"-e cs_etm/@{second}/u -C 1 taskset -c 1 call-order abc")
        assert lab.calls() == ["abc"]


@pytest.mark.parametrize("first, second", [("tmc_etf0", "tmc_etr0"),
                                           ("tmc_etr0", "tmc_etf0")])
def test_an_etf_has_one_role(juno, first, second):
    with juno.recording(f"-e cs_etm/@{first}/u -C 0"):
        assert "busy" in juno.refusal(f"-e cs_etm/@{second}/u -C 1 true")
        assert "busy" in juno.run(f"""echo 1 >$D/{second}/enable_sink
            echo 1 >$D/etm1/enable_source
            echo 0 >$D/{second}/enable_sink""", check=False).stderr
    juno.record(f"-e cs_etm/@{second}/u -C 1 taskset -c 1 call-order abc")
    assert juno.calls() == ["abc"]


def test_a_latecomer_gets_the_sink_when_it_is_free(boot):
    with boot("two-socket") as lab:
        lab.run("echo 1 >$D/etm3/enable_source")
        said = lab.run("""taskset -c 2 perf record -N -e cs_etm//u \\
            --per-thread -- bash -c 'echo 0 >$D/etm3/enable_source
                                     sleep 0.1; exec call-order abc'""").stderr
        assert "the sink was busy" in said
        assert lab.calls() == ["abc"]


def test_tasks_take_turns_at_a_trbe_but_sysfs_cannot_divert_it(boot):
    with boot("mixed-trbe") as lab:
        with lab.recording("-e cs_etm//u --per-thread"):
            said = lab.record("-e cs_etm//u --per-thread taskset -c 0 "
                              "call-order abc").stderr
            assert "busy" not in said and lab.calls() == ["abc"]
            assert "busy" in lab.run("echo 1 >$D/ete0/enable_source",
                                     check=False).stderr


def test_a_reader_cannot_take_an_etf_from_a_sleeping_task(juno):
    with juno.tracing("etm0", sink="tmc_etf0"):
        pass
    with juno.recording("-e cs_etm//u"):
        assert "busy" in juno.run("cat /dev/tmc_etf0", check=False).stderr
    juno.run("cat /dev/tmc_etf0 >/dev/null")


def test_a_link_that_comes_late_cannot_join_two_recordings(boot, own_board):
    with boot(own_board("""ETM(0) ETM(1) ETR(etr0) ETR(etr1)
            STATIC_REPLICATOR(split) STATIC_FUNNEL(join)
            WIRE(etm0, 0, split, 0) WIRE(split, 0, etr0, 0)
            WIRE(split, 1, join, 0) WIRE(etm1, 0, join, 1)
            WIRE(join, 0, etr1, 0)""")) as lab:
        lab.run("rmmod coresight-funnel")
        with lab.recording("-e cs_etm//u -C 0"):
            lab.run("modprobe coresight-funnel")
            assert "busy" in lab.refusal("-e cs_etm//u -C 1 true")
        lab.record("-e cs_etm//u -C 1 true")


def test_a_lone_user_has_the_usual_trace_ids(boot, own_board):
    """simpleperf takes them to be 0x10 + 2 * cpu."""
    with boot(own_board("""ETM(0) ETM(1) ETR(etr0) ETR(etr1)
            REPLICATOR(replicator) FUNNEL(funnel)
            WIRE(etm1, 0, replicator, 0) WIRE(replicator, 0, etr1, 0)
            WIRE(replicator, 1, funnel, 1) WIRE(etm0, 0, funnel, 0)
            WIRE(funnel, 0, etr0, 0)""")) as lab:
        for mode in ("", "--per-thread"):
            lab.record(f"-e cs_etm//u {mode} call-order 0a1b")
            assert trace_ids(lab.share / "perf.data") == {0x10, 0x12}


def test_sysfs_goes_back_to_its_usual_trace_id(boot):
    with boot("two-etr-dynamic") as lab:
        def trace_id():
            with lab.tracing("etm1", sink="tmc_etr1"):
                return int(lab.show("etm1/mgmt/trctraceid")[0], 16)

        for _ in range(2):
            with lab.recording("-e cs_etm/@tmc_etr0/u -C 0"):
                assert trace_id() // 16 != 1
            assert trace_id() == 0x12
