# SPDX-License-Identifier: GPL-2.0
"""A recording of threads that wander at random through random programs."""

import random
import sys
from dataclasses import dataclass, replace

from snapshots import WRITERS

sys.path.append(str(WRITERS))

import cs_etm_packets as packets  # noqa: E402
from cs_etm_board import CPUS, TICK, ZERO, Board, Setup  # noqa: E402
from cs_etm_file import Recording  # noqa: E402
from cs_etm_program import LIBRARY_BASE, Program  # noqa: E402
from cs_etm_thread import Thread  # noqa: E402

CONFIGR_RS = 1 << 12
RETURN_STACK, SPECULATION = 16, 8
COMMIT, MISPREDICT_LAST = 0x2d, b"\x30"
UNMAPPED = 0x7000_0000
AARCH32 = b"\x82\x00\x00\x01\x00\x20"
FUNCTIONS = 60
OPS = 8 * ["loop"] + 3 * ["bl"] + 3 * ["ret"] + ["b", "br", "blr"]


@dataclass(frozen=True)
class Kind:
    setup: Setup = Setup()
    return_stack: bool = False
    cycles: bool = False
    speculates: bool = False
    # How many of each hundred bursts end so
    overflows: int = 0
    damage: int = 0
    aarch32: int = 0
    bursts: int = 300
    cpus: int = CPUS


def program(pick, name, **options):
    """Some of its blocks run across the end of a page."""
    lines = []
    for number in range(FUNCTIONS):
        lines.append(f"{name}{number}:")
        for _ in range(pick.randint(1, 8)):
            op = pick.choice(OPS)
            lines += [f"nop {pick.choice([0, 1, 2, 3, 5, 8, 40])}",
                      f"{op} {'2 ' * (op == 'loop')}"
                      f"{name}{pick.randrange(FUNCTIONS)}"]
    return Program(name, "\n".join([*lines, "ret"]), **options)


