"""`trivet embed`: what it writes for each line, good or bad."""

import json
import subprocess

import numpy as np
import pytest

EMBED = "embed --encoder model"
pytestmark = pytest.mark.usefixtures("model")


def lines_of(texts):
    return "".join(json.dumps({"text": text}) + "\n" for text in texts).encode()


def vectors(trivet, texts, *options):
    answers = trivet.answers(EMBED, *options, input=lines_of(texts))
    return np.array([each["embedding"] for each in answers], np.float32)


def test_each_text_gets_a_vector_and_the_rest_is_untouched(trivet):
    kept = '{"id": 1180591620717411303424, "x": [1.50, {"é": "\\u00e9"}], "text": "hello"'
    listed = '{"embedding":[1],"text":["refund me","hello"],"id":"b"}'
    result = trivet.ok(EMBED, input=f"\ufeff{kept}}}\r\n\r\n{listed}".encode())
    first, second = map(json.loads, result.stdout.splitlines())
    assert result.stdout.decode().startswith(kept)
    assert "warning" not in result.stderr
    assert np.linalg.norm(first["embedding"]) == pytest.approx(1)
    assert second == {"text": ["refund me", "hello"], "id": "b", "embedding": second["embedding"]}
    assert second["embedding"][1] == first["embedding"] != second["embedding"][0]


def test_one_array_of_records_becomes_lines(trivet):
    records = [{"text": "hello", "tags": ["a"]}, {"text": "world"}]
    answers = trivet.answers(EMBED, input=json.dumps(records, indent=2).encode())
    assert [each.pop("embedding") for each in answers] == [
        pytest.approx(each) for each in vectors(trivet, ["hello", "world"])
    ]
    assert answers == records


def test_every_form_of_output_has_the_same_bits_across_batches(trivet):
    texts = [f"order {number % 2_500}" for number in range(5_000)]
    trivet.write("t.jsonl", lines_of(texts))
    assert not trivet.ok(f"{EMBED} t.jsonl --output v.npy").stdout
    array = np.load("v.npy")
    assert (array.dtype, array.shape) == (np.float32, (5_000, 32))
    assert np.array_equal(array[:2_500], array[2_500:])
    assert np.array_equal(array[[7, -1]], vectors(trivet, [texts[7], texts[-1]]))
    assert not trivet.ok(f"{EMBED} t.jsonl --output v.jsonl").stdout
    with open("v.jsonl") as file:
        assert np.array_equal(np.float32([json.loads(line)["embedding"] for line in file]), array)


def test_a_pipe_is_answered_line_by_line(trivet):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(trivet.command(f"{EMBED} -"), **pipes) as process:
        for text in ["hello", "", "world"]:
            process.stdin.write(lines_of([text]))
            process.stdin.flush()
            answer = json.loads(process.stdout.readline())
            assert (answer["text"], bool(answer["embedding"])) == (text, bool(text))
        process.stdin.close()
    assert process.returncode == 1


@pytest.mark.parametrize(
    "line",
    [
        b'{"id":"b","text":""}',
        b'{"id":"b","text":" \\n"}',
        b'{"id":"b","text":"caf\xe9"}',
        b'{"id":"b","text":"a \\ud83d"}',
        b'{"id":"b","text":7}',
        b'{"id":"b","text":[]}',
        b'{"id":"b","title":"hello"}',
        b'{"id":"b","text":"hel',
    ],
)
def test_a_bad_line_spoils_only_itself(trivet, line):
    trivet.write("t.jsonl", lines_of(["hello"]) + line + b"\n" + lines_of(["world"]))
    due = vectors(trivet, ["hello", "world"])
    result = trivet.run(f"{EMBED} t.jsonl")
    first, bad, last = map(json.loads, result.stdout.decode().splitlines())
    assert (result.returncode, bad["id"], bad["embedding"]) == (1, "b", None)
    assert "t.jsonl: line 2: " in result.stderr
    assert np.array_equal(np.float32([first["embedding"], last["embedding"]]), due)
    assert trivet.run(f"{EMBED} t.jsonl --output v.npy").returncode == 1
    assert np.array_equal(np.load("v.npy"), np.insert(due, 1, 0, axis=0))


