"""Verified links between photos, of which the index keeps those that it has found before."""

from collections import Counter, defaultdict
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cbir.indexing.collection import Collection
from cbir.indexing.parallel import in_parallel
from cbir.progress import progress
from cbir.retrieval.duplicates.candidates import CANDIDATES, candidates
from cbir.retrieval.duplicates.ledger import Ledger
from cbir.store.copies import LINKS_STAGE

if TYPE_CHECKING:
    from scipy.cluster.hierarchy import DisjointSet

REVISION = 2
MOST_PASSES, WHOLE = 4, 0.95
THUMBNAILS_KEPT = 1024  # with their keypoints, about 130 kB each
PARTS = 1000  # shares are stored in thousandths

Work = Sequence[tuple[int, list[int]]]  # rows, each with its candidates


class Link(NamedTuple):
    first: int
    second: int
    is_copy: bool  # or else they are two shots of one scene
    # For each of the two: the share of the other's picture that it shows, and the share of it
    # that is picture and not frame.
    shown: tuple[float, float] = (1, 1)
    picture: tuple[float, float] = (1, 1)


def links_among(collection: Collection, rows: np.ndarray) -> list[Link]:
    """The collection's links, after comparing those of `rows` that are new with all `rows`."""
    stages = sorted(collection.stages[name] for name in collection.descriptors)
    ledger, contents = Ledger(collection, LINKS_STAGE, REVISION, stages), collection.contents
    links, orphaned = _stored(collection, ledger)
    ledger.forget(orphaned)
    new = rows[~ledger.stored.has(contents[rows]) | np.isin(contents[rows], orphaned)]
    known = {frozenset(link[:2]) for link in links}
    for _ in range(MOST_PASSES if len(new) else 0):
        likely = candidates(collection, new, collection, rows, collection.descriptors)
        work = []
        for row, others in _neighbours_together(dict(zip(new.tolist(), likely, strict=True))):
            work.append((row, [one for one in others if frozenset((row, one)) not in known]))
            known.update(frozenset((row, one)) for one in others)
        links += _recorded(collection, ledger, work, links)
        # Among many copies of a picture, the likest hide the others, until one stands for them.
        if not (hidden := _crowded_out(links, set(new.tolist()), set(rows.tolist()))):
            break
        rows, new = np.setdiff1d(rows, hidden), np.setdiff1d(new, hidden)
    return links


def _recorded(
    collection: Collection, ledger: Ledger, work: Work, earlier: list[Link]
) -> list[Link]:
    """The new links, which are stored with the earlier ones of their rows."""
    own, links, contents = defaultdict(list), [], collection.contents
    for link in earlier:
        own[link.first].append(link)
    with ledger.recording(), closing(verified(collection, collection, work)) as results:
        for row, found in results:
            ledger.add(int(contents[row]), _entry(contents, row, own[row] + found))
            links += found
    return links


def components(links: Iterable[Link], rows: Iterable[int] = ()) -> "DisjointSet":
    from scipy.cluster.hierarchy import DisjointSet

    joined = DisjointSet(rows)
    for link in links:
        joined.add(link.first)
        joined.add(link.second)
        joined.merge(link.first, link.second)
    return joined


def _crowded_out(links: list[Link], new: set[int], rows: set[int]) -> list[int]:
    """All but the plainest of each picture's `rows`, if a new row is in a crowd of copies."""
    copies = [link for link in links if link.is_copy]
    pictures = [members & rows for members in components(copies).subsets()]
    if not any(len(members) > CANDIDATES and members & new for members in pictures):
        return []
    plainness: Counter[int] = Counter()
    for link in copies:
        for row, shown, picture in zip(link[:2], link.shown, link.picture, strict=True):
            plainness[row] += min(shown, picture) > WHOLE
    return [
        row
        for members in pictures
        for row in sorted(members, key=lambda row: (row in new, plainness[row]))[:-1]
    ]


def verified(
    collection: Collection, other: Collection, work: Work
) -> Generator[tuple[int, list[Link]], None, None]:
    """For each row, its links to those of its candidates in `other` that it is related to."""
    from cbir.retrieval.duplicates.comparison import Thumbnail, compare

    @lru_cache(THUMBNAILS_KEPT)
    def thumbnail(of: Collection, row: int) -> Thumbnail:
        return Thumbnail(of.thumbnail_bytes(row))

    def links_of(task: tuple[int, list[int]]) -> tuple[int, list[Link]]:
        row, links = task[0], []
        for one in task[1]:
            if verdict := compare(thumbnail(collection, row), thumbnail(other, one)):
                shown, picture = zip(verdict.first, verdict.second, strict=True)
                links.append(Link(row, one, verdict.is_copy, shown, picture))
        return row, links

    with progress("Comparing photos", len(work)) as bar:
        for result in in_parallel(links_of, work):
            yield result
            bar.advance()


def _neighbours_together(likely: dict[int, list[int]]) -> Iterator[tuple[int, list[int]]]:
    """Yields rows and candidates depth first, so that cached keypoints are used again."""
    askers: dict[int, list[int]] = {}
    for row, others in likely.items():
        for one in others:
            askers.setdefault(one, []).append(row)
    waiting, seen = list(likely), set()
    while waiting:
        if (row := waiting.pop()) not in seen:
            seen.add(row)
            waiting += askers.get(row, []) + likely.get(row, [])
            if row in likely:
                yield row, likely[row]


def _entry(contents: np.ndarray, row: int, links: list[Link]) -> np.ndarray:
    """A row's int64 (1 + links, 6) ledger entry, led by a self-link so that it is not empty."""
    links = [Link(row, row, True), *links]
    shares = np.rint(PARTS * np.array([link.shown + link.picture for link in links]))
    ends = [(contents[link.second], link.is_copy) for link in links]
    return np.hstack([np.array(ends, np.int64), shares.astype(np.int64)])


def _stored(collection: Collection, ledger: Ledger) -> tuple[list[Link], np.ndarray]:
    """The links that still hold, and the contents that were linked to a photo that has left.

    Those are examined again, since that photo may have been all that joined them.
    """
    if not len(ledger.contents):
        return [], ledger.contents
    entries, lengths = ledger.stored.joined(ledger.contents)
    ends = np.column_stack([ledger.contents.repeat(lengths), entries[:, 0]])
    present = np.isin(ends, collection.contents)
    orphaned = np.unique(ends[present & ~present[:, ::-1]])
    holding = present.all(axis=1) & (ends[:, 0] != ends[:, 1]) & ~np.isin(ends[:, 0], orphaned)
    rows, entries = collection.contents.searchsorted(ends[holding]), entries[holding]
    links = [
        Link(first, second, bool(is_copy), (shares[0], shares[1]), (shares[2], shares[3]))
        for (first, second), is_copy, shares in zip(
            rows.tolist(), entries[:, 1], (entries[:, 2:] / PARTS).tolist(), strict=True
        )
    ]
    return links, orphaned
