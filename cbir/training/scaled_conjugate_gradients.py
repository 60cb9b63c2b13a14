"""Møller's scaled conjugate gradients, for many independent networks at once."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor

PROBE = 1e-3


class ScaledConjugateGradients(torch.optim.Optimizer):
    """The first axis of every parameter is the network, and each has its own step and scale.

    `closure` fills the parameters' gradients and returns the (C,) losses.
    """

    def __init__(self, parameters: Iterable[Tensor]) -> None:
        self.parameters = list(parameters)
        # It finds its own step sizes, but callbacks read a learning rate.
        super().__init__(self.parameters, {"lr": 1.0})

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

    def step(self, closure: Callable[[], Tensor]) -> Tensor:  # type: ignore[override]
        def dot(first: Tensor, second: Tensor) -> Tensor:
            return (first * second).sum(dim=1, keepdim=True)

        weights, state = self._flat(self.parameters), self.state[self.parameters[0]]
        if not state:
            state["loss"], state["descent"] = self._at(weights, closure)
            state["direction"] = state["descent"]
            state["scale"] = torch.full_like(state["loss"], 1e-3)
        direction, descent = state["direction"], state["descent"]
        length = dot(direction, direction).clamp(min=1e-30)

        probe = PROBE / length.sqrt()
        _, probed = self._at(weights + probe * direction, closure)
        curvature = dot(direction, descent - probed) / probe
        # Where the curvature is negative, the scale is raised until the sum is positive.
        scale = torch.where(
            curvature + state["scale"] * length > 0, state["scale"], -2 * curvature / length
        )
        curvature = (curvature + scale * length).clamp(min=1e-30)

        slope = dot(direction, descent)
        trial = weights + slope / curvature * direction
        loss, new_descent = self._at(trial, closure)
        fit = (2 * curvature * (state["loss"] - loss) / slope**2).nan_to_num(-1, 1, -1)
        better = fit > 0

        conjugate = new_descent + dot(new_descent, new_descent - descent) / slope * direction
        conjugate = torch.where(dot(conjugate, new_descent) > 0, conjugate, new_descent)
        state["direction"] = torch.where(better, conjugate, direction)
        state["descent"] = torch.where(better, new_descent, descent)
        state["loss"] = torch.where(better, loss, state["loss"])
        scale = torch.where(fit >= 0.75, scale / 4, scale)
        scale = torch.where(fit < 0.25, scale + curvature * (1 - fit) / length, scale)
        state["scale"] = scale.clamp(1e-12, 1e12)
        self._move_to(torch.where(better, trial, weights))
        return state["loss"][:, 0]
