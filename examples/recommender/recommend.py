#!/usr/bin/env python3
"""Lists the films most like a film, or those that a user should see next."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import trivet
from ratings import Ratings, film_vectors, invent, read

Ranking = list[tuple[int, float]]  # film ids and scores, best first


class Recommender:
    def __init__(self, runtime: trivet.Runtime, ratings: Ratings) -> None:
        self.ratings = ratings
        self.ids, self.vectors = film_vectors(ratings)
        tags = [ratings.genres[film] for film in self.ids.tolist()]
        # A vector's length grows with the film's popularity. That says nothing of how alike two
        # films are, so the cosine drops it, but it does bear on whether a user will like one.
        self.by_likeness = runtime.table(self.vectors, ids=self.ids, tags=tags, metric="cosine")
        self.by_appeal = runtime.table(self.vectors, ids=self.ids, tags=tags, metric="dot")

    def similar(self, film: int, k: int, genres: Sequence[str] = ()) -> Ranking:
        """The films most like this one, in any of the genres."""
        if film not in self.ids:
            raise LookupError(f"no user has liked a film with the id {film}")
        others = trivet.Filter(any=genres, exclude=film)
        query = self.vectors[self.ids == film]
        return _rankings(self.by_likeness.search(query, k, filter=others))[0]

    def for_users(self, users: Sequence[int], k: int, genres: Sequence[str] = ()) -> list[Ranking]:
        """For each user, the best films in any of the genres that they have not seen."""
        tastes, filters = [], []
        for user in users:
            theirs = self.ratings.users == user
            liked = self.ratings.films[theirs & self.ratings.liked]
            if not len(liked):
                raise LookupError(f"user {user} has liked no film")
            tastes.append(self.vectors[np.searchsorted(self.ids, liked)].sum(axis=0))
            filters.append(trivet.Filter(any=genres, exclude=self.ratings.films[theirs]))
        # One call for them all. A filter applies before the best are chosen, so each user gets k.
        return _rankings(self.by_appeal.search(tastes, k, filter=filters))


def _rankings(result: trivet.SearchResult) -> list[Ranking]:
    return [
        list(zip(ids[:count].tolist(), scores[:count].tolist(), strict=True))
        for ids, scores, count in zip(result.ids, result.scores, result.counts, strict=True)
    ]


def show(heading: str, ranking: Ranking, ratings: Ratings) -> None:
    print(heading)
    for film, score in ranking:
        print(f"{score:8.3f} {film:7}  {ratings.titles[film]}  [{', '.join(ratings.genres[film])}]")


def run(options: argparse.Namespace) -> None:
    ratings = read(options.data) if options.data else invent()
    known = {genre for genres in ratings.genres.values() for genre in genres}
    if unknown := set(options.genre) - known:
        raise LookupError(f"{min(unknown)} is not a genre; they are {', '.join(sorted(known))}")
    with trivet.Runtime(options.backend) as runtime:
        recommender = Recommender(runtime, ratings)
        for film in options.like:
            ranking = recommender.similar(film, options.k, options.genre)
            show(f"Like {ratings.titles[film]}:", ranking, ratings)
        rankings = recommender.for_users(options.user, options.k, options.genre)
        for user, ranking in zip(options.user, rankings, strict=True):
            show(f"For user {user}:", ranking, ratings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--like", type=int, nargs="+", default=[], metavar="FILM", help="film ids")
    parser.add_argument("--user", type=int, nargs="+", default=[], help="user ids")
    parser.add_argument("--genre", nargs="+", default=[], help="only films in one of these")
    parser.add_argument("-k", type=int, default=10, help="films in each list (default: 10)")
    parser.add_argument("--data", type=Path, help="a MovieLens folder (default: invented data)")
    parser.add_argument("--backend", default="auto", help="auto, cuda, opencl or cpu")
    options = parser.parse_args()
    if not options.like and not options.user:
        parser.error("give --like, --user or both")
    try:
        run(options)
    except (LookupError, OSError, ValueError, trivet.Error) as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()
