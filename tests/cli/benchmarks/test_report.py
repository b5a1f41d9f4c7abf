"""What trivet report concludes and draws."""

import csv
import io
import json
import math
import re

import pytest
from runs import Page, point, run, series


def report(trivet, form, *runs):
    for index, each in enumerate(runs):
        trivet.write(f"{index}.json", json.dumps(each))
    names = [f"{index}.json" for index in range(len(runs))]
    text = trivet.ok(f"report --format {form}", *names).stdout.decode()
    if form == "csv":
        return list(csv.DictReader(io.StringIO(text, newline="")))
    return Page(text) if form == "html" else text


@pytest.fixture
def pair():
    """The small machine's GPU has the greater speed-up, and the worse time."""
    big = run(
        "big",
        series("cuda:0", {1: 4e-5, 10: 5e-5, 1000: 1e-3}, overtakes_at=10),
        series("cpu", {1: 1e-5, 10: 1e-4, 1000: 1e-2}),
        price_per_hour=3.6,
    )
    small = run(
        "small",
        series("opencl:0", {1: 9e-5, 10: 5.3e-5, 1000: 2e-2}),
        series("cpu", {1: 3e-5, 10: 1e-2, 1000: 1}),
        price_per_hour=0.36,
    )
    big["series"][0]["points"][2]["speedup"] = 10
    small["series"][0]["points"][2]["speedup"] = 50
    return big, small


def test_winners_by_time_with_ties(trivet, pair):
    assert report(trivet, "html", *pair).section("Fastest").rows == [
        ["Workload", "Batch 1", "Batch 10", "Batch 1,000"],
        [
            "Search",
            "big · cpu 10 µs 3× ahead",
            "big · cuda:0 small · opencl:0 50 µs tie",
            "big · cuda:0 1 ms 20× ahead",
        ],
    ]


def test_the_findings(trivet, pair):
    findings = report(trivet, "html", *pair).findings
    assert list(findings) == [
        "Same answers on every machine",
        "big is fastest in 2 of 3 cases",
        "small is cheapest in 2 of 3 cases",
    ]
    assert "12 results" in findings["Same answers on every machine"]
    assert findings["small is cheapest in 2 of 3 cases"] == (
        "At batch 1, small wins 1 (by 3.3×). At batch 1,000, big wins 1 (by 2×)."
    )


def test_one_machine_compares_its_devices(trivet, pair):
    page = report(trivet, "html", pair[0])
    assert list(page.findings) == ["Every answer was right", "cuda:0 is fastest in 2 of 3 cases"]
    assert page.section("Fastest").rows[1][1] == "cpu 10 µs 4× ahead"


@pytest.mark.parametrize(("slower", "places"), [(1.10, ["tie", "tie"]), (1.11, ["yes", "no"])])
def test_a_tie_ends_where_the_ranges_part(trivet, slower, places):
    runs = run("a", series("cpu", {1: 1})), run("b", series("cpu", {1: slower}))
    assert [row["fastest"] for row in report(trivet, "csv", *runs)] == places
    level = "No machine is clearly the fastest" in report(trivet, "html", *runs).findings
    assert level == ("tie" in places)


def test_unsteady_times_are_pointed_out(trivet, pair):
    for each in pair[1]["series"]:
        for measured in each["points"][1:]:
            measured["spread"] = 0.6
    assert "Times were unsteady on small" in report(trivet, "html", *pair).findings


def test_cost(trivet, pair):
    costs = report(trivet, "html", *pair).section("Cost").rows[1]
    assert costs[0] == "Search a million queries"
    assert costs[3] == "big · cuda:0 0.001 2× ahead"
    rows = report(trivet, "csv", *pair)
    assert [float(row["cost_per_million"]) for row in rows[:3]] == pytest.approx([0.04, 5e-3, 1e-3])
    assert [row["cheapest"] for row in rows[:3]] == ["no", "no", "yes"]


def test_a_machine_without_a_price_is_not_free(trivet, pair):
    del pair[1]["price_per_hour"]
    page = report(trivet, "html", *pair)
    assert "want of a price: small" in page.section("Cost").text
    assert "small" not in str(page.section("Cost").rows)
    assert not any("cheapest" in finding for finding in page.findings)
    assert "--price" in report(trivet, "html", pair[1]).section("Cost").text


