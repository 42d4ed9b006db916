# SPDX-License-Identifier: GPL-2.0
"""Reading files on this machine: old, foreign, newer and damaged."""

import os
import re
import struct
import subprocess
from pathlib import Path

import pytest

import native
from harness import TOP
from harness.fetching import sources
from lab import BASE, parse_header, read

# 6.12's perf refuses any file from 7.3's, whose event attributes are longer.
SAMPLES = {"7.3": TOP / "tests/data/sinks-v1.data",
           "6.12": TOP / "tests/data/sinks-v1-6.12.data"}
SAMPLE = SAMPLES[BASE]
MAGIC = b"SINK"
# simpleperf's test data, and the packets that perf 6.1 lists in each file. It
# lists none in raw trace, so those three counts are the series' own.
CAPTURES = {
    "perf_etm": 27, "perf_kernel": 23609, "perf_with_missing_aux_data": 0,
    "perf_with_unformatted_trace": 21, "perf_for_small_binary": 379,
    "v0_perf": 58, "v0_kernel": 7506, "v0_with_recording_process": 19389,
    "v0_unformatted": 21,
}


def dump(folder, data, **options):
    (folder / "perf.data").write_bytes(data)
    return read("report", "-D", "-i", "perf.data", cwd=folder, **options)


def packets(result):
    return result.stdout.count("Idx:")


def edited(offset, value):
    """The sample, with a byte near each extension's magic changed"""
    data, at = bytearray(SAMPLE.read_bytes()), 0
    while (at := data.find(MAGIC, at + 1)) > 0:
        data[at + offset] = value
    return data


@pytest.mark.parametrize("writer", sorted({BASE, "6.12"}))
def test_format_version_1(tmp_path, writer):
    data = SAMPLES[writer].read_bytes()
    result = dump(tmp_path, data)
    header = parse_header(result.stdout)
    assert [(cpu["name"], cpu["reason"]) for cpu in header.cpus.values()] == [
        ("tmc_etr1", "least-shared"), ("tmc_etr0", "only")]
    assert [sink["size"] for sink in header.sinks.values()] == ["4194304"] * 2
    assert header.hw_ids.keys() == {0, 1}
    assert packets(result) == packets(dump(tmp_path, data, stock=True)) > 20


def test_a_gap_with_its_reason_in_the_format_byte(tmp_path):
    """Recorded on 6.12, so that both bases read it"""
    data = (TOP / "tests/data/gap-in-format-byte.data").read_bytes()
    assert "flags: 0x1004" in dump(tmp_path, data).stdout
    assert "the task ran on a CPU that was not traced" in read(
        "script", "-i", "perf.data", "--itrace=e", cwd=tmp_path,
        symfs=False).stderr


@pytest.mark.parametrize("offset, value, words", [
    (-1, 2, "version: 2 (skipped"), (-4, 200, "damaged")])
def test_an_extension_that_cannot_be_read(tmp_path, offset, value, words):
    whole = packets(dump(tmp_path, SAMPLE.read_bytes()))
    result = dump(tmp_path, edited(offset, value))
    assert words in result.stderr + result.stdout
    assert not parse_header(result.stdout).cpus
    assert packets(result) == whole


def test_a_count_that_runs_past_the_header(tmp_path):
    data = bytearray(SAMPLE.read_bytes())
    struct.pack_into("Q", data, data.find(b"\x40" * 8) + 16, 1 << 30)
    ours, stock = (dump(tmp_path, data, stock=stock, check=False)
                   for stock in (False, True))
    assert ours.returncode >= 0 and "header" in ours.stderr
    assert stock.returncode < 0


def test_trace_from_a_cpu_that_has_no_id(tmp_path):
    """One CPU's HW_ID record is turned into an ITRACE_START."""
    data = bytearray(SAMPLES["6.12"].read_bytes())
    data[re.search(rb"\x15\0{5}[\x28-\x38]\0", data).start()] = 12
    (tmp_path / "perf.data").write_bytes(data)
    ours, stock = (read("script", "-i", "perf.data", cwd=tmp_path, stock=stock,
                        check=False) for stock in (False, True))
    assert ours.returncode >= 0 and "damaged" in ours.stderr
    assert stock.returncode < 0


@pytest.mark.captures
@pytest.mark.parametrize("name", CAPTURES)
def test_a_recording_from_real_hardware(tmp_path, name):
    data = Path(os.environ["CAPTURES"], f"{name}.data").read_bytes()
    result = dump(tmp_path, data)
    assert "Header version" in result.stdout
    if CAPTURES[name]:
        assert packets(result) >= CAPTURES[name]
        assert not packets(dump(tmp_path, data, stock=True, check=False))
    else:
        assert not packets(result)


@pytest.mark.parametrize("limit", [
    "-runs=300000", pytest.param("-max_total_time=600",
                                 marks=pytest.mark.slow)])
def test_fuzzing_the_extension(tmp_path, limit):
    util = "tools/perf/util"
    fuzzer = native.build(
        "fuzz-sinks", "-fsanitize=fuzzer,address,undefined",
        "-fno-sanitize-recover=all", f"-I{TOP}/{util}",
        f"-I{sources.linux(BASE)}/tools/include", compiler="clang",
        inputs=[f"{util}/cs-etm-sinks.{end}" for end in "ch"])
    data = SAMPLE.read_bytes()
    start = data.find(b"\x40" * 8) - 24
    size, = struct.unpack_from("H", data, start - 10)
    (tmp_path / "seed").write_bytes(data[start:start + size - 16])
    result = subprocess.run([fuzzer, "-seed=1", limit, "."], cwd=tmp_path,
                            capture_output=True, text=True)
    assert not result.returncode, result.stderr[-4000:]
    assert len(list(tmp_path.iterdir())) > 20
