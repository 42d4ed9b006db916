# SPDX-License-Identifier: GPL-2.0
"""Trace is decoded with the code that ran, or shows a gap."""

from collections import Counter

import cs_etm_elf as elf
import cs_etm_script as script
from cs_etm_board import Board, Setup
from cs_etm_case import PER_CPU, PER_THREAD, SETUPS, SYSTEM_WIDE, Case
from cs_etm_file import Origin
from cs_etm_program import LIBRARY_BASE, Program
from cs_etm_thread import PAGE, Thread

UNREADABLE = "the code could not be read"

ONE = """main: nop; bl work; loop 20 main; svc
         work: nop 2; ret"""
TWO = """main: nop 3; bl work; nop; loop 30 main; svc
         work: nop 5; b .out; nop; .out: ret"""

HOST = Program("host", """
    main:   svc
    .first: blr plugin; loop 3 .first; svc
            nop; svc
    .then:  blr plugin; loop 4 .then; svc
            nop; svc""")
APPLE = Program("apple.so", "plugin: nop 2; ret", LIBRARY_BASE)
BERRY = Program("berry.so", "plugin: nop; b .out; nop 4; .out: ret",
                LIBRARY_BASE)


class Exec(Case):
    def check_chain(self, setup: Setup, stripped: bool) -> None:
        """The programs have the same entry point, and share an AUX record."""
        one = Program("one", ONE, stripped=stripped)
        two = Program("two", TWO, stripped=stripped)
        board = self.board(setup)
        thread = Thread.start(board, one)
        for program in (two, one, two):
            thread.run()
            thread.exec(program)
        thread.run()
        thread.exit()
        board.save()

        self.assertEqual(len(board.steps), 2 * (20 * 6 + 1) + 2 * (30 * 13 + 1))
        self.assert_shows(board)
        self.assert_gaps(board)

    def test_chain(self) -> None:
        for name, setup in SETUPS.items():
            with self.subTest(name):
                self.check_chain(setup, stripped=False)

    def test_chain_of_stripped_programs(self) -> None:
        for name, setup in SETUPS.items():
            with self.subTest(name):
                self.check_chain(setup, stripped=True)

    def test_start_that_was_lost(self) -> None:
        """Only the timestamps say roughly where the exec is."""
        for name, setup in PER_CPU.items():
            with self.subTest(name):
                board = self.board(setup)
                thread = Thread.start(board, Program("one", ONE))
                thread.run()
                thread.exec(Program("two", TWO))
                with board.losing(thread.cpu):
                    thread.run_to("work")
                thread.run()
                thread.exit()
                board.save()
                self.assert_invents_nothing(board)

    def test_old_program_returns_to_the_new_entry_point(self) -> None:
        old = Program("old", """
            main: nop; bl work; loop 20 main; svc
            work: nop 2; ret""")
        new = Program("new", "nop 2; main: nop 4; loop 9 main; svc")
        new.entry = new.labels["main"]
        for name, setup in SETUPS.items():
            with self.subTest(name):
                board = self.board(setup)
                thread = Thread.start(board, old)
                thread.run()
                thread.exec(new)
                thread.run()
                thread.exit()
                board.save()
                self.assert_shows(board)

    def test_deleted_program_with_the_same_entry_point(self) -> None:
        """Its start must not be taken for that of the next."""
        for name, setup in SETUPS.items():
            with self.subTest(name):
                board = self.board(setup)
                thread = Thread.start(board, Program("one", ONE))
                thread.run()
                thread.exec(Program("two", TWO))
                thread.run()
                thread.exit()
                board.save()
                (board.folder / "one").unlink()
                shown = Counter(step.ip for step in script.steps(board))
                self.assertFalse(shown - Counter(
                    step.ip for step in board.steps if step.comm == "two"))
                self.assertIn(UNREADABLE, script.run(board, "be", "ip").errors)

    def test_child_runs_its_parents_code_first(self) -> None:
        shell = Program("shell", "main: svc; .wait: nop; loop 9 .wait; svc")
        for name, setup in {**PER_CPU, **SYSTEM_WIDE}.items():
            with self.subTest(name):
                board = self.board(setup)
                parent = Thread.start(board, shell)
                parent.run()
                child = parent.fork()
                child.wake(1)
                child.run()
                child.exec(Program("two", TWO))
                parent.run()
                parent.exec(Program("one", ONE))
                for thread in (child, parent):
                    thread.run()
                    thread.exit()
                board.save()
                self.assert_shows(board)


