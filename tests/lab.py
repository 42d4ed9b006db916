# SPDX-License-Identifier: GPL-2.0
"""A running guest, with the host's perf to read what it records."""

import functools
import json
import os
import random
import re
import shlex
import subprocess
from collections import defaultdict
from contextlib import contextmanager
from types import SimpleNamespace

from harness import cache
from harness.building import perf, programs
from harness.fetching import rootfs, sources

BASE = sources.choose_base(os.environ.get("BASE"))
HARSH = os.environ.get("HARSH") == "1"
BOTH_DECODERS = os.environ.get("BOTH_DECODERS") == "1"
# For a harsh machine. KPTI's trampoline is in no copy of the kernel's code, and
# the instruction log tells modules from the kernel by their addresses.
PLAIN_KERNEL = ("kpti=0", "nokaslr")
# Likewise. The driver core cannot search a very long or tangled graph.
NO_DEVLINK = ("fw_devlink=off",)
# Likewise, for tests of what needs times as exact as the kernel's own
KERNELS_CLOCK = ("etm*:clock-lead=0",)
DEVICES = "/sys/bus/coresight/devices"
SINK_IDS = "/sys/bus/event_source/devices/cs_etm/sinks"


def order(seed, length, steps="aabbccsf"):
    """An irregular order of calls for call-order."""
    return "".join(random.Random(seed).choices(steps, k=length))


def tour(cpus, length=5):
    """An order that visits each CPU"""
    return "".join(f"{cpu}{order(f'{n}{cpu}', length)}"
                   for n, cpu in enumerate(cpus))


def steps(order):
    return re.sub(r"\d", "", order)


def as_user(script):
    """A command that runs the script as an ordinary user, who may lock 8 MiB.

    That user cannot write to the shared folder, but can to /tmp.
    """
    return (f"prlimit --memlock={8 << 20} setpriv --reuid=65534 --regid=65534 "
            f"--clear-groups bash -ec {shlex.quote(script)}")


@functools.cache
def guest_files():
    """Where this machine's perf finds the guest's programs"""
    links = {"opt/tests": programs.workloads(),
             **{name: rootfs.guest() / name for name in ("bin", "lib", "usr")}}

    def build(out):
        (out / "opt").mkdir()
        for name, target in links.items():
            (out / name).symlink_to(target)

    return cache.product("symfs", links, build)


def in_guest(product):
    return f"/cache/{product.relative_to(cache.folder('products'))}"


@functools.cache
def our_perf():
    return perf.build(BASE, stock=False, native=True) / "bin/perf"


@functools.cache
def opencsd_perf():
    """Ours, but for the quick decoder"""
    return perf.build(BASE, stock=False, native=True,
                      without="perf-speed") / "bin/perf"


def read(command, *words, cwd, stock=False, check=True, symfs=True,
         **options):
    """Run this machine's perf on what the guest recorded.

    Without symfs, it finds programs in the folder's build ID cache.
    """
    def run(binary):
        return subprocess.run(
            [binary, command, *words], cwd=cwd, env={"HOME": str(cwd)},
            text=True, errors="replace", capture_output=True,
            **{"stdin": subprocess.DEVNULL, **options})

    decodes = command in ("script", "report")
    if symfs and decodes:
        words = ("--symfs", guest_files(), *words)
    result = run(perf.build(BASE, True, native=True) / "bin/perf" if stock
                 else our_perf())
    assert not (check and result.returncode), result.stderr
    if BOTH_DECODERS and decodes and not stock and "stdin" not in options:
        same = run(opencsd_perf()).stdout == result.stdout
        assert same, f"OpenCSD alone says otherwise: perf {command} {words}"
    return result


def parse_header(dump):
    def table(pattern):
        return {int(key): dict(re.findall(r"(\w+)=(\S+)", rest))
                for key, rest in re.findall(pattern + ": (.*)", dump)}

    return SimpleNamespace(cpus=table(r"CPU (\d+) sink"), text=dump,
                           hw_ids=table(r"CPU (\d+) HW_ID"),
                           sinks=table(r"\tSink (\d+)"))


def arrivals(script):
    """Each branch to a user address: (first field, symbol and offset)

    An exception can come before the instruction there. The return is left out.
    """
    last = {}
    for thread, address, symbol in re.findall(
            r"(?m)^ *(\S+) .*=> +([1-9a-f]\w{0,14}) (\S+)$", script):
        if last.get(thread) != address:
            yield thread, symbol
        last[thread] = address


def parse_calls(script):
    calls = defaultdict(str)
    for tid, symbol in arrivals(script):
        if step := re.fullmatch(r"step_(\w)\+0x0", symbol):
            calls[tid] += step[1]
    return list(calls.values())


def deformat(data):
    """{trace ID: bytes} from frames, as the CoreSight architecture has it"""
    streams, now = defaultdict(bytearray), 0
    for at in range(0, len(data) - 15, 16):
        frame = data[at:at + 16]
        if frame == b"\xff\xff\xff\x7f" * 4:
            continue
        for n in range(0, 16, 2):
            flag, old = frame[15] >> n // 2 & 1, now
            if frame[n] & 1:
                now = frame[n] >> 1
            else:
                streams[now].append(frame[n] | flag)
            if n < 14:
                streams[old if flag else now].append(frame[n + 1])
    return {id: bytes(stream) for id, stream in streams.items() if id}


