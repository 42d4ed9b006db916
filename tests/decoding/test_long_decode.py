# SPDX-License-Identifier: GPL-2.0
"""A long decode shows its progress, and keeps a pipe's trace in a file."""

import fcntl
import os
import pty
import re
import subprocess
import termios
from contextlib import suppress

import pytest

import native
import random_trace
from harness.fetching import sources
from lab import BASE, our_perf, read
from random_trace import Kind

BAR = re.compile(rb"Decoding trace \[#* *\] +(\d+)%\r")
ERASE = b"\033[K"
SAMPLES = ("--itrace=i1000i", "-F", "ip")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """perf inject gives a pipe no more CPUs than this machine has."""
    folder = tmp_path_factory.mktemp("long")
    random_trace.write(folder, Kind(bursts=1500, cpus=1), 0)
    return folder


def on_a_terminal(folder, rest="", pager="cat"):
    """What appears there of a slow decode, with the rest of a command line"""
    dawdle = native.build("dawdle", "-shared", "-fPIC",
                          f"-I{sources.linux(BASE)}/tools/perf/include")
    ours, theirs = pty.openpty()
    with subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", f'"$@" {rest}', "-", our_perf(),
             "script", *SAMPLES, "--symfs", folder, "--dlfilter", dawdle],
            cwd=folder, env={"HOME": str(folder), "PAGER": pager},
            start_new_session=True, stdin=theirs, stdout=theirs, stderr=theirs,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)) as perf:
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while more := os.read(ours, 1 << 16):
                shown += more
    os.close(ours)
    assert not perf.returncode
    return shown


def test_the_bar_grows_and_is_erased(folder):
    shown = on_a_terminal(folder, ">/dev/null")
    steps = list(map(int, BAR.findall(shown)))
    assert steps == sorted(steps) and steps[0] < steps[-1] <= 100
    assert BAR.sub(b"", shown).startswith(ERASE + b"cs_etm: ")


@pytest.mark.parametrize("rest, pager", [
    ("", "cat"), ("", "tee"), ("| tee", "cat")])
def test_the_bar_keeps_out_of_the_samples(folder, rest, pager):
    shown = on_a_terminal(folder, rest, pager)
    assert shown.count(b"\n") > 1000 and not BAR.search(shown)


def test_no_bar_if_messages_go_elsewhere(folder):
    assert not on_a_terminal(folder, "&>/dev/null")


def test_a_pipe_is_kept_in_a_temporary_file(folder, tmp_path):
    piped = subprocess.run([our_perf(), "inject", "-i", "perf.data", "-o", "-"],
                           cwd=folder, capture_output=True, check=True).stdout

    def decode(temporary):
        return subprocess.run(
            [our_perf(), "script", *SAMPLES, "--symfs", folder, "-i", "-"],
            input=piped, env={"HOME": str(folder), "TMPDIR": str(temporary)},
            capture_output=True)

    assert decode(tmp_path).stdout.decode() == read(
        "script", *SAMPLES, "--symfs", folder, cwd=folder, symfs=False).stdout
    assert not list(tmp_path.iterdir())

    refused = decode(tmp_path / "missing")
    assert refused.returncode and not refused.stdout
    assert (f"cannot keep the trace in {tmp_path}/missing: No such file"
            in refused.stderr.decode())
