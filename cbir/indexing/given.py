"""What a program may give in place of a folder, as a source with its store."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import xxhash
from PIL import Image

from cbir.errors import CbirError
from cbir.sources.given import FileList, Pictures
from cbir.sources.paths import PathName, user_path
from cbir.sources.source import Source
from cbir.store import Store
from cbir.store.locating import given_folder, located


def source_and_store(photos: Any, index: PathName | None) -> tuple[Source, Store]:
    """For a folder, an index's own folder, a list of files, or a dataset of pictures."""
    if isinstance(photos, str | os.PathLike):
        return located(photos, index)
    if (files := _files_of(photos)) is not None:
        listed = FileList.of(files)
        key = xxhash.xxh3_64_hexdigest(ascii((listed.root, sorted(listed.names))).encode())
        store = Store(given_folder(key) if index is None else user_path(index))
        if listed.surrounds(store.catalogue.file):
            raise CbirError(f"the index {index} is among the photos, where nothing is written")
        return listed, store
    if isinstance(photos, dict) or not all(
        hasattr(photos, one) for one in ("__len__", "__getitem__")
    ):
        raise CbirError(f"photos are a folder, a list of files or a dataset, not {photos!r:.60}")
    pictures = Pictures(len(photos), lambda at: as_picture(photos[at]))
    pictures.root = given_folder(pictures.fingerprint) if index is None else user_path(index)
    return pictures, Store(pictures.root)


def as_picture(item: Any) -> Image.Image:
    """A dataset's item: a picture, or a tuple or mapping that starts with one or has an "image"."""
    while isinstance(item, tuple | list | dict) and item:
        item = item.get("image") if isinstance(item, dict) else item[0]
    if isinstance(item, Image.Image):
        return item
    if not isinstance(item, torch.Tensor | np.ndarray):
        raise CbirError(f"a picture is a PIL image, a tensor or an array, not {item!r:.60}")
    if isinstance(item, torch.Tensor) and item.is_floating_point():
        item = item.float()
    values = item.numpy(force=True) if isinstance(item, torch.Tensor) else item
    if values.dtype != np.uint8 and not 0 <= values.min() <= values.max() <= 1:
        raise CbirError("a picture's values are bytes, or lie in 0 to 1; is it normalised?")
    from torchvision.transforms.functional import to_pil_image

    try:
        return to_pil_image(item)
    except (TypeError, ValueError) as error:
        raise CbirError(f"this is no picture: {error}") from None


def _files_of(photos: Any) -> Iterable[Any] | None:
    """Those of a list, of torchvision's `ImageFolder` and its like, or of a `Subset` of one."""
    if isinstance(photos, torch.utils.data.Subset):
        files = _files_of(photos.dataset)
        return files and [files[at] for at in photos.indices]  # type: ignore[index]
    if any(kind.__name__ == "DatasetFolder" for kind in type(photos).__mro__):  # with no import
        photos = [file for file, _ in photos.samples]
    if isinstance(photos, Iterable) and not hasattr(photos, "__getitem__"):
        return sorted(photos, key=str)  # as from `Path.glob`
    is_listed = isinstance(photos, list | tuple) or (
        isinstance(photos, np.ndarray) and photos.ndim == 1
    )
    return [*photos] if is_listed and all(isinstance(one, str | Path) for one in photos) else None
