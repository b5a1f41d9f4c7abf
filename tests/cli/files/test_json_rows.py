"""Vectors in JSON, as services, databases and scripts write them."""

import base64
import json

import numpy as np
import pytest
from samples import NAMED, NUMBERED, PAIRS, VECTORS, WITH_IDS, WORDS


def packed(vector):
    return base64.b64encode(np.float32(vector).tobytes()).decode()


def response(vectors):
    items = [{"object": "embedding", "index": at, "embedding": v} for at, v in enumerate(vectors)]
    return {"id": "r", "object": "list", "data": items, "model": "m", "usage": {"total_tokens": 3}}


def batch_line(name, vectors):
    reply = {"status_code": 200, "body": response(vectors)}
    return {"id": "batch_req", "custom_id": name, "response": reply, "error": None}


DOCUMENTS = {
    "name to vector": (dict(PAIRS), WITH_IDS),
    "name to a matrix of one row": ({word: [v] for word, v in PAIRS}, WITH_IDS),
    "name to object": ({w: {"vector": v, "examples": ["a b"], "n": 3} for w, v in PAIRS}, WITH_IDS),
    "names under a key": ({"model": "m", "embedding_dict": dict(PAIRS)}, WITH_IDS),
    "response": (response(VECTORS), NUMBERED),
    "response in base64": (response(map(packed, VECTORS)), NUMBERED),
    "array of responses": ([response(VECTORS[:2]), response(VECTORS[2:])], NUMBERED),
    "matrix under a key": ({"model": "m", "embeddings": VECTORS}, NUMBERED),
    "matrix under the own key": ({"embedding": VECTORS}, NUMBERED),
    "matrix under any key": ({"rows": VECTORS}, NUMBERED),
    "base64 under a key": ({"embeddings": list(map(packed, VECTORS))}, NUMBERED),
    "Cohere": ({"id": "r", "embeddings": {"float": VECTORS}, "texts": WORDS, "meta": {}}, NAMED),
    "Gemini": ({"embeddings": [{"values": v} for v in VECTORS]}, NUMBERED),
    "Vertex": (
        {"predictions": [{"embeddings": {"statistics": {"n": 1}, "values": v}} for v in VECTORS]},
        NUMBERED,
    ),
    "Chroma": ({"ids": WORDS, "embeddings": VECTORS, "metadatas": [None] * 3}, WITH_IDS),
    "Pinecone": ({"vectors": {w: {"id": w, "values": v} for w, v in PAIRS}}, None),
    "Qdrant": ({"result": {"points": [{"id": w, "vector": v} for w, v in PAIRS]}}, WITH_IDS),
    "pandas' columns": (
        {"id": dict(enumerate(WORDS)), "vec": dict(enumerate(VECTORS))},
        [{"name": str(at), **row} for at, row in enumerate(WITH_IDS)],
    ),
    "plural key": (
        [{"": at, "text": w, "embeddings": v} for at, (w, v) in enumerate(PAIRS)],
        NAMED,
    ),
    "pandas' split": (
        {"columns": ["vec", "id"], "index": [0, 1, 2], "data": [pair[::-1] for pair in PAIRS]},
        WITH_IDS,
    ),
    "a key for each number": (
        [{"d10": c, "word": w, "d8": a, "d9": b} for w, (a, b, c) in PAIRS],
        NAMED,
    ),
    "a word called embedding": (
        dict(zip(["a", "embedding", "b"], VECTORS, strict=True)),
        [{"id": id, **row} for id, row in zip(["a", "embedding", "b"], NUMBERED, strict=True)],
    ),
    "one name to an object": ({WORDS[0]: NUMBERED[0]}, WITH_IDS[:1]),
    "one name under a key": ({"vectors": dict(PAIRS[:1])}, WITH_IDS[:1]),
    "a matrix with its shape": ({"shape": [1, 3], "matrix": VECTORS[:1]}, NUMBERED[:1]),
    "a short vector beside a text": (
        [{"text": w, "v": v, "bbox": [0.5] * 4} for w, v in PAIRS],
        NAMED,
    ),
    "pairs": (PAIRS, NAMED),
    "list in a string": ([{"id": w, "embedding": json.dumps(v)} for w, v in PAIRS], WITH_IDS),
    "token ids beside": ([{"_id": w, "vec": v, "tokens": [101, 7]} for w, v in PAIRS], WITH_IDS),
    "the text names a row": ([{"text": w, "embedding": v} for w, v in PAIRS], NAMED),
}


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("case", DOCUMENTS)
def test_document(same_table, case, indent):
    document, records = DOCUMENTS[case]
    records = records or [{"name": row["id"], **row} for row in WITH_IDS]
    text = json.dumps(document, indent=indent, ensure_ascii=not indent)
    same_table("rows.json", ("\ufeff" + text.replace("\n", "\r\n")) if indent else text, records)


@pytest.mark.parametrize(
    ("lines", "records"),
    [
        ([batch_line(word, [v]) for word, v in PAIRS], WITH_IDS),
        ([response([v]) for v in VECTORS], NUMBERED),
        ([{"id": word, "embeddings": [v]} for word, v in PAIRS], WITH_IDS),
        ([{"name": word, "embedding": [v]} for word, v in PAIRS], NAMED),
        ([{"word": word, "vectors": [v]} for word, v in PAIRS], NAMED),
        ([{"embeddings": VECTORS[:2]}, {"embeddings": VECTORS[2:]}], NUMBERED),
        ([{word: v} for word, v in PAIRS], WITH_IDS),
        ([{"embedding": {"values": v}} for v in VECTORS], NUMBERED),
        ([{"recordId": w, "modelOutput": {"embedding": v}} for w, v in PAIRS], WITH_IDS),
        (
            [batch_line("a", VECTORS[:2]), batch_line("b", VECTORS[2:])],
            [
                {"id": id, "embedding": v}
                for id, v in zip(["a/0", "a/1", "b"], VECTORS, strict=True)
            ],
        ),
    ],
)
def test_lines(same_table, lines, records):
    same_table("rows.jsonl", lines, records)