def known_as(device):
    """All the TRBEs have one node."""
    return device["name" if device["node"] in (None, "trbe") else "node"]


class Lab:
    def __init__(self, guest):
        self.guest = guest
        self.share = guest.share

    def run(self, script, **options):
        return self.guest.run(f"export D={DEVICES}\n{script}", **options)

    def out(self, script):
        return self.run(script).stdout.strip()

    def record(self, arguments, check=True, perf="perf"):
        return self.run(f"{perf} record -N {arguments}", check=check)

    def series_perf(self):
        """Our perf's path in the guest, even in a stock one"""
        return in_guest(perf.build(BASE, stock=False) / "bin/perf")

    def load(self, name):
        """One of the kernel modules in tests/module/"""
        module = programs.test_module(BASE, self.guest.machine.debug, name)
        self.run(f"insmod {in_guest(module)}")

    def watch_dma(self):
        """From now on, an ETR's write to a page that the kernel has not mapped
        for trace is a violation. No buffer may exist yet."""
        self.load("dma-watch")
        self.run("model '*:mapped-pages='"
                 "$(</sys/module/dma_watch/parameters/table)")

    def refusal(self, arguments):
        """What perf record says as it fails"""
        result = self.record(arguments, check=False)
        assert result.returncode, result.stderr
        return result.stderr

    @contextmanager
    def recording(self, arguments, file="held.data"):
        """Keep a recording going."""
        name = f"/tmp/{file}"
        held = SimpleNamespace(pid=int(self.out(f"""
            rm -f {name}.*; mkfifo {name}.stop
            perf record -N -o {file} {arguments} -- sh -c \\
                ': >{name}.up; read x <{name}.stop' >{name}.said 2>&1 &
            await "[ -e {name}.up ] || ! kill -0 $!"
            [ -e {name}.up ] || {{ cat {name}.said; exit 1; }}
            echo $!""")))
        try:
            yield held
        finally:
            self.run(f"echo >{name}.stop; await '! kill -0 {held.pid}'")

    @contextmanager
    def tracing(self, *sources, sink=None):
        """Trace from sysfs, into an activated sink if one is given."""
        files = [f"{sink}/enable_sink"] if sink else []
        files += [f"{source}/enable_source" for source in sources]
        self.run("\n".join(f"echo 1 >$D/{file}" for file in files))
        try:
            yield
        finally:
            self.run("\n".join(f"echo 0 >$D/{file}" for file in files[::-1]))

    def show(self, *files):
        """Some sysfs files, each of one line"""
        return self.run(f"cd $D; cat {' '.join(files)}").stdout.splitlines()

    def trace_ids(self, sink):
        """The sources that a sink has trace from, after a sysfs session"""
        self.run(f"cat /dev/{sink} >trace.bin")
        return set(deformat((self.share / "trace.bin").read_bytes()))

    def perf(self, *words, **options):
        return read(*words, cwd=self.share, **options)

    def header(self, file="perf.data"):
        return parse_header(self.perf("report", "-D", "-i", file).stdout)

    def branches(self, file="perf.data", **options):
        return self.perf("script", "-i", file, "--itrace=b", "-F",
                         "tid,cpu,flags,ip,sym,symoff,addr", **options).stdout

    def calls(self, file="perf.data", **options):
        """The steps that each thread of call-order is seen to take"""
        return parse_calls(self.branches(file, **options))

    def graph(self):
        """Under ACPI, the models put a node's name in its _STR."""
        graph = json.loads(self.out("lscoresight --json"))
        if self.guest.machine.acpi:
            for sink in graph["sinks"]:
                sink["node"], = self.show(
                    f"{sink['name']}/../firmware_node/description")
        return graph

    def devices(self, *kinds):
        """What lscoresight knows, by firmware's name for each device"""
        graph = self.graph()
        return {known_as(device): device
                for kind in kinds or ("sources", "sinks", "links", "helpers")
                for device in graph[kind]}

    def name(self, node):
        return self.devices()[node]["name"]

    def sink_id(self, node):
        return int(self.out(f"cat {SINK_IDS}/{self.name(node)}"), 16)

    def sinks_used(self, file="perf.data"):
        """Each CPU's sink, by its node, as the kernel's HW_ID records say"""
        ids = dict(line.split(":")[::-1] for line in self.out(
            f"cd {SINK_IDS}; grep -H . *").splitlines())
        nodes = {sink["name"]: node
                 for node, sink in self.devices("sinks").items()}
        names = {int(id, 16): name for id, name in ids.items()}
        return {cpu: nodes[names[int(hw_id["id"], 16)]]
                for cpu, hw_id in self.header(file).hw_ids.items()}

    def choices(self):
        """Each CPU's default sink, by its node, and the reason"""
        graph = self.graph()
        nodes = {sink["name"]: known_as(sink) for sink in graph["sinks"]}
        return {each["cpu"]: (nodes.get(each["default_sink"]), each["reason"])
                for each in graph["sources"] if each["cpu"] is not None}

    def model(self, request):
        """Set a fault or read a counter: {node: value}"""
        lines = self.out(f"model '{request}'").splitlines()
        return {node: int(value) for node, value in map(str.split, lines)}

    def count(self, request):
        return sum(self.model(request).values())

    def dmesg(self):
        """What the kernel has logged since this was last called"""
        # A busy host causes this line.
        return self.out("dmesg --read-clear | sed '/hrtimer: interrupt took/d'")
