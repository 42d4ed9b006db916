# SPDX-License-Identifier: GPL-2.0
"""Write the release tarball: the repository, and the ready-made patch sets."""

import tempfile
from pathlib import Path

from .. import TOP, say, step
from ..fetching import sources
from ..files import read, write
from . import mail


def run(version: str) -> None:
    name = f"coresight-autosink-{version}"
    names = step.output("git", "--git-dir=.git", "ls-files", "-z", cwd=TOP,
                        what="make dist needs a git checkout").decode()
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch, name)
        for path in filter(None, names.split("\0")):
            write(top / path, read(TOP / path))
        for base in sources.BASES:
            mail.write_sets(base, top / "series" / base)
        data = step.output("tar", "-cJ", "--sort=name", "--owner=0",
                           "--group=0", "--numeric-owner", name,
                           cwd=top.parent)
    (TOP / f"{name}.tar.xz").write_bytes(data)
    say(str(TOP / f"{name}.tar.xz"))
