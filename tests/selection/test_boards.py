# SPDX-License-Identifier: GPL-2.0
"""Real boards as they are written, users' own, and each kind of device."""

import csv
import re
import subprocess

import pytest

from harness import TOP, Failure
from harness.running import board
from lab import BASE, NO_DEVLINK, deformat, order, steps, tour

with (TOP / "tests/data/boards.tsv").open() as file:
    BOARDS = {row["board"].split("/")[-1][:-4]: row
              for row in csv.DictReader(file, delimiter="\t")}

# 6.12 lacks their graphs, but for MSM8998's, whose ETMs it never probes, and
# SP9863A's, in which it misspells an ETF's in-ports.
NEW = ("lemans-evk", "msm8998-mtp", "qcs615-ride", "r8a73a4-ape6evm",
       "r8a7740-armadillo800eva", "sm8450-hdk", "sm8650-ayaneo-pocket-s2",
       "sp9863a-1h10", "stm32mp135f-dk", "stm32mp157c-dk2")
QUICK = ("lemans-evk", "msm8998-mtp", "r8a7740-armadillo800eva", "sm8150-hdk")
BOTH = [pytest.param(True, id="stock", marks=pytest.mark.slow),
        pytest.param(False, id="series")]


def pairs(column):
    return dict(re.findall(r"(\S+)=(\S+)", column))


def wired_nodes(name):
    """The enabled nodes that have trace ports, read with dtc"""
    source = subprocess.check_output(
        ["dtc", "-q", "-I", "dtb", board.load(name, BASE).dtb], text=True)
    stack, disabled, wired = [], set(), set()
    for line in map(str.strip, source.splitlines()):
        if line.endswith("{"):
            if line in ("in-ports {", "out-ports {"):
                wired.add(tuple(stack))
            stack.append(line.split()[-2])
        elif line == "};":
            stack.pop()
        elif re.match('status = "(?!ok)', line):
            disabled.add(tuple(stack))
    return {path[-1] for path in wired
            if not any(path[:len(off)] == off for off in disabled)}


def marked(name):
    marks = [] if name in QUICK else [pytest.mark.slow]
    if name in NEW:
        marks.append(pytest.mark.on("7.3"))
    return pytest.param(name, marks=marks)


@pytest.mark.parametrize("name", map(marked, BOARDS))
def test_a_real_board(boot, name):
    row = BOARDS[name]
    sinks = {int(cpu[3:]): sink for cpu, sink in
             pairs(row["default sinks"]).items() if sink != "-"}
    with boot(row["board"]) as lab:
        devices = lab.devices()
        assert set() < wired_nodes(row["board"]) <= devices.keys()
        for node, kind in pairs(row["tmc types"]).items():
            assert devices[node]["name"].startswith(f"tmc_{kind}")
        assert {cpu: sink for cpu, (sink, _) in lab.choices().items()
                if sink} == sinks

        visits = tour(sinks)
        if not sinks:
            assert "cs_etm: cannot trace" in lab.refusal("-e cs_etm// true")
            return
        lab.record(f"-e cs_etm//u --per-thread call-order {visits}")
        assert lab.calls() == [steps(visits)]
        assert lab.sinks_used() == sinks
        assert {node for node, count in lab.model("*:bytes").items() if count
                and node not in lab.devices("sources")} - {
            node for node in devices if "tpiu" in node} == set(sinks.values())


@pytest.mark.parametrize("stock", BOTH)
def test_each_kind_of_sink(boot, stock):
    with boot("sinks", stock=stock) as lab:
        for cpu, node in enumerate(["etr_flat", "etr_sg", "etr_catu", "etf",
                                    "etb", "etb10", "etr_soc600"]):
            calls = order(node, 50)
            lab.record(f"-e cs_etm//u -C {cpu} -m ,8M taskset -c {cpu} "
                       f"call-order {calls}")
            assert lab.calls() == [calls], node
            assert lab.sinks_used() == {cpu: node}
        assert lab.count("catu:accesses") > 20


@pytest.mark.parametrize("stock", BOTH)
def test_a_trbe_goes_on_after_its_interrupt(boot, stock):
    calls = order("trbe", 20000, "abc")
    with boot("trbe", stock=stock) as lab:
        lab.record(f"-e cs_etm//u -C 1 taskset -c 1 call-order {calls}")
        assert lab.calls() == [calls]
        lab.record("-e cs_etm//u --per-thread -m ,64K busy 200000")
        counts = lab.out("grep trbe /proc/interrupts").split()[1:3]
        assert sum(map(int, counts)) > 1
        assert "busy_shift" in lab.branches()
        assert lab.count("etr:bytes") == 0


