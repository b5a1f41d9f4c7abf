"""JSON Lines as people save it, through `trivet route`."""

import base64
import gzip
import json
from decimal import Decimal, getcontext

import numpy as np
import pytest
from safetensors.numpy import save

ROUTE = "route --agents a.jsonl --tasks t.jsonl -k 3"
AGENTS = [
    {"id": "審査", "embedding": [[1, 0.5]], "tags": ["ç"], "attributes": {"a": 0.1, "b": 1e7}},
    {"id": 'q"}\\', "embedding": [0.25, 1], "attributes": {"b": -1e7, "a": 0.3}, "capacity": 2},
]
TASKS = [{"id": "t", "embedding": [1, 0], "any": ["ç"]}, {"id": 2, "embedding": [0, 1e-7]}]
GOOD = '{"embedding":[1,0]}\n'


def lines(records, **options):
    return "".join(json.dumps(record, **options) + "\n" for record in records)


def packed(record):
    vectors = np.float32(record["embedding"])
    texts = [base64.encodebytes(row.tobytes()).decode() for row in np.atleast_2d(vectors)]
    return record | {"embedding": texts if vectors.ndim == 2 else texts[0]}


FORMS = {
    "base64": lambda records: lines(map(packed, records)).replace("/", "\\/"),
    "no indent": lambda records: lines([r | {"x": [{}, {}]} for r in records], indent=0),
    "byte-order mark": lambda records: "\ufeff" + lines(records),
    "joined files": lambda records: "".join("\ufeff" + lines([record]) for record in records),
    "CRLF": lambda records: lines(records).replace("\n", "\r\n"),
    "blank lines": lambda records: "\n" + lines(records).replace("\n", "\n \t\n\n"),
    "no last newline": lambda records: lines(records).rstrip(),
    "unescaped": lambda records: lines(records, ensure_ascii=False, separators=(",", ":")),
    "sorted keys": lambda records: lines(records, sort_keys=True),
    "pretty": lambda records: lines(records, indent=2),
    "array": json.dumps,
    "pretty array": lambda records: "\ufeff" + json.dumps(records, indent="\t") + "\r\n",
    "odd text": lambda records: lines([r | {"text": "a\0\x1b\u2028"} for r in records]),
    "nulls": lambda records: lines([{"name": None, "min_score": None} | r for r in records]),
    "extra keys": lambda records: lines(
        [r | {"x": [{"]": float("nan")}, 10**30]} for r in records]
    ),
}


@pytest.fixture(autouse=True)
def files(trivet):
    trivet.write("a.jsonl", AGENTS)
    trivet.write("t.jsonl", TASKS)


@pytest.mark.parametrize("form", FORMS)
def test_the_same_as_the_clean_file(trivet, form):
    line = f"{ROUTE} --weight a=1 --weight b=1e-7 --explain"
    clean = trivet.answers(line)
    assert [answer["agents"] for answer in clean] == [["審査"], ["審査", 'q"}\\']]
    trivet.write("a.jsonl", FORMS[form](AGENTS))
    trivet.write("t.jsonl", FORMS[form](TASKS))
    answers = trivet.answers(line)
    for skill in (skill for answer in answers for skill in answer["skills"]):
        skill.pop("text", None)
    assert answers == clean


def test_records_that_straddle_reads(trivet):
    tasks = [{"id": '\\"' * (n % 97) + str(n), "embedding": [1, 0]} for n in range(20_000)]
    tasks[5]["text"] = "\\" * 1_000_001
    line = "route --agents a.jsonl --tasks -"
    answers = trivet.answers(line, input=json.dumps(tasks).encode())
    assert [answer["task"] for answer in answers] == [task["id"] for task in tasks]


def test_an_unknown_key_gets_one_warning(trivet):
    trivet.write("t.jsonl", [{"embedding": [1, 0], "requires": ["x"], "text": "a"}] * 50)
    warning, device = trivet.ok(ROUTE).stderr.splitlines()
    assert 't.jsonl: line 1: ignoring the unknown key "requires"; did you mean "require"' in warning
    assert "ran on" in device


