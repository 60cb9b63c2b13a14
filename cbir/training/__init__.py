"""`fit` trains under Lightning. `run_passes` gives the same model without its slow import."""

from collections.abc import Callable
from typing import Any

from torch import Tensor

from cbir.models import LBG, TSSOM, Quantiser
from cbir.training.batch_som import BatchSOM
from cbir.training.lloyd import Lloyd
from cbir.training.ranks import ALONE, Ranks
from cbir.training.rule import Model, Rule

__all__ = ["fit", "rule_for", "run_passes"]


def rule_for(model: Quantiser) -> type[Rule]:
    if isinstance(model, TSSOM):
        return BatchSOM
    if isinstance(model, LBG):
        return Lloyd
    raise TypeError(f"there is no training rule for {type(model).__name__}")


def run_passes(
    model: Model,
    vectors: Tensor,
    after_pass: Callable[[], None] = lambda: None,
    ranks: Ranks = ALONE,
) -> Model:
    rule = rule_for(model)(model.to(vectors.device), vectors, ranks)
    for _ in range(rule.passes_left):
        rule.step()
        after_pass()
    return model


def __getattr__(name: str) -> Any:
    if name == "fit":
        from cbir.training.loop import fit

        return fit
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
