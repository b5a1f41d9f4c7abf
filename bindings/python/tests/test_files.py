"""Files give Python the results, notes and refusals that they give the program."""

import asyncio
import base64
import io
import json
import os
import re
import struct
import subprocess
import threading
import warnings
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import trivet
from trivet import File
from trivet.steps import Dense

NAMES = ["crème", "oak", "pier"]
VECTORS = [[1.0, 0.0, 0.0], [0.6, 0.8, 0.0], [0.0, 0.0, 2.0]]
ROWS = list(zip(NAMES, VECTORS, strict=True))
MATRIX = np.array(VECTORS, np.float32)
QUERY = {"id": "q", "embedding": VECTORS[1]}
SKILLS = {
    "billing": ["I was charged twice", "refund my payment"],
    "travel": ["book a flight", "cancel my flight"],
}
TASKS = [{"id": "t1", "text": "refund my card"}, {"id": "t2", "text": "my flight is late"}]
LABELLED = "text,label\n" + "".join(f"{text},{id}\n" for id in SKILLS for text in SKILLS[id])

pytestmark = pytest.mark.filterwarnings("ignore::trivet.FileNote")


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


def npz(**arrays):
    np.savez_compressed(stream := io.BytesIO(), **arrays)
    return stream.getvalue()


def vecs(dtype):
    return b"".join(struct.pack("<i", 3) + (row * 5).astype(dtype).tobytes() for row in MATRIX)


def item(at, embedding):
    return {"object": "embedding", "index": at, "embedding": embedding}


def tool(id, schema_key):
    return {"name": id, "description": SKILLS[id][0], schema_key: {"type": "object"}}


WORDS = "".join(f"{name} {' '.join(map(str, vector))}\n" for name, vector in ROWS)
ROW_OBJECTS = {
    "name-to-vector": dict(ROWS),
    "name-to-object": {name: {"embedding": vector, "size": 3} for name, vector in ROWS},
    "words-like-keys": dict(zip(["features", "oak", "pier"], VECTORS, strict=True)),
    "response": {"object": "list", "data": [item(*each) for each in enumerate(VECTORS)]},
    "base64": {"data": [item(at, base64.b64encode(row).decode()) for at, row in enumerate(MATRIX)]},
    "matrix": {"model": "m", "embeddings": VECTORS},
    "out-of-order": [item(at, VECTORS[at]) for at in (2, 0, 1)],
    "plural-key": [{"": at, "text": row[0], "embeddings": row[1]} for at, row in enumerate(ROWS)],
    "text-as-name": [{"text": name, "embedding": vector} for name, vector in ROWS],
}
VECTOR_FILES = {f"{name}.json": json.dumps(each, indent=1) for name, each in ROW_OBJECTS.items()}
VECTOR_FILES |= {
    "own.jsonl": lines({"id": id, "embedding": row, "tags": [id]} for id, row in ROWS),
    "batch.jsonl": lines(
        {"id": f"r{id}", "custom_id": id, "response": {"body": {"data": [item(0, row)]}}}
        for id, row in ROWS
    ),
    "list-column.csv": ",text,embeddings\n"
    + "".join(f'{at},"{name}, plain","{row}"\n' for at, (name, row) in enumerate(ROWS)),
    "semicolons.csv": "\ufeffid;x;y;z\r\n" + WORDS.replace(" ", ";").replace("\n", "\r\n\r\n"),
    "projector.tsv": "".join("\t".join(map(str, row)) + "\n" for row in VECTORS),
    "glove.txt": WORDS,
    "word2vec.vec": "3 3\n" + WORDS,
    "rows.npy": npy(MATRIX.astype(np.float64)),
    "arrays.npz": npz(chunks=NAMES, embeddings=MATRIX),
    "with-ids.npz": npz(ids=[30, 20, 10], names=NAMES, embeddings=MATRIX),
    "rows.fbin": struct.pack("<ii", 3, 3) + MATRIX.tobytes(),
    "rows.bvecs": vecs(np.uint8),
    "rows.ivecs": vecs(np.int32),
}
CATALOGUES = {
    "mcp": {"tools": [tool(id, "inputSchema") for id in SKILLS]},
    "functions": [{"type": "function", "function": tool(id, "parameters")} for id in SKILLS],
    "card": {
        "name": "billing",
        "description": "Refunds and invoices",
        "skills": [{"id": "r", "description": "Pays back", "examples": SKILLS["billing"]}],
    },
    "routes": {
        "routes": [{"name": id, "utterances": SKILLS[id], "score_threshold": 0.1} for id in SKILLS]
    },
    "intents": {"intents": [{"tag": id, "patterns": SKILLS[id]} for id in SKILLS]},
    "examples": [{"text": text, "label": id} for id in SKILLS for text in SKILLS[id]],
    "pretty": {"id": "billing", "text": SKILLS["billing"]},
}
AGENT_FILES = {f"{name}.json": json.dumps(each, indent=1) for name, each in CATALOGUES.items()}
AGENT_FILES |= {
    "text-label.csv": LABELLED,
    "routes.yaml": "routes:\n"
    + "".join(f"- name: {id}\n  utterances: {SKILLS[id]}\n" for id in SKILLS),
}
TEXT_FILES = {
    "texts.txt": "refund my card\n\nmy flight is late\n",
    "texts.csv": 'id,question\nt1,refund my card\nt2,"my flight\nis late"\n',
    "texts.jsonl": lines(TASKS),
}
TWO_VECTORS = lines({"id": id, "a_vector": row, "b_vector": row[::-1]} for id, row in ROWS)


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("query.jsonl", lines([QUERY]))
    write("tasks.jsonl", lines(TASKS))


