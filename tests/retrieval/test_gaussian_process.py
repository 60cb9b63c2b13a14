import pytest
import torch

from cbir.retrieval.methods.gaussian_process import coefficients, fit_settings


@pytest.mark.parametrize("linear", [0, 0.1])
def test_the_settings_maximise_the_posterior(linear):
    torch.manual_seed(0)
    directions = torch.nn.functional.normalize(torch.randn(2, 80, 3).double(), dim=2)
    gaps = 1 - directions @ directions.mT
    fixed = linear * (1 - gaps[1])

    def marks(logarithms, count):
        *rates, signal, noise = logarithms.exp()
        covariance = signal * (-rates[0] * gaps[0] - rates[1] * gaps[1]).exp()
        covariance = (covariance + fixed + noise * torch.eye(80))[:count, :count]
        return torch.distributions.MultivariateNormal(torch.zeros(count).double(), covariance)

    targets = marks(torch.tensor([2, 0.1, 1, 0.1]).log(), 80).sample()
    prior, deviations = torch.tensor([0, 0, -1, -2]).double(), torch.tensor([1, 1, 0.5, 2]).double()
    graded = torch.arange(80) < 70
    rates, signal, noise = fit_settings(
        gaps[None], targets[None], graded[None], prior, deviations, 40, fixed
    )
    fitted = torch.cat([rates[0], signal, noise]).log().requires_grad_()
    belief = torch.distributions.Normal(prior, deviations).log_prob(fitted).sum()
    (marks(fitted, 70).log_prob(targets[:70]) + belief).backward()
    assert fitted.grad.abs().max() < 1e-3
    assert rates[0, 0] > 4 * rates[0, 1]


def test_copies_of_a_photo_with_opposite_marks_predict_a_half():
    targets, graded = torch.tensor([[1.0, 0, 9]]), torch.tensor([[True, True, False]])
    alphas = coefficients(torch.ones(1, 3, 3), targets, graded, torch.tensor([1e-12]))
    assert abs(alphas.sum() - 0.5) < 0.01
    assert alphas[0, 2] == 0
