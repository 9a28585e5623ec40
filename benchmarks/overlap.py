"""Overlap of 4,000 items with a training set, beside datasketch's MinHash LSH and brute force.

    pip install datasketch
    python -m benchmarks.overlap [--quick]

The texts are seeded: words by Zipf's law, log-normal lengths, and copies of items planted whole, inside a
row, and with words changed. Times are CPU seconds, without the time taken to make the rows.
"""

import argparse
import random
import re
import resource
import string
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from itertools import accumulate, chain, islice
from multiprocessing import get_context
from typing import NamedTuple

from govern.sources.overlap import scan_training

ITEMS = 4_000
NEAR = 0.6
VOCABULARY = 100_000
PLANTED = 600
BATCH = 2_000

Rows = Iterable[tuple[str, str]]
Search = Callable[[dict[str, str], Rows], set[str]]


class Run(NamedTuple):
    found: set[str]
    seconds: float
    megabytes: float


class Corpus:
    def __init__(self) -> None:
        self._random = random.Random(0)
        self._words = [
            "".join(self._random.choices(string.ascii_lowercase, k=2 + len(str(rank))))
            for rank in range(VOCABULARY)
        ]
        self._weights = list(accumulate(1 / (rank + 2.7) for rank in range(VOCABULARY)))
        self.items = {f"item-{number}": self._text() for number in range(ITEMS)}
        self.seconds = 0.0

    def rows(self, count: int) -> Iterator[tuple[str, str]]:
        planted = dict(zip(self._random.sample(range(count), PLANTED), self.items.values(), strict=False))
        for first in range(0, count, BATCH):
            start = time.process_time()
            batch = [
                (f"row-{number}", self._copy(planted[number]) if number in planted else self._text())
                for number in range(first, min(first + BATCH, count))
            ]
            self.seconds += time.process_time() - start
            yield from batch

    def _draw(self, count: int) -> list[str]:
        return self._random.choices(self._words, cum_weights=self._weights, k=count)

    def _text(self) -> str:
        return " ".join(self._draw(4 + int(self._random.lognormvariate(3.2, 0.7)))).capitalize() + "?"

    def _copy(self, text: str) -> str:
        kind = self._random.random()
        if kind < 0.2:
            return f" {text.upper()}\n"
        if kind < 0.4:
            return f"User: {self._text()} {text} Assistant: {self._text()}"
        share = self._random.uniform(0.05, 0.35)
        return " ".join(self._draw(1)[0] if self._random.random() < share else word for word in text.split())


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def with_govern(items: dict[str, str], rows: Rows) -> set[str]:
    return set(chain(*scan_training(items, rows, NEAR)))


def with_datasketch(items: dict[str, str], rows: Rows) -> set[str]:
    from datasketch import MinHash, MinHashLSH

    def sketches(texts: Iterable[str]) -> Iterator[MinHash]:
        return MinHash.generator(([word.encode() for word in words(text)] for text in texts), num_perm=128)

    index = MinHashLSH(threshold=NEAR, num_perm=128)
    for item, sketch in zip(items, sketches(items.values()), strict=True):
        index.insert(item, sketch)
    return {item for sketch in sketches(text for _, text in rows) for item in index.query(sketch)}


def with_brute_force(items: dict[str, str], rows: Rows) -> set[str]:
    others = [(f" {' '.join(text.lower().split())} ", words(text)) for _, text in rows]
    found = set()
    for item, text in items.items():
        own, padded, is_long = words(text), f" {text.lower()} ", len(text.split()) >= 8
        for other, theirs in others:
            shared = len(own & theirs)
            if shared / (len(own) + len(theirs) - shared) >= NEAR or (is_long and padded in other):
                found.add(item)
                break
    return found


def measure(search: Search, rows: int, items: int = ITEMS) -> Run:
    """One search in a process of its own, so that the peak memory is its own too."""
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(_measure, search, rows, items).result()


def _measure(search: Search, rows: int, items: int) -> Run:
    corpus = Corpus()
    search(dict(islice(corpus.items.items(), 1)), [])  # Imports are not timed.
    start = time.process_time()
    found = search(dict(islice(corpus.items.items(), items)), corpus.rows(rows))
    seconds = time.process_time() - start - corpus.seconds
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return Run(found, seconds, peak / (1e6 if sys.platform == "darwin" else 1e3))


def show(name: str, rows: int, run: Run) -> None:
    print(f"{name:<11}{rows:>10,} rows {run.seconds:7.2f} s {run.megabytes:5.0f} MB")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="a tenth of the rows")
    scale = 10 if parser.parse_args().quick else 1
    if find_spec("datasketch") is None:
        sys.exit("The peer is not installed: pip install datasketch")
    rows, sample = 200_000 // scale, 10_000 // scale

    ours, peer = measure(with_govern, rows), measure(with_datasketch, rows)
    large = measure(with_govern, 10 * rows)
    show("govern", rows, ours)
    show("datasketch", rows, peer)
    show("govern", 10 * rows, large)
    missed, added = len(ours.found - peer.found), len(peer.found - ours.found)
    print(f"datasketch misses {missed} of govern's {len(ours.found)} items, and adds {added}")
    truth, found = (measure(search, sample, 1_000).found for search in (with_brute_force, with_govern))

    speed, growth = peer.seconds / ours.seconds, large.seconds / ours.seconds
    targets = {
        f"{speed:.1f}x as fast as datasketch (at least 3)": speed >= 3,
        f"of {len(truth)} that brute force finds in 1,000 items by {sample:,} rows, "
        f"{len(truth - found)} missed and {len(found - truth)} added (none)": found == truth,
        f"{large.megabytes:.0f} MB at most (under 1,000)": large.megabytes < 1000,
        f"10x the rows take {growth:.1f}x the time (at most 11)": growth <= 11,
    }
    for target, is_met in targets.items():
        print("met   " if is_met else "MISSED", target)
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
