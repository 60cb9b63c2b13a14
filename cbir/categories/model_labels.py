"""Training regions that a model labelled, from photos that have keywords and no masks."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch.nn import functional as F

from cbir.categories.region_index import RegionIndex
from cbir.datasets.label_file import read_label_file
from cbir.datasets.masks import LABEL_IDS, LabelScheme
from cbir.errors import CbirError
from cbir.regions.features import Features
from cbir.regions.labelled import LabelledRegions
from cbir.regions.naming import EMBEDDINGS, concept_logits, naming_stages, vocabulary
from cbir.sources.folder import Folder
from cbir.sources.paths import user_path
from cbir.store.locating import store_for

LEAST_PROBABILITY = 0.6
LEAST_SHARE = 0.01  # of the photo; a smaller region has no patch to itself


@dataclass(frozen=True)
class Filling:
    """Where model labels come from. `keywords` and `themes` are label files in `root`."""

    root: str
    keywords: str
    categories: Sequence[str]  # those that get positive examples; all get negative ones
    themes: str | None = None
    only_themes: Sequence[str] = ()
    photos_a_category: int = 80
    lookalikes: Sequence[str] = ()  # keywords of further photos, for their negative examples

    def chosen_photos(self) -> tuple[Path, dict[str, set[str]]]:
        """The folder, and the keywords of each photo that may hold one of the categories."""
        root = user_path(self.root)
        files = Folder(root).scan().paths
        keywords = read_label_file(root / self.keywords, root, files)
        allowed = set(range(len(files)))
        if self.themes:
            themes = read_label_file(root / self.themes, root, files)
            allowed = {photo for name in self.only_themes for photo in themes.get(name, ())}
        hints = {
            name: concept.get("keywords", ())
            for name, concept in vocabulary().items()
            if set(concept["is"]) & set(self.categories)
        }
        chosen: set[int] = set()
        for name, hint in (hints | {"lookalikes": self.lookalikes}).items():
            hinted = sorted({at for word in hint for at in keywords.get(word, ())} & allowed)
            random.Random(name).shuffle(hinted)
            chosen.update(hinted[: self.photos_a_category])
        if not chosen:
            raise CbirError(f"no photo in {root} has a keyword for {', '.join(self.categories)}")
        words: dict[str, set[str]] = {files[photo]: set() for photo in sorted(chosen)}
        for word, photos in keywords.items():
            for photo in chosen.intersection(photos):
                words[files[photo]].add(word)
        return root, words


def model_labelled(filling: Filling, features: Features, device: torch.device) -> LabelledRegions:
    """The regions that SigLIP names with confidence, where their photos' keywords agree."""
    root, keywords = filling.chosen_photos()
    source = Folder(root)
    index = RegionIndex(
        source, store_for(source), keywords, features, device, further=naming_stages()
    )
    paths, concepts = list(index.rows), list(vocabulary().values())
    embeddings = torch.cat(index.entries(EMBEDDINGS, paths))
    logits = concept_logits(embeddings, [c["phrases"] for c in concepts], device)
    probabilities = logits.softmax(dim=1)
    areas, counts = index.areas(paths), []
    for path, area, of_regions in zip(
        paths, areas, probabilities.split([len(a) for a in areas]), strict=True
    ):
        agreed = torch.tensor([_agrees(concept, keywords[path]) for concept in concepts])
        probability, named = of_regions.max(dim=1)
        sure = (probability > LEAST_PROBABILITY) & agreed[named] & (area > LEAST_SHARE * area.sum())
        counts.append(F.one_hot(named, LABEL_IDS) * (area * sure)[:, None])
    scheme = LabelScheme.of(dict(enumerate(concepts)))
    scheme.positive[:, [name not in filling.categories for name in scheme.categories]] = False
    return LabelledRegions.of(index.features(paths), counts, scheme).known()


def _agrees(concept: Mapping[str, list[str]], keywords: set[str]) -> bool:
    return "keywords" not in concept or not keywords.isdisjoint(concept["keywords"])
