"""The examples for a new category: from its name alone, or from a few marked regions."""

import random
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor

from cbir.data.decoding import is_photo
from cbir.data.discovery import scan
from cbir.data.masks import masks_among
from cbir.data.path_matcher import PathMatcher
from cbir.errors import CbirError
from cbir.indexing.region_index import RegionIndex
from cbir.progress import counted, say
from cbir.regions import RegionClassifier
from cbir.regions.naming import EMBEDDINGS, concept_probabilities, naming_stages, vocabulary
from cbir.regions.stages import region_stages
from cbir.store import Store
from cbir.training.teaching import taught

SURELY, SURELY_NOT = 0.5, 0.02
LEAST_SHARE = 0.005  # of the photo
# An unmarked region is probably not the new category, and counts for this much of a marked one.
UNMARKED_WEIGHT = 0.02

Marks = Mapping[tuple[str, int], bool]  # whether each (photo, region) is the category


def teach(
    classifier: RegionClassifier,
    name: str,
    root: Path,
    store: Store,
    marks: Marks,
    sample: int,
    device: torch.device,
) -> RegionClassifier:
    """Learns from `sample` photos of the folder. With no region marked yes, a model finds some."""
    files = list(scan(root).files)
    matcher = PathMatcher(files, root, Path.cwd())
    marks = {(files[matcher.position(p, f"region {n}")], n): yes for (p, n), yes in marks.items()}
    photos = sorted({path for path in files if is_photo(path, b"")} - masks_among(root, files))
    drawn = random.Random(0).sample(photos, min(sample, len(photos)))
    by_name = not any(marks.values())
    wanted = dict.fromkeys([*(path for path, _ in marks), *drawn])
    stages = (naming_stages if by_name else region_stages)(classifier.backbone)
    index = RegionIndex(root, store, wanted, stages, device)
    paths = list(index.rows)
    areas = index.areas(paths)
    large = torch.cat([area > LEAST_SHARE * area.sum() for area in areas])

    if by_name:
        probabilities = _probabilities(name, torch.cat(index.entries(EMBEDDINGS, paths)), device)
        positive = ((probabilities > SURELY) & large).float()
        negative = (probabilities < SURELY_NOT).float()
        if not positive.any():
            raise CbirError(f"no region looks like {name} in {counted(len(paths), 'photo')}")
        say(f"The model labelled {counted(int(positive.sum()), 'region')} as {name}")
    else:
        # The other regions of a photo that holds the category may well be it too.
        holding = {path for (path, _), yes in marks.items() if yes}
        elsewhere = [
            torch.full((len(a),), p not in holding) for p, a in zip(paths, areas, strict=True)
        ]
        positive, negative = torch.zeros(len(large)), UNMARKED_WEIGHT * torch.cat(elsewhere)
    for (path, number), yes in marks.items():
        at = _position(paths, areas, path, number)
        positive[at], negative[at] = yes, not yes
    if not negative.any():
        raise CbirError(f"there is no example of what is not {name}; add photos, or mark one")
    return taught(classifier, name, index.features(paths), positive, negative)


def _probabilities(name: str, embeddings: Tensor, device: torch.device) -> Tensor:
    """The name competes with the vocabulary, less the phrases that say the same."""
    phrase = name.replace("_", " ")
    stem = phrase.removesuffix("s")
    others = [p for c in vocabulary().values() for p in c["phrases"] if f" {stem}" not in f" {p}"]
    return concept_probabilities(embeddings, [[phrase], others], device)[:, 0]


def _position(paths: Sequence[str], areas: Sequence[Tensor], path: str, number: int) -> int:
    if path not in paths:
        raise CbirError(f"{path} cannot be read as a photo")
    at = paths.index(path)
    if number >= len(areas[at]):
        raise CbirError(f"{path} has regions 0 to {len(areas[at]) - 1}, and no region {number}")
    return sum(len(area) for area in areas[:at]) + number