class Wanderer:
    """A thread, and the ETM of the CPU that it is on"""

    def __init__(self, pick, kind, thread):
        self.pick, self.kind, self.thread = pick, kind, thread
        self.board = thread.board
        self.calls, self.atoms = [], []
        self.addresses, self.stack = [], []
        self.open = False

    def send(self, data=b""):
        """Atoms go in packets of any size that holds them."""
        while self.atoms:
            es = (self.atoms + [0]).index(0)
            size = self.pick.randint(1, min(max(es + 1, 3), len(self.atoms),
                                            SPECULATION if self.kind.speculates
                                            else 24))
            some, self.atoms = self.atoms[:size], self.atoms[size:]
            bits = sum(atom << n for n, atom in enumerate(some))
            packet = bytes([(0xf6, 0xd8, 0xf8)[size - 1] | bits if size < 4
                            else (0xe0, 0xc0)[some[-1]] + size - 4])
            if self.kind.speculates and size < 4 and self.pick.random() < 0.3:
                packet = bytes([packet[0] ^ 1 << size - 1]) + MISPREDICT_LAST
            self.board.send(self.thread.cpu, packet + self.commit(size))
        self.board.send(self.thread.cpu, data)

    def commit(self, count):
        return bytes([COMMIT, count]) * self.kind.speculates

    def address(self, value):
        changed = value ^ self.addresses[0]
        forms = [packets.address(value)]
        if value in self.addresses:
            forms.append(bytes([0x90 + self.addresses.index(value)]))
        if not changed >> 32:
            forms.append(b"\x9a" + forms[0][1:5])
        if not changed >> 17:
            forms.append(bytes([0x95, value >> 2 & 0x7f | 0x80,
                                value >> 9 & 0xff]))
        if not changed >> 9:
            forms.append(bytes([0x95, value >> 2 & 0x7f]))
        self.addresses = [value, *self.addresses[:2]]
        return self.pick.choice(forms)

    def start(self):
        thread = self.thread
        if not self.board.cpus[thread.cpu].synced:
            self.board.sync(thread.cpu)
        # The ETM's older addresses may be another thread's.
        self.addresses = [thread.pc]
        self.stack, self.open = [], True
        self.send(packets.TRACE_ON + packets.context(
            thread.pc, 0, None if self.kind.setup.per_thread else thread.tid))
        self.board.stamp(thread.cpu)

    def to_branch(self):
        """The program and instruction of the next"""
        code = next((each for each in self.thread.mapped.values()
                     if self.thread.pc in each.instructions), None)
        while code and code.instructions[self.thread.pc].op == "nop":
            self.thread.pc += 4
            self.board.now += 10
        return code

    def anywhere(self):
        if self.pick.random() < 0.02:
            return UNMAPPED + 4 * self.pick.randrange(8)
        return self.pick.choice(list(self.pick.choice(
            list(self.thread.mapped.values())).labels.values()))

    def step(self):
        thread, code = self.thread, self.to_branch()
        op, label, _ = code.instructions[thread.pc] if code else ("br", "", 0)
        self.atoms.append(int(op != "loop" or self.pick.random() < 0.6))
        thread.pc += 4
        if op in ("bl", "blr"):
            self.calls.append(thread.pc)
            self.stack = [*self.stack[1 - RETURN_STACK:], thread.pc]
        if op in ("b", "bl", "loop"):
            thread.pc = code.labels[label] if self.atoms[-1] else thread.pc
            return

        thread.pc = (self.calls.pop() if op == "ret" and self.calls
                     else self.anywhere())
        if (op == "ret" and self.kind.return_stack and
                self.stack[-1:] == [thread.pc]):
            self.stack.pop()
        else:
            self.send(self.address(thread.pc))

    def stop(self):
        if self.open:
            if self.pick.random() < 0.5:
                self.to_branch()
            self.send(bytes([0x06, self.pick.choice([2, 12, 14]) << 1 | 1]) +
                      self.address(self.thread.pc) + self.commit(1))
        self.open = False

    def burst(self):
        """Some are longer than a packet may wait for its timestamp."""
        if not self.open:
            self.start()
        for _ in range(self.pick.choice([1, 5, 30, 30, 100, 100, 100, 1200])):
            self.step()
            if self.kind.cycles and self.pick.random() < 0.05:
                self.send(self.pick.choice([b"\x11", b"\x0c\x07", b"\x0e\x55"]))
        self.send()
        if self.pick.random() < 0.8:
            self.board.stamp(self.thread.cpu)

    def upset(self):
        """After any of these, the ETM starts afresh."""
        kind = self.kind
        data, = self.pick.choices(
            [packets.OVERFLOW, self.pick.randbytes(self.pick.randint(1, 30)),
             AARCH32 + packets.TAKEN, b""],
            [kind.overflows, kind.damage, kind.aarch32,
             100 - kind.overflows - kind.damage - kind.aarch32])
        if data:
            self.send(data)
            self.board.cpus[self.thread.cpu].synced = self.open = False


def write(folder, kind, seed):
    """perf.data, and the programs that it needs."""
    pick = random.Random(seed)
    board = Board(folder, replace(kind.setup, stamps_cycles=kind.cycles))
    board.recording = Recording([etm._replace(
        configr=etm.configr | CONFIGR_RS * kind.return_stack,
        idr8=SPECULATION * kind.speculates) for etm in board.recording.etms],
        kind.setup.per_thread)
    board.recording.describe(TICK, ZERO)

    libraries = [program(pick, f"lib{n}_", base=LIBRARY_BASE) for n in range(2)]
    threads = [Wanderer(pick, kind, Thread.start(
        board, program(pick, f"main{cpu}_"), cpu))
        for cpu in range(1 if kind.setup.per_thread else kind.cpus)]

    for _ in range(kind.bursts):
        one = pick.choice(threads)
        one.burst()
        one.upset()
        event = pick.randrange(40)
        if event < 10:
            one.stop()
        if event == 0:
            one.calls = []
            one.thread.pc = one.thread.mapped[0x400000].entry
            one.thread.map(pick.choice(libraries))
        elif event == 1:
            for each in threads:
                each.stop()
                each.thread.block()
            for each, cpu in zip(threads,
                                 pick.sample(range(kind.cpus), kind.cpus)):
                each.thread.wake(cpu)
        elif event == 2:
            one.thread.drain()

    for each in threads:
        each.stop()
        each.thread.exit()
    board.save()