def test_crossovers(trivet, pair):
    assert report(trivet, "html", *pair).section("Crossovers").rows == [
        ["Workload", "big · cuda:0", "small · opencl:0"],
        ["Search", "from batch 10 10× at 1,000", "not reached 50× at 1,000"],
    ]


def test_machines_that_disagree_have_no_winner(trivet, pair):
    for each in pair[1]["series"]:
        each["points"][0]["answers"] = "other"
    page = report(trivet, "html", *pair)
    assert next(iter(page.findings)) == "Answers differ in 1 case"
    listed = page.section("Answers that differ").rows[1:]
    assert [row[1:3] for row in listed] == [
        ["out1", "big · cuda:0 big · cpu"],
        ["other", "small · opencl:0 small · cpu"],
    ]
    assert page.section("Fastest").rows[1][1] == "answers differ"
    assert {row["fastest"] for row in report(trivet, "csv", *pair) if row["x"] == "1"} == {
        "disputed"
    }
    assert "answers differ" in trivet.ok("report 0.json 1.json").stderr


def test_a_wrong_answer_never_counts(trivet, pair):
    pair[0]["series"][0]["points"][2] |= {"status": "wrong", "answers": "bad"}
    page = report(trivet, "html", *pair)
    assert "Answers differ in 1 case" in page.findings
    assert page.section("Fastest").rows[1][3] == "big · cpu 10 ms 2× ahead"
    assert page.section("Answers that differ").rows[1][1:] == ["bad", "big · cuda:0", "wrong"]
    assert len(page.section("Workloads").all("svg", "plot")[0].all("use")) == 11


def test_other_inputs_are_not_compared(trivet, pair):
    other = run("other", series("cpu", {}, points=[point(1, 1e-9, inputs="own", answers="own")]))
    page = report(trivet, "html", pair[0], other)
    assert list(page.findings) == ["The machines' answers cannot be compared"]
    titles = [row[0] for row in page.section("Fastest").rows[1:]]
    assert titles == ["Search (inputs of big)", "Search (inputs of other)"]
    findings = report(trivet, "html", *pair, other).findings
    assert "another run: other." in findings["Same answers wherever the inputs were the same"]
    assert "big is fastest in 2 of 3 cases" in findings


def test_parameters_tell_workloads_apart_in_any_order(trivet):
    shapes = [{"rows": 5000, "k": 10}, {"k": 10.0, "rows": 5e3}, {"rows": 70, "k": 10}]
    runs = [run("x", series("cpu", {1: 1 + i}, parameters=each)) for i, each in enumerate(shapes)]
    assert report(trivet, "html", *runs).section("Fastest").rows[1:] == [
        ["Search, 5,000 rows", "x · cpu 1 s 2× ahead"],
        ["Search, 70 rows", "x (3) · cpu 3 s"],
    ]


def test_many_batches_go_into_several_tables(trivet):
    page = report(trivet, "html", run("a", series("cpu", {2**i: 1 for i in range(16)})))
    headings = [each.rows[0][1:] for each in page.section("Fastest").all("table")]
    assert [len(each) for each in headings] == [6, 6, 4]
    assert headings[2][3] == "Batch 32,768"


def test_points_lie_where_the_axes_say(trivet):
    times = {1: 2e-6, 37: 3e-4, 1000: 0.9}
    plot = report(trivet, "html", run("a", series("cpu", times))).root.all("svg", "plot")[0]
    labels = {each.text: each.attributes for each in plot.all("text")}
    left, right = (float(labels[text]["x"]) for text in ("1", "1,000"))
    low, high = (float(labels[text]["y"]) - 3.5 for text in ("10 µs", "100 ms"))
    for mark, (x, time) in zip(plot.all("use"), times.items(), strict=True):
        expected = [left + (right - left) * math.log10(x) / 3]
        expected.append(low + (high - low) * math.log10(time / 1e-5) / 4)
        assert [float(mark.attributes[key]) for key in "xy"] == pytest.approx(expected, abs=0.2)


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(9.996e-4, "1 ms"), (9.994e-4, "999 µs"), (3.21e-8, "32.1 ns"), (4321, "4,320 s")],
)
def test_times_are_rounded_before_their_unit_is_chosen(trivet, seconds, words):
    assert f"| cpu: {words} |" in report(trivet, "markdown", run("a", series("cpu", {1: seconds})))


