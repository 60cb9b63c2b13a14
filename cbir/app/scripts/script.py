"""What the train and evaluate scripts share: Hydra's main, and the photos they work on."""

import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import hydra
import platformdirs
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from cbir.app.exits import one_line_errors
from cbir.app.scripts.launch import Launcher
from cbir.app.scripts.overrides import PATH_KEYS, quote_overrides
from cbir.categories.region_models import latest_classifier
from cbir.config import (
    CONFIG_MODULE,
    device_of,
    explaining_config_errors,
    needs_regions,
    pipeline_of,
    presets,
    without_interpolation,
)
from cbir.datasets.demo_folder import demo_folder
from cbir.errors import CbirError, require_count, require_number
from cbir.indexing.collection import Collection, ModelSource
from cbir.indexing.update import update
from cbir.indexing.vectors import GivenVectors
from cbir.progress import say
from cbir.regions.classifier import SHIPPED, RegionClassifier, default_weights
from cbir.sources.folder import Folder
from cbir.sources.paths import user_path
from cbir.sources.source import Source
from cbir.store import Store
from cbir.store.locating import given, given_folder, located
from cbir.store.repair import suspecting_damage
from cbir.store.search_setup import SearchSetup
from cbir.training.ranks import ALONE, Ranks

DEMO = "the synthetic demo"


def _runs_folder(root: object) -> str:
    """The folder for runs: `runs`, unless that would lie in the photo folder."""
    if root and user_path("runs").is_relative_to(user_path(str(root))):
        return str(platformdirs.user_data_path("cbir", appauthor=False) / "runs")
    return "runs"


def _keep_paths_where_they_were_typed(config: DictConfig) -> None:
    """Makes the config's paths absolute if `hydra.job.chdir` changes the working folder."""
    for key in PATH_KEYS if HydraConfig.get().job.chdir else ():
        path = OmegaConf.select(config, key)
        if path is not None and not (key == "weights" and path in SHIPPED):
            absolute = hydra.utils.to_absolute_path(os.path.expanduser(str(path)))  # noqa: PTH111
            OmegaConf.update(config, key, without_interpolation(absolute))


def run_script(name: str, job: Callable[[DictConfig, Ranks], None]) -> None:
    """Runs `job` for each configuration that the command line asks for."""
    OmegaConf.register_new_resolver("runs_folder", _runs_folder, replace=True)
    os.environ["HYDRA_FULL_ERROR"] = "1"  # makes Hydra raise, not print
    launcher = Launcher(name, sys.argv[1:])
    sys.argv[1:] = quote_overrides(sys.argv[1:])
    if {"-h", "--help", "-c", "--cfg"} & set(sys.argv) and "--resolve" not in sys.argv:
        sys.argv.append("--resolve")  # so that the defaults show
    if emptied := [
        one for one in sys.argv[1:] if re.fullmatch(r"\w+=null", one) and presets(one[:-5])
    ]:
        raise CbirError(f"{emptied[0]} chooses nothing; leave it out")

    def quiet_job(config: DictConfig) -> None:
        with one_line_errors(), explaining_config_errors():  # or Hydra adds a line of its own
            _keep_paths_where_they_were_typed(config)
            with suspecting_damage(lambda: Photos.of(config).store):
                launcher.run(partial(job, config), config, run_folder())

    with explaining_config_errors(), launcher:
        hydra.main(f"pkg://{CONFIG_MODULE}", name, version_base="1.3")(quiet_job)()


def run_folder() -> Path:
    return Path(HydraConfig.get().runtime.output_dir)


@dataclass(frozen=True)
class Photos:
    name: str
    source: Source
    store: Store
    ranks: Ranks

    @classmethod
    def of(cls, config: DictConfig, ranks: Ranks = ALONE) -> "Photos":
        """Locates the photos and their index; only rank 0 paints the demo or moves an index."""
        require_number("seed", require_count("seed", config.seed, least=0), 0, 2**32)
        name, root, folder = ranks.exchange(_places(config) if ranks.is_first else ())[0]
        return cls(name, *located(root, folder), ranks)

    def label_file(self, config: DictConfig) -> Path | None:
        """The label file that is given, else the usual one of the classes or the collection."""
        if config.data.labels is not None:
            return user_path(str(config.data.labels))
        own = "classes.csv" if self.name == DEMO else config.data.own_labels
        usual = (self.root / name for name in (config.classes.labels, own) if name)
        return next(filter(Path.is_file, usual), None)

    @property
    def root(self) -> Path:
        return self.source.root

    def classifier(self, config: DictConfig) -> RegionClassifier:
        """The classifier that `weights=` names, else the last trained, else a shipped one."""
        if config.weights is None and (latest := latest_classifier(self.store)):
            say(
                f"Using the {latest.kind} region classifiers that were trained last on these photos"
            )
            return latest
        # The demo must need no download.
        weights = "classic" if config.data.root is None else default_weights(config.stages)
        weights = str(config.weights or weights)
        say(f"Using the region weights {weights}")
        return RegionClassifier.load(weights)

    def describe(self, config: DictConfig, models: ModelSource) -> tuple[Collection, list[str]]:
        """The collection, brought up to date, and the paths that were skipped."""
        if self.source.kind != "files":  # it has what it was given, and can get nothing more
            setup = SearchSetup.read(self.store)
            assert setup is not None
            descriptors = dict.fromkeys(setup.descriptors)
            return Collection(self.store, setup.stages, descriptors, models, device_of(config)), []
        pipeline = pipeline_of(config, self.classifier(config) if needs_regions(config) else None)
        store = self.store
        found = update(self.source, store, pipeline, ranks=self.ranks)
        found.tell_skipped()
        say(f"{found.summary()} in {self.name}")
        stages = pipeline.stored_keys
        collection = Collection(store, stages, pipeline.descriptors, models, pipeline.device)
        return collection, list(found.skipped)

    def hparams(self, config: DictConfig) -> dict[str, Any]:
        job = HydraConfig.get()
        chosen = job.runtime.choices
        descriptors = chosen.get("descriptors")
        return {
            "script": job.job.config_name,
            "collection": self.name,
            "descriptors": descriptors
            if descriptors in ("mpeg7", "full", "best")
            else ",".join(config.descriptors),
            "model": chosen.get("model") or "",
            "method": chosen.get("method") or "",
            "overrides": " ".join(job.overrides.task),
            "seed": config.seed,
        }


def _places(config: DictConfig) -> tuple[Any, ...]:
    """The collection's name, its folder and that of its index."""
    index = None if config.index is None else user_path(str(config.index))
    if config.data.root is None and index and (found := given(index)):
        return index.name, found[0].root, index
    root = user_path(demo_folder() if config.data.root is None else str(config.data.root))
    if root.suffix == ".npy" and not root.is_dir():
        vectors = GivenVectors(root)
        vectors.put_in(store := Store(index or given_folder(vectors.fingerprint)))
        return root.name, store.folder, store.folder
    Folder(root).require()
    source, store = located(root, index)
    return DEMO if config.data.root is None else root.name, source.root, store.folder


def describe_model(settings: dict[str, Any]) -> str:
    told = {key: value for key, value in settings.items() if key != "dim" and value is not None}
    return ", ".join(f"{key}={value}" for key, value in told.items())
