"""Trains the estimate's four regressions on simulated searches.

With `--folds`, it reports on classes that are held out in turn, and writes no weights.
"""

import pickle
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import fmean, median

import numpy as np
import torch
from safetensors.numpy import save_file
from scipy.stats import nbinom
from torch import Tensor, nn
from torch.nn import functional as F

from benchmarks.accuracy.labelled import data_parser
from benchmarks.accuracy.stopping_searches import Step, Trial, trials
from cbir.retrieval.estimating import forecast
from cbir.retrieval.estimating.evidence import of_presence, with_probabilities
from cbir.retrieval.estimating.networks import WEIGHTS

BEST_TAKEN, OTHERS_TAKEN = 40, 24  # of each step's photos
WORDS_ALONE_WEIGHT = 8  # such searches have one step, where the others have dozens
HIDDEN = {"photo": 24, "mark": 8, "present": 1, "left": 16}
DECAY = {"photo": 1e-5, "mark": 1e-5, "present": 3e-3, "left": 5e-3}
BATCH = {"photo": 2048, "mark": 512, "present": 256, "left": 512}
STEPS, LONE_MATCH_WEIGHT, ABSENT_WEIGHT = 1500, 0.04, 2.5

Loss = Callable[[Tensor, Tensor], Tensor]


class Regression(nn.Module):
    def __init__(self, inputs: Tensor, hidden: int, outputs: int) -> None:
        super().__init__()
        self.mean, self.spread = inputs.mean(dim=0), inputs.std(dim=0).clamp(min=0.05)
        self.linear, self.hidden = (
            nn.Linear(len(self.mean), outputs),
            nn.Linear(len(self.mean), hidden),
        )
        self.outer = nn.Linear(hidden, outputs, bias=False)

    def forward(self, inputs: Tensor) -> Tensor:
        inputs = (inputs - self.mean) / self.spread
        return self.linear(inputs) + self.outer(self.hidden(inputs).tanh())

    def of(self, inputs: np.ndarray) -> Tensor:
        with torch.no_grad():
            return self(torch.from_numpy(inputs).float())

    def arrays(self) -> dict[str, np.ndarray]:
        """With the standardisation folded in."""
        linear, hidden = (one.weight.T / self.spread[:, None] for one in (self.linear, self.hidden))
        parts = {"linear": linear, "hidden": hidden, "outer": self.outer.weight.T}
        parts |= {
            "offset": self.linear.bias - self.mean @ linear,
            "shift": self.hidden.bias - self.mean @ hidden,
        }
        return {name: one.detach().contiguous().numpy() for name, one in parts.items()}


def trained(
    name: str, examples: Sequence[tuple[np.ndarray, ...]], loss: Loss, outputs: int
) -> Regression:
    inputs, targets, weights = (
        torch.from_numpy(np.concatenate(one)).float() for one in zip(*examples, strict=True)
    )
    torch.manual_seed(0)
    model = Regression(inputs, HIDDEN[name], outputs)
    optimiser = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.03, total_steps=STEPS)
    for batch in torch.randint(len(inputs), (STEPS, BATCH[name])):
        mean = (loss(model(inputs[batch]), targets[batch]) * weights[batch]).mean()
        penalty = sum(
            one.weight.square().sum() for one in (model.hidden, model.outer, model.linear)
        )
        optimiser.zero_grad()
        (mean + DECAY[name] * penalty).backward()
        optimiser.step()
        schedule.step()
    return model


