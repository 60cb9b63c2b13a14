"""The homography that lays one thumbnail on another, from their keypoints."""

import numpy as np
import torch
from kornia.geometry import find_homography_dlt

from cbir.retrieval.duplicates.keypoints import Keypoints
from cbir.retrieval.duplicates.sampling import transformed

MATCHES, LEAST_CORRELATION = 64, 0.75
LEAST_INLIERS = 7
# A match's own scale and direction place the others only roughly: pixels, and more with distance.
SLACK, SLACK_PER_PIXEL = 3.0, 0.3
MOST_ERROR = 3.0  # pixels
REACHES = (9.0, 5.0, MOST_ERROR)  # wide at first, since an affine map misses any perspective
TRIPLES = 96
LEAST_INLIERS_FOR_PERSPECTIVE = 12


def align(first: Keypoints, second: Keypoints) -> tuple[np.ndarray, int] | None:
    """The (3, 3) homography from the first's pixels to the second's, and its inlier count."""
    if min(len(first.points), len(second.points)) < LEAST_INLIERS:
        return None
    patterns = first.patterns.flatten(1)
    correlations = [
        (patterns @ others.flatten(1).T).numpy()
        for others in (second.patterns, second.mirrored_patterns())
    ]
    here, there = max(
        (
            _consistent(first, second, *each)
            for each in zip(correlations, (False, True), strict=True)
        ),
        key=lambda matches: len(matches[0]),
    )
    if len(here) < LEAST_INLIERS:
        return None
    points, targets = first.points.double().numpy(), second.points.double().numpy()
    homography, inliers = _ransac_affine(points[here], targets[there])
    if inliers < LEAST_INLIERS:
        return None
    mirrored = int(np.linalg.det(homography) < 0)
    # With the place known, a match need not be the best of all, so many more are found.
    here, there = (correlations[mirrored] > LEAST_CORRELATION).nonzero()
    for reach in REACHES:
        errors = np.linalg.norm(transformed(homography, points)[here] - targets[there], axis=1)
        if (close := errors < reach).sum() < LEAST_INLIERS:
            return None
        homography = _fit_homography(points[here[close]], targets[there[close]], errors[close])
    return homography, len(np.unique(here[close]))


def _consistent(
    first: Keypoints, second: Keypoints, correlations: np.ndarray, mirrored: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the most matches that agree with the similarity that one implies."""
    nearest, best = correlations.argmax(axis=1), correlations.max(axis=1)
    mutual = np.flatnonzero(
        (best >= correlations.max(axis=0)[nearest]) & (best > LEAST_CORRELATION)
    )
    here = mutual[(-best[mutual]).argsort()[:MATCHES]]
    there = nearest[here]
    if len(here) < LEAST_INLIERS:
        return here, there
    points, arrows = torch.view_as_complex(first.points).numpy()[here], first.arrows.numpy()[here]
    if mirrored:
        points, arrows = points.conj(), arrows.conj()
    targets = torch.view_as_complex(second.points).numpy()[there]
    factors = second.arrows.numpy()[there] / arrows
    expected = factors[:, None] * (points - points[:, None])
    errors = np.abs(targets - targets[:, None] - expected)
    agree = errors < SLACK + SLACK_PER_PIXEL * np.abs(expected)
    agree &= np.abs(factors / factors[:, None] - 1) < 0.6
    chosen = agree[agree.sum(axis=1).argmax()]
    return here[chosen], there[chosen]


def _ransac_affine(points: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, int]:
    """RANSAC for an affine map, with all its samples in one batch."""
    triples = np.random.default_rng(0).integers(len(points), size=(TRIPLES, 3))
    rows = np.column_stack([points, np.ones(len(points))])
    triples = triples[np.abs(np.linalg.det(rows[triples])) > 100]
    if not len(triples):
        return np.eye(3), 0
    maps = np.linalg.solve(rows[triples], targets[triples])
    inliers = np.linalg.norm(rows @ maps - targets, axis=2) < MOST_ERROR
    best = inliers[inliers.sum(axis=1).argmax()]
    return _fit_affine(points[best], targets[best]), int(best.sum())


def _fit_affine(points: np.ndarray, targets: np.ndarray) -> np.ndarray:
    rows = np.column_stack([points, np.ones(len(points))])
    return np.vstack([np.linalg.lstsq(rows, targets, rcond=None)[0].T, [0, 0, 1]])


def _fit_homography(points: np.ndarray, targets: np.ndarray, errors: np.ndarray) -> np.ndarray:
    if len(np.unique(points.round(-1), axis=0)) < LEAST_INLIERS_FOR_PERSPECTIVE:
        return _fit_affine(points, targets)
    here, there, weights = (
        torch.from_numpy(one)[None] for one in (points, targets, 1 / (2 + errors**2))
    )
    return find_homography_dlt(here, there, weights, solver="svd")[0].numpy()
