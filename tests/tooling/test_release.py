# SPDX-License-Identifier: GPL-2.0
"""`make apply`, `make series` and `make dist`, as a user calls them."""

import re
import shlex
import shutil
import subprocess
import tarfile

import pytest

from harness import TOP
from harness.fetching import sources
from harness.files import read, write
from harness.patches import mail, series
from harness.patches.tree import git

CORE = "drivers/hwtracing/coresight/coresight-core.c"
SETS = (TOP / "patches/linux/series").read_text().split()


@pytest.fixture(autouse=True)
def identity(monkeypatch, tmp_path):
    config = tmp_path / "gitconfig"
    config.write_text("[user]\nname = test\nemail = test@invalid\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(config))
    monkeypatch.delenv("DROP", raising=False)


def make(*words, cwd=TOP):
    return subprocess.run(["make", *words], cwd=cwd, text=True,
                          capture_output=True)


def users_tree(tmp_path, base="7.3"):
    """As much of Linux as the series edits"""
    where, project = tmp_path / "my $linux", series.linux(base)
    for path in {"Makefile"}.union(*(patch.edited()
                                     for patch in project.patches())):
        write(where / path, read(project.source / path))
    git(where, "init", "-b", "mine")
    commit(where)
    return where


def commit(where):
    git(where, "add", "-A")
    git(where, "commit", "-m", "Mine")


def assert_has_the_series(where, base):
    wanted = series.overlay(series.linux(base))
    assert [path for path, file in wanted.items() if read(where / path) != file
            and not path.startswith("arch/arm64/configs/")] == []
    assert not git(where, "status", "--porcelain")


@pytest.mark.parametrize("base", sources.BASES)
def test_apply_chooses_the_base(tmp_path, base):
    where = users_tree(tmp_path, base)
    result = make("apply", f"LINUX={where}")
    assert not result.returncode, result.stderr
    assert git(where, "branch", "--show-current") == "coresight-autosink\n"
    assert_has_the_series(where, base)
    assert "cover:" not in git(where, "log", "--format=%s")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("spoil, committed, cause", [
    (lambda at: edit(at / CORE, "mutex", "mine"), False, "in no commit"),
    (lambda at: edit(at / CORE, "csdev", "mine"), True, "does not apply"),
    (lambda at: edit(at / "Makefile", "\nVERSION = 7", "\nVERSION = 5"), True,
     "is Linux 5.3."),
    (lambda at: git(at, "branch", "coresight-autosink"), False,
     "already has a branch"),
    (lambda at: (at / CORE).with_stem("coresight-graph").write_text("mine"),
     False, "would be overwritten"),
], ids=["dirty", "conflict", "version", "branch", "in the way"])
def test_apply_leaves_the_tree_as_it_was(tmp_path, spoil, committed, cause):
    def state():
        return [git(where, *words) for words in (
            ["for-each-ref"], ["status", "-uall"], ["diff", "HEAD"])]

    where = users_tree(tmp_path)
    spoil(where)
    if committed:
        commit(where)
    before = state()
    result = make("apply", f"LINUX={where}")
    assert result.returncode and cause in result.stderr
    assert state() == before


@pytest.mark.parametrize("drop", ["", "1"])
@pytest.mark.parametrize("base", sources.BASES)
def test_the_sets_apply_with_git_am(tmp_path, base, drop, monkeypatch):
    """Even without the droppable patches, the others are the same mails."""
    mail.write_sets(base, tmp_path / "sets")
    mails = sorted(tmp_path.glob("sets/*/*.patch"))
    patches = [patch for patch in series.linux(base).patches()
               if patch.name.endswith(".patch")]
    where = users_tree(tmp_path, base)
    git(where, "am", *(path for path, patch in zip(mails, patches, strict=True)
                       if not (drop and patch.droppable)))
    monkeypatch.setenv("DROP", drop)
    assert_has_the_series(where, base)
    assert ("use_default" in (where / CORE).with_stem("coresight-sysfs")
            .read_text()) != bool(drop)


@pytest.mark.parametrize("base", sources.BASES)
def test_a_posting_has_at_most_15_patches(tmp_path, base):
    mail.write_sets(base, tmp_path / "sets")
    folders = sorted(tmp_path.glob("sets/*"))
    assert [folder.name[3:] for folder in folders] == SETS
    for folder in folders:
        count = len(list(folder.glob("*.patch")))
        assert count <= 15
        assert re.search(rf"\[PATCH 0+/{count}\]",
                         (folder / "0000-cover-letter.eml").read_text())


@pytest.mark.parametrize("base", sources.BASES)
def test_the_perf_sets_need_no_kernel_set(tmp_path, base):
    mail.write_sets(base, tmp_path / "sets")
    where = users_tree(tmp_path, base)
    git(where, "am", *sorted(tmp_path.glob("sets/*-perf-*/*.patch")))
    changed = git(where, "diff", "--name-only", git(
        where, "rev-list", "--max-parents=0", "HEAD").strip())
    assert {path.split("/")[0] for path in changed.split()} == {
        "MAINTAINERS", "tools"}


def test_make_series_names_the_fewest_fixes_for_selection(tmp_path):
    def applies(fixes):
        git(where, "reset", "--hard", start)
        return not subprocess.run(
            f"git am {shlex.join(map(str, [*fixes, *selection]))} ||"
            "! git am --abort", shell=True, cwd=where,
            capture_output=True).returncode

    out, where = TOP / "build/series/7.3", users_tree(tmp_path)
    start = git(where, "rev-parse", "HEAD").strip()
    said = make("series", "BASE=7.3").stderr
    needs = [out / name for name in re.findall(r"(?m)^    (.*\.patch)$", said)]
    selection = sorted(out.glob("*-selection/*.patch"))
    assert needs and applies(needs)
    assert [one.name for one in needs
            if applies([other for other in needs if other != one])] == []


@pytest.mark.parametrize("signoff", [False, True])
def test_only_the_sender_signs_off(tmp_path, signoff):
    mail.write_sets("7.3", tmp_path / "sets", signoff)
    assert {path.read_text().count("\nSigned-off-by: ")
            for path in tmp_path.glob("sets/*/*.patch")} == {signoff}
    covers = [" ".join(path.read_text().split())
              for path in tmp_path.glob("sets/*/*.eml")]
    assert len(covers) == len(SETS)
    assert all("not run on silicon" in text and "LLM" in text
               for text in covers)


@pytest.mark.slow
def test_the_tarball_runs_without_git(tmp_path):
    clone = tmp_path / "a clone"
    git(tmp_path, "clone", TOP.as_uri(), clone)
    assert not make("dist", cwd=clone).returncode
    tarball, = clone.glob("coresight-autosink-*.tar.xz")
    with tarfile.open(tarball) as archive:
        archive.extractall(tmp_path / "else where")
    shutil.rmtree(clone)

    top, = (tmp_path / "else where").iterdir()
    assert (len(list(top.glob("series/*/*/*.eml")))
            == len(SETS) * len(sources.BASES))
    result = make("run", cwd=top)
    assert "CPUs 0-5 -> tmc_etr0" in result.stdout, result.stderr
