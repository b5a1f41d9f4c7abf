"""Where several keys could be meant, the user is asked, and an option picks one."""

import io
import json

import numpy as np
import pytest
from samples import NAMED, NUMBERED, PAIRS, VECTORS, WITH_IDS, WORDS

OTHER = [0.5, 0.5, 0.5]


def npz(**arrays):
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


def lines(header, pattern):
    return header + "\n" + "".join(pattern.format(word, str(v), *v) + "\n" for word, v in PAIRS)


@pytest.mark.parametrize(
    ("name", "content", "candidates", "option", "records"),
    [
        (
            "a.jsonl",
            [{"a": OTHER, "b": v} for v in VECTORS],
            '"a", "b"',
            "--vector-key=b",
            NUMBERED,
        ),
        (
            "a.json",
            json.dumps({"train": VECTORS, "test": [OTHER] * 2}),
            '"train", "test"',
            "--vector-key=train",
            NUMBERED,
        ),
        (
            "a.jsonl",
            [{"vectors": {"title": OTHER, "body": v}} for v in VECTORS],
            '"vectors.title", "vectors.body"',
            "--vector-key=vectors.body",
            NUMBERED,
        ),
        (
            "a.csv",
            lines("id,title_vector,content_vector", '{0},"[1,2]","{1}"'),
            '"title_vector", "content_vector"',
            "--vector-key=content_vector",
            WITH_IDS,
        ),
        (
            "a.csv",
            lines("id,p_0,p_1,q_0,q_1,q_2", "{0},1.5,2,{2},{3},{4}"),
            '"p_0:p_1", "q_0:q_2"',
            "--vector-key=q",
            WITH_IDS,
        ),
        (
            "a.csv",
            lines("id,p_0,p_1,q_0,q_1,q_2", "{0},1.5,2,{2},{3},{4}"),
            '"p_0:p_1", "q_0:q_2"',
            "--vector-key=q_0:q_2",
            WITH_IDS,
        ),
        (
            "a.npz",
            npz(train=VECTORS, test=[OTHER] * 2),
            '"train", "test"',
            "--vector-key=train",
            np.array(VECTORS),
        ),
        (
            "a.csv",
            lines("left,right,vec", '{0},x,"{1}"'),
            '"left", "right"',
            "--id-key=left",
            WITH_IDS,
        ),
        ("a.csv", lines("sku,url,vec", '{0},x,"{1}"'), '"sku", "url"', "--id-key=", NUMBERED),
        ("a.npz", npz(x=VECTORS, a=WORDS, b=WORDS[::-1]), '"a", "b"', "--id-key=a", WITH_IDS),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_rows(trivet, same_table, name, content, candidates, option, records):
    trivet.write(name, content)
    asked = option.partition("=")[0]
    trivet.refuses(f"save --table {name} --output out", f"{candidates}; {asked} picks one")
    same_table(name, content, records, option)


def test_the_only_key_is_taken_and_said_once(same_table):
    rows = [{"word": word, "features": v, "count": 3} for word, v in PAIRS]
    note = same_table("a.jsonl", rows, NAMED)
    assert note.endswith('taking "features" as the vector, "word" as the name; ignoring "count"')


def test_trivets_own_keys_need_no_note(same_table):
    assert not same_table("a.csv", lines("id,embedding", '{0},"{1}"'), WITH_IDS)


def test_a_range_of_columns(same_table):
    content = lines("id,age,x,y,z", "{0},41,{2},{3},{4}")
    same_table("a.csv", content, WITH_IDS, "--vector-key=x:z")


def test_an_option_overrides_trivets_own_key(same_table):
    rows = [{"id": 5, "sku": word, "embedding": OTHER, "mine": v} for word, v in PAIRS]
    same_table("a.jsonl", rows, WITH_IDS, "--id-key=sku", "--vector-key=mine")


def test_an_option_serves_the_file_that_has_its_key(trivet):
    trivet.write("rows.jsonl", [{"a": OTHER, "b": v} for v in VECTORS])
    trivet.write("two.jsonl", [{"c": OTHER, "d": VECTORS[1]}])
    trivet.write("own.jsonl", NUMBERED[1:2])
    trivet.write("own.npy", np.array(VECTORS[1:2]))
    line = "search --table rows.jsonl --vector-key b --queries"
    for more in (["own.jsonl"], ["own.npy"], ["two.jsonl", "--vector-key=d"]):
        assert trivet.answers(line, *more)[0]["ids"] == [1, 0, 2]


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        (
            "search --table own.jsonl --queries own.jsonl --vector-key x",
            '--vector-key: there is no "x"; the file has "embedding"',
        ),
        (
            "search --table own.jsonl --queries own.npy --vector-key x",
            'there is no "x"; the file has no named parts',
        ),
        ("search --table own.npy --queries own.jsonl --id-key x", '--id-key: there is no "x"'),
        (
            "route --agents own.jsonl --tasks own.jsonl --label-key x",
            '--label-key: there is no "x"',
        ),
        ("route --agents own.jsonl --tasks own.jsonl --text-key x", '--text-key: there is no "x"'),
    ],
)
def test_a_key_that_no_file_has_is_refused(trivet, line, phrase):
    trivet.write("own.jsonl", NUMBERED)
    trivet.write("own.npy", np.array(VECTORS))
    trivet.refuses(line, phrase)


@pytest.mark.usefixtures("model")
@pytest.mark.parametrize(
    ("name", "content", "key"),
    [
        ("a.csv", "title,body\nFirst,hello there\n", "body"),
        ("a.jsonl", [{"question": "hello there", "answer": "Hi"}] * 1, "question"),
        ("a.jsonl", [{"first": "good day", "second": "hello there"}], "second"),
        ("a.json", [{"train": ["hello there"], "test": ["good day"]}], "train"),
    ],
)
def test_texts(trivet, name, content, key):
    trivet.write(name, content)
    trivet.write("expected.txt", "hello there")
    line = "embed --encoder model --output -"
    trivet.refuses(f"embed --encoder model --output out {name}", f'"{key}"', "--text-key picks one")
    assert trivet.ok(line, name, "--text-key", key).stdout == trivet.ok(line, "expected.txt").stdout


@pytest.mark.usefixtures("model")
def test_labels(trivet):
    trivet.write("a.csv", "text,category,team\nhello there,greeting,front\n")
    trivet.refuses(
        "route --agents a.csv --tasks a.csv --encoder model",
        '"category", "team"; --label-key picks one',
    )
    (pick,) = trivet.answers("route --agents a.csv --tasks a.csv --encoder model --label-key team")
    assert pick["agents"] == ["front"]
