# SPDX-License-Identifier: GPL-2.0
"""Write each set as a cover letter and patches for `git am`.

A set applies on top of the earlier sets that go to the same tree: the kernel's,
or perf's. If its cover letter has "Needs: SUBJECT" lines, those patches are
enough. That is known only for the base that the shared patches are for.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from .. import Failure, cache
from ..fetching import sources
from ..files import read, write
from . import export, series, tree
from .tree import git

NEEDS = re.compile(r"(?m)^Needs: (.+)\n")


@dataclass
class Posting:
    name: str
    folder: Path
    title: str
    # Each patch's file, by its subject
    patches: dict[str, Path]
    # The same, for the earlier patches that it applies on top of
    needs: dict[str, Path]
    # Those have been picked out of their sets.
    picked: bool

    @property
    def is_perf(self) -> bool:
        return self.name.startswith("perf-")


def write_patches(where: Path, folder: Path, commits: list[tuple[str, str]],
                  signoff: bool) -> tuple[str, dict[str, Path]]:
    """Returns git's draft of the cover letter, and each patch's file."""
    draft, *names = git(
        where, "format-patch", "--cover-letter", "--no-signature",
        "--signoff" if signoff else "--no-signoff",
        "-o", "mail", f"{commits[0][0]}..{commits[-1][0]}").split()
    files = {}
    for name, (_, message) in zip(names, commits[1:], strict=True):
        path = files[message.splitlines()[0]] = folder / Path(name).name
        write(path, read(where / name))
    return (where / draft).read_text(), files


def place(posting: Posting, earlier: list[Posting],
          named: list[str]) -> list[str]:
    """Fill in its needs, and return them as its cover letter lists them."""
    sets = [each for each in earlier if each.is_perf == posting.is_perf]
    posting.needs = {subject: path for each in sets
                     for subject, path in each.patches.items()}
    if not named:
        return [each.title for each in sets]
    if unknown := set(named) - posting.needs.keys():
        raise Failure(f"{posting.name} needs '{min(unknown)}', which is not "
                      "the subject of an earlier patch")
    posting.needs = {subject: path for subject, path in posting.needs.items()
                     if subject in named}
    return list(posting.needs)


def write_sets(base: str, out: Path, signoff: bool = False) -> list[Posting]:
    project = series.linux(base)
    linux = f"Linux {sources.linux_version(project.source)}"
    if signoff and tree.committer(project.top) == tree.NOBODY:
        raise Failure("SIGNOFF=1 needs git's user.name and user.email")
    cache.remove(out)
    postings: list[Posting] = []
    with tree.scratch(project) as where:
        for name, commits in export.sets(where, "HEAD").items():
            if len(commits) == 1:
                continue
            title, _, body = commits[0][1].partition("\n")
            named = [] if project.variant else NEEDS.findall(body)
            folder = out / f"{len(postings) + 1:02}-{name}"
            draft, files = write_patches(where, folder, commits, signoff)
            posting = Posting(name, folder, title, files, {}, bool(named))
            blurb = "\n  ".join([
                f"{NEEDS.sub('', body).strip()}\n\nIt applies on top of:",
                linux, *place(posting, postings, named)])
            # Not named .patch, so that `git am *.patch` passes over it.
            (folder / "0000-cover-letter.eml").write_text(
                draft.replace("*** SUBJECT HERE ***", title)
                .replace("*** BLURB HERE ***", blurb))
            postings.append(posting)
    return postings
