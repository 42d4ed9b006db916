# SPDX-License-Identifier: GPL-2.0
#
# The entry point. The work is done in scripts/harness, which takes these
# variables from the environment, so that their text never meets a shell.

VERSION := 0.1

# If no base is named, the harness chooses.
BASE ?=
BOARD ?= juno
TREE = linux
T =
C =
B =
ONLY =
export VERSION BASE BOARD TREE T C B ONLY DROP SIGNOFF HARSH

# A path may have a $ in it.
override LINUX := $(value LINUX)
override KDIR := $(value KDIR)
export LINUX KDIR

HARNESS := test test-all check check-all bench tree export series apply \
	   modules dist update clean-cache

.PHONY: help run clean $(HARNESS)
.NOTPARALLEL:

define HELP
run          boot BOARD, trace a small program, and show its calls
test         KUnit, kselftests, model and end-to-end tests (T='pytest args')
test-all     the same, with the long runs, on a harsh machine
check        static checks (C='names')
check-all    the same, with every commit, configuration and document, on both bases
bench        stock against the series (B='names'; ONLY='parts' of one)
series       write the patch sets for `git am` to build/series/
apply        put the series on a new branch of your own git tree (LINUX=DIR)
modules      build modules, perf and lscoresight for this board, or for KDIR=DIR
dist         write the release tarball, with the patch sets inside
tree         assemble the series as a git tree in build/ (TREE=linux|qemu)
export       write that tree's commits back to this repository
update       fetch Debian's newest point releases
clean        remove build/, but for the assembled trees
clean-cache  remove the downloads and builds that all checkouts share

BOARD is juno, db410c, a name in boards/, or a .dts or .dtb file.
BASE is Linux 7.3 or 6.12; by default 7.3, for as long as it can be had.
HARSH=1 or 0 says whether tests and benchmarks use scripts/vm --harsh.
LINUX_SRC and QEMU_SRC replace the downloads.
SIGNOFF=1 signs the sets off as you. DROP=1 leaves out the droppable patches.
endef

help:
	@:$(info $(HELP))

run: python
	@mkdir -p build
	@scripts/vm --base "$$BASE" --board "$$BOARD" --lean --share build \
		-- bash -s <scripts/guest/demo

$(HARNESS): python
	@PYTHONPATH=scripts /usr/bin/python3 -m harness $@

clean:
	rm -rf $(filter-out build/linux% build/qemu,$(wildcard build/*))

# The harness installs every other host package, but cannot install itself.
.PHONY: python
python:
	@test -x /usr/bin/python3 || $$(test "$$(id -u)" = 0 || echo sudo) \
		sh -c 'apt-get update; apt-get install -y python3' >&2
