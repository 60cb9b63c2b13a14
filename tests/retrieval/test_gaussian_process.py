import torch

from cbir.retrieval.gaussian_process import fit_kernel_weights


def test_the_weights_maximise_the_marginal_likelihood():
    torch.manual_seed(0)
    points = torch.randn(2, 80, 2, dtype=torch.double)
    kernels = (-torch.cdist(points, points).square()).exp()
    with_noise = torch.cat([kernels, torch.eye(80, dtype=torch.double)[None]])

    def distribution(weights, count):
        covariance = (weights[:, None, None] * with_noise).sum(0)[:count, :count]
        return torch.distributions.MultivariateNormal(torch.zeros(count).double(), covariance)

    targets = distribution(torch.tensor([2, 0.5, 0.1]), 80).sample()
    graded = torch.arange(80) < 70
    prior, strength = torch.ones(3).double(), torch.zeros(3).double()
    weights, _ = fit_kernel_weights(
        kernels[None], targets[None], graded[None], prior, strength, 200
    )
    fitted = weights[0].requires_grad_()
    distribution(fitted, 70).log_prob(targets[:70]).backward()
    assert fitted.grad.abs().max() < 1e-3
