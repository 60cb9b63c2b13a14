import numpy as np
import pytest

from cbir.evaluation.intervals import bootstrap, comparable, differences


def test_the_interval_of_many_values_is_that_of_normal_theory():
    values = np.random.default_rng(1).normal(size=400)
    mean, margin = values.mean(), 1.96 * values.std() / 20
    assert bootstrap(values) == pytest.approx((mean, mean - margin, mean + margin), abs=0.005)
    assert bootstrap([0.5, 0.5, 0.5]) == (0.5, 0.5, 0.5)
    assert bootstrap([0.5]) == (0.5, None, None)


def classes(recalls, shown=20):
    return {
        str(at): {"size": 9, "shown": [shown], "precision": [0.5], "recall": [recall]}
        for at, recall in enumerate(recalls)
    }


def test_pairing_sees_a_small_steady_gain_among_unlike_classes():
    better, worse = classes([0.11, 0.51, 0.91]), classes([0.1, 0.5, 0.9])
    found = differences(better, worse)
    assert found["final_recall"] == pytest.approx((0.01, 0.01, 0.01))
    assert found["precision_round_1"] == (0, 0, 0)
    assert comparable(better, worse)
    assert not comparable(better, classes([0.1, 0.5, 0.9], shown=40))
    assert not comparable(better, classes([0.1, 0.5]))
