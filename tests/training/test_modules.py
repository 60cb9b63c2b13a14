"""What a Lightning user expects of the two modules."""

import pytest
import pytorch_lightning as pl
import torch
from pytorch_lightning.callbacks import EarlyStopping, LambdaCallback, ModelCheckpoint
from pytorch_lightning.loggers import CSVLogger

from cbir.models import LBG, TSSOM
from cbir.regions import RegionClassifier
from cbir.training import CategoryModule, QuantiserModule, fit, run_passes
from cbir.training.categories import Schedule, standardise_on
from tests.photos import clusters
from tests.regions.test_networks import FIELDS, NAMES, regions_of, trained

pytestmark = pytest.mark.filterwarnings("ignore:::pytorch_lightning")
VECTORS, CYCLES = clusters(300, 6), 12


def categories(network):
    classifier = RegionClassifier(NAMES, FIELDS, network)
    standardise_on(classifier, regions_of(0))
    return CategoryModule(classifier, regions_of(0), regions_of(1), Schedule(CYCLES))


MODULES = {
    "som": lambda: QuantiserModule(TSSOM(6, (2, 8), passes=6), VECTORS),
    "lbg": lambda: QuantiserModule(LBG(6, 12, passes=2), VECTORS),
    "rprop": lambda: categories("receptive_fields"),
    "conjugate gradients": lambda: categories("fully_connected"),
}
every_module = pytest.mark.parametrize("make", MODULES.values(), ids=MODULES)


def fitted(module, ckpt_path=None, **options):
    quiet = {"enable_progress_bar": False, "enable_model_summary": False, "logger": False}
    trainer = pl.Trainer(accelerator="cpu", max_epochs=-1, **quiet | options)
    trainer.fit(module, ckpt_path=ckpt_path)
    return trainer


def assert_same(first, second):
    torch.testing.assert_close(first.state_dict(), second.state_dict(), rtol=0, atol=0)


@every_module
def test_max_steps_and_a_callback_stop_it(make):
    assert fitted(make(), max_steps=3).global_step == 3

    def stop(trainer, *_):
        trainer.should_stop = trainer.global_step == 2

    assert fitted(make(), callbacks=LambdaCallback(on_train_batch_end=stop)).global_step == 2


@every_module
def test_a_checkpoint_resumes_exactly_and_loads_alone(make, tmp_path):
    whole, resumed = make(), make()
    every_step = ModelCheckpoint(tmp_path / "all", "{step}", save_top_k=-1)
    steps = fitted(whole, callbacks=every_step).global_step
    assert len([*(tmp_path / "all").iterdir()]) == steps > 5
    assert fitted(resumed, tmp_path / "all/step=5.ckpt").global_step == steps
    assert_same(resumed, whole)
    assert_same(type(whole).load_from_checkpoint(every_step.best_model_path), whole)
    assert fitted(resumed, every_step.best_model_path).global_step == steps
    assert_same(resumed, whole)


@every_module
def test_errors_reach_callbacks_and_loggers(make, tmp_path):
    name = "quantisation_error" if isinstance(make(), QuantiserModule) else "validation_error"
    stopping = EarlyStopping(name, min_delta=1e6, patience=2)
    trainer = fitted(make(), callbacks=stopping, logger=CSVLogger(tmp_path, "", ""))
    assert trainer.global_step == 3
    assert trainer.callback_metrics[name] > 0
    header, *rows = (tmp_path / "metrics.csv").read_text().splitlines()
    assert (f"{name}/" in header, len(rows)) == (True, 3)


def test_the_modules_give_what_the_plain_loops_give():
    fitted(module := MODULES["som"]())
    assert_same(module.model, run_passes(TSSOM(6, (2, 8), passes=6), VECTORS))
    fitted(module := MODULES["rprop"]())
    assert_same(module.classifier, trained(cycles=CYCLES))


def test_fit_takes_limits_callbacks_and_a_checkpoint(tmp_path):
    saving = ModelCheckpoint(tmp_path, monitor="quantisation_error")
    assert fit(LBG(6, 12), VECTORS, max_steps=3, callbacks=[saving]).passes_done == 3
    resumed = fit(LBG(6, 12), VECTORS, ckpt_path=saving.best_model_path, accelerator="cpu")
    torch.testing.assert_close(resumed.codebook, run_passes(LBG(6, 12), VECTORS).codebook)


def test_a_checkpoint_of_a_stopped_run_has_its_outcome_and_its_schedule(tmp_path):
    fitted(whole := categories("receptive_fields"), enable_checkpointing=False)
    saving = pl.callbacks.ModelCheckpoint(tmp_path)
    trainer = fitted(stopped := categories("receptive_fields"), max_steps=5, callbacks=[saving])
    trainer.save_checkpoint(tmp_path / "after.ckpt")
    for file in (saving.best_model_path, tmp_path / "after.ckpt"):
        regions = {"training": regions_of(0), "validation": regions_of(1)}
        loaded = CategoryModule.load_from_checkpoint(file, **regions)
        assert_same(loaded, stopped)
        fitted(loaded, file, enable_checkpointing=False)
        assert_same(loaded, whole)


def test_a_trained_classifier_goes_on_from_its_weights():
    fitted(module := categories("receptive_fields"), enable_checkpointing=False)
    before = module.classifier.networks.third.weight.clone()
    again = CategoryModule(module.classifier, regions_of(0), regions_of(1))
    fitted(again, max_steps=1, enable_checkpointing=False)
    assert (module.classifier.networks.third.weight - before).abs().max() < 0.006  # Rprop's step