def test_bytes_that_are_not_utf8_are_kept_as_escapes(trivet):
    line = b'{"text":"caf\xe9 \xc3\xa9","note":"\xff\xe2\x82"}'
    result = trivet.run(EMBED, input=line)
    due = json.loads(line.decode(errors="surrogateescape")) | {"embedding": None}
    assert json.loads(result.stdout.decode()) == due
    assert "not valid UTF-8" in trivet.run(EMBED, input=result.stdout).stderr


@pytest.mark.parametrize("blank", [None, [], ""])
def test_a_record_with_a_blank_text_keeps_its_other_keys(trivet, blank):
    record = {"id": "b", "text": blank, "url": "/blank"}
    result = trivet.run(EMBED, input=json.dumps(record).encode())
    assert (result.returncode, json.loads(result.stdout)) == (1, record | {"embedding": None})
    assert "line 1: the text is empty" in result.stderr


def test_cuts_and_unknown_tokens_are_warnings_that_name_their_lines(trivet):
    result = trivet.ok(EMBED, input=lines_of(["hello " * 30, "hello " * 31, "สวัสดี"]))
    whole, cut, unknown = (json.loads(each)["embedding"] for each in result.stdout.splitlines())
    assert whole == cut != unknown
    assert len(unknown) == 32
    warnings = [line for line in result.stderr.splitlines() if "warning" in line]
    assert [line.split(": ")[3] for line in warnings] == ["line 2", "line 3"]
    assert "32" in warnings[0]


def test_many_cuts_are_counted(trivet):
    result = trivet.ok(EMBED, input=lines_of(["hello " * 40] * 100 + ["hello"]))
    assert "100 of 101 texts" in result.stderr
    assert len(result.stderr.splitlines()) < 30


def test_prefixes_come_from_the_model_or_the_options(trivet, model, tiny_encoder):
    plain, query, passage = vectors(trivet, ["hello", "query: hello", "passage: hello"])
    assert np.array_equal(vectors(trivet, ["hello"], "--as=query")[0], plain)
    tiny_encoder(model, prompts={"query": "query: "})
    assert np.array_equal(vectors(trivet, ["hello"])[0], plain)
    assert np.array_equal(vectors(trivet, ["hello"], "--as=query")[0], query)
    assert np.array_equal(vectors(trivet, ["hello"], "--as=query", "--query-prefix=")[0], plain)
    given = vectors(trivet, ["hello"], "--as=document", "--document-prefix=passage: ")
    assert np.array_equal(given[0], passage)


def test_precision_and_decimals(trivet):
    fine = vectors(trivet, ["hello world"])
    assert 0 < np.abs(vectors(trivet, ["hello world"], "--precision=int8") - fine).max() < 0.05
    (rounded,) = trivet.answers(f"{EMBED} --decimals 2", input=lines_of(["hello world"]))
    assert rounded["embedding"] == [round(float(value), 2) for value in fine[0]]
    coarse = trivet.ok(f"{EMBED} --decimals 1", input=lines_of(["hello world"])).stdout
    assert ((fine < 0) & (fine > -0.05)).any()
    assert b"-0.0" not in coarse


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ("--as passage", "query, document"),
        ("--precision float16", "int16"),
        ("--query-prefix q", "needs --as"),
        ("--decimals 0", "1 to 9"),
        ("t.jsonl --output t.jsonl", "would replace the input"),
    ],
)
def test_wrong_usage(trivet, options, phrase):
    trivet.write("t.jsonl", lines_of(["hello"]))
    trivet.refuses(f"{EMBED} {options}", phrase, status=2)


@pytest.mark.parametrize("name", ["v.npy", "v.jsonl"])
def test_the_wrong_file_leaves_an_older_output(trivet, name):
    trivet.write(name, "older")
    trivet.refuses(f"{EMBED} --output {name}", "line 1: ", input=b"id,year\n1,1999\n")
    assert (trivet.folder / name).read_text() == "older"


def test_a_broken_folder_is_refused_by_its_file(trivet, model):
    (model / "model.safetensors").write_bytes(b"")
    trivet.refuses(f"{EMBED} --output v.npy", "model/model.safetensors", input=lines_of(["a"]))
