"""trivet bench: its file, its checks and its refusals. Nothing here asserts a speed."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

SOURCE = Path(__file__).parents[3]
OWN_TABLE = "--table table.npy -k 3"
BRIEF = "bench --output run.json --seconds 0.5"


@pytest.fixture(autouse=True)
def files(trivet, random):
    trivet.write("table.npy", random.normal(size=(70, 24)).astype(np.float32))
    save_file({"0.weight": random.normal(size=(3, 5)).astype(np.float32)}, "model.safetensors")


@pytest.fixture
def faulty(trivet, monkeypatch):
    """The program on the stand-in for CUDA, which TRIVET_TEST_FAULT can make go wrong."""
    path = Path(os.environ["TRIVET"]).parent / "tests/cli/faulty_trivet"
    if not path.exists():
        assert "cuda" not in os.environ.get("TRIVET_TEST_REQUIRE", "")
        pytest.skip("this build has no CUDA backend")
    monkeypatch.setattr(trivet, "path", str(path))
    return trivet


def read_run():
    """Holds the file to the schema's rules, and to the manual's list of its fields."""
    run = json.loads(Path("run.json").read_text())
    manual = set(re.findall(r"`(\w+)`", (SOURCE / "docs/bench.md").read_text()))
    assert (run["schema"], run["version"]) == ("trivet-bench", 1)
    assert set(run) | set(run["machine"]) <= manual
    for series in run["series"]:
        assert {"name", "group", "unit", "better", "status", "points"} <= set(series) <= manual
        assert series["name"] in manual
        assert series["device"] in [device["name"] for device in run["devices"]]
        for point in series["points"]:
            assert set(point) <= manual
            assert ("x" in point) == ("x_name" in series)
            assert ("value" in point) == (point["status"] == "ok") == ("reason" not in point)
            if "value" in point:
                assert point["spread"] > 0
                assert point.get("p99", point["value"]) >= point["value"] > 0
    return run


def find(run, name, device="cpu", **more):
    wanted = {"name": name, "device": device, **more}.items()
    (series,) = [each for each in run["series"] if wanted <= each.items()]
    return series


def timed(series):
    return [point for point in series["points"] if point["status"] == "ok"]


def test_the_usual_workloads_are_the_same_on_every_machine(trivet):
    shown = trivet.ok(f"{BRIEF} --price 2.49 --label", 'é "<b>').stdout.decode()
    run = read_run()
    assert (run["label"], run["price_per_hour"]) == ('é "<b>', 2.49)
    firsts = {
        (series["name"], series["parameters"].get("agents")): series["points"][0]
        for series in run["series"]
        if series["group"] == "workload"
    }
    # Runs of every release are compared by these. Changing a workload needs a new name for it.
    assert {key: f"{at['inputs']} {at['answers']}" for key, at in firsts.items()} == {
        ("forward", None): "74c1e8f553a7c611 0477126d626c5ee6",
        ("predict", None): "74c1e8f553a7c611 0477126d626c5ee6",
        ("search", None): "3cee20210aec5e4a 4f00667694682db4",
        ("score", 10): "797a367d59bb8504 d66a1318bcb1f612",
        ("score", 100): "f1a63a065d524f30 2e21f6ef626dc163",
        ("score", 4462): "852fb8ad0a7b572c 35116ec8ba381851",
        ("score", 100000): "314905c27b78c0b3 a03702d0f5dc710a",
        ("assign", 10): "797a367d59bb8504 f870cdf9bb5b55e1",
        ("assign", 100): "f1a63a065d524f30 d614c391bb1a4f5b",
        ("assign", 4462): "852fb8ad0a7b572c 59decd4ef69782ca",
        ("assign", 100000): "314905c27b78c0b3 825b4bf5d27a64b6",
        ("orchestrate", 4462): "0c04607bc1fe660d 2e6cbbf5ab45e656",
        ("grids", None): "5f40905f245578d2 02e9597ddb2a2fb2",
    }
    for point in firsts.values():
        assert point["rate"] * point["value"] == pytest.approx(1, rel=1e-4)
        assert point["cold"] > 0
    assert firsts["search", None]["peak_bytes"] >= 62423 * 384 * 5
    for name in ("copy_on_device", "launch", "matrix_product"):
        assert timed(find(run, name))
    idle = find(run, "power", variant="idle")
    assert timed(idle) or idle["reason"]
    assert all(series["name"] in shown for series in run["series"])
    assert "62,423" in trivet.ok("report run.json --output - --format markdown").stdout.decode()


def test_the_users_files_and_their_checksums(trivet, random):
    line = f"{BRIEF} {OWN_TABLE} --model model.safetensors --activations relu --only workload"
    printed = trivet.answers(line)
    run = read_run()
    assert printed == run["series"]
    assert [series["name"] for series in printed] == ["forward", "predict", "search"]
    assert {"rows": 70, "dimension": 24, "k": 3}.items() <= printed[2]["parameters"].items()

    def search_checksums(**options):
        (series,) = json.loads(
            trivet.ok(
                "bench --output - --seconds 0.1 -k 3 --only search --table -", **options
            ).stdout
        )["series"]
        return series["points"][0]["inputs"], series["points"][0]["answers"]

    first = printed[2]["points"][0]
    assert search_checksums(input=Path("table.npy").read_bytes()) == (
        first["inputs"],
        first["answers"],
    )
    trivet.write("table.npy", random.normal(size=(70, 24)))
    assert not set(search_checksums(input=Path("table.npy").read_bytes())) & set(first.values())


def test_a_gpu_is_checked_and_compared_with_the_cpu(faulty):
    faulty.ok(f"{BRIEF} {OWN_TABLE} --backend cuda")
    run = read_run()
    ours, theirs = find(run, "search", "cuda:0"), find(run, "search")
    speedups = {}
    for point, reference in zip(ours["points"], theirs["points"], strict=True):
        if point["status"] == reference["status"] == "ok":
            assert (point["inputs"], point["answers"]) == (
                reference["inputs"],
                reference["answers"],
            )
            assert point["speedup"] * point["value"] == pytest.approx(reference["value"], rel=1e-4)
            assert point["peak_bytes"] > point["peak_device_bytes"] > 0
            speedups[point["x"]] = point["speedup"]
    ahead = [x for x in speedups if all(up > 1 for at, up in speedups.items() if at >= x)]
    assert 1 in speedups
    assert ours.get("overtakes_at") == min(ahead, default=None)
    platform = [s for s in run["series"] if (s["group"], s["device"]) == ("platform", "cuda:0")]
    assert len(platform) == 13
    assert all(map(timed, platform))
    assert 37 in [point["x"] for point in platform[0]["points"]]
    # The stand-in draws 120 W. A busy machine may read its counter late, or too seldom.
    for series in run["series"]:
        if (series["name"], series["device"]) == ("power", "cuda:0") and timed(series):
            assert series["source"] == "nvml"
            assert 60 < series["points"][0]["value"] < 240
        elif (series["group"], series["device"]) == ("energy", "cuda:0"):
            assert timed(series) or "often enough" in series["reason"]


@pytest.mark.parametrize(
    ("fault", "status", "phrase"),
    [
        ("corrupt uploaded", "wrong", "differ from the CPU's"),
        ("corrupt timing", "wrong", "when asked again"),
        ("fail uploaded", "failed", "cuda:0 failed"),
        ("fail timing", "failed", "cuda:0 failed"),
        ("corrupt always", "failed", "known-answer"),
    ],
)
def test_a_bad_device_is_reported_and_not_timed(faulty, monkeypatch, fault, status, phrase):
    monkeypatch.setenv("TRIVET_TEST_FAULT", fault)
    result = faulty.run(f"{BRIEF} {OWN_TABLE} --backend cuda,cpu --only search")
    assert result.returncode == 1
    assert phrase in result.stderr
    run = read_run()
    series = find(run, "search", "cuda:0")
    assert series["status"] == status
    assert not timed(series)
    assert timed(find(run, "search"))


def test_a_full_device_is_skipped(faulty, monkeypatch):
    monkeypatch.setenv("TRIVET_TEST_FAULT", "fill uploaded")
    faulty.ok(f"{BRIEF} {OWN_TABLE} --backend cuda --only search,launch")
    assert find(read_run(), "launch", "cuda:0")["status"] == "skipped"


def test_each_backend_runs_it(trivet, backend, monkeypatch):
    monkeypatch.setenv("TRIVET_STAND_IN_PAGEABLE", "1")
    trivet.ok(f"{BRIEF} {OWN_TABLE} --only search,launch,copy_on_device", backend)
    run = read_run()
    assert all(map(timed, run["series"]))
    assert any(backend.split("=")[1] in series["device"] for series in run["series"])


def test_an_interrupted_run_leaves_the_old_file(trivet):
    trivet.write("run.json", "old")
    before = sorted(trivet.folder.iterdir())
    command = trivet.command("bench --output run.json --only launch")
    with subprocess.Popen(command, stderr=subprocess.PIPE) as running:
        assert b"measuring" in running.stderr.readline()
        running.terminate()
    assert Path("run.json").read_text() == "old"
    assert sorted(trivet.folder.iterdir()) == before


@pytest.mark.parametrize(
    ("line", "phrase", "status"),
    [
        ("bench --quick", "--output is missing", 2),
        (f"{BRIEF} --only serach", 'did you mean "search"', 2),
        (f"{BRIEF} --price -1", "negative", 2),
        (f"{BRIEF} --label \udcff", "UTF-8", 2),
        (f"{BRIEF} -k 0", "-k is from 1", 2),
        (f"{BRIEF} --device all --shard", "measured alone", 2),
        (f"{BRIEF} --device all --even-shares", "measured alone", 2),
        ("bench --output run.json --seconds 0", "above 0", 2),
        ("bench --output nowhere/run.json", "nowhere/run.json", 1),
        (f"bench --seconds 0.1 {OWN_TABLE} --output ./table.npy", "would replace", 2),
        ("bench --model model.safetensors --output model.safetensors", "would replace", 2),
        (f"{BRIEF} --table absent.npy", "absent.npy", 1),
        (f"{BRIEF} --model table.npy", "table.npy", 1),
        (f"{BRIEF} {OWN_TABLE} --only grids", "nothing to measure", 1),
    ],
)
def test_refusals(trivet, line, phrase, status):
    trivet.refuses(line, phrase, status=status)


@pytest.mark.parametrize(("factor", "status"), [(1.15, 0), (1.25, 1)])
def test_the_script_that_compares_runs(trivet, factor, status):
    for name, value in (("a.json", 1), ("b.json", factor)):
        points = [{"status": "ok", "value": value, "spread": 0.1}]
        trivet.write(name, json.dumps({"series": [{"name": "launch", "points": points}]}))
    command = [sys.executable, SOURCE / "bench/agreement.py", "runs", "a.json", "b.json"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == status
    assert f"{1 - status} of 1 points" in result.stdout
