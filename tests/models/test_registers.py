# SPDX-License-Identifier: GPL-2.0
"""Each model's registers. An STM supplies the trace."""

import random
import struct
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

import qtest
from lab import deformat
from qtest import KEY, LAR, RAM, STIMULUS

PARTS = {
    "stm": 0x963, "funnel": 0x908, "etf": 0x961, "split": 0x909, "etr": 0x961,
    "etb10": 0x907, "catu": 0x9ee, "etm0": 0xd0c, "tpiu": 0x912, "cti": 0x906,
    "tpdm": 0xe02, "tpda": 0xf00, "tnoc": 0xc00, "ctcu": 0,
}
BOARD = """
    STM(stm) FUNNEL(funnel) ETF(etf) REPLICATOR(split) SG_ETR(etr)
    AMBA(etb10, "arm,coresight-etb10") AMBA(catu, "arm,coresight-catu")
    ETM(0) TPIU(tpiu) AMBA(cti, "arm,coresight-cti")
    AMBA(tpdm, "qcom,coresight-tpdm", qcom,dsb-element-bits = <32>;)
    AMBA(tpda, "qcom,coresight-tpda") AMBA(tnoc, "qcom,coresight-tnoc")
    PART(ctcu, compatible = "qcom,sa8775p-ctcu";)
    WIRE(stm, 0, funnel, 3) WIRE(funnel, 0, etf, 0) WIRE(etf, 0, split, 0)
    WIRE(split, 0, etr, 0) WIRE(split, 1, etb10, 0) WIRE(etr, 0, catu, 0)
    WIRE(etr, 1, ctcu, 0) WIRE(etm0, 0, funnel, 0) WIRE(tpdm, 0, tpda, 2)
    WIRE(tpda, 0, tnoc, 0) WIRE(tnoc, 0, funnel, 4)
    &etf { qemu,ram-size = <512>; };"""
RSZ, STS, RRD, RRP, RWP, CTL, MODE = 0x4, 0xc, 0x10, 0x14, 0x18, 0x20, 0x28
AXICTL, DBA, FFCR, CLAIMSET, CLAIMCLR = 0x110, 0x118, 0x304, 0xfa0, 0xfa4
FULL, READY, MEMERR, STOP = 1, 4, 0x20, 0x1040
BUFFER, TABLE, ID = RAM + 0x400000, RAM + 0x500000, 0x25


@pytest.fixture
def start(own_board, tmp_path):
    """With the STM on, its funnel port open, and the ETF a link"""
    def start(faults="", more=""):
        bench = stack.enter_context(
            qtest.start(own_board(BOARD + more), tmp_path, faults))
        hw = SimpleNamespace(bench=bench, **{
            name: bench.block(n) for n, name in enumerate(PARTS)})
        hw.stm[0xe00], hw.stm[0xe80] = 1, ID << 16 | 1
        hw.funnel[0], hw.etf[MODE], hw.etf[CTL] = 1 << 3, 2, 1
        return hw

    with ExitStack() as stack:
        yield start


def send(hw, writes=1):
    for _ in range(writes):
        hw.bench.ask(f"writeq {STIMULUS + 0x10} 0x1111111111111111")


def run_etr(hw, size=4096, address=BUFFER):
    hw.etr[RSZ], hw.etr[DBA], hw.etr[CTL] = size // 4, address, 1


def etr_trace(hw):
    hw.etr[FFCR] = STOP
    size = hw.etr[RWP] - BUFFER
    hw.etr[CTL] = 0
    return deformat(hw.bench.memory(BUFFER, size)) if size else {}


def test_identity_lock_and_claim_tags(start):
    hw = start()
    for name, part in PARTS.items():
        block = getattr(hw, name)
        assert (block[0xfe0] | block[0xfe4] << 8) & 0xfff == part, name
        assert [block[0xff0 + 4 * n] for n in range(4)] == [13, 0x90, 5, 0xb1]
        block[CLAIMSET], block[CLAIMCLR] = 3, 1
        assert block[CLAIMCLR] == 2
    assert not hw.bench.violations()
    hw.funnel[LAR], hw.funnel[0] = 0, 0xff
    assert hw.funnel[0] == 1 << 3
    assert "funnel: write-while-locked" in hw.bench.violations()


@pytest.mark.parametrize("name, offset, value, passes", [
    ("funnel", 0, 0xf7, False), ("funnel", 0, 0x08, True),
    ("split", 0, 0x04, False), ("split", 0, 0xfb, True),
    ("etf", CTL, 0, False), ("stm", 0xe00, 2, False),
    ("ctcu", 0xfc, 1 << 4, False), ("ctcu", 0xfc, 1 << 5, True)])
