"""The paper's treatments of classification vectors: section 4.2."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from cbir.errors import CbirError
from cbir.regions.classifier import THRESHOLD
from cbir.retrieval.semantic.words import category_named

REDUCTIONS = ("full", "winner", "binary")
# Categories that may rightly peak together.
RELATED = (
    ("grass", "tree"),
    ("sky", "cloud"),
    ("road", "tarmac"),
    ("rock", "sand", "brick"),
    ("fur", "skin"),
    ("ice", "water"),
    ("wood", "internal_wall"),
)
LEAST_CONFIDENCE = 0.2


@dataclass(frozen=True)
class Treatment:
    ignore: tuple[str, ...] = ()
    reduce: str = "full"
    confidence: bool = False

    def __post_init__(self) -> None:
        if self.reduce not in REDUCTIONS:
            raise CbirError(f"reduce must be one of {', '.join(REDUCTIONS)}, not {self.reduce!r}")

    def ignored(self, categories: Sequence[str]) -> list[str]:
        names = [category_named(name, categories) for name in self.ignore]
        if len(set(names)) == len(categories):
            raise CbirError("every category is ignored")
        return names

    def _kept(self, memberships: Tensor, categories: Sequence[str]) -> Tensor:
        ignored = self.ignored(categories)
        return memberships * memberships.new_tensor([name not in ignored for name in categories])

    def vectors(self, memberships: Tensor, categories: Sequence[str]) -> Tensor:
        """(R, C) in 0..1, with zeros for the ignored categories."""
        kept = self._kept(memberships, categories)
        if self.reduce == "binary":
            return (kept >= THRESHOLD).float()
        if self.reduce == "winner":
            peak, winner = kept.max(dim=1, keepdim=True)
            return torch.zeros_like(kept).scatter_(1, winner, (peak > 0).float())
        return kept

    def weights(self, memberships: Tensor, categories: Sequence[str]) -> Tensor:
        """(R,): 1, or with `confidence` the highest peak less the highest unrelated one."""
        if not self.confidence:
            return memberships.new_ones(len(memberships))
        related = [
            [a == b or any(a in group and b in group for group in RELATED) for b in categories]
            for a in categories
        ]
        memberships = self._kept(memberships, categories)
        peak, winner = memberships.max(dim=1)
        unrelated = ~torch.tensor(related, device=memberships.device)[winner]
        margin = peak - (memberships * unrelated).amax(dim=1)
        return LEAST_CONFIDENCE + (1 - LEAST_CONFIDENCE) * margin
