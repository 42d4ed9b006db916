# SPDX-License-Identifier: GPL-2.0
"""The header tells the truth however the file was made."""

import re

import pytest

from lab import parse_calls

ETR = {"name": "tmc_etr0", "type": "sysmem", "mode": "circular"}


def check(lab, file="perf.data", name="tmc_etr0", choice="default"):
    header = lab.header(file)
    assert header.hw_ids
    for cpu, hw_id in header.hw_ids.items():
        assert hw_id["name"] == name
        assert header.cpus[cpu].items() >= {**hw_id, "choice": choice}.items()
    return header


@pytest.mark.parametrize("mode", ["--per-thread", "-C 1,4", "-Se",
                                  "-Se --per-thread"])
def test_each_mode(juno, mode):
    juno.record(f"-e cs_etm//u -m ,2M {mode} taskset -c 1 call-order ab4c")
    header = check(juno)
    assert header.sinks[0].items() >= {**ETR, "size": "2097152"}.items()
    assert "size=2097152 (requested)" in header.text
    assert juno.calls() == ["abc"]


def test_a_named_etf(juno):
    juno.record("-e cs_etm/@tmc_etf0/u --per-thread true")
    header = check(juno, name="tmc_etf0", choice="named")
    assert header.sinks[0].items() >= {"type": "buffer",
                                       "size": "65536"}.items()
    assert "(requested)" not in header.text


@pytest.mark.parametrize("mode", ["--per-thread", ""])
def test_a_pipe(juno, mode):
    juno.record(f"-e cs_etm//u {mode} -o - call-order 1ab4c | cat >pipe.data")
    check(juno, "pipe.data")
    assert parse_calls(juno.out(
        "cat pipe.data | perf script -i - --itrace=b -F tid,ip,sym,symoff,addr"
    )) == ["abc"]


def test_switch_output(juno):
    juno.run("""mkdir switch; cd switch
        perf record -N -e cs_etm//u --per-thread --switch-output -- bash -c '
            kill -USR2 $PPID; until ls perf.data.*; do sleep 0.2; done
            exec call-order abc'""")
    files = sorted((juno.share / "switch").glob("perf.data.*"))
    assert len(files) == 2
    check(juno, files[1])
    assert juno.calls(files[1]) == ["abc"]


def test_inject(juno):
    juno.record("-e cs_etm//u --per-thread call-order abc")
    juno.run("perf inject -b -i perf.data -o injected.data")
    check(juno, "injected.data")
    assert juno.calls("injected.data") == ["abc"]


@pytest.mark.parametrize("stock", [False, True], ids=["series", "stock"])
def test_a_cpu_that_comes_online_later(boot, stock):
    online = "/sys/devices/system/cpu/cpu2/online"
    with boot("db410c", stock=stock) as lab:
        lab.run(f"""echo 0 >{online}
            MEANWHILE='echo 1 >{online}' attach perf record -N -e cs_etm//u \
                --per-thread -- call-order -w 0ab2ca""")
        assert lab.calls() == ["abca"]
        assert bool(lab.perf("script", stock=True, check=False).returncode
                    ) == stock
        assert stock or 2 in check(lab).hw_ids


def test_the_graph_changes_as_perf_starts(boot):
    with boot("db410c") as lab:
        said = lab.run("""BEFORE_MMAP='rmmod coresight-replicator' before-mmap \
            perf record -N -e cs_etm//u --per-thread call-order abc""").stderr
        assert "trace devices came or went" in said
        dump = lab.perf("report", "-D")
        assert "Unverified" in dump.stdout
        assert re.search(r"traced into sink .*, not .*tmc_etr0", dump.stderr)
        assert lab.calls() == ["abc"]


def test_stock_perf_on_our_kernel(juno):
    juno.record("-e cs_etm//u call-order 0a3bc", perf="perf.stock")
    assert juno.calls() == juno.calls(stock=True) == ["abc"]
    assert not juno.header().cpus


def test_our_perf_on_a_stock_kernel(boot):
    with boot(stock=True) as lab:
        ours = lab.series_perf()
        said = lab.record("-e cs_etm//u call-order 0a3bc", perf=ours).stderr
        assert "sink: unknown, as this kernel does not say" in said
        assert lab.header().cpus[0]["choice"] == "unknown"
        assert lab.calls() == lab.calls(stock=True) == ["abc"]

        lab.record("-e cs_etm/@tmc_etf0/u --per-thread true", perf=ours)
        check(lab, name="tmc_etf0", choice="named")
