# SPDX-License-Identifier: GPL-2.0
"""Store another base's patch as only its difference from the shared one.

A hunk joins changes that are near one another, and fails if any one does, so
this works on single changes: a run of removed and added lines. For a file that
needs it, a backport has

    Adapts: PATH                  the shared changes are placed one by one,
    Skips: -2+5 its first line    but for these,

and then a diff of whatever else that base needs. Where that removes a long run
of lines, it has only their ends and their count.
"""

import difflib
import itertools
import re
from collections.abc import Iterable
from typing import NamedTuple

from .. import Failure

# The lines before and after a change that may place it, the surest first
CONTEXTS = ((3, 3), (2, 2), (1, 1), (3, 0), (0, 3), (2, 0), (0, 2), (1, 0),
            (0, 1), (0, 0))
# The lines stored at each end of a long removal, and what stands between
ENDS = 3
GAP = "-[{} more lines]\n"


class Change(NamedTuple):
    before: list[str]
    removed: list[str]
    added: list[str]
    after: list[str]

    @property
    def name(self) -> str:
        """It has the counts, so that most edits to a skipped change show."""
        first = next((line for line in self.added + self.removed
                      if re.search(r"\w", line)), "")
        return " ".join([f"-{len(self.removed)}+{len(self.added)}",
                         *first.split()])


def changes(diff: str) -> list[Change]:
    """Those in one file's diff"""
    def old(lines: list[str]) -> list[str]:
        return [line[1:] for line in lines if line[0] != "+"]

    found = []
    for hunk in re.split(r"(?m)^@@ .*\n", diff)[1:]:
        lines, start = split(hunk), 0
        for same, group in itertools.groupby(lines, lambda it: it[0] == " "):
            run = list(group)
            end = start + len(run)
            if not same:
                found.append(Change(
                    old(lines[:start])[-3:], old(run),
                    [line[1:] for line in run if line[0] == "+"],
                    old(lines[end:])[:3]))
            start = end
    return found


def split(text: str) -> list[str]:
    """str.splitlines() would also split at a form feed."""
    return re.findall(r".*\n|.+", text)


def starts(wanted: list[str], lines: list[str], first: int = 0) -> list[int]:
    return [at for at in range(first, len(lines))
            if lines[at:at + 1] == wanted[:1]
            and lines[at:at + len(wanted)] == wanted]


def shorten(diff: str) -> str:
    def cut(run: re.Match[str]) -> str:
        lines = split(run[0])
        return "".join([*lines[:ENDS], GAP.format(len(lines) - 2 * ENDS),
                        *lines[-ENDS:]])

    return re.sub(rf"(?m)^(?:-.*\n){{{4 * ENDS},}}", cut, diff)


def lengthen(diff: str, text: str) -> str:
    """Undo shorten(), for one file's diff, from the text that it applies to."""
    def fill(run: re.Match[str]) -> str:
        head, count, tail = split(run[1]), int(run[2]), split(run[3])
        found = [at + ENDS for at in starts(head, lines)
                 if lines[at + ENDS + count:][:ENDS] == tail]
        if len(found) != 1:
            raise Failure(f"there is no one place for:\n{run[0]}")
        return "".join([*head, *lines[found[0]:][:count], *tail])

    lines = [f"-{line}" for line in split(text)]
    ends = rf"((?:-.*\n){{{ENDS}}})"
    return re.sub(rf"(?m)^{ends}-\[(\d+) more lines\]\n{ends}", fill, diff)


def difference(path: str, old: str, new: str, context: int) -> str:
    lines = "".join(difflib.unified_diff(split(old), split(new), f"a/{path}",
                                         f"b/{path}", n=context))
    return lines and f"diff --git a/{path} b/{path}\n{lines}"


def place(change: Change, lines: list[str]) -> int | None:
    """The index of the one place where it fits, if there is just one"""
    for before, after in CONTEXTS:
        above = change.before[::-1][:before][::-1]
        wanted = above + change.removed + change.after[:after]
        if not re.search(r"\w", "".join(wanted)):
            continue
        if len(found := starts(wanted, lines)) == 1:
            return found[0] + len(above)
    return None


def make(lines: list[str], wanted: Iterable[Change]) -> list[str]:
    placed = []
    for change in wanted:
        if (at := place(change, lines)) is None:
            raise Failure(f"'{change.name}' has no one place")
        placed.append((at, change))
    result, done = [], 0
    for at, change in sorted(placed, key=lambda each: each[0]):
        if at < done:
            raise Failure(f"'{change.name}' overlaps another change")
        result += lines[done:at] + change.added
        done = at + len(change.removed)
    return result + lines[done:]


def adapt(text: str, shared: str, skips: list[str]) -> str:
    """A file, with those changes of the shared diff that are not skipped"""
    found = changes(shared)
    if stale := set(skips) - {change.name for change in found}:
        raise Failure(f"the shared patch no longer has '{min(stale)}'")
    return "".join(make(split(text), (change for change in found
                                      if change.name not in skips)))


def choose_skips(old: str, new: str, shared: str) -> list[str]:
    """Keep each change that fits, and leaves less for the backport to say."""
    def distance(lines: list[str]) -> int:
        return sum(line[0] in "+-" for line in
                   difflib.unified_diff(lines, goal, n=0))

    start, goal, found = split(old), split(new), changes(shared)
    kept: list[Change] = []
    skips, least = [], distance(start)
    for name in dict.fromkeys(change.name for change in found):
        trial = kept + [change for change in found if change.name == name]
        try:
            left = distance(make(start, trial))
        except Failure:
            left = least
        if left < least:
            kept, least = trial, left
        else:
            skips.append(name)
    return skips
