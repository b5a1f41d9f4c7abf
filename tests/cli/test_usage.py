"""Help, wrong usage, the device list and the demo."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

COMMANDS = [
    "devices",
    "predict",
    "cosine",
    "grid",
    "search",
    "route",
    "evaluate",
    "fit",
    "save",
    "embed",
    "bench",
    "report",
]
ROUTE = "route --agents a --tasks t"


def run_plain(trivet, *words):
    return subprocess.run([trivet.path, *words], capture_output=True, text=True, check=False)


def test_version_and_overview(trivet):
    assert re.fullmatch(r"trivet \d+\.\d+\.\d+\n", run_plain(trivet, "--version").stdout)
    overview = run_plain(trivet, "--help")
    assert overview.returncode == 0
    assert all(f"  {name} " in overview.stdout for name in COMMANDS)
    bare = run_plain(trivet)
    assert (bare.returncode, bare.stdout, bare.stderr) == (2, "", overview.stdout)
    misspelt = run_plain(trivet, "serach")
    assert misspelt.returncode == 2
    assert 'did you mean "search"' in misspelt.stderr


@pytest.mark.parametrize("name", COMMANDS)
def test_help_fits_a_terminal_and_its_examples_parse(trivet, name):
    text = trivet.ok(f"{name} --help").stdout.decode()
    assert text == run_plain(trivet, "help", name).stdout
    assert max(map(len, text.splitlines())) <= 80
    examples = text.split("examples:\n")[1].replace("\\\n", "")
    more = trivet.on_the_cpu(name) + (["--only=launch", "--seconds=0.1"] if name == "bench" else [])
    for example in examples.splitlines():
        assert run_plain(trivet, *shlex.split(example.split(" > ")[0])[1:], *more).returncode in (
            0,
            1,
        )


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ("route --agents a", "--tasks is missing"),
        (f"{ROUTE} --asign", 'did you mean "--assign"'),
        (f"{ROUTE} -k 0", "at least 1"),
        (f"{ROUTE} -k -1", "whole number"),
        (f"{ROUTE} -k3x", "whole number"),
        (f"{ROUTE} -k", "needs a value"),
        (f"{ROUTE} --seed 18446744073709551616", "whole number"),
        (f"{ROUTE} --weight load", "NAME=NUMBER"),
        (f"{ROUTE} --weight load=0,2", "takes a number"),
        (f"{ROUTE} --weight load=nan", "takes a number"),
        (f"{ROUTE} --weight a=1 --weight a=2", "twice"),
        (f"{ROUTE} --penalty 1", "needs --assign"),
        (f"{ROUTE} --assign --penalty -1", "negative"),
        (f"{ROUTE} --assign -k 2", "one agent"),
        (f"{ROUTE} --model-weight 2", "needs --model"),
        (f"{ROUTE} --explain=no", "takes no value"),
        (f"{ROUTE} extra", "unexpected"),
        (f"{ROUTE} --backend metal", "metal"),
        (f"{ROUTE} --cpu-kernel z80", "z80"),
        ("route --agents - --tasks -", "standard input"),
        ("search --table t", "--text, --queries and --like"),
        ("search --table t --queries q --like 1", "--text, --queries and --like"),
        ("route --agents a --tasks t --output-name y", "needs --model"),
        ("search --table t --like 1 --metric l2", "cosine, dot, euclidean"),
        ("search --table t --like 1 --max-distance -1", "negative"),
        (f"{ROUTE} --storage float", 'did you mean "float32"'),
        ("save --output s", "one of --table"),
        ("save --table t --agents a --output s", "one of --table"),
        ("save --agents a --metric dot --output s", "needs --table"),
        ("save --model m --storage float16 --output s", "needs --table or --agents"),
        ("cosine a", "B.npy is missing"),
        ("cosine a b --output s --json", "not both"),
    ],
)
def test_wrong_usage(trivet, line, phrase):
    trivet.refuses(line, phrase, "--help", status=2)


def test_the_man_page_is_current(trivet):
    """To mend it: scripts/man-page build/trivet >cli/trivet.1"""
    source = Path(os.environ["TRIVET_SOURCE"])
    page = subprocess.check_output([sys.executable, source / "scripts/man-page", trivet.path])
    assert page == (source / "cli/trivet.1").read_bytes()


def test_devices_that_are_not_ready_say_why(trivet):
    result = run_plain(trivet, "devices", "--json")
    assert result.returncode == 0, result.stderr
    devices = [json.loads(line) for line in result.stdout.splitlines()]
    assert (devices[-1]["name"], devices[-1]["state"]) == ("cpu", "ready")
    assert "portable" in devices[-1]["kernels"]
    table = " ".join(run_plain(trivet, "devices").stdout.split())
    for device in devices:
        assert device["state"] == "ready" or device["reason"]
        assert f"{device['name']} {device['state']}" in table
        assert " ".join(device["reason"].split()) in table


def test_a_named_device_is_used_or_the_command_fails(trivet):
    trivet.write("a.npy", np.eye(2))
    for line in run_plain(trivet, "devices", "--backend=opencl,cpu", "--json").stdout.splitlines():
        device = json.loads(line)
        if device["state"] == "ready":
            result = run_plain(trivet, "cosine", "a.npy", "a.npy", "--device", device["name"])
            assert f"ran on {device['name']}\n" in result.stderr
    absent = run_plain(trivet, "cosine", "a.npy", "a.npy", "--device=opencl:99")
    assert absent.returncode != 0
    assert not absent.stdout


def test_with_no_network_the_demo_does_what_its_notes_say(trivet):
    demo = os.path.join(os.environ["TRIVET_SOURCE"], "examples", "demo", "run")
    text = subprocess.check_output([demo, trivet.path, "--backend=cpu"], text=True)
    rows = [re.split(" {2,}", line) for line in text.splitlines()]
    picks = {row[0]: row[2] for row in rows if len(row) > 2 and re.fullmatch(r"t\d+", row[0])}
    assert "uses the shipped vectors" in text
    assert "ran on cpu" in text
    assert len(picks) == 30
    assert (picks["t4"], picks["t5"]) == ("deploy-us", "deploy-eu")
    assert {task: pick for task, pick in picks.items() if pick.startswith("(")} == {
        "t25": "(all_busy)",
        "t29": "(none_eligible)",
        "t30": "(below_threshold)",
    }
