"""Several devices on one command line: two of PoCL's, and the CPU."""

import json

import numpy as np
import pytest

GROUP = "--backend=auto --device=opencl:0,opencl:1,cpu"


@pytest.fixture
def group(trivet, monkeypatch, random):
    monkeypatch.setenv("POCL_DEVICES", "pthread pthread")
    if trivet.run(f"devices {GROUP}").returncode:
        pytest.skip("there are not two OpenCL devices")
    trivet.write("t.npy", random.standard_normal((9000, 42), np.float32))
    trivet.write("q.npy", random.standard_normal((7, 42), np.float32))


@pytest.mark.parametrize("way", ["--even-shares", "--even-shares --shard", "--device-memory=1MiB"])
def test_prints_the_same_bytes_and_names_every_device(trivet, group, way):
    line = "search --table t.npy --queries q.npy --json"
    shared = trivet.ok(f"{line} {GROUP} {way}")
    assert shared.stdout == trivet.ok(line).stdout
    assert "ran on opencl:0,opencl:1,cpu\n" in shared.stderr


def test_all_takes_what_the_backend_allows(trivet):
    listed = map(json.loads, trivet.ok("devices --json --device=all").stdout.splitlines())
    assert [device["name"] for device in listed if device["state"] == "ready"] == ["cpu"]


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ("--device-memory=0", "takes a size"),
        ("--device-memory=-1G", "takes a size"),
        ("--device-memory=G", "takes a size"),
        ("--device-memory=2X", "takes a size"),
        ("--device-memory=1e30", "takes a size"),
        ("--shard", "needs --device"),
        ("--even-shares --device=cpu", "needs several devices"),
        ("--device=cpu,cpu", "named twice"),
    ],
)
def test_wrong_options(trivet, options, phrase):
    trivet.refuses(f"devices {options}", phrase, status=2)
