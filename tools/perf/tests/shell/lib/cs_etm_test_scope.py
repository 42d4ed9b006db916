# SPDX-License-Identifier: GPL-2.0
"""With --time, --cpu, --tid or --pid, all that is wanted is decoded, and
little else.

Each round of each thread has an overflow, which shows if it was decoded.
"""

from dataclasses import replace

import cs_etm_packets as packets
import cs_etm_script as script
from cs_etm_board import Board, Setup
from cs_etm_case import PER_CPU, Case
from cs_etm_program import Program
from cs_etm_thread import Thread

PROGRAM = Program("work", """
    main: nop; bl work; loop 10 main; svc; b main
    work: nop 2; ret""")
ROUNDS, THREADS = 30, 3
SLEEP = 10_000_000


def seconds(time: int) -> str:
    return f"{time // 10**9}.{time % 10**9:09}"


class Scope(Case):
    def record(self, setup: Setup) -> Board:
        """The threads take turns, each time on the next CPU."""
        board = self.board(setup)
        threads = [Thread.start(board, PROGRAM)]
        threads += [threads[0].fork() for _ in range(THREADS - 1)]
        threads[0].block()
        for turn in range(ROUNDS * THREADS):
            thread = threads[turn % THREADS]
            board.now += SLEEP
            thread.wake((turn + turn // THREADS) % 3)
            thread.run()
            with board.losing(thread.cpu):
                thread.run()
            thread.run()
            thread.block()
        board.save()
        return board

    def decoded(self, board: Board, *options: str, itrace: str = "e") -> int:
        return len(script.run(board, itrace, "ip", *options).errors)

    def test_time(self) -> None:
        own_clock = replace(Setup(), ts_source=0, clock=lambda time: time // 7)
        for name, setup in {**PER_CPU, "own clock": own_clock}.items():
            with self.subTest(name):
                board = self.record(setup)
                shown = script.steps(board)
                start, end = (shown[len(shown) * part // 100].time
                              for part in (50, 52))
                option = f"--time={seconds(start)},{seconds(end)}"
                self.assertEqual(
                    script.steps(board, "i1i", option),
                    [step for step in shown if start <= step.time <= end])
                self.assertEqual(self.decoded(board), ROUNDS * THREADS)
                self.assertLess(self.decoded(board, option), ROUNDS)

    def test_kernel_trace_with_no_timestamp(self) -> None:
        spinner = Program("spinner", "main: nop; svc; spin: nop 2; b spin")
        board = self.board()
        thread = Thread.start(board, spinner)
        thread.run()
        for stamped in (True, True, False, True):
            board.now += 10 * SLEEP
            thread.drain()
            board.sync(0)
            board.send(0, packets.TRACE_ON + packets.context(
                spinner.labels["spin"], 1, thread.tid))
            if stamped:
                board.stamp(0)
            board.send(0, packets.TAKEN)
        thread.exit()
        board.save()

        times = [step.time for step in script.steps(board)]
        self.assertEqual(times, sorted(times))
        for time in set(times):
            option = f"--time={seconds(time)},{seconds(time + 1)}"
            self.assertEqual(len(script.steps(board, "i1i", option)),
                             times.count(time))

    def test_cpu_and_thread(self) -> None:
        for name, setup in PER_CPU.items():
            board = self.record(setup)
            for option, field, value in (("cpu", "cpu", 1), ("tid", "tid", 102),
                                         ("pid", "tid", 103)):
                with self.subTest(name, option=option):
                    self.assert_shows(board, f"--{option}={value}", steps=[
                        step for step in board.steps
                        if getattr(step, field) == value])
                    self.assertLess(self.decoded(board, f"--{option}={value}"),
                                    ROUNDS * THREADS * 5 // 6)

    def test_call_chains_need_all_that_came_before(self) -> None:
        board = self.record(Setup())
        middle = seconds(board.steps[len(board.steps) // 2].time)
        for option, share in (("--cpu=1", 1), ("--tid=102", 1),
                              (f"--time={middle},", 1),
                              (f"--time=,{middle}", 0.5)):
            with self.subTest(option):
                self.assertAlmostEqual(
                    self.decoded(board, option, itrace="i1000ige"),
                    ROUNDS * THREADS * share, delta=4)
