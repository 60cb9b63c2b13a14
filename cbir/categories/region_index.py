"""A folder's regions and their features, kept in its index."""

from collections.abc import Collection as Paths
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from cbir.datasets.masks import LABELS, MANIFEST, Entry, read_label_scheme, read_manifest, read_mask
from cbir.errors import CbirError
from cbir.indexing.collection import Collection
from cbir.indexing.parallel import in_parallel
from cbir.indexing.search_models import search_model
from cbir.indexing.stages import Pipeline
from cbir.indexing.update import update
from cbir.regions.features import Features
from cbir.regions.labelled import LabelledRegions, count_labels
from cbir.sources.folder import Folder
from cbir.sources.source import Source
from cbir.store import Store
from cbir.training.ranks import ALONE, Ranks


class RegionIndex:
    """An index of the readable photos among `paths`, which describes any that are new."""

    def __init__(
        self,
        source: Source,
        store: Store,
        paths: Paths[str],
        features: Features,
        device: torch.device,
        ranks: Ranks = ALONE,
        further: Mapping[str, nn.Module] | None = None,
    ) -> None:
        stages = features.stages() | dict(further or {})
        pipeline = Pipeline({}, stages, device=device)
        update(source, store, pipeline, only=set(paths), ranks=ranks).tell_skipped()
        self.collection = Collection(store, pipeline.stored_keys, {}, search_model)
        rows = {path: self.collection.row_of_path(path) for path in paths}
        self.rows = {path: row for path, row in rows.items() if row is not None}
        self._features = features

    def entries(self, stage: str, paths: Sequence[str]) -> list[Tensor]:
        return self.collection.entries(stage, [self.rows[path] for path in paths])

    def features(self, paths: Sequence[str]) -> Tensor:
        return self._features.joined(lambda stage: self.entries(stage, paths))

    def region_map(self, path: str) -> Tensor:
        return torch.from_numpy(self.collection.region_map(self.rows[path]))

    def areas(self, paths: Sequence[str]) -> list[Tensor]:
        """For each photo, the pixels in each of its regions."""
        return [self.region_map(path).flatten().bincount() for path in paths]


class MaskedPhotos:
    """A folder with a manifest, label definitions and masks."""

    def __init__(self, root: Path) -> None:
        files = Folder(root).scan().paths
        if MANIFEST not in files or LABELS not in files:
            raise CbirError(f"{root} needs {MANIFEST} and {LABELS}, which describe its masks")
        self.root, self.scheme = root, read_label_scheme(root / LABELS)
        self.entries = read_manifest(root, files)

    def split(self, name: str) -> list[Entry]:
        """A split's entries, by path; with no val split, every sixth training photo is val."""
        if name == "test" or any(entry.split == "val" for entry in self.entries):
            chosen = sorted(entry for entry in self.entries if entry.split == name)
        else:
            both = enumerate(sorted(entry for entry in self.entries if entry.split == "train"))
            chosen = [entry for number, entry in both if (number % 6 == 1) == (name == "val")]
        if not chosen:
            raise CbirError(f"{self.root / MANIFEST} has too few photos for a {name} split")
        return chosen

    def labelled(self, index: RegionIndex, entries: Sequence[Entry]) -> LabelledRegions:
        entries = [entry for entry in entries if entry.image in index.rows]
        if not entries:
            raise CbirError(f"a split of {self.root} has no photo that can be read")

        def counts(entry: Entry) -> Tensor:
            region_map = index.region_map(entry.image)
            size = region_map.shape[1], region_map.shape[0]
            mask = read_mask(self.root / entry.mask, size, self.scheme)
            return count_labels(region_map, torch.from_numpy(mask))

        features = index.features([entry.image for entry in entries])
        return LabelledRegions.of(features, list(in_parallel(counts, entries)), self.scheme)
