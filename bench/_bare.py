# SPDX-License-Identifier: GPL-2.0
"""Put one program's recording in a form that OpenCSD can take with no perf."""

import struct
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from lab import guest_files

from ._recording import AUX, AUXTRACE, COMM, records

MMAP2, HW_ID, AUXTRACE_INFO = 10, 21, 70
ETM, CODE, TRACE = range(3)
PT_LOAD = 1
# Where the first CPU's registers are in the header's record, and their size
REGISTERS = slice(56, 104)
# A record ends with a CPU and an event's ID.
CPU_AT = -16

Part = tuple[int, int, bytes]


def kernel_code(kcore: Path) -> Iterator[Part]:
    """The kernel's text is there twice."""
    data = kcore.read_bytes()
    table, = struct.unpack_from("<Q", data, 32)
    size, count = struct.unpack_from("<HH", data, 54)
    for kind, _, offset, address, _, length in {
            struct.unpack_from("<II4Q", data, at)
            for at in range(table, table + size * count, size)}:
        if kind == PT_LOAD:
            yield CODE, address, data[offset:offset + length]


def user_code(body: bytes) -> list[Part]:
    address, length, offset = struct.unpack_from("<3Q", body, 8)
    name = body[64:].partition(b"\0")[0].decode()
    file = guest_files() / name.lstrip("/")
    if not file.is_file():
        return []
    return [(CODE, address, file.read_bytes()[offset:offset + length])]


def parts(recording: Path) -> list[Part]:
    """Each AUX record's trace is a part, as a decoder starts afresh at each."""
    kernel = recording.is_dir()
    code = list(kernel_code(recording / "kcore_dir/kcore")) if kernel else []
    ids, pieces = set(), []
    areas: dict[int, bytearray] = defaultdict(bytearray)
    for kind, body in records((recording / "data" if kernel
                               else recording).read_bytes(), with_trace=True):
        if kind == AUXTRACE_INFO:
            registers = body[REGISTERS]
        elif kind == HW_ID:
            ids.add(body[0])
        elif kind == COMM and not kernel:
            code = []
        elif kind == MMAP2 and not kernel:
            code += user_code(body)
        elif kind == AUX:
            pieces.append(struct.unpack_from("<I", body, len(body) + CPU_AT)
                          + struct.unpack_from("<QQ", body))
        elif kind == AUXTRACE:
            areas[struct.unpack_from("<I", body, 32)[0]] += body[40:]
    return [*((ETM, id, registers) for id in ids), *code,
            *((TRACE, 0, bytes(areas[cpu][at:at + size]))
              for cpu, at, size in pieces if size)]


def write(recording: Path, out: Path) -> None:
    with out.open("wb") as file:
        for kind, value, data in parts(recording):
            file.write(struct.pack("<3Q", kind, value, len(data)) + data)
