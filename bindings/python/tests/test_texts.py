"""Texts in tables and rosters, directly and through the queue."""

import asyncio
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tiny_encoders
import trivet
from trivet import ArgumentError, TextWarning

AGENTS = [
    {"id": "billing", "text": ["I was charged twice", "refund my payment"], "capacity": 2},
    {"id": "login", "text": "reset my password", "attributes": {"load": 0.5}},
]
ROWS = ["book a flight", "cancel my order", "what is the weather"]
QUERIES = ["refund my money", "my password", "hotel and flight"]
LONG = "me " * 40
BY_LOAD = {"weights": {"similarity": 0, "load": 1}}
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def encoder(rt, tiny):
    return rt.encoder(tiny)


def embedded(encoder, records, role):
    return [each | {"embedding": encoder.encode(each["text"], role)} for each in records]


def embedded_agents(encoder, agents):
    return [each | {"from_text": True} for each in embedded(encoder, agents, "document")]


def hits(result):
    return result.scores.tolist(), result.ids.tolist()


def encoders_of(rt):
    return [each() for each in rt._children if isinstance(each(), trivet.Encoder)]


def test_a_roster_of_texts_is_one_of_their_vectors(rt, encoder):
    roster = rt.roster(AGENTS, encoder=encoder)
    plain = rt.roster(embedded_agents(encoder, AGENTS))
    assert (roster.encoder, roster.dimension, plain.encoder) == (encoder, 32, None)
    tasks = [{"id": at, "text": text} for at, text in enumerate(QUERIES)]
    vectors = embedded(encoder, tasks, "query")
    expected = list(plain.score(vectors, k=2))
    columns = pickle.loads(pickle.dumps(trivet.Tasks(texts=QUERIES)))
    for given in (tasks, QUERIES, columns, [vectors[0], *tasks[1:]]):
        assert list(roster.score(given, k=2)) == expected
    assert list(roster.score(QUERIES[0], k=2)) == expected[:1]
    assert list(roster.assign(tasks)) == list(plain.assign(vectors))
    for write, record in (("insert", "new"), ("upsert", "billing"), ("update", "login")):
        records = [{"id": record, "text": [f"{write} hotel", "flight"]}]
        getattr(roster, write)(records)
        getattr(plain, write)(embedded_agents(encoder, records))
        assert roster.record(record) == plain.record(record)


def test_a_table_of_texts_is_one_of_their_vectors(rt, tiny, encoder):
    plain = rt.table(encoder.encode(ROWS, "document"), tags=["a", "b", "a"])
    queries = encoder.encode(QUERIES, "query")
    filters = [trivet.Filter(require="a"), None, trivet.Filter(forbid="a")]
    records = [{"text": text, "tags": [tag]} for text, tag in zip(ROWS, "aba", strict=True)]
    table = rt.table(ROWS, tags=["a", "b", "a"], encoder=tiny)
    mixed = [*embedded(encoder, records[:1], "document"), *records[1:]]
    for each in (table, rt.table(records, encoder=str(tiny)), rt.table(mixed, encoder=encoder)):
        assert hits(each.search(QUERIES, filter=filters)) == hits(
            plain.search(queries, filter=filters)
        )
    assert hits(table.search(QUERIES[0])) == hits(table.search(queries[0]))
    for each, rows in ((table, lambda x: x), (plain, lambda x: encoder.encode(x, "document"))):
        assert each.insert(rows("hello")).tolist() == [3]
        each.upsert(rows(["my card", "help"]), ids=[0, 9])
        each.update([1], rows(["login error"]))
    assert hits(table.search(QUERIES)) == hits(plain.search(queries))


