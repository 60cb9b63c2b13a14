"""Training rules and their Lightning modules, which are imported only on first use."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from torch import Tensor

from cbir.models import LBG, TSSOM, Quantiser
from cbir.training.batch_som import BatchSOM
from cbir.training.lloyd import Lloyd
from cbir.training.ranks import ALONE, Ranks
from cbir.training.rule import Model, Rule

__all__ = ["CategoryModule", "QuantiserModule", "fit"]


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
    """Trains `model` on (N, dim) vectors in a plain loop, without Lightning's slow import."""
    rule = rule_for(model)(model.to(vectors.device), vectors, ranks)
    for _ in range(rule.passes_left):
        rule.step()
        after_pass()
    return model


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module(f"{__name__}.{'loop' if name == 'fit' else 'modules'}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
