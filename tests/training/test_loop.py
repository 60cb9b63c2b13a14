import copy
import signal

import pytest
import torch

import cbir.training.loop  # now, since Matplotlib writes a cache when it is first imported
from cbir.models import LBG, TSSOM
from cbir.training import run_passes
from tests.devices import needs_cuda
from tests.photos import clusters

both_models = pytest.mark.parametrize(
    "model", [lambda: TSSOM(6, (4, 16), passes=4), lambda: LBG(6, 12, passes=2)], ids=["som", "lbg"]
)


@both_models
def test_lightning_gives_the_plain_loops_model_and_says_nothing(model, capfd, recwarn, tmp_path):
    vectors = clusters(500, 6)
    fitted = cbir.training.fit(model(), vectors.numpy(), accelerator="cpu")
    assert torch.equal(fitted.codebook, run_passes(model(), vectors).codebook)
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())


@both_models
def test_resumes_exactly_from_any_pass(model):
    vectors, whole, copies = clusters(500, 6), model(), []
    run_passes(whole, vectors, lambda: copies.append(copy.deepcopy(whole)))
    assert len(copies) == whole.total_passes
    for partial in copies[:-1]:
        assert torch.equal(run_passes(partial, vectors).codebook, whole.codebook)


@both_models
def test_fitting_again_learns_the_new_vectors(model):
    fitted = run_passes(model(), clusters(200, 6))
    moved = clusters(200, 6, seed=1) + 50
    cbir.training.fit(fitted, moved, accelerator="cpu")
    assert torch.equal(fitted.codebook, run_passes(model(), moved).codebook)


@pytest.mark.parametrize("vectors", [torch.empty(0, 6), torch.full((3, 6), torch.nan)])
def test_unusable_vectors_are_refused(vectors):
    with pytest.raises(cbir.CbirError, match="vectors"):
        cbir.training.fit(TSSOM(6), vectors)


@needs_cuda
@both_models
def test_a_gpu_trains_as_good_a_model(model):
    vectors = clusters(2000, 6)
    fitted = [cbir.training.fit(model(), vectors, accelerator=where) for where in ("cpu", "cuda")]
    on_cpu, on_gpu = ((one.codebook[one(vectors)] - vectors).norm(dim=1).mean() for one in fitted)
    assert on_gpu == pytest.approx(float(on_cpu), rel=0.03)


@pytest.mark.parametrize(("number", "ending"), [(2, KeyboardInterrupt), (15, SystemExit)])
def test_a_signal_is_not_taken_for_success(number, ending, monkeypatch):
    monkeypatch.setenv("SLURM_NTASKS", "4")
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
    handler = signal.getsignal(number)
    with pytest.raises(ending) as raised:
        cbir.training.fit(TSSOM(6), clusters(50, 6), lambda: signal.raise_signal(number))
    assert getattr(raised.value, "code", 143) == 143
    assert signal.getsignal(number) == handler
