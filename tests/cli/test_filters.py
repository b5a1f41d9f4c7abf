"""Lists of ids, ranges on rows' attributes, and many tags."""

import numpy as np
import pytest

SEARCH = "search --queries q.npy --table"
VECTORS = [[1, 0], [4, 1], [1, 1], [0, 1]]
YEARS = [1995, 2001, None, 2020]
NAMES = ["ash", "elm", "fir", "oak"]


@pytest.fixture(autouse=True)
def files(trivet):
    trivet.write("t.npy", np.array(VECTORS))
    trivet.write("q.npy", np.array([1.0, 0]))
    trivet.write("t.jsonl", rows(lambda year: {"attributes": {"year": year, "size": 3}}))


def rows(keys_for):
    return [
        {"name": name, "embedding": vector} | keys_for(year)
        for name, vector, year in zip(NAMES, VECTORS, YEARS, strict=True)
    ]


def table(header, pattern):
    cells = zip(NAMES, VECTORS, YEARS, strict=True)
    return "\n".join([header, *(pattern.format(n, *v, y or "") for n, v, y in cells)])


def found(trivet, line):
    [answer] = trivet.answers(line)
    return answer["ids"]


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ("--range year=2001:", [1, 3]),
        ("--range year=:2001", [0, 1]),
        ("--range year=:", [0, 1, 3]),
        ("--range year=2001", [1]),
        ("--range year=1990:2010 --range year=2000: --range size=-3:3", [1]),
        ("--range year=2001.0000001:2019", []),
        ("--only oak --only 1 --only oak", [1, 3]),
        ("--only oak --only ash --only elm --exclude elm --range year=2000:", [3]),
    ],
)
def test_a_file_and_its_saved_table_filter_alike(trivet, options, ids):
    trivet.ok("save --table t.jsonl --output saved")
    assert found(trivet, f"{SEARCH} t.jsonl {options}") == ids
    assert found(trivet, f"{SEARCH} saved {options}") == ids


@pytest.mark.parametrize(
    ("name", "content", "key"),
    [
        ("a.jsonl", rows(lambda year: {"year": year}), "year"),
        ("a.jsonl", rows(lambda year: {"year": year or float("nan")}), "year"),
        ("a.jsonl", rows(lambda year: {"about": {"year": year}}), "about.year"),
        ("a.csv", table("name,x,y,year", "{},{},{},{}"), "year"),
        ("a.csv", table("Name;Dim0;Dim1;YEAR", "{};{};{};{}"), "year"),
        ("a.csv", table("NAME,X,Y,ATTRIBUTES.YEAR", "{},{},{},{}"), "year"),
        ("a.csv", table("name,embedding,attributes.year", '{},"[{},{}]",{}'), "year"),
    ],
)
def test_a_key_or_column_is_taken_by_name(trivet, name, content, key):
    trivet.write(name, content)
    for source in (name, f"t.npy --meta {name}"):
        assert found(trivet, f"{SEARCH} {source} --range {key}=2000:") == [1, 3]
        saving = trivet.ok(f"save --table {source} --attribute {key} --output saved")
        assert "year" not in saving.stderr.lower()
        assert found(trivet, f"{SEARCH} saved --range {key}=2000:") == [1, 3]


def test_an_array_of_integers_in_an_archive(trivet):
    np.savez("a.npz", embeddings=np.array(VECTORS, float), year=[1995, 2001, 0, 2020])
    assert found(trivet, f"{SEARCH} a.npz --range year=2000:") == [1, 3]


def test_a_column_that_is_not_named_stays_in_the_vector(trivet):
    trivet.write("a.csv", "name,x,y,year\nash,1,0,0\nelm,1,0,5\n")
    trivet.write("q.npy", np.array([0, 0, 1.0]))
    assert found(trivet, f"{SEARCH} a.csv") == [1, 0]


@pytest.mark.parametrize(
    ("attributes", "said"),
    [
        ({"author": "Ann"}, "not a number"),
        ({"time": 1.8e18}, "too large"),
        ({f"a{n}": n for n in range(20)}, "no room"),
        ("tall, green", "unknown key"),
        ({"": 1, "x" * 2000: 1, "\0": 1}, ""),
    ],
)
def test_other_programs_attributes_fail_nothing(trivet, attributes, said):
    trivet.write("a.jsonl", rows(lambda _: {"attributes": attributes}))
    result = trivet.ok(f"{SEARCH} a.jsonl --json")
    assert b'"ids":[0,1,2,3]' in result.stdout
    assert said in result.stderr
    assert result.stderr.count("warning") == bool(said)


def test_a_misspelling_of_attributes(trivet):
    trivet.write("a.jsonl", rows(lambda _: {"atributes": {"year": 2000}}))
    assert 'did you mean "attributes"' in trivet.ok(f"{SEARCH} a.jsonl").stderr


def test_a_vector_among_the_attributes(trivet):
    trivet.write("a.jsonl", [{"attributes": {"vector": v, "n": n}} for n, v in enumerate(VECTORS)])
    assert "warning" not in trivet.ok(f"{SEARCH} a.jsonl").stderr
    assert found(trivet, f"{SEARCH} a.jsonl --range n=2:") == [2, 3]


