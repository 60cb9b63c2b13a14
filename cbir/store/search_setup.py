"""Which of an index's outputs the searches use. Experiments never change it."""

from dataclasses import asdict, dataclass

from cbir.store.store import Store


@dataclass(frozen=True)
class SearchSetup:
    presets: list[str] | None  # the names given as --descriptors; None for the default
    descriptors: list[str]
    stages: dict[str, str]  # keys by name
    finished: bool
    weights: str | None = None  # of the region classifiers; None for the default

    @classmethod
    def read(cls, store: Store) -> "SearchSetup | None":
        if not store.exists():
            return None
        with store.reading() as index:
            stored = index.setting("search")
        return stored and cls(**stored)

    def write(self, store: Store) -> None:
        with store.writing() as index:
            index.set("search", asdict(self))
