# SPDX-License-Identifier: GPL-2.0
"""Write an assembled tree's commits back to the repository."""

import re
import subprocess
import tempfile
from pathlib import Path

from .. import Failure, say, step
from ..fetching import sources
from ..files import File, Files, read, write
from . import backport, growth, series, tree
from .series import COVER, Patch, Project
from .tree import git

# The same text whatever the user's git configuration says.
DIFF = ("diff-tree", "-r", "--no-commit-id", "--no-renames")
# With less, git would take most hunks for a file's first or last.
BACKPORT_CONTEXT = 2


def commits(where: Path, tip: str) -> list[tuple[str, str]]:
    log = git(where, "log", "-z", "--reverse", "--format=%H %B", f"base..{tip}")
    return [(entry.split(" ", 1)[0], entry.split(" ", 1)[1].rstrip() + "\n")
            for entry in log.split("\0") if entry]


def sets(where: Path, tip: str) -> dict[str, list[tuple[str, str]]]:
    """Each set's commits; the first has the cover letter as its message."""
    found: dict[str, list[tuple[str, str]]] = {}
    for commit, message in commits(where, tip):
        subject = message.splitlines()[0]
        if cover := re.match(rf"{COVER}([\w-]+): ", message):
            if git(where, *DIFF, commit) or cover[1] in found:
                raise Failure(f"'{subject}' must change no file, and must "
                              "open a new set")
            current = found[cover[1]] = [(commit, message[cover.end():])]
        elif not found:
            raise Failure(f"'{subject}' comes before the first "
                          f"'{COVER}SET: TITLE' commit")
        elif subject.startswith(("fixup!", "squash!", "amend!")):
            raise Failure(f"'{subject}' is still there: run "
                          "`git rebase -i --autosquash base`")
        else:
            current.append((commit, message))
    return found


def blob(where: Path, revision: str, path: str) -> str:
    return git(where, "cat-file", "blob", f"{revision}:{path}")


def as_patch(where: Path, commit: str, message: str, own: set[str],
             context: int) -> Patch:
    subject = message.splitlines()[0]
    if "\n---\n" in message or git(where, *DIFF, "--diff-filter=DT", commit):
        raise Failure(f"cannot store '{subject}': a patch may not delete a "
                      "file, or have a '---' line in its message")
    adds = git(where, *DIFF, "--name-only", "--diff-filter=A", commit)
    diff = git(where, *DIFF, f"-U{context}", "--diff-filter=M", commit)
    name = re.sub(r"\W+", "-", subject.lower()).strip("-") + ".patch"
    edits = Patch(name, "", diff=re.sub(r"(?m)^index .*\n", "", diff)).edits()
    return Patch(
        name, message, adds.splitlines(),
        "".join(text for path, text in edits.items() if path not in own),
        grows={path: growth.describe(blob(where, commit, path), git(
            where, *DIFF, "-U0", commit, "--", path))
            for path in edits if path in own})


def serves(diff: str, path: str, old: str, new: str) -> bool:
    """Whether another base's diff of a file makes this very change."""
    with tempfile.TemporaryDirectory() as name:
        write(Path(name, path), File(old.encode()))
        try:
            series.apply(Path(name), diff, "")
        except Failure:
            return False
        return Path(name, path).read_text() == new


def as_backport(patch: Patch, shared: Patch, where: Path,
                commit: str) -> Patch:
    """What a commit has that the shared patch lacks"""
    if (patch.adds, patch.grows) != (shared.adds, shared.grows):
        raise Failure(f"{patch.name} must do the same to our own files on "
                      "every base")
    ours, theirs = patch.edits(), shared.edits()
    result = Patch(patch.name,
                   "" if patch.message == shared.message else patch.message)
    for path in sorted(ours.keys() | theirs.keys()):
        if path not in theirs:
            result.diff += ours[path]
            continue
        old, new = (blob(where, it, path) for it in (f"{commit}^", commit))
        if serves(theirs[path], path, old, new):
            continue
        skips = backport.choose_skips(old, new, theirs[path])
        result.skips[path] = skips
        result.diff += backport.difference(
            path, backport.adapt(old, theirs[path], skips), new,
            BACKPORT_CONTEXT)
    return result


