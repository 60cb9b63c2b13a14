"""Adds one category to trained classifiers, and leaves the others as they are."""

import torch
from torch import Tensor

from cbir.regions import RegionClassifier
from cbir.regions.labelled import LabelledRegions
from cbir.training.categories import CategoryTraining, Schedule

MAX_NEGATIVES = 4000
SCHEDULE = Schedule(cycles=60, weight_decay=3e-3, balance=0.5)


def train_category(
    classifier: RegionClassifier, name: str, features: Tensor, positive: Tensor, negative: Tensor
) -> RegionClassifier:
    """A copy of `classifier` with the category `name` added or replaced.

    `positive` and `negative` are (N,) weights of evidence.

    There are too few examples to hold some out, so weight decay alone keeps the network simple.
    """
    photos = torch.arange(len(features))
    regions = LabelledRegions([name], features, positive[:, None], negative[:, None], photos)
    regions = regions.known().sample(MAX_NEGATIVES + int(positive.count_nonzero()), SCHEDULE.seed)
    new = classifier.with_categories(classifier.categories[:1])
    new.categories = [name]
    for parameter in new.requires_grad_(False).parameters():
        parameter.zero_()
    training = CategoryTraining(new, regions, regions, SCHEDULE)
    while training.passes_left:
        training.step()
    return classifier.with_categories(list(dict.fromkeys([*classifier.categories, name])), new)
