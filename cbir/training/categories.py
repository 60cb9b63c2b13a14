"""Trains region classifiers on whole batches, one cycle at a time."""

import copy
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from cbir.errors import require_count, require_number
from cbir.models import LBG
from cbir.models.region_networks import FullyConnectedMLP, RBFNetwork
from cbir.regions.classifier import THRESHOLD, RegionClassifier
from cbir.regions.labelled import LabelledRegions
from cbir.training import run_passes
from cbir.training.early_stopping import EarlyStopping
from cbir.training.scaled_conjugate_gradients import ScaledConjugateGradients

FALSE_POSITIVE_COST = 1.3
MEMBERS_TO_RAISE_AN_OUTPUT = 30
REGIONS_PER_CHUNK = {"cpu": 2048, "cuda": 1 << 17}


@dataclass(frozen=True)
class Schedule:
    cycles: int = 120
    patience: int = 30
    shallow: float = 0.15
    weight_decay: float = 7e-4
    balance: float = 0.2  # 0 leaves the rarer side its share of the error, and 1 gives it half
    seed: int = 0

    def __post_init__(self) -> None:
        require_count("cycles", self.cycles)
        require_count("patience", self.patience)
        require_number("balance", self.balance, 0, 1)
        require_number("shallow", self.shallow, 0)
        require_number("weight_decay", self.weight_decay, 0)


class _Examples:
    """Standardised features in chunks, with (C, n) targets and weights that sum to 1."""

    def __init__(
        self, regions: LabelledRegions, classifier: RegionClassifier, balance: float
    ) -> None:
        device = classifier.mean.device
        known = (regions.positive + regions.negative).T.to(device)
        targets = regions.positive.T.to(device) / known.clamp(min=1e-9)
        # A region counts by the root of its area, so that small ones still teach something.
        sides = torch.stack([targets, 1 - targets]) * known.sqrt()
        sides /= sides.sum(dim=2, keepdim=True).clamp(min=1e-9) ** balance
        weights = sides.sum(dim=0)
        targets = sides[0] / weights.clamp(min=1e-20)
        weights /= weights.sum(dim=1, keepdim=True).clamp(min=1e-20)
        step = REGIONS_PER_CHUNK[device.type]
        features = [
            classifier.standardised(part.to(device)) for part in regions.features.split(step)
        ]
        self.chunks = list(
            zip(features, targets.split(step, 1), weights.split(step, 1), strict=True)
        )


def standardise_on(classifier: RegionClassifier, regions: LabelledRegions) -> None:
    """Fits the standardisation and any RBF centres, which all categories share."""
    features = regions.features.float()
    deviation, mean = torch.std_mean(features, dim=0, correction=0)
    classifier.mean.copy_(mean)
    classifier.deviation.copy_(deviation.where(deviation > 1e-4, 1))
    if isinstance(rbf := classifier.networks, RBFNetwork):
        vectors = classifier.standardised(features.to(classifier.mean.device))
        lbg = run_passes(LBG(vectors.shape[1], rbf.CENTRES, passes=4), vectors)
        rbf.centres.copy_(lbg.codebook)
        rbf.width.copy_(
            2 * (vectors - lbg.codebook[lbg(vectors)]).square().sum(1).mean().clamp(min=1)
        )


