from functools import partial

import pytest
import torch

from cbir.indexing import experiment_models
from cbir.indexing.experiment_models import latest_model, trained_model
from cbir.models import TSSOM
from cbir.training import run_passes
from tests.photos import clusters, collection_of

VECTORS = clusters(200, 4)
SMALL, LARGE = (partial(TSSOM.sized_for, levels=levels) for levels in ([4], [4, 16]))


def never(*_):
    raise AssertionError("the model should have been reused")


def test_models_lie_side_by_side_and_the_last_chosen_is_found(tmp_path):
    collection = collection_of(tmp_path / "index", {"x": VECTORS})
    large = trained_model(collection, "x", LARGE)
    assert latest_model(collection, "tssom", "x") is None
    trained_model(collection, "x", SMALL, choose=True)
    assert latest_model(collection, "tssom", "x").model.levels == (4,)
    trained_model(collection, "x", LARGE, never, choose=True)
    latest = latest_model(collection, "tssom", "x")
    assert torch.equal(latest.model.codebook, large.model.codebook)
    assert torch.equal(latest.levels[1].labels, large.levels[1].labels)
    assert torch.equal(latest.levels[1].units, latest.model(VECTORS))


def test_an_interrupted_training_resumes_to_the_same_model(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(experiment_models, "SECONDS_BETWEEN_CHECKPOINTS", -1)
    collection = collection_of(tmp_path / "index", {"x": VECTORS})

    def interrupted(model, vectors, checkpoint):
        def after_pass():
            checkpoint()
            if model.passes_done == 15:
                raise KeyboardInterrupt

        run_passes(model, vectors, after_pass)

    with pytest.raises(KeyboardInterrupt):
        trained_model(collection, "x", LARGE, interrupted, choose=True)
    assert latest_model(collection, "tssom", "x") is None
    resumed = trained_model(collection, "x", LARGE)
    assert "resuming after pass 15 of 24" in capsys.readouterr().err
    assert torch.equal(resumed.model.codebook, run_passes(LARGE(200, 4), VECTORS).codebook)
