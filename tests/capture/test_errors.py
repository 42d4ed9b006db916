# SPDX-License-Identifier: GPL-2.0
"""When perf cannot trace, it names the cause and what would work."""

import re

import pytest

from lab import order, steps, tour


def refusal(lab, arguments):
    said = lab.refusal(arguments)
    assert "Cannot allocate memory" not in said
    return said


def test_an_unknown_sink(boot):
    with boot("etf-only") as lab:
        assert ("there is no sink tmc_etr0. The sinks are: tmc_etf0."
                in refusal(lab, "-e cs_etm/@tmc_etr0/u true"))
        assert ("there is no sink with ID 0x1234."
                in refusal(lab, "-e cs_etm/sinkid=0x1234/u true"))
        assert "-> tmc_etf0" in lab.record("-e cs_etm//u true").stderr


def test_a_missing_driver(boot):
    with boot() as lab:
        lab.run("rmmod coresight-replicator")
        said = refusal(lab, "-e cs_etm/@tmc_etr0/u true")
        assert "cannot trace CPUs 0-5: there is no path to tmc_etr0" in said
        assert "replicator drivers are loaded" in said
        assert "CPUs 0-5 -> tmc_etf0" in lab.record("-e cs_etm//u true").stderr

        lab.run("rmmod coresight-catu coresight-tmc")
        assert "no sink can be reached" in refusal(lab, "-e cs_etm//u true")
        lab.run("rmmod coresight-etm4x")
        assert "there is no ETM" in refusal(lab, "-e cs_etm//u true")


def test_a_sink_out_of_reach(boot):
    with boot("n1sdp") as lab:
        near, far = lab.name("etf1"), lab.name("etf0")
        assert (f"cannot trace CPU 2: there is no path to {far}. Sinks within "
                f"reach: tmc_etr0 {near}."
                in refusal(lab, f"-e cs_etm/@{far}/u -C 2 true"))

        said = lab.record(f"-e cs_etm/@{near}/u --per-thread taskset -c 0 "
                          "call-order aaa2bcb0aaa").stderr
        assert "not tracing CPUs 0-1: there is no path" in said
        assert "the task ran on a CPU that was not traced" in said
        assert lab.calls() == ["bcb"]


@pytest.fixture(scope="module")
def uneven(boot):
    with boot("uneven") as lab:
        yield lab


@pytest.mark.parametrize("mode", ["-a", "", "--per-thread"])
def test_the_cpus_that_can_are_traced(uneven, mode):
    said = uneven.record(f"-e cs_etm//u {mode} taskset -c 0 "
                         "call-order ab2c3c1ba0").stderr
    assert "not tracing CPU 2: no sink can be reached" in said
    assert "not tracing CPU 3: there is no ETM" in said
    assert "CPU 0 -> tmc_etr0; CPU 1 -> tmc_etf0" in said
    assert uneven.calls() == ["abba"]
    left_out = uneven.header().cpus[2]
    assert (left_out["choice"], left_out["reason"]) == ("left-out", "no-sink")


def test_a_gap_leaves_the_trace_format_alone(uneven):
    said = uneven.record("-e cs_etm//u --per-thread call-order 0a2b0c").stderr
    assert "the task ran on a CPU that was not traced" in said
    flags = [int(word, 16) for word in re.findall(
        r"PERF_RECORD_AUX .* flags: (\w+)", uneven.header().text)]
    assert any(flags) and not any(each & 0xff00 for each in flags)


@pytest.mark.parametrize("cpus, cause", [
    ("0,2", "CPU 2: no sink can be reached"), ("3", "CPU 3: there is no ETM")])
def test_a_cpu_that_was_asked_for(uneven, cpus, cause):
    assert f"cannot trace {cause}" in refusal(
        uneven, f"-e cs_etm//u -C {cpus} true")


@pytest.mark.parametrize("mode", ["-C 1", "--per-thread"])
def test_a_sink_that_is_held(juno, mode):
    with juno.tracing("etm5"):
        assert "tmc_etr0 is held by sysfs" in refusal(
            juno, f"-e cs_etm//u {mode} true")
    with juno.recording("-e cs_etm//u -C 5") as held:
        assert f"held by another recording (pid {held.pid})" in refusal(
            juno, "-e cs_etm//u -C 1 true")


def test_a_latecomer_is_refused_while_the_first_task_sleeps(juno):
    with juno.recording("-e cs_etm//u") as held:
        assert f"held by another recording (pid {held.pid})" in refusal(
            juno, "-e cs_etm//u true")
        assert "busy" in juno.run("echo 1 >$D/etm5/enable_source",
                                  check=False).stderr


def test_nothing_ran(juno):
    said = juno.record("-e cs_etm//u --filter 'filter busy_loop @ "
                       "/opt/tests/bin/busy' call-order abc").stderr
    assert "nothing was captured: no code that the event traces ran" in said


def test_memory_is_short(boot):
    with boot("db410c") as lab:
        said = lab.refusal("-e cs_etm//u -m ,512M true")
        assert "there is not enough memory for 4 AUX areas" in said
        size, = re.findall(r"Try (-m ,\d+K)", said)
        lab.record(f"-e cs_etm//u {size} call-order abc")
        assert lab.calls() == ["abc"]


@pytest.mark.slow
def test_120_cpus_on_two_etrs(boot):
    with boot("two-socket-120") as lab:
        visits = tour([0, 59, 60, 119, 48, 61])
        for mode in ("", "--per-thread"):
            lab.record(f"-e cs_etm//u {mode} -m 4,1M call-order {visits}")
            assert lab.calls() == [steps(visits)]


@pytest.mark.slow
def test_120_cpus_on_one_etr(boot):
    calls = order("many", 20)
    with boot("many-cpus") as lab:
        cause = "CPUs 111-119: the trace IDs ran out (111 per sink)"
        assert f"cannot trace {cause}" in refusal(
            lab, "-e cs_etm//u -C 0-119 -m 4,1M true")
        said = lab.record(f"-e cs_etm//u -m 4,1M call-order 110{calls}").stderr
        assert f"not tracing {cause}" in said
        assert lab.calls() == [calls]


def test_raw_and_formatted_trace_in_one_buffer(boot):
    with boot("mixed-trbe") as lab:
        said = lab.record("-e cs_etm//u --per-thread call-order 0a1b0c").stderr
        assert "not tracing CPU 1: a thread's buffer cannot hold both" in said
        assert "cs_etm/@tmc_etr0/ covers all the CPUs" in said
        assert lab.calls() == ["ac"]
        for event in ("cs_etm/@tmc_etr0/u --per-thread", "cs_etm//u"):
            lab.record(f"-e {event} call-order 0a1b0c")
            assert lab.calls() == ["abc"]