def test_a_row_may_stop_short_of_its_attributes(trivet):
    trivet.write("a.csv", "name,x,y,attributes.year\nash,1,0,1995\nelm,4,1\nfir,1,1,7\n")
    assert found(trivet, f"{SEARCH} a.csv") == [0, 1, 2]
    assert found(trivet, f"{SEARCH} a.csv --range year=0:") == [0, 2]


def test_mistakes_are_named(trivet):
    trivet.write("a.jsonl", rows(lambda year: {"year": year or "unknown"}))
    trivet.ok("save --table t.jsonl --output saved")
    trivet.ok("save --table a.jsonl --output bare")
    for source in ("t.jsonl", "saved"):
        trivet.refuses(f"{SEARCH} {source} --range yaer=1:", "--range", 'did you mean "year"')
        trivet.refuses(f"{SEARCH} {source} --only oka", "--only", 'did you mean "oak"')
    trivet.refuses(f"{SEARCH} bare --range year=1:", "--attribute")
    trivet.refuses(f"{SEARCH} t.npy --range year=1:", "--meta")
    trivet.refuses(f"{SEARCH} a.jsonl --range year=1:", "line 3", '"year" should be a number')
    trivet.refuses("save --table t.jsonl --attribute yaer --output new", 'did you mean "year"')
    many = " ".join(f"--range a{n}=1" for n in range(17))
    trivet.refuses(f"{SEARCH} t.jsonl {many}", "limit of 16")


@pytest.mark.parametrize("text", ["year", "year>=2000", "=1:2", "year=", "year=2:1", "year=1:2:3"])
def test_a_range_that_is_not_one(trivet, text):
    trivet.refuses(f"{SEARCH} t.jsonl --range {text}", "--range", status=2)


@pytest.mark.parametrize("metric", ["cosine", "dot", "euclidean"])
def test_liked_rows_are_queries_that_leave_themselves_out(trivet, random, metric):
    """With many ties, a row is often not the first of its own results."""
    vectors = random.integers(-1, 2, (40, 2))
    trivet.write("t.npy", vectors)
    trivet.ok(f"save --table t.npy --metric {metric} --output saved")
    liked = [39, 5, 17, 5]
    threshold = "--max-distance 0.5" if metric == "euclidean" else "--min-score 0.9"
    for options in ("-k 2 --exclude 3", f"--only 5 --only 17 {threshold}", f"--only 5 {threshold}"):
        due = []
        for row in liked:
            trivet.write("q.npy", vectors[row])
            [answer] = trivet.answers(f"{SEARCH} saved {options} --exclude {row}")
            due.append(answer | {"query": row})
        likes = " ".join(f"--like {row}" for row in liked)
        assert trivet.answers(f"search --table saved {options} {likes}") == due


def test_1100_tenants(trivet):
    records = [{"embedding": [1, n], "tags": [f"tenant{n % 1100}"]} for n in range(2200)]
    trivet.write("a.jsonl", records)
    trivet.write("tasks.jsonl", [{"embedding": [1, 0], "require": ["tenant1099"]}])
    trivet.ok("save --table a.jsonl --output saved")
    trivet.ok("save --agents a.jsonl --output roster")
    for source in ("a.jsonl", "saved"):
        options = "--any tenant1099 --any tenant7 --any tenant1099"
        assert found(trivet, f"{SEARCH} {source} {options}") == [7, 1099, 1107, 2199]
        trivet.refuses(f"{SEARCH} {source} {options} --any tenant1100", 'the tag "tenant1100"')
    for source in ("a.jsonl", "roster"):
        [pick] = trivet.answers(f"route --agents {source} --tasks tasks.jsonl -k 3")
        assert pick["agents"] == [1099, 2199]


def test_tasks_that_list_their_agents(trivet):
    ids = [7, "elm", "fir"]
    trivet.write("a.jsonl", [{"id": id, "embedding": [1, n]} for n, id in enumerate(ids)])
    lists = [["fir", 7], "elm", [], None, ["gone"]]
    trivet.write("tasks.jsonl", [{"embedding": [1, 0], "only_agents": each} for each in lists])
    cells = ["fir|7", "elm", "[]", "", "gone"]
    trivet.write("tasks.csv", "embedding,only_agents\n" + "".join(f"1 0,{c}\n" for c in cells))
    for name in ("tasks.jsonl", "tasks.csv"):
        line = f"route --agents a.jsonl --tasks {name} -k 3"
        picks = trivet.answers(line)
        assert [pick["agents"] for pick in picks] == [[7, "fir"], ["elm"], [], ids, []]
        assert '"only_agents" has "gone", which is no agent' in trivet.ok(line).stderr
    trivet.write("tasks.jsonl", [{"embedding": [1, 0], "only_agents": ["7"]}])
    trivet.skips("route --agents a.jsonl --tasks tasks.jsonl", "the agent's id is 7")
