"""Pictures of trained models: visual labels, U-matrices, hit counts and the projector."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

import torch
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image, ImageOps
from torch import Tensor
from torch.nn import functional as F
from torch.utils.tensorboard import SummaryWriter
from torchvision.transforms.functional import pil_to_tensor, to_pil_image
from torchvision.utils import make_grid

from cbir.models import TSSOM, Placement, Quantiser
from cbir.progress import printable
from cbir.training.board import log_figure, log_image, plain_text

MOSAIC_SIDE, LARGEST_CELL, SMALLEST_CELL = 2048, 160, 4
PROJECTOR_PHOTOS, SPRITE_CELL = 1600, 40


def u_matrix(codebook: Tensor) -> Tensor:
    """(S, S): each unit's mean distance to the up to four units beside it."""
    side = math.isqrt(len(codebook))
    grid = codebook.view(side, side, -1)
    down, across = grid.diff(dim=0).norm(dim=2), grid.diff(dim=1).norm(dim=2)

    def to_units(down: Tensor, across: Tensor) -> Tensor:
        vertical = F.pad(down, (0, 0, 1, 0)) + F.pad(down, (0, 0, 0, 1))
        return vertical + F.pad(across, (1, 0)) + F.pad(across, (0, 1))

    neighbours = to_units(torch.ones_like(down), torch.ones_like(across))
    return to_units(down, across) / neighbours.clamp(min=1)


class ModelPictures:
    def __init__(
        self, writer: SummaryWriter, thumbnail: Callable[[int], Image.Image], collection: str
    ) -> None:
        self.writer, self.thumbnail = writer, thumbnail
        self.collection = plain_text(collection)
        self._cell = lru_cache(maxsize=1 << 16)(self._square)

    def _square(self, row: int, side: int) -> Tensor:
        image = self.thumbnail(row)
        image.draft("RGB", (side, side))
        return pil_to_tensor(ImageOps.fit(image, (side, side), Image.Resampling.HAMMING))

    def mosaic(self, labels: Tensor) -> Image.Image:
        columns = math.ceil(math.sqrt(len(labels)))
        cell = min(LARGEST_CELL, max(SMALLEST_CELL, MOSAIC_SIDE // max(columns, 1)))
        cells = torch.stack([self._cell(row, cell) for row in labels.tolist()])
        return to_pil_image(make_grid(cells, columns, padding=0, pad_value=255))

    def log_model(self, name: str, model: Quantiser, levels: Sequence[Placement]) -> None:
        if isinstance(model, TSSOM):
            for side, level in zip(model.levels, levels, strict=True):
                tag = f"visual_labels/{name}/{side}x{side}"
                log_image(self.writer, tag, self.mosaic(level.labels), "JPEG")
            log_figure(
                self.writer, f"u_matrix_and_hits/{name}", self._surfaces(name, model, levels)
            )
        else:
            largest_first = levels[0].labels[levels[0].hits.argsort(descending=True, stable=True)]
            log_image(self.writer, f"visual_labels/{name}/bins", self.mosaic(largest_first), "JPEG")
            self.writer.add_histogram(f"photos_a_bin/{name}", levels[0].hits, 0)

    def _surfaces(self, name: str, som: TSSOM, levels: Sequence[Placement]) -> Figure:
        figure = Figure((3.6 * max(len(levels), 2), 6.2), dpi=100, layout="constrained")
        grid = figure.subplots(2, len(levels), squeeze=False)
        for (top, bottom), side, codebook, level in zip(
            grid.T, som.levels, som.codebooks, levels, strict=True
        ):
            figure.colorbar(
                top.imshow(u_matrix(codebook).numpy(force=True), cmap="magma"), shrink=0.8
            )
            hits = bottom.imshow(
                level.hits.view(side, side).numpy(force=True), cmap="Blues", vmin=0
            )
            figure.colorbar(hits, shrink=0.8, ticks=MaxNLocator(5, integer=True))
            top.set(title=f"U-matrix, {side}x{side}", xticks=[], yticks=[])
            bottom.set(title=f"photos a unit, {side}x{side}", xticks=[], yticks=[])
        figure.suptitle(f"{name} on {self.collection}")
        return figure

    def log_projector(self, vectors: Mapping[str, Tensor], paths: Sequence[str]) -> None:
        """Logs the first rows, which are a random sample, to the embedding projector."""
        shown = [printable(path) for path in paths[:PROJECTOR_PHOTOS]]
        metadata = [[path.rpartition("/")[0] or ".", path] for path in shown]
        sprites = torch.stack([self._cell(row, SPRITE_CELL) for row in range(len(shown))]) / 255
        for name, rows in vectors.items():
            sample = rows[: len(shown)].float().cpu()
            self.writer.add_embedding(sample, metadata, sprites, 0, name, ["folder", "path"])
