"""A stand-in for SigLIP that knows three colours, and pictures of coloured squares for it."""

from types import SimpleNamespace

import numpy as np
import torch
from PIL import Image
from torch.nn import functional as F

from cbir.descriptors.siglip import PooledTokens, SigLIP
from cbir.models import siglip
from cbir.models.downloads import DownloadFailed

WORDS = ("red", "green", "blue")
_AXES = torch.linalg.qr(torch.randn(768, 4, generator=torch.Generator().manual_seed(0))).Q.T
LEFT, RIGHT, TOP = (0.05, 0.55, 0.35, 0.85), (0.65, 0.55, 0.95, 0.85), (0.35, 0.05, 0.65, 0.35)


def stand_in_for_siglip(monkeypatch):
    """Returns its state: downloads fail while `offline` is set, and `seen` counts the photos."""
    state = SimpleNamespace(offline=False, seen=0)

    def see(self, pixels):
        state.seen += len(pixels)
        colours = F.adaptive_avg_pool2d(pixels.float() / 255, 14).permute(0, 2, 3, 1)
        tints = colours - colours.amin(dim=3, keepdim=True)
        values = F.pad(tints, (0, 1), value=0.2) @ _AXES.to(pixels.device)
        return siglip.Tokens(F.normalize(values.mean(dim=(1, 2)), dim=1), values)

    def embed(phrases, device):
        named = torch.tensor([[15.0 * (word in one) for word in WORDS] for one in phrases])
        return named @ _AXES[:3]

    def download(self):
        if state.offline:
            raise DownloadFailed(siglip.SIGLIP, "there is no network")

    monkeypatch.setattr(siglip.Tower, "forward", see)
    monkeypatch.setattr(siglip.Tower, "download", download)
    monkeypatch.setattr(siglip, "pooled", lambda values: F.normalize(values, dim=-1))
    monkeypatch.setattr(siglip, "embed_phrases", embed)
    for descriptor in (PooledTokens, SigLIP):
        monkeypatch.setattr(descriptor, "is_on_disk", staticmethod(lambda: not state.offline))
    return state


def write_squares(file, seed, **boxes):
    pixels = np.random.default_rng(seed).integers(60, 140, (12, 12, 1)).repeat(3, axis=2)
    photo = Image.fromarray(pixels.astype(np.uint8)).resize((280, 280), Image.Resampling.BICUBIC)
    for colour, box in boxes.items():
        tint = tuple(230 if word == colour else 20 for word in WORDS)
        photo.paste(tint, tuple(round(280 * side) for side in box))
    file.parent.mkdir(parents=True, exist_ok=True)
    photo.save(file)
    return file


def write_scenes(root):
    """Four of each; a folder's name says which colours lie on the left, the right and the top."""
    layouts = {
        "rb-": {"red": LEFT, "blue": RIGHT},
        "br-": {"blue": LEFT, "red": RIGHT},
        "r--": {"red": LEFT},
        "-b-": {"blue": RIGHT},
        "-bg": {"blue": RIGHT, "green": TOP},
        "g-r": {"green": LEFT, "red": TOP},
        "---": {},
    }
    for at, (name, boxes) in enumerate(layouts.items()):
        for number in range(4):
            write_squares(root / f"x{name}" / f"{number}.png", 4 * at + number, **boxes)
    return root
