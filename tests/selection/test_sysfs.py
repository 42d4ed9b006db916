# SPDX-License-Identifier: GPL-2.0
"""Tracing with one write to enable_source."""

import itertools

import pytest

IDLE = "$D/*/enable_sink $D/*/enable_source"


def failed_write(lab, file):
    result = lab.run(f"echo 1 >$D/{file}", check=False)
    assert result.returncode
    return result.stderr


def assert_idle(lab):
    assert set(lab.out(f"cat {IDLE}").split()) == {"0"}
    assert not lab.out("cat $D/*/active_sink")
    assert set(lab.out("cat $D/*/sink_user").split()) == {"none"}


def test_one_write(juno):
    with juno.tracing("etm1"):
        juno.run("taskset -c 1 true")
        assert juno.show("etm1/active_sink", "tmc_etr0/enable_sink",
                         "tmc_etr0/sink_user") == ["tmc_etr0", "0", "sysfs"]
    assert juno.trace_ids("tmc_etr0") == {0x12}
    assert_idle(juno)


def test_an_activated_sink_wins(juno):
    with juno.tracing("etm1", sink="tmc_etf0"):
        juno.run("taskset -c 1 true")
        assert juno.show("etm1/active_sink") == ["tmc_etf0"]
    assert juno.trace_ids("tmc_etf0") == {0x12}
    assert_idle(juno)


@pytest.mark.parametrize("stops", [
    pytest.param(stops, marks=() if stops[0] == 1 else pytest.mark.slow)
    for stops in itertools.permutations([0, 1, 4])], ids=str)
def test_sources_stop_in_any_order(juno, stops):
    juno.run("for n in 0 1 4; do echo 1 >$D/etm$n/enable_source; done")
    for cpu in stops:
        assert juno.show("tmc_etr0/sink_user") == ["sysfs"]
        juno.run(f"taskset -c {cpu} true; echo 0 >$D/etm{cpu}/enable_source")
    assert 0x10 + 2 * stops[-1] in juno.trace_ids("tmc_etr0")
    assert_idle(juno)


def test_a_failed_enable_leaves_nothing(juno):
    with juno.recording("-e cs_etm//u -C 3"):
        assert "busy" in failed_write(juno, "etm0/enable_source")
    juno.model("etm@22040000:claim=1")
    assert "busy" in failed_write(juno, "etm0/enable_source")
    juno.model("etm@22040000:claim=0")
    assert_idle(juno)
    # A path that was not given back would hold the sink's driver.
    juno.run("""rmmod coresight-catu; await 'rmmod coresight-tmc'
        modprobe coresight-catu""")


def test_a_source_with_no_sink(boot):
    with boot("uneven") as lab:
        lab.dmesg()
        assert lab.show("etm2/default_sink", "etm2/reachable_sinks") == ["", ""]
        assert "No such device or address" in failed_write(
            lab, "etm2/enable_source")
        assert_idle(lab)
        assert not lab.dmesg()


def test_a_trbe_is_passed_over(boot):
    with boot("trbe") as lab:
        with lab.tracing("ete0"):
            lab.run("taskset -c 0 true")
            assert lab.show("ete0/default_sink", "ete0/active_sink") == [
                "trbe0", "tmc_etr0"]
        assert lab.trace_ids("tmc_etr0") == {0x10}


@pytest.mark.parametrize("activated", [1, 0])
def test_each_etr_holds_its_own_cpu(boot, activated):
    with boot("per-core") as lab:
        lab.run(f"echo 65536 | tee $D/tmc_etr?/buffer_size\n"
                f"echo {activated} | tee $D/tmc_etr?/enable_sink")
        with lab.tracing("etm0", "etm1", "etm2", "etm3"):
            lab.run("call-order 0a1a2a3a")
        for cpu in range(4):
            assert lab.trace_ids(lab.name(f"etr{cpu}")) == {0x10 + 2 * cpu}


def test_stock_linux_needs_a_sink(boot):
    with boot(stock=True) as lab:
        assert "Invalid argument" in failed_write(lab, "etm0/enable_source")
