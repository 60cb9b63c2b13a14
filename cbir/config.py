"""Turns the Hydra configuration in conf/ into plain objects."""

import inspect
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from threading import Lock
from typing import Any

import hydra
import torch
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, InstantiationException, MissingConfigException
from omegaconf import DictConfig, Node, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from cbir.errors import CbirError
from cbir.indexing.stages import Pipeline
from cbir.models.devices import usable_device
from cbir.regions.classifier import RegionClassifier, default_weights
from cbir.regions.layout import layout_stages
from cbir.regions.parts import PART_CODES
from cbir.store.search_setup import GIVEN
from cbir.toolkit import Toolkit, fingerprint_of

CONFIG_MODULE = "cbir.conf"
TIMM, TIMM_DESCRIPTOR = "timm:", "cbir.descriptors.timm_embedding.TimmEmbedding"

_COMPOSING = Lock()  # Hydra keeps its state in a global


def _default(owner: str = "", *, _node_: Node, _parent_: DictConfig) -> Any:
    """`${default:}` is the default of that name's argument to the `_target_`, or to an `owner`."""
    target = hydra.utils.get_object(owner or _parent_._target_)
    constructor = getattr(target, "__self__", target)  # a class method passes its settings on
    value = inspect.signature(constructor).parameters[str(_node_._key())].default
    return OmegaConf.create(list(value)) if isinstance(value, tuple) else value


OmegaConf.register_new_resolver("default", _default, replace=True)


@contextmanager
def explaining_config_errors() -> Iterator[None]:
    """Hydra's errors, in one line each."""
    try:
        yield
    except MissingConfigException as error:
        group, _, name = str(error.missing_cfg_file).partition("/")
        options = error.options or presets(group)
        choices = f"; choose from {', '.join(options)}, or give --config-dir" if options else ""
        raise CbirError(f"there is no {_one_of(group)} named {name!r}{choices}") from error
    except InstantiationException as error:
        cause = error.__cause__
        if isinstance(cause, CbirError):
            raise cause from None
        if isinstance(cause, TypeError | ImportError):
            raise CbirError(f"bad settings: {_one_line(cause)}") from error
        raise
    except (HydraException, OmegaConfBaseException) as error:
        raise CbirError(f"bad settings: {_one_line(error)}") from error


def presets(group: str, config_dir: str | None = None) -> list[str]:
    folders = [files(CONFIG_MODULE) / group, *([Path(config_dir, group)] if config_dir else [])]
    names = {file.name for folder in folders if folder.is_dir() for file in folder.iterdir()}
    return sorted(name.removesuffix(".yaml") for name in names if name.endswith(".yaml"))


def _one_of(group: str) -> str:
    return "descriptor" if group == "descriptors" else group


def _one_line(error: Exception) -> str:
    return " ".join(line.strip() for line in str(error).splitlines()[:4])


def compose(name: str, overrides: Sequence[str] = ()) -> DictConfig:
    """Works inside a caller's own Hydra application too, and leaves that as it was."""
    with _COMPOSING, explaining_config_errors():
        outer = GlobalHydra.instance().hydra
        GlobalHydra.instance().clear()
        try:
            with hydra.initialize_config_module(CONFIG_MODULE, version_base="1.3"):
                return hydra.compose(name, list(overrides))
        finally:
            GlobalHydra.instance().hydra = outer


def preset_names(descriptors: str | Sequence[str]) -> list[str]:
    """From a name, a list of names, or names separated by commas."""
    names = descriptors.strip("[]").split(",") if isinstance(descriptors, str) else descriptors
    if not names:
        raise CbirError("no descriptor is chosen")
    return list(dict.fromkeys(name.strip() for name in names))


def search_config(
    descriptors: Sequence[str] | None = None,
    method: str | None = None,
    config_dir: str | None = None,
) -> DictConfig:
    """A descriptor is a file in conf/descriptors, `timm:MODEL`, or one that a program gives."""
    overrides = [f"hydra.searchpath=[{literal(f'file://{config_dir}')}]"] if config_dir else []
    models = [name.removeprefix(TIMM) for name in descriptors or () if name.startswith(TIMM)]
    if descriptors is not None:
        names = [
            _plain_name("descriptors", one)
            for one in descriptors
            if not one.startswith((TIMM, GIVEN))
        ]
        overrides.append(f"descriptors=[{','.join(names)}]")
    for model in models:
        if not re.fullmatch(r"[\w.-]+", model, re.ASCII):
            raise CbirError(f"timm has no model named {model!r}")
        key = "+descriptors.timm_" + re.sub(r"\W", "_", model)
        overrides += [f"{key}._target_={TIMM_DESCRIPTOR}", f"{key}.model='{model}'"]
    if method is not None:
        overrides.append(f"method={_plain_name('method', method)}")
    return compose("search", overrides) if config_dir else _shipped_search_config(*overrides)


