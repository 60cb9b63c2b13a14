"""How region classifiers are made from a folder with masks, and kept in its index."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch

from cbir.categories.augmentation import Augmentation
from cbir.categories.model_labels import Filling, model_labelled
from cbir.categories.region_index import MaskedPhotos, RegionIndex
from cbir.errors import CbirError, require_count
from cbir.indexing.collection import Collection
from cbir.indexing.stages import digest
from cbir.progress import counted, say
from cbir.regions.classifier import RegionClassifier, require_network
from cbir.regions.features import PROPERTIES, BackboneSettings, Features
from cbir.regions.labelled import LabelledRegions
from cbir.store import Store
from cbir.store.models import choose_model, read_models
from cbir.training.categories import Schedule, standardise_on

KIND = "regions"
# A category with fewer human-labelled validation photos also validates on model labels.
PHOTOS_TO_VALIDATE_ON = 10


@dataclass(frozen=True)
class Recipe:
    network: str = "receptive_fields"
    backbone: BackboneSettings = None
    parts: bool = False
    categories: Sequence[str] | None = None  # by default, all that the masks hold
    max_regions: int = 150_000
    schedule: Schedule = field(default_factory=Schedule)
    fill: Filling | None = None
    augment: Augmentation | None = None

    def __post_init__(self) -> None:
        require_network(self.network)
        require_count("max_regions", self.max_regions)

    @property
    def features(self) -> Features:
        return Features(self.backbone, self.parts)

    def examples(
        self, photos: MaskedPhotos, index: RegionIndex, device: torch.device
    ) -> tuple[LabelledRegions, LabelledRegions]:
        """The training and the validation regions."""
        training, validation = (
            photos.labelled(index, photos.split(name)).known() for name in ("train", "val")
        )
        training = training.sample(self.max_regions, self.schedule.seed)
        if self.augment is not None:
            training = training.joined(self.augment.regions(photos, self.features, device))
        if self.fill is None:
            return training, validation
        filled = model_labelled(self.fill, self.features, device).about(training.categories)
        say(
            f"{counted(len(filled), 'model-labelled region')} join the {len(training):,} from masks"
        )
        held_out = filled.photos % 6 == 0
        thin = validation.photos_holding() < PHOTOS_TO_VALIDATE_ON
        names = [name for name, is_thin in zip(validation.categories, thin, strict=True) if is_thin]
        validation = validation.joined(filled.where(held_out).about(names))
        return training.joined(filled.where(~held_out)), validation

    def untrained(self, training: LabelledRegions) -> RegionClassifier:
        held = zip(training.categories, training.photos_holding(), strict=True)
        present = [name for name, photos in held if photos]
        wanted = [self.categories] if isinstance(self.categories, str) else self.categories
        if absent := [name for name in wanted or training.categories if name not in present]:
            if wanted or not present:
                raise CbirError(f"no training photo holds {', '.join(map(str, absent))}")
            say(f"Leaving out {', '.join(absent)}, which no training photo holds")
        fields = self.features.fields(training.features.shape[1])
        names = list(dict.fromkeys(wanted or present))
        classifier = RegionClassifier(names, fields, self.network, self.backbone)
        standardise_on(classifier, training)
        return classifier


def keep_as_latest(classifier: RegionClassifier, collection: Collection) -> None:
    stage = collection.stages[PROPERTIES]
    key = digest(KIND, classifier.settings, stage)
    record = collection.derived.record(key, "experiment", KIND, stage, classifier.settings)
    collection.derived.save(record, classifier.state_dict())
    with collection.store.writing() as index:
        choose_model(index, key)


def latest_classifier(store: Store) -> RegionClassifier | None:
    if not store.exists():
        return None
    with store.reading() as index:
        record = next((model for model in read_models(index) if model.kind == KIND), None)
        if record is None:
            return None
        arrays = index.arrays.map_named(record.weights)
    state = {name: torch.from_numpy(array) for name, array in arrays.items()}
    return RegionClassifier.restored(record.settings, state)
