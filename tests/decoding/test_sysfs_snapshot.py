# SPDX-License-Identifier: GPL-2.0
"""lscoresight --snapshot, decoded by OpenCSD's own trc_pkt_lister."""

import re
import shlex
import shutil
import subprocess
from array import array
from collections import defaultdict

import pytest

import exact
import snapshots
import sysfs_copy
from harness.running import guest
from lab import PLAIN_KERNEL, as_user

RETURN_STACK, STARTED = 1 << 12, 1 << 27
RANGE = re.compile(r"ID:(\w+);.*INSTR_RANGE\(exec range=0x(\w+):\[0x(\w+)\]")
LINKED_AT = 0xffff800080010000


def work(cpu, rounds=3, stop=True):
    """One thread starts its CPU's ETM, makes system calls, and stops it.

    It rehearses first, so that it does not sleep for a page while traced.
    """
    return f"taskset -c {cpu} chrt -f 1 bash -ec " + shlex.quote(f"""
        switch=$(echo $D/et[me]{cpu}/enable_source)
        run() {{
            echo $1 >$switch
            for ((n = 0; n < $2; n++)); do read </proc/uptime; done
            echo $3 >$switch
        }}
        run 0 1 0; run 1 {rounds} {int(not stop)}""")


def snapshot(lab, options="", check=True):
    shutil.rmtree(lab.share / "snap", ignore_errors=True)
    return lab.run(f"lscoresight --snapshot snap {options}", check=check)


def listings(folder, printed):
    """Run the commands that lscoresight printed: {sink: output}"""
    found = {}
    for line in re.findall(r"trc_pkt_lister .*", printed):
        words = shlex.split(line)
        subprocess.run(words, cwd=folder, check=True, timeout=120)
        out = (folder / words[-1]).read_text()
        bad = re.search(r"(?i)OCSD_ERR|Error|Warn|Fail|BAD_", out)
        assert not bad, out[max(bad.start() - 2000, 0):bad.end() + 500]
        found[words[words.index("-src_name") + 1]] = out
    return found


def decode(lab, result):
    return listings(lab.share, result.stdout)


def instructions(listing):
    """{trace ID: addresses}"""
    found = defaultdict(lambda: array("Q"))
    for id, start, end in RANGE.findall(listing):
        found[int(id, 16)].extend(range(int(start, 16), int(end, 16), 4))
    return dict(found)


def symbols(lab):
    lines = (lab.share / "snap/kallsyms").read_text().splitlines()
    return {" ".join(words[2:]): int(words[0], 16)
            for words in map(str.split, lines)}


def calls(lab, addresses, function="uptime_proc_show"):
    """How often it was entered"""
    return addresses.count(symbols(lab)[function])


@pytest.fixture(scope="module")
def lab(boot):
    """With icount, a busy host does not fill the sink with timer ticks."""
    with boot("juno", icount=True, append=PLAIN_KERNEL) as lab:
        yield lab


@pytest.fixture
def kaslr(monkeypatch):
    """KASLR without KPTI, whose trampoline no snapshot can have"""
    plain = guest.command
    monkeypatch.setattr(guest, "command", lambda *arguments: [
        word.replace(" nokaslr", "").replace("kpti=1", "kpti=0")
        for word in plain(*arguments)])


def logged(lab, script):
    """The kernel's instructions, in the one thread that runs the script"""
    for path in lab.logs.iterdir():
        path.unlink()
    lab.run(f"logged {script}; logged")
    ran = max((exact.Thread(path, kernel=True).ran
               for path in lab.logs.iterdir()), key=len)
    return array("Q", (each for each in ran if each >= exact.KERNEL))


def assert_ran(ran, seen):
    """The trace is one piece of the log, but for instructions that faulted."""
    i, j = exact.find(ran, seen[:200]), 0
    while True:
        length = exact.same_length(ran, i, seen, j)
        i, j = i + length, j + length
        if j == len(seen):
            return
        assert ran[i] == ran[i - 1] or (
            ran[i + 1] == seen[j] and not seen[j] % 0x80), (
            f"at {j}/{len(seen)}, ran {ran[i]:x} but saw {seen[j]:x}")
        i += 1


def assert_has_no_data(lab):
    cpu = snapshots.ini(lab.share / "snap/cpu1.ini")
    saved = [range(start, start + int(cpu[name]["length"], 0))
             for name in cpu if name.startswith("dump")
             for start in [int(cpu[name]["address"], 0)]]
    data = lab.out(r"""cd /sys/module
        cat coresight*/sections/.{data,bss,rodata} 2>&- || :""").split()
    assert len(data) > 10
    assert not [address for address in data
                if any(int(address, 16) in each for each in saved)]


