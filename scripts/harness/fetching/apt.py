# SPDX-License-Identifier: GPL-2.0
"""Fetch from any Debian suite, without adding it to the system."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .. import Failure, cache, step

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def source_line(kind: str, suite: str) -> str:
    """A sources.list line for the mirror that this machine already uses."""
    targets = step.output("apt-get", "indextargets", "--no-release-info",
                          "--format", "$(RELEASE) $(REPO_URI)").decode()
    for target in targets.splitlines():
        release, mirror = target.split()
        if release in ("bookworm", "trixie", "stable", "oldstable"):
            return f"{kind} [signed-by={KEYRING}] {mirror} {suite} main"
    raise Failure("apt's configuration names no Debian mirror")


@contextmanager
def index(work: step.Step, suite: str, source: bool = False,
          architecture: str = "") -> Iterator[list[str]]:
    """apt's options to use the suite's index, which is whole and signed"""
    with tempfile.TemporaryDirectory(dir=cache.folder("partial")) as name:
        state = Path(name)
        (state / "lists/partial").mkdir(parents=True)
        (state / "sources.list").write_text(
            source_line("deb-src" if source else "deb", suite) + "\n")
        options = [f"-o{option}" for option in (
            f"Dir::State::lists={state}/lists", f"Dir::Cache={state}",
            f"Dir::Etc::SourceList={state}/sources.list",
            "Dir::Etc::SourceParts=-", "Dir::State::status=/dev/null",
            "APT::Sandbox::User=root", "Acquire::Retries=3")]
        if architecture:
            options += [f"-oAPT::Architecture{s}={architecture}"
                        for s in ("", "s")]
        work.run("apt-get", *options, "--error-on=any", "update")
        yield options


def offered(work: step.Step, suite: str, prefix: str) -> list[str]:
    """The packages whose names start so. With no index to read, this fails."""
    with index(work, suite) as options:
        return step.output("apt-cache", *options, "pkgnames",
                           prefix).decode().split()


def fetch(work: step.Step, suite: str, package: str, into: Path,
          source: bool = False, architecture: str = "") -> None:
    """Download the newest version of a package, checked against KEYRING."""
    with index(work, suite, source, architecture) as options:
        verb = ["source", "--download-only"] if source else ["download"]
        work.run("apt-get", *options, *verb, package, cwd=into)