def test_energy_that_could_not_be_read(trivet, pair):
    power = series("cpu", {}, name="power", title="Power", group="energy", unit="W", x_name=None)
    pair[0]["series"] += (power | {"points": [{"status": "ok", "value": 81.25}]},)
    pair[1]["series"] += (power | {"status": "unavailable", "reason": "no meter"},)
    energy = report(trivet, "html", *pair).section("Energy")
    assert "None could be read on small." in energy.text
    assert [bar.text for bar in energy.all("ul", "bars")[0].all("li")] == ["big · cpu 81.2 W"]
    assert energy.rows[-1] == ["small · cpu", "Power", "unavailable: no meter"]
    last = report(trivet, "csv", *pair)[-1]
    assert (last["status"], last["value"]) == ("unavailable", "")


def test_failures_are_not_hidden(trivet, pair):
    pair[0]["series"][0]["points"][2] = {"x": 1000, "status": "failed", "reason": "lost"}
    page = report(trivet, "html", *pair)
    assert page.findings["1 measurement failed"] == "Search on big · cuda:0."
    gap = ["big · cuda:0", "Search (first at batch 1,000)", "failed: lost"]
    assert page.section("Workloads").rows[-1] == gap


def test_scaling_over_ranks(trivet):
    points = [point(1, 8, efficiency=1), point(8, 1.25, efficiency=0.8)]
    scaling = series(None, {}, title="Strong", group="cluster", x_name="ranks", points=points)
    page = report(trivet, "html", run("rack", scaling))
    assert page.findings["Parallel efficiency"] == "Strong: 80% at 8 ranks."
    assert len(page.section("Cluster").all("svg", "plot")) == 2
    assert [each.text for each in page.root.all("h2")] == ["Machines", "Cluster", "Method"]


def with_text(text):
    """A run in which every free string is `text`."""
    keys = ["title", "name", "variant", "x_name", "x_unit", "unit", "rate_unit", "reason", "source"]
    points = [point(1, 1, speedup=2), {"x": 2, "status": "wrong", "reason": text, "answers": text}]
    line = series(text, {}, **dict.fromkeys(keys, text), parameters={text: text}, points=points)
    device = dict.fromkeys(["name", "description", "driver", "state", "reason", "same_as"], text)
    machine = dict.fromkeys(["system", "cpu", "architecture", "mpi"], text)
    about = dict.fromkeys(["program", "trivet", "started"], text)
    return run(text, line, devices=[device], machine=machine, price_per_hour=1, **about)


def test_text_stays_text_in_a_page(trivet):
    text = '</title></style>"><script>x</script>&lt; 机器 %s%n'
    page, plain = (report(trivet, "html", with_text(each)).root for each in (text, "plain"))
    assert page.all("h3")[0].text == text
    assert [(each.tag, list(each.attributes)) for each in page.all()] == [
        (each.tag, list(each.attributes)) for each in plain.all()
    ]


def test_the_page_needs_nothing_else(trivet, pair):
    page = report(trivet, "html", *pair).root
    links = {
        each.attributes[key]
        for each in page.all()
        for key in each.attributes.keys() & {"href", "src"}
    }
    assert links
    assert links <= {"#" + each.attributes["id"] for each in page.all() if "id" in each.attributes}
    assert not page.all("script")
    assert not re.search(r"url\(|@import", page.all("style")[0].text)


def test_text_stays_text_in_markdown(trivet):
    text = "a|b\n# <i>*c*_d_ [e](f) `g` &h; ~i~ $j$ \\ www.k.l m://n"
    marked, plain = (report(trivet, "markdown", with_text(each)) for each in (text, "plain"))
    assert text.replace("\n", "\\n") in re.sub(r"\\(.)", r"\1", marked)

    def markup(page):
        return re.findall(r"[|\n#<>*_[\]`&~$\\]|www\.|://", re.sub(r"\\.", "", page))

    assert markup(marked) == markup(plain)
    assert "me@host" not in report(trivet, "markdown", with_text("me@host.org"))


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@a", " =1", "\t=1", "\r=1", 'a",=1', "a;=1"])
def test_text_stays_text_in_a_spreadsheet(trivet, text):
    rows = report(trivet, "csv", with_text(text))
    spelled = text.replace("\t", "\\t").replace("\r", "\\u000d")
    assert rows[0]["device"].replace("'", "") == spelled
    cells = [part for row in rows for field in row.values() for part in field.split(";")]
    assert not [cell for cell in cells if re.match(r"\s*[=+\-@]", cell)]
