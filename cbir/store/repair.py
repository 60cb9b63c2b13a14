"""Forgets what lay in missing or cut-short files, so that an update computes it again."""

from cbir.progress import counted, say
from cbir.store.models import drop_model, read_models
from cbir.store.shards import drop_shards, read_shards, read_stages
from cbir.store.store import Store


def forget_damaged_arrays(store: Store) -> None:
    intact = store.arrays.intact
    with store.reading() as index:
        stages = read_stages(index)
        shards = [s for stage in stages for s in read_shards(index, stage) if not intact(s.file)]
        models = [
            model
            for model in read_models(index)
            if not intact(model.weights) or (model.placement and not intact(model.placement))
        ]
    if shards or models:
        say(f"Repairing {counted(len(shards) + len(models), 'damaged file')} of the index")
        with store.writing() as index:
            drop_shards(index, shards)
            for model in models:
                drop_model(index, model.key)