def render(project: Project, where: Path, tip: str) -> Files:
    """The repository files that hold the commits up to tip."""
    groups = sets(where, tip)
    texts = {"series": "".join(f"{group}\n" for group in groups)}
    files, same = {}, {"series"}
    stored = project.top / "patches" / project.name
    own = set(git(where, *DIFF, "--name-only", "--diff-filter=A", "base",
                  tip).splitlines())
    for group, ((_, cover), *members) in groups.items():
        texts |= {f"{group}/cover.txt": cover, f"{group}/series": ""}
        for commit, message in members:
            patch = as_patch(where, commit, message, own,
                             BACKPORT_CONTEXT if project.variant else 3)
            name = f"{group}/{patch.name}"
            if name in texts:
                raise Failure(f"two commits would be stored as {patch.name}")
            texts[f"{group}/series"] += f"{patch.name}\n"
            for path in patch.adds:
                mode, _, data, *_ = git(where, "ls-tree", tip, path).split()
                files[project.home(path)] = File(
                    step.output("git", "cat-file", "blob", data, cwd=where),
                    mode == "100755")
            if project.variant and (shared := project.shared(group,
                                                             patch.name)):
                patch = as_backport(patch, shared, where, commit)
                if patch == Patch(patch.name, ""):
                    same.add(name)
            if project.variant:
                patch.diff = backport.shorten(patch.diff)
            texts[name] = patch.text()
    if project.variant:
        # Every base has the same sets.
        texts = {name.replace("/", f"/{project.variant}/"): text
                 for name, text in texts.items() if name not in same
                 and read(stored / name) != File(text.encode())}
    return files | {f"patches/{project.name}/{name}": File(text.encode())
                    for name, text in texts.items()}


def alike(one: File | None, other: File | None) -> bool:
    """Equal but for line numbers, which would churn in every later patch."""
    def essence(file: File | None) -> File | None:
        return file and file._replace(
            data=re.sub(rb"(?m)^@@ -\d.*", b"@@", file.data))

    return essence(one) == essence(other)


def only_places(file: File | None) -> bool:
    """A backport as it is first typed, which export puts in its own form"""
    return bool(file and re.fullmatch(rb"---\n((Adapts|Skips): .*\n)*",
                                      file.data))


def merge(path: str, ours: File | None, old: File | None,
          new: File | None) -> File:
    """Join the tree's change to a file with one made in the repository."""
    if ours and old and new:
        with tempfile.TemporaryDirectory() as name:
            for index, file in enumerate((ours, old, new)):
                write(Path(name, str(index)), file)
            result = subprocess.run(["git", "merge-file", "-p", "0", "1", "2"],
                                    cwd=name, capture_output=True)
        if not result.returncode:
            return File(result.stdout, new.executable)
    raise Failure(f"{path} has changed both here and in the tree, and nothing "
                  "was exported. Set its change here aside, and try again")


def export(project: Project) -> None:
    if not project.tree.exists():
        raise Failure(f"there is no {project.tree}: run `make tree` first")
    tree.require_clean(project)
    old = render(project, project.tree, tree.SYNCED)
    new = render(project, project.tree, "HEAD")
    updates = {}
    for path in sorted(old.keys() | new.keys()):
        ours, before, after = (read(project.top / path), old.get(path),
                               new.get(path))
        if alike(before, after) or alike(ours, after):
            continue
        # A file that no patch added yet went into the tree untracked.
        untouched = alike(ours, before) or only_places(ours) or (
            not before and not path.startswith("patches/"))
        updates[path] = (after if untouched
                         else merge(path, ours, before, after))
    for path, file in updates.items():
        write(project.top / path, file)
        say(f"{'wrote' if file else 'removed'} {path}")
    git(project.tree, "update-ref", tree.SYNCED, "HEAD")


def round_trip(project: Project) -> list[str]:
    """The files that assembling and exporting would change."""
    def variant(path: Path) -> str:
        return path.parent.name if path.parent.name in sources.BASES else ""

    with tree.scratch(project) as where:
        rendered = render(project, where, "HEAD")
    stored = {str(path.relative_to(project.top)) for path in
              (project.top / "patches" / project.name).rglob("*")
              if path.is_file() and variant(path) == project.variant}
    return [path for path in sorted(stored | rendered.keys())
            if not alike(read(project.top / path), rendered.get(path))]