def test_they_may_start_empty(rt, encoder):
    table, roster = rt.table(encoder=encoder), rt.roster(encoder=encoder)
    table.insert(ROWS)
    roster.insert({"id": "a", "text": "hello"})
    assert (len(table), table.dimension, roster.score("hello").best) == (3, 32, ["a"])
    assert (len(table.search([]).ids), len(roster.score([]))) == (0, 0)
    assert (len(rt.table(ROWS).search([]).ids), len(rt.roster(AGENTS).score([]))) == (0, 0)


def test_a_bad_text_is_bad_input_alone(rt, encoder):
    roster, table = rt.roster(AGENTS, encoder=encoder), rt.table(ROWS, encoder=encoder)
    texts = ["hello", "", "สวัสดี", "a\udc80", LONG]
    tasks = [{"id": at, "text": text} for at, text in enumerate(texts)]
    for call, given in ((table.search, texts), (roster.score, texts), (roster.assign, tasks)):
        with pytest.warns(TextWarning, match="at index 4: .*at index 1: ") as seen:
            result = pickle.loads(pickle.dumps(call(given)))
        assert len(seen) == 1
        assert result.verdicts == ["whole", "empty", "unknown", "not_utf8", "cut"]
        assert result.status.tolist() == ["ok", *["bad_input"] * 3, "ok"]
    assert ["error" in pick for pick in result] == [False, True, True, True, False]
    assert set(roster.holds()) == {0, 4}


def test_a_write_refuses_a_bad_text_and_warns_of_a_cut_one(rt, encoder):
    roster, table = rt.roster(AGENTS, encoder=encoder), rt.table(ROWS, encoder=encoder)

    def agents(ids, text):
        return [{"id": ids[0], "text": "hello"}, {"id": ids[1], "text": ["me", text]}]

    writes = [
        lambda text: table.insert(["hello", text]),
        lambda text: table.upsert(["hello", text], ids=[0, 1]),
        lambda text: table.update([0, 1], ["hello", text]),
        lambda text: rt.table([{"text": "hello"}, {"text": text}], encoder=encoder),
        lambda text: roster.insert(agents("ab", text)),
        lambda text: roster.upsert(agents("ac", text)),
        lambda text: roster.update(agents("ab", text)),
        lambda text: rt.roster(agents("ab", text), encoder=encoder),
    ]
    for write in writes:
        before = hits(table.search("hello")), list(roster.score("hello", k=9))
        with pytest.raises(ArgumentError, match="empty"):
            write("")
        assert (hits(table.search("hello")), list(roster.score("hello", k=9))) == before
        with pytest.warns(TextWarning, match="^(row|agent) at index 1: .*32"):
            write(LONG)


def test_texts_alone_get_the_default_encoder_and_share_it(rt):
    made = [rt.table(ROWS), rt.table([{"text": text} for text in ROWS]), rt.roster(AGENTS)]
    assert made[2].score("reset my password").best == ["login"]
    assert [each.search(ROWS[1], k=1).ids.item() for each in made[:2]] == [1, 1]
    (default,) = encoders_of(rt)
    assert default.name == trivet.DEFAULT_ENCODER
    assert [(each.encoder, each.dimension) for each in made] == [(default, 128)] * 3


def test_texts_do_not_mix_with_vectors_of_unknown_origin(rt):
    vector = np.ones(128)
    mixes = [
        lambda: rt.table(ROWS).search(vector),
        lambda: rt.table(ROWS).insert(vector),
        lambda: rt.table([vector]).search("hello"),
        lambda: rt.table([vector]).insert("hello"),
        lambda: rt.table([{"text": "hello"}, {"embedding": vector}]),
        lambda: rt.roster(AGENTS).score(vector),
        lambda: rt.roster(AGENTS).score({"embedding": vector}),
        lambda: rt.load_table(rt.table(ROWS).snapshot()).search(vector),
        lambda: rt.load_roster(rt.roster(AGENTS).snapshot()).score(vector),
        lambda: rt.roster({"embedding": vector}).score("hello"),
        lambda: rt.roster({"embedding": vector}).score({"text": "hello"}),
    ]
    for mix in mixes:
        with pytest.raises(ArgumentError, match="name the encoder"):
            mix()
    assert rt.load_table(rt.table(ROWS).snapshot(), encoder=rt.encoder()).search(vector).counts == 3
    assert rt.load_roster(rt.roster(AGENTS).snapshot(), encoder=rt.encoder()).score(vector).best[0]


