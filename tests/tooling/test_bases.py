# SPDX-License-Identifier: GPL-2.0
"""Which Linux is used: one that Debian has dropped, and one that is old."""

import hashlib
import os
import shutil
import subprocess

import pytest

from harness import TOP, Failure, cache, step
from harness.fetching import apt, sources
from harness.files import File, write

USING_6_12 = "Debian no longer offers Linux 7.3: using 6.12"
# The harness asks apt-get which mirror this machine uses.
APT_GET = """#!/bin/sh
[ "$1" = indextargets ] || exec /usr/bin/apt-get "$@"
echo bookworm copy:{}
"""


def linux_tree(folder, version):
    text = "VERSION = {}\nPATCHLEVEL = {}\nSUBLEVEL = {}\n"
    write(folder / "Makefile", File(text.format(*version.split(".")).encode()))
    write(folder / ".gitignore", File(b""))
    return folder


class Mirror:
    """A Debian mirror in a folder, whose kernels are only a Makefile"""

    def __init__(self, folder):
        self.folder = folder

    def package(self, version):
        name, root = f"linux-source-{version}", self.folder / "root" / version
        control = (f"Package: {name}\nVersion: 1\nArchitecture: all\n"
                   "Maintainer: test\nDescription: test\n")
        write(root / "DEBIAN/control", File(control.encode()))
        linux_tree(root / "linux", f"{version}.999")
        step.output("tar", "-cJf", f"{name}.tar.xz", "linux", cwd=root)
        deb = self.folder / f"{name}.deb"
        step.output("dpkg-deb", "--nocheck", "-b", root, deb)
        return (f"{control}Filename: {deb.name}\nSize: {deb.stat().st_size}\n"
                f"SHA256: {cache.file_digest(deb)}\n\n")

    def offer(self, suite, *versions):
        index = "".join(map(self.package, versions)).encode()
        host = step.output("dpkg", "--print-architecture").decode().strip()
        path, top = f"main/binary-{host}/Packages", self.folder / "dists"
        write(top / suite / path, File(index))
        (top / suite / "Release").write_text(
            f"Suite: {suite}\nDate: Sat, 01 Jan 2000 00:00:00 UTC\nSHA256:\n"
            f" {hashlib.sha256(index).hexdigest()} {len(index)} {path}\n")

    def go_down(self):
        shutil.rmtree(self.folder)


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """It has dropped 7.3, and the cache is empty."""
    mirror = Mirror(tmp_path / "mirror")
    mirror.offer("trixie-backports", "7.4", "7.30")
    mirror.offer("trixie", "6.12")
    write(tmp_path / "bin/apt-get",
          File(APT_GET.format(mirror.folder).encode(), True))
    (tmp_path / "apt.conf").write_text(
        'Acquire::AllowInsecureRepositories "true";\n'
        'APT::Get::AllowUnauthenticated "true";\n')
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(cache, "ROOT", tmp_path / "coresight-autosink")
    monkeypatch.setattr(sources, "linux", sources.linux.__wrapped__)
    for name in ("BASE", "LINUX_SRC", "MAKEFLAGS"):
        monkeypatch.delenv(name, raising=False)
    assert str(mirror.folder) in apt.source_line("deb", "trixie")
    return mirror


def run(*words):
    return subprocess.run(words, cwd=TOP, text=True, capture_output=True)


def fetched():
    return [sources.linux_version(tree)
            for tree in cache.ROOT.glob("products/src-linux-*")]


@pytest.mark.parametrize("command", [
    ["make", "run", "BOARD=none"], ["scripts/vm", "--board", "none", "true"]])
def test_the_vm_takes_a_base_that_can_be_had(mirror, command):
    said = run(*command).stderr
    assert said.splitlines().count(USING_6_12) == 1, said
    assert "there is no board 'none'" in said
    assert fetched() == ["6.12.999"]


