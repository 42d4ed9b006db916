# SPDX-License-Identifier: GPL-2.0
"""Put the series on a new branch of the user's own Linux tree."""

import subprocess
from pathlib import Path

from .. import Failure, say
from ..fetching import sources
from . import series, tree
from .tree import git

BRANCH = "coresight-autosink"
UNFINISHED = ("rebase-apply", "rebase-merge", "MERGE_HEAD", "CHERRY_PICK_HEAD")


def has(where: Path, name: str) -> bool:
    return not subprocess.run(["git", "rev-parse", "-q", "--verify", name],
                              cwd=where, capture_output=True).returncode


def require_ready(where: Path) -> None:
    if not (where / ".git").exists() or not has(where, "HEAD"):
        raise Failure(f"{where} is not the top of a git tree")
    if changes := git(where, "status", "--porcelain", "-uno"):
        raise Failure(f"{where} has changes that are in no commit:\n{changes}")
    private = Path(git(where, "rev-parse", "--absolute-git-dir").rstrip("\n"))
    if any((private / name).exists() for name in UNFINISHED):
        raise Failure(f"finish the rebase or merge in {where} first")
    if has(where, f"refs/heads/{BRANCH}"):
        raise Failure(f"{where} already has a branch {BRANCH}: rename it or "
                      "delete it")


def run(folder: str) -> None:
    """The commits are made aside, so that a conflict changes nothing."""
    if not folder:
        raise Failure("say which tree: make apply LINUX=DIR")
    where = Path(folder).expanduser().absolute()
    base = sources.base_of(sources.linux_version(where), where)
    require_ready(where)
    tree.import_series(series.linux(base, where), where,
                       f"refs/heads/{BRANCH}", "HEAD", covers=False)
    try:
        git(where, "checkout", "-q", "--no-overwrite-ignore", BRANCH, "--")
    except Failure:
        git(where, "branch", "-q", "-D", BRANCH)
        raise
    say(f"{where} is on the new branch {BRANCH}, with the series for {base}")
