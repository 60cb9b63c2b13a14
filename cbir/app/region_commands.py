"""What `cbir regions` and `cbir teach` do."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import platformdirs
from PIL import Image

from cbir.api import Index
from cbir.app.output import JSON_VERSION
from cbir.config import device_of, search_config
from cbir.data.decoding import read_photo
from cbir.data.path_matcher import PathMatcher
from cbir.data.paths import user_path
from cbir.errors import CbirError
from cbir.indexing.lessons import Marks, teach
from cbir.progress import say
from cbir.regions import Labeller, RegionClassifier, Regions
from cbir.regions.overlay import overlay, winners
from cbir.retrieval.semantic.language import new_category
from cbir.store import Store


def _out_folder(out: str | None, images: Sequence[Path]) -> Path:
    folders = {image.parent for image in images}
    if out is not None:
        if user_path(out) in folders:
            raise CbirError(f"--out {out} is the photos' own folder, where nothing is written")
        return user_path(out)
    here = user_path("regions")
    if any(image.is_relative_to(here.parent) for image in images):  # this may be a photo folder
        return platformdirs.user_data_path("cbir", appauthor=False) / "regions"
    return here


def _as_data(regions: Regions) -> list[dict[str, Any]]:
    shares = (regions.map.flatten().bincount() / regions.map.numel()).tolist()
    rows = zip(shares, winners(regions), regions.scores.tolist(), strict=True)
    return [
        {
            "id": number,
            "area": round(share, 5),
            "category": category,
            "scores": {
                name: round(s, 4) for name, s in zip(regions.categories, scores, strict=True)
            },
        }
        for number, (share, category, scores) in enumerate(rows)
    ]


def label_photos(names: Sequence[str], weights: str, out: str | None) -> list[dict[str, Any]]:
    """Writes three files for each photo that can be read, and says why another cannot."""
    images = [user_path(name) for name in names]
    folder = _out_folder(out, images)
    labeller = Labeller.load(weights).to(device_of(search_config()))
    documents: list[dict[str, Any]] = []
    stems = set()
    for name, image in zip(names, images, strict=True):
        try:
            photo = read_photo(image)
        except CbirError as error:
            say(f"error: {error}")
            continue
        regions = labeller(photo)
        stem = image.stem[:60]
        while stem.casefold() in stems:
            stem = f"{stem}-{len(documents) + 1}"
        stems.add(stem.casefold())
        picture, ids, data = (
            folder / f"{stem}.regions{end}" for end in (".png", ".map.png", ".json")
        )
        document = {
            "path": name,
            "picture": str(picture),
            "map": str(ids),
            "json": str(data),
            "regions": _as_data(regions),
        }
        folder.mkdir(parents=True, exist_ok=True)
        overlay(photo, regions, numbered=True).save(picture, compress_level=3)
        Image.fromarray(regions.map.byte().numpy(force=True)).save(ids)
        data.write_text(json.dumps({"version": JSON_VERSION, **document}, indent=1), "utf-8")
        documents.append(document)
    return documents


def _marked(text: str) -> list[tuple[str, int]]:
    match = re.fullmatch(r"(?s)(.+):(\d{1,3}(?:,\d{1,3})*)", text)
    if not match:
        raise CbirError(f"{text!r} must be a photo and region numbers, as in beach.jpg:3,7")
    photo = str(Path(match[1]).expanduser()) if match[1].startswith("~/") else match[1]
    return [(photo, int(number)) for number in match[2].split(",")]


def region_marks(yes: Sequence[str], no: Sequence[str]) -> Marks:
    marks = {region: True for text in yes for region in _marked(text)}
    for region in (region for text in no for region in _marked(text)):
        if marks.setdefault(region, False):
            raise CbirError(f"region {region[1]} of {region[0]} is marked both yes and no")
    return marks


def teach_index(folder: str, name: str, marks: Marks, index_folder: str | None) -> str:
    if not marks:
        raise CbirError("mark regions with --yes, or give --out to teach from the name alone")
    index = Index.open(folder, index_folder)
    paths = index.paths
    matcher = PathMatcher(paths, index.root, Path.cwd())
    found = {(paths[matcher.position(p, f"region {n}")], n): yes for (p, n), yes in marks.items()}
    return index.teach(name, [r for r in found if found[r]], [r for r in found if not found[r]])


def teach_weights(
    folder: str,
    name: str,
    out: str,
    weights: str,
    marks: Marks,
    sample: int,
    index_folder: str | None,
) -> None:
    root, file = user_path(folder), user_path(out)
    if file.suffix != ".safetensors" or file.is_relative_to(root):
        raise CbirError(f"--out must end in .safetensors and lie outside the photo folder: {out}")
    if file.exists() and file != user_path(weights):
        raise CbirError(f"{out} exists; to add to its categories, also give --weights {out}")
    classifier, device = RegionClassifier.load(weights), device_of(search_config())
    category = new_category(name, classifier.categories)
    if category in classifier.categories:
        say(f"Replacing the category {category}")
    store = Store.of(root, index_folder)
    file.parent.mkdir(parents=True, exist_ok=True)
    teach(classifier, category, root, store, marks, sample, device).save(file)