def _cross_entropy(outputs: Tensor, targets: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(outputs[:, 0], targets, reduction="none")


def _negative_binomial(outputs: Tensor, counts: Tensor) -> Tensor:
    mean, shape = outputs.clamp(-8, 12).unbind(dim=1)
    return -torch.distributions.NegativeBinomial(shape.exp(), logits=mean - shape).log_prob(counts)


def _photos(
    inputs: np.ndarray, truth: np.ndarray, weights: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, ...]:
    """The best photos and a sample of the others. Some lose their parts, as most photos do."""
    order = np.argsort(-inputs[:, [0, 1, 3]].sum(axis=1))
    order = order[truth[order] >= 0]
    chances = np.minimum(1, BEST_TAKEN / (1 + np.arange(len(order))) ** 1.1 + OTHERS_TAKEN / 1000)
    drawn = random.random(len(order)) < chances
    taken = inputs[order[drawn]]
    taken[random.random(len(taken)) < 0.05, 1:3] = 0
    return taken, truth[order[drawn]], weights[order[drawn]] / chances[drawn]


def _presences(step: Step, random: np.random.Generator) -> Iterator[tuple[np.ndarray, ...]]:
    """The collection as it is, and with only one of the photos that have the thing."""
    weight = np.full(1, 1 if step.left else ABSENT_WEIGHT)
    yield of_presence(step.candidates, step.weights)[None], np.array([step.left > 0]), weight
    if len(wanted := np.flatnonzero(step.wanted > 0)) > 2:
        kept = step.wanted == 0
        kept[random.choice(wanted)] = True
        lone = of_presence(step.candidates[kept], step.weights)
        yield lone[None], np.ones(1), np.full(1, LONE_MATCH_WEIGHT)


class Models:
    def __init__(self, searches: Sequence[Trial]) -> None:
        random, photos, marks = np.random.default_rng(0), [], []
        for trial in searches:
            scale = WORDS_ALONE_WEIGHT if trial.start == "words alone" else 1
            for at, step in enumerate(trial.steps):
                if (at < 6 or at % 3 == 0) and (step.left or not step.is_words_alone):
                    photos.append(
                        _photos(
                            step.candidates, step.wanted, scale * step.weights.astype(float), random
                        )
                    )
                if step.batch:
                    photos.append(_photos(*step.batch, np.ones(len(step.batch[1])), random))
                if at % 4 == 1:
                    marks.append((step.marks, step.truly_wanted > 0, np.ones(len(step.marks))))
        self.photo = trained("photo", photos, _cross_entropy, 1)
        self.mark = trained("mark", marks, _cross_entropy, 1)
        alone = (trial.steps[0] for trial in searches if trial.start == "words alone")
        presences = [one for step in alone for one in _presences(step, random)]
        self.present = trained("present", presences, _cross_entropy, 1)
        steps = [step for trial in searches for step in trial.steps]
        inputs, left = np.stack([*map(self.inputs, steps)]), np.array([step.left for step in steps])
        self.left = trained("left", [(inputs, left, np.ones(len(left)))], _negative_binomial, 2)

    def probabilities(self, inputs: np.ndarray) -> np.ndarray:
        return self.photo.of(inputs)[:, 0].sigmoid().numpy()

    def candidates(self, step: Step) -> np.ndarray:
        presence = self.present.of(of_presence(step.candidates, step.weights)).sigmoid().item()
        return self.probabilities(step.candidates) * (presence if step.is_words_alone else 1)

    def inputs(self, step: Step) -> np.ndarray:
        doubts = step.marks[:, 0] - self.mark.of(step.marks)[:, 0].sigmoid().numpy()
        return with_probabilities(step.progress, self.candidates(step), step.weights, doubts)

    def number_left(self, trial: Trial) -> np.ndarray:
        """(steps, 2): the mean and the shape."""
        return self.left.of(np.stack([*map(self.inputs, trial.steps)])).exp().numpy()


def report(results: Sequence[tuple[Trial, np.ndarray]], confidence: float) -> str:
    reached, shown, oracle, held = [], [], [], []
    for trial, outputs in results:
        left = nbinom(outputs[:, 1], outputs[:, 1] / outputs.sum(axis=1))
        within = left.cdf([step.found // 9 for step in trial.steps])
        ends = zip(
            trial.steps, within, left.ppf(forecast.TAIL), left.ppf(1 - forecast.TAIL), strict=True
        )
        enough = [step.shown for step in trial.steps if step.met >= 9 * step.left]
        oracle.append(min(enough, default=np.inf))
        shown.append(np.inf)
        for step, chance, low, high in ends:
            held.append(low <= step.left <= high)
            if chance >= confidence and step.shown >= forecast.LEAST_JUDGED:
                reached.append(step.met >= 9 * step.left)
                shown[-1] = step.shown
                break
    return (
        f"{len(reached)} of {len(results)} done, {fmean(reached or [0]):.1%} rightly, after "
        f"{median(shown)} (oracle {median(oracle)}); interval {fmean(held):.1%}"
    )


def cross_validate(searches: Sequence[Trial], folds: int) -> None:
    names = sorted({trial.classes[0] for trial in searches})
    results, words, batches = [], [], []
    for fold in range(folds):
        held_out = set(names[fold::folds])
        models = Models([trial for trial in searches if held_out.isdisjoint(trial.classes)])
        for trial in (one for one in searches if one.classes[0] in held_out and one.steps):
            results.append((trial, models.number_left(trial)))
            if trial.start == "words alone":
                words.append(
                    (
                        trial.steps[0].left,
                        models.candidates(trial.steps[0]).max(),
                        trial.steps[0].unseen,
                    )
                )
            batches += [
                (models.probabilities(s.batch[0]), s.batch[1]) for s in trial.steps if s.batch
            ]
    for name in sorted({trial.collection for trial in searches}):
        for plain, erring in ((True, False), (True, True), (False, False), (False, True)):
            chosen = [
                (one, outputs)
                for one, outputs in results
                if (one.collection, one.is_plain, one.mistake_rate > 0) == (name, plain, erring)
                and len(one.steps) > 1
            ]
            for confidence in (0.9, forecast.CONFIDENCE, 0.95):
                print(f"{name}, {plain=}, {erring=}, {confidence}:", report(chosen, confidence))
    present, best, photos = np.array(words).T
    for least in (0.4, forecast.GOOD, 0.6):
        shares = (
            (best[chosen] < least).mean()
            for chosen in (
                (present == 0) & (photos > 2000),
                present == 0,
                (present > 0) & (present < 12),
                present >= 12,
            )
        )
        print(
            f"nothing reaches {least} if absent among many, absent, rare, common:",
            *map("{:.1%}".format, shares),
        )
    chances, truth = map(np.concatenate, zip(*batches, strict=True))
    for low, high in ((0.1, 0.3), (0.3, 0.5), (0.5, 0.8), (0.8, 0.9), (0.9, 1)):
        right = truth[(chances >= low) & (chances <= high) & (truth >= 0)].mean()
        print(f"held-out photos from {low} to {high}: {right:.1%} right")


def simulated(data: Path, work: Path, name: str) -> list[Trial]:
    if not (file := work / f"stopping-{name}.pickle").exists():
        file.write_bytes(pickle.dumps(list(trials(data, name))))
    return pickle.loads(file.read_bytes())


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--work", type=Path, required=True, help="keeps the simulated searches")
    parser.add_argument("--folds", type=int)
    given = parser.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    searches = [
        one for name in ("coco", "corel5k") for one in simulated(given.data, given.work, name)
    ]
    if given.folds:
        return cross_validate(searches, given.folds)
    models = vars(Models(searches))
    return save_file(
        {f"{name}.{part}": one for name in models for part, one in models[name].arrays().items()},
        WEIGHTS,
    )


if __name__ == "__main__":
    main()