def test_ids_come_back_as_given(trivet):
    ids = ["1", '"1"', "-1", "1.5", "1e3", '""', '"\\u00e9"', str(2**64 - 1), str(2**64), "9" * 40]
    trivet.write("t.jsonl", "".join(f'{{"id":{each},"embedding":[1,0]}}\n' for each in ids))
    trivet.write("a.jsonl", [{"id": 2**64 + n, "embedding": [1, n]} for n in range(2)])
    output = trivet.ok(f"{ROUTE} --json").stdout.decode().splitlines()
    assert [line.split(",")[0] for line in output] == [f'{{"task":{each}' for each in ids]
    assert json.loads(output[0])["agents"] == [2**64, 2**64 + 1]


def test_no_tasks_is_no_failure(trivet):
    for empty in ["", "\n", "[]", "\ufeff"]:
        trivet.write("t.jsonl", empty)
        result = trivet.ok(ROUTE)
        assert (result.stdout, result.stderr) == (b"", "trivet: warning: t.jsonl: holds no tasks\n")


def test_numbers_are_read_as_numpy_reads_them(trivet, random):
    """A model that passes its feature on shows the very float that was read."""
    floats = (random.normal(size=3_000) * 10.0 ** random.integers(-30, 17, 3_000)).astype("f4")
    getcontext().prec = 120
    texts = ["0", "1E2", "1e+2", "1e-60", "1e-99999999999", "0." + "0" * 10_000 + "1e10001"]
    for value in floats:
        middle = (Decimal(float(value)) + Decimal(float(np.nextafter(value, np.float32(0))))) / 2
        texts += [str(value), repr(float(value)), f"{middle:f}"]
        texts += [f"{middle:.{digits}e}" for digits in (14, 15, 16, 18, 19)]
    trivet.write("m", save({"weight": np.ones((1, 1), np.float32)}, {"activations": "none"}))
    trivet.write("a.jsonl", "{}")
    trivet.write("t.jsonl", "".join(f'{{"features":[{text}]}}\n' for text in texts))
    answers = trivet.answers(f"{ROUTE} --model m --weight similarity=0")
    read = np.float32([answer["scores"][0] for answer in answers])
    np.testing.assert_array_equal(read, np.float32([float(text) for text in texts]))


def fails(trivet, name, *phrases):
    """A bad agent stops the command, and a bad task only itself."""
    if name == "a.jsonl":
        trivet.refuses(ROUTE, *phrases)
    else:
        assert trivet.skips(ROUTE, *phrases)[0]["status"] == "ok"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"embedding":[1,0', "cut off"),
        ('{"embedding":[1,0]\n' + GOOD, "not closed"),
        ('{"id":"a\n' + GOOD, "string is not closed"),
        ('{"id":1\0}', "zero byte"),
        ("{'embedding':[1,0]}", "double quotes"),
        ('{"embedding" [1,0]}', "expected ':'"),
        ('{"embedding":[1,0],}', "double quotes"),
        ('{"embedding":[1,0]]', "expected ',' or '}'"),
        ('{"embedding":[1 0]}', "expected ',' or ']'"),
        ('{"embedding":[1,0,]}', "after the comma"),
        ('{"embedding":[1,"0"]}', "expected a number"),
        ('{"embedding":[1,0x1]}', "expected ',' or ']'"),
        ('{"embedding":[0,05]}', "expected a number"),
        ('{"embedding":"1 and 0"}', "list of numbers"),
        ('{"embedding":[[1,0],[1]]}', "vector 2 has 1"),
        ('{"embedding":[[[1,0]]]}', "expected a number"),
        ('{"embedding":[1,0,0]}', "dimension 3"),
        ('{"embedding":[1,0],"embedding":[1,0]}', "twice"),
        ('{"id":true,"embedding":[1,0]}', "a string or a number"),
        ('{"name":"a\\u0000b","embedding":[1,0]}', "\\u0000"),
        ('{"name":"\\ud800","embedding":[1,0]}', "surrogate"),
        ('{"embedding":"AACAPwAAAA=="}', "base64 of float32"),
        (b'{"id":"caf\xe9","embedding":[1,0]}', "not UTF-8"),
        ('{"min_score":"0.5","embedding":[1,0]}', "should be a number"),
        ("[1,0]", "expected an object"),
    ],
)
@pytest.mark.parametrize("name", ["a.jsonl", "t.jsonl"])
def test_a_bad_line_is_named(trivet, name, line, cause):
    trivet.write(name, f"{GOOD}\n".encode() + (line.encode() if isinstance(line, str) else line))
    fails(trivet, name, f"{name}: line 3: ", cause)