def test_texts_that_are_labels_load_no_encoder(rt, tmp_path):
    roster = rt.roster([*AGENTS, {"id": "blank", "text": ""}])
    with pytest.raises(ArgumentError, match="encoder="):
        roster.score([1, 0])
    assert roster.assign({"id": "t", "text": "refund"}, **BY_LOAD).best == ["login"]
    roster.save(tmp_path / "saved")
    assert (roster.dimension, roster.encoder, roster.holds()) == (0, None, {"t": "login"})
    labelled = rt.roster([{"id": "a", "text": "", "embedding": [1, 0]}])
    assert labelled.score({"text": "", "embedding": [1, 1]}).best == ["a"]
    with pytest.warns(UserWarning, match="embedding"):
        assert rt.roster([{"embedding": [1, 0]}, {"text": "later"}]).dimension == 2
    assert not encoders_of(rt)


@pytest.mark.parametrize("first_use", ["score", "save", "record"])
def test_writes_before_the_default_encoder_is_needed_are_kept(rt, first_use):
    rosters = [rt.roster(AGENTS), rt.roster(AGENTS, encoder=rt.encoder())]
    for roster in rosters:
        roster.insert([{"text": "hotel"}, {"id": "gone", "text": "flight"}])
        with pytest.raises(trivet.ExistsError):
            roster.insert({"id": "gone", "text": "hello"})
        roster.update({"id": "login", "text": "login error", "tags": ["x"]})
        roster.remove("gone")
    if first_use == "save":
        rosters[0] = rt.load_roster(rosters[0].snapshot())
    if first_use == "record":
        assert len(rosters[0].record("billing")["embedding"]) == 2
    late, early = (list(roster.score(QUERIES, k=5)) for roster in rosters)
    assert late == early
    assert rosters[0].record("login") == rosters[1].record("login")


def test_a_bad_text_is_named_when_the_default_encoder_first_reads_it(rt):
    with pytest.raises(ArgumentError, match=r'agent "blank": .*empty'):
        rt.roster([*AGENTS, {"id": "blank", "text": ""}]).score("hello")


def test_labels_are_saved_without_a_model_at_dimension_0(rt):
    agents = [*AGENTS, {"id": "blank", "text": ""}]
    loaded = rt.load_roster(rt.roster(agents, dimension=0).snapshot())
    assert (loaded.score({}, **BY_LOAD).best, encoders_of(rt)) == (["login"], [])
    with pytest.raises(ArgumentError, match="dimension=0"):
        rt.roster(agents).snapshot()


def test_a_closed_roster_loads_nothing(rt):
    roster = rt.roster(AGENTS)
    roster.close()
    with pytest.raises(trivet.ClosedError):
        roster.score("hello")
    assert not encoders_of(rt)


def test_threads_that_first_need_the_encoder_lose_no_hold(rt):
    drafted = rt.roster(AGENTS[1:])
    for roster in (drafted, rt.load_roster(rt.roster(AGENTS[1:]).snapshot())):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(roster.assign, [{"id": at, "text": "hello"} for at in range(8)]))
        assert roster.holds() == dict.fromkeys(range(8), "login")


