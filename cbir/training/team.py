"""Rank 0 runs a script and hands out shares of its heavy steps, which the other ranks wait for.

Only rank 0 therefore chooses, prints, logs and writes to the index.
"""

import io
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch import distributed as dist

from cbir.errors import CbirError
from cbir.models import Quantiser
from cbir.training import run_passes
from cbir.training.ranks import ALONE, Ranks, explaining_lost_ranks

AfterPass = Callable[[], None]


@dataclass
class Team:
    ranks: Ranks = ALONE
    device: torch.device | None = None  # this rank's
    channel: dist.ProcessGroup | None = None  # over gloo, and patient enough for idle ranks
    at_work: bool = False

    def send(self, message: object, rank: int) -> None:
        file = io.BytesIO()
        try:
            torch.save(message, file)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise CbirError(
                f"a descriptor must be picklable to run on many ranks: {error}"
            ) from None
        with explaining_lost_ranks():
            dist.send_object_list([file.getvalue()], rank, self.channel)

    def receive(self, rank: int) -> Any:
        """Tensors arrive on the CPU. A `CbirError` that was sent is raised."""
        received: list[Any] = [None]
        with explaining_lost_ranks():
            dist.recv_object_list(received, rank, self.channel)
        message = torch.load(io.BytesIO(received[0]), map_location="cpu", weights_only=False)
        if isinstance(message, CbirError):
            raise message
        return message

    @contextmanager
    def sharing(self, work_for: Callable[[int], Callable[[], object]]) -> Iterator[None]:
        """While rank 0 is in this block, each other rank calls `work_for(rank)`."""
        for rank in range(1, self.ranks.size):
            self.send(work_for(rank), rank)
            self.at_work = True
        yield
        self.at_work = False

    def follow(self) -> None:
        while work := self.receive(0):
            work()

    def dismiss(self) -> None:
        for rank in range(1, self.ranks.size):
            self.send(None, rank)


_CURRENT: ContextVar[Team] = ContextVar("team")


def current_team() -> Team:
    """A team of one, except in a script under `trainer=ddp`."""
    return _CURRENT.get(None) or Team()


@contextmanager
def as_current(team: Team) -> Iterator[None]:
    token = _CURRENT.set(team)
    try:
        yield
    finally:
        _CURRENT.reset(token)


def _plain_passes(model: Quantiser, share: Tensor, after_pass: AfterPass = lambda: None) -> None:
    run_passes(model, share, after_pass, current_team().ranks)


def train_together(
    model: Quantiser,
    vectors: Tensor,
    after_pass: AfterPass,
    train: Callable[..., object] = _plain_passes,
    **on_rank_zero: Any,
) -> None:
    """Every rank calls `train(model, share)`, with its own share of the vectors."""
    team = current_team()
    size = team.ranks.size

    def work_for(rank: int) -> Callable[[], object]:
        return partial(_train_share, train, model, vectors[rank::size].to("cpu", copy=True))

    with team.sharing(work_for), explaining_lost_ranks():
        train(model, vectors[::size], after_pass, **on_rank_zero)


def _train_share(train: Callable[..., object], model: Quantiser, share: Tensor) -> None:
    with explaining_lost_ranks():
        train(model, share.to(current_team().device))