def test_an_index_within_a_response_is_the_id(same_table):
    document = response(VECTORS)
    document["data"].reverse()
    same_table("rows.json", json.dumps(document), [{"id": at, **NUMBERED[at]} for at in (2, 1, 0)])


@pytest.mark.parametrize("order", [(2, 0, 1), (1, 0, 2), (2, 1, 0), (0, 2, 1)])
def test_a_services_items_are_put_in_order_where_only_places_count(trivet, order):
    items = [response(VECTORS)["data"][at] for at in order]
    trivet.write("expected.npy", np.array(VECTORS))
    for content in (json.dumps(items), items, [{"data": items}]):
        trivet.write("items.json", content)
        result = trivet.ok("cosine items.json expected.npy --json")
        assert [json.loads(line)["score"] for line in result.stdout.splitlines()] == [1, 1, 1]
        assert "warning" not in result.stderr


def test_no_item_is_lost_for_a_missing_index(trivet):
    trivet.write("items.jsonl", response(VECTORS)["data"][:0:-1])
    trivet.write("expected.npy", np.array(VECTORS[1:]))
    assert [each["score"] for each in trivet.answers("cosine items.jsonl expected.npy")] == [1, 1]


def test_any_floats_in_base64(same_table, random):
    vectors = random.standard_normal((300, 2)).astype(np.float32)
    lines = [batch_line(str(at), [packed(v)]) for at, v in enumerate(vectors)]
    same_table(
        "a.jsonl", lines, [{"id": str(at), "embedding": v} for at, v in enumerate(vectors.tolist())]
    )


def test_words_that_are_also_keys(same_table):
    words = ["text", "id", "embedding", "data", *(f"w{at}" for at in range(40))]
    vectors = {word: [at, 1.5] for at, word in enumerate(words)}
    records = [{"id": word, "embedding": vector} for word, vector in vectors.items()]
    same_table("rows.json", json.dumps(vectors), records)


def test_a_long_text_is_cut_to_make_a_name(same_table):
    rows = [{"text": "é" * 2000, "embedding": [1, 0]}]
    same_table("rows.jsonl", rows, [{"name": "é" * 512, "embedding": [1, 0]}])


def test_a_pipe_gives_the_same(trivet):
    trivet.write("query.jsonl", [[0.6, 0.8, 0]])
    text = json.dumps(dict(PAIRS)).encode()
    (answer,) = trivet.answers("search --table - --queries query.jsonl", input=text)
    assert answer["ids"] == ["oak", "crème", "pier"]


def test_every_command_takes_a_response(trivet):
    trivet.write("rows.json", json.dumps(response(VECTORS)))
    trivet.write("agents.json", json.dumps(dict(PAIRS)))
    assert [a["score"] for a in trivet.answers("cosine rows.json agents.json")] == [1, 1, 1]
    found = trivet.answers("search --table agents.json --queries rows.json -k 1")
    assert [each["ids"] for each in found] == [[word] for word in WORDS]
    picks = trivet.answers("route --agents agents.json --tasks rows.json")
    assert [(each["task"], *each["agents"]) for each in picks] == list(enumerate(WORDS))


FAILED = {"custom_id": "b", "response": {"body": {"error": {"message": "Rate limit"}}}}


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        (
            [batch_line("a", VECTORS[:1]), FAILED],
            "line 2: holds a service's error, and no result: \"Rate",
        ),
        ([{"error": {"message": "Incorrect API key provided"}}], "Incorrect API key"),
        ([{"ids": WORDS[:2], "embeddings": VECTORS}], '"ids" has 2 items, and there are 3'),
        ('{"a": [1, 0],\n "b": [1, 0],\n "c": [1]}', "line 3, item 3: the vector has dimension 1"),
        ('{"a": [1, 0], "b": [1, 0], "a": [0, 1]}', 'the id "a" is repeated'),
        (json.dumps(response(VECTORS), indent=1)[:150], "not closed"),
        ('{"data": [{"embedding": [1]}\n {"embedding": [2]}]}', "line 2: expected ',' or ']'"),
        (
            '{"a": ["n/a", 0.5], "b": [1, 0]}',
            'line 1, item 1: "embedding" should be a list of numbers',
        ),
        ('{"a": ["1.0", "0.5"], "b": ["1.0", "0.0"]}', "should be a list of numbers"),
        ('{"data": [{"embedding": [null, 0.5]}]}', "is NaN"),
        ([{"columns": ["id", "a"], "data": [[101, 0.5], [102, 0.1]]}], '"id" is among the numbers'),
        ([batch_line("a", VECTORS[:1]), {"response": {"status_code": 500}}], "the status 500"),
        ([{"x0": 0.5, "x1": 1}, {"x0": 0.5}], 'line 2: has no "x1"'),
        ('{"a": null, "b": [1, 0]}', 'item 1: "embedding" is missing'),
        ([{"embeddings": {"float": [[0.5]], "int8": [[1]]}}], "--vector-key picks one"),
        ([{"object": "list", "data": []}], "has no vectors"),
    ],
)
def test_refusals(trivet, content, phrase):
    trivet.write("rows.json", content)
    trivet.refuses("save --table rows.json --output out", phrase)