@pytest.mark.parametrize(
    ("name", "keys", "cause"),
    [
        ("a.jsonl", {"id": 0.0}, "the id 0 is repeated"),
        ("a.jsonl", {"index": 0}, 'the "index" is the id'),
        ("a.jsonl", {"name": "x" * 1_025}, "1024 bytes"),
        ("a.jsonl", {"id": "0"}, 'the ids 0 and "0"'),
        ("a.jsonl", {"embedding": [1, float("nan")]}, "number 2 of vector 1 is not finite"),
        ("a.jsonl", {"embedding": [1] * 16_385}, "limit is 16384"),
        ("a.jsonl", {"tags": "c,go"}, "list of strings"),
        ("a.jsonl", {"tags": ["x" * 1_025]}, "1024 bytes"),
        ("a.jsonl", {"attributes": {"load": "high"}}, '"load" should be a number'),
        ("a.jsonl", {"attributes": {"load": 1e30}}, '"load" should be a number'),
        ("a.jsonl", {"attributes": {str(n): 0 for n in range(17)}}, "16 distinct attributes"),
        ("a.jsonl", {"capacity": -1}, "whole number"),
        ("a.jsonl", {"capacity": 1.5}, "whole number"),
        ("t.jsonl", {"embedding": None}, "--weight similarity=0"),
        ("t.jsonl", {"embedding": [[1, 0], [0, 1]]}, "a task has one"),
        ("t.jsonl", {"require": [1]}, "list of strings"),
        ("t.jsonl", {"ranges": {"A": [0, 1]}}, 'did you mean "a"'),
        ("t.jsonl", {"ranges": {"a": [1, 0]}}, "[low, high]"),
        ("t.jsonl", {"ranges": {"a": 1}}, "[low, high]"),
        ("t.jsonl", {"exclude_agents": [["x"]]}, "a string or a number"),
        ("t.jsonl", {"only_agents": [["x"]]}, "a string or a number"),
    ],
)
def test_a_bad_value_is_named(trivet, name, keys, cause):
    trivet.write(name, json.dumps([{"embedding": [1, 0]}, {"embedding": [1, 0]} | keys]))
    fails(trivet, name, f"{name}: line 1, item 2: ", cause)


def test_an_excluded_string_is_not_taken_for_a_number(trivet):
    trivet.write("a.jsonl", [{"id": 7, "embedding": [1, 0]}])
    trivet.write("t.jsonl", [{"embedding": [1, 0], "exclude_agents": ["7"]}])
    trivet.skips(ROUTE, "t.jsonl: line 1", "the agent's id is 7")


OTHER_FILES = {
    "holds no agents": "",
    "CSV": "id,embedding\na,1\n",
    "is text, not JSON Lines in UTF-8 with an object on each line; it begins: # a": f"# a\n{GOOD}",
    "Git LFS": "version https://git-lfs.github.com/spec/v1\n",
    "UTF-16": GOOD.encode("utf-16"),
    "gzip": gzip.compress(GOOD.encode()),
    ".npy": np.ones(2),
    "array is not closed": f"[{GOOD},",
    "nothing after the array": f"[{GOOD}]{GOOD}",
}


@pytest.mark.parametrize("cause", OTHER_FILES)
def test_other_kinds_of_file(trivet, cause):
    trivet.write("a.jsonl", OTHER_FILES[cause])
    trivet.refuses(ROUTE, "a.jsonl: ", cause)


def test_the_limit_on_a_line(trivet):
    trivet.write("t.jsonl", '{"embedding":[' + "0," * (32 << 20) + "0]}")
    trivet.refuses(ROUTE, "t.jsonl: line 1", "64 MiB")
