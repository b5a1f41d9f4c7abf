import gc
import os
import pickle
import shutil
import threading

import numpy as np
import pytest
import tiny_encoders
import trivet
from trivet import TextReport, TextWarning

TEXTS = ["refund me", "Héllo, world", "reset my password"]
pytestmark = pytest.mark.filterwarnings("error")


class Column:
    """Like a column of pandas or Arrow, whose items are not str until NumPy views it."""

    def __init__(self, items):
        self.items = items

    def __array__(self, dtype=None, copy=None):
        return np.array(self.items, object)


@pytest.fixture
def encoder(rt, tiny):
    return rt.encoder(tiny)


def test_it_describes_itself(rt, tiny, encoder, tmp_path, monkeypatch):
    assert (encoder.name, encoder.precision) == (str(tiny), "int16")
    assert (encoder.dimension, encoder.most_tokens) == (32, 32)
    assert (encoder.query_prefix, encoder.document_prefix) == ("query: ", "passage: ")
    monkeypatch.chdir(tmp_path)
    copy = rt.encoder(shutil.copytree(tiny, "copy"))
    assert (copy.name, copy.fingerprint) == (str(tmp_path / "copy"), encoder.fingerprint)
    others = [rt.encoder(tiny, precision="int8"), rt.encoder(tiny, query_prefix=""), rt.encoder()]
    assert len({each.fingerprint for each in [encoder, *others]}) == 4
    assert others[2].name == trivet.DEFAULT_ENCODER


def test_a_vector_does_not_depend_on_its_batch(encoder):
    vectors = encoder.encode(TEXTS)
    assert (vectors.shape, vectors.dtype) == ((3, 32), np.float32)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, rtol=1e-6)
    assert len({vector.tobytes() for vector in vectors}) == 3
    assert [encoder.encode(text).tolist() for text in TEXTS] == vectors.tolist()
    assert encoder.encode([]).shape == (0, 32)


def test_a_role_chooses_the_prefix(rt, tiny, encoder):
    for role, prefix in (("query", "query: "), ("document", "passage: ")):
        assert np.array_equal(encoder.encode("hello", role=role), encoder.encode(prefix + "hello"))
    given = rt.encoder(tiny, query_prefix="search ", document_prefix="")
    assert np.array_equal(given.encode("hello", "query"), encoder.encode("search hello"))
    assert np.array_equal(given.encode("hello", "document"), encoder.encode("hello"))


@pytest.mark.parametrize(
    "make",
    [
        tuple,
        iter,
        np.array,
        Column,
        lambda texts: dict(enumerate(texts)).values(),
        lambda texts: np.array(texts, object),
        lambda texts: [*np.array(texts)],
    ],
)
def test_any_list_of_texts_is_taken(rt, encoder, make):
    assert np.array_equal(encoder.encode(make(TEXTS)), encoder.encode(TEXTS))
    table = rt.table(make(TEXTS), encoder=encoder)
    assert np.array_equal(table.search(make(TEXTS), k=3).scores, table.search(TEXTS, k=3).scores)
    roster = rt.roster(trivet.Agents(texts=TEXTS), encoder=encoder)
    assert list(roster.score(make(TEXTS))) == list(roster.score(TEXTS))


@pytest.mark.parametrize("item", [None, float("nan"), b"bytes"])
@pytest.mark.parametrize("index", [0, 2])
@pytest.mark.parametrize("make", [list, Column])
def test_what_is_not_a_str_is_refused_by_its_index(rt, encoder, item, index, make):
    texts = make([*TEXTS[:index], item, *TEXTS[index:]])
    table = rt.table(TEXTS, encoder=encoder)
    roster = rt.roster({"text": "hello"}, encoder=encoder)
    for call in (encoder.encode, encoder.tokenise, table.search, table.insert, roster.score):
        with pytest.raises(trivet.WrongTypeError, match=f"text at index {index}: expected a str"):
            call(texts)


@pytest.mark.parametrize("given", [None, b"bytes", {"text": "hello"}, 7, [["hello"]]])
def test_what_is_not_a_list_of_texts_is_refused(encoder, given):
    with pytest.raises(trivet.WrongTypeError, match="expected a str"):
        encoder.encode(given)


def test_each_text_has_its_own_verdict(encoder):
    texts = ["hello", "", "me " * 31, "a\ud800b", "สวัสดี", "me " * 30, " \t", "hello\0"]
    report = TextReport()
    vectors = encoder.encode(texts, report=report)
    verdicts = ["whole", "empty", "cut", "not_utf8", "unknown", "whole", "empty", "whole"]
    assert (report.verdicts, report.device) == (verdicts, "cpu")
    assert report.token_counts[:3] == [3, 0, 32]
    assert np.array_equal(vectors[0], encoder.encode("hello"))
    assert np.array_equal(vectors[2], vectors[5])
    assert not vectors[[1, 3, 6]].any()
    with pytest.warns(TextWarning) as seen:
        assert np.array_equal(encoder.encode(texts, report=trivet.Report()), vectors)
    (warning,) = seen
    places = [part.split(": ")[0] for part in str(warning.message).split("; ") if ": " in part]
    assert places == [
        "text at index 2",
        "each text at indices 1, 6",
        "text at index 3",
        "text at index 4",
    ]
    assert warning.filename == __file__


