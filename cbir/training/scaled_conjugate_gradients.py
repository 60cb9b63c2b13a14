"""Møller's scaled conjugate gradients, for many independent networks at once."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor

PROBE = 1e-3


class ScaledConjugateGradients:
    """The first axis of every parameter is the network, and each has its own step and scale.

    `closure` fills the parameters' gradients and returns the (C,) losses.
    """

    def __init__(self, parameters: Iterable[Tensor]) -> None:
        self.parameters = list(parameters)
        self.loss: Tensor | None = None

    def _flat(self, tensors: Iterable[Tensor | None]) -> Tensor:
        return torch.cat([t.detach().flatten(1) for t in tensors if t is not None], dim=1)

    @torch.no_grad()
    def _move_to(self, weights: Tensor) -> None:
        parts = weights.split([parameter[0].numel() for parameter in self.parameters], dim=1)
        for parameter, part in zip(self.parameters, parts, strict=True):
            parameter.copy_(part.reshape_as(parameter))

    def _at(self, weights: Tensor, closure: Callable[[], Tensor]) -> tuple[Tensor, Tensor]:
        """The losses (C, 1) and the directions of steepest descent."""
        self._move_to(weights)
        return closure()[:, None], -self._flat(parameter.grad for parameter in self.parameters)

    def step(self, closure: Callable[[], Tensor]) -> Tensor:
        def dot(first: Tensor, second: Tensor) -> Tensor:
            return (first * second).sum(dim=1, keepdim=True)

        weights = self._flat(self.parameters)
        if self.loss is None:
            self.loss, self.descent = self._at(weights, closure)
            self.direction, self.scale = self.descent, torch.full_like(self.loss, 1e-3)
        direction, descent = self.direction, self.descent
        length = dot(direction, direction).clamp(min=1e-30)

        probe = PROBE / length.sqrt()
        _, probed = self._at(weights + probe * direction, closure)
        curvature = dot(direction, descent - probed) / probe
        # Where the curvature is negative, the scale is raised until the sum is positive.
        scale = torch.where(
            curvature + self.scale * length > 0, self.scale, -2 * curvature / length
        )
        curvature = (curvature + scale * length).clamp(min=1e-30)

        slope = dot(direction, descent)
        trial = weights + slope / curvature * direction
        loss, new_descent = self._at(trial, closure)
        fit = (2 * curvature * (self.loss - loss) / slope**2).nan_to_num(-1, 1, -1)
        better = fit > 0

        conjugate = new_descent + dot(new_descent, new_descent - descent) / slope * direction
        conjugate = torch.where(dot(conjugate, new_descent) > 0, conjugate, new_descent)
        self.direction = torch.where(better, conjugate, direction)
        self.descent = torch.where(better, new_descent, descent)
        self.loss = torch.where(better, loss, self.loss)
        scale = torch.where(fit >= 0.75, scale / 4, scale)
        scale = torch.where(fit < 0.25, scale + curvature * (1 - fit) / length, scale)
        self.scale = scale.clamp(1e-12, 1e12)
        self._move_to(torch.where(better, trial, weights))
        return self.loss[:, 0]
