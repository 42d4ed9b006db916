# SPDX-License-Identifier: GPL-2.0
"""Run other programs: quick ones for their output, long ones into a log."""

import os
import shlex
import signal
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path
from types import TracebackType

from . import Failure, cache, say

JOBS = f"-j{len(os.sched_getaffinity(0))}"
PROGRESS_SECONDS = 30

# Our own make's variables (BASE, BOARD, T...) mean other things to Kbuild,
# so builds inherit only what locates tools, proxies and scratch space.
INHERITED = ("HOME", "TMPDIR", "APT_CONFIG", "http_proxy", "https_proxy",
             "no_proxy")

Word = str | Path


class DiskFull(Failure):
    """A program ran out of space, so its output files cannot be trusted."""


def environment() -> dict[str, str]:
    return {name: os.environ[name] for name in INHERITED
            if name in os.environ} | {
        "PATH": "/usr/bin:/usr/sbin:/bin:/sbin",
        "LC_ALL": "C.UTF-8",
        "CCACHE_DIR": str(cache.ROOT / "ccache"),
    }


def tail(path: Path, lines: int = 25) -> str:
    return "\n".join(path.read_text(errors="replace").splitlines()[-lines:])


def output(*command: Word, cwd: Path | None = None, feed: bytes = b"",
           what: str = "") -> bytes:
    """Return a command's stdout; if it fails, raise `what` and its stderr."""
    result = subprocess.run(command, cwd=cwd, input=feed, capture_output=True)
    if result.returncode:
        what = what or f"{shlex.join(map(str, command))} failed"
        raise Failure(f"{what}:\n"
                      + result.stderr.decode(errors="replace").rstrip())
    return result.stdout


class Step:
    """A long piece of work that shows progress and keeps a log."""

    def __init__(self, title: str, advice: str = "") -> None:
        self.title = title
        self.advice = advice
        self.log = cache.folder("logs") / (
            f"{title.replace(' ', '-')}.{os.getpid()}.log")
        self.start = time.monotonic()

    def __enter__(self) -> "Step":
        say(f"{self.title} (log: {self.log})")
        self.log.write_bytes(b"")
        return self

    def __exit__(self, kind: type[BaseException] | None,
                 error: BaseException | None,
                 trace: TracebackType | None) -> None:
        if not error:
            say(f"  done in {time.monotonic() - self.start:.0f} s")

    def run(self, *command: Word, cwd: Path | None = None,
            env: Mapping[str, str] = {}) -> None:
        with self.log.open("a") as log:
            print("$", shlex.join(map(str, command)), file=log, flush=True)
            child = subprocess.Popen(
                command, cwd=cwd, env={**environment(), **env},
                stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                process_group=0)
        try:
            self._wait(child)
        finally:
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGTERM)
                child.wait()
        if child.returncode:
            raise self._failure()

    def shell(self, script: str, *args: Word, cwd: Path | None = None) -> None:
        """Run a pipeline, which finds args in $1, $2 and so on."""
        self.run("bash", "-euo", "pipefail", "-c", script, "-", *args, cwd=cwd)

    def _wait(self, child: "subprocess.Popen[bytes]") -> None:
        while child.poll() is None:
            try:
                child.wait(PROGRESS_SECONDS)
            except subprocess.TimeoutExpired:
                say(f"  {time.monotonic() - self.start:4.0f} s  "
                    f"{tail(self.log, 1).strip()[:68]}")

    def _failure(self) -> Failure:
        space = os.statvfs(cache.ROOT)
        log = self.log.read_text(errors="replace")
        # On a full disk, the complaint itself may not have reached the log.
        if "No space left on device" in log or not space.f_bavail:
            return DiskFull(f"{self.title} failed: the disk is full. Free "
                            f"some space for {cache.ROOT}, or set "
                            "XDG_CACHE_HOME, and try again")
        errors = [line for line in log.splitlines()[:-25] if "error: " in line]
        return Failure("\n".join(filter(None, [
            f"{self.title} failed:", *errors[:20], tail(self.log),
            f"The whole log is {self.log}", self.advice])))
