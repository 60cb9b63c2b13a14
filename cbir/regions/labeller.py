"""From a photo to its labelled regions."""

from dataclasses import dataclass
from os import PathLike

import torch
from PIL import Image
from torch import Tensor, nn

from cbir.data.decoding import as_decoded
from cbir.regions.classifier import RegionClassifier, features_of
from cbir.regions.layout import resampled
from cbir.regions.stages import PATCHES, PROPERTIES, region_stages


@dataclass(frozen=True)
class Regions:
    map: Tensor  # (H, W) region ids, from 0
    scores: Tensor  # (R, C) memberships in 0..1
    categories: list[str]


class Labeller(nn.Module):
    def __init__(self, classifier: RegionClassifier) -> None:
        super().__init__()
        self.classifier = classifier
        self.stages = nn.ModuleDict(region_stages(classifier.backbone))

    @classmethod
    def load(cls, weights: str | PathLike[str] = "dinov2") -> "Labeller":
        """The shipped "dinov2", which downloads its backbone once, or "classic", or a file."""
        return cls(RegionClassifier.load(weights))

    @torch.no_grad()
    def forward(self, image: Image.Image) -> Regions:
        """The map has the size of `image`, which is taken to be upright."""
        small = as_decoded(image)
        pixels = torch.frombuffer(bytearray(small.tobytes()), dtype=torch.uint8)
        pixels = pixels.view(1, small.height, small.width, 3).permute(0, 3, 1, 2).contiguous()
        pixels = pixels.to(self.classifier.mean.device)
        segmentation = self.stages["segmentation"](pixels)
        outputs = [self.stages[PROPERTIES](pixels, segmentation)]
        if PATCHES in self.stages:
            outputs.append(self.stages[PATCHES](self.stages["backbone"](pixels), segmentation))
        region_map = resampled(segmentation[0, 0], image.height, image.width).long()
        return Regions(
            region_map, self.classifier(features_of(*outputs)), self.classifier.categories
        )
