"""Times one request from its text to the best of CLINC150's 150 agents, which have 100 skills each.

The peer is what a script would do: Hugging Face's tokenizers, ONNX Runtime in float32, and NumPy.
It runs with each form of the graph, and with one thread for NumPy or all, and its fastest counts.
The sides take turns, so that a change in the machine's speed reaches them all.
"""

import argparse
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import trivet
from threadpoolctl import threadpool_limits
from tokenizers import Tokenizer

from .clinc150 import INTENTS, read_texts
from .sides.onnxruntime_side import encoder_session
from .work import Floats

REQUESTS, TURN = 900, 100
PAUSE = 0.2  # seconds for the last side's threads to stop spinning
LEAST_AGREEMENT = 0.99  # float32 and int16 may part on a near tie


@dataclass
class Side:
    name: str
    route: Callable[[str], object]
    numpy_threads: int = 1
    seconds: list[float] = field(default_factory=list)
    picks: list[object] = field(default_factory=list)

    def take_turn(self, requests: list[str]) -> None:
        time.sleep(PAUSE)
        with threadpool_limits(self.numpy_threads):
            for request in requests:
                start = time.perf_counter()
                self.picks.append(self.route(request))
                self.seconds.append(time.perf_counter() - start)

    def summary(self) -> str:
        median, p99 = np.percentile(self.seconds, (50, 99)) * 1e6
        return f"{median:8,.0f} us, p99 {p99:8,.0f}: {self.name}"


def peer(folder: Path, fused: bool, threads: int, skills: Floats) -> Callable[[str], int]:
    tokeniser = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokeniser.no_padding()
    session = encoder_session(folder, "float32", fused, threads)

    def route(request: str) -> int:
        ids = np.array([tokeniser.encode(request).ids], np.int32)
        vector = session.run(["vectors"], {"ids": ids})[0][0]
        return int((skills @ vector).argmax()) * INTENTS // len(skills)

    return route


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True, help="CLINC150's data_full.json")
    parser.add_argument("--encoder", type=Path, required=True, help="all-MiniLM-L6-v2's folder")
    parser.add_argument("--backend", default="cpu", help="Trivet's (default: %(default)s)")
    arguments = parser.parse_args()
    texts = read_texts(arguments.data, 1)
    threads = len(os.sched_getaffinity(0))

    runtime = trivet.Runtime(backend=arguments.backend, threads=threads)
    encoder = runtime.encoder(arguments.encoder)
    skills = encoder.encode(texts["train"], role="document")
    agents = [{"id": at, "embedding": each} for at, each in enumerate(np.split(skills, INTENTS))]
    roster = runtime.roster(agents, encoder=encoder)
    ours = Side(f"trivet on {arguments.backend}", lambda request: roster.score(request).best[0])
    peers = [
        Side(
            f"{'fused' if fused else 'exported'} graph, NumPy on {count} of {threads} threads",
            peer(arguments.encoder, fused, threads, skills),
            count,
        )
        for fused in (False, True)
        for count in sorted({1, threads})
    ]

    requests = texts["test"][:: len(texts["test"]) // REQUESTS]
    for first in range(0, len(requests), TURN):
        for side in (ours, *peers):
            side.take_turn(requests[first : first + TURN])
    for side in (ours, *peers):
        print(side.summary())
    fastest = min(peers, key=lambda side: float(np.median(side.seconds)))
    ratio = np.median(fastest.seconds) / np.median(ours.seconds)
    same = sum(a == b for a, b in zip(ours.picks, fastest.picks, strict=True))
    print(f"{ratio:.2f}x the fastest peer, with the same agent for {same} of {len(requests)}")
    sys.exit(same < LEAST_AGREEMENT * len(requests))


if __name__ == "__main__":
    main()
