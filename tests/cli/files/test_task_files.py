"""Tasks and texts from CSV, plain text and JSON with other keys."""

import json
import select
import subprocess

import pytest

TEXTS = ["refund my card, please", "book a flight", '[urgent] "hello" code']
ROUTE = "route --agents agents.jsonl --encoder model -k 2 --tasks"
QUOTED = ['"' + text.replace('"', '""') + '"' for text in TEXTS]


@pytest.fixture(autouse=True)
def agents(trivet, model):
    trivet.write(
        "agents.jsonl",
        [{"id": "billing", "text": TEXTS[0], "tags": ["money"]}, {"id": "7", "text": TEXTS[1]}],
    )


FILES = {
    "lines.txt": "\n".join(TEXTS),
    "lines": "\ufeff" + "\r\n\r\n".join(TEXTS) + "\r\n",
    "mac.txt": "\r".join(TEXTS),
    "one.csv": "text\n" + "\n".join(QUOTED),
    "typed.csv": "Question\n" + "\n".join(TEXTS),
    "bare.csv": "\n".join(QUOTED),
    "asked": "question\n" + "\n".join(TEXTS),
    "comments.csv": "# exported\n" * 40 + "text\n" + "\n".join(QUOTED),
    "details.csv": "text,year,rating,votes\n"
    + "\n".join(f"{each},1999,4.5,100" for each in QUOTED),
    "piped": "text\n" + "\n".join(QUOTED),
    "wide.csv": "when;prompt;year\n"
    + "\n".join(f"2026-01-02 10:00;{each};1999" for each in QUOTED),
    "unquoted.tsv": "text\tsource\n" + "\n".join(f"{text}\tweb" for text in TEXTS),
    "array.json": json.dumps(TEXTS),
    "input.json": json.dumps({"model": "m", "input": TEXTS}, indent=1),
    "keyed.jsonl": [{"page_content": text, "metadata": {"source": "a.pdf"}} for text in TEXTS],
    "nested.json": json.dumps(
        {"about": "My own tasks", "rows": [{"row": {"body": t}} for t in TEXTS]}
    ),
    "parts.json": json.dumps(
        [{"data": [{"text": text[:3]}, {"text": text[3:], "alias": "a"}]} for text in TEXTS]
    ),
    "list.yaml": "".join(f"- {json.dumps(text)}\n" for text in TEXTS),
}


@pytest.mark.parametrize("name", FILES)
def test_every_command_takes_the_texts(trivet, name):
    trivet.write(name, FILES[name])
    trivet.write("expected.jsonl", [{"text": text} for text in TEXTS])
    for line in (
        ROUTE,
        "embed --encoder model --output -",
        "search --encoder model --table agents.jsonl --queries",
        "save --encoder model --output - --table",
    ):
        result = trivet.ok(line, name)
        assert result.stdout == trivet.ok(line, "expected.jsonl").stdout
        assert result.stderr.count(f" {name}: ") <= 1


@pytest.mark.parametrize(
    "lines",
    [
        ["hello, world", "thanks, bye"],
        ["[urgent] call me", "[1] see above"],
        ["call 555 1234", "route 66 1"],
        ["question, then answer", "one more"],
        ["name", "message"],
        ["Hello, team", "refund me, now"],
        ["Review,please", "one more", "and another"],
        ["one text", "[1,2,3]", '{"a":1} is JSON', "two texts", "three texts"],
        ["\x1b[31mred\x1b[0m text"],
        ["<b>bold</b> claim"],
        ['"quoted" start', 'open "quote'],
    ],
)
def test_prose_is_not_taken_for_another_format(trivet, lines):
    trivet.write("lines.txt", "\n".join(lines))
    assert [each["text"] for each in trivet.answers("embed --encoder model lines.txt")] == lines


@pytest.mark.parametrize(
    ("name", "header", "texts"),
    [
        ("a.tsv", "id\ttext\n", ['"Hello', "world two", 'disk of 5"', "four things"]),
        ("a.csv", "", ["I want a refund now", "Hello, water my plants and then feed them"]),
    ],
)
def test_no_line_is_lost_to_a_quote_or_a_comma(trivet, name, header, texts):
    lines = (f"{at}\t{text}" if header else text for at, text in enumerate(texts))
    trivet.write(name, header + "\n".join(lines))
    records = trivet.answers(f"embed --encoder model {name}")
    assert [each.get("text", each.get("1")) for each in records] == texts


