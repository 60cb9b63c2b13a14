"""Photos with masks: `manifest.csv`, `labels.json` and one PNG of label ids a photo."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from cbir.datasets.json_file import read_json
from cbir.datasets.path_matcher import PathMatcher
from cbir.datasets.table_file import read_rows, tidy
from cbir.errors import CbirError

MANIFEST, LABELS = "manifest.csv", "labels.json"
SPLITS = {"train": "train", "training": "train", "val": "val", "valid": "val"}
SPLITS |= {"validation": "val", "test": "test", "testing": "test"}
COLUMNS = ("image", "mask", "split")
LABEL_IDS = 256


def category_name(text: str) -> str:
    """A category's name in standard form, such as internal_wall, however it was typed."""
    if not isinstance(text, str):
        raise CbirError(f"a category's name is a text, not {text!r:.60}")
    return "_".join(re.findall(r"\w+", unicodedata.normalize("NFKC", text).lower()))


class Entry(NamedTuple):
    image: str
    mask: str
    split: str
    source: str = ""


@dataclass(frozen=True)
class LabelScheme:
    """For each label id and category, whether such a pixel is it, is not it, or is left out."""

    categories: list[str]
    defined: np.ndarray  # (ids,)
    positive: np.ndarray  # (ids, C)
    negative: np.ndarray  # (ids, C)

    @classmethod
    def of(cls, labels: Mapping[int, Mapping[str, Any]]) -> "LabelScheme":
        def names(label: Mapping[str, Any], key: str) -> list[str]:
            return [category_name(name) for name in label.get(key, [])]

        categories = list(
            dict.fromkeys(c for id in sorted(labels) for c in names(labels[id], "is"))
        )
        defined = np.isin(np.arange(LABEL_IDS), list(labels))
        positive, negative = np.zeros((2, LABEL_IDS, len(categories)), bool)
        for id, label in labels.items():
            positive[id] = np.isin(categories, names(label, "is"))
            negative[id] = ~positive[id] & ~np.isin(categories, names(label, "maybe"))
        return cls(categories, defined, positive, negative)


def read_label_scheme(file: Path) -> LabelScheme:
    document = read_json(file)
    if not isinstance(document, dict):
        raise CbirError(f'{file} must map label ids to {{"is": [...], "maybe": [...]}}')
    labels = {}
    for key, label in document.items():
        if not key.strip().isdecimal() or len(key) > 9 or int(key) >= LABEL_IDS:
            raise CbirError(f"{file}: the label id {key!r} is not a number from 0 to 255")
        fields = {tidy(k).lower(): v for k, v in label.items()} if isinstance(label, dict) else {}
        lists = fields.get("is"), fields.get("maybe", [])
        if not all(map(_is_list_of_names, lists)):
            raise CbirError(f'{file}: label {key} needs "is" and "maybe" as lists of names')
        labels[int(key)] = fields
    scheme = LabelScheme.of(labels)
    if not scheme.categories:
        raise CbirError(f'{file}: no label "is" any category')
    return scheme


def _is_list_of_names(value: object) -> bool:
    return isinstance(value, list) and all(
        isinstance(name, str) and category_name(name) for name in value
    )


def masks_among(root: Path, files: Collection[str]) -> set[str]:
    """The files that are masks and so are not photos, if the folder is laid out that way."""
    if MANIFEST not in files or LABELS not in files:
        return set()
    paths = list(files)
    matcher = PathMatcher(paths, root, root)
    masks: set[str] = set()
    with suppress(CbirError):  # a manifest of something else
        for _, (_, mask, _) in read_rows(root / MANIFEST, COLUMNS):
            masks.update(paths[position] for position in matcher.matches(mask))
    return masks


def read_manifest(root: Path, files: list[str]) -> list[Entry]:
    """Reads the manifest's entries, matching their paths against the folder's `files`."""
    file, matcher = root / MANIFEST, PathMatcher(files, root, root)
    entries: dict[str, Entry] = {}
    for line, (*cells, split, source) in read_rows(file, COLUMNS, optional=["source"]):
        at = f"{file}, line {line}"
        image, mask = (files[matcher.position(cell, at)] for cell in cells)
        if tidy(split).lower() not in SPLITS:
            raise CbirError(f"{at}: the split {split!r} is not train, val or test")
        entry = Entry(image, mask, SPLITS[tidy(split).lower()], tidy(source).lower())
        if entries.setdefault(image, entry) != entry:
            raise CbirError(f"{at}: {image} is listed before, with another mask or split")
    if not entries:
        raise CbirError(f"{file} lists no photo")
    return list(entries.values())


def read_mask(
    file: Path, size: tuple[int, int], scheme: LabelScheme, any_shape: bool = False
) -> np.ndarray:
    """uint8 label ids, scaled to the (width, height) at which the photo was described."""
    try:
        with Image.open(file, formats=["PNG"]) as image:
            # Either side of the photo may have been rounded as it was scaled down.
            skew = abs(image.width * size[1] - image.height * size[0])
            if skew > image.width + image.height and not any_shape:
                raise CbirError(
                    f"{file} is {image.width}x{image.height}, not the shape of its photo"
                )
            ids = np.asarray(image.resize(size, Image.Resampling.NEAREST))
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise CbirError(f"cannot read {file} as a PNG mask") from error
    if ids.ndim == 3:  # an editor saved grey as RGB, or added transparency
        if (ids[..., : 3 if ids.shape[2] > 2 else 1] != ids[..., :1]).any():
            raise CbirError(f"{file} holds colours, and a mask must hold label ids")
        ids = ids[..., 0]
    ids = ids.astype(np.int32)
    if unknown := np.setdiff1d(ids, np.flatnonzero(scheme.defined)).tolist():
        raise CbirError(f"{file} holds the label id {unknown[0]}, which {LABELS} does not define")
    return ids.astype(np.uint8)
