"""Gaussian-process regression on a sum of kernels, weighted by their marginal likelihood."""

import torch
from torch import Tensor


def fit_kernel_weights(
    kernels: Tensor, targets: Tensor, graded: Tensor, prior: Tensor, strength: Tensor, steps: int
) -> tuple[Tensor, Tensor]:
    """Weights (Q, F + 1), of which the last is the noise's, and coefficients (Q, M).

    `kernels` is (Q, F, M, M), and only the `graded` (Q, M) targets count. The weights start at
    `prior`, which pulls on each as `strength` observations would. Each step is the fixed-point
    update of variance components (Fellner and Schall), which needs no step size.
    """
    counted = graded.to(kernels.dtype)
    flat = (kernels * (counted[:, None, :, None] * counted[:, None, None, :])).flatten(2)
    targets = (targets * counted)[..., None]
    weights = prior.expand(len(kernels), -1)

    def factor(weights: Tensor) -> Tensor:
        covariance = (weights[:, None, :-1] @ flat).view_as(kernels[:, 0])
        covariance.diagonal(dim1=1, dim2=2).add_(weights[:, -1:])
        return torch.linalg.cholesky(covariance)

    for _ in range(steps):
        inverse = torch.cholesky_inverse(factor(weights))
        coefficients = inverse @ targets
        pair = torch.stack([coefficients * coefficients.mT, inverse], dim=1)  # (Q, 2, M, M)
        noise = (pair.diagonal(dim1=2, dim2=3) * counted[:, None]).sum(dim=2, keepdim=True)
        explained, expected = torch.cat([pair.flatten(2) @ flat.mT, noise], dim=2).unbind(dim=1)
        weights = (weights**2 * explained + strength * prior) / (weights * expected + strength)
    return weights, torch.cholesky_solve(targets, factor(weights))[..., 0]