class Libraries(Case):
    def record(self, setup: Setup, sleeps: bool = False) -> Board:
        """Two libraries have one address in turn."""
        board = self.board(setup)
        thread = Thread.start(board, HOST)
        for library in (APPLE, BERRY):
            thread.run()
            thread.map(library)
            if sleeps:
                thread.sleep(0)
            thread.run()
            if sleeps:
                thread.sleep(0)
        thread.run()
        thread.exit()
        board.save()
        return board

    def test_told_apart_by_aux_records(self) -> None:
        for name, setup in {**PER_CPU, **PER_THREAD}.items():
            with self.subTest(name):
                board = self.record(setup, sleeps=True)
                self.assert_shows(board)
                self.assert_gaps(board)

    def test_told_apart_by_timestamps(self) -> None:
        for name, setup in {**PER_CPU, **SYSTEM_WIDE}.items():
            with self.subTest(name):
                board = self.record(setup)
                self.assertEqual(len(board.sink(0).emptied), 1)
                self.assert_shows(board)
                self.assert_gaps(board)

    def test_branch_stacks(self) -> None:
        """Each sample is in the host, but some of its branches are not."""
        board = self.record(Setup())
        text = "".join(script.run(board, "i1000il", "ip,dso,brstack").lines)
        self.assertIn(APPLE.path, text)
        self.assertIn(BERRY.path, text)

    def test_record_that_was_lost(self) -> None:
        board = self.board()
        thread = Thread.start(board, Program("one", ONE))
        board.recording.lost(Origin(thread.tid, thread.tid, 0, board.now))
        thread.run()
        thread.exit()
        board.save()
        self.assertIn("may be decoded with the wrong code",
                      script.run(board, "b", "ip").stderr)

    def test_no_timestamp_between_the_last_call_and_the_mmap(self) -> None:
        host = Program("host", "main: blr plugin; loop 23 main; svc; b main")
        for name, setup in PER_CPU.items():
            with self.subTest(name):
                board = self.board(setup)
                thread = Thread.start(board, host)
                for library in (APPLE, BERRY, APPLE):
                    thread.map(library)
                    thread.run()
                thread.exit()
                board.save()
                self.assert_invents_nothing(board)

    def test_gap_if_nothing_tells_them_apart(self) -> None:
        board = self.record(Setup(per_thread=True))
        self.assert_shows(board, steps=[step for step in board.steps
                                        if step.path == HOST.path])
        self.assert_gaps(board, *[UNREADABLE] * 7)


