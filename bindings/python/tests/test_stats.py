"""Statistics."""

import json

import numpy as np
import pytest
import trivet


def test_calls_are_counted(rt):
    table = rt.table(np.eye(3))
    table.search(np.eye(3))
    table.search([1, 0, 0])
    stats = rt.stats()
    counted = {each["name"]: (each["calls"], each["rows"]) for each in stats["operations"]}
    assert (counted["search"], counted["predict"]) == ((2, 4), (0, 0))
    assert ("cpu", "ready") in [(d["info"]["name"], d["info"]["state"]) for d in stats["devices"]]
    line = 'trivet_rows_total{backend="cpu",device="cpu",operation="search"} 4'
    assert line in rt.stats_text().splitlines()
    assert trivet.PROMETHEUS_CONTENT_TYPE.startswith("text/plain; version=0.0.4")


def test_labels_stay_text(rt):
    labels = {"site": 'Zürich "2"\n\\', "empty": ""}
    assert r'site="Zürich \"2\"\n\\"' in rt.stats_text(labels=labels)
    assert json.loads(rt.stats_text("json", labels=labels))["labels"] == labels


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        ({"format": "xml"}, trivet.ArgumentError, "xml"),
        ({"labels": {"device": "mine"}}, trivet.ArgumentError, "device"),
        ({"labels": {"shard": 3}}, TypeError, "str"),
        ({"labels": {"shard": "a\0b"}}, ValueError, "NUL"),
    ],
)
def test_bad_arguments(rt, arguments, kind, message):
    with pytest.raises(kind, match=message):
        rt.stats_text(**arguments)
