import json

import numpy as np
import pytest
import torch
from PIL import Image

from cbir.categories.augmentation import NOTHING, Augmentation
from cbir.categories.region_index import MaskedPhotos
from cbir.regions.features import Features


@pytest.fixture
def flags(tmp_path):
    """In the training photos, red is label 1 and blue label 2. The others are green."""
    root, rows = tmp_path / "flags", ["image,mask,split"]
    root.mkdir()
    for number, split in enumerate(["train", "train", "val", "test"]):
        mask = np.ones((64, 96), np.uint8)
        mask[20 + 9 * number :, 30:] = 2
        colours = [[0, 0, 0], [200, 20, 20], [20, 20, 200]] if number < 2 else [[9, 200, 9]] * 3
        Image.fromarray(np.array(colours, np.uint8)[mask]).save(root / f"{number}.png")
        Image.fromarray(mask).save(root / f"m{number}.png")
        rows.append(f"{number}.png,m{number}.png,{split}")
    (root / "manifest.csv").write_text("\n".join(rows))
    (root / "labels.json").write_text(json.dumps({"1": {"is": ["red"]}, "2": {"is": ["blue"]}}))
    return MaskedPhotos(root)


def test_masks_follow_their_pixels_and_only_training_photos_are_used(flags):
    made = list(Augmentation(altered=8, cut_outs=4, drawings=0, backdrops=0).pictures(flags))
    assert len({picture.tobytes() for picture, _ in made}) == 12
    for picture, mask in made:
        strongest = np.asarray(picture).argmax(axis=2)[mask != NOTHING]
        assert (strongest == 2 * (mask[mask != NOTHING] - 1)).mean() > 0.95
    for _, mask in made[8:]:
        assert (mask[[0, -1]] == NOTHING).all()


def test_the_seed_alone_decides(flags):
    def made(seed):
        return [one.tobytes() for one, _ in Augmentation(2, 1, 1, 1, seed).pictures(flags)]

    state = torch.get_rng_state()
    assert made(0) == made(0) != made(1)
    assert torch.get_rng_state().equal(state)


def test_every_pixel_of_a_drawing_is_a_negative_for_every_category(flags):
    augmentation = Augmentation(altered=0, cut_outs=0, drawings=2, backdrops=1, emphasis=2)
    regions = augmentation.regions(flags, Features(), torch.device("cpu"))
    pixels = sum(mask.size for _, mask in augmentation.pictures(flags))
    assert regions.negative.sum(dim=0).tolist() == [2 * pixels] * 2
    assert not regions.positive.any()
