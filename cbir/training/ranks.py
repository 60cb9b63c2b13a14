"""The processes that run one script side by side, each on its own share of the data."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch import distributed as dist

from cbir.errors import CbirError

Value = TypeVar("Value")


class RankLost(CbirError):
    pass


class NothingToShare(Exception):
    """Ends a job on every rank but the first."""


@dataclass(frozen=True)
class Ranks:
    """This process's place in torch's default group. By default it works alone.

    Every rank must make the same calls in the same order.
    """

    rank: int = 0
    size: int = 1
    patient: dist.ProcessGroup | None = None  # over gloo, for ranks that may wait long

    @property
    def is_first(self) -> bool:
        return not self.rank

    def share(self, count: int) -> Tensor:
        """The rows, of `count`, that this rank works on."""
        return torch.arange(count)[self.rank :: self.size]

    def sum(self, values: Tensor) -> Tensor:
        """The sum of all ranks' `values`, which may be overwritten."""
        return self._reduced(values, "SUM")

    def least(self, values: Tensor) -> Tensor:
        return self._reduced(values, "MIN")

    def joined(self, values: Tensor, count: int) -> Tensor:
        """All `count` values in order, gathered from each rank's values for its `share`."""
        whole = values.new_zeros(count)
        whole[self.rank :: self.size] = values
        return self.sum(whole)

    def means(self, means: Mapping[str, Tensor], count: int) -> dict[str, float]:
        """The means over all ranks, from each rank's means over its `count` vectors."""
        values = torch.stack([*means.values()]).double().nan_to_num()
        totals = self.sum(torch.cat([values, values.new_ones(1)]) * count)
        return dict(zip(means, (totals[:-1] / totals[-1]).tolist(), strict=True))

    def exchange(self, value: Value = None) -> list[Value]:  # type: ignore[assignment]
        """Waits for all ranks and returns their values, or raises if one is a `CbirError`."""
        values: list[Any] = [value] * self.size
        if self.size > 1:
            with explaining_lost_ranks():
                dist.all_gather_object(values, value, self.patient)
        for rank, one in enumerate(values):
            if isinstance(one, CbirError):
                raise RankLost(f"rank {rank}: {one}")
        return values

    def go_on_alone(self) -> None:
        """Ends the job on every rank but the first."""
        if not self.is_first:
            raise NothingToShare

    def _reduced(self, values: Tensor, operation: str) -> Tensor:
        if self.size > 1:
            dist.all_reduce(values := values.contiguous(), getattr(dist.ReduceOp, operation))
        return values


ALONE = Ranks()


@contextmanager
def explaining_lost_ranks() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        # Gloo has no error type of its own.
        if isinstance(error, dist.DistError) or "/gloo/" in str(error).replace("\\", "/"):
            raise RankLost("another rank has stopped or cannot be reached") from error
        raise
