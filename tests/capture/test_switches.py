# SPDX-License-Identifier: GPL-2.0
"""A path is kept while its thread is briefly away, and no longer."""

import pytest

import exact

RECORD = "perf record -N -S -o /tmp/x -e cs_etm//u --per-thread busy -s 999999"
# The switching threads cannot run, nor leave CPU 0, while this does.
ABOVE = "chrt -f 2 taskset -c 0 bash -ec"


@pytest.fixture(scope="module")
def lab(boot):
    with exact.logging(boot, icount=True) as lab:
        yield lab


@pytest.mark.parametrize("terms", ["", "drain=0", "drain,zerocopy"])
def test_the_links_are_left_alone(lab, terms):
    before = lab.count("funnel*:accesses")
    counts = exact.check(lab, f"-e cs_etm/{terms}/u --per-thread",
                         "busy -s 1000")
    assert counts["equal"] > 100_000
    assert lab.count("funnel*:accesses") - before < 5000


@pytest.fixture
def switching(lab):
    pid = lab.out(f"""taskset -c 1 {RECORD} >&- 2>&- &
        await "chrt -p \\$(pgrep -x busy) | grep -q FIFO"; echo $!""")
    yield
    lab.run(f"pkill -KILL -P {pid}; await '! kill -0 {pid}'")


def test_the_path_is_given_up_after_a_tick(lab, switching):
    """The shell writes last, as the threads may run while it waits to."""
    assert lab.out(f"""{ABOVE} 'sleep 0.003
        read before <$D/etm0/active_sink
        end=$((${{EPOCHREALTIME/.}} + 25000))
        while ((${{EPOCHREALTIME/.}} < end)); do :; done
        read after <$D/etm0/active_sink
        echo "[$before] [$after]"'""") == "[tmc_etr0] []"
