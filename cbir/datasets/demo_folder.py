"""The synthetic demo collection, generated once into the user's cache."""

from pathlib import Path

import filelock
import platformdirs

from cbir.datasets import demo
from cbir.progress import progress, say

SCENES = 1000


def demo_folder() -> Path:
    """The demo's folder, with `images/`, `masks/` and `classes.csv`, painted on first use."""
    folder = platformdirs.user_cache_path("cbir", appauthor=False) / f"demo-{demo.VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    finished = folder / ".finished"
    with filelock.FileLock(folder / ".lock"):
        if not finished.exists():
            say(f"Generating the synthetic demo collection in {folder}")
            with progress("Painting scenes", SCENES) as task:
                demo.write_demo(folder, SCENES, advance=task.advance)
            finished.touch()
    return folder
