# SPDX-License-Identifier: GPL-2.0
"""Store a later patch's change to one of our files, without a second copy.

The file has the new lines already, so the patch says only where they are:

    Grows: PATH
    @@
     lines above them, which the file has only once
    -any lines that they replace
    +...
     lines below them, which the file does not have any sooner
"""

import re

from .. import Failure
from .backport import split, starts

NEW = "+...\n"


def lines_of(text: str) -> list[str]:
    """With a line for each end, so that every change has one on either side"""
    return ["<start>\n", *split(text), "<end>\n"]


def has_words(lines: list[str]) -> bool:
    return bool(re.search(r"\w", "".join(lines)))


def above(lines: list[str], start: int) -> list[str]:
    return next(wanted for top in reversed(range(start))
                if has_words(wanted := lines[top:start])
                and starts(wanted, lines) == [top])


def below(lines: list[str], start: int, end: int) -> list[str]:
    return next(wanted for last in range(end, len(lines))
                if has_words(wanted := lines[end:last + 1])
                and starts(wanted, lines, start)[0] == end)


def describe(text: str, diff: str) -> str:
    """From the file after a commit, and that commit's diff with no context"""
    lines, result = lines_of(text), ""
    for first, count, body in re.findall(
            r"(?m)^@@ -\S+ \+(\d+),?(\d*) @@.*\n((?:[-+].*\n)*)", diff):
        start = int(first) + 1 if count == "0" else int(first)
        end = start + int(count or 1)
        result += "".join([
            "@@\n", *(f" {line}" for line in above(lines, start)),
            *(line for line in split(body) if line[0] == "-"), NEW,
            *(f" {line}" for line in below(lines, start, end))])
    return result


def undo(text: str, description: str) -> str:
    """The file as it was before the patch"""
    def marked(part: str, mark: str) -> list[str]:
        return [line[1:] for line in split(part) if line[0] == mark]

    lines, result, done = lines_of(text), [], 0
    for change in re.split(r"(?m)^@@\n", description)[1:]:
        head, tail = re.split(rf"(?m)^{re.escape(NEW)}", change)
        before, after = marked(head, " "), marked(tail, " ")
        tops = starts(before, lines)
        if len(tops) != 1 or (start := tops[0] + len(before)) < done:
            raise Failure(f"there is no one place for:\n{head}")
        if not (ends := starts(after, lines, start)):
            raise Failure(f"there is no place for:\n{tail}")
        result += lines[done:start] + marked(head, "-")
        done = ends[0]
    return "".join((result + lines[done:])[1:-1])
