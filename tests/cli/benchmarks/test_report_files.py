"""What trivet report reads and writes, and what it refuses."""

import csv
import json
import os
import resource
from pathlib import Path

import numpy as np
import pytest
from runs import point, run, series

RUN = run("bür", series("cpu", {1: 0.5, 10: 2}))
TEXT = json.dumps(RUN, indent=1, ensure_ascii=False)


def with_points(*points):
    return json.dumps(run("a", series("cpu", {}, points=points)))


@pytest.mark.parametrize(
    "content",
    [
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        json.dumps(RUN, sort_keys=True).replace('"rows": 5000', '"rows": 5e3'),
        json.dumps(RUN | {"version": 1.0, "price_per_hour": None, "later": [2**80]}),
        json.dumps(run("bür", series("cpu", {10: 2, 1: 0.5}, later={}))),
    ],
)
def test_as_people_save_it(trivet, content):
    trivet.write("clean.json", TEXT)
    trivet.write("other.json", content)
    clean = trivet.ok("report clean.json").stdout
    assert trivet.ok("report other.json").stdout == clean
    assert trivet.ok("report -", input=(trivet.folder / "other.json").read_bytes()).stdout == clean


def test_real_runs_of_version_1_open_whole(trivet):
    files = sorted((Path(__file__).parents[2] / "saved/version-1").glob("run-*.json"))
    due = []
    for file in files:
        trivet.write(file.name, file.read_text())
        for each in json.loads(file.read_text())["series"]:
            due += [(each["name"], at["value"]) for at in each["points"] if "value" in at]
    names = " ".join(file.name for file in files)
    rows = csv.DictReader(trivet.ok(f"report {names} --format csv").stdout.decode().splitlines())
    assert len(due) > 400
    assert sorted((row["name"], float(row["value"])) for row in rows if row["value"]) == sorted(due)
    assert b"Machines agree in the 59 cases" in trivet.ok(f"report {names}").stdout


REFUSALS = {
    "is empty": " \n",
    "is cut off at line": TEXT[: len(TEXT) // 2],
    "UTF-16": TEXT.encode("utf-16"),
    "is not UTF-8": TEXT.encode("latin-1"),
    "more follows the run": TEXT + TEXT,
    "string or '}' expected": TEXT[:-1] + ",}",
    "is a JSON list": f"[{TEXT}]",
    "is not a run of trivet bench": '{"id": "review"}',
    "not the JSON that trivet bench writes": np.eye(2),
    "duplicate object key": TEXT.replace('"label"', '"label": "b", "label"'),
    "schema version 2": json.dumps(RUN | {"version": 2, "series": "otherwise"}),
    "version is missing": json.dumps(RUN | {"version": None}),
    "price_per_hour must be a number": json.dumps(RUN | {"price_per_hour": "0,5"}),
    "price_per_hour cannot be -1": json.dumps(RUN | {"price_per_hour": -1}),
    "label must be a string": json.dumps(RUN | {"label": 7}),
    "holds no measurements": json.dumps(run("a")),
    "series must hold objects": json.dumps(run("a", 1)),
    "series has over 1000 items": json.dumps(run("a", *[{}] * 1001)),
    "series[0].points[1].value is missing": with_points(point(1, 1), {"x": 2, "status": "ok"}),
    "x must be above 0": with_points(point(0, 1)),
    "cannot be 1e+300": with_points(point(1, 1e300)),
    "has an x twice": with_points(point(1, 1), point(1, 2)),
    "near 'NaN'": with_points(point(1, float("nan"))),
    "is over 4 MiB": TEXT + " " * 2**22,
}


@pytest.mark.parametrize("phrase", REFUSALS)
def test_a_bad_run_leaves_the_old_report(trivet, phrase):
    trivet.write("good.json", TEXT)
    trivet.write("bad.json", REFUSALS[phrase])
    trivet.write("report.html", "old")
    trivet.refuses("report good.json bad.json --output report.html", "bad.json: ", phrase)
    assert (trivet.folder / "report.html").read_text() == "old"


def test_a_run_cut_off_anywhere_says_so(trivet):
    whole = TEXT.encode()
    for length in [*range(45, 65), *range(1, len(whole), 23)]:
        trivet.refuses("report -", "is cut off", input=whole[:length])


def test_a_later_kind_of_series_is_passed_over(trivet):
    trivet.write("a.json", TEXT)
    later = {"name": "n", "group": "later", "better": "lower", "points": "otherwise"}
    trivet.write("b.json", json.dumps(RUN | {"series": [later, *RUN["series"]]}))
    result = trivet.ok("report b.json")
    assert result.stdout == trivet.ok("report a.json").stdout
    assert "left out 1 series" in result.stderr


def test_an_unknown_status_has_no_figures(trivet):
    trivet.write("a.json", with_points(point(1, 3), point(2, 7, status="later")))
    result = trivet.ok("report a.json")
    assert (b"3 s" in result.stdout, b"7 s" in result.stdout) == (True, False)
    assert 'unknown status, such as "later"' in result.stderr


def test_a_copy_of_a_run_confirms_nothing(trivet):
    trivet.write("a.json", TEXT)
    trivet.write("copy.json", json.dumps(RUN))
    result = trivet.ok("report a.json copy.json")
    assert result.stdout == trivet.ok("report a.json").stdout
    assert "the same run as a.json" in result.stderr


def test_the_file_names_a_run_without_a_label(trivet):
    trivet.write("desk.v2.json", json.dumps(RUN | {"label": " "}))
    assert trivet.ok("report ./desk.v2.json").stdout.startswith(b"# Trivet benchmark: desk.v2\n")


@pytest.mark.parametrize(
    ("options", "start"),
    [
        ("out.HTML", "<!DOCTYPE html>"),
        ("out.md", "# Trivet"),
        ("out.csv", "machine,device,"),
        ("out.md --format csv", "machine,device,"),
    ],
)
def test_the_format(trivet, options, start):
    trivet.write("a.json", TEXT)
    assert not trivet.ok(f"report a.json --output {options}").stdout
    assert (trivet.folder / options.split()[0]).read_text().startswith(start)


def test_wrong_usage(trivet):
    trivet.write("a.json", TEXT)
    trivet.refuses("report", "RUN.json is missing", status=2)
    trivet.refuses("report a.json --output r.pdf", ".html, .md or .csv", status=2)
    trivet.refuses("report a.json --output ./a.json --format csv", "would replace", status=2)
    trivet.refuses("report" + " a.json" * 33, "at most 32", status=2)
    trivet.refuses("report absent.json", "absent.json: cannot open")
    trivet.refuses("report .", "cannot read")


def test_a_failed_write_leaves_the_old_report(trivet):
    trivet.write("a.json", TEXT)
    trivet.write("r.html", "old")
    trivet.refuses(
        "report a.json --output r.html",
        "r.html: cannot write",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)),
    )
    assert (trivet.folder / "r.html").read_text() == "old"
    if os.path.exists("/dev/full"):
        with open("/dev/full", "wb") as full:
            trivet.refuses("report a.json", "standard output: cannot write", stdout=full)
