# SPDX-License-Identifier: GPL-2.0
"""Read a series from the repository, and work out what each commit holds.

    patches/PROJECT/series          the sets, in order
    patches/PROJECT/SET/cover.txt   a title, then the cover letter
    patches/PROJECT/SET/series      the set's patches, in order
    patches/PROJECT/SET/*.patch     message, "---", "Adds:", "Grows:", diff
    patches/linux/SET/BASE/*        what differs for that base; see backport.py

Our own files are stored in their final form. Undoing what later patches do to
one gives the form in which a commit adds it; see growth.py.
"""

import os
import re
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

from .. import TOP, Failure, cache, step
from ..fetching import sources
from ..files import Files, read, read_all, write
from . import backport, growth

COVER = "cover: "
KCONFIG = "drivers/hwtracing/coresight/Kconfig.autosink"
# DROP=1 leaves out this patch and the rest of its set.
FIRST_DROPPABLE = "coresight-use-the-default-sink-when-tracing-from-sysfs.patch"
LINUX_FOLDERS = ("Documentation/", "arch/", "drivers/", "include/", "tools/")


@dataclass
class Patch:
    """One commit. A set's cover letter is a commit that changes nothing."""
    name: str
    message: str
    adds: list[str] = field(default_factory=list)
    diff: str = ""
    droppable: bool = False
    # Where it changes each of our files that an earlier patch added
    grows: dict[str, str] = field(default_factory=dict)
    # For a backport: each file that it adapts, and the changes that it skips
    skips: dict[str, list[str]] = field(default_factory=dict)
    # The shared patch's diff of each of those files
    borrowed: dict[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, name: str, text: str) -> "Patch":
        message, *rest = re.split(r"(?m)^---\n", text, maxsplit=1)
        if not rest:
            raise Failure(f"{name} has no '---' line after its message")
        head, *diffs = re.split(r"(?m)^(?=diff --git )", rest[0])
        grows = re.findall(r"(?m)^Grows: (.+)\n((?:[-+@ ].*\n)*)", head)
        adapts = re.findall(r"(?m)^Adapts: (.+)\n((?:Skips: .+\n)*)", head)
        return cls(name, message, re.findall(r"(?m)^Adds: (.+)$", head),
                   "".join(diffs), grows=dict(grows), skips={
                       path: re.findall("Skips: (.+)", lines)
                       for path, lines in adapts})

    def text(self) -> str:
        head = [f"Adds: {path}\n" for path in self.adds]
        head += [f"Grows: {path}\n{text}" for path, text in self.grows.items()]
        for path, names in self.skips.items():
            head += [f"Adapts: {path}\n", *(f"Skips: {it}\n" for it in names)]
        return f"{self.message}---\n{''.join(head)}{self.diff}"

    def edits(self) -> dict[str, str]:
        """The diff, file by file."""
        return {part.split()[2].removeprefix("a/"): part for part in
                re.split(r"(?m)^(?=diff --git )", self.diff) if part}

    def edited(self) -> list[str]:
        return sorted({*self.edits(), *self.borrowed, *self.grows})

    def over(self, shared: "Patch") -> "Patch":
        """This backport, with all that it leaves to the shared patch"""
        theirs = shared.edits()
        if stale := self.skips.keys() - theirs.keys():
            raise Failure(f"{self.name} adapts {min(stale)}, which the shared "
                          "patch no longer edits")
        as_they_are = [diff for path, diff in theirs.items()
                       if path not in self.skips and path not in self.edits()]
        return replace(self, message=self.message or shared.message,
                       adds=shared.adds, grows=shared.grows,
                       diff="".join(as_they_are) + self.diff,
                       borrowed={path: theirs[path] for path in self.skips})


REPLAYED: dict[str, list[tuple[Patch, Files]]] = {}


@dataclass(frozen=True)
class Project:
    name: str
    source: Path
    top: Path = TOP
    # The base, unless it is the one that the shared patches are for
    variant: str = ""
    drop: bool = False

    @property
    def tree(self) -> Path:
        return self.top / "build" / f"{self.name}-{self.variant}".rstrip("-")

    def home(self, path: str) -> str:
        """Where the repository keeps a file that we add to this project."""
        if self.name == "qemu":
            return f"qemu/{path}"
        if path == KCONFIG:
            return "Kconfig"
        if not path.startswith(LINUX_FOLDERS):
            raise Failure(f"the repository has no place for {path}: new files "
                          f"go under {', '.join(LINUX_FOLDERS)}")
        return path

    def own_files(self) -> Files:
        if self.name == "qemu":
            return read_all(self.top / "qemu")
        files = {KCONFIG: file} if (file := read(self.top / "Kconfig")) else {}
        for folder in LINUX_FOLDERS:
            files |= read_all(self.top, f"{folder}**/*")
        return files

    def shared(self, group: str, name: str) -> Patch | None:
        path = Path("patches", self.name, group, name)
        file = read(self.top / path)
        return Patch.parse(str(path), file.data.decode()) if file else None

    def patches(self) -> list[Patch]:
        def find(group: str, name: str) -> tuple[str, str]:
            folder = Path("patches", self.name, group)
            path = folder / self.variant / name
            path = path if (self.top / path).exists() else folder / name
            return str(path), (self.top / path).read_text()

        def load(group: str, name: str) -> Patch:
            patch = Patch.parse(*find(group, name))
            shared = self.variant and self.shared(group, name)
            is_backport = shared and shared.name != patch.name
            return patch.over(shared) if shared and is_backport else patch

        patches = []
        for group in find("", "series")[1].split():
            path, cover = find(group, "cover.txt")
            patches.append(Patch(path, f"{COVER}{group}: {cover}"))
            droppable = False
            for name in find(group, "series")[1].split():
                patches.append(load(group, name))
                droppable |= name == FIRST_DROPPABLE
                patches[-1].droppable = droppable
        return patches

    def loose_files(self) -> list[str]:
        """Our files that no patch adds, but for the guest's configuration."""
        added = {path for patch in self.patches() for path in patch.adds}
        return [path for path in self.own_files() if path not in added
                and not path.startswith("arch/arm64/configs/")]