def write(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(name)


def run(*arguments):
    """Returns the program's lines of JSON, and its messages with the options as Python has them."""
    command = [os.environ["TRIVET"], *arguments, "--json", "--backend=cpu"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    said = re.sub(r"--(\w+)-key", r"\1_key=", done.stderr).replace("--encoder", "encoder=")
    answers = [
        json.loads(line, parse_float=lambda text: float(np.float32(text)))
        for line in done.stdout.splitlines()
    ]
    return answers, re.findall(r"^trivet: (?!ran on )(.*)", said, re.MULTILINE)


@contextmanager
def messages():
    """Yields a list, which gets the block's warnings as the program prints them."""
    said = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield said
    assert all(each.filename == __file__ for each in caught)
    for each in caught:
        said.append(f"{'note' if each.category is trivet.FileNote else 'warning'}: {each.message}")


def hits(result):
    columns = result.ids.tolist(), result.scores.tolist(), result.names.tolist(), result.counts
    return [
        (ids[:count], scores[:count], names[:count] if any(names) else None)
        for ids, scores, names, count in zip(*columns, strict=True)
    ]


def printed_hits(answers):
    assert answers
    return [(each["ids"], each["scores"], each.get("names")) for each in answers]


@pytest.mark.parametrize("name", VECTOR_FILES)
def test_a_table_of_vectors(rt, name):
    path = write(name, VECTOR_FILES[name])
    with messages() as said:
        table = rt.table(path)
    answers, printed = run("search", f"--table={name}", "--queries=query.jsonl")
    assert (hits(table.search(Path("query.jsonl"))), said) == (printed_hits(answers), printed)
    assert answers[0]["scores"] == pytest.approx([1, 0.6, 0])
    assert len(said) <= 1


@pytest.mark.parametrize("name", VECTOR_FILES)
def test_queries_and_the_reader(rt, name):
    path, table = write(name, VECTOR_FILES[name]), write("table.npy", npy(MATRIX))
    with messages() as said:
        found = rt.table(table).search(path)
    answers, printed = run("search", "--table=table.npy", f"--queries={name}")
    assert (hits(found), said) == (printed_hits(answers), printed)
    with messages() as said, trivet.Reader(name) as reader:
        vectors = np.concatenate([reader.read(1), reader.read(), reader.read()])
    assert (hits(rt.table(table).search(vectors)), said) == (hits(found), printed)


@pytest.mark.parametrize("name", ROW_OBJECTS)
def test_rows_as_objects_are_as_their_file(rt, name):
    path = write(f"{name}.json", VECTOR_FILES[f"{name}.json"])
    with messages() as of_file:
        expected = hits(rt.table(path).search(MATRIX))
    with messages() as said:
        assert hits(rt.table(ROW_OBJECTS[name]).search(MATRIX)) == expected
    assert said == [each.replace(f"{path}: ", "") for each in of_file]


def test_a_lone_row_takes_pythons_values(rt):
    table = rt.table([{"embedding": MATRIX[1], "tags": iter(["tree"])}])
    assert (table.dimension, table.has_tag("tree")) == (3, True)


def test_a_dict_of_arrays(rt):
    table = rt.table(dict(zip(NAMES, MATRIX, strict=True)))
    assert hits(table.search(MATRIX)) == hits(rt.table(MATRIX, ids=NAMES).search(MATRIX))


@pytest.mark.parametrize("name", AGENT_FILES)
def test_a_roster(rt, name):
    write(name, AGENT_FILES[name])
    with messages() as said:
        picks = list(rt.roster(name).assign(Path("tasks.jsonl"), explain=True))
    options = f"--agents={name}", "--tasks=tasks.jsonl", "--assign", "--explain"
    assert (picks, said) == run("route", *options)
    assert len(said) <= 1


@pytest.mark.parametrize("name", CATALOGUES)
def test_agents_as_objects_are_as_their_file(rt, name):
    path = write(f"{name}.json", AGENT_FILES[f"{name}.json"])
    with messages() as of_file:
        expected = list(rt.roster(path).score(TASKS, k=2, explain=True))
    with messages() as said:
        assert list(rt.roster(CATALOGUES[name]).score(TASKS, k=2, explain=True)) == expected
    assert said == [each.replace(f"{path}: ", "") for each in of_file]


def test_other_calls_take_dicts_only_in_their_own_shape(rt):
    roster = rt.roster([{"embedding": np.eye(2)}, {"embedding": [[1, 1], [1, 2]]}])
    assert [roster.agent(id).vector_count for id in roster.ids] == [2, 2]
    with pytest.raises(trivet.ArgumentError, match='no "embedding"'), pytest.warns(match="vector"):
        roster.score({"vector": [1.0, 0.5]})
    with messages() as said:
        roster.insert({"id": "new", "vector": [1.0, 0.5]})
    assert (roster.agent("new").vector_count, len(said)) == (0, 2)


@pytest.mark.parametrize("name", TEXT_FILES)
def test_texts_as_rows_queries_tasks_and_inputs(rt, tiny, name):
    path, agents = write(name, TEXT_FILES[name]), write("agents.csv", LABELLED)
    with messages() as said:
        found = rt.table(name).search(path)
    answers, printed = run("search", f"--table={name}", f"--queries={name}")
    assert (hits(found), sorted(said)) == (printed_hits(answers), sorted(printed))
    with messages() as said:
        picks = list(rt.roster(agents, encoder=tiny).score(path))
    assert (picks, said) == run(
        "route", "--agents=agents.csv", f"--tasks={name}", f"--encoder={tiny}"
    )
    with messages() as said:
        vectors = rt.encoder(tiny).encode(path)
    answers, printed = run("embed", name, f"--encoder={tiny}")
    assert (vectors.tolist(), said) == ([each["embedding"] for each in answers], printed)


def test_texts_and_vectors_mix_only_with_a_named_encoder(rt, tiny):
    vector = rt.encoder(tiny).encode("hello").tolist()
    path = write("mixed.jsonl", lines([{"id": "v", "embedding": vector}, *TASKS]))
    options = "search", "--table=mixed.jsonl", "--queries=mixed.jsonl"
    found = rt.table(path, encoder=tiny).search(path, filter=[None] * 3)
    assert hits(found) == printed_hits(run(*options, f"--encoder={tiny}")[0])
    with pytest.raises(trivet.FormatError) as refusal:
        rt.table(path)
    assert [str(refusal.value)] == run(*options)[1]
    with pytest.raises(trivet.ArgumentError, match="unknown origin"):
        rt.table(Path("tasks.jsonl")).insert(np.ones(128))


@pytest.mark.parametrize("key", [None, "team"])
def test_labelled_tasks(rt, key):
    write("agents.csv", LABELLED)
    header = "text,team,intent\n" if key else "text,intent,\n"
    rows = "refund me,billing,x\nmy card,travel,x\nbook it,travel,x\nmy payment,billing,x\n"
    path = write("labelled.csv", header + (rows if key else rows.replace(",x", ",")))
    options = "--agents=agents.csv", "--tasks=labelled.csv", *[f"--label-key={key}"] * bool(key)
    roster, tasks = rt.roster("agents.csv"), File(path, label_key=key)
    rounded = json.loads(
        json.dumps([roster.evaluate(tasks), roster.fit(tasks).fit_summary]),
        parse_float=lambda text: float(np.float32(text)),
    )
    assert rounded == run("evaluate", *options)[0] + run("fit", *options, "--output=fitted")[0]
    assert roster.evaluate(path, label_key=key or "label") == roster.evaluate(tasks)
    assert roster.evaluate(Path("tasks.jsonl"), ["billing", "travel"])["tasks"] == 2
    with pytest.raises(trivet.FormatError, match=r"empty\.jsonl: holds no tasks"):
        roster.fit(write("empty.jsonl", ""))


def test_key_options(rt):
    path = write("two.jsonl", TWO_VECTORS)
    found = rt.table(File(path, vector_key=["c", "b_vector"], id_key="")).search(VECTORS[1])
    options = "--table=two.jsonl", "--queries=query.jsonl", "--vector-key=b_vector", "--id-key="
    assert hits(found) == printed_hits(run("search", *options)[0])
    with trivet.Reader(path, vector_key="b_vector") as reader:
        assert (reader.rows, reader.read().tolist()) == (None, MATRIX[:, ::-1].tolist())
    with trivet.Reader(write("two.npz", npz(a=MATRIX, b=-MATRIX)), vector_key="b") as reader:
        assert reader.read().tolist() == (-MATRIX).tolist()
    with pytest.raises(trivet.FormatError, match=r'vector_key=: there is no "c"'):
        rt.table(File(path, vector_key="c"))
    with pytest.raises(trivet.ArgumentError, match=r"vector_key= of a trivet\.File picks one"):
        rt.table([json.loads(line) for line in TWO_VECTORS.splitlines()])


@pytest.mark.parametrize("wrong", [{"path": 1.5}, {"meta": [1]}, {"id_key": 1}, {"text_key": [1]}])
def test_a_file_checks_its_arguments(wrong):
    with pytest.raises(trivet.WrongTypeError, match="expected a"):
        File(**{"path": "rows.csv"} | wrong)


def test_meta(rt):
    write("two.npz", npz(a=-MATRIX, b=MATRIX))
    write("meta.csv", "sku,code,tags\nc,1,tree\nb,2,tree\na,3,\n")
    table = rt.table(File("two.npz", meta="meta.csv", vector_key="b", id_key="sku"))
    options = "--table=two.npz", "--meta=meta.csv", "--vector-key=b", "--id-key=sku"
    answers, _ = run("search", *options, "--queries=query.jsonl", "--require=tree")
    found = table.search(VECTORS[1], filter=trivet.Filter(require="tree"))
    assert (hits(found), answers[0]["ids"]) == (printed_hits(answers), ["b", "c"])
    with pytest.raises(trivet.ArgumentError, match="meta= is only for the rows of a table"):
        table.search(File("two.npz", meta="meta.csv"))


@pytest.mark.parametrize("names", ["", "a\nb\n", "a\nb\nc\nd\ne\n"])
def test_meta_has_a_record_for_each_row(rt, names):
    with pytest.raises(trivet.FormatError) as refusal:
        rt.table(File(write("rows.npy", npy(MATRIX)), meta=write("meta.txt", names)))
    options = "--table=rows.npy", "--meta=meta.txt", "--queries=query.jsonl"
    assert [str(refusal.value)] == run("search", *options)[1]


def test_ties_go_to_the_earlier_row(rt):
    path = write("ties.csv", "id,x,y,z\n9,1.0,0,0\n2,1.0,0,0\n5,1.0,0,0\n")
    answers, _ = run("search", "--table=ties.csv", "--queries=query.jsonl")
    assert rt.table(path).search(VECTORS[1], k=3).ids[0].tolist() == answers[0]["ids"] == [9, 2, 5]


BAD_TABLES = {
    "missing.csv": (None, trivet.FileError),
    "two.jsonl": (TWO_VECTORS, trivet.FormatError),
    "ragged.csv": ('id,embedding\na,"[1.0,0,0]"\nb,"[1.0,0]"\n', trivet.FormatError),
    "repeat.jsonl": (lines([QUERY, QUERY]), trivet.FormatError),
    "broken.json": ('[{"embedding": [1, 0, 0]},\n{"embedding": [1, 0', trivet.FormatError),
    "empty.jsonl": ("", trivet.FormatError),
    "table.parquet": (b"PAR1\x15\x04" + bytes(80) + b"PAR1", trivet.FormatError),
    "cut.npy": (npy(MATRIX)[:-4], trivet.FormatError),
    "two.npz": (npz(a=MATRIX, b=MATRIX), trivet.FormatError),
    "thai.txt": ("hello\n\nสวัสดี\n", trivet.FormatError),
}
BAD_ROSTERS = {
    "missing.json": (None, trivet.FileError),
    "empty.json": ('{"tools": []}', trivet.FormatError),
    "repeat.jsonl": (lines([QUERY, QUERY]), trivet.FormatError),
    "plain.txt": ("hello there\nand you\n", trivet.FormatError),
    "long.jsonl": (lines([QUERY | {"name": "n" * 9999}]), trivet.LimitError),
    "rows.npy": (npy(MATRIX), trivet.FormatError),
}


@pytest.mark.parametrize("name", BAD_TABLES)
def test_a_bad_table_is_refused_as_by_the_program(rt, name):
    content, kind = BAD_TABLES[name]
    with pytest.raises(kind) as refusal:
        rt.table(Path(name) if content is None else write(name, content))
    assert str(refusal.value) == run("search", f"--table={name}", "--queries=query.jsonl")[1][-1]


@pytest.mark.parametrize("name", BAD_ROSTERS)
def test_a_bad_roster_is_refused_as_by_the_program(rt, name):
    content, kind = BAD_ROSTERS[name]
    with pytest.raises(kind) as refusal:
        rt.roster(name if content is None else write(name, content))
    assert str(refusal.value) == run("route", f"--agents={name}", "--tasks=tasks.jsonl")[1][-1]


def test_other_faults_name_the_file(rt, tiny):
    with pytest.raises(trivet.FormatError, match=r"^nan\.npy: .*row 1"):
        rt.table(write("nan.npy", npy([[1, 0], [np.nan, 0]])))
    agents = write("agents.csv", LABELLED + "สวัสดี,billing\n")
    with pytest.raises(trivet.FormatError, match=r"^agents\.csv: line 6: "):
        rt.roster(agents, encoder=tiny)
    with pytest.raises(trivet.FormatError, match=r"^agents\.csv: line 6: .*must be made again"):
        rt.roster(agents).score(TASKS)
    roster = rt.roster(CATALOGUES["mcp"])
    with pytest.raises(trivet.FormatError, match=r"^bad\.jsonl: line 3: "):
        roster.assign(write("bad.jsonl", lines([*TASKS, {"id": "t3", "text": 5}])))
    assert roster.holds() == {}


def test_a_str_is_a_path_only_for_a_new_table(rt):
    write("notes", "one text\nanother text\n")
    assert [len(rt.table(given)) for given in ("notes", ["notes"], "see rows.csv")] == [2, 1, 1]
    with pytest.raises(trivet.FileError, match=r"^data/rows\.CSV: there is no such file"):
        rt.table("data/rows.CSV")
    assert rt.table("notes").search("notes").ids.shape[0] == 1


def test_saved_and_unsaved_files_name_their_call(rt):
    rt.table(MATRIX).save("table.safetensors")
    rt.roster([QUERY]).save("roster.safetensors")
    for make in rt.table, rt.roster:
        for kind in "table", "roster":
            with pytest.raises(trivet.FormatError, match=f"saved {kind}; Runtime.load_{kind} "):
                make(f"{kind}.safetensors")
    with pytest.raises(trivet.FormatError, match=r"Runtime\.table reads"):
        rt.load_table("query.jsonl")
    with pytest.raises(trivet.FormatError, match=r"Runtime\.roster reads"):
        rt.load_roster("query.jsonl")


def test_a_saved_encoder_is_loaded_only_for_a_file_of_texts(rt, tiny):
    roster = rt.roster(CATALOGUES["mcp"], encoder=tiny)
    vectors = write("vectors.jsonl", lines([{"embedding": [1] * roster.dimension}]))
    loaded = rt.load_roster(roster.snapshot())
    assert list(loaded.score(vectors)) == list(roster.score(vectors))
    assert loaded._lacks_encoder
    assert list(loaded.score(Path("tasks.jsonl"))) == list(roster.score(TASKS))
    loaded = rt.load_roster(roster.snapshot())
    loaded.upsert(write("agents.csv", LABELLED))
    assert loaded.record("travel")["text"] == SKILLS["travel"]


def test_a_draft_does_not_need_its_files_again(rt):
    first, more = write("card.json", AGENT_FILES["card.json"]), write("more.csv", LABELLED)
    with messages() as said:
        roster = rt.roster(first)
        roster.upsert("more.csv")
        first.unlink()
        write(more, "damaged")
        assert (roster.dimension, roster.ids) == (0, list(SKILLS))
        picks = list(roster.score(TASKS, k=2))
    assert picks == list(rt.roster(CATALOGUES["examples"]).score(TASKS, k=2))
    assert len(said) == len(set(said)) == 2


def test_a_files_texts_may_stay_labels(rt):
    path = write("agents.csv", LABELLED)
    roster = rt.roster(path)
    assert roster.score(Path("tasks.jsonl"), weights={"similarity": 0}).best == ["billing"] * 2
    assert (roster.encoder, rt.roster(path, dimension=0).encoder) == (None, None)


def test_rows_are_inserted_from_files(rt):
    table = rt.table(dimension=3)
    named, bare = write("named.json", json.dumps(dict(ROWS))), write("rows.npy", npy(MATRIX))
    text = write("bare.tsv", VECTOR_FILES["projector.tsv"])
    assert table.insert(bare, tags=[["x"]] * 3).tolist() == [0, 1, 2]
    assert table.insert(text).tolist() == [3, 4, 5]
    assert table.insert(named).tolist() == NAMES
    assert table.insert(named, ids=[7, 8, 9]).tolist() == [7, 8, 9]
    table.upsert(write("new.json", '{"oak": [0, -1, 0], "elm": [0, -1, 1]}'))
    assert (len(table), table.search([0, -1, 0], k=2).ids.tolist()) == (13, [["oak", "elm"]])
    with pytest.raises(trivet.ArgumentError, match="upsert needs ids="):
        table.upsert(bare)
    with pytest.raises(trivet.ArgumentError, match="upsert needs ids="):
        table.upsert(text)
    table.upsert(write("zero.csv", "id,x,y,z\n0,0.0,0,-1\n"))
    assert table.search([0, 0, -1], k=1).scores.tolist() == [[1]]
    with pytest.raises(TypeError, match="upsert needs ids="):
        table.upsert(MATRIX)
    with pytest.raises(trivet.ArgumentError, match="has its own labels"):
        rt.table(named, names=NAMES)


def test_vectors_for_models_and_cosines(rt):
    path = write("list-column.csv", VECTOR_FILES["list-column.csv"])
    model = rt.model([Dense([[1, 2, 3]])])
    assert model.predict(path).tolist() == model.predict(MATRIX).tolist()
    assert rt.cosine(path, File(path)).tolist() == rt.cosine(MATRIX, MATRIX).tolist()
    with pytest.raises(trivet.FormatError, match=r'^tasks\.jsonl: line 1: has no "embedding"'):
        model.predict(Path("tasks.jsonl"))


def test_the_queue_takes_files(rt):
    table, roster = rt.table(MATRIX), rt.roster(CATALOGUES["mcp"])

    async def ask():
        async with rt.queue() as queue:
            found = await queue.search(table, Path("query.jsonl"))
            return hits(found), list(await queue.score(roster, Path("tasks.jsonl")))

    assert asyncio.run(ask()) == (hits(table.search(VECTORS[1])), list(roster.score(TASKS)))


@pytest.mark.parametrize("name", ["list-column.csv", "arrays.npz", "text-label.csv"])
def test_a_pipe_is_read_without_the_gil_and_stays_open(rt, name):
    content = write(name, (VECTOR_FILES | AGENT_FILES)[name]).read_bytes()
    make = rt.roster if name in AGENT_FILES else rt.table
    reading, writing = os.pipe()

    def feed():
        with open(writing, "wb") as stream:
            stream.write(content)

    writer = threading.Timer(0.05, feed)  # it needs the GIL while the library waits
    writer.start()
    assert list(make(File(reading)).ids) == list(make(name).ids)
    writer.join()
    os.close(reading)


def test_no_descriptor_leaks(rt):
    rt.table(["warm"]), rt.roster([QUERY])
    before, kept = os.listdir("/proc/self/fd"), []
    files = VECTOR_FILES | AGENT_FILES | {name: each[0] or "" for name, each in BAD_TABLES.items()}
    for name, content in files.items():
        for action in "ignore", "error":
            for make in rt.table, rt.roster:
                with warnings.catch_warnings(action=action):
                    try:
                        kept.append(make(write(name, content)))
                    except (trivet.Error, UserWarning) as error:
                        kept.append(error)
    assert os.listdir("/proc/self/fd") == before
    assert {trivet.Table, trivet.Roster, trivet.FileNote, trivet.FormatError} <= set(
        map(type, kept)
    )
