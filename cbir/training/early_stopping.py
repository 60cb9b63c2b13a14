"""Early stopping for each category, with patience for a shallow minimum (the paper's 3.3.3)."""

from collections.abc import Iterable

import torch
from torch import Tensor

CYCLES_TO_JUDGE_A_RISE = 8


class EarlyStopping:
    """Remembers each category's best weights, and says when it has stopped.

    After a minimum of the validation error, training goes on for up to `patience` cycles while the
    error stays within `shallow` (a share) of that minimum. A steeper rise ends it sooner.
    """

    def __init__(self, parameters: Iterable[Tensor], patience: int, shallow: float) -> None:
        self.parameters, self.patience, self.shallow = list(parameters), patience, shallow
        self.best = [parameter.detach().clone() for parameter in self.parameters]
        self.least = self.best[0].new_full((len(self.best[0]),), torch.inf)
        self.waited = torch.zeros_like(self.least)
        self.stopped = torch.zeros_like(self.least, dtype=torch.bool)

    def tensors(self) -> list[Tensor]:
        """The tensors that hold its state, for a checkpoint to save or overwrite."""
        return [self.least, self.waited, self.stopped, *self.best]

    @torch.no_grad()
    def observe(self, errors: Tensor) -> None:
        better = (errors < self.least) & ~self.stopped
        for best, parameter in zip(self.best, self.parameters, strict=True):
            best[better] = parameter[better]
        self.least = torch.where(better, errors, self.least)
        self.waited = torch.where(better, 0, self.waited + 1)
        steep = (self.waited >= CYCLES_TO_JUDGE_A_RISE) & (errors > self.least * (1 + self.shallow))
        self.stopped |= steep | (self.waited >= self.patience)
