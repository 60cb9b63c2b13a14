"""Runs `evaluate.py task=stopping` on classes that the estimate has not learnt from."""

import csv
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.accuracy.labelled import data_parser
from cbir.datasets.masks import MANIFEST

COLLECTIONS = {"coco": "best", "voc": "best", "corel5k": "full", "pooled": "best"}
POOLED_THEMES = (
    20,
    46,
    100,
    102,
    108,
    118,
    120,
    122,
    130,
    140,
    142,
    174,
    276,
    296,
    384,
)  # of Corel-5k


def _table(file: Path) -> list[dict[str, str]]:
    return [*csv.DictReader(file.read_text("utf-8").splitlines())]


def _classes(file: Path) -> list[str]:
    return sorted({row["class"] for row in _table(file)})


def pooled(data: Path, root: Path) -> Path:
    """Six collections in one. Only COCO's photos are labelled; the others count as irrelevant."""
    for name in ("coco", "voc", "corel1k", "camera"):
        if not (root / name).exists():
            shutil.copytree(data / name, root / name)
    themes = _table(data / "corel5k/themes.csv")
    paths = [f"corel5k/{one['path']}" for one in themes if int(one["class"][2:]) in POOLED_THEMES]
    paths += [f"regions/{one['image']}" for one in _table(data / "regions" / MANIFEST)]
    for path in paths:
        if not (root / path).exists():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(data / path, root / path)
    return root


def rare_classes(data: Path) -> list[str]:
    """COCO's odd classes, less those that another collection's labels say that it has."""
    others = {
        "couch",
        "parking meter",  # in the street scenes
        *_classes(data / "voc/objects.csv"),
        *_classes(data / "corel5k/keywords.csv"),
    }
    odd = _classes(data / "coco/classes.csv")[1::2]
    return [one for one in odd if others.isdisjoint((one.replace(" ", ""), f"{one}s"))]


def settings(name: str, data: Path, work: Path) -> list[str]:
    root, labels, more = data / name, data / name / "classes.csv", []
    if name == "coco":
        more = ["classes=odd"]
    elif name == "corel5k":
        labels = root / "themes.csv"
        odd = [one for one in _classes(labels) if int(one[2:]) % 2]
        more = [f"classes=[{','.join(odd)}]", "stopping.starts=[photo]"]  # themes have no names
    elif name == "pooled":
        root = pooled(data, work / "pooled")
        labels, more = root / "coco/classes.csv", [f"classes=[{','.join(rare_classes(data))}]"]
    return [f"data.root={root}", f"data.labels={labels}", f"out={work / 'results' / name}", *more]


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--work", type=Path, required=True, help="gets the pool and the results")
    parser.add_argument("--only", choices=COLLECTIONS, action="append")
    parser.add_argument("overrides", nargs="*", help="for evaluate.py")
    given = parser.parse_args()
    for name in given.only or COLLECTIONS:
        command = [sys.executable, "-m", "cbir", "evaluate", "task=stopping"]
        command.append(f"descriptors={COLLECTIONS[name]}")
        subprocess.run(
            [*command, *settings(name, given.data, given.work), *given.overrides], check=True
        )


if __name__ == "__main__":
    main()