def test_the_tests_take_a_base_that_can_be_had(mirror):
    result = run("make", "test",
                 "T=--collect-only tests/selection/test_suites.py")
    assert result.stderr.splitlines().count(USING_6_12) == 1, result.stderr
    assert "coresight-select-kunit" in result.stdout
    assert "coresight-kunit-tests" not in result.stdout, "only 7.3 has it"


@pytest.mark.parametrize("command", [
    ["make", "run", "BASE=7.3"], ["scripts/vm", "--base", "7.3", "true"],
    ["make", "test", "BASE=7.3", "T=tests/models"], ["make", "series"]])
def test_no_other_base_stands_in(mirror, command):
    result = run(*command)
    assert result.returncode and not fetched()
    assert ("error: Debian no longer offers Linux 7.3, and it is not in the "
            "cache" in result.stderr), result.stderr


def test_a_mirror_that_is_down_has_dropped_nothing(mirror):
    mirror.go_down()
    with pytest.raises(Failure, match="looking for Linux in .* failed"):
        sources.choose_base(None)
    mirror.offer("trixie-backports", "7.3")
    assert sources.choose_base(None) == "7.3"


def test_nor_has_one_that_fails_to_send_the_package(mirror):
    mirror.offer("trixie-backports", "7.3")
    (mirror.folder / "linux-source-7.3.deb").unlink()
    with pytest.raises(Failure, match="(?s)downloading .* failed.*LINUX_SRC"):
        sources.linux("7.3")
    assert sources.choose_base(None) == "7.3"


def test_the_answer_is_kept_until_an_update(mirror):
    assert sources.usable_bases() == ["6.12"]
    sources.linux("6.12")
    mirror.go_down()
    assert sources.choose_base(None) == "6.12"
    mirror.offer("trixie", "6.12")
    mirror.offer("trixie-backports", "7.3")
    assert run("make", "update").stderr.endswith("Linux 7.3.999\n")
    assert sources.usable_bases() == ["7.3", "6.12"]


def test_a_dropped_base_stays_in_the_cache(mirror):
    mirror.offer("trixie-backports", "7.3")
    sources.linux("7.3")
    mirror.offer("trixie-backports", "7.4")
    assert run("make", "update").stderr.endswith("Linux 7.3.999\n")
    assert sources.choose_base(None) == "7.3"


def test_no_base_can_be_had(mirror):
    mirror.offer("trixie", "6.18")
    with pytest.raises(Failure, match="offers Linux 7.3 or 6.12.*LINUX_SRC"):
        sources.choose_base(None)


def test_linux_src_needs_no_mirror(mirror, tmp_path, monkeypatch):
    mirror.go_down()
    monkeypatch.setenv("LINUX_SRC", str(linux_tree(tmp_path / "my", "7.3.1")))
    tree = sources.linux(sources.choose_base(None))
    assert sources.linux_version(tree) == "7.3.1"


def test_a_later_linux_lends_its_checkers(mirror):
    assert sources.linux_version(sources.checkers.__wrapped__()) == "7.30.999"


def test_an_earlier_linux_does_not(mirror):
    mirror.offer("trixie-backports", "7.2")
    with pytest.raises(Failure, match="the checks need Linux 7.3 or later"):
        sources.checkers.__wrapped__()


@pytest.mark.parametrize("version, is_old", [
    ("6.12.9", True), ("6.12.116", True), ("6.12.117", False),
    ("6.12.1000", False), ("7.3.0", False)])
def test_an_old_tree_gets_a_warning(tmp_path, monkeypatch, capsys, version,
                                    is_old):
    tree = linux_tree(tmp_path / "linux", version)
    monkeypatch.setattr(cache, "ROOT", tmp_path / "cache")
    monkeypatch.setenv("LINUX_SRC", str(tree))
    sources.linux.__wrapped__(version.rpartition(".")[0])
    for said in (capsys.readouterr().err,
                 run("make", "apply", f"LINUX={tree}").stderr):
        assert (f"is Linux {version}, which is older than 6.12.117," in said
                ) == is_old, said
