"""`trivet-mpi bench`."""

import json
import subprocess
from pathlib import Path

import pytest

SMALL = "bench --quick --rounds 1 --rows 301 --dimension 8 --batch 5"


def test_the_run_is_in_the_schema_and_can_be_drawn(cluster):
    job = cluster.start(3, f"{SMALL} --threads 1 --label trio --output run.json").ok()
    assert b"Strong scaling" in job.output
    run = json.loads(Path("run.json").read_text())
    assert (run["schema"], run["label"], run["machine"]["ranks"]) == ("trivet-bench", "trio", 3)
    assert run["machine"]["hosts"] == 1
    series = {each["name"]: each["points"] for each in run["series"]}
    assert set(series) == {
        "broadcast",
        "all_gather",
        "all_reduce",
        "strong_scaling",
        "weak_scaling",
    }
    assert {point["status"] for points in series.values() for point in points} == {"ok"}
    assert [point["x"] for point in series["broadcast"]] == [8 * 4**i for i in range(7)]
    strong, weak = series["strong_scaling"], series["weak_scaling"]
    assert [len(point["rank_peak_bytes"]) for point in strong] == [1, 2, 3]
    assert len({point["answers"] for point in strong}) == 1
    assert len({point["inputs"] for point in weak}) == 3
    for points, ideal in (strong, 3), (weak, 1):
        ratio = points[0]["value"] / points[2]["value"]
        assert points[2]["efficiency"] == pytest.approx(ratio / ideal, rel=1e-3)
    subprocess.check_call([cluster.program("trivet"), "report", "run.json", "--output", "run.html"])
    assert "Strong scaling of search" in Path("run.html").read_text()


@pytest.mark.parametrize("options", ["--ranks 3", "--rows 19"])
def test_wrong_usage(cluster, options):
    job = cluster.start(2, f"{SMALL} {options}").finish()
    assert job.status == 2
    (error,) = job.said
    assert options.split()[0] in error
