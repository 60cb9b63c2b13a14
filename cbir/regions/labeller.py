"""From a photo to its labelled regions."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from cbir.photos.decoding import as_decoded
from cbir.photos.orientation import orientation_of, upright
from cbir.regions.classifier import RegionClassifier
from cbir.regions.resampling import resample_nearest
from cbir.sources.paths import PathName


@dataclass(frozen=True)
class Regions:
    map: Tensor  # (H, W) region ids, from 0
    scores: Tensor  # (R, C) memberships in 0..1
    categories: list[str]


class Labeller(nn.Module):
    def __init__(self, classifier: RegionClassifier) -> None:
        super().__init__()
        self.classifier = classifier
        self.stages = nn.ModuleDict(classifier.features.stages())

    @classmethod
    def load(cls, weights: PathName = "dinov2") -> "Labeller":
        """Loads the shipped "classic", "dinov2" or "siglip" weights, or a file.

        "dinov2" and "siglip" download their networks.
        """
        return cls(RegionClassifier.load(weights))

    @torch.no_grad()
    def forward(self, image: Image.Image) -> Regions:
        """Labels the photo upright, and returns a map that lies over its pixels as stored."""
        small, orientation = as_decoded(image), orientation_of(image.info)
        pixels = torch.frombuffer(bytearray(small.tobytes()), dtype=torch.uint8)
        pixels = pixels.view(1, small.height, small.width, 3).permute(0, 3, 1, 2).contiguous()
        pixels = pixels.to(self.classifier.mean.device)

        @cache
        def output(name: str) -> Any:
            if name == "pixels":
                return pixels
            stage = self.stages[name]
            return stage(*map(output, getattr(stage, "inputs", ["pixels"])))

        scores = self.classifier(self.classifier.features.joined(output))
        ids = Image.fromarray(output("segmentation")[0, 0].numpy(force=True))
        as_stored = np.array(upright(ids, {6: 8, 8: 6}.get(orientation, orientation)))
        region_map = resample_nearest(torch.from_numpy(as_stored)[None], image.size[::-1])[0]
        region_map = region_map.to(pixels.device).long()
        return Regions(region_map, scores, self.classifier.categories)
