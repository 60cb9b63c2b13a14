"""Regions with what is known of their categories."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from cbir.datasets.masks import LABEL_IDS, LabelScheme


@dataclass(frozen=True)
class LabelledRegions:
    """Regions' features, with their positive and negative pixels for each category.

    A pixel that is neither positive nor negative for a category is left out of it.
    """

    categories: list[str]
    features: Tensor  # (N, P)
    positive: Tensor  # (N, C) numbers of pixels
    negative: Tensor  # (N, C)
    photos: Tensor  # (N,) which photo each region is from

    @classmethod
    def of(
        cls, features: Tensor, label_counts: Sequence[Tensor], scheme: LabelScheme
    ) -> "LabelledRegions":
        """Labels regions by `scheme`, from each photo's (R, label ids) numbers of pixels."""
        positive, negative = (
            torch.cat([counts.float() @ table for counts in label_counts])
            for table in (torch.from_numpy(t).float() for t in (scheme.positive, scheme.negative))
        )
        photos = torch.repeat_interleave(torch.tensor([len(counts) for counts in label_counts]))
        return cls(scheme.categories, features, positive, negative, photos)

    def __len__(self) -> int:
        return len(self.features)

    def where(self, chosen: Tensor) -> "LabelledRegions":
        tensors = (self.features, self.positive, self.negative, self.photos)
        return LabelledRegions(self.categories, *(tensor[chosen] for tensor in tensors))

    def known(self) -> "LabelledRegions":
        return self.where((self.positive + self.negative).any(dim=1))

    def photos_holding(self) -> Tensor:
        """(C,): the number of photos with a positive pixel."""
        return torch.tensor([len(self.photos[held].unique()) for held in self.positive.T > 0])

    def sample(self, count: int, seed: int) -> "LabelledRegions":
        """At most `count` regions, drawn in favour of large ones and of rare categories."""
        known = (self.positive + self.negative).amax(dim=1)
        members = self.positive > self.negative
        rarity = (members * (len(self) / members.sum(dim=0).clamp(min=1))).amax(dim=1).clamp(min=4)
        draws = torch.rand(len(self), generator=torch.Generator().manual_seed(seed))
        priority = known.sqrt() * rarity / draws.clamp(min=1e-9)
        return self.where(priority.topk(min(count, len(self))).indices.sort().values)

    def about(self, categories: Sequence[str]) -> "LabelledRegions":
        """The same regions for these categories. Of one that is new, nothing is known."""
        columns = [self.categories.index(c) if c in self.categories else -1 for c in categories]
        positive, negative = (F.pad(t, (0, 1))[:, columns] for t in (self.positive, self.negative))
        return LabelledRegions(list(categories), self.features, positive, negative, self.photos)

    def joined(self, other: "LabelledRegions") -> "LabelledRegions":
        other = other.about(self.categories)
        first_photo = int(self.photos.max()) + 1 if len(self) else 0
        return LabelledRegions(
            self.categories,
            torch.cat([self.features, other.features]),
            torch.cat([self.positive, other.positive]),
            torch.cat([self.negative, other.negative]),
            torch.cat([self.photos, other.photos + first_photo]),
        )


def count_labels(region_map: Tensor, mask: Tensor, ids: int = LABEL_IDS) -> Tensor:
    """(R, label ids): the pixels of each label in each region."""
    regions = int(region_map.max()) + 1
    pairs = region_map.int() * ids + mask
    return torch.bincount(pairs.flatten(), minlength=regions * ids).view(regions, -1).int()
