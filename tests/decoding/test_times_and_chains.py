# SPDX-License-Identifier: GPL-2.0
"""Each sample has its own time, and the calls that led to it."""

import re
import struct
from collections import Counter
from statistics import median

import pytest

from examples import calls, script, with_programs
from lab import KERNELS_CLOCK, order

TIME_CONV = 79


@pytest.fixture(scope="module")
def lab(boot):
    with with_programs(boot, "juno", faults=KERNELS_CLOCK) as lab:
        yield lab


def timed(lab, itrace, *words):
    """Each sample's time in ns and the rest of its line, and what perf said"""
    result = script(lab, itrace, "time,flags,ip,sym,addr" if itrace == "b"
                    else "time,period,ip", "--ns", *words)
    return [(int(seconds + ns), rest) for seconds, ns, rest in re.findall(
        r"(\d+)\.(\d{9}): +(.*)", result.stdout)], result.stderr


def first(samples, pattern):
    return next(time for time, rest in samples if re.search(pattern, rest))


@pytest.fixture(scope="module")
def sleeper(lab):
    lab.record("-e cs_etm//u -o sleeper.data taskset -c 0 /tmp/sleeper")
    return "-i", "sleeper.data"


def test_a_system_call_has_the_time_of_its_entry(lab, sleeper):
    samples, _ = timed(lab, "b", *sleeper)
    entry = first(samples, r"syscall .*nanosleep")
    assert 0 <= entry - first(samples, "=> .* before") < 1e6
    assert 50e6 < first(samples, "=> .* after") - entry < 60e6
    times = [time for time, _ in samples]
    assert times == sorted(times)


def test_a_new_name_has_its_time(lab, sleeper):
    assert calls(lab, "before|after", *sleeper) == [
        ("sleeper", "before", 1), ("sleeper", "after", 1),
        ("renamed", "after", 1)]


def test_time_goes_on_through_an_exec(lab):
    """Much of the kernel's work comes after the record of the new name."""
    lab.record("-e cs_etm// --kcore -o exec.data taskset -c 0 /tmp/runs-one")
    samples, _ = timed(lab, "i10i", "-i", "exec.data")
    assert len(samples) > 10_000
    assert max(Counter(time for time, _ in samples).values()) < 3000


def test_a_hierarchy_adds_up(lab):
    lab.record("-e cs_etm//u -o two.data /tmp/runs-one /tmp/runs-two")
    text = lab.perf("report", "--stdio", "--hierarchy", "--sort=comm,sym",
                    "--symfs=root", "-i", "two.data", symfs=False).stdout
    # Each row has the same share in all its columns.
    rows = [set(shares.split()) for shares in re.findall(
        r"^((?: +[\d.]+%)+) +runs-", text, re.M)]
    assert len(rows) >= 2 and all(len(shares) == 1 for shares in rows)


def test_another_clock_for_the_records(lab):
    now = lab.record("-e cs_etm//u -k monotonic_raw /tmp/sleeper").stdout
    samples, said = timed(lab, "b")
    assert "clock of its own" in said
    assert 50e6 < (first(samples, "=> .* after") -
                   first(samples, "=> .* before")) < 60e6
    # The header has the two clocks' readings of one moment.
    real, raw = map(float, re.search(
        r"reference time: .* = (\S+) \(TOD\) = (\S+)",
        lab.perf("report", "--header-only").stdout).groups())
    assert first(samples, "=> .* before") / 1e9 - raw == pytest.approx(
        float(now) - real, abs=1e-3)


def test_a_clock_that_is_not_the_kernels(lab, sleeper):
    """The record of how to convert the counter is made useless."""
    truth, said = timed(lab, "b", *sleeper)
    assert "clock" not in said
    data = bytearray((lab.share / "sleeper.data").read_bytes())
    at = data.index(struct.pack("IHH", TIME_CONV, 0, 56))
    struct.pack_into("QQQ", data, at + 8, 3, 1234, 10**15)
    (lab.share / "own.data").write_bytes(data)

    fitted, said = timed(lab, "b", "-i", "own.data")
    limit = int(re.search(r"to within (\d+) us", said)[1]) * 1000
    assert [rest for _, rest in fitted] == [rest for _, rest in truth]
    assert max(abs(a - b) for (a, _), (b, _) in zip(fitted, truth)) <= limit
    assert limit < 1e6


def test_a_period_in_time(lab):
    lab.record("-e cs_etm//u busy 50000")
    samples, _ = timed(lab, "i100us")
    times = [time for time, _ in samples]
    steps = [b - a for a, b in zip(times, times[1:])]
    assert len(steps) > 10 and min(steps) > 99_000
    assert median(steps) == pytest.approx(100_000, rel=0.01)
    # An instruction takes a nanosecond here, so this tells the two apart.
    assert len(timed(lab, "i1600t")[0]) == pytest.approx(
        len(timed(lab, "i25600ns")[0]), abs=1)
    assert sum(int(rest.split()[0]) for _, rest in samples) == pytest.approx(
        len(timed(lab, "i1000i")[0]) * 1000, abs=101_000)


def test_a_period_in_time_with_no_timestamps(lab):
    lab.record("-e cs_etm//u --per-thread true")
    result = script(lab, "i100ns", "ip")
    assert "every 100 instructions" in result.stderr
    assert result.stdout == script(lab, "i100i", "ip").stdout != ""


def test_one_cpu_of_several_that_share_a_sink(lab):
    lab.record("-e cs_etm//u sh -c '" + " ".join(
        f"taskset -c {cpu} call-order {order(cpu, 9000, 'abc')} &"
        for cpu in range(3)) + " wait'")
    every = script(lab, "i100i", "cpu,ip").stdout.splitlines()
    for cpu in range(3):
        assert script(lab, "i100i", "cpu,ip", f"--cpu={cpu}").stdout.splitlines(
            ) == [line for line in every if f"[00{cpu}]" in line] != []


OURS = "slept jumped caught signalled handler inner middle outer main".split()


@pytest.fixture(scope="module", params=["", "--per-thread"])
def leaps(lab, request):
    lab.record(f"-e cs_etm//u {request.param} -o leaps.data /tmp/leaps")
    return "-i", "leaps.data"


def test_chains_after_sleeps_signals_and_long_jumps(lab, leaps):
    text = script(lab, "g64i1i", "ip,sym", "-S", ",".join(OURS[:4]),
                  *leaps).stdout
    chains = [re.findall(r"(?m)^\s+\w+ (\S+)", each)
              for each in text.split("\n\n")]
    assert [" ".join(filter(OURS.__contains__, chain)) for chain in chains
            if chain] == [
        "slept inner middle outer main",
        "signalled handler inner middle outer main",
        "slept inner middle outer main", "jumped outer main",
        "caught outer main"]


def test_a_call_trace_keeps_its_depth(lab, leaps):
    text = script(lab, "c", "callindent", *leaps).stdout
    depth = {name: len(indent) // 4 for indent, name in
             re.findall(r"(?m)^( +)(\w+) *$", text)}
    assert depth["jumped"] == depth["caught"] == depth["middle"]
    assert depth["slept"] == depth["middle"] + 2
