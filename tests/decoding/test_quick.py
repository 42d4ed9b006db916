# SPDX-License-Identifier: GPL-2.0
"""perf says the same with the quick decoder as with OpenCSD alone."""

import os
import random
import re
import struct
import subprocess

import pytest

import native
import random_trace
import snapshots
from harness import TOP
from harness.fetching import sources
from lab import BASE, opencsd_perf, our_perf
from random_trace import Board, Kind, Program, Setup, Thread, packets

FIELDS = "-F comm,tid,cpu,period,event,ip,dso"
TIMED = f"--ns {FIELDS},time"
JOBS = [
    "script --itrace=be {fields},addr,flags,insn,ipc",
    "script --itrace=i7i {fields},flags,insn",
    "script --itrace=i997ie {fields},ipc",
    "script --itrace=i20us {fields}",
    "script --itrace=i1500il8 {fields},brstack",
    "script --itrace=i211ig8 {fields}",
    "script --itrace=e",
    "report --stdio -n --sort comm,cpu,dso,sym",
    # A key may be cut short.
    "report --stdio -n --itrace=b --sort ti,sym --time-quantum 100us",
    "report --stdio -n --hierarchy --sort pid,sym",
]
OWN_CLOCK = Setup(clock=lambda time: (time - 10**9) // 13, ts_source=0)
# The quick decoder needs no help with these.
PLAIN = {
    "shared sink": Kind(),
    "raw": Kind(Setup(raw=True), overflows=5),
    "per thread": Kind(Setup(per_thread=True), overflows=5),
    "system-wide": Kind(Setup(system_wide=True), cycles=True),
    "own clock": Kind(OWN_CLOCK, overflows=5),
}
HARD = {
    "return stack": Kind(return_stack=True, overflows=3),
    "speculation": Kind(speculates=True, overflows=3, bursts=100),
    "AArch32": Kind(OWN_CLOCK, aarch32=3),
    "damaged": Kind(damage=4, overflows=3, return_stack=True, cycles=True),
    "damaged, raw": Kind(Setup(raw=True), damage=4),
    "damaged, per thread": Kind(Setup(per_thread=True), damage=4),
}
KINDS = PLAIN | HARD
DECODER = "tools/perf/util/cs-etm-decoder"


def says(binary, job, *options, cwd, cores=None):
    """Its messages come in any order."""
    result = subprocess.run(
        [binary, *job.split(), *options], cwd=cwd, env={"HOME": str(cwd)},
        capture_output=True, stdin=subprocess.DEVNULL,
        preexec_fn=cores and (lambda: os.sched_setaffinity(0, cores)))
    assert not result.returncode, result.stderr
    return result.stdout.splitlines(), sorted(result.stderr.splitlines())


def compare(job, *options, cwd):
    wanted = says(opencsd_perf(), job, *options, cwd=cwd)
    for cores in ([min(os.sched_getaffinity(0))], None):
        lines, messages = says(our_perf(), job, *options, cwd=cwd, cores=cores)
        differences = (pair for pair in zip(lines, wanted[0])
                       if pair[0] != pair[1])
        assert not next(differences, None), job
        assert (len(lines), messages) == (len(wanted[0]), wanted[1]), job
    return len(lines)


def handovers(*options, cwd):
    _, messages = says(our_perf(), "script --itrace=e -v", *options, cwd=cwd)
    return sum(b"OpenCSD takes over" in line for line in messages)


@pytest.mark.parametrize("seeds", [
    range(1), pytest.param(range(1, 12), marks=pytest.mark.slow)], ids=str)
@pytest.mark.parametrize("name", KINDS)
def test_random_flow(tmp_path, name, seeds):
    kind = KINDS[name]
    for seed in seeds:
        random_trace.write(tmp_path, kind, f"{name}{seed}")
        fields = FIELDS if kind.setup.per_thread else TIMED
        counts = [compare(job.format(fields=fields), "--symfs", tmp_path,
                          cwd=tmp_path) for job in JOBS]
        # A damaged timestamp can take up most of the time.
        assert counts[0] > 5000 and min(counts) > (1 if kind.damage else 5)

        helped = handovers("--symfs", tmp_path, cwd=tmp_path)
        if name in PLAIN:
            assert not helped
        if kind.damage or kind.aarch32:
            assert helped


def test_a_report_has_the_name_from_after_an_exec(tmp_path):
    code = "main: nop; bl work; loop 50 main; svc; b main; work: ret"
    board = Board(tmp_path)
    thread = Thread.start(board, Program("before", code), 2)
    thread.run()
    thread.sleep(0)
    thread.exec(Program("after", code))
    thread.run()
    thread.exit()
    board.save()
    for options in ([], ["--cpu=2"]):
        lines, _ = says(our_perf(), "report --stdio -q --sort pid --symfs",
                        tmp_path, *options, cwd=tmp_path)
        assert lines[0].split()[-1] == b"%d:after" % thread.tid


def test_thumb_code_is_read_while_later_trace_is_searched(tmp_path):
    """Each new name has the decoder search its piece of trace first."""
    board = Board(tmp_path, Setup(raw=True))
    program = Program("thumb", "main: nop 8; svc; b main")
    thread, start = Thread.start(board, program), program.labels["main"]
    # nop.w; nop; nop.w; nop; b.n main
    code = struct.pack("<7H", *[0xf3af, 0x8000, 0xbf00] * 2, 0xe7f8)
    (tmp_path / "thumb").write_bytes(
        program.image().replace(program.code[:len(code)], code, 1))
    # An address in Thumb code, and a context in AArch32 with its thread
    in_thumb = struct.pack("<BBHBBI", 0x83, start >> 1 & 0x7f,
                           start >> 8 & 0xffff, start >> 24, 0xa0, thread.tid)
    thread.run()
    for number in range(300):
        thread.drain()
        board.recording.comm(
            snapshots.data.Origin(thread.tid, thread.tid, 0, board.now),
            f"name{number}")
        board.now += 50_000
        board.sync(0)
        board.send(0, packets.TRACE_ON + in_thumb)
        for _ in range(4):
            board.stamp(0)
            board.send(0, packets.TAKEN * 96)
            board.now += 10_000
    thread.exit()
    board.save()
    for _ in range(4):
        assert compare("script --itrace=i7i -F ip,insn --symfs", tmp_path,
                       cwd=tmp_path) > 80_000


def test_what_is_injected(tmp_path):
    random_trace.write(tmp_path, Kind(overflows=3), "injected")
    for program in [*tmp_path.glob("main*"), *tmp_path.glob("lib*")]:
        says(our_perf(), "buildid-cache --add", program, cwd=tmp_path)

    def samples(binary):
        says(binary, "inject --itrace=i1000il64 --strip -i perf.data -o out",
             cwd=tmp_path)
        return says(our_perf(), f"script -i out {TIMED},brstack",
                    cwd=tmp_path)[0]

    ours = samples(our_perf())
    assert len(ours) > 300
    assert ours == samples(opencsd_perf())


@pytest.mark.parametrize("name", [
    "bugfix-exact-match", "juno-uname-002", "juno_r1_1", "juno-ret-stck"])
def test_trace_from_a_real_juno(tmp_path, name):
    options = snapshots.options(name)
    for job in (f"script --itrace=be {FIELDS},addr,flags",
                f"script --itrace=i997il8 {FIELDS},brstack"):
        assert compare(job, *options, cwd=tmp_path)


def write_seeds(folder):
    """Each starts with the choices that fuzz-quick.c takes."""
    pick = random.Random(0)

    def somewhere():
        return pick.randrange(0, 1 << 15, 4)

    for number in range(64):
        trace = packets.sync(number % 2) + b"".join(pick.choice([
            bytes(pick.choices(range(0xc0, 0x100), k=3)),
            packets.address(somewhere()), packets.TRACE_ON,
            packets.context(somewhere(), 0, pick.randrange(4)),
            packets.timestamp(pick.getrandbits(40), None),
            packets.exception(packets.IRQ, somewhere())]) for _ in range(30))
        form = number % 3
        if form == 2:
            trace = packets.frames([(0x10, trace[:60]), (0x11, trace),
                                    (0x10, trace[60:])])
        choices = pick.getrandbits(8) << 2 | form
        (folder / f"seed{number}").write_bytes(choices.to_bytes(2, "little")
                                               + trace)
    # The first frame names a source at its end, and gives it no byte.
    (folder / "empty").write_bytes(bytes.fromhex(
        "3b55 010000000000000000000000 23 00 01 40"
        "2100020000000000000000000000 0000"))
    # An overflow takes the only context before an exception.
    (folder / "no context").write_bytes(
        b"\x34\x03" + packets.sync(False) + packets.context(0, 0, 1) +
        packets.OVERFLOW + packets.sync(False) + packets.address(0) +
        packets.exception(packets.IRQ, 0))


@pytest.mark.parametrize("limit", [
    "-runs=40000", pytest.param("-max_total_time=600", marks=pytest.mark.slow)])
def test_fuzzing_it_beside_opencsd(tmp_path, limit):
    parts = ("a64", "flow", "frames", "parse", "quick", "walk")
    fuzzer = native.build(
        "fuzz-quick", "-fsanitize=fuzzer,address,undefined",
        "-fno-sanitize-recover=all", f"-I{TOP}/{DECODER}",
        f"-I{sources.linux(BASE)}/tools/include", "-lopencsd_c_api",
        "-lopencsd", compiler="clang",
        inputs=[f"{DECODER}/cs-etm-{part}.{end}" for part in parts
                for end in "ch"])
    write_seeds(tmp_path)
    # Some versions of OpenCSD leak.
    result = subprocess.run(
        [fuzzer, "-seed=1", "-max_len=4096", limit, "."], cwd=tmp_path,
        env={"ASAN_OPTIONS": "detect_leaks=0", "PATH": os.defpath},
        capture_output=True, text=True)
    assert not result.returncode, result.stderr[-4000:]
    finished, gave_up = map(int, re.search(r"finished (\d+), gave up (\d+)",
                                           result.stderr).groups())
    assert finished > gave_up / 10 > 0
