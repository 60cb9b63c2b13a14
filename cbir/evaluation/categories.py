"""How well region classifiers agree with masks."""

from typing import Any

import torch
from sklearn.metrics import average_precision_score, precision_recall_curve
from torch import Tensor

from cbir.regions.classifier import THRESHOLD
from cbir.regions.labelled import LabelledRegions


def precision_recall(scores: Tensor, positive: Tensor, negative: Tensor) -> tuple[Any, Any]:
    """The precision and recall over pixels at each distinct score, highest first."""
    precision, recall, _ = precision_recall_curve(**_by_pixels(scores, positive, negative))
    return precision[-2::-1], recall[-2::-1]


def average_precision(scores: Tensor, positive: Tensor, negative: Tensor) -> float:
    return float(average_precision_score(**_by_pixels(scores, positive, negative)))


def _by_pixels(scores: Tensor, positive: Tensor, negative: Tensor) -> dict[str, Tensor]:
    """scikit-learn's arguments: each region twice, weighted by its true and false pixels."""
    truth = torch.arange(2 * len(scores)) < len(scores)
    pixels = torch.cat([positive, negative]).double()
    return {"y_true": truth, "y_score": scores.repeat(2), "sample_weight": pixels}


def measure_categories(scores: Tensor, regions: LabelledRegions) -> dict[str, dict[str, Any]]:
    """The measures of each category in the masks; rates count a region by its majority."""
    measures = {}
    for at, (name, photos) in enumerate(
        zip(regions.categories, regions.photos_holding().tolist(), strict=True)
    ):
        if not photos:
            continue
        column, positive, negative = scores[:, at], regions.positive[:, at], regions.negative[:, at]
        known = positive + negative > 0
        member, accepted = (positive > negative)[known], column[known] >= THRESHOLD
        false_positives, false_negatives = (accepted & ~member).sum(), (member & ~accepted).sum()
        measures[name] = {
            "photos": photos,
            "regions": len(member),
            "members": int(member.sum()),
            "false_positives": int(false_positives),
            "false_negatives": int(false_negatives),
            "classification_rate": float((member == accepted).double().mean()),
            "false_positive_rate": float(false_positives / (~member).sum().clamp(min=1)),
            "false_negative_rate": float(false_negatives / member.sum().clamp(min=1)),
            "average_precision": average_precision(column, positive, negative),
        }
    return measures
