"""What each rank takes of its host, and of the table's file."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

SEARCH = "search --table t.npy --queries t.npy --json"


def places(job):
    found = re.findall(r"rank (\d): on \S+, with (\d+) threads?(?: and (\S+))?", job.ok().errors)
    return [(int(threads), device) for _, threads, device in sorted(found)]


@pytest.fixture(autouse=True)
def table(cluster, random):
    np.save(cluster.folder / "t.npy", random.normal(size=(10, 4)).astype(np.float32))


def test_cores_are_shared_out(cluster):
    listed = map(json.loads, cluster.alone("devices --json").ok().output.splitlines())
    cores = next(each for each in listed if each["name"] == "cpu")
    ((whole, _),) = places(cluster.start(1, f"{SEARCH} --verbose", "--bind-to", "none"))
    assert whole == cores["compute_units"]
    halves = places(cluster.start(2, f"{SEARCH} --verbose", "--bind-to", "none"))
    assert halves == [(max(whole // 2, 1), "")] * 2
    assert places(cluster.start(2, f"{SEARCH} --verbose --threads 5")) == [(5, "")] * 2


def test_ranks_take_the_devices_in_turn(cluster, monkeypatch):
    monkeypatch.setenv("POCL_DEVICES", "pthread pthread")
    monkeypatch.setenv("OCL_ICD_VENDORS", "pocl.icd")
    job = cluster.start(3, f"{SEARCH} --verbose --backend opencl")
    assert [device for _, device in places(job)] == ["opencl:0", "opencl:1", "opencl:0"]
    assert job.output == cluster.alone(SEARCH).ok().output


def usage_while_waiting(cluster, ranks, table):
    """What each rank has read, and held at most, by the time that the first query is answered."""
    job = cluster.start(ranks, f"search --table {table} --queries - --json")
    job.process.stdin.write(json.dumps([1] * 256).encode() + b"\n")
    job.process.stdin.flush()
    assert job.process.stdout.readline().startswith(b'{"query":0')
    usage = [
        (
            int(re.search(r"rchar: (\d+)", Path(f"/proc/{pid}/io").read_text())[1]),
            int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024,
        )
        for _, pid in sorted(job.pids().items())
    ]
    job.ok()
    return np.transpose(usage)


def test_a_rank_reads_and_holds_only_its_share(cluster, random):
    rows = random.random((150_000, 256), np.float32)
    np.save("large.npy", rows)
    np.save("small.npy", rows[:3])
    cluster.alone("save --table large.npy --output saved").ok()
    idle = usage_while_waiting(cluster, 3, "small.npy")
    read, held = (usage_while_waiting(cluster, 3, "large.npy") - idle) / rows.nbytes
    assert all(abs(read - 1 / 3) < 0.02)
    # The table has a quarter more than its rows, and one batch is read at a time.
    assert all(held < 0.7)
    # A saved share is held twice while it loads, and rank 0 also has all the ids.
    _, held = (usage_while_waiting(cluster, 3, "saved") - idle) / rows.nbytes
    assert all(held[1:] < 0.95)
    Path("large.npy").unlink()
    Path("saved").unlink()
