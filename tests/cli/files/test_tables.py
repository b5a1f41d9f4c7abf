"""Vectors in CSV, TSV and word vectors' text."""

import csv
import io

import numpy as np
import pytest
from samples import NAMED, NUMBERED, PAIRS, VECTORS, WITH_IDS


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


WIDE = [["id", "x0", "x1", "x2"], *([word, *vector] for word, vector in PAIRS)]
LISTS = [["id", "embedding"], *([word, str(vector)] for word, vector in PAIRS)]

SPELLINGS = {
    "plain": table,
    "CRLF and a mark": lambda rows: "\ufeff" + table(rows, lineterminator="\r\n"),
    "CR": lambda rows: table(rows, lineterminator="\r"),
    "no last break": lambda rows: table(rows).rstrip(),
    "semicolons": lambda rows: table(rows, delimiter=";"),
    "tabs": lambda rows: table(rows, delimiter="\t"),
    "bars": lambda rows: table(rows, delimiter="|"),
    "all quoted": lambda rows: table(rows, quoting=csv.QUOTE_ALL),
    "blank rows": lambda rows: "\n" + table(rows, lineterminator="\n\n,\n"),
    "title": lambda rows: table([["My vectors, exported"], [], *rows]),
    "padded title": lambda rows: table([["Export", *[""] * (len(rows[0]) - 1)], *rows]),
    "stated delimiter": lambda rows: "sep=;\n" + table(rows, delimiter=";"),
    "last delimiter": lambda rows: table([*row, ""] for row in rows),
    "capitals and spaces": lambda rows: table([[f" {c.upper()} " for c in rows[0]], *rows[1:]]),
    "columns reversed": lambda rows: table(row[::-1] for row in rows),
    "two files joined": lambda rows: table([*rows[:2], rows[0], *rows[2:]]),
    "a note with a line break": lambda rows: table(
        [*row, 'one,\n"two"' if at else "remark"] for at, row in enumerate(rows)
    ),
}


