# SPDX-License-Identifier: GPL-2.0
"""`make tree` and `make export`, on a project of two small files."""

import random
import subprocess

import pytest

from harness import Failure, cache
from harness.files import read_all
from harness.patches import export, growth, series, tree

UPSTREAM = "".join(f"upstream line {n}\n" for n in range(40))
OURS = "".join(f"our line {n}\n" for n in range(40))


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Assembled and exported: our file is added, and grows in a later patch."""
    monkeypatch.setattr(cache, "ROOT", tmp_path / "cache")
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@invalid")
    monkeypatch.delenv("FROM_TREE", raising=False)
    source, top = tmp_path / "source", tmp_path / "a checkout"
    (source / "drivers").mkdir(parents=True)
    (source / "drivers/core.c").write_text(UPSTREAM)
    (top / "patches/linux/one").mkdir(parents=True)
    (top / "patches/linux/series").write_text("one\n")
    (top / "patches/linux/one/series").write_text("")
    (top / "patches/linux/one/cover.txt").write_text("Title\n\nLetter.\n")
    project = series.Project("linux", source, top)
    tree.assemble(project)
    (project.tree / "drivers/ours.c").write_text(OURS)
    commit(project, "Add ours", "drivers/core.c", "line 3\n", "line three\n")
    edit(project.tree / "drivers/core.c", "line 30\n", "line thirty\n")
    commit(project, "Grow ours", "drivers/ours.c", "30\n", "30\nnew\n")
    export.export(project)
    return project


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def commit(project, message, path, old, new):
    edit(project.tree / path, old, new)
    tree.git(project.tree, "add", "-A")
    tree.git(project.tree, "commit", "-m", message)


def stored(project):
    return read_all(project.top / "patches") | project.own_files()


def test_our_file_is_stored_once_in_its_final_form(project):
    assert "line 30\nnew\n" in (project.top / "drivers/ours.c").read_text()
    assert not (project.top / "drivers/core.c").exists()
    patch = (project.top / "patches/linux/one/add-ours.patch").read_text()
    assert "Adds: drivers/ours.c" in patch
    assert "our line" not in patch and "\nindex " not in patch


def test_a_later_change_to_our_file_is_not_stored_again(project):
    patch = (project.top / "patches/linux/one/grow-ours.patch").read_text()
    assert "Grows: drivers/ours.c" in patch and "new" not in patch


def test_an_edit_to_later_lines_falls_into_the_later_commit(project):
    edit(project.top / "drivers/ours.c", "new\n", "newer\nand longer\n")
    tree.assemble(project)
    assert tree.git(project.tree, "show", "HEAD~:drivers/ours.c") == OURS
    assert "and longer" in (project.tree / "drivers/ours.c").read_text()


def test_a_later_change_that_has_lost_its_place_is_named(project):
    edit(project.top / "drivers/ours.c", "line 30\n", "line thirty\n")
    with pytest.raises(Failure, match="(?s)grow-ours.patch.*our line 30"):
        series.overlay(project)


def test_any_change_to_our_file_can_be_undone(tmp_path):
    """With so few different lines, most places look like others."""
    chance = random.Random(1)
    lines = ["a\n", "b\n", "}\n", "\n", "+...\n", "@@\n", "-a\n"]
    for _ in range(100):
        old, new = ("".join(chance.choices(lines, k=chance.randrange(12)))
                    for _ in "on")
        (tmp_path / "old").write_text(old)
        (tmp_path / "new").write_text(new)
        diff = subprocess.run(["diff", "-U0", "old", "new"], cwd=tmp_path,
                              text=True, capture_output=True).stdout
        assert growth.undo(new, growth.describe(new, diff)) == old


def test_assembly_restores_every_commit(project):
    before = tree.git(project.tree, "log", "--format=%T %B")
    cache.remove(project.tree)
    tree.assemble(project)
    assert tree.git(project.tree, "log", "--format=%T %B") == before
    assert export.round_trip(project) == []


def test_round_trip_notices_a_stray_patch(project):
    (project.top / "patches/linux/one/stray.patch").write_text("")
    assert export.round_trip(project) == ["patches/linux/one/stray.patch"]


def test_an_edit_in_place_falls_into_the_adding_commit(project):
    edit(project.top / "drivers/ours.c", "line 5\n", "line five\n")
    tree.assemble(project)
    first = tree.git(project.tree, "show", "HEAD~:drivers/ours.c")
    assert first == OURS.replace("line 5\n", "line five\n")


@pytest.mark.parametrize("committed, words", [
    (True, "not exported"), (False, "in no commit")])
def test_unexported_work_is_not_overwritten(project, committed, words):
    edit(project.tree / "drivers/core.c", "line 9\n", "precious\n")
    if committed:
        tree.git(project.tree, "commit", "-am", "Precious")
    with pytest.raises(Failure, match=words):
        tree.assemble(project)
    assert "precious" in (project.tree / "drivers/core.c").read_text()


def test_export_keeps_an_edit_made_in_the_repository(project):
    edit(project.top / "drivers/ours.c", "line 5\n", "here\n")
    commit(project, "More", "drivers/ours.c", "line 15\n", "there\n")
    export.export(project)
    text = (project.top / "drivers/ours.c").read_text()
    assert "here\nour line 6" in text and "there\nour line 16" in text


def test_a_conflicting_export_writes_nothing(project):
    edit(project.top / "drivers/ours.c", "line 5\n", "here\n")
    commit(project, "More", "drivers/ours.c", "line 5\n", "there\n")
    before = stored(project)
    with pytest.raises(Failure, match="drivers/ours.c has changed both"):
        export.export(project)
    assert stored(project) == before


def test_dropping_commits_removes_their_files(project):
    tree.git(project.tree, "reset", "--hard", "HEAD~2")
    export.export(project)
    assert sorted(stored(project)) == [
        "linux/one/cover.txt", "linux/one/series", "linux/series"]


def test_a_fixup_is_not_exported(project):
    commit(project, "fixup! Add ours", "drivers/ours.c", "line 5\n", "five\n")
    with pytest.raises(Failure, match="autosquash"):
        export.export(project)


def test_a_point_release_may_move_the_context(project):
    edit(project.source / "drivers/core.c", "line 27\n", "line 27\nfix\n")
    patched = series.overlay(project)["drivers/core.c"].data
    assert b"fix\n" in patched and b"line thirty\n" in patched


def test_a_patch_that_does_not_apply_is_named(project):
    edit(project.source / "drivers/core.c", "line 30\n", "rewritten\n")
    with pytest.raises(Failure, match="(?s)grow-ours.patch does not apply.*"
                                      "drivers/core.c"):
        series.overlay(project)


def older(project, tmp_path, old, new):
    """The project on another base, whose core.c differs"""
    source = tmp_path / "older"
    (source / "drivers").mkdir(parents=True, exist_ok=True)
    (source / "drivers/core.c").write_text(UPSTREAM.replace(old, new))
    return series.Project("linux", source, project.top, variant="6.12")


def core(project):
    return series.overlay(project)["drivers/core.c"].data.decode()


@pytest.fixture
def backported(project, tmp_path):
    """The last patch has two changes. The older base needs one of its own."""
    edit(project.tree / "drivers/core.c", "line 32\n", "line 32\ncommon\n")
    tree.git(project.tree, "commit", "-a", "--amend", "--no-edit")
    export.export(project)
    old = older(project, tmp_path, "line 30\n", "line 30, once\n")
    with pytest.raises(Failure, match="grow-ours.patch does not apply"):
        core(old)

    stub = project.top / "patches/linux/one/6.12/grow-ours.patch"
    stub.parent.mkdir()
    # As typed, it need not be in the form that export would write.
    stub.write_text("---\nAdapts: drivers/core.c\nAdapts: drivers/core.c\n"
                    "Skips: -1+1 upstream line thirty\n")
    tree.assemble(old)
    edit(old.tree / "drivers/core.c", "line 30, once\n", "line thirty, once\n")
    tree.git(old.tree, "commit", "-a", "--amend", "--no-edit")
    export.export(old)
    return old, stub


def test_a_backport_stores_only_what_differs(backported):
    old, stub = backported
    assert "line thirty, once\n" in core(old) and "common\n" in core(old)
    assert [line for line in stub.read_text().splitlines()
            if line[0] in "+-" and line[1] not in "+-"] == [
                "-upstream line 30, once", "+upstream line thirty, once"]
    assert "Grow ours" not in stub.read_text()
    assert export.round_trip(old) == []


def test_a_backport_stores_the_ends_of_a_long_removal(backported):
    old, _ = backported
    gone = "".join(f"upstream line {n}\n" for n in range(8, 25))
    commit(old, "Cut", "drivers/core.c", gone, "")
    export.export(old)
    patch = (old.top / "patches/linux/one/6.12/cut.patch").read_text()
    assert "line 10\n-[11 more lines]\n-upstream line 22\n" in patch
    assert "line 7\nupstream line 25\n" in core(old)

    edit(old.source / "drivers/core.c", "line 15\n", "line 15\nfix\n")
    with pytest.raises(Failure, match="cut.patch does not apply"):
        series.replay(old)


def test_one_export_changes_both_bases(project, backported):
    old, stub = backported
    before = stub.read_text()
    edit(project.tree / "drivers/core.c", "common\n", "common\nand more\n")
    tree.git(project.tree, "commit", "-a", "--amend", "-m", "Grow ours\n\nWhy.")
    export.export(project)
    assert "common\nand more\n" in core(old)
    assert old.patches()[-1].message == "Grow ours\n\nWhy.\n"
    assert stub.read_text() == before


def test_a_backport_notices_when_what_it_skips_changes(project, backported):
    edit(project.tree / "drivers/core.c", "thirty\n", "thirty\nand a half\n")
    tree.git(project.tree, "commit", "-a", "--amend", "--no-edit")
    export.export(project)
    with pytest.raises(Failure, match="no longer has '-1\\+1 upstream line th"):
        core(backported[0])


def test_a_change_with_two_places_is_not_guessed_at(project, backported):
    old = backported[0]
    (old.source / "drivers/core.c").write_text(
        (old.source / "drivers/core.c").read_text() * 2)
    with pytest.raises(Failure, match="'-0\\+1 common' has no one place"):
        series.replay(old)
