import pytest
import torch

from cbir import CbirError
from cbir.evaluation.categories import average_precision, measure_categories
from cbir.models.region_networks import NETWORKS
from cbir.regions import RegionClassifier
from cbir.regions.labelled import LabelledRegions
from cbir.training.categories import CategoryTraining, Schedule, standardise_on
from cbir.training.early_stopping import EarlyStopping
from cbir.training.scaled_conjugate_gradients import ScaledConjugateGradients
from cbir.training.teaching import train_category
from tests.devices import OneDevicePerOperation, needs_cuda

FIELDS = {"colour_histogram": 2, "colour_covariance": 1, "texture": 1, "shape": 1, "position": 1}
NAMES = ["line", "ring", "cross"]
every_network = pytest.mark.parametrize("network", NETWORKS)


def regions_of(seed, count=1200):
    """One category is linear, one is curved, and one needs colour and texture together."""
    generator = torch.Generator().manual_seed(seed)
    x = torch.randn(count, 6, generator=generator)
    truth = torch.stack([x[:, 0] > 0.8, x[:, :2].norm(dim=1) < 0.8, x[:, 2] * x[:, 3] > 0.3], dim=1)
    features = (x + 0.1 * torch.randn(count, 6, generator=generator)) * 5 + 20
    return LabelledRegions(NAMES, features, truth * 9.0, ~truth * 9.0, torch.arange(count))


def trained(network="receptive_fields", names=NAMES, cycles=60, device="cpu"):
    classifier = RegionClassifier(names, FIELDS, network).to(device)
    standardise_on(classifier, regions_of(0))
    training = CategoryTraining(classifier, regions_of(0), regions_of(1), Schedule(cycles))
    while training.passes_left:
        training.step()
    return classifier


@every_network
def test_learns_and_is_conservative(network):
    classifier = trained(network)
    for one in measure_categories(classifier(regions_of(2).features), regions_of(2)).values():
        assert one["average_precision"] > 0.8
    for one in measure_categories(classifier(regions_of(1).features), regions_of(1)).values():
        assert one["false_positives"] < one["false_negatives"] < one["members"]
        assert one["false_positive_rate"] < one["false_negative_rate"]


@every_network
def test_a_category_trains_as_if_it_were_alone(network):
    features = regions_of(2).features
    together, alone = (trained(network, names, 5)(features) for names in (NAMES, ["ring"]))
    assert torch.allclose(together[:, 1], alone[:, 0], atol=0.01)


def test_colour_texture_and_shape_meet_only_in_the_last_hidden_layer():
    networks = trained(cycles=1).networks
    features, reached = torch.randn(50, 6, requires_grad=True), {}

    def record(name):
        def hook(layer, inputs, output):
            (gradient,) = torch.autograd.grad(output.sum(), features, retain_graph=True)
            reached[name] = gradient.any(dim=0).nonzero()[:, 0].tolist()

        return hook

    for name in ("first.colour_histogram", "second.colour", "second.texture", "third"):
        networks.get_submodule(name).register_forward_hook(record(name))
    networks(features)
    assert list(reached.values()) == [[0, 1], [0, 1, 2], [3], [0, 1, 2, 3, 4, 5]]


def test_scaled_conjugate_gradients_solve_each_quadratic_in_about_its_dimension():
    torch.manual_seed(0)
    matrices, targets = torch.randn(3, 20, 8).double(), torch.randn(3, 20, 1).double()
    weights = torch.zeros(3, 8, 1, dtype=torch.double, requires_grad=True)

    def closure():
        weights.grad = None
        losses = (matrices @ weights - targets).square().sum(dim=(1, 2))
        losses.sum().backward()
        return losses.detach()

    optimiser = ScaledConjugateGradients([weights])
    for _ in range(10):
        optimiser.step(closure)
    assert torch.allclose(weights, torch.linalg.lstsq(matrices, targets).solution, atol=1e-5)


def test_a_shallow_minimum_is_waited_out_and_a_steep_one_is_not():
    weights = torch.zeros(2, 1)
    stopping = EarlyStopping([weights], patience=20, shallow=0.1)
    for cycle, errors in enumerate([[1.0, 1.0], *[[1.05, 1.5]] * 12, [0.5, 0.5], [0.6, 0.6]]):
        weights.fill_(cycle)
        stopping.observe(torch.tensor(errors))
    assert (stopping.stopped.tolist(), stopping.best[0].tolist()) == ([False, True], [[13], [0]])


def test_average_precision_counts_pixels_and_shares_ties():
    scores = torch.tensor([0.9, 0.5, 0.5, 0.95, 0.0])
    positive, negative = torch.tensor([3.0, 1, 0, 0, 4]), torch.tensor([1.0, 0, 3, 0, 4])
    expected = 3 / 8 * 3 / 4 + 1 / 8 * 4 / 8 + 4 / 8 * 8 / 16
    assert average_precision(scores, positive, negative) == pytest.approx(expected)


def test_teaching_and_dropping_leave_the_other_categories_alone():
    classifier, new = trained(cycles=5), regions_of(3)
    truth = new.features[:, 4] > 25
    wider = train_category(classifier, "new", new.features, truth.float(), (~truth).float())
    features = regions_of(2).features
    assert wider.categories == [*NAMES, "new"]
    assert torch.allclose(wider(features)[:, :3], classifier(features), atol=1e-6)
    assert ((wider(features)[:, 3] > 0.6) == (features[:, 4] > 25)).float().mean() > 0.97
    assert torch.allclose(wider.with_categories(["cross"])(features), wider(features)[:, 2:3])


@every_network
def test_weights_survive_a_file(network, tmp_path):
    classifier = trained(network, cycles=2)
    classifier.save(tmp_path / "w.safetensors")
    loaded, features = RegionClassifier.load(tmp_path / "w.safetensors"), regions_of(2).features
    assert loaded.settings == classifier.settings
    assert torch.equal(loaded(features), classifier(features))
    (tmp_path / "w.safetensors").write_bytes((tmp_path / "w.safetensors").read_bytes()[:-9])
    with pytest.raises(CbirError, match="damaged"):
        RegionClassifier.load(tmp_path / "w.safetensors")


@every_network
def test_runs_on_the_device_of_its_input(network):
    classifier = RegionClassifier(NAMES, FIELDS, network).to("meta")
    with OneDevicePerOperation():
        assert classifier(torch.empty(40, 6, device="meta")).shape == (40, 3)


@needs_cuda
@every_network
def test_a_gpu_learns_too(network):
    scores = trained(network, device="cuda").cpu()(regions_of(2).features)
    assert all(
        m["average_precision"] > 0.8 for m in measure_categories(scores, regions_of(2)).values()
    )
