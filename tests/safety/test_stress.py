# SPDX-License-Identifier: GPL-2.0
"""Everything at once, and failed allocations, under the sanitizers."""

from collections import Counter

import pytest

STEPS = {"record", "event", "sysfs", "look", "reload", "hotplug"}
DRIVERS = "coresight-{etm4x,funnel,replicator,tmc,tpiu,cti}"


@pytest.fixture(scope="module")
def debug(boot):
    with boot("db410c", debug=True, append=["kmemleak.verbose=1"]) as lab:
        lab.run("rmmod coresight-catu")
        yield lab


def assert_nothing_is_left(lab):
    lab.run(f"""for file in $D/*/enable_source; do echo 0 >$file; done
        for module in $(ls /sys/module/coresight/holders) coresight; do
            await "rmmod $module"
        done
        modprobe -a {DRIVERS}""")
    lab.record("-e cs_etm//u --per-thread call-order abc")
    assert lab.calls() == ["abc"]


def assert_nothing_has_leaked(lab):
    assert not lab.out("""cd /sys/kernel/debug
        echo scan >kmemleak; sleep 6; echo scan >kmemleak; cat kmemleak""")


@pytest.mark.parametrize("seconds", [
    30, pytest.param(600, marks=pytest.mark.slow)])
def test_everything_at_once(debug, seconds):
    done = Counter(debug.run(f"stress {seconds} 1", timeout=1800
                             ).stdout.split())
    print(done)
    assert done.keys() == STEPS
    assert_nothing_is_left(debug)
    # The search takes longer than the short run.
    if seconds > 60:
        assert_nothing_has_leaked(debug)


@pytest.mark.slow
def test_each_allocation_fails(debug):
    said = debug.out("""cd /sys/kernel/debug
        echo 0 | tee fail{slab,_page_alloc}/{verbose,ignore-gfp-wait}
        for n in {1..400}; do
            said=$(open-event $n 2>&1 || :); echo "$said"
            [ "$said" != spared ] || break
        done""")
    assert "perf_event_open: Cannot allocate memory" in said
    assert "AUX area: Cannot allocate memory" in said
    assert said.endswith("\nspared")
    assert_nothing_is_left(debug)
    assert_nothing_has_leaked(debug)
