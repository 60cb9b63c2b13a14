"""The bytes a photo that the default index of VOC takes, once it is cleaned."""

from collections.abc import Iterator

from benchmarks.bench import Bench, Row
from cbir.api import Index
from cbir.store.cleaning import Clutter, clean


def run(bench: Bench) -> Iterator[Row]:
    index = Index.build(bench.data / "voc", "best", bench.work / "voc-index")
    clean(index.store, Clutter.of(index.store))
    with index.store.reading() as catalogue:
        query = "SELECT name, sum(bytes) FROM shards JOIN stages ON key = stage GROUP BY key"
        stages = dict(catalogue.db.execute(f"{query} ORDER BY 2 DESC").fetchall())
    size, thousands = index.store.size(), 1000 * len(index)
    parts = {"models and catalogue": size - sum(stages.values())} | dict([*stages.items()][:5])
    note = ", ".join(f"{name} {part / thousands:.1f}" for name, part in parts.items())
    yield Row(
        f"the index of {len(index):,} photos, a photo", size / thousands, quality=note, unit="kB"
    )
