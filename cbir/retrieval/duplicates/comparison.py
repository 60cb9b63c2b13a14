"""Whether two thumbnails are copies of one picture, shots of one scene, or unrelated."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from cbir.photos.likeness import same_picture
from cbir.photos.thumbnails import decode_thumbnail
from cbir.retrieval.duplicates.alignment import align
from cbir.retrieval.duplicates.frames import Extent, extents, unframed
from cbir.retrieval.duplicates.keypoints import keypoints
from cbir.retrieval.duplicates.overlap import Agreement, agreement

# The share of the detail that must match, less a penalty for each pixel of parallax. A camera that
# has moved sees something that the other shot lacks, so more is asked if neither holds the other.
LEAST_MATCHING, LEAST_MATCHING_IF_SHIFTED, PARALLAX_PENALTY = 0.52, 0.82, 2.5
HOLDS = 0.965
LEAST_BURST_INLIERS, LEAST_BURST_CORRELATION, LEAST_BURST_OVERLAP = 15, 0.6, 0.4
OUTLINE_SIDE, LEAST_OUTLINE_CORRELATION = 12, 0.95


class Verdict(NamedTuple):
    is_copy: bool  # or else they are two shots of one scene
    first: Extent
    second: Extent


class Thumbnail:
    """A thumbnail with its keypoints. `grey` lacks any plain frame, and is `share` of it."""

    def __init__(self, jpeg: bytes) -> None:
        whole = decode_thumbnail(jpeg).convert("L")
        self.jpeg, self.grey = jpeg, unframed(whole)
        self.share = self.grey.width * self.grey.height / (whole.width * whole.height)
        small = np.asarray(whole.resize((OUTLINE_SIDE,) * 2, Image.Resampling.BILINEAR), np.float32)
        self.outline = (small - small.mean()) / (small.std() + 1e-3)
        self.keypoints = keypoints(self.grey)


def compare(first: Thumbnail, second: Thumbnail) -> Verdict | None:
    aligned = align(first.keypoints, second.keypoints)
    if not aligned or not (found := agreement(first.grey, second.grey, aligned[0])):
        return _compare_without_keypoints(first, second)
    homography, inliers = aligned
    score = found.matching - PARALLAX_PENALTY * found.parallax
    if score <= LEAST_MATCHING and not _is_burst(found, inliers):
        return None
    one, other = extents(first.grey, second.grey, homography)
    held = max(one.shown, other.shown) > HOLDS
    is_copy = score > (LEAST_MATCHING if held else LEAST_MATCHING_IF_SHIFTED)
    return Verdict(
        is_copy,
        Extent(one.shown, one.picture * first.share),
        Extent(other.shown, other.picture * second.share),
    )


def _is_burst(found: Agreement, inliers: int) -> bool:
    return (
        inliers >= LEAST_BURST_INLIERS
        and found.coarse > LEAST_BURST_CORRELATION
        and found.covered > LEAST_BURST_OVERLAP
    )


def _compare_without_keypoints(first: Thumbnail, second: Thumbnail) -> Verdict | None:
    """Compares two thumbnails as wholes, for fog, skies and tiny pictures with few corners."""
    turned = [
        np.rot90(one, turns) for one in (first.outline, first.outline.T) for turns in range(4)
    ]
    if (np.stack(turned) * second.outline).mean(axis=(1, 2)).max() < LEAST_OUTLINE_CORRELATION:
        return None
    if (affine := same_picture(first.jpeg, second.jpeg)) is None:
        return None
    growth = abs(float(np.linalg.det(affine)))
    return Verdict(True, Extent(min(1, growth), 1), Extent(min(1, 1 / growth), 1))
