"""The routing benchmarks must run, and notice wrong answers. No time is asserted."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import trivet

from bench import clinc150

sys.path.insert(0, str(Path(__file__).parents[2] / "tests/encoder"))
import tiny_encoders

BUILD = Path(os.environ.get("TRIVET_BUILD", "build"))


def built(name):
    if not (BUILD / name).exists():
        pytest.skip(f"{name} is not built")
    return BUILD / name


def test_every_optimal_total_is_scipys_and_a_worse_one_is_noticed(tmp_path):
    pytest.importorskip("scipy")
    from bench import optimal

    for seed, name in enumerate(("train", "test")):
        np.save(tmp_path / name, np.random.default_rng(seed).standard_normal((100, 8)))
    cases = list(optimal.cases(tmp_path, shrink=50))
    with trivet.Runtime("cpu") as runtime:
        for case in cases:
            assert optimal.compare(runtime, case, 1, pause=0).startswith(f"| {case.name} |")
        in_order = optimal.with_trivet(runtime, cases[0], optimal=False)()
    best = optimal.with_scipy(cases[0])
    for picks, message in [
        (in_order, "the total is"),
        (np.append(best[:-1], -1), "not as many"),
        (np.zeros_like(best), "over its capacity"),
    ]:
        with pytest.raises(SystemExit, match=message):
            optimal.check(cases[0], picks, best)


def test_holds_runs_every_comparison():
    lines = subprocess.check_output([built("bench/holds"), "cpu", "1", "0"], text=True).splitlines()
    assert len(lines) == 4 * 5 * 2  # shapes, comparisons and batches


def test_saturation_accounts_for_every_task(tmp_path):
    random = np.random.default_rng(0)

    def split(each):
        intents = np.arange(clinc150.INTENTS).repeat(each).tolist()
        return [[" ".join(random.choice(list("abcdefghij"), 6)), at] for at in intents]

    data = {"train": split(2), "test": split(3), "val": [], "oos_val": [], "oos_test": []}
    (tmp_path / "data.json").write_text(json.dumps(data))
    command = [sys.executable, "-m", "bench.saturation", f"--data={tmp_path}/data.json"]
    command += [f"--trivet={built('trivet')}", f"--encoder={tiny_encoders.write(tmp_path)}"]
    output = subprocess.check_output([*command, "--backend=cpu", "--draws=1"], text=True)
    rows = [line for line in output.splitlines() if line.endswith("%")]
    assert len(rows) == 3 * 6  # loads and rules
    for row in rows:
        right, wrong, unplaced = (float(share[:-1]) for share in row.split()[-3:])
        assert right + wrong + unplaced == pytest.approx(100, abs=0.2)
        assert unplaced == 0 or "--margin" in row


def test_a_low_accuracy_is_noticed():
    good = {"default": 0.921, "fitted": 0.951}
    assert not clinc150.shortfalls({"int16": good, "int8": good})
    assert len(clinc150.shortfalls({"int16": good, "int8": {"default": 0.9, "fitted": 0.94}})) == 3
