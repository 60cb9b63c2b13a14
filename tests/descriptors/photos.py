"""Generated uint8 (H, W, 3) test photos."""

import numpy as np
import torch


def scene(height, width, seed=0):
    """Gradients under flat and noisy rectangles: many colours, sharp edges and exact ties."""
    rng = np.random.default_rng([height, width, seed])
    y, x = np.mgrid[:height, :width][..., None]
    image = rng.uniform(0, 128, 3) + rng.uniform(-99, 160, 3) * y / height
    image = image + rng.uniform(-99, 160, 3) * x / width
    for _ in range(12):
        top, left = rng.integers(height), rng.integers(width)
        patch = image[top : top + 1 + height // 3, left : left + 1 + width // 3]
        patch[:] = rng.normal(rng.uniform(0, 255, 3), rng.choice([0, 3, 40]), patch.shape)
    return image.clip(0, 255).astype(np.uint8)


def flat(color, height=80, width=96):
    return np.full((height, width, 3), color, np.uint8)


def batch(*images):
    """A channels-last (B, 3, H, W) view."""
    return torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2)


def describe(descriptor, image):
    return descriptor(batch(image))[0].tolist()
