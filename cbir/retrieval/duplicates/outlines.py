"""Each photo as 8 x 8 grey levels, by which its copies are found whatever the descriptors."""

from functools import partial

import numpy as np
from PIL import Image

from cbir.indexing.collection import Collection
from cbir.photos.thumbnails import THUMBNAIL, decode_thumbnail
from cbir.retrieval.duplicates.ledger import Ledger
from cbir.store.copies import OUTLINES_STAGE

SIDE = 8


def outlines(collection: Collection) -> np.ndarray:
    """uint8 (N, 8, 8) outlines; new ones are computed, and stored if no one else is writing."""
    return collection.derived.kept(OUTLINES_STAGE, partial(_read_or_computed, collection))


def _read_or_computed(collection: Collection) -> np.ndarray:
    ledger, contents = Ledger(collection, OUTLINES_STAGE, SIDE), collection.contents
    values = np.empty((len(collection), SIDE, SIDE), np.uint8)
    if (stored := ledger.stored.has(contents)).any():
        values[stored] = ledger.stored.joined(contents[stored])[0]
    missing = np.flatnonzero(~stored)
    with ledger.recording():
        for rows in np.array_split(missing, 1 + len(missing) // 1024):
            for row, jpeg in zip(rows, collection.entries(THUMBNAIL, rows.tolist()), strict=True):
                values[row] = _outline(jpeg.numpy().tobytes())
                ledger.add(int(contents[row]), values[row, None])
    return values


def _outline(jpeg: bytes) -> np.ndarray:
    thumbnail = decode_thumbnail(jpeg)
    _, box = thumbnail.draft("L", (2 * SIDE, 2 * SIDE)) or (None, None)
    return np.asarray(thumbnail.convert("L").resize((SIDE, SIDE), Image.Resampling.BILINEAR, box))


def orientation_free(outlines: np.ndarray) -> np.ndarray:
    """float32 (N, 128) unit vectors of outlines, alike in any turn, mirroring or tone.

    Mirroring changes only the signs of cosine coefficients, and a transposition exchanges them.
    """
    from scipy.fft import dctn

    sizes = np.abs(dctn(outlines.astype(np.float32), axes=(1, 2), norm="ortho"))
    sizes[:, 0, 0] = 0
    sizes *= np.add.outer(np.arange(SIDE), np.arange(SIDE))  # photos' spectra fall as 1 / f
    exchanged = sizes.transpose(0, 2, 1)
    vectors = np.stack([np.maximum(sizes, exchanged), np.minimum(sizes, exchanged)], axis=1)
    vectors = vectors.reshape(len(outlines), -1)
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-3)
