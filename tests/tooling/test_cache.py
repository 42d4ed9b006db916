# SPDX-License-Identifier: GPL-2.0
"""Builds that fail say why, and leave the cache usable."""

import os
import subprocess
import sys
import threading
import time

import pytest

from harness import TOP, Failure, cache, host, step
from harness.building import workdir
from harness.fetching import apt, sources
from harness.files import File


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "ROOT", tmp_path / "cache")
    monkeypatch.delenv("LINUX_SRC", raising=False)


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source").mkdir()
    (tmp_path / "source/a.c").write_text("pristine")
    return tmp_path / "source"


def shell_build(script):
    def build(out):
        with step.Step("building it") as work:
            work.shell(script, cwd=out)

    return build


def linux():
    return sources.linux.__wrapped__(sources.DEFAULT_BASE)


def test_a_failed_download_offers_the_way_round(tmp_path, monkeypatch):
    monkeypatch.setattr(apt, "source_line", lambda kind, suite:
                        f"{kind} file:{tmp_path}/no-mirror {suite} main")
    with pytest.raises(Failure, match="(?s)looking for Linux.* failed"
                                      ".*no-mirror.*LINUX_SRC"):
        linux()
    assert not list(cache.folder("products").iterdir())


@pytest.mark.parametrize("packed", [False, True])
def test_linux_src_replaces_the_download(source, monkeypatch, packed):
    (source / "Makefile").write_text("VERSION = 7\nPATCHLEVEL = 3\n"
                                     "SUBLEVEL = 99\n")
    if packed:
        step.output("tar", "-czf", "my linux.tgz", "source", cwd=source.parent)
        source = source.parent / "my linux.tgz"
    monkeypatch.setenv("LINUX_SRC", str(source))
    assert sources.linux_version(linux()) == "7.3.99"


def test_linux_src_of_another_version_is_refused(source, monkeypatch):
    (source / "Makefile").write_text("VERSION = 7\nPATCHLEVEL = 30\n"
                                     "SUBLEVEL = 0\n")
    monkeypatch.setenv("LINUX_SRC", str(source))
    with pytest.raises(Failure, match="LINUX_SRC is Linux 7.30.0"):
        linux()


def test_a_failed_build_leaves_no_product():
    with pytest.raises(Failure, match="(?s)building it failed.*\\nwhy"):
        cache.product("it", (), shell_build("touch half; echo why; false"))
    product = cache.product("it", (), shell_build("touch whole"))
    assert os.listdir(product) == ["whole"]


def test_a_full_disk_is_named(tmp_path):
    script = """if True:
        from harness import cache, program, step
        def make(size):
            def build(out):
                with step.Step("building it") as work:
                    work.shell(f"head -c {size} /dev/zero >it", cwd=out)
            cache.product("it", (), build)
        import sys
        program(lambda: make(sys.argv[1]))"""
    result = subprocess.run(
        ["unshare", "--map-root-user", "--mount", "sh", "-c",
         'mount -t tmpfs -o size=1M none "$XDG_CACHE_HOME" && '
         '! "$0" -c "$1" 2M && "$0" -c "$1" 900K', sys.executable, script],
        env={"XDG_CACHE_HOME": tmp_path, "PYTHONPATH": TOP / "scripts",
             "PATH": os.environ["PATH"]}, capture_output=True, text=True)
    assert "error: building it failed: the disk is full" in result.stderr
    assert result.returncode == 0, "the next build had the space back"


def test_concurrent_builds_make_one_product():
    builds = []

    def build(out):
        builds.append(out)
        time.sleep(0.2)

    threads = [threading.Thread(target=cache.product, args=("it", (), build))
               for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(builds) == 1


def test_a_work_tree_goes_back_to_pristine(source):
    overlay = {"a.c": File(b"patched"), "new.c": File(b"new")}
    with workdir.prepared("it", (), source, overlay) as home:
        assert (home / "src/a.c").read_text() == "patched"
        assert (source / "a.c").read_text() == "pristine"
        (home / "src/a.o").touch()
    with workdir.prepared("it", (), source, {}) as home:
        assert (home / "src/a.c").read_text() == "pristine"
        assert sorted(os.listdir(home / "src")) == ["a.c", "a.o"]


def test_objects_from_a_full_disk_are_not_reused(source):
    with pytest.raises(step.DiskFull):
        with workdir.prepared("it", (), source, {}) as home:
            (home / "src/a.o").touch()
            raise step.DiskFull
    with workdir.prepared("it", (), source, {}) as home:
        assert os.listdir(home / "src") == ["a.c"]


def test_packages_that_cannot_be_installed_give_the_command(tmp_path,
                                                            monkeypatch):
    for name in ("apt-get", "sudo"):
        (tmp_path / name).symlink_to("/bin/false")
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with pytest.raises(Failure, match="Run:\n.*install .*recommends absent'$"):
        host.require(("bash", "absent"))
