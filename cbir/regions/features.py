"""What a classifier reads of each region, and the indexing stages that compute it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import torch
from torch import Tensor, nn

from cbir.models.backbone import Backbone
from cbir.models.siglip import Tower
from cbir.photos.spots import REGION_MAP
from cbir.regions.codes import decoded, expanded, rotated
from cbir.regions.parts import PART_CODES, PART_MAP, TOKENS, PartCodes, PartMap
from cbir.regions.pooling import RegionPatches, part_means
from cbir.regions.region_map import EncodedRegionMap, decode_region_map

MAP, PROPERTIES, PATCHES = REGION_MAP, "region_properties", "region_patches"
PATCH_SCALE = 24  # the root mean square of a region's patch features
PARTS_WIDTH = 768

BackboneSettings = Mapping[str, Any] | None


@dataclass(frozen=True)
class Features:
    """A region's properties, then its mean of a `backbone`'s patches, and of SigLIP's `parts`."""

    backbone: BackboneSettings = None
    parts: bool = False

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Features":
        """The features that a classifier with these settings reads."""
        return cls(settings["backbone"], "parts" in settings["fields"])

    def stages(self) -> dict[str, nn.Module]:
        # Numba and SciPy take most of a second to import, and a search needs neither.
        from cbir.regions.properties import PropertyCodes
        from cbir.regions.segmentation import Segmenter

        stages = {
            "segmentation": Segmenter(),
            MAP: EncodedRegionMap(),
            PROPERTIES: PropertyCodes(),
        }
        if self.backbone is not None:
            stages |= {"backbone": Backbone(**self.backbone), PATCHES: RegionPatches()}
        if self.parts:
            stages |= {TOKENS: Tower(), PART_MAP: PartMap(), PART_CODES: PartCodes()}
        return stages

    @property
    def inputs(self) -> tuple[str, ...]:
        """The stored stages that `joined` reads."""
        patches = () if self.backbone is None else (PATCHES,)
        return PROPERTIES, *patches, *((MAP, PART_MAP, PART_CODES) if self.parts else ())

    def fields(self, width: int) -> dict[str, int]:
        """The receptive fields of features with `width` columns."""
        from cbir.regions.properties import FIELDS

        fields = {name: columns.stop - columns.start for name, columns in FIELDS.items()}
        parts = {"parts": PARTS_WIDTH} if self.parts else {}
        patches = width - sum((fields | parts).values())
        return fields | ({"patches": patches} if patches else {}) | parts

    def joined(self, outputs: Callable[[str], Any]) -> Tensor:
        """float16 (regions, P) features, given a function from a stage to its outputs."""
        columns = [_values(outputs(PROPERTIES), torch.int8, expanded)]
        if self.backbone is not None:
            columns.append(_values(outputs(PATCHES), torch.uint8, _patches))
        if self.parts:
            photos = zip(outputs(MAP), outputs(PART_MAP), outputs(PART_CODES), strict=True)
            means = [part_means(decode_region_map(encoded), *parts) for encoded, *parts in photos]
            columns.append(torch.cat(means).half())
        return torch.cat(columns, dim=1)


def _values(
    entries: Sequence[Tensor], coded: torch.dtype, decode: Callable[[Tensor], Tensor]
) -> Tensor:
    """The entries as one float16 table, decoded unless index format 1 stored plain values."""
    runs = (torch.cat(list(run)) for _, run in groupby(entries, lambda entry: entry.dtype))
    return torch.cat([(decode(run) if run.dtype == coded else run).half() for run in runs])


def _patches(codes: Tensor) -> Tensor:
    units = rotated(decoded(codes))
    return units * (PATCH_SCALE * units.shape[1] ** 0.5)
