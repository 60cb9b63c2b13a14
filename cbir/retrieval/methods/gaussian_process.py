"""Gaussian-process regression on a product of kernels, one for each descriptor.

The covariance of two photos is `signal` exp(-sum over descriptors of rate x gap), where the gap is
one less the cosine between their directions. Each mark also has the variance `noise`. A
covariance that has no settings, `fixed`, may be added.
"""

from typing import NamedTuple

import torch
from torch import Tensor

LONGEST_STEP = 1.5  # in the logarithm of a setting


class Settings(NamedTuple):
    rates: Tensor  # (Q, F)
    signal: Tensor  # (Q,)
    noise: Tensor  # (Q,)

    @classmethod
    def from_logarithms(cls, logarithms: Tensor) -> "Settings":
        values = logarithms.exp()
        return cls(values[:, :-2], values[:, -2], values[:, -1])


def kernel_of(exponent: Tensor) -> Tensor:
    # The floor keeps products clear of denormal numbers, which are very slow.
    return exponent.clamp_(min=-30).exp_()


def fit_settings(
    gaps: Tensor,
    targets: Tensor,
    graded: Tensor,
    prior: Tensor,
    deviations: Tensor,
    steps: int,
    fixed: Tensor | float = 0,
) -> Settings:
    """The most probable settings, given (Q, F, M, M) gaps and the `graded` of (Q, M) targets.

    The logarithms of the rates, signal and noise have the (F + 2,) normal prior of mean `prior`
    and these `deviations`. Each step is Newton's with the average information (Gilmour, Thompson
    and Cullis), which costs one inverse however many descriptors there are.
    """
    counted = graded.to(gaps.dtype)
    pairs, flat = counted[:, :, None] * counted[:, None], gaps.flatten(2)
    targets, precision = (targets * counted)[..., None], deviations**-2
    logarithms = prior.expand(len(gaps), -1)
    for _ in range(steps):
        rates, signal, noise = Settings.from_logarithms(logarithms)
        shared = kernel_of(-rates[:, None] @ flat).view_as(pairs).mul_(pairs)
        shared *= signal[:, None, None]
        inverse = torch.cholesky_inverse(_factor(shared + fixed * pairs, noise))
        alpha = inverse @ targets
        # For each setting, with C' the covariance's derivative: C' alpha, and trace(C^-1 C').
        pulled = shared * alpha.mT
        pushes = torch.cat(
            [
                (gaps * pulled[:, None]).sum(dim=3) * -rates[..., None],
                pulled.sum(dim=2)[:, None],
                alpha.mT * noise[:, None, None],
            ],
            dim=1,
        )
        overlap = (inverse * shared).flatten(1)
        traces = torch.cat(
            [
                (overlap[:, None] @ flat.mT)[:, 0] * -rates,
                overlap.sum(dim=1, keepdim=True),
                (inverse.diagonal(dim1=1, dim2=2) * counted).sum(dim=1, keepdim=True)
                * noise[:, None],
            ],
            dim=1,
        )
        slope = ((pushes @ alpha)[..., 0] - traces) / 2 - precision * (logarithms - prior)
        curvature = pushes @ inverse @ pushes.mT / 2 + precision.diag()
        step = torch.linalg.solve(curvature, slope)
        logarithms = logarithms + step.clamp(-LONGEST_STEP, LONGEST_STEP)
    return Settings.from_logarithms(logarithms)


def coefficients(kernel: Tensor, targets: Tensor, graded: Tensor, noise: Tensor) -> Tensor:
    """(Q, M): what each mark's kernel is multiplied by in the prediction; 0 if it is ungraded."""
    factor = _factor(kernel * (graded[:, :, None] & graded[:, None]), noise)
    return torch.cholesky_solve((targets * graded)[..., None], factor)[..., 0]


def left_out_errors(kernel: Tensor, alphas: Tensor, noise: Tensor) -> Tensor:
    """(Q, M): each target less its prediction from the other marks, which must all be graded."""
    return alphas / torch.cholesky_inverse(_factor(kernel, noise)).diagonal(dim1=1, dim2=2)


def _factor(shared: Tensor, noise: Tensor) -> Tensor:
    # Copies of a photo make the kernel singular, so the noise never falls to float32's rounding.
    least = 1e-3 * shared.diagonal(dim1=1, dim2=2).amax(dim=1)
    identity = torch.eye(shared.shape[1], device=shared.device, dtype=shared.dtype)
    return torch.linalg.cholesky(shared + identity * noise.maximum(least)[:, None, None])
