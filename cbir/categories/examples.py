"""The examples for a new category: from a few marked regions, or from its name alone."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from cbir.errors import CbirError
from cbir.indexing.collection import Collection
from cbir.progress import counted, say
from cbir.regions import RegionClassifier
from cbir.regions.features import PROPERTIES
from cbir.regions.naming import EMBEDDINGS, concept_logits, vocabulary

SURELY, SURELY_NOT = 0.5, 0.02
NEAR_THE_BEST, FAR_FROM_THE_BEST = 2.5, 5.0  # in logits
SHARE_UNLIKE = 0.65
LEAST_SHARE = 0.005  # of the photo
# An unmarked region is probably not the new category, and counts for this much of a marked one.
UNMARKED_WEIGHT = 0.02

Marks = Mapping[tuple[int, int], bool]  # whether each (row, region) is the category


class Examples(NamedTuple):
    features: Tensor  # (N, P)
    positive: Tensor  # (N,) weights of evidence
    negative: Tensor


def examples_of(
    classifier: RegionClassifier, name: str, collection: Collection, marks: Marks, sample: int
) -> Examples:
    """A category's examples, among the regions of the marked photos and `sample` others.

    With no region marked yes, a model finds some if the collection has its embeddings.
    """
    # Rows are in hash order, so the first are a random sample.
    rows = sorted({*(row for row, _ in marks), *range(min(sample, len(collection)))})
    features = classifier.features.joined(lambda stage: collection.entries(stage, rows))
    counts = torch.tensor([len(one) for one in collection.entries(PROPERTIES, rows)])
    firsts = dict(zip(rows, (counts.cumsum(0) - counts).tolist(), strict=True))
    if any(region >= counts[rows.index(row)] for row, region in marks):
        raise CbirError("a marked region is not one of its photo's")
    marked = {firsts[row] + region: yes for (row, region), yes in marks.items()}
    if any(marked.values()):
        positive, negative = _weights_from_marks(classifier, features, marked)
    elif EMBEDDINGS in collection.stages:
        positive, negative = _weights_from_name(name, collection, rows)
    else:
        raise CbirError(f"mark at least one region that is {name}")
    for at, yes in marked.items():
        positive[at], negative[at] = yes, not yes
    if not negative.any():
        raise CbirError(f"there is no example of what is not {name}; add photos, or mark one")
    return Examples(features, positive, negative)


def _weights_from_marks(
    classifier: RegionClassifier, features: Tensor, marked: Mapping[int, bool]
) -> tuple[Tensor, Tensor]:
    """Positive and negative weights: none, and a little for regions unlike the marked ones."""
    directions = F.normalize(classifier.standardised(features), dim=1)
    similarity = (directions @ directions[[at for at, yes in marked.items() if yes]].T).amax(dim=1)
    negative = UNMARKED_WEIGHT * (similarity < similarity.quantile(SHARE_UNLIKE))
    return torch.zeros(len(features)), negative


def _weights_from_name(
    name: str, collection: Collection, rows: Sequence[int]
) -> tuple[Tensor, Tensor]:
    """Positive and negative weights, by whether SigLIP prefers `name` to its vocabulary."""
    phrase, embeddings = name.replace("_", " "), collection.entries(EMBEDDINGS, rows)
    stem = phrase.removesuffix("s")
    others = [p for c in vocabulary().values() for p in c["phrases"] if f" {stem}" not in f" {p}"]
    logits = concept_logits(torch.cat(embeddings), [[phrase], others], collection.device)
    probabilities = logits.softmax(dim=1)[:, 0]
    # Every patch carries something of the photo's subject, so regions also compete within a photo.
    by_photo = logits[:, 0].split([len(regions) for regions in embeddings])
    behind = torch.cat([photo.max() - photo for photo in by_photo])
    areas = (torch.from_numpy(collection.region_map(row)).flatten().bincount() for row in rows)
    large = torch.cat([area > LEAST_SHARE * area.sum() for area in areas])
    positive = (probabilities > SURELY) & (behind < NEAR_THE_BEST) & large
    if not positive.any():
        raise CbirError(f"no region looks like {name} in {counted(len(rows), 'photo')}")
    say(f"The model labelled {counted(int(positive.sum()), 'region')} as {name}")
    return positive.float(), ((probabilities < SURELY_NOT) | (behind > FAR_FROM_THE_BEST)).float()
