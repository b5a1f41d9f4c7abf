"""examples/recommender."""

import dataclasses
import importlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

EXAMPLE = Path(__file__).parents[3] / "examples/recommender"


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE)
    return importlib.import_module("recommend")


def run(*arguments):
    command = [sys.executable, EXAMPLE / "recommend.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


def test_lists_are_the_best_of_what_passes(rt, example):
    ratings = example.invent()
    recommender = example.Recommender(rt, ratings)
    ids, vectors, genres = recommender.ids, recommender.vectors, ["Horror", "Western"]

    def check(ranking, scores, left_out):
        passing = [
            (film, pytest.approx(score, abs=1e-5))
            for score, film in sorted(zip(scores, ids.tolist(), strict=True), reverse=True)
            if film not in left_out and set(genres) & set(ratings.genres[film])
        ]
        assert ranking == passing[:10]

    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    for at in range(10):
        check(recommender.similar(ids[at], 10, genres), units @ units[at], {ids[at]})
    for user, ranking in enumerate(recommender.for_users(range(10), 10, genres)):
        theirs = ratings.users == user
        likes = np.isin(ids, ratings.films[theirs & ratings.liked])
        check(ranking, likes @ vectors @ vectors.T, set(ratings.films[theirs]))


def test_it_finds_likes_that_were_held_back_more_often_than_popularity_does(rt, random, example):
    ratings = example.invent()
    known = random.random(len(ratings.users)) < 0.8
    columns = {name: getattr(ratings, name)[known] for name in ("users", "films", "liked")}
    training = dataclasses.replace(ratings, **columns)
    popular = np.argsort(-np.bincount(training.films, training.liked))
    found = by_popularity = 0
    for user, ranking in enumerate(example.Recommender(rt, training).for_users(range(300), 10)):
        held_back = set(ratings.films[(ratings.users == user) & ratings.liked & ~known])
        unseen = popular[~np.isin(popular, training.films[training.users == user])]
        found += len(held_back & dict(ranking).keys())
        by_popularity += len(held_back & set(unseen[:10]))
    assert found > 2 * by_popularity > 0


@pytest.fixture
def folder(tmp_path):
    films = 'movieId,title,genres\r\n5,"Été, An (1999)",Drama|War\r\n9,B,Drama\r\n20,C,War\r\n'
    (tmp_path / "movies.csv").write_text(films, encoding="utf-8-sig")
    rows = "1,5,5.0,0\n1,9,4.0,0\n2,9,3.5,0\n2,20,1.0,0\n1,20,4.0,0\n"
    (tmp_path / "ratings.csv").write_text("userId,movieId,rating,timestamp\n" + rows)
    return tmp_path


def test_the_program(folder):
    lines = run("--user", "1", "2", "--genre", "Comedy", "-k", "3").stdout.splitlines()
    assert lines[::4] == ["For user 1:", "For user 2:"]
    assert sum("Comedy" in line for line in lines) == 6
    done = run("--data", folder, "--like", "20", "--user", "2", "--genre", "War")
    assert [line.split(maxsplit=2)[-1] for line in done.stdout.splitlines()] == [
        "C:",
        "Été, An (1999)  [Drama, War]",
        "2:",
        "Été, An (1999)  [Drama, War]",
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--like", "6"], "film with the id 6"),
        (["--user", "3"], "user 3 has liked no film"),
        (["--user", "1", "--genre", "war"], "war is not a genre; they are Drama, War"),
        (["--user", "1", "--data", "missing"], "movies.csv"),
    ],
)
def test_refusals(folder, arguments, cause):
    done = run("--data", folder, *arguments)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, "", 1)
    assert cause in done.stderr


@pytest.mark.parametrize(
    ("name", "line", "cause"),
    [
        ("ratings.csv", "2,5,nan,0", "user 2 is not a number"),
        ("ratings.csv", "2,5,good,0", "'good'"),
        ("movies.csv", "seven,D,War", "'seven'"),
    ],
)
def test_a_bad_value_is_refused_with_its_file(folder, example, name, line, cause):
    with open(folder / name, "a") as file:
        print(line, file=file)
    with pytest.raises(ValueError, match=f"{name}: .*{cause}"):
        example.read(folder)
