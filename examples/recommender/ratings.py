"""Films and who liked them, and the vectors that are learnt from that. No Trivet here."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Vectors = NDArray[np.float64]

LEAST_STARS_LIKED = 3.5
GENRES = ["Action", "Comedy", "Documentary", "Drama", "Horror", "Romance", "Sci-Fi", "Western"]


@dataclass
class Ratings:
    titles: dict[int, str]  # by film id
    genres: dict[int, list[str]]
    # An element for each rating:
    users: Integers
    films: Integers
    liked: NDArray[np.bool_]


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    """Opens a file, and adds its name to any error about its content."""
    with open(path, encoding="utf-8-sig", newline="") as file:
        try:
            yield file
        except (ValueError, csv.Error) as error:
            raise ValueError(f"{path}: {error}") from None


def read(folder: Path) -> Ratings:
    """From movies.csv and ratings.csv, as MovieLens lays them out."""
    with _opened(folder / "movies.csv") as file:
        reader = csv.DictReader(file, restval="")
        if not {"movieId", "title", "genres"} <= set(reader.fieldnames or ()):
            raise ValueError("expected the header movieId,title,genres")
        films = {int(row["movieId"]): row for row in reader}
    with _opened(folder / "ratings.csv") as file:
        if not file.readline().replace('"', "").startswith("userId,movieId,rating"):
            raise ValueError("expected a header that begins userId,movieId,rating")
        users, rated, stars = np.loadtxt(
            file, "i8,i8,f4", delimiter=",", quotechar='"', usecols=(0, 1, 2), unpack=True, ndmin=1
        )
        if not np.isfinite(stars).all():
            raise ValueError(f"a rating by user {users[~np.isfinite(stars)][0]} is not a number")
    if unknown := set(np.unique(rated).tolist()) - films.keys():
        raise ValueError(f"film {min(unknown)} is rated, but is not in movies.csv")
    titles = {film: row["title"] for film, row in films.items()}
    genres = {film: list(filter(None, row["genres"].split("|"))) for film, row in films.items()}
    return Ratings(titles, genres, users, rated, stars >= LEAST_STARS_LIKED)


def invent(user_count: int = 1000, film_count: int = 2000, seen_each: int = 60) -> Ratings:
    """Each film has two genres. Each user mostly watches, and likes, those of two others."""
    random = np.random.default_rng(0)

    def two_genres(count: int) -> NDArray[np.bool_]:
        return random.permuted(np.tile(np.arange(len(GENRES)) < 2, (count, 1)), axis=1)

    of_film = two_genres(film_count)
    appeal = 2.0 * two_genres(user_count) @ of_film.T + random.normal(0, 0.5, film_count)
    seen = np.argsort(-appeal - random.gumbel(size=appeal.shape))[:, :seen_each]
    liked = np.take_along_axis(appeal, seen, axis=1) + random.normal(size=seen.shape) > 2
    return Ratings(
        {film: f"Film {film}" for film in range(film_count)},
        {film: [GENRES[at] for at in np.flatnonzero(row)] for film, row in enumerate(of_film)},
        np.repeat(np.arange(user_count), seen_each),
        seen.ravel(),
        liked.ravel(),
    )


def film_vectors(ratings: Ratings, dimension: int = 32) -> tuple[Integers, Vectors]:
    """The films that someone liked, in order of id, and a vector for each.

    The vectors span the leading right singular vectors of the users x films matrix of likes. They
    are found by subspace iteration, which never has to make that matrix.
    """
    _, users = np.unique(ratings.users[ratings.liked], return_inverse=True)
    ids, films = np.unique(ratings.films[ratings.liked], return_inverse=True)
    if not len(ids):
        raise ValueError(f"no film has a rating of {LEAST_STARS_LIKED} or more")
    vectors = np.random.default_rng(0).normal(size=(len(ids), min(dimension, users.max() + 1)))
    for _ in range(6):
        columns = [np.bincount(films, np.bincount(users, each[films])[users]) for each in vectors.T]
        vectors = np.linalg.qr(np.column_stack(columns)).Q
    return ids, vectors