class CategoryTraining:
    """Trains region classifiers a cycle at a time, going on from any weights they have.

    The fully connected network uses scaled conjugate gradients, and the others Rprop.
    """

    def __init__(
        self,
        classifier: RegionClassifier,
        training: LabelledRegions,
        validation: LabelledRegions,
        schedule: Schedule,
        resumed: Mapping[str, Any] | None = None,
    ) -> None:
        """A classifier that has been trained goes on from its weights."""
        self.classifier, self.schedule, self.networks = classifier, schedule, classifier.networks
        self.validation = validation.about(classifier.categories)
        self._training = _Examples(
            training.about(classifier.categories), classifier, schedule.balance
        )
        self._validation = _Examples(self.validation, classifier, schedule.balance)
        self.networks.requires_grad_()
        if not self.networks.output.weight.any():
            self.networks.initialise(classifier.categories, schedule.seed)
        parameters = list(self.networks.parameters())
        self.optimiser: torch.optim.Optimizer
        if isinstance(self.networks, FullyConnectedMLP):
            self.optimiser = ScaledConjugateGradients(parameters)
        else:
            largest = 1.0 if isinstance(self.networks, RBFNetwork) else 0.03
            self.optimiser = torch.optim.Rprop(parameters, lr=0.005, step_sizes=(1e-6, largest))
        self.stopping = EarlyStopping(parameters, schedule.patience, schedule.shallow)
        self.passes_left = schedule.cycles
        self._errors: dict[str, Tensor] = {}
        self._latest = [parameter.detach() for parameter in parameters]
        if resumed:
            self.passes_left = resumed["passes_left"]
            for tensor, saved in zip(self._tensors(), resumed["tensors"], strict=True):
                tensor.copy_(saved)
            if not self.passes_left:
                self.finish()

    def _tensors(self) -> list[Tensor]:
        return [*self._latest, *self.stopping.tensors()]

    def state_dict(self) -> dict[str, Any]:
        return {"passes_left": self.passes_left, "tensors": self._tensors()}

    def _error(self, examples: _Examples) -> Tensor:
        total = self.stopping.least.new_zeros(len(self.classifier.categories))
        for features, targets, weights in examples.chunks:
            logits = self.networks(features)
            errors = F.binary_cross_entropy_with_logits(logits, targets, weights, reduction="none")
            if errors.requires_grad:
                errors.sum().backward()
            total += errors.detach().sum(dim=1)
        return total

    @torch.enable_grad()
    def _loss(self) -> Tensor:
        self.networks.zero_grad()
        self._errors["training"] = self._error(self._training)
        weights = [w for name, w in self.networks.named_parameters() if name.endswith("weight")]
        squares = torch.stack([weight.square().sum(dim=(1, 2)) for weight in weights]).sum(dim=0)
        penalty = self.schedule.weight_decay / 2 * squares
        penalty.sum().backward()
        return self._errors["training"] + penalty.detach()

    @torch.no_grad()
    def step(self, optimise: Callable[..., object] | None = None) -> None:
        """Runs one cycle, calling `optimise`, if given, in place of the optimiser's `step`."""
        (optimise or self.optimiser.step)(self._loss)  # type: ignore[arg-type]
        self._errors["validation"] = self._error(self._validation)
        self._running = ~self.stopping.stopped
        self.stopping.observe(self._errors["validation"])
        self.passes_left = 0 if self.stopping.stopped.all() else self.passes_left - 1
        if not self.passes_left:
            self.finish()

    @torch.no_grad()
    def outcome(self) -> RegionClassifier:
        """A copy of the classifier, as `finish` would leave it."""
        classifier = copy.deepcopy(self.classifier)
        for own, best in zip(classifier.networks.parameters(), self.stopping.best, strict=True):
            own.copy_(best)
        make_conservative(classifier.requires_grad_(False), self.validation)
        return classifier

    def finish(self) -> None:
        self._latest = [weights.clone() for weights in self._latest]  # a checkpoint resumes there
        self.classifier.requires_grad_(False).load_state_dict(self.outcome().state_dict())

    def measure(self) -> dict[str, float]:
        return {
            f"{split}_error/{name}": error
            for split, errors in self._errors.items()
            for name, error, running in zip(
                self.classifier.categories, errors.tolist(), self._running.tolist(), strict=True
            )
            if running
        }


def make_conservative(classifier: RegionClassifier, regions: LabelledRegions) -> None:
    """Sets each output's bias as high as keeps false positives rarer than false negatives.

    That holds at the threshold, in number and in rate. An output with few members to judge it by
    is lowered if need be, and never raised.
    """
    features = classifier.standardised(regions.features.to(classifier.mean.device))
    cut = math.log(THRESHOLD / (1 - THRESHOLD))
    for number, logits in enumerate(classifier.networks(features).cpu()):
        positive, negative = regions.positive[:, number], regions.negative[:, number]
        known = positive + negative > 0
        logits, order = logits[known].sort(descending=True)
        members = (positive > negative)[known][order]
        count = int(members.sum())
        if not 0 < count < len(members):
            continue
        # Entry k is for accepting the first k regions.
        false_positives, found = (F.pad(side.cumsum(0), (1, 0)) for side in (~members, members))
        cost = FALSE_POSITIVE_COST * max(1, count / (len(members) - count))
        allowed = (false_positives * cost < count - found) | (false_positives == 0)
        # Where the threshold already parts the two sides, its margins are best left alone.
        if (found[allowed][-1] == count) and logits[count - 1] >= cut > logits[count]:
            continue
        shift = cut - 1e-3 - float(logits[int(allowed.sum()) - 1])  # just rejects the next region
        if shift < 0 or count >= MEMBERS_TO_RAISE_AN_OUTPUT:
            classifier.networks.output.bias[number] += shift
