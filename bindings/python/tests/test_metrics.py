"""Metrics and storage, against NumPy in float64."""

import numpy as np
import pytest
import trivet
from safetensors.numpy import load_file
from trivet import Filter

METRICS = ["cosine", "dot", "euclidean"]


def true_scores(metric, queries, rows):
    queries, rows = np.float64(queries), np.float64(rows)
    if metric == "euclidean":
        return np.linalg.norm(queries[:, None] - rows, axis=2)
    if metric == "dot":
        return queries @ rows.T
    return queries @ rows.T / np.outer(*(np.linalg.norm(each, axis=1) for each in (queries, rows)))


@pytest.fixture
def vectors(random):
    """Vectors of many lengths, so that the metrics rank them differently."""
    return np.float32(random.normal(size=(700, 33)) * random.uniform(0.2, 5, (700, 1)))


@pytest.mark.parametrize("storage", ["float32", "float16"])
@pytest.mark.parametrize("metric", METRICS)
def test_search_matches_numpy(rt, random, vectors, metric, storage):
    queries = np.float32(random.normal(size=(9, 33)))
    table = rt.table(vectors, metric=metric, storage=storage)
    assert (table.metric, table.storage) == (metric, storage)
    scores, ids = table.search(queries, k=10)
    true = true_scores(metric, queries, vectors.astype(storage))
    best = np.argsort(true if metric == "euclidean" else -true)[:, :10]
    assert ids.tolist() == best.tolist()
    np.testing.assert_allclose(scores, np.take_along_axis(true, best, 1), rtol=2e-6)


@pytest.mark.parametrize("metric", METRICS)
def test_a_saved_table_keeps_its_metric_and_storage(rt, vectors, tmp_path, metric):
    table = rt.table(vectors, metric=metric, storage=np.float16)
    table.save(tmp_path / "table")
    stored = load_file(tmp_path / "table")["vectors"]
    assert stored.tobytes() == vectors.astype(np.float16).tobytes()
    snapshot = table.snapshot()
    rebuilt = trivet.Snapshot(snapshot.kind, snapshot.version, dict(snapshot))
    for source in (tmp_path / "table", rebuilt):
        loaded = rt.load_table(source)
        assert (loaded.metric, loaded.storage) == (metric, np.float16)
        assert np.array_equal(loaded.search(vectors[:9]), table.search(vectors[:9]))


def test_a_float16_roster_scores_its_rounded_vectors(rt, vectors):
    roster = rt.roster(trivet.Agents(vectors), storage=np.dtype("f2"))
    rounded = rt.roster(trivet.Agents(vectors.astype(np.float16)))
    loaded = rt.load_roster(roster.snapshot())
    assert (roster.storage, loaded.storage, rounded.storage) == ("float16", "float16", "float32")
    for each in (roster, loaded):
        assert list(each.score(vectors[:9], k=5)) == list(rounded.score(vectors[:9], k=5))


def test_max_distance_and_its_padding(rt):
    table = rt.table([[0, 0], [3, 4], [6, 8]], metric="euclidean")
    near = Filter(max_distance=5)
    result = table.search([[0, 0], [50, 50]], k=3, filter=near)
    assert result.scores.tolist() == [[0, 5, np.inf], [np.inf] * 3]
    assert result.ids.tolist() == [[0, 1, -1], [-1] * 3]
    assert result.status.tolist() == ["ok", "below_threshold"]
    assert repr(near) == "Filter(max_distance=5)"
    with pytest.raises(trivet.ArgumentError, match="min_score"):
        table.search([0, 0], filter=Filter(min_score=1))
    with pytest.raises(trivet.ArgumentError, match="max_distance"):
        rt.table(np.eye(2)).search([1, 0], filter=near)


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"metric": "l2"}, trivet.ArgumentError, "cosine, dot and euclidean"),
        ({"metric": 1}, TypeError, "string"),
        ({"storage": float}, trivet.ArgumentError, "float32 or float16"),
        ({"storage": "fp16"}, trivet.ArgumentError, "float32 or float16"),
        ({"storage": "float16"}, ValueError, "row 1"),
    ],
)
def test_refusals(rt, options, kind, message):
    with pytest.raises(kind, match=message):
        rt.table([[1, 0], [1e6, 0]], **options)


def test_a_snapshot_takes_float16_parts(tmp_path):
    halves = np.float16([[1, 0.1], [-2, 65504]])
    trivet.Snapshot("table", 1, {"user.halves": halves}).save(tmp_path / "parts")
    loaded = trivet.Snapshot.load(tmp_path / "parts")["user.halves"]
    assert (loaded.dtype, loaded.tolist()) == (np.float16, halves.tolist())