@lru_cache
def _shipped_search_config(*overrides: str) -> DictConfig:
    """Composing takes longer than opening an index, and the package's own files do not change."""
    config = compose("search", overrides)
    OmegaConf.set_readonly(config, True)
    return config


def without_interpolation(text: str) -> str:
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def literal(text: str) -> str:
    """As the value of an override."""
    return QuotedString(without_interpolation(text), Quote.single).with_quotes()


def _plain_name(group: str, name: str) -> str:
    # Names also come from an index on disk, which must not be able to set a `_target_`.
    if not isinstance(name, str) or not re.fullmatch(r"[\w-]+", name, re.ASCII):
        raise CbirError(f"there is no {_one_of(group)} named {name!r}")
    return f"'{name}'"


def plain(config: DictConfig) -> dict[str, Any]:
    container = OmegaConf.to_container(config, resolve=True)
    assert isinstance(container, dict)
    return {str(key): value for key, value in container.items()}


def build(config: DictConfig, *arguments: Any) -> Any:
    """Calls the `_target_` with `arguments`, which Hydra does not see and so cannot copy."""
    with explaining_config_errors():
        target = hydra.utils.instantiate(config, _partial_=True, _convert_="all")
    try:
        return target(*arguments)
    except TypeError as error:
        if "keyword argument" not in str(error):
            raise
        raise CbirError(f"bad settings for {config._target_}: {error}") from None


def device_of(config: DictConfig) -> torch.device:
    return usable_device(config.trainer.accelerator)


def descriptor_classes(config: DictConfig) -> dict[str, object]:
    """For what they declare, which needs none of their weights."""
    with explaining_config_errors():
        return {
            name: hydra.utils.get_object(one._target_)
            for name, one in config.get("descriptors", {}).items()
        }


def needs_regions(config: DictConfig) -> bool:
    with explaining_config_errors():
        method = config.get("method") and hydra.utils.get_object(config.method._target_)
    return "semantic" in config.get("descriptors", {}) or getattr(method, "needs_regions", False)


def pipeline_of(
    config: DictConfig, classifier: RegionClassifier | None = None, toolkit: Toolkit | None = None
) -> Pipeline:
    """`classifier` labels the regions if they are needed; by default a shipped one does."""

    def seeded(stage: DictConfig) -> torch.nn.Module:
        # Weights are part of a stage's key, so random ones must be the same in every run.
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            return build(stage)

    descriptors, supporting = (
        {str(name): seeded(stage) for name, stage in group.items()}
        for group in (config.get("descriptors", {}), config.stages)
    )
    modules = toolkit.modules if toolkit else {}
    if twice := modules.keys() & {*descriptors, *supporting}:
        raise CbirError(f"two descriptors are named {twice.pop()}")
    if not (descriptors := descriptors | dict(modules)):
        raise CbirError("no descriptor is chosen")
    if needs_regions(config):
        labelling = layout_stages(classifier or RegionClassifier.load(default_weights(supporting)))
        ours, theirs = (stages.get("backbone") for stages in (supporting, labelling))
        if ours and theirs and ours.settings != theirs.settings:
            raise CbirError(f"the region weights need the backbone {theirs.settings}")
        if PART_CODES in labelling.keys() - supporting.keys():
            raise CbirError("these region weights need the descriptors `best` or `things`")
        supporting |= labelling
    settings = {
        name: {key: value for key, value in stage.items() if key != "_target_"}
        for name, stage in (plain(config.stages) | plain(config).get("descriptors", {})).items()
    }
    settings |= {name: {"module": fingerprint_of(one)} for name, one in modules.items()}
    device = toolkit.device if toolkit else device_of(config)
    return Pipeline(descriptors, supporting, settings, device)
