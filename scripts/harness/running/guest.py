# SPDX-License-Identifier: GPL-2.0
"""A running VM, which takes one bash script at a time.

The host writes N.sh into the job folder and sends N down the control port.
scripts/guest/init runs it into N.out and N.err, and answers with its status.
"""

import re
import select
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from types import TracebackType

from .. import TOP, Failure, cache, step
from .machine import Machine, command, quote

BOOT_SECONDS = 900
RUN_SECONDS = 600
POLL_SECONDS = 0.1
KERNEL_TROUBLE = re.compile(
    r"(?m)^.*\] +(WARNING:|BUG:|UBSAN:|Internal error:|Kernel panic|"
    r"Call trace:|INFO: task .* blocked|kmemleak: \d+ new suspected).*")
# The stock ETM driver clears the OS lock before the software lock, at probe.
STOCK_VIOLATION = "write-while-locked: 0x0 to 0x300"


class Lost(Failure):
    """The VM stopped, ran out of time, or logged a kernel warning."""


class CommandFailed(Failure):
    """A script that had to succeed did not."""


class Guest:
    def __init__(self, machine: Machine, share: Path | None = None,
                 terminal: bool = False) -> None:
        self.machine = machine
        self.terminal = terminal
        self.job = Path(tempfile.mkdtemp("", "vm-", cache.folder("runs")))
        self.share = share or self.job / "share"
        self.kernel_log = cache.folder("logs") / f"kernel.{self.job.name}.log"
        self.qemu_log = self.job / "qemu.log"
        self.jobs = 0
        self.counts = False
        self.qemu: subprocess.Popen[bytes] | None = None
        self.lost: Lost | None = None

    def __enter__(self) -> "Guest":
        try:
            self._start()
            self._answer(BOOT_SECONDS, "boot")
        except BaseException:
            self._stop()
            raise
        return self

    def __exit__(self, kind: type[BaseException] | None,
                 error: BaseException | None,
                 trace: TracebackType | None) -> None:
        try:
            if not error and self.qemu and self.qemu.poll() is None:
                self._power_off(self.qemu)
        finally:
            self._stop()

    def _start(self) -> None:
        (self.job / "share").mkdir()
        (self.job / "violations").touch()
        (self.job / "bin").mkdir()
        shutil.copy(TOP / "scripts/guest/init", self.job)
        shutil.copy(TOP / "scripts/guest/model", self.job / "bin")
        words = command(self.machine, self.job, self.share)
        self.control, control = socket.socketpair()
        self.stdin, stdin = socket.socketpair()
        models, client = socket.socketpair()
        ports = (control, stdin, client)
        words += ["-chardev", f"file,id=log,path={quote(self.kernel_log)}",
                  "-serial", "chardev:log", "-device", "virtio-serial-device",
                  "-chardev", f"socket,id=models,fd={models.fileno()}"]
        for n, port in enumerate(ports, 1):
            words += ["-chardev", f"socket,id=p{n},fd={port.fileno()}",
                      "-device", f"virtserialport,chardev=p{n},nr={n}"]
        if self.terminal:
            words += ["-chardev", "stdio,id=tty,signal=off",
                      "-device", "virtconsole,chardev=tty"]
        self.counts = "-icount" in words and not self.terminal
        self.kernel_log.touch()
        with control, stdin, client, models, self.qemu_log.open("w") as log:
            self.qemu = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *words],
                pass_fds=[end.fileno() for end in (*ports, models)], stderr=log,
                stdin=None if self.terminal else subprocess.DEVNULL,
                stdout=None if self.terminal else log,
                # An orphaned group with a stopped member would be hung up on.
                process_group=0 if self.counts else None)

    def _hold(self, held: bool) -> None:
        """Under -icount, an idle guest runs its timers as fast as it can."""
        if self.qemu and self.counts:
            self.qemu.send_signal(signal.SIGSTOP if held else signal.SIGCONT)

    def _power_off(self, qemu: "subprocess.Popen[bytes]") -> None:
        self._hold(False)
        self.control.shutdown(socket.SHUT_WR)
        try:
            qemu.wait(BOOT_SECONDS)
        except subprocess.TimeoutExpired:
            raise self._lost("the VM did not power off") from None
        self.check()

    def _stop(self) -> None:
        if self.qemu:
            # Not at once with SIGKILL: QEMU has a terminal to restore.
            self._hold(False)
            self.qemu.terminate()
            try:
                self.qemu.wait(5)
            except subprocess.TimeoutExpired:
                self.qemu.kill()
                self.qemu.wait()
            self.control.close()
            self.stdin.close()
        cache.remove(self.job)

    def _lost(self, cause: str) -> Lost:
        if self.qemu:
            self.qemu.terminate()
        self.lost = Lost("\n".join(filter(None, [
            cause, step.tail(self.qemu_log), step.tail(self.kernel_log, 50),
            f"The kernel log is {self.kernel_log}"])))
        return self.lost

    def check(self) -> None:
        """Fail if the kernel has logged trouble."""
        log = self.kernel_log.read_text(errors="replace")
        if trouble := KERNEL_TROUBLE.search(log):
            raise self._lost(f"the kernel reported: {trouble[0].strip()}")

    def violations(self) -> list[str]:
        """The register accesses so far that broke the programming model."""
        lines = (self.job / "violations").read_text().splitlines()
        return [line for line in lines if not line.endswith(STOCK_VIOLATION)]

    def _answer(self, seconds: float | None, doing: str,
                meanwhile: Callable[[], None] = lambda: None) -> int:
        start, line = time.monotonic(), b""
        while not line.endswith(b"\n"):
            meanwhile()
            if seconds is not None and time.monotonic() - start > seconds:
                self.check()
                raise self._lost(f"{doing} timed out after {seconds:g} s")
            if select.select([self.control], [], [], POLL_SECONDS)[0]:
                if not (more := self.control.recv(16)):
                    self.check()
                    raise self._lost(f"the VM stopped during {doing}")
                line += more
        self._hold(True)
        meanwhile()
        self.check()
        return int(line)

    def submit(self, script: str) -> tuple[Path, Path]:
        """Start a script; return the files that its output is going to."""
        if self.lost:
            raise self.lost
        self.jobs += 1
        name = self.job / str(self.jobs)
        name.with_suffix(".sh").write_text(script, errors="surrogateescape")
        out, err = name.with_suffix(".out"), name.with_suffix(".err")
        out.touch()
        err.touch()
        self._hold(False)
        self.control.sendall(b"%d\n" % self.jobs)
        return out, err

    def wait(self, timeout: float | None,
             meanwhile: Callable[[], None] = lambda: None) -> int:
        """The exit status of the script that was submitted last."""
        return self._answer(timeout, "the command", meanwhile)

    def run(self, script: str, check: bool = True,
            timeout: float = RUN_SECONDS) -> "subprocess.CompletedProcess[str]":
        """Run a script in the shared folder; with check, under `set -e`.

        As with ssh, this waits for background jobs that hold its output open.
        """
        files = self.submit(f"set -e\n{script}" if check else script)
        status = self.wait(timeout)
        out, err = (path.read_text(errors="replace") for path in files)
        if check and status:
            raise CommandFailed(f"status {status} from:\n{script}\n"
                                f"{out[-2000:]}{err[-4000:]}")
        return subprocess.CompletedProcess(script, status, out, err)
