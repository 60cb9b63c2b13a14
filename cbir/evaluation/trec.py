"""An evaluation as the two files that trec_eval reads."""

import os
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from cbir.datasets.classes import Classes, Members
from cbir.evaluation.simulation import ClassResult
from cbir.indexing.collection import Collection
from cbir.retrieval.selection import NO_ROW

MOST_LINES_UNASKED = 1_000_000


def lines_of(results: Mapping[str, ClassResult]) -> int:
    return sum(one.rows.numel() + len(one.starts) * one.sought for one in results.values())


def write_trec(
    folder: Path,
    results: Mapping[str, ClassResult],
    classes: Classes,
    collection: Collection,
    tag: str,
) -> None:
    """Writes run.trec and qrels.trec, without junk or a query's own photo.

    Scores fall with the order shown.
    """
    names = [*map(_word, collection.paths())]
    with (folder / "run.trec").open("w") as run, (folder / "qrels.trec").open("w") as qrels:
        for name, result in results.items():
            gains = Members.of(classes[name]).gains
            for start, rows in zip(result.starts.tolist(), result.rows, strict=True):
                query = _word(name) if start == NO_ROW else f"{_word(name)}:{names[start]}"
                run.writelines(
                    f"{query} Q0 {names[row]} {rank} {len(rows) - rank} {_word(tag)}\n"
                    for rank, row in enumerate(rows[rows != NO_ROW].tolist(), 1)
                )
                qrels.writelines(
                    f"{query} 0 {names[row]} {gain}\n"
                    for row, gain in gains.items()
                    if row != start
                )


def _word(text: str) -> str:
    return quote(os.fsencode(text))
