import pytest
import torch

from cbir.categories.region_models import Recipe
from cbir.config import build, compose, pipeline_of, plain, presets
from cbir.models import TSSOM, Quantiser
from cbir.models.backbone import Backbone


@pytest.mark.parametrize(
    "name", sorted(set(presets("descriptors")) - {"siglip", "timm", "things", "best"})
)
def test_every_descriptor_preset_runs(name, request):
    if name in ("dinov2", "dinov2_layers", "semantic", "full"):
        request.getfixturevalue("backbone")
    pipeline = pipeline_of(compose("train", [f"descriptors={name}"]))
    pixels = torch.zeros(2, 3, 20, 30, dtype=torch.uint8)
    outputs = pipeline.run(pipeline.descriptor_keys, {"pixels": pixels})
    assert outputs
    assert all(len(output) == 2 for output in outputs.values())


@pytest.mark.parametrize("name", presets("model"))
def test_every_model_builds(name):
    config = compose("train", [f"model={name}"]).model
    if name.startswith("regions"):
        recipe = build(config)
        assert isinstance(recipe, Recipe)
        assert recipe.backbone == (Backbone().settings if name != "regions" else None)
    else:
        assert isinstance(build(config, 100, 3), Quantiser)


def test_a_default_comes_from_the_constructor(monkeypatch):
    monkeypatch.setattr(TSSOM.__init__, "__defaults__", ((4,), 7, 10, None))
    assert build(compose("train").model, 60, 3).passes == 7
    assert build(compose("train", ["model.passes=2"]).model, 60, 3).passes == 2


@pytest.mark.parametrize("name", presets("method"))
def test_every_method_has_its_defaults(name):
    assert "$" not in str(plain(compose("evaluate", [f"method={name}"]).method))


@pytest.mark.parametrize("group", ["trainer", "experiment", "data", "classes"])
def test_the_other_groups_compose(group):
    for name in presets(group):
        assert compose("evaluate", [f"{group}={name}"]).task == "retrieval"