class Unreadable(Case):
    def record(self) -> Board:
        board = self.board()
        thread = Thread.start(board, HOST)
        thread.map(APPLE)
        thread.run()
        thread.run()
        thread.run()
        thread.exit()
        board.save()
        return board

    def check_gaps(self, board: Board, cause: str) -> None:
        self.assert_shows(board, steps=[step for step in board.steps
                                        if step.path == HOST.path])
        self.assert_gaps(board, *[UNREADABLE] * 3)
        self.assertRegex(script.run(board, "b", "ip").stderr,
                         f"3 gaps .* in /apple.so. The file {cause}")

        # No branch joins the two sides of a gap.
        call = HOST.labels[".first"]
        self.assertEqual([branch.target for branch in script.branches(board)
                          if branch.source == call], [0] * 3)

    def test_deleted_file(self) -> None:
        board = self.record()
        (board.folder / APPLE.name).unlink()
        self.check_gaps(board, "is missing")

    def test_rebuilt_file(self) -> None:
        board = self.record()
        (board.folder / APPLE.name).write_bytes(BERRY.image())
        self.check_gaps(board, "has changed")

    def test_rebuilt_file_with_no_build_id(self) -> None:
        board = self.record()
        (board.folder / APPLE.name).write_bytes(
            BERRY.image().replace(b"GNU\0", b"ANY\0"))
        self.check_gaps(board, "has changed")

    def test_file_for_another_kind_of_cpu(self) -> None:
        """With no build ID, only that tells it from the one that ran."""
        board = self.board()
        thread = Thread.start(board, HOST)
        thread.mapped[APPLE.base] = APPLE
        board.recording.mmap(
            Origin(thread.tid, thread.tid, 0, board.now), APPLE.path,
            range(APPLE.base, APPLE.base + 2 * PAGE))
        for _ in range(3):
            thread.run()
        thread.exit()
        board.save()
        image = APPLE.image().replace(b"GNU\0", b"ANY\0")
        (board.folder / APPLE.name).write_bytes(image[:18] + b">" + image[19:])
        self.assertIn("another machine's", script.run(board, "b", "ip").stderr)

    def test_file_with_only_debug_information(self) -> None:
        """It has the symbols and the build ID, but not the code."""
        board = self.record()
        debug = board.folder / f"usr/lib/debug/{APPLE.name}.debug"
        debug.parent.mkdir(parents=True)
        debug.write_bytes(APPLE.image().replace(APPLE.code, BERRY.code[:12]))
        (board.folder / APPLE.name).write_bytes(elf.image(APPLE.code, 0, []))
        self.assert_shows(board)

        (board.folder / APPLE.name).unlink()
        self.check_gaps(board, "is missing")

    def test_code_that_is_in_no_file(self) -> None:
        for path, cause in (("//anon", "memory that is not a file's"),
                            ("[vdso]", r"\[vdso\]. It is another kernel's"),
                            (None, "no known mapping")):
            with self.subTest(path):
                board = self.board()
                thread = Thread.start(board, HOST)
                thread.mapped[APPLE.base] = APPLE
                if path:
                    board.recording.mmap(
                        Origin(thread.tid, thread.tid, 0, board.now), path,
                        range(APPLE.base, APPLE.base + 2 * PAGE))
                for _ in range(3):
                    thread.run()
                thread.exit()
                board.save()
                self.assert_gaps(board, *[UNREADABLE] * 3)
                self.assertRegex(script.run(board, "b", "ip").stderr,
                                 f"3 gaps .* in {cause}")


class Branches(Case):
    def test_kinds(self) -> None:
        program = Program("kinds", """
            main:   bl stub; blr leaf; b .count
            .count: loop 2 .count; svc
            stub:   br leaf
            leaf:   ret""")
        board = self.board()
        thread = Thread.start(board, program)
        thread.run()
        thread.exit()
        board.save()

        self.assertEqual(script.branches(board)[1:8], [
            ("call", 0x401000, 0x401014), ("jmp", 0x401014, 0x401018),
            ("return", 0x401018, 0x401004), ("call", 0x401004, 0x401018),
            ("return", 0x401018, 0x401008), ("jmp", 0x401008, 0x40100c),
            ("jcc", 0x40100c, 0x40100c)])
        self.assertEqual(
            [line.split()[:-1]
             for line in script.run(board, "i1i", "flags,ip").lines],
            [["call"], ["jmp"], ["return"], ["call"], ["return"], ["jmp"],
             ["jcc"], [], []])


class Patch(Case):
    def test_mapping_within_another(self) -> None:
        """As with JIT code, it is smaller than a page."""
        main = "main: nop; bl work; svc; b main; work:"
        old = Program("old", f"{main} nop 3; ret")
        new = Program("new", f"{main} nop; ret; nop 2")
        work = new.functions()["work"]
        board = self.board()
        thread = Thread.start(board, old)
        thread.run()
        thread.drain()

        (board.folder / new.name).write_bytes(new.image())
        board.now += 1_000
        board.recording.mmap(Origin(thread.tid, thread.tid, 0, board.now),
                             new.path, work, offset=work.start - new.base)
        thread.mapped[new.base] = new
        thread.drain()
        thread.run()
        thread.exit()
        board.save()
        self.assertEqual([step.ip for step in script.steps(board)],
                         [step.ip for step in board.steps])