@pytest.mark.parametrize(
    "text", ["I paid 1,000 dollars\nsend 2,000 back", "{name} wants it\nand more"]
)
def test_nor_is_prose_in_a_pipe(trivet, text):
    records = trivet.answers("embed --encoder model", input=text.encode())
    assert [each["text"] for each in records] == text.splitlines()


def test_a_quoted_line_break_is_part_of_the_text(trivet):
    trivet.write("a.csv", 'id,text,n\n007,"one\r\n\r\ntwo",5\n8,42,x\n')
    records = trivet.answers("embed --encoder model a.csv")
    assert [{**each, "embedding": 0} for each in records] == [
        {"id": "007", "text": "one\r\n\r\ntwo", "n": "5", "embedding": 0},
        {"id": 8, "text": "42", "n": "x", "embedding": 0},
    ]


def test_embed_keeps_every_column(trivet):
    numbers = {f"x{at}": at + 0.5 for at in range(300)}
    trivet.write(
        "a.csv", f"{','.join(numbers)},text\n{','.join(map(str, numbers.values()))},hello\n"
    )
    (record,) = trivet.answers("embed --encoder model a.csv")
    assert {**record, "embedding": 0} == {**numbers, "text": "hello", "embedding": 0}


def test_an_object_from_ids_to_texts(trivet):
    trivet.write("a.json", json.dumps({f"t{at}": "book a flight" for at in range(4)}))
    assert [each["task"] for each in trivet.answers(f"{ROUTE} a.json")] == ["t0", "t1", "t2", "t3"]


def test_one_file_gives_agents_and_tasks_their_own_lists(trivet):
    splits = {
        "train": [["refund my card", "a"], ["book a flight", "b"]],
        "test": [["book a flight", "a"]],
    }
    trivet.write("a.json", [splits])
    line = (
        "evaluate --agents a.json --tasks a.json --encoder model --text-key train --text-key test"
    )
    (figures,) = trivet.answers(line)
    assert (figures["tasks"], figures["accuracy"]) == (1, 0)


def test_the_turns_of_a_chat_are_not_tasks(trivet):
    turns = [{"role": "system", "content": "Be kind"}, {"role": "user", "content": "hello there"}]
    trivet.write("a.jsonl", [{"messages": turns}])
    assert len(trivet.skips(f"{ROUTE} a.jsonl", 'there is no "text"')) == 1


def test_a_tasks_own_columns(trivet):
    trivet.write("a.csv", "id,text,require,exclude_agents\nt1,hello,money,\nt2,hello,,billing\n")
    picks = trivet.answers(f"{ROUTE} a.csv")
    assert [(each["task"], each["agents"]) for each in picks] == [
        ("t1", ["billing"]),
        ("t2", ["7"]),
    ]


def test_a_bad_row_spoils_only_itself(trivet):
    trivet.write("a.csv", "id,text\nt1,hello\nt2,hello, again\nt3,hello\n")
    picks = trivet.skips(f"{ROUTE} a.csv", "line 3: has 3 cells")
    assert [each["status"] for each in picks] == ["ok", "bad_input", "ok"]


@pytest.mark.parametrize(
    ("header", "options"), [("text,label", []), ("Query,Tool", []), ("a,b", ["--label-key=b"])]
)
def test_labelled_tasks(trivet, header, options):
    trivet.write(
        "a.csv", f"{header}\n{QUOTED[0]},billing\n{QUOTED[1]},7\n{QUOTED[0]},7\n{QUOTED[2]},\n"
    )
    labels = zip([0, 1, 0, 2], ["billing", "7", "7", None], strict=True)
    trivet.write(
        "a.jsonl",
        "\n"
        + "".join(json.dumps({"text": TEXTS[at], "label": label}) + "\n" for at, label in labels),
    )
    line = "evaluate --agents agents.jsonl --encoder model --tasks"
    (figures,) = trivet.answers(line, "a.csv", *options)
    assert figures["tasks"] == 4
    assert [figures] == trivet.answers(line, "a.jsonl")


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ("hi\n", "book a flight\n"),
        ("id,text\nt1,hello\n", "t2,book\n"),
        ('{"input":["book a flight"]}\n', '{"input":["hello there"]}\n'),
        ('{"prompt":"hi"}\n', '{"prompt":"book"}\n'),
    ],
)
def test_a_pipe_is_answered_a_line_at_a_time(trivet, first, later):
    command = trivet.command(f"{ROUTE} - --json")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as run:
        for text in (first, later):
            run.stdin.write(text.encode())
            assert select.select([run.stdout], [], [], 120)[0]
            assert json.loads(run.stdout.readline())["status"] == "ok"
        run.stdin.close()
    assert run.returncode == 0
