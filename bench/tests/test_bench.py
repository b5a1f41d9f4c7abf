"""The benchmark must notice wrong answers and survive failures. No time is asserted."""

import json
import os
import platform
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from bench import check, timing
from bench.suites import NARROW, SUITES
from bench.work import AbsentError, Encode, Route, Run, Search, Side, Vectors
from bench.worker import Worker, WorkerError

sys.path.insert(0, str(Path(__file__).parents[2] / "tests/encoder"))
import tiny_encoders

OURS = Side("cpu", "trivet", threads=1)
TABLE = Vectors(500, 24)


def bench(tmp_path, *arguments, **environment):
    command = [sys.executable, "-m", "bench", "--shrink=200", "--seconds=0", "--threads=2"]
    command += ["--backends=cpu", f"--json={tmp_path}/out.json", f"--markdown={tmp_path}/out.md"]
    done = subprocess.run([*command, *arguments], env=os.environ | environment, check=False)
    return done.returncode, json.loads((tmp_path / "out.json").read_text())["suites"]


@pytest.mark.parametrize(
    "work",
    [
        Search(TABLE),
        Search(TABLE, tags=("half", "rare")),
        Route(TABLE),
        Route(TABLE, 1, 1, True),
        NARROW,
    ],
)
def test_a_wrong_answer_is_noticed(work):
    run = Run(OURS, work, 40)
    _, sample = timing.measure(run, 0)
    assert check.share_right(run, sample, 1) == 1
    for spoiled in range(len(sample.answer)):
        answer = [part.copy() for part in sample.answer]
        answer[spoiled][1, 0] = answer[spoiled][0, 0]
        assert check.share_right(run, replace(sample, answer=tuple(answer)), 1) < 1


@pytest.mark.parametrize("spelled", [False, True])
def test_a_wrong_vector_is_noticed(tmp_path, spelled):
    work = Encode(tiny_encoders.write(tmp_path), 9, spelled)
    run = Run(replace(OURS, precision="int16"), work, 5)
    _, sample = timing.measure(run, 0)
    assert check.share_right(run, sample, 1) == 1
    sample.answer[0][1, 0] += 0.02
    assert check.share_right(run, sample, 1) < 1


def test_a_worker_outlives_errors_and_is_ended_by_its_timeout():
    worker = Worker("numpy", threads=1, avx2=False, timeout=60)
    with pytest.raises(AbsentError, match="is not installed"):
        worker.call("timing.version", "unknown")
    with pytest.raises(RuntimeError, match="TypeError"):
        worker.call("timing.version")
    assert worker.call("timing.version", "numpy") == np.__version__
    worker.timeout = 0.05
    with pytest.raises(WorkerError, match="no answer"):
        worker.call("timing.measure", Run(OURS, Search(Vectors(50_000, 64)), 100), 1)
    assert not worker.alive


def test_every_suite_runs_and_every_side_is_right(tmp_path):
    folder = tmp_path / "a|b"
    folder.mkdir()
    for name in ("train", "test"):
        np.save(folder / name, np.random.default_rng(len(name)).normal(1, 1, (100, 16)))
    programs = os.environ.get("TRIVET_BUILD", "build") + "/bench"
    status, suites = bench(tmp_path, f"--embeddings={folder}", f"--programs={programs}")
    assert status == 0
    assert set(suites) == set(SUITES) - {"large", "encoder"}
    results = [result for rows in suites.values() for result in rows]
    assert [each for each in results if each["value"] is None] == []
    assert all(each["floor"] for each in suites["search"]) == (platform.machine() == "x86_64")
    assert {side["problem"] for each in results for side in each["others"]} == {""}
    assert r"| a\|b, 100 x 16 |" in (tmp_path / "out.md").read_text()


def test_the_encoder_suite_runs_with_the_peers_that_are_there(tmp_path):
    folder = tiny_encoders.write(tmp_path / "model", most_tokens=128)
    status, suites = bench(tmp_path, "encoder", f"--encoder={folder}")
    assert status == 0
    assert all(each["value"] > 0 for each in suites["encoder"])
    timed = {
        side["side"] for each in suites["encoder"] for side in each["others"] if side["timing"]
    }
    assert timed >= {"onnxruntime float32", "onnxruntime int8"}


def test_a_missing_peer_and_a_crashing_one_lose_nothing_else(tmp_path):
    (tmp_path / "usearch.py").write_text("raise ModuleNotFoundError(name='usearch')")
    (tmp_path / "faiss.py").write_text("import os; os._exit(9)")
    paths = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    status, suites = bench(tmp_path, "search", "--batches=5", "--no-floors", PYTHONPATH=paths)
    assert status == 1
    faiss, numpy, usearch, fastest = suites["search"]
    assert (faiss["verdict"], usearch["verdict"]) == ("FAILED", "absent")
    assert numpy["value"] == fastest["value"] > 0