def test_it_decodes_to_the_code_that_ran(boot, kaslr):
    with exact.logging(boot, icount=True) as lab:
        ran = logged(lab, work(1))
        result = snapshot(lab)
        assert "Reading empties a sink" in result.stdout and not result.stderr
        files = [lab.share / "snap", *(lab.share / "snap").iterdir()]
        assert {path.stat().st_mode & 0o77 for path in files} == {0}

        (sink, listing), = decode(lab, result).items()
        (id, seen), = instructions(listing).items()
        assert (sink, id) == ("tmc_etr0", 0x12)
        assert_ran(ran, seen)
        print(len(seen), "instructions")

        assert symbols(lab)["_stext"] != LINKED_AT
        assert calls(lab, seen) == 3
        assert calls(lab, seen, "coresight_disable_sysfs [coresight]") == 1
        # All that the decoder lacked was user code.
        lacked = re.findall(r"ADDR_NACC\( ?0x(\w+)", listing)
        assert lacked and max(int(each, 16) for each in lacked) < exact.KERNEL
        assert_has_no_data(lab)


def test_no_trace(lab):
    """The first snapshot takes it all."""
    lab.run(work(1))
    assert "It has no code" in snapshot(lab, "--no-kernel").stdout
    again = snapshot(lab, "--no-kernel", check=False)
    assert again.returncode == 1 and "no sink holds trace" in again.stderr
    assert not (lab.share / "snap").exists()


def test_settings_that_the_etm_has_lost(lab):
    """An offline CPU's TRCCONFIGR cannot be read."""
    lab.run(f"""echo {RETURN_STACK | STARTED:x} >$D/etm2/mode
        echo 1 >$D/etm2/ns_exlevel_vinst; {work(2)}
        echo 0 >/sys/devices/system/cpu/cpu2/online""")
    result = snapshot(lab)
    lab.run(f"""echo 1 >/sys/devices/system/cpu/cpu2/online
        echo {STARTED:x} >$D/etm2/mode; echo 0 >$D/etm2/ns_exlevel_vinst""")
    listing = decode(lab, result)["tmc_etr0"]
    assert calls(lab, instructions(listing)[0x14]) == 3
    assert "ADDR_NACC" not in listing


def test_several_sources_and_sinks(lab):
    """CPU 0 is in both sinks, the ETF has wrapped, and CPU 3 is still on."""
    lab.run(f"""echo 1 >$D/tmc_etf0/enable_sink; {work(0, 20)}
        echo 0 >$D/tmc_etf0/enable_sink
        echo {4 << 20:#x} >$D/tmc_etr0/buffer_size
        {work(3, 5, stop=False)}; {work(0, 2)}""")
    result = snapshot(lab)
    lab.run(f"echo {1 << 20:#x} >$D/tmc_etr0/buffer_size")
    assert "stopped etm3\n" in result.stderr
    assert set(lab.out("cat $D/*/enable_source").split()) == {"0"}
    assert re.search("tmc_etf0: .* etm0; older trace was overwritten\n.*\n"
                     "tmc_etr0: .* etm0, etm3\n", result.stdout)
    found = {(sink, id): calls(lab, seen)
             for sink, listing in decode(lab, result).items()
             for id, seen in instructions(listing).items()}
    assert found.pop(("tmc_etf0", 0x10)) < 20
    assert found == {("tmc_etr0", 0x10): 2, ("tmc_etr0", 0x16): 5}


def small_disk(size):
    return f"mount -t tmpfs -o size={size} none /tmp/disk"


REFUSALS = [
    # Before, the command, after, and the cause
    ("mkdir /tmp/disk/snap", "{}", "rmdir /tmp/disk/snap", "snap exists"),
    ("ln -s x /tmp/disk/snap", "{}", "rm /tmp/disk/snap", "snap exists"),
    ("rmdir /tmp/disk", "{}", "mkdir /tmp/disk", "No such file"),
    ("mount -t tmpfs -o ro none /tmp/disk", "{}", "umount /tmp/disk",
     "cannot create /tmp/disk/snap: Read-only"),
    (":", as_user("{}"), ":", "/dev/tmc_etf0: Permission denied"),
    (small_disk("512k"), "{}", "umount /tmp/disk",
     "no room for 1M in /tmp/disk/snap: No space"),
    (small_disk("2m"), "{}", "umount /tmp/disk", ".bin: No space"),
    (":", "prlimit --fsize=100000 {}", ":", "File too large"),
    (":", "setpriv --bounding-set=-sys_rawio {}", ":",
     "/proc/kcore: Operation not permitted; --no-kernel"),
    ("echo 2 >/proc/sys/kernel/kptr_restrict", "{}",
     "echo 0 >/proc/sys/kernel/kptr_restrict", "kptr_restrict"),
]


def test_a_failure_loses_no_trace(lab):
    lab.run(f"mkdir -p /tmp/disk; {work(1)}")
    for before, command, after, cause in REFUSALS:
        command = command.format("lscoresight --snapshot /tmp/disk/snap")
        result = lab.run(f"""{before}; {command}; echo $?
            find /tmp/disk -type f; {after}; ls /tmp/disk""", check=False)
        assert result.stdout == "1\n", (command, result.stderr)
        assert cause in result.stderr and "no sink was read" in result.stderr
    listing = decode(lab, snapshot(lab))["tmc_etr0"]
    assert calls(lab, instructions(listing)[0x12]) == 3


