"""Indexing, beside a plain loop that runs only the largest of its networks."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import timm
import torch
import transformers
from PIL import Image
from torch import nn
from torchvision import transforms

from benchmarks.bench import Bench, Row, timed
from benchmarks.descriptors import decode, same_shape_batches
from cbir.api import Index
from cbir.models import siglip
from cbir.models.backbone import DINOV2, Backbone
from cbir.models.devices import fast_dtype
from cbir.models.downloads import downloaded
from cbir.models.pretrained import timm_network

BATCH_SIZE = 32
CPU = torch.device("cpu")


def timm_loop(dtype: torch.dtype, files: list[Path]) -> Callable[[], object]:
    """Each photo is resized to the size that `Backbone` gives it."""
    ours = timm_network(DINOV2, CPU, dynamic_img_size=True)
    network: nn.Module = timm.create_model(DINOV2, dynamic_img_size=True)
    network.load_state_dict(ours.state_dict())
    network.to(dtype).eval()
    normalise = transforms.Normalize(ours.pretrained_cfg["mean"], ours.pretrained_cfg["std"])

    def transform_for(file: Path) -> Callable[[Image.Image], torch.Tensor]:
        patches = Backbone()(transforms.PILToTensor()(decode(file))[None]).patches.shape[1:3]
        size = [count * ours.patch_embed.patch_size[0] for count in patches]
        resize = transforms.Resize(size, transforms.InterpolationMode.BICUBIC)
        return transforms.Compose([resize, transforms.ToTensor(), normalise])

    batches = [(batch, transform_for(batch[0])) for batch in same_shape_batches(files, BATCH_SIZE)]

    @torch.inference_mode()
    def loop() -> object:
        return [
            network(torch.stack([transform(decode(file)) for file in batch]).to(dtype))
            for batch, transform in batches
        ]

    return loop


def siglip_loop(files: list[Path]) -> Callable[[], object]:
    folder = downloaded(siglip.SIGLIP, siglip.FILES)
    network = transformers.SiglipModel.from_pretrained(folder).vision_model.eval()
    resize = transforms.Resize((224, 224))
    transform = transforms.Compose([resize, transforms.ToTensor(), transforms.Normalize(0.5, 0.5)])
    batches = [files[first : first + BATCH_SIZE] for first in range(0, len(files), BATCH_SIZE)]

    @torch.inference_mode()
    def loop() -> object:
        pixels = (torch.stack([transform(decode(file)) for file in batch]) for batch in batches)
        return [network(batch).pooler_output for batch in pixels]

    return loop


def default_index_row(bench: Bench) -> Row:
    files = bench.photos("coco")[: 1024 if bench.full else 192]
    index_seconds(files[:4], "best")
    ours, theirs = index_seconds(files, "best"), timed(siglip_loop(files))[0]
    name, note = f"indexing {len(files):,} photos by default", f"in {fast_dtype(CPU)}"
    return Row(name, ours, "SigLIP 2 alone, in float32", theirs, note, as_cost=True)


def index_seconds(files: list[Path], descriptors: str = "full") -> float:
    """From no index to one with its maps trained."""
    with tempfile.TemporaryDirectory() as folder:
        (photos := Path(folder, "photos")).mkdir()
        for number, file in enumerate(files):
            shutil.copy(file, photos / f"{number}.jpg")
        return timed(partial(Index.build, photos, descriptors, Path(folder, "index")))[0]


def run(bench: Bench) -> Iterator[Row]:
    yield default_index_row(bench)
    files = bench.photos("corel1k")
    index_seconds(files[:4])  # imports and weights, which the peer's time leaves out too
    same = fast_dtype(CPU)
    loop = timm_loop(same, files)
    turns = [(index_seconds(files), timed(loop)[0]) for _ in range(3 if bench.full else 1)]
    ours, theirs = map(min, zip(*turns, strict=True))
    name = f"indexing {len(files):,} photos with `descriptors=full`"
    yield Row(name, ours, _peer(same), theirs, "the same precision", as_cost=True)
    if same != torch.float32:
        part = files if bench.full else files[: 2 * BATCH_SIZE]
        theirs = timed(timm_loop(torch.float32, part))[0] * len(files) / len(part)
        peer = _peer(torch.float32) + ("" if bench.full else f", extrapolated from {len(part)}")
        yield Row(name, ours, peer, theirs, "the peer is more precise", as_cost=True)


def _peer(dtype: torch.dtype) -> str:
    return f"timm loop, {str(dtype).removeprefix('torch.')}, batches of {BATCH_SIZE}"