def test_acpi_gives_the_same_graph(boot):
    with boot("tie", acpi=True) as lab:
        assert lab.out("ls /sys/firmware/acpi/tables/DSDT")
        assert lab.choices() == {0: ("etr_private", "least-shared"),
                                 1: ("etr_shared", "only")}
        visits = tour([0, 1])
        lab.record(f"-e cs_etm//u --per-thread call-order {visits}")
        assert lab.calls() == [steps(visits)]
        assert lab.sinks_used() == {0: "etr_private", 1: "etr_shared"}


def test_stm_data_reaches_the_default_sink(boot):
    with boot("juno") as lab:
        lab.run("""modprobe stm_p_basic
            mkdir -p /sys/kernel/config/stp-policy/stm0:p_basic.test/default""")
        with lab.tracing("stm0"):
            assert lab.show("stm0/active_sink") == ["tmc_etr0"]
            lab.run(r"printf '\x11\x22\x33\x44\x55\x66\x77\x88' >/dev/stm0")
        lab.run("cat /dev/tmc_etr0 >trace.bin")
        stream, = deformat((lab.share / "trace.bin").read_bytes()).values()
    nibbles = "".join(f"{byte:02x}"[::-1] for byte in stream)
    assert "78877665544332211" in nibbles


@pytest.mark.parametrize("form", ["crlf", "dtb"])
def test_a_users_own_file(boot, tmp_path, form):
    path = tmp_path / f"my, own board.{'dtb' if form == 'dtb' else 'dts'}"
    path.write_bytes(
        board.load("tie", BASE).dtb.read_bytes() if form == "dtb" else
        (TOP / "boards/tie.dts").read_bytes().replace(b"\n", b"\r\n"))
    with boot(path) as lab:
        assert lab.choices()[0] == ("etr_private", "least-shared")


def test_what_is_not_modelled_is_named(boot, own_board):
    with boot(own_board("""ETM(0) PART(odd, compatible = "acme,coresight-odd";)
            AMBA(vague, "arm,coresight-tmc") WIRE(etm0, 0, odd, 0)""")) as lab:
        said = lab.guest.qemu_log.read_text()
    assert 'odd is left out: there is no model of "acme,coresight-odd"' in said
    assert "etm0: output 0 is left out" in said
    assert "vague: guessing that this TMC is an ETF" in said


def chain(length):
    """A board with this many trace devices in a row, in dtc's own words"""
    def end(side, n, label, peer):
        return (f"{side}-ports {{ port {{ {label}{n}: endpoint {{ "
                f"remote-endpoint = <&{peer}>; }}; }}; }};")

    funnels = "".join(
        f'f{n} {{ compatible = "arm,coresight-static-funnel"; '
        + end("in", n, "i", f"o{n - 1}" if n else "etm0_out0")
        + end("out", n, "o", f"i{n + 1}" if n < length - 3 else "etr_in0")
        + "};\n" for n in range(length - 2))
    return f"""ETM(0) ETR(etr) / {{ {funnels} }};
        END(etm0, out-ports, 0, etm0_out0, i0)
        END(etr, in-ports, 0, etr_in0, o{length - 3})"""


@pytest.mark.slow
def test_a_chain_of_2048_devices(boot, own_board):
    with boot(own_board(chain(2048)), append=NO_DEVLINK) as lab:
        lab.record("-e cs_etm//u --per-thread call-order abc")
        assert lab.calls() == ["abc"]


@pytest.mark.parametrize("text, cause", [
    (chain(3073), "more than 3072 trace devices"),
    ("ETM(0) / {" + "a {" * 40 + "};" * 41, "nested more than 32 deep"),
    ('ETM(0) TMC(tmc, "etx")', 'tmc-type is "etr", "etf" or "etb"'),
    ("ETM(0) &etm0 { qemu,colour = <1>; };", "takes no qemu,colour"),
    ("ETM(0) ETR(etr) PART(far) &etr { memory-region = <&far>; };",
     "memory-region has no reg"),
    ("ETM(0) ETR(etr) PART(big, reg = <0 0 0x30000000>;) "
     "&etr { memory-region = <&big>; };", "less than half"),
], ids=["size", "depth", "type", "property", "no-region", "large-region"])
def test_a_bad_board_is_refused(boot, own_board, text, cause):
    with pytest.raises(Failure, match=cause), boot(own_board(text)):
        pass


def test_a_truncated_dtb_is_refused(boot, tmp_path):
    path = tmp_path / "short.dtb"
    path.write_bytes(board.load("juno", BASE).dtb.read_bytes()[:5000])
    with pytest.raises(Failure, match="(?is)malformed.*truncated"), boot(path):
        pass