@pytest.mark.parametrize("name", ["rows.csv", "rows"])
@pytest.mark.parametrize("rows", [WIDE, LISTS], ids=["wide", "lists"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings(same_table, spelling, rows, name):
    same_table(name, SPELLINGS[spelling](rows), WITH_IDS)


@pytest.mark.parametrize(
    "spell",
    [
        lambda v: str(np.array(v)),
        lambda v: np.array2string(np.array(v), max_line_width=6),
        lambda v: repr(np.float32(v)),
        lambda v: str([np.float32(x) for x in v]),
        lambda v: f"tensor({v}, grad_fn=<DivBackward0>)",
        lambda v: str(tuple(v)),
        lambda v: str([v]),
        lambda v: "|".join(map(str, v)),
        lambda v: "{" + ",".join(f"{x:g}" for x in v) + "}",
        lambda v: " ".join(f"{x:+.3E}" for x in v),
        lambda v: ",".join(f"{x:.1f}".removeprefix("0") for x in v),
    ],
)
def test_lists_as_they_are_printed(same_table, spell):
    same_table("rows.csv", table([["id", "vec"], *([w, spell(v)] for w, v in PAIRS)]), WITH_IDS)


NUMBERS = "1.0,0.0,0.0\n0.6,0.8,0.0\n0.0,0.0,2.0\n"
BY_NUMBER = [{"name": str(10 * at + 5), **row} for at, row in enumerate(NUMBERED)]
SMALL = [{"name": "oak", "embedding": [1, 0]}, {"name": "elm", "embedding": [3, 4]}]
WORD_LINES = "crème 1.0 0.0 0.0\noak 0.6 0.8 0.0\npier 0.0 0.0 2.0\n"


@pytest.mark.parametrize(
    ("name", "content", "records"),
    [
        ("a.csv", NUMBERS, NUMBERED),
        ("a.tsv", NUMBERS.replace(",", "\t"), NUMBERED),
        ("a.txt", NUMBERS.replace(",", ", "), NUMBERED),
        ("a.csv", "# x,y,z\n" + NUMBERS, NUMBERED),
        ("a.csv", "Exported,2026-01-02\nRows,3\n\n" + NUMBERS, NUMBERED),
        ("a.csv", table([["Item", "Values", "", ""], *WIDE]), WITH_IDS),
        (
            "a.csv",
            "# Exported on the second of January\n# by the night shift\n" + NUMBERS,
            NUMBERED,
        ),
        (
            "a.csv",
            table(
                [
                    [*[f"c{at}x" for at in range(200)], "id", "vec"],
                    *([*[1] * 200, w, v] for w, v in PAIRS),
                ]
            ),
            WITH_IDS,
        ),
        ("a.csv", table([[0, 1, 2], *WIDE[1:]]), NAMED),
        ("a.csv", table([10 * at + 5, *v] for at, v in enumerate(VECTORS)), BY_NUMBER),
        (
            "a.txt",
            table(([10 * at + 5, *v] for at, v in enumerate(VECTORS)), delimiter=" "),
            BY_NUMBER,
        ),
        ("a.csv", table([["doc_id", "vec"], *LISTS[1:]]), WITH_IDS),
        (
            "a.csv",
            table([["doc_id", "vec"], *([7, v] for v in VECTORS)]),
            [{"name": "7", **row} for row in NUMBERED],
        ),
        ("a.csv", ",0,1\noak,1,0\nelm,3,4\n", SMALL),
        ("a.txt", "oak 1 0\nelm 3 4\n", SMALL),
        ("a.csv", 'coords,product\n"[1, 0]",red oak\n', [{"name": "red oak", "embedding": [1, 0]}]),
        ("a.csv", "x,y,z\n" + NUMBERS, NUMBERED),
        ("a.csv", "0,1,2\n" + NUMBERS, NUMBERED),
        ("a.csv", NUMBERS.replace(",", ";").replace(".", ","), NUMBERED),
        ("a.csv", '"1,0",0,0\n"0,6","0,8",0\n0,0,2\n', NUMBERED),
        ("a.csv", table([["", 0, 1, 2], *([at, *v] for at, v in enumerate(VECTORS))]), NUMBERED),
        ("a.tsv", table([["", 0, 1, 2], *WIDE[1:]], delimiter="\t"), NAMED),
        ("a.csv", table([at, *v] for at, v in enumerate(VECTORS)), NUMBERED),
        ("a.csv", table(WIDE[1:]), NAMED),
        ("a.csv", table([["V1", "V2", "V3"], *WIDE[1:]]), NAMED),
        ("a.csv", table([["word", "x", "y", "z"], *WIDE[1:]]), NAMED),
        (
            "a.csv",
            table(
                [
                    ["d10", "text", "d8", "d9", "year"],
                    *([c, w, a, b, 1999] for w, (a, b, c) in PAIRS),
                ]
            ),
            NAMED,
        ),
        (
            "a.csv",
            table([["", "text", "embeddings"], *([at, w, v] for at, (w, v) in enumerate(PAIRS))]),
            NAMED,
        ),
        (
            "a.csv",
            "id,embedding\ncrème,AACAPwAAAAAAAAAA\noak,mpkZP83MTD8AAAAA\npier,AAAAAAAAAAAAAABA",
            WITH_IDS,
        ),
        ("copy.txt", "0\tcrème\t[1,0,0]\n1\toak\t[0.6,0.8,0]\n2\tpier\t[0,0,2]\n", NAMED),
        ("a.txt", NUMBERS.replace(",", " "), NUMBERED),
        ("glove.txt", WORD_LINES, NAMED),
        ("glove", "\ufeff" + WORD_LINES.replace("\n", "\r\n\r\n"), NAMED),
        ("a.vec", "3 3\n" + WORD_LINES.replace("\n", " \n"), NAMED),
    ],
)
def test_layouts(same_table, name, content, records):
    same_table(name, content, records)


def test_odd_words(same_table):
    words = [
        "1,000",
        "the",
        ",",
        '"',
        "1990",
        ". . .",
        "at name@domain.com",
        "nan",
        "</s>",
        "{",
        "the",
        "#",
    ]
    lines = "".join(f"{word} {at}.5 -1e-3\n" for at, word in enumerate(words))
    records = [{"name": word, "embedding": [at + 0.5, -1e-3]} for at, word in enumerate(words)]
    same_table("glove.txt", lines, records)


def test_a_word_that_is_not_utf8_gets_one_warning(trivet):
    trivet.write("a.vec", b"3 2\ncaf\xe9 1.0 0.0\n\xe8 0.5 0.5\noak 0.0 1.0\n")
    result = trivet.ok("search --table a.vec --like oak --json")
    assert b'"names":[null,"caf"]' in result.stdout
    assert (
        result.stderr.count("line 2: this row's name is not UTF-8")
        == result.stderr.count("warning")
        == 1
    )


def test_ids_names_and_tags_keep_their_spelling(same_table):
    content = (
        'id,name,tags,vec\n007,1984,"a, b",[1]\n7.0,5" disk,"[\'c\', ""d\'e""]",[2]\n1.10,,,[3]\n'
    )
    records = [
        {"id": "007", "name": "1984", "tags": ["a", "b"], "embedding": [1]},
        {"id": 7, "name": '5" disk', "tags": ["c", "d'e"], "embedding": [2]},
        {"id": "1.10", "embedding": [3]},
    ]
    same_table("rows.csv", content, records)


def test_every_bit_of_many_rows_is_kept(same_table, random):
    vectors = random.standard_normal((700, 48)).astype(np.float32) * np.float32(1e-4)
    records = [{"embedding": row} for row in vectors.tolist()]
    same_table("wide.csv", table(vectors.tolist()), records)
    same_table(
        "lists.csv", table([["vec"], *([[float(str(x)) for x in row]] for row in vectors)]), records
    )


@pytest.mark.parametrize("first", [[], ["id"]])
def test_long_arrays_as_numpy_prints_them(same_table, random, first):
    vectors = random.integers(-999, 999, (3, 384)) / 1000
    rows = [[*[at][: len(first)], vector] for at, vector in enumerate(vectors)]
    records = [{"embedding": row} for row in vectors.tolist()]
    same_table("rows.csv", table([[*first, "embedding"], *rows]), records)


@pytest.mark.parametrize(
    ("name", "meta"),
    [
        ("meta.tsv", "crème\noak\npier\n"),
        ("meta.txt", "\ufeffcrème\r\noak\r\npier"),
        ("meta.csv", "name\ncrème\noak\npier\n"),
        ("meta.tsv", "Word\tCount\ncrème\t9\noak\t5\npier\t1\n"),
        ("meta.json", '["crème", "oak", "pier"]'),
    ],
)
def test_names_in_a_second_file(trivet, same_table, name, meta):
    trivet.write(name, meta)
    same_table("vectors.tsv", NUMBERS.replace(",", "\t"), NAMED, "--meta", name)


GOOD = "id,x0,x1\n" + "".join(f"r{at},0.5,1\n" for at in range(3))


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        (GOOD + "b,1,two\n", 'line 5: in the column "x1", "two" is not a number'),
        (GOOD + "b,,1\n", 'line 5: the column "x0" is blank'),
        (GOOD + "b,1\n", "line 5: has 2 cells, and the header has 3"),
        (
            GOOD + "b,c,1,2\n",
            "line 5: has 4 cells, and the header has 3; a cell with the delimiter",
        ),
        (GOOD + '"b,1,2\nc,1,2\n"d",1,2\n', "line 5: a quote is not closed"),
        (GOOD + 'b,"0,5",1\n', "another decimal mark"),
        (GOOD.replace("\n", "\r") + '"b\nc",1,2\rd,1\r', "line 7: has 2 cells"),
        ('id,x0,x1\na,"1,234",1\nb,5,1\n', "decimal comma or a separator of thousands"),
        ("0,1,2\n3,4,5\n", "may be a header or a row"),
        ("id,x0,x1,x1\na,1,2,3\n", 'two columns are named "x1"'),
        (table([["id", "vec"], ["a", np.zeros(2000)]]), '"..." in place of most of its numbers'),
        ('id,vec\na,"[0.1, 0.2, 0."\n', "is not closed: it was cut off"),
        (
            'id,vec\na,"[1, 2]"\nb,"[1, x]"\nc,"[1, 2]"\n',
            'line 3: "vec" should be a list of numbers, and has: x]',
        ),
        ('text,vec\nfirst one,\nnext one,"[1, 2]"\n', 'line 2: "vec" is missing or empty'),
        ("name;vec\na;[0,6 0,8]\n", "should be a list of numbers"),
        ('id,vec\na,"array([1., 2.]), array([3., 4.])"\n', "should be a list of numbers"),
        ("id,vec\na,[1,0,0]\n", "needs quotes"),
        ("id,year\n1,1999\n", 'no column has vectors or texts; the columns are "id", "year"'),
        ("id,vec\ncaf\xe9,[1]\n".encode("cp1252"), 'line 2: "id" is not UTF-8'),
        (GOOD.encode("utf-16"), "iconv -f UTF-16 -t UTF-8 rows.csv"),
        (GOOD.encode() + b"b,1\0,2\n", "line 5: holds a zero byte"),
    ],
)
def test_bad_tables(trivet, content, phrase):
    trivet.write("rows.csv", content)
    trivet.refuses("save --table rows.csv --output out", phrase)


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        ("4 3\n" + WORD_LINES, "gives 4 rows, and the file has 3"),
        (WORD_LINES + "elm  \n", "line 4: has 0 numbers"),
        (WORD_LINES + "elm 1.0 0.5\n", "line 4: has 2 numbers, and the file's rows have 3"),
        ("elm 1.0 0.5 0.5 0.5\n" + WORD_LINES, "line 1: has 4 numbers, and the file's rows have 3"),
        (WORD_LINES + "elm 1.0 0.5x 1.0\n", 'line 4: "0.5x" is not a number'),
    ],
)
def test_bad_word_vectors(trivet, content, phrase):
    trivet.write("words.txt", content)
    trivet.refuses("save --table words.txt --output out", phrase)
