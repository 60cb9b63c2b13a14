"""Sketches as JSON. docs/meaning.md describes the format."""

import json
from dataclasses import asdict, fields
from typing import Any

from cbir.datasets.json_file import read_json
from cbir.errors import CbirError
from cbir.retrieval.semantic.grid import GridMetric
from cbir.retrieval.semantic.region_match import RegionChoice, RegionMetric
from cbir.retrieval.semantic.sketch import Metric, Sketch, Target
from cbir.retrieval.semantic.vectors import Treatment
from cbir.retrieval.semantic.words import plain_words
from cbir.sources.paths import PathName, user_path

VERSION = 1
MAX_BYTES = 1 << 21
METRICS = ("grid", "cosine", "region_match")
_TREATMENT = [field.name for field in fields(Treatment)]


def metric_of(name: str = "grid", **options: Any) -> Metric:
    """From the flat options of a file or a configuration."""
    from cbir.retrieval.semantic import sketch_schema  # most searches need no pydantic

    name = plain_words(name).replace(" ", "_")
    if name not in METRICS:
        raise CbirError(f"there is no metric {name!r}; choose from {', '.join(METRICS)}")
    schema = sketch_schema.RegionOptions if name == "region_match" else sketch_schema.GridOptions
    options = sketch_schema.checked(schema, options, f"the metric {name}")
    treated = {key: options.pop(key) for key in _TREATMENT if key in options}
    treatment = Treatment(**treated)
    if name != "region_match":
        distance = "cosine" if name == "cosine" else "euclidean"
        return GridMetric(**options, distance=distance, treatment=treatment)
    regions = RegionChoice(**options.pop("regions", {}))
    return RegionMetric(regions, **options, treatment=treatment)


def flat_metric(metric: Metric) -> tuple[str, dict[str, Any]]:
    options = asdict(metric)
    options |= options.pop("treatment")
    if isinstance(metric, RegionMetric):
        return "region_match", options
    return "cosine" if options.pop("distance") == "cosine" else "grid", options


def with_name(metric: Metric, name: str) -> Metric:
    """The metric of that name, with the options that this one shares with it."""
    options, shared = flat_metric(metric)[1], flat_metric(metric_of(name))[1]
    return metric_of(name, **{key: options[key] for key in shared if key in options})


def _target(given: dict[str, Any]) -> Target:
    choice: dict[str, Any] = (
        {"regions": RegionChoice(**given["regions"])} if "regions" in given else {}
    )
    return Target(**given | choice)


def load_sketch(file: PathName) -> Sketch:
    from cbir.retrieval.semantic import sketch_schema

    path = user_path(file)
    document = read_json(path, MAX_BYTES)
    try:
        given = sketch_schema.checked(sketch_schema.Sketch, document, "a sketch")
        if given.get("version", VERSION) != VERSION:
            raise CbirError(f"this cbir reads version {VERSION}, not {given['version']!r:.20}")
        if "name" in (options := given.get("options", {})):
            raise CbirError("options must be an object that holds the metric's settings")
        targets = [*map(_target, given.get("targets", ()))]
        return Sketch(targets, metric_of(given.get("metric", "cosine"), **options))
    except CbirError as error:
        raise CbirError(f"{path}: {error}") from None


def save_sketch(sketch: Sketch, file: PathName) -> None:
    name, options = flat_metric(sketch.metric)
    targets = [
        {key: value for key, value in asdict(target).items() if value != ()}
        | {
            "canvas": canvas_text(target) or None,
            "photo": getattr(target.photo, "path", target.photo),
        }
        for target in sketch.targets
    ]
    document = {"version": VERSION, "metric": name, "options": options, "targets": targets}
    user_path(file).write_text(json.dumps(document, indent=1), "utf-8")


def canvas_text(target: Target) -> list[str]:
    return [" ".join("_".join(cell.split()) for cell in row) for row in target.canvas or ()]
