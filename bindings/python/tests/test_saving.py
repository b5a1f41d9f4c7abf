from pathlib import Path

import numpy as np
import pytest
import trivet
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from trivet.steps import Dense

VERSION_1 = Path(__file__).parents[3] / "tests/saved/version-1"


def test_the_safetensors_package_opens_a_table_and_can_write_it_again(rt, random, tmp_path):
    vectors = random.normal(size=(5, 7)).astype(np.float32) * 1000
    table = rt.table(vectors, ids=[9, 8, 7, 6, 5], tags=[["a"], [], ["b", "a"], [], []])
    table.save(tmp_path / "table")
    tensors = load_file(tmp_path / "table")
    assert np.array_equal(tensors["vectors"], vectors)
    assert tensors["ids"].tolist() == [9, 8, 7, 6, 5]
    assert tensors["tags"].tolist() == [[1], [0], [3], [0], [0]]
    with safe_open(tmp_path / "table", "numpy") as file:
        metadata = file.metadata()
    assert (metadata["trivet.kind"], metadata["trivet.version"]) == ("table", "2")

    save_file(tensors, tmp_path / "again", metadata)
    loaded = rt.load_table(tmp_path / "again")
    assert np.array_equal(loaded.search(vectors, k=5).scores, table.search(vectors, k=5).scores)
    save_file(tensors | {"vectors": -vectors}, tmp_path / "edited", metadata)
    with pytest.raises(trivet.FormatError, match=r"edited: .*checksum"):
        rt.load_table(tmp_path / "edited")
    save_file(tensors, tmp_path / "plain")
    with pytest.raises(trivet.FormatError, match="not saved by Trivet"):
        rt.load_table(tmp_path / "plain")


def test_empty_objects_are_saved(rt, tmp_path):
    rt.table(dimension=3).save(tmp_path / "table")
    rt.roster(attributes="load").save(tmp_path / "roster")
    assert load_file(tmp_path / "table")["vectors"].shape == (0, 3)
    assert load_file(tmp_path / "roster")["attributes"].shape == (0, 1)
    table, roster = rt.load_table(tmp_path / "table"), rt.load_roster(tmp_path / "roster")
    assert (table.dimension, len(table), roster.attributes, roster.ids) == (3, 0, ("load",), [])


def test_a_roster_keeps_its_ids_order_and_holds(rt, tmp_path):
    roster = rt.roster([{"id": id, "embedding": [1, 0]} for id in ("é", 5, "6", "last")])
    roster.update({"id": "é", "embedding": np.eye(2)})
    roster.remove("last")
    task = {"id": "t1", "embedding": [1, 0], "exclude_agents": ["é"]}
    assert roster.assign(task).best == [5]
    roster.save(tmp_path / "roster")
    loaded = rt.load_roster(tmp_path / "roster")
    loaded.insert({"embedding": [1, 0]})
    assert loaded.score([[1, 0]], k=9).agents == [loaded.ids] == [["é", 5, "6", 4]]
    assert (loaded.agent(5).held, loaded.release("t1")) == (1, 1)


def test_a_roster_that_c_saved_has_its_own_ids(rt):
    parts = dict(rt.roster(trivet.Agents(np.eye(2))).snapshot())
    del parts["python.ids"]
    parts["ids"] = np.array([2**64 - 2, 3], np.uint64)
    picks = rt.load_roster(trivet.Snapshot("roster", 1, parts)).score(np.eye(2), k=2)
    assert (picks.best, picks.agents[1]) == ([2**64 - 2, 3], [3, 2**64 - 2])
    parts["python.ids"] = np.frombuffer(b'{"ids": ["a", "a"], "next": 2}', np.uint8)
    with pytest.raises(trivet.FormatError, match="repeated"):
        rt.load_roster(trivet.Snapshot("roster", 1, parts))


def test_a_snapshot_carries_the_callers_arrays(rt, tmp_path):
    snapshot = rt.model([Dense([[1, 2]], [3])]).snapshot()
    snapshot.add("user.labels", np.arange(6, dtype=np.float32).reshape(2, 3).T)
    with pytest.raises(trivet.ArgumentError, match="uint8, uint64, float32 or float16"):
        snapshot.add("user.more", [0.5])
    with pytest.raises(trivet.ExistsError):
        snapshot.add("steps", np.zeros(1, np.uint8))
    snapshot.save(tmp_path / "model")
    loaded = trivet.Snapshot.load(tmp_path / "model")
    assert loaded["user.labels"].tolist() == [[0, 3], [1, 4], [2, 5]]
    assert load_file(tmp_path / "model")["0.weight"].tolist() == [[1, 2]]
    for source in (loaded, tmp_path / "model"):
        assert rt.model(source).predict([1, 1]).tolist() == [6]
    with pytest.raises(trivet.ArgumentError, match="its own activations"):
        rt.model(tmp_path / "model", activations="relu")
    with pytest.raises(trivet.FormatError, match="model: it holds a model, not a roster"):
        rt.load_roster(tmp_path / "model")
    with pytest.raises(trivet.FileError, match="No such file"):
        snapshot.save(tmp_path / "missing" / "model")


def test_a_roster_of_version_1_opens(rt):
    roster = rt.load_roster(VERSION_1 / "roster.safetensors")
    assert (roster.ids, roster.attributes) == (["review", "deploy", 42], ("cost", "load"))
    assert roster.assign({"id": 7, "embedding": [0, 1]}).best == ["review"]
    assert roster.agent(42).vector_count == 0
    wider = rt.load_roster(VERSION_1 / "roster.safetensors", attributes="load,heat")
    wider.update({"id": "deploy", "attributes": {"heat": 1}})
    assert wider.score([[3, 4]], weights={"heat": 1}).best == ["deploy"]
    again = wider.assign({"id": 7, "embedding": [0, 1]}, explain=True)
    assert again.terms.tolist() == [[[pytest.approx(1), 0, 0, 0, -0.25, 0]]]
