"""Real MPEG-7 vectors in bulk, from seeded crops and flips of a few thousand photos."""

import random
from pathlib import Path

import platformdirs
import torch
import xxhash
from PIL import Image
from torch import Tensor, nn

from cbir.data.decoding import decode
from cbir.indexing.describe import as_batch
from cbir.indexing.parallel import in_parallel
from cbir.progress import progress


def crop_vectors(photos: Path, descriptor: nn.Module, count: int) -> Tensor:
    """Each crop keeps 50% to 100% of each side, and is scaled to 192x128. Cached between runs."""
    files = sorted(photos.rglob("*.jpg"))
    key = xxhash.xxh3_64_hexdigest(repr((files, type(descriptor).__name__, count)).encode())
    cache = platformdirs.user_cache_path("cbir", ensure_exists=True) / f"crops-{key}.pt"
    if cache.exists():
        return torch.load(cache, weights_only=True)
    crops_a_photo = -(-count // len(files))

    def describe(number: int) -> Tensor:
        with files[number].open("rb") as file:
            photo = decode(file)
        draw = random.Random(number)
        return descriptor(as_batch([_crop(photo, draw) for _ in range(crops_a_photo)]))

    batches = []
    with progress("Describing crops", len(files)) as task:
        for batch in in_parallel(describe, range(len(files))):
            batches.append(batch)
            task.advance()
    vectors = torch.cat(batches)
    vectors = vectors[torch.randperm(len(vectors), generator=torch.Generator().manual_seed(0))]
    torch.save(vectors[:count].clone(), cache)
    return vectors[:count]


def _crop(photo: Image.Image, draw: random.Random) -> Image.Image:
    width, height = (side * draw.uniform(0.5, 1) for side in photo.size)
    left, top = draw.uniform(0, photo.width - width), draw.uniform(0, photo.height - height)
    crop = photo.resize((192, 128), box=(left, top, left + width, top + height))
    return crop.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if draw.random() < 0.5 else crop