def test_a_folder_that_exists_stops_nothing(lab):
    with lab.tracing("etm1"):
        assert lab.run("lscoresight --snapshot /tmp", check=False).returncode
        assert lab.show("etm1/enable_source") == ["1"]
    lab.run("cat /dev/tmc_etr0 >/dev/null")


def test_trace_that_does_not_fit_after_all(lab):
    """buffer_size no longer says how much the ETR holds."""
    result = lab.run(f"""mkdir -p /tmp/disk; {small_disk("256k")}
        {work(1, 60)}; echo 0x1000 >$D/tmc_etr0/buffer_size
        lscoresight --no-kernel --snapshot /tmp/disk/snap; echo status $?
        echo {1 << 20:#x} >$D/tmc_etr0/buffer_size""", check=False)
    assert "status 1" in result.stdout
    size = re.search(r"tmc_etr0: (\d+) bytes", result.stdout)[1]
    file = re.search(r"safe in (\S+):", result.stderr)[1]
    assert lab.out(f"stat -c '%s %a' {file}; rm {file}; umount /tmp/disk"
                   ) == f"{size} 600"


def test_a_recording_is_left_alone(lab):
    with lab.recording("-e cs_etm//u -C 1"):
        result = snapshot(lab, "--no-kernel", check=False)
        assert lab.show("etm1/active_sink") == ["tmc_etr0"]
    assert result.returncode and "perf is using it" in result.stderr


def test_an_stm(lab):
    """It is not stopped, as taking a snapshot makes it say nothing."""
    result = lab.run(r"""modprobe stm_p_basic; rm -rf snap
        mkdir -p /sys/kernel/config/stp-policy/stm0:p_basic.test/default
        echo 1 >$D/stm0/enable_source; exec 3>/dev/stm0
        printf '\x11\x22\x33\x44\x55\x66\x77\x88' >&3
        lscoresight --snapshot snap --no-kernel
        grep -q 1 $D/stm0/enable_source; exec 3>&-
        echo 0 >$D/stm0/enable_source; cat /dev/tmc_etr0 >/dev/null""")
    assert "0x8877665544332211" in decode(lab, result)["tmc_etr0"]


def test_a_real_junos_trace(tmp_path):
    """Put OpenCSD's own snapshot in a made-up sysfs, and take it out again."""
    name = "juno_r1_1"
    root, home = sysfs_copy.write(tmp_path), snapshots.folder(name)
    for cpu, etm in enumerate(snapshots.devices(name, "ETM4")):
        values = {key.split("(")[0]: text for key, text in etm["regs"].items()}
        sysfs_copy.device(root, f"etm{cpu}", "source", files={
            "cpu": cpu, "mgmt/trcconfig": values["trcconfigr"],
            "mgmt/trctraceid": values["trctraceidr"],
            **{f"trcidr/{key}": text for key, text in values.items()}})
    shutil.copy(home / "cstrace.bin", root / "dev/tmc_etr0")
    (_, address, code), = snapshots.memory(name)
    sysfs_copy.write_kernel(root, address, code,
                            [(0, "T _stext"), (len(code), "T _etext")])

    result = sysfs_copy.lscoresight(root, "--snapshot", root / "it's here")
    ours = listings(root, result.stdout)["tmc_etr0"]
    theirs = listings(root, f"trc_pkt_lister -ss_dir {home} -src_name ETB_0 "
                      "-decode_only -logfilename theirs")["ETB_0"]
    assert instructions(ours) == instructions(theirs)
    assert sum(map(len, instructions(ours).values())) > 10000


@pytest.mark.slow
@pytest.mark.parametrize("board, cpus, options", [
    ("sinks", range(7), {}),
    ("sinks", range(7), {"stock": True}),
    ("mixed-trbe", range(2), {"vhe": True}),
    ("two-socket-120", [100], {}),
], ids=["sinks", "stock", "ete", "120-cpus"])
def test_other_hardware(boot, board, cpus, options):
    with boot(board, icount=True, **options) as lab:
        if options.get("stock"):
            lab.run("echo 1 | tee $D/*/enable_sink")
        for cpu in cpus:
            lab.run(work(cpu, 1, stop=False))
        found = [seen for listing in decode(lab, snapshot(lab)).values()
                 for seen in instructions(listing).values()]
        assert len(found) == len(cpus) and min(map(len, found)) > 1000
        # It has not used up the trace IDs.
        lab.run(work(cpus[-1] - 1, 1))


@pytest.mark.slow
def test_a_sink_that_firmware_started(boot):
    with boot("db410c", faults=["etr@826000:running=1"]) as lab:
        result = snapshot(lab, "--no-kernel", check=False)
        assert "tmc_etr0 alone: firmware" in result.stderr
        assert lab.show("tmc_etr0/mgmt/ctl") == ["0x1"]
