"""Further training regions, from altered photos and from pictures of nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np
import torch
from PIL import Image

from cbir.categories.backdrops import backdrop, drawing
from cbir.categories.region_index import MaskedPhotos, RegionIndex
from cbir.datasets.masks import LABEL_IDS, read_mask
from cbir.errors import require_count
from cbir.indexing.describe import as_batch
from cbir.indexing.given import source_and_store
from cbir.photos.decoding import read_photo
from cbir.regions.features import Features
from cbir.regions.labelled import LabelledRegions, count_labels

NOTHING = LABEL_IDS  # one more label, which is no category

Masked = tuple[Image.Image, np.ndarray]


@dataclass(frozen=True)
class Augmentation:
    altered: int = 240  # training photos that are cropped, mirrored, turned and recoloured
    cut_outs: int = 90  # one label's pixels, on a plain background
    drawings: int = 110
    backdrops: int = 70
    seed: int = 0
    emphasis: int = 64  # what a pixel of no category counts for, since such pictures are few

    def __post_init__(self) -> None:
        for name in ("altered", "cut_outs", "drawings", "backdrops", "emphasis"):
            require_count(name, getattr(self, name), least=0)

    def regions(
        self, photos: MaskedPhotos, features: Features, device: torch.device
    ) -> LabelledRegions:
        """The made pictures' labelled regions, from an index that a second run reuses."""
        made = list(self.pictures(photos))
        names = [str(number) for number in range(len(made))]
        index = RegionIndex(*source_and_store(made, None), names, features, device)
        counts = [
            count_labels(index.region_map(name), torch.from_numpy(mask), NOTHING + 1)
            for name, (_, mask) in zip(names, made, strict=True)
        ]
        for of_photo in counts:
            of_photo[:, NOTHING] *= self.emphasis
        scheme = replace(
            photos.scheme,
            positive=np.pad(photos.scheme.positive, ((0, 1), (0, 0))),
            negative=np.pad(photos.scheme.negative, ((0, 1), (0, 0)), constant_values=True),
        )
        return LabelledRegions.of(index.features(names), counts, scheme).known()

    def pictures(self, photos: MaskedPhotos) -> Iterator[Masked]:
        random = Random(self.seed)
        drawn = _drawn_by_rarity(photos, self.altered + self.cut_outs, random)
        yield from _altered([photo for photo, _ in drawn[: self.altered]], self.seed)
        yield from (_cut_out(*one, random) for one in drawn[self.altered :])
        for make in [drawing] * self.drawings + [backdrop] * self.backdrops:
            picture = make(random)
            yield picture, np.full(picture.size[::-1], NOTHING, np.int32)


def _drawn_by_rarity(photos: MaskedPhotos, count: int, random: Random) -> list[tuple[Masked, int]]:
    """Training photos, each with a label that it holds. Every label is drawn as often."""
    entries, scheme = photos.split("train"), photos.scheme
    known = (scheme.positive | scheme.negative).any(axis=1)
    small = (read_mask(photos.root / one.mask, (16, 16), scheme, any_shape=True) for one in entries)
    shares = np.stack([np.bincount(ids.ravel(), minlength=LABEL_IDS) / ids.size for ids in small])
    holding = np.argwhere((shares > 0.05) & known)
    rarity = 1 / np.bincount(holding[:, 1])[holding[:, 1]]
    drawn = []
    for number, label in random.choices(holding.tolist(), rarity.tolist(), k=count):
        picture = read_photo(photos.root / entries[number].image)
        mask = read_mask(photos.root / entries[number].mask, picture.size, scheme)
        drawn.append(((picture, mask), label))
    return drawn


def _altered(photos: Sequence[Masked], seed: int) -> list[Masked]:
    import kornia.augmentation as K

    altered = []
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        for picture, mask in photos:
            alter = K.AugmentationSequential(
                K.RandomAffine(8.0, scale=(1.2, 1.25), p=0.5),  # enlarged, so no corner is empty
                K.RandomResizedCrop(mask.shape, scale=(0.3, 1.0)),
                K.RandomHorizontalFlip(),
                K.ColorJitter(brightness=0.3, contrast=0.3, saturation=0.4, hue=0.03),
                K.RandomGaussianBlur(5, (0.3, 1.2), p=0.2),
                data_keys=["input", "mask"],
            )
            pixels, ids = alter(as_batch([picture]) / 255, torch.tensor(mask)[None, None].float())
            rgb = (255 * pixels[0]).round().byte().permute(1, 2, 0).numpy()
            altered.append((Image.fromarray(rgb), ids[0, 0].round().int().numpy()))
    return altered


def _cut_out(photo: Masked, label: int, random: Random) -> Masked:
    """One label's pixels, pasted with a plain background all round them, as no sky has."""
    picture, ground = photo[0], backdrop(random)
    outline = Image.fromarray(photo[1] == label).convert("L")
    box, share = outline.getbbox(), random.uniform(0.4, 0.85)
    size = round(share * ground.width), round(share * ground.height)
    x, y = (
        round((whole - side) * random.uniform(0.25, 0.75))
        for whole, side in zip(ground.size, size, strict=True)
    )
    outline = outline.resize(size, box=box)
    ground.paste(picture.resize(size, box=box), (x, y), outline)
    mask = np.full(ground.size[::-1], NOTHING, np.int32)
    mask[y : y + size[1], x : x + size[0]][np.asarray(outline) > 127] = label
    return ground, mask
