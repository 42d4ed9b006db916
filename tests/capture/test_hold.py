# SPDX-License-Identifier: GPL-2.0
"""With no options, the whole trace is kept, however slow perf is."""

import re
import struct

import pytest

from lab import as_user, order

# With this limit, as many systems have, an ordinary user's area is 128 KiB.
RECORD = "prlimit --memlock=65536 perf record -N -e cs_etm//u"
AREA = 128 << 10
LONG = [order(seed, 50_000, "abc") for seed in range(2)]
# `start RECORD...` leaves perf stopped, and lets the program go.
START = """
    start() {
        rm -rf /tmp/w; mkdir -m 777 /tmp/w; cd /tmp/w; mkfifo -m 666 go
        "$@" sh -c 'a=$(cat /share/order0) b=$(cat /share/order1)
            echo $PPID $$ >pids; read x <go
            call-order "$a"; eval "$between"
            call-order "$b"; echo $? >status' >piped 2>said &
        job=$!
        await '[ -s pids ]'; read perf shell <pids
        trap 'kill -9 $perf $shell 2>&- || :' EXIT
        kill -STOP $perf; echo >go
    }
    held() { ps -eo pid,wchan:20 | awk '/etm_hold/ { print $1 }' | grep .; }
    is_held() { held >/dev/null; }
    export -f held is_held"""
NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups"


@pytest.fixture(scope="module")
def lab(boot):
    with boot("juno", icount=True) as lab:
        lab.share.chmod(0o755)
        for n, text in enumerate(LONG):
            (lab.share / f"order{n}").write_text(text)
        yield lab


def assert_whole(lab, said, orders=LONG):
    assert "lost" not in said
    assert (lab.share / "perf.data").stat().st_size > 10 * AREA
    assert re.search("Sink 0: .* drain\n", lab.header().text)
    assert sorted(lab.calls()) == sorted(orders)


def held_ms(said):
    return float(re.search(r"held for ([\d.]+) ms", said)[1])


@pytest.mark.parametrize("before", ["", "taskset -c 0"],
                         ids=["unpinned", "one-cpu"])
def test_an_ordinary_user(lab, before):
    said = lab.run(as_user(f"""cd /tmp; {before} {RECORD} -o user.data sh -c '
        call-order $(cat /share/order0); call-order $(cat /share/order1)'
        """) + "; cp /tmp/user.data perf.data").stderr
    assert_whole(lab, said)


def test_threads_that_share_the_sink(lab):
    orders = [order(seed, 25_000, "abc") for seed in range(4)]
    (lab.share / "orders").write_text(" ".join(
        f"{cpu}{text}" for cpu, text in enumerate(orders)))
    said = lab.run(as_user(f"""cd /tmp
        {RECORD} -o user.data call-order $(cat /share/orders)
        """) + "; cp /tmp/user.data perf.data").stderr
    assert_whole(lab, said, orders)


def test_threads_that_switch_often(lab):
    """Their switches alone would fill the ring that takes the other records."""
    said = lab.run("taskset -c 0 perf record -N -m 16,256K -e cs_etm//u "
                   "busy -s 3000").stderr
    assert "lost" not in said
    assert len(re.findall(r"sched_yield\+0x0\n", lab.branches())) == 6000


def test_a_reader_that_stops(lab):
    state, said = lab.out(f"""{START}
        start {NOBODY} {RECORD}
        await is_held; sleep 2; is_held; [ ! -e status ]
        ps -o state= -p $(held)
        kill -CONT $perf; wait $job
        cat said; cp perf.data /share""").split("\n", 1)
    assert state == "I", "a parent would see T as a stop"
    assert_whole(lab, said)
    assert 2000 < held_ms(said)


def test_perf_is_killed_while_it_holds(lab):
    """What perf has written to a pipe can be read, though it never finished."""
    assert lab.out(f"""{START}
        between='>half; read x <go' start {NOBODY} {RECORD} -o -
        kill -CONT $perf; await '[ -e half ]'
        kill -STOP $perf; echo >go
        await is_held; kill -9 $perf
        await '[ -s status ]'; cat status; cp piped /share/perf.data""") == "0"
    seen = lab.calls(check=False)
    assert len(seen[0]) > 1000
    assert all(map(str.startswith, LONG, seen))


@pytest.mark.parametrize("signal, state", [
    ("KILL", "Z|^$"), ("TERM", "Z|^$"), ("QUIT", "Z|^$"), ("STOP", "T")])
def test_a_held_program_obeys_a_signal(lab, signal, state):
    """A shell has its background jobs ignore QUIT."""
    lab.run(f"""{START}
        start env --default-signal=QUIT {RECORD} -m ,128K
        await is_held; victim=$(held); kill -{signal} $victim
        await 'echo $(ps -o state= -p '$victim') | grep -Eq "{state}"'
        kill -9 $victim || :""")


def test_another_user_is_not_held(lab):
    said = lab.out(f"""{START}
        start {RECORD} -m ,128K {NOBODY}
        await '[ -s status ]'; kill -CONT $perf; wait $job; cat said""")
    assert "the AUX buffer was full" in said
    assert "another user, are never made to wait" in said
    assert "held for" not in said


def test_the_share_that_is_lost(lab):
    said = lab.out(f"""{START}
        start {NOBODY} {RECORD.replace("//", "/hold=0/")} --no-switch-events
        await '[ -s status ]'; kill -CONT $perf; wait $job
        cat said; cp perf.data /share""")
    assert "set the term hold=1" in said
    kept = sum(map(len, lab.calls())) / sum(map(len, LONG))
    for text in (said, lab.perf("report", "--stdio").stderr):
        share = re.search(r" ([\d.]+)% of the trace is missing", text)
        assert share, text
        assert float(share[1]) / 100 == pytest.approx(1 - kept, abs=0.1)


@pytest.mark.parametrize("target, terms", [
    ("", {"drain", "hold"}), ("--per-thread", {"drain", "hold"}),
    ("-a", {"drain"}), ("-C 1", {"drain"}), ("-p $$", {"drain"}),
    ("-S", set()), ("hold=0", {"drain"}), ("drain=0", set())])
def test_the_default_terms(lab, target, terms):
    event = (f"cs_etm/{target}/u" if "=" in target else f"cs_etm//u {target}")
    lab.record(f"-e {event} true")
    # perf does not print this member of the first event's attribute.
    data = (lab.share / "perf.data").read_bytes()
    attribute, = struct.unpack_from("<Q", data, 24)
    config3, = struct.unpack_from("<Q", data, attribute + 128)
    assert terms == {name for name, bit in (("drain", 18), ("hold", 21))
                     if config3 >> bit & 1}


def test_a_whole_cpu_cannot_be_held(lab):
    assert "'hold' needs a command or -p" in lab.refusal(
        "-e cs_etm/hold/u -a true")


def test_a_trbe_is_held_too(boot):
    with boot("trbe") as lab:
        for n, text in enumerate(LONG):
            (lab.share / f"order{n}").write_text(text)
        said = lab.out(f"""{START}
            start {RECORD} -m ,128K
            await is_held; kill -CONT $perf; wait $job; cat said""")
        assert held_ms(said) and "the AUX buffer was full" not in said
