# SPDX-License-Identifier: GPL-2.0
"""Turn the repository's series into a git branch."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .. import Failure, cache, host, say, step
from ..files import read, write
from . import series
from .series import Project

# The tip that the repository is known to hold.
SYNCED = "refs/synced"
NOBODY = "coresight-autosink <coresight-autosink@invalid>"


def git(tree: Path, *words: step.Word, feed: bytes = b"") -> str:
    return step.output("git", "-c", "core.quotePath=false", *words, cwd=tree,
                       feed=feed).decode()


def commit_id(tree: Path, name: str) -> str:
    return git(tree, "rev-parse", name).strip()


def committer(where: Path) -> str:
    """The user's git identity, or the project's if they have none."""
    name, email = (subprocess.run(["git", "config", f"user.{key}"], text=True,
                                  cwd=where, capture_output=True).stdout.strip()
                   for key in ("name", "email"))
    return f"{name} <{email}>" if name and email else NOBODY


def base_repository(project: Project) -> Path:
    """The pristine source as one commit, on the branch `base`."""
    def build(out: Path) -> None:
        host.require(host.BUILD)
        with step.Step(f"importing {project.name} into git") as work:
            work.shell("""
                git init -q --bare -b base
                git -c core.bigFileThreshold=1 -c core.compression=0 \
                    --git-dir="$PWD" -C "$1" --work-tree=. add -f -A
                git -c user.name=upstream -c user.email=upstream@invalid \
                    commit-tree -m "Pristine source" "$(git write-tree)" \
                    >refs/heads/base""", project.source, cwd=out)

    return cache.product("git", project.source.name, build)


def import_series(project: Project, tree: Path, ref: str, onto: str = "base",
                  covers: bool = True) -> None:
    """Point ref at new commits that hold the series."""
    def data(content: bytes) -> bytes:
        return b"data %d\n%s\n" % (len(content), content)

    stream = [f"reset {ref}\nfrom {commit_id(tree, onto)}\n".encode()]
    stamp = f"committer {committer(tree)} {int(time.time())} +0000"
    for patch, files in series.replay(project):
        if not (files or covers):
            continue
        stream += [f"commit {ref}\n{stamp}\n".encode(),
                   data(patch.message.encode())]
        for path, file in files.items():
            mode = "100755" if file.executable else "100644"
            stream += [f"M {mode} inline {path}\n".encode(), data(file.data)]
    git(tree, "fast-import", "--quiet", "--force", feed=b"".join(stream))


@contextmanager
def scratch(project: Project) -> Iterator[Path]:
    """A bare repository with the series on HEAD, for those who only read."""
    base = base_repository(project)
    with tempfile.TemporaryDirectory() as name:
        tree = Path(name)
        git(tree, "clone", "-q", "--bare", "--shared", base, ".")
        name, address = committer(project.top).rstrip(">").rsplit(" <", 1)
        git(tree, "config", "user.name", name)
        git(tree, "config", "user.email", address)
        import_series(project, tree, "refs/heads/series")
        git(tree, "symbolic-ref", "HEAD", "refs/heads/series")
        yield tree


def require_clean(project: Project) -> None:
    """Refuse a tree that has work which is in no commit."""
    tree = project.tree
    if any((tree / ".git").glob("rebase-*")):
        raise Failure(f"finish the rebase in {tree} first")
    own = project.own_files()
    changes = [line for line in git(tree, "status", "--porcelain", "-uall"
                                    ).splitlines()
               if not line.startswith("??")
               or read(tree / line[3:]) != own.get(line[3:])]
    if changes:
        raise Failure(f"{tree} has changes that are in no commit:\n"
                      + "\n".join(changes))


def assemble(project: Project) -> None:
    tree, base = project.tree, base_repository(project)
    if (tree / ".git" / "assembled").exists():
        require_clean(project)
        if commit_id(tree, "HEAD") != commit_id(tree, SYNCED):
            raise Failure(f"{tree} has commits that are not exported: run "
                          "`make export`, or remove that folder to drop them")
        git(tree, "fetch", "-q", "--no-auto-gc", base, "+base:base")
    else:
        cache.remove(tree)
        git(project.top, "clone", "-q", "--no-checkout", base, tree)
        git(tree, "config", "gc.auto", "0")
    import_series(project, tree, "refs/incoming")
    git(tree, "-c", f"checkout.workers={os.cpu_count()}", "checkout", "-q",
        "-f", "-B", "series", "refs/incoming")
    git(tree, "update-ref", SYNCED, "HEAD")
    (tree / ".git" / "assembled").touch()
    count = git(tree, "rev-list", "--count", "base..").strip()
    say(f"{tree}: {count} commits on top of `base`")
    if project.name == "linux":
        for path in project.loose_files():
            write(tree / path, project.own_files()[path])
            say(f"no commit adds {path} yet")
