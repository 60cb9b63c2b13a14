"""Where in a photo its match with a search lies."""

import numpy as np
import torch
from torch import Tensor

from cbir.photos.boxes import Corners
from cbir.regions.parts import PART_MAP
from cbir.retrieval.anchors import Anchors
from cbir.retrieval.batch import QueryBatch
from cbir.retrieval.method import Method
from cbir.retrieval.methods.adaptive import Adaptive
from cbir.retrieval.words import phrase_of

NEAR_THE_BEST = 0.7  # of the way from a photo's median part to its best


def match_boxes(
    rows: Tensor, anchors: Anchors, queries: QueryBatch, method: Method
) -> list[Corners | None]:
    """By the search's words if it has any, or else by what `adaptive` learns from its marks."""
    collection = queries.collection
    if anchors.phrases:
        scores = torch.stack([phrase_of(collection, one).parts[rows] for one in anchors.phrases])
        scores = (scores - scores.median(dim=2, keepdim=True).values).amax(dim=0)
    elif isinstance(method, Adaptive) and queries.relevant.any():
        scores = method.part_scores(queries, 0, rows)
    else:
        return [None] * len(rows)
    maps = collection.take(PART_MAP, rows).long()
    return [_box_round(one[ids].numpy(force=True)) for one, ids in zip(scores, maps, strict=True)]


def _box_round(heat: np.ndarray) -> Corners:
    """The box of the connected patches that are nearly as good as the best."""
    from scipy import ndimage

    hot = heat >= heat.max() - (1 - NEAR_THE_BEST) * (heat.max() - np.median(heat))
    pieces, count = ndimage.label(hot, np.ones((3, 3)))
    sums = ndimage.sum_labels(np.where(heat == heat.max(), 2, 1), pieces, range(1, count + 1))
    rows, columns = ndimage.find_objects(pieces)[int(np.argmax(sums))]
    x0, y0, x1, y1 = (
        round(at / len(heat), 3) for at in (columns.start, rows.start, columns.stop, rows.stop)
    )
    return x0, y0, x1, y1
