"""Tunes the baselines for recall after 400 photos, one setting at a time from their defaults."""

from typing import Any

from benchmarks.accuracy.labelled import MPEG7, Labelled, data_parser, themes
from cbir.evaluation import Protocol, evaluate
from cbir.retrieval import LinearSVM, RadialSVM, Rocchio

METHODS = {"rocchio": Rocchio, "svm": LinearSVM, "svm_rbf": RadialSVM}
EMPHASES: list[dict[str, float]] = [
    {"dinov2": last, "dinov2_*": inner} for last, inner in ((1, 1), (6, 6), (24, 12))
]
EMPHASES += [{"dominant_color": 0.2, "color_layout": 0.2, "region_shape": 0.2, "*_color": 2}]
SVM: dict[str, list[Any]] = {"balanced": [False], "background": [50], "emphasis": EMPHASES}
CHOICES: dict[str, dict[str, list[Any]]] = {
    "rocchio": {"repulsion": [0.5, 8, 30], "examples": [0.2], "emphasis": EMPHASES},
    "svm": {"cost": [0.3, 3], **SVM},
    "svm_rbf": {"gamma": [0.25, 1], "cost": [1, 10], **SVM},
}


def missed(labelled: Labelled, name: str, change: dict[str, Any]) -> float:
    method = METHODS[name](labelled.collection, **change)
    results = evaluate(method, labelled.classes, Protocol(max_queries=2, max_shown=400)).values()
    return 1 - sum(one.summary()["recall"][-1] for one in results) / len(results)


def main() -> None:
    even = themes(data_parser(__doc__).parse_args().data, odd=False)
    sets = {"full": even, "dinov2": even.only(["dinov2"]), "mpeg7": even.only(MPEG7)}
    for name, choices in CHOICES.items():
        for change in [{}, *({key: one} for key, values in choices.items() for one in values)]:
            used = ["full"] if "emphasis" in change else sets
            shares = ", ".join(f"{one} {missed(sets[one], name, change):.4f}" for one in used)
            print(f"{name} {change}: missed with {shares}", flush=True)


if __name__ == "__main__":
    main()
