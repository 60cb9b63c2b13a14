"""Sentences, scored against the photos of which they are true."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch
from sklearn.metrics import average_precision_score
from torch import Tensor

from cbir.datasets.json_file import read_json
from cbir.datasets.path_matcher import PathMatcher
from cbir.errors import CbirError
from cbir.indexing.collection import Collection
from cbir.retrieval.semantic import Sentence
from cbir.retrieval.words import whole_logits

GROUP = 12  # the paper shows results in groups of twelve


class Judgement(NamedTuple):
    rows: Tensor  # those that are judged
    true: Tensor  # for each of them

    def ranked(self, scores: Tensor) -> Tensor:
        """The truth of the judged photos, in the order of their (N,) scores."""
        return self.true[scores.cpu()[self.rows].argsort(descending=True, stable=True)]

    def precision(self, scores: Tensor) -> float:
        return self.ranked(scores)[:GROUP].double().mean().item()

    def average_precision(self, scores: Tensor) -> float:
        """The average precision of the order shown, in which ties go to the earlier row."""
        if not self.true.any():
            return 0
        return float(average_precision_score(self.ranked(scores), -torch.arange(len(self.true))))

    @classmethod
    def of(cls, true: set[int], false: set[int]) -> "Judgement":
        rows = sorted(true | false)
        return cls(torch.tensor(rows), torch.tensor([row in true for row in rows]))


def read_judgements(collection: Collection, root: Path, file: Path) -> dict[str, Judgement]:
    """Reads each sentence's judged photos.

    Without a `false` list, all that are neither `true` nor `unjudged` are false.
    """
    document, matcher = read_json(file), PathMatcher(collection.paths(), root, file.parent)
    if not isinstance(document, dict) or not all(map(_is_judgement, document.values())):
        raise CbirError(
            f'{file} must map sentences to {{"true": [paths], "false": [paths]}}, '
            'or have "unjudged" in place of "false"'
        )
    judgements = {}
    for text, lists in document.items():
        true, false, unjudged = (
            {matcher.position(path, f"{file}, {text!r}") for path in lists.get(key, ())}
            for key in ("true", "false", "unjudged")
        )
        false = false if "false" in lists else set(range(len(collection))) - unjudged
        judgements[text] = Judgement.of(true, false)
    return judgements


def sentence_scores(collection: Collection, text: str) -> Tensor:
    return Sentence(text).score(collection, torch.arange(len(collection), device=collection.device))


def average_precisions(
    collection: Collection, judgements: Mapping[str, Judgement]
) -> dict[str, dict[str, float]]:
    """Each text's average precision: parsed as a sentence, and given to SigLIP whole."""
    return {
        text: {
            "sentence": judged.average_precision(sentence_scores(collection, text)),
            "whole": judged.average_precision(whole_logits(collection, text)),
        }
        for text, judged in judgements.items()
    }


def _is_judgement(value: Any) -> bool:
    if not isinstance(value, Mapping):
        return False
    lists = [value.get("true"), value.get("false", value.get("unjudged"))]
    return any(lists) and all(
        isinstance(one, list) and all(isinstance(p, str) for p in one) for one in lists
    )
