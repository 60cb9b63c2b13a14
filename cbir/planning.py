"""What a build computes: what was asked for, or else what the index remembers."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from threading import Event, Thread

import torch

from cbir.config import needs_regions, pipeline_of, preset_names, search_config
from cbir.errors import CbirError
from cbir.indexing.describe import Sampling
from cbir.indexing.stages import PIXELS, Pipeline
from cbir.models.downloads import DownloadFailed
from cbir.progress import say
from cbir.regions.classifier import SHIPPED, RegionClassifier, default_weights
from cbir.regions.layout import MEMBERSHIPS, RegionMemberships
from cbir.sources.paths import PathName, user_path
from cbir.store.categories import read_categories
from cbir.store.notebook import Notebook
from cbir.store.search_setup import GIVEN, SearchSetup
from cbir.toolkit import Toolkit

DEFAULT_PRESET = "best"  # as in conf/search.yaml


def plan(
    earlier: SearchSetup | None,
    descriptors: str | Sequence[str] | None,
    weights: PathName | None,
    toolkit: Toolkit,
) -> tuple[SearchSetup, Pipeline]:
    chosen, labelling = _chosen(earlier, descriptors, weights)
    presets = chosen or [DEFAULT_PRESET]
    pipeline = pipeline_for(presets, labelling, toolkit)
    names, keys = list(pipeline.descriptor_keys), pipeline.stored_keys
    return SearchSetup(presets, names, keys, False, labelling), pipeline


def _chosen(
    earlier: SearchSetup | None, descriptors: str | Sequence[str] | None, weights: PathName | None
) -> tuple[list[str] | None, str | None]:
    """The presets and region weights: those given, else those that the index remembers."""
    presets = preset_names(descriptors) if descriptors is not None else None
    presets = presets or (earlier.presets if earlier else None)
    if weights is None:
        return presets, earlier.weights if earlier else None
    if descriptors is None and not (earlier and earlier.finished) and weights == "classic":
        presets = ["mpeg7", "semantic"]  # the point of these weights is to need no download
    elif presets and not {"semantic", "full", "best"} & set(presets):
        presets = [*presets, "semantic"]
    return presets, str(weights if str(weights) in SHIPPED else user_path(weights))


def reduced(setup: SearchSetup, pipeline: Pipeline, problems: Sequence[str]) -> SearchSetup:
    """The setup while only `pipeline`, a part of its own, has been computed."""
    awaited = {n: setup.stages[n] for n in setup.descriptors if n not in pipeline.descriptors}
    problem = "; ".join(problems) or None
    usable = {"descriptors": list(pipeline.descriptors), "stages": pipeline.stored_keys}
    return replace(setup, **usable, awaited=awaited, problem=problem)  # type: ignore[arg-type]


def new_stages(pipeline: Pipeline, earlier: SearchSetup | None) -> list[str]:
    """The stages with weights that this index has never had all its outputs of."""
    had = set(earlier.stages.values()) if earlier and earlier.finished else set()
    stored = [name for name, key in pipeline.stored_keys.items() if key in had]
    running = pipeline.upstream(pipeline.stored_keys, stored).difference(stored)
    modules = {name: stage.module for name, stage in pipeline.stages.items() if name in running}
    return [name for name, module in modules.items() if hasattr(module, "download")]


def without_stages(pipeline: Pipeline, names: Iterable[str], setup: SearchSetup) -> Pipeline:
    """Less these stages and all that they feed. The default region weights suit what is left."""
    return labelled_with(pipeline, pipeline.without(names).stages, setup).without(names)


def labelled_with(pipeline: Pipeline, stages: Container[str], setup: SearchSetup) -> Pipeline:
    """With the default region weights of an index that has only `stages`."""
    weights = default_weights(stages)
    if setup.weights or MEMBERSHIPS not in pipeline.stages:
        return pipeline
    if weights == default_weights(pipeline.stages):
        return pipeline
    return pipeline.replacing({MEMBERSHIPS: RegionMemberships(RegionClassifier.load(weights))})


def describing(pipeline: Pipeline, setup: SearchSetup) -> Pipeline:
    """For photos that are compared with an index as it stands.

    Its regions may be labelled by earlier shipped weights, which estimate the same categories.
    """
    pipeline = labelled_with(pipeline, setup.stages, setup)
    exact = pipeline.without([MEMBERSHIPS] if setup.weights in (None, *SHIPPED) else [])
    loose = pipeline.stored_keys.keys() - exact.stored_keys.keys()
    if any(
        exact.stored_keys.get(name) != setup.stages[name] for name in setup.stages.keys() - loose
    ):
        raise CbirError("the descriptors have changed since the index was built; run `cbir index`")
    return pipeline


def with_weights(
    pipeline: Pipeline, names: Sequence[str], setup: SearchSetup
) -> tuple[Pipeline, list[str]]:
    """Downloads for those stages. Any that fails is left out, and the reasons are returned."""
    problems = []
    for name in (one for one in names if one in pipeline.stages):
        try:
            pipeline.stages[name].module.download()  # type: ignore[operator]
        except DownloadFailed as failure:
            pipeline = without_stages(pipeline, [name], setup)
            problems.append(failure.reason)
            if not pipeline.descriptors:
                raise
    return pipeline, problems


def sampling_while_downloading(
    pipeline: Pipeline, slow: Sequence[str], setup: SearchSetup
) -> Sampling:
    """Fetches the slow stages' weights in the background. A sample is taken once they are here."""
    ready = Event()

    def download() -> None:
        if not with_weights(pipeline, slow, setup)[1]:
            ready.set()

    Thread(target=download, daemon=True).start()
    return Sampling(pipeline.stored_keys.keys() - pipeline.without(slow).stored_keys.keys(), ready)


def tell_changes(earlier: SearchSetup, now: SearchSetup, notebook: Notebook) -> None:
    for verb, one, other in ("now", now, earlier), ("no longer", earlier, now):
        if names := [name for name in one.descriptors if name not in other.descriptors]:
            say(f"Searches {verb} use {', '.join(names)}")
    for category in read_categories(notebook):
        if category.fits(earlier.stages) and not category.fits(now.stages):
            say(
                f"The taught category {category.name} is set aside until the index has "
                f"regions with the weights {earlier.weights or 'dinov2'} again"
            )


def pipeline_for(presets: Sequence[str], weights: str | None, toolkit: Toolkit) -> Pipeline:
    given = [one.removeprefix(GIVEN) for one in presets if one.startswith(GIVEN)]
    if absent := [name for name in given if name not in toolkit.modules]:
        raise CbirError(
            f"the index cannot describe a picture, since {absent[0]} was given from Python; give "
            "a vector as the example, or the module to `Index.build`"
        )
    config = search_config(presets, config_dir=toolkit.config_dir)
    classifier = RegionClassifier.load(weights) if weights and needs_regions(config) else None
    pipeline = pipeline_of(config, classifier, toolkit)
    for name in given:
        try:
            pipeline.run([name], {PIXELS: torch.full((2, 3, 256, 384), 128, dtype=torch.uint8)})
        except (RuntimeError, TypeError, ValueError, AssertionError) as error:
            raise CbirError(
                f"the descriptor {name} must take uint8 (B, 3, H, W) of any size: {error}"
            ) from error
    return pipeline
