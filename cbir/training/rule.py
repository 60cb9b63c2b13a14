"""The shape of training shared by the TS-SOM and LBG: sum over vectors, then update."""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

import torch
from torch import Tensor

from cbir.errors import CbirError
from cbir.models import Quantiser

Model = TypeVar("Model", bound=Quantiser)


class Rule(ABC, Generic[Model]):
    """Trains a model one pass at a time, going on from `model.passes_done`.

    All state is in the model, so training resumes exactly from a copy saved between passes.
    The totals of `accumulate` add up over any division of the vectors.
    """

    def __init__(self, model: Model, vectors: Tensor) -> None:
        model.check_shape(vectors)
        if not len(vectors):
            raise CbirError("there are no vectors to train on")
        if vectors.is_floating_point() and not all(end.isfinite() for end in vectors.aminmax()):
            raise CbirError("the vectors hold NaN or infinite values")
        self.model = model
        self.vectors = vectors.detach()
        if not model.passes_done:
            blocks = self.vectors.split(4096)
            sums = torch.stack([block.sum(0, dtype=torch.float32) for block in blocks])
            model.centre.copy_(sums.sum(0) / len(vectors))

    @property
    def passes_left(self) -> int:
        return self.model.total_passes - int(self.model.passes_done)

    @abstractmethod
    def accumulate(self) -> Tensor: ...

    @abstractmethod
    def update(self, totals: Tensor) -> None: ...

    @abstractmethod
    def measure(self) -> dict[str, float]:
        """The errors after the last pass, named as TensorBoard shows them."""

    @classmethod
    def final_errors(cls, model: Model, vectors: Tensor) -> dict[int, dict[str, float]]:
        """A trained model's errors, by the pass after which each level was frozen."""
        return {model.total_passes: cls(model, vectors).measure()}

    def step(self) -> None:
        self.update(self.accumulate())
        self.model.passes_done += 1
