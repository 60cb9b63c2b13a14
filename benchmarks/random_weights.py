"""A cache of pretrained networks for a machine that cannot download. Random ones take as long."""

from collections.abc import Callable, Sequence
from pathlib import Path

from safetensors.torch import save_file

from cbir.models import siglip
from cbir.models.backbone import DINOV2
from cbir.models.downloads import PINS, on_disk
from cbir.models.pretrained import TIMM_FILE
from cbir.progress import say


def _write_dinov2(folder: Path) -> None:
    import timm

    save_file(timm.create_model(DINOV2).state_dict(), folder / TIMM_FILE)


def _write_siglip(folder: Path) -> None:
    import tokenizers
    import transformers

    transformers.SiglipModel(transformers.SiglipConfig()).save_pretrained(folder)
    ids = {token: at for at, token in enumerate(["<pad>", "a", "o", "ao"])}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(ids, [("a", "o")]))
    tokenizer.normalizer = tokenizers.normalizers.Lowercase()
    tokenizer.save(str(folder / "tokenizer.json"))


def cache_with_every_model(cache: Path) -> Path:
    """Fills a folder for `HF_HUB_CACHE` with the weights that are on disk, and random others."""
    models: list[tuple[str, Sequence[str], Callable[[Path], None]]] = [
        (f"timm/{DINOV2}", [TIMM_FILE], _write_dinov2),
        (siglip.SIGLIP, siglip.FILES, _write_siglip),
    ]
    for repository, files, write in models:
        snapshots = cache / f"models--{repository.replace('/', '--')}" / "snapshots"
        snapshots.mkdir(parents=True)
        folder = snapshots / PINS[repository].revisions[-1]
        if real := on_disk(repository, files):
            folder.symlink_to(real)
        else:
            say(f"{repository} is not on disk, so its weights are random")
            folder.mkdir()
            write(folder)
    return cache
