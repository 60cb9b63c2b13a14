"""What the methods assume of a descriptor before any feedback."""

from typing import NamedTuple


class Prior(NamedTuple):
    """A descriptor's weights and whitening, which it declares as the class attribute `prior`.

    benchmarks/accuracy/prior.py learns the weights and the whitening powers.
    """

    weight: float = 1  # in `adaptive`
    whitening: float = 0.2  # the power of its variance that each axis is divided by
    axes: int = 255  # the most principal axes that are kept
    emphasis: float = 1  # its share of the squared distance, in Rocchio's rule and the SVMs


# DINOv2's, which other deep embeddings borrow. A power of -0.2 was learnt, but hides fine detail.
DEEP = Prior(13, 0.0, 255, emphasis=18)