def test_what_a_link_lets_through(start, name, offset, value, passes):
    hw = start()
    getattr(hw, name)[offset] = value
    run_etr(hw)
    send(hw)
    assert list(etr_trace(hw)) == ([ID] if passes else [])


def test_a_flush_adds_nothing_wherever_in_a_frame_it_comes(start):
    hw, traces = start(), []
    send(hw)
    for writes in range(1, 16):
        hw.etr[FFCR] = 0
        run_etr(hw)
        send(hw, writes)
        traces.append(etr_trace(hw)[ID])
        assert traces[-1].endswith(traces[0])


def test_an_etf_keeps_its_newest_trace(start):
    hw = start()
    hw.etf[CTL], hw.etf[MODE], hw.etf[CTL] = 0, 0, 1
    send(hw, 100)
    assert hw.etf[STS] & (FULL | READY) == FULL
    hw.etf[FFCR] = STOP
    assert hw.etf[STS] & READY and hw.etf[RRP] == hw.etf[RWP]
    words = [hw.etf[RRD] for _ in range(129)]
    assert words.pop() == 0xffffffff
    assert b"\x11" * 7 in deformat(struct.pack("<128I", *words))[ID]


def test_an_etf_goes_on_from_its_write_pointer(start):
    hw = start()
    hw.etf[CTL], hw.etf[MODE], hw.etf[RWP], hw.etf[CTL] = 0, 0, 496, 1
    send(hw, 3)
    hw.etf[FFCR] = STOP
    end = hw.etf[RWP]
    assert hw.etf[STS] & FULL and hw.etf[RRP] == 496 and 0 < end < 128
    hw.etf[CTL], hw.etf[CTL] = 0, 1
    assert (hw.etf[RRP], hw.etf[RWP], hw.etf[STS] & FULL) == (end, end, 0)
    hw.etf[CTL], hw.etf[MODE], hw.etf[CTL] = 0, 2, 1
    assert hw.etf[RWP] == 0 and not hw.bench.violations()


def test_an_etfs_read_pointer_moves_only_when_disabled(start):
    hw = start()
    hw.etf[CTL], hw.etf[MODE], hw.etf[RRP], hw.etf[CTL] = 0, 0, 0, 1
    assert not hw.bench.violations()
    hw.etf[FFCR], hw.etf[RRP] = STOP, 0
    assert "etf: write-while-enabled" in hw.bench.violations()


def test_a_tmc_starts_only_from_disabled(start):
    hw = start()
    run_etr(hw)
    hw.etr[FFCR], hw.etr[CTL] = STOP, 1
    assert hw.etr[STS] & READY
    hw.etr[CTL], hw.etr[CTL] = 0, 1
    assert not hw.etr[STS] & READY


@pytest.mark.parametrize("soc600, offset, allowed", [
    ("off", 0x880, True), ("on", 0x880, False), ("on", 0x1000, True)])
def test_where_an_etrs_buffer_may_start(start, soc600, offset, allowed):
    hw = start(more=f'&etr {{ qemu,soc600 = "{soc600}"; }};')
    run_etr(hw, address=BUFFER + offset)
    assert ("etr: bad-value" not in hw.bench.violations()) == allowed


def test_an_etb10(start):
    hw = start()
    hw.etb10[CTL] = 1
    send(hw, 3)
    hw.etb10[FFCR], hw.etb10[CTL] = STOP, 0
    words = [hw.etb10[RRD] for _ in range(hw.etb10[RWP])]
    data = deformat(struct.pack(f"<{len(words)}I", *words))[ID]
    assert data.count(b"\x11" * 7) == 3


def test_a_flat_etr_stays_in_its_buffer(start):
    hw = start()
    run_etr(hw, 256)
    send(hw, 50)
    assert hw.etr[STS] & FULL and hw.etr[RRP] == hw.etr[RWP]
    assert hw.bench.memory(BUFFER + 256, 64) == bytes(64)
    hw.etr[DBA] = RAM
    assert hw.etr[DBA] == BUFFER
    assert "etr: write-while-enabled" in hw.bench.violations()


@pytest.mark.parametrize("by", ["table", "catu"])
def test_an_etr_scatters(start, by):
    hw = start()
    pages = [BUFFER + 0x3000, BUFFER + 0x1000]
    if by == "table":
        for at, page, kind in [(TABLE, pages[0], 2), (TABLE + 4, RAM, 3),
                               (RAM, pages[1], 1)]:
            hw.bench.ask(f"writel {at} {page >> 12 << 4 | kind}")
        hw.etr[AXICTL] = 0x80
        run_etr(hw, 8192, TABLE)
    else:
        for n, page in enumerate(pages):
            hw.bench.ask(f"writeq {TABLE + 8 * n} {page | 1}")
        hw.catu[0x20], hw.catu[0x28], hw.catu[4] = TABLE, 1 << 20, 1
        hw.catu[0] = 1
        run_etr(hw, 8192, 1 << 20)
    send(hw, 400)
    assert not hw.etr[STS] & (FULL | MEMERR)
    assert [any(hw.bench.memory(BUFFER + 0x1000 * n, 16))
            for n in range(4)] == [False, True, False, True]


