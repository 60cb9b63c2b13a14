"""Feedback, words and sentences on everyday photos, each beside the peer.

`--tuning` takes COCO's even classes and sentences. The report takes the odd ones, and all of VOC's.
"""

from functools import partial
from statistics import fmean

import cbir
from benchmarks.accuracy.labelled import data_parser
from cbir.datasets.classes import Members
from cbir.datasets.label_file import read_label_file
from cbir.evaluation import Protocol, evaluate
from cbir.evaluation.intervals import bootstrap
from cbir.evaluation.sentences import Judgement, average_precisions, read_judgements
from cbir.retrieval import Method
from cbir.retrieval.words import logits, whole_logits

QUERIES_A_CLASS = 5


def missed(method: Method, classes: dict[str, Members], start: str) -> list[float]:
    shares = []
    for name, members in classes.items():
        protocol = Protocol(max_shown=2 * len(members), max_queries=QUERIES_A_CLASS, start=start)
        share = evaluate(method, {name: members}, protocol)[name].missed_at_twice
        assert share is not None
        shares.append(share)
    return shares


def compare(what: str, ours: list[float], peers: list[float]) -> None:
    lead = bootstrap([one - peer for one, peer in zip(ours, peers, strict=True)]).text("+")
    ratio = fmean(ours) / fmean(peers)
    print(f"| {what} | {fmean(ours):.3f} | {fmean(peers):.3f} | {ratio:.2f} | {lead} |", flush=True)


def measure(index: cbir.Index, half: slice) -> None:
    collection, root = index.collection, index.root
    classes = dict(sorted(read_label_file(root / "classes.csv", root, index.paths).items())[half])
    sentences = dict(
        sorted(read_judgements(collection, root, root / "sentences.json").items())[half]
    )
    print(f"{root.name}: {len(classes)} classes and {len(sentences)} sentences")
    print("| | ours | the peer | ratio | difference |")

    peer = {
        start: missed(index.method("svm_siglip"), classes, start) for start in ("photo", "words")
    }
    for start, against in {"photo": "photo", "words": "words", "box": "photo"}.items():
        compare(f"missed, from {start}", missed(index.method(), classes, start), peer[against])

    everything = set(range(len(index)))
    judged = {name: Judgement.of({*one}, everything - {*one.junk}) for name, one in classes.items()}
    compare("words, mean average precision", *(
        [one.average_precision(scores(collection, name)) for name, one in judged.items()]
        for scores in (partial(logits, rows=collection.every_row()), whole_logits)
    ))  # fmt: skip
    each = average_precisions(collection, sentences).values()
    compare(
        "sentences, mean average precision",
        *([one[way] for one in each] for way in ("sentence", "whole")),
    )


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--tuning", action="store_true")
    arguments = parser.parse_args()
    tuning = {"coco": slice(0, None, 2)}
    for name, half in (
        tuning if arguments.tuning else {"coco": slice(1, None, 2), "voc": slice(None)}
    ).items():
        measure(cbir.Index.build(arguments.data / name, "best"), half)


if __name__ == "__main__":
    main()