def linux(base: str, source: Path | None = None) -> Project:
    return Project("linux", source or sources.linux(base),
                   variant="" if base == sources.DEFAULT_BASE else base,
                   drop=os.environ.get("DROP") == "1")


def qemu() -> Project:
    return Project("qemu", sources.qemu())


def apply(scratch: Path, diff: str, what: str) -> None:
    # One line of context is enough, so that point releases keep working.
    # The missing --git-dir keeps git from finding an enclosing repository.
    if diff:
        step.output("git", "--git-dir=none", "apply", "-C1",
                    "--whitespace=nowarn", cwd=scratch, feed=diff.encode(),
                    what=what)


def prepare(scratch: Path, patch: Patch) -> str:
    """Make a backport's borrowed changes, and return the rest as a diff."""
    try:
        for path, shared in patch.borrowed.items():
            file = scratch / path
            file.write_text(backport.adapt(file.read_text(), shared,
                                           patch.skips[path]))
        diff = ""
        for path, part in patch.edits().items():
            diff += backport.lengthen(part, (scratch / path).read_text())
    except (Failure, FileNotFoundError) as why:
        raise Failure(f"{patch.name} does not apply to {path}: {why}")
    return diff


def shrink(scratch: Path, patch: Patch) -> str:
    """Undo a patch's changes to our files, and return them as a diff."""
    diff = ""
    for path, description in patch.grows.items():
        new = (scratch / path).read_text()
        try:
            old = growth.undo(new, description)
        except Failure as why:
            raise Failure(f"{path} no longer has the lines by which "
                          f"{patch.name} finds its changes: {why}")
        (scratch / path).write_text(old)
        diff += backport.difference(path, old, new, context=3)
    return diff


def replay(project: Project) -> list[tuple[Patch, Files]]:
    """Each commit, with the files that it adds or changes."""
    patches, own = project.patches(), project.own_files()
    added = {path for patch in patches for path in patch.adds}
    if lost := sorted(added - own.keys()):
        raise Failure(f"a patch adds {project.home(lost[0])}, which is not in "
                      "the repository")
    commits = []
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for path in added.union(*(patch.edited() for patch in patches)):
            write(scratch / path, own[path] if path in added
                  else read(project.source / path))
        ours = {patch.name: shrink(scratch, patch)
                for patch in reversed(patches)}
        for patch in patches:
            if patch.droppable and project.drop:
                continue
            apply(scratch, prepare(scratch, patch) + ours[patch.name],
                  f"{patch.name} does not apply")
            commits.append((patch, {
                path: file for path in [*patch.adds, *patch.edited()]
                if (file := read(scratch / path))}))
    return commits


def working_files(tree: Path) -> Files:
    """What differs from the base in an assembled tree, committed or not."""
    names = (step.output("git", "diff", "-z", "--name-only", "base", "--",
                         cwd=tree)
             + step.output("git", "ls-files", "-z", "--others",
                           "--exclude-standard", cwd=tree))
    return {path: file for path in names.decode().split("\0")
            if (file := read(tree / path))}


def replayed(project: Project) -> list[tuple[Patch, Files]]:
    """A VM asks several times, and each replay runs git for every patch."""
    key = cache.digest((project, project.patches(), project.own_files()))
    if key not in REPLAYED:
        REPLAYED[key] = replay(project)
    return REPLAYED[key]


def before(project: Project, group: str) -> Files:
    """Every file that the sets before that one add or change."""
    files: Files = {}
    for patch, changed in replayed(project):
        if patch.message.startswith(f"{COVER}{group}:"):
            return dict(sorted(files.items()))
        files |= changed
    raise Failure(f"the series has no set '{group}'")


def overlay(project: Project) -> Files:
    """Every file that differs from the pristine source, in its final form."""
    files = project.own_files()
    for patch in project.patches():
        if patch.droppable and project.drop:
            for path in patch.adds:
                del files[path]
    if os.environ.get("FROM_TREE") and project.tree.exists():
        files |= working_files(project.tree)
    else:
        for _, changed in replayed(project):
            files |= changed
    return dict(sorted(files.items()))