@pytest.mark.parametrize("kind", ["table", "roster"])
def test_a_saved_one_knows_its_encoder(rt, tiny, tmp_path, kind):
    def ask(made, given):
        return hits(made.search(given)) if kind == "table" else list(made.score(given, k=2))

    folder, path = shutil.copytree(tiny, tmp_path / "first"), tmp_path / "saved"
    with trivet.Runtime("cpu") as earlier:
        encoder = earlier.encoder(folder, precision="int8", query_prefix="search ")
        made = getattr(earlier, kind)(ROWS if kind == "table" else AGENTS, encoder=encoder)
        expected, vectors = ask(made, QUERIES), encoder.encode(QUERIES, "query")
        made.save(path)
    load = getattr(rt, f"load_{kind}")
    other = tiny_encoders.write(tmp_path / "second", seed=1)
    for wrong in (other, rt.encoder(other)):
        with pytest.raises(ArgumentError, match=r"first.*second|second.*first"):
            load(path, encoder=wrong)
    loaded, moved = load(path), folder.rename(tmp_path / "moved")
    assert ask(loaded, vectors) == expected
    with pytest.raises(trivet.FileError, match=r"encoder=.*first: not a folder"):
        ask(loaded, QUERIES)
    with load(path, encoder=moved) as named, named.encoder:
        assert ask(named, QUERIES) == expected
    tiny_encoders.write(folder, seed=2)
    with pytest.raises(ArgumentError, match="first"):
        ask(loaded, QUERIES)
    shutil.copytree(moved, folder, dirs_exist_ok=True)
    assert ask(loaded, QUERIES) == expected
    written = load(path)
    written.insert("hello" if kind == "table" else {"text": "hello"})
    assert written.encoder is loaded.encoder


def test_the_queue_gives_the_answers_of_direct_calls(rt, encoder):
    roster, table = rt.roster(AGENTS, encoder=encoder), rt.table(ROWS, encoder=encoder)

    async def main():
        async with rt.queue() as queue:
            for text in QUERIES:
                vector, found, picks = await asyncio.gather(
                    queue.encode(encoder, text, "query"),
                    queue.search(table, text),
                    queue.score(roster, {"text": text}, k=2),
                )
                assert np.array_equal(vector, encoder.encode(text, "query"))
                assert hits(found) == hits(table.search(text))
                assert list(picks) == list(roster.score(text, k=2))
            reports = [trivet.TextReport() for _ in range(3)]
            batches = [["hello", ""], [LONG], []]
            await asyncio.gather(
                *(queue.encode(encoder, b, report=r) for b, r in zip(batches, reports, strict=True))
            )
            assert [each.verdicts for each in reports] == [["whole", "empty"], ["cut"], []]
            assert reports[1].token_counts == [32]
            with pytest.warns(TextWarning, match="task at index 1"):
                picks = await queue.assign(roster, trivet.Tasks(texts=["me", ""], ids=[1, 2]))
            assert (picks.verdicts, list(roster.holds())) == (["whole", "empty"], [1])
            with pytest.warns(TextWarning, match="query at index 0"):
                assert (await queue.search(table, LONG)).verdicts == ["cut"]

    asyncio.run(main())


@pytest.mark.parametrize("saved", [False, True])
def test_requests_keep_their_order_while_an_encoder_loads(rt, saved):
    with trivet.Runtime("cpu") as earlier:
        snapshots = earlier.roster(AGENTS).snapshot(), earlier.table(ROWS).snapshot()
    roster = rt.load_roster(snapshots[0]) if saved else rt.roster(AGENTS)
    table = rt.load_table(snapshots[1])

    async def main():
        async with rt.queue() as queue:
            return await asyncio.gather(
                queue.call(roster.insert, {"id": "trips", "text": "book a hotel", "capacity": 1}),
                queue.assign(roster, {"id": "t1", "text": "book a hotel"}),
                queue.release(roster, "t1"),
                queue.assign(roster, {"id": "t2", "text": "book a hotel"}),
                queue.search(table, ROWS[2], k=1),
            )

    _, first, released, second, found = asyncio.run(main())
    assert (first.best, released, second.best) == (["trips"], 1, ["trips"])
    assert (roster.holds(), found.ids.item()) == ({"t2": "trips"}, 2)