def test_a_warning_is_short_and_is_repeated(run_script, tiny):
    said = run_script(f"""
        import warnings
        warnings.showwarning = lambda message, *_: print(message)
        encoder = trivet.Runtime("cpu").encoder({str(tiny)!r})
        for _ in range(2):
            encoder.encode([""] * 1000)
    """)
    assert said.count("indices 0, 1, 2, 3, 4, 5, 6, 7, 8, 9 and 990 more: ") == 2


def test_tokens_give_the_vectors_of_their_texts(encoder):
    first = len(tiny_encoders.BERT_SPECIALS) + 2 * len(tiny_encoders.CHARACTERS)
    words = [first + tiny_encoders.WORDS.index(word) for word in ("refund", "me")]
    assert encoder.tokenise("Refund me").tolist() == [2, *words, 3]
    tokens, vectors = encoder.tokenise(TEXTS, "query"), encoder.encode(TEXTS, "query")
    assert np.array_equal(encoder.encode_tokens(tokens), vectors)
    flat = np.concatenate(tokens).astype(np.int64)
    assert np.array_equal(encoder.encode_tokens(flat, [len(ids) for ids in tokens]), vectors)
    assert np.array_equal(encoder.encode_tokens(np.stack([tokens[1]] * 2)), vectors[[1, 1]])
    assert encoder.encode_tokens([]).shape == (0, 32)
    with pytest.warns(TextWarning, match="index 0"):
        assert len(encoder.tokenise("me " * 99)) == 32


@pytest.mark.parametrize(
    "arguments",
    [
        ([[2, -1]],),
        ([[2, 2**32 + 5]],),
        ([[2, 9999]],),
        ([[2.0, 3.0]],),
        ([[]],),
        ([[5] * 33],),
        ([2, 3],),
        ([2, 3], [3]),
        ([2, 3], [3, -1]),
    ],
)
def test_bad_tokens_are_refused(encoder, arguments):
    with pytest.raises((trivet.ArgumentError, trivet.LimitError)):
        encoder.encode_tokens(*arguments)


def test_outputs_go_where_they_are_asked_to(rt, encoder):
    out = np.empty((3, 32), np.float32)
    assert encoder.encode(TEXTS, out=out) is out
    used = rt.pool_stats().used_bytes
    pooled = encoder.encode(TEXTS, pooled=True)
    assert np.array_equal(pooled, out)
    assert rt.pool_stats().used_bytes > used
    with pytest.raises(trivet.ArgumentError, match=r"shape \(2, 32\)"):
        encoder.encode(TEXTS[:2], out=out)


def test_wrong_settings_and_folders_are_named(rt, tiny, encoder, tmp_path):
    with pytest.raises(trivet.ArgumentError, match='"int4" is not a precision'):
        rt.encoder(tiny, precision="int4")
    with pytest.raises(trivet.ArgumentError, match='"passage" is not a role'):
        encoder.encode("hello", role="passage")
    for missing in (tmp_path / "modle", str(tmp_path / "modle"), "./modle", tiny / "config.json"):
        with pytest.raises(trivet.FileError, match=f"{missing}: not a folder"):
            rt.encoder(missing)
    broken = shutil.copytree(tiny, tmp_path / "broken")
    os.truncate(broken / "model.safetensors", 5000)
    with pytest.raises(trivet.FormatError, match=r"model\.safetensors"):
        rt.encoder(broken)


def test_lifetimes(tiny):
    encoder = trivet.Runtime("cpu").encoder(tiny)
    gc.collect()
    expected = encoder.encode(TEXTS, "query")
    with pytest.raises(TypeError, match="cannot be copied"):
        pickle.dumps(encoder)
    table = encoder._runtime.table(expected, encoder=encoder)
    encoder.close()
    with pytest.raises(trivet.ClosedError, match="encoder"):
        encoder.encode("hello")
    del encoder
    gc.collect()
    assert table.search(TEXTS, k=1).ids.tolist() == [[0], [1], [2]]
    with trivet.Runtime("cpu") as rt:
        encoder = rt.encoder(tiny)
        with pytest.raises(trivet.ArgumentError, match="runtime"):
            table._runtime.table(TEXTS, encoder=encoder)
    with pytest.raises(trivet.ClosedError):
        encoder.tokenise("hello")


def test_threads_encode_until_it_is_closed(encoder):
    texts = TEXTS * 20
    expected, agreed = encoder.encode(texts), []
    started = threading.Barrier(4)

    def work():
        agreed.append(np.array_equal(encoder.encode(texts), expected))
        started.wait()
        try:
            while np.array_equal(encoder.encode(texts), expected):
                pass
        except trivet.ClosedError:
            agreed.append(True)

    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    started.wait()
    encoder.close()
    for thread in threads:
        thread.join()
    assert agreed == [True] * 6


def test_a_forked_child_encodes(run_script, tiny):
    said = run_script(f"""
        import os, sys
        rt = trivet.Runtime("cpu", threads=2)
        encoder, texts = rt.encoder({str(tiny)!r}), ["hello world"] * 200
        expected = encoder.encode(texts)
        print("huggingface_hub" in sys.modules, flush=True)
        roster = rt.roster([{{"id": "a", "text": "hello"}}])
        if not (child := os.fork()):
            print(np.array_equal(encoder.encode(texts), expected), roster.score("me").best)
            sys.exit()
        print(os.waitpid(child, 0)[1])
    """)
    assert said == "False\nTrue ['a']\n0\n"
