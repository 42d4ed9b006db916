# SPDX-License-Identifier: GPL-2.0
"""A running guest, with the host's perf to read what it records."""

import json
import os
import random
import re
import subprocess
from collections import defaultdict
from types import SimpleNamespace

from harness import perf, sources

BASE = os.environ.get("BASE", sources.DEFAULT_BASE)
DEVICES = "/sys/bus/coresight/devices"
SINK_IDS = "/sys/bus/event_source/devices/cs_etm/sinks"


def order(seed, length, steps="aabbccsf"):
    """An irregular order of calls for call-order."""
    return "".join(random.Random(seed).choices(steps, k=length))


def read(*words, cwd, stock=False, check=True, **options):
    """Run this machine's perf in a folder that has the guest's build IDs."""
    binary = perf.build(BASE, stock, native=True) / "bin/perf"
    result = subprocess.run(
        [binary, *words], cwd=cwd, env={"HOME": str(cwd)}, text=True,
        errors="replace", capture_output=True,
        **{"stdin": subprocess.DEVNULL, **options})
    assert not (check and result.returncode), result.stderr
    return result


def parse_header(dump):
    def table(pattern):
        return {int(key): dict(re.findall(r"(\w+)=(\S+)", rest))
                for key, rest in re.findall(pattern + ": (.*)", dump)}

    return SimpleNamespace(cpus=table(r"CPU (\d+) sink"), text=dump,
                           hw_ids=table(r"CPU (\d+) HW_ID"),
                           sinks=table(r"\tSink (\d+)"))


def parse_calls(script):
    calls = defaultdict(str)
    for tid, step in re.findall(
            r"(?m)^ *(\d+) .* call .*=> +\w+ step_(\w)$", script):
        calls[int(tid)] += step
    return list(calls.values())


class Lab:
    def __init__(self, guest):
        self.guest = guest
        self.share = guest.share

    def run(self, script, **options):
        """With perf's build ID cache where the host can find it"""
        return self.guest.run(f"export HOME=/share D={DEVICES}\n{script}",
                              **options)

    def out(self, script):
        return self.run(script).stdout.strip()

    def record(self, arguments, check=True, perf="perf"):
        return self.run(f"{perf} record {arguments}", check=check)

    def perf(self, *words, **options):
        return read(*words, cwd=self.share, **options)

    def header(self, file="perf.data"):
        return parse_header(self.perf("report", "-D", "-i", file).stdout)

    def branches(self, file="perf.data", **options):
        return self.perf("script", "-i", file, "--itrace=b", "-F",
                         "tid,cpu,flags,ip,sym,addr", **options).stdout

    def calls(self, file="perf.data", **options):
        """The steps that each thread of call-order is seen to take"""
        return parse_calls(self.branches(file, **options))

    def devices(self, *kinds):
        """What lscoresight knows, by firmware's name for each device"""
        graph = json.loads(self.out("lscoresight --json"))
        return {device["node"] or device["name"]: device
                for kind in kinds or ("sources", "sinks", "links", "helpers")
                for device in graph[kind]}

    def name(self, node):
        return self.devices()[node]["name"]

    def sink_id(self, node):
        return int(self.out(f"cat {SINK_IDS}/{self.name(node)}"), 16)

    def choices(self):
        """Each CPU's default sink, by its node, and the reason"""
        graph = json.loads(self.out("lscoresight --json"))
        nodes = {sink["name"]: sink["node"] or sink["name"]
                 for sink in graph["sinks"]}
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
        return self.out("dmesg --read-clear")