def test_an_etr_with_no_memory(start):
    hw = start()
    run_etr(hw, address=0xf0000000)
    send(hw, 3)
    assert hw.etr[STS] & MEMERR


def test_a_tpdm_gets_its_aggregators_id(start):
    hw = start()
    run_etr(hw)
    hw.funnel[0], hw.tnoc[8], hw.tpda[0], hw.tpda[0xc] = 1 << 4, 1, 9 << 6, 1
    hw.tpdm[0x780] = 1
    assert etr_trace(hw) == {9: b"TPDM test pattern\0"}


def test_an_etm_is_programmed_only_when_idle(start):
    hw = start()
    hw.etm0[0x300], hw.etm0[0x40] = 0, 0x10
    assert (hw.etm0[0xc], hw.etm0[0x1ec] & 0xfff) == (3, 4)
    hw.etm0[4], hw.etm0[0x40] = 1, 0x12
    assert (hw.etm0[0xc], hw.etm0[0x40]) == (0, 0x10)
    assert "etm0: write-while-enabled" in hw.bench.violations()


def test_a_tpiu_stops_and_a_cti_has_channels(start):
    hw = start()
    hw.tpiu[FFCR] = STOP
    assert (hw.tpiu[FFCR], hw.tpiu[0x300]) == (0x1000, 2)
    assert hw.cti[0xfc8] == 4 << 16 | 8 << 8


def test_faults_from_the_start(start):
    hw = start("etr:not-ready=1 etf:flush-hang=1 etm0:ccitmin=256 "
               "etm0:never-idle=1 funnel:claim=1 tpiu:dead=1")
    hw.etf[FFCR], hw.etm0[0x300] = STOP, 0
    assert not hw.etr[STS] & READY and hw.etf[FFCR] == STOP
    assert (hw.etm0[0xc], hw.etm0[0x1ec] & 0xfff) == (0, 256)
    assert hw.funnel[CLAIMCLR] == 1
    assert "tpiu: dead" in hw.bench.violations()


@pytest.mark.parametrize("change, stops", [
    ({}, True), ({"gate": 0xb}, False), ({"pulse": 2}, False),
    ({"sender": 0}, False), ({"receiver": 0}, False), ({"ffcr": 0x1000}, False),
    ({"ffcr": 0x10}, False)])
def test_a_trigger_from_another_cti_stops_an_etr(start, change, stops):
    hw = start(more="""AMBA(other, "arm,coresight-cti")
        &cti { trig-conns@0 { arm,cs-dev-assoc = <&etr>;
            arm,trig-out-sigs = <1 5>; arm,trig-out-types = <16 15>; }; };""")
    other = hw.bench.block(len(PARTS))
    how = SimpleNamespace(**{"gate": 4, "pulse": 4, "sender": 1, "receiver": 1,
                             "ffcr": 0x1010, **change})
    hw.etr[FFCR], hw.cti[0], hw.cti[0xa0 + 4 * 5] = how.ffcr, how.receiver, 4
    run_etr(hw)
    other[0], other[0x140], other[0x1c] = how.sender, how.gate, how.pulse
    assert bool(hw.etr[STS] & READY) == stops


@pytest.mark.parametrize("seed", range(3))
def test_random_writes_do_no_harm(start, seed):
    hw, dice = start(), random.Random(seed)
    offsets = [*range(0, 0x44, 4), AXICTL, DBA, DBA + 4, FFCR, 0x300, 0x780]
    values = [0, 1, 1, 2, 0x80, STOP, BUFFER, TABLE, qtest.REGISTERS, STIMULUS,
              0xffffffff]
    for _ in range(20000):
        block = getattr(hw, dice.choice(list(PARTS)))
        offset = dice.choice([*offsets, dice.randrange(0, 0x1000, 4)])
        block[offset] = dice.choice([*values, dice.getrandbits(32)])
        block[LAR] = KEY
        block[dice.choice(offsets)]
        if not dice.randrange(4):
            hw.funnel[0], hw.etf[MODE], hw.etf[CTL], hw.stm[0xe00] = 8, 2, 1, 1
            send(hw)
    assert hw.etr[0xfe0] == 0x61
