# SPDX-License-Identifier: GPL-2.0
"""lscoresight's table, JSON and graph."""

import html
import json
import re
import subprocess

import pytest

from lab import as_user


def draw(dot):
    return subprocess.run(["dot", "-Tsvg"], input=dot, text=True, check=True,
                          capture_output=True).stdout


def test_the_table_needs_no_root(juno):
    rows = [line.split() for line in
            juno.out(as_user("lscoresight")).splitlines()]
    assert ["etm3", "3", "tmc_etr0", "class", "tmc_etf0"] in rows
    assert ["tmc_etf0", "buffer", "64K", "none", "etf@20010000"] in rows


def test_the_present_user(juno):
    with juno.recording("-e cs_etm//u -C 1") as held:
        sink = juno.devices()["etr@20070000"]
        assert (sink["user"], sink["owner"]) == ("perf", held.pid)
        public = json.loads(juno.out(as_user("lscoresight --json")))
        assert {each["owner"] for each in public["sinks"]} == {None}


def test_the_graph_marks_the_chosen_paths(juno):
    dot = juno.out("lscoresight --dot")
    edges = dict(re.findall(r'(?m)-> "(tmc_etr0|tpiu0)"(.*)', dot))
    assert "bold" in edges["tmc_etr0"] and "bold" not in edges["tpiu0"]
    assert "tmc_etr0" in draw(dot)


def test_a_stock_kernel(boot):
    with boot(stock=True) as lab:
        assert "tmc_etr0" in lab.out("lscoresight")
        assert set(lab.choices().values()) == {(None, None)}
        assert "tmc_etr0" in draw(lab.out("lscoresight --dot"))


@pytest.mark.on("7.3")
def test_a_label_stays_text(boot, own_board):
    label = 'a"b\\N <i>&amp; é"]; x -> y'
    with boot(own_board(f"""ETM(0) ETR(etr) WIRE(etm0, 0, etr, 0) &etr {{
            label = {json.dumps(label, ensure_ascii=False)}; }};""")) as lab:
        assert lab.devices()["etr"]["label"] == label
        svg = draw(lab.out("lscoresight --dot"))
    assert label in html.unescape(svg)
    assert svg.count('class="node"') == 2


def test_a_bad_option(juno):
    result = juno.run("lscoresight --jsn", check=False)
    assert result.returncode and "--jsn" in result.stderr
