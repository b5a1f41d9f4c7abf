"""The text of the statistics, and the dashboard, rules and manual that depend on it."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(os.environ["TRIVET_SOURCE"])
EXPOSE = Path(os.environ["TRIVET_BUILD"], "tests/stats/expose")
RULES = (SOURCE / "monitoring/alerts.yml").read_text()
RULE_TESTS = SOURCE / "monitoring/alerts_test.yml"
DASHBOARD = (SOURCE / "monitoring/dashboard.json").read_text()
MANUAL = (SOURCE / "docs/monitoring.md").read_text()
QUERIES = [each["expr"] for panel in json.loads(DASHBOARD)["panels"] for each in panel["targets"]]
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')
AWKWARD = 'a"b\\n\\\n} 1\r\t{{größe}} %s 猫\\'

needs_promtool = pytest.mark.skipif(
    not shutil.which("promtool") and not os.environ.get("TRIVET_TEST_NO_SKIP"),
    reason="promtool is in the package prometheus",
)


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, timeout=60, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.decode()


def samples(text):
    for line in text.split("\n")[:-1]:
        if not line.startswith("#"):
            yield re.match(r"\w+", line)[0], dict(LABEL.findall(line)), float(line.split(" ")[-1])


@pytest.fixture(scope="module")
def page():
    return run(EXPOSE, "prometheus")


@pytest.fixture(scope="module")
def known(page):
    """Each metric's labels, with their values. A speed-up needs a GPU, so it has no sample here."""
    found = {"trivet_speedup_ratio": dict.fromkeys(["backend", "device", "operation", "rows"], ())}
    assert "# TYPE trivet_speedup_ratio gauge" in page
    for name, labels, _ in samples(page):
        for label, value in labels.items():
            found.setdefault(name, {}).setdefault(label, set()).add(value)
        found.setdefault(name, {})
    return found


@needs_promtool
@pytest.mark.parametrize("labels", [[], ["team", AWKWARD, "_2", ""]])
def test_promtool_accepts_the_page(labels):
    run("promtool", "check", "metrics", input=run(EXPOSE, "prometheus", *labels).encode())


@needs_promtool
def test_rules_pass_their_tests():
    run("promtool", "test", "rules", RULE_TESTS)
    tested = re.findall(r"alertname: (\w+)\n", RULE_TESTS.read_text())
    assert tested == re.findall(r"alert: (\w+)", RULES)


@needs_promtool
def test_dashboard_queries_parse(tmp_path):
    rules = [
        {"record": f"query{at}", "expr": query.replace("$__rate_interval", "1m")}
        for at, query in enumerate(QUERIES)
    ]
    (tmp_path / "rules").write_text(json.dumps({"groups": [{"name": "all", "rules": rules}]}))
    run("promtool", "check", "rules", tmp_path / "rules")


def test_every_metric_and_label_that_is_used_exists(known):
    panels = json.loads(DASHBOARD)["panels"]
    uses = [each["expr"] + each["legendFormat"] for panel in panels for each in panel["targets"]]
    uses += [each["query"] for each in json.loads(DASHBOARD)["templating"]["list"][1:]]
    uses += RULES.split("- alert:")[1:] + re.findall(r"series: '(.*)'", RULE_TESTS.read_text())
    for use in uses:
        selectors = re.findall(r"(trivet_\w+)(\{.*?\})?", use)
        assert selectors, use
        offered = {"job", "instance"}
        for name, matchers in selectors:
            offered |= set(known[name])
            for label, values in re.findall(r'(\w+)=~?"(.*?)"', matchers):
                if label not in {"job", "instance", "backend", "device"}:
                    assert set(values.split("|")) <= known[name][label], use
        named = re.findall(r"(?:by|without|ignoring) \((.*?)\)", use)
        named += re.findall(r"\{\{(\w+)\}\}", use) + re.findall(r"\$labels\.(\w+)", use)
        assert {label for each in named for label in each.split(", ")} <= offered, use


def test_the_manual_has_every_metric_and_alert_and_no_other(page):
    listed = re.findall(r"`(trivet_\w+)`", MANUAL.split("## Metrics")[1].split("\n## ")[0])
    assert set(listed) == set(re.findall(r"# TYPE (\w+)", page))
    assert re.findall(r"`(Trivet\w+)`", MANUAL) == re.findall(r"alert: (\w+)", RULES)


def test_buckets_add_up_to_the_calls(page):
    cosine = [each for each in samples(page) if each[1].get("operation") == "cosine"]
    values = {name: value for name, _, value in cosine}
    assert [values[f"trivet_{name}"] for name in ("calls_total", "rows_total")] == [3, 6]
    buckets = [(float(labels["le"]), value) for _, labels, value in cosine if "le" in labels]
    bounds, counts = zip(*buckets, strict=True)
    assert bounds == pytest.approx([250e-9 * 2**at for at in range(27)] + [float("inf")])
    assert list(counts) == sorted(counts)
    assert counts[-1] == values["trivet_call_duration_seconds_count"] == 3


