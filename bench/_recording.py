# SPDX-License-Identifier: GPL-2.0
"""What a perf.data file says beside its trace, even if it came from a pipe."""

import struct
from collections.abc import Iterator
from pathlib import Path

from harness import Failure

# PERF_RECORD_*
LOST, COMM, FORK, AUX, AUXTRACE = 2, 3, 7, 11, 71
PIPE_HEADER_SIZE = 16


def records(data: bytes,
            with_trace: bool = False) -> Iterator[tuple[int, bytes]]:
    """The type and body of each. A body can run on into its trace."""
    at, = struct.unpack_from("<Q", data, 8)
    end = len(data)
    if at != PIPE_HEADER_SIZE:
        at, size = struct.unpack_from("<QQ", data, 40)
        end = at + size
    while at < end:
        kind, _, size = struct.unpack_from("<IHH", data, at)
        if size < 8:
            raise Failure(f"the recording is damaged at byte {at}")
        trace, = struct.unpack_from("<Q", data, at + 8) if kind == AUXTRACE \
            else (0,)
        yield kind, data[at + 8:at + size + trace * with_trace]
        at += size + trace


class Recording:
    def __init__(self, path: Path) -> None:
        # Bytes of trace
        self.kept = 0
        self.lost_records = False
        self.names: list[tuple[int, bytes]] = []
        self.parents: dict[int, int] = {}
        for kind, body in records(path.read_bytes()):
            if kind == AUX:
                self.kept += struct.unpack_from("<QQ", body)[1]
            elif kind == LOST:
                self.lost_records = True
            elif kind == COMM:
                tid, = struct.unpack_from("<I", body, 4)
                self.names.append((tid, body[8:].partition(b"\0")[0]))
            elif kind == FORK:
                tid, parent = struct.unpack_from("<II", body, 8)
                self.parents[tid] = parent

    def family(self, name: str) -> set[int]:
        """The one thread that took this name, and all that came from it"""
        if self.lost_records:
            raise Failure("perf lost records of the threads that it followed")
        first, = (tid for tid, each in self.names if each == name.encode())
        threads = {first}
        for tid in sorted(self.parents):
            if self.parents[tid] in threads:
                threads.add(tid)
        return threads