def test_json_is_one_line_with_the_fields_of_the_structs():
    text = run(EXPOSE, "json", "team", AWKWARD)
    assert text.index("\n") == len(text) - 1
    stats = json.loads(text)
    assert stats["labels"] == {"team": AWKWARD}
    cosine = next(each for each in stats["operations"] if each["name"] == "cosine")
    usage = cosine["usage"][0]
    assert (cosine["calls"], usage["device"], usage["rows"]) == (3, "cpu", 6)
    assert sum(cosine["reasons"].values()) == sum(usage["seconds"]["counts"]) == 3
    assert usage["seconds"]["bounds"][-1] is None

    headers = "".join(each.read_text() for each in (SOURCE / "include/trivet").glob("*.h"))
    headers = re.sub(r"/\*.*?\*/", "", headers, flags=re.DOTALL)
    for struct, written in {
        "stats": stats.keys() - {"version", "labels"},
        "device_stats": stats["devices"][0],
        "device_info": stats["devices"][0]["info"],
        "operation_stats": cosine,
        "usage_stats": usage,
        "histogram": usage["seconds"],
        **{f"{part}_stats": stats[part] for part in ("queue", "pool", "kernel_cache")},
    }.items():
        body = re.search(rf"struct trivet_{struct} \{{(.*?)\}}", headers, re.DOTALL)[1]
        fields = re.findall(r"(\w+)(?:\[\d+\])?[,;]", body)
        assert set(written) == {each for each in fields[1:] if not each.endswith("_count")}


def test_a_label_comes_back_from_every_sample(page):
    labelled = list(samples(run(EXPOSE, "prometheus", "team", AWKWARD)))
    assert [each[0] for each in labelled] == [each[0] for each in samples(page)]
    for _, labels, _ in labelled:
        assert re.sub(r"\\(.)", lambda m: m[1].replace("n", "\n"), labels["team"]) == AWKWARD


def refusal(*labels, form="prometheus"):
    result = subprocess.run([EXPOSE, form, *labels], capture_output=True, timeout=60)
    assert (result.returncode, result.stdout) == (1, b"")
    return result.stderr.decode()


@pytest.mark.parametrize("form", ["prometheus", "json"])
@pytest.mark.parametrize(
    ("labels", "phrase"),
    [
        *[([name, "x"], "a name is") for name in ("", "1a", "__a", "a-b", "a:b", "é", 'a="')],
        (["a", "1", "a", "2"], "twice"),
        (["a", b"\xff"], "not UTF-8"),
        (["a", b"\xed\xa0\x80"], "not UTF-8"),
        (["a", "x" * 1025], "limit of 1024"),
        (["a" * 1025, "x"], "limit of 1024"),
        ([f"a{at}" for at in range(66)], "limit of 32"),
    ],
)
def test_bad_labels_are_refused(form, labels, phrase):
    assert phrase in refusal(*labels, form=form)


def test_no_label_can_clash_with_one_of_ours(known):
    for label in {label for labels in known.values() for label in labels}:
        assert "Trivet's metrics use" in refusal(label, "x")


@pytest.mark.skipif(not shutil.which("localedef"), reason="it needs glibc's localedef")
def test_a_decimal_comma_changes_nothing(tmp_path):
    charmap = "".join(f"<U{code:04X}> \\x{code:02x}\n" for code in range(128))
    (tmp_path / "ascii").write_text(f"<code_set_name> ASCII\nCHARMAP\n{charmap}END CHARMAP\n")
    numbers = 'decimal_point ","\nthousands_sep "."\ngrouping 3'
    (tmp_path / "source").write_text(f"LC_NUMERIC\n{numbers}\nEND LC_NUMERIC\n")
    command = ["localedef", "-c", "-f", "./ascii", "-i", "./source", "./comma"]
    subprocess.run(command, cwd=tmp_path, capture_output=True)  # it warns of the other categories
    plain = {
        name: value for name, value in os.environ.items() if not name.startswith(("LC_", "LANG"))
    }
    environment = {**plain, "LOCPATH": str(tmp_path), "LC_NUMERIC": "comma"}
    result = subprocess.run([EXPOSE, "prometheus"], capture_output=True, text=True, env=environment)
    assert result.stderr.startswith("0,5")
    assert "0.001024" in {labels.get("le") for _, labels, _ in samples(result.stdout)}
    assert json.loads(run(EXPOSE, "json", env=environment))["uptime_seconds"] > 0
