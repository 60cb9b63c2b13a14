_target_: cbir.retrieval.RandomOrder
seed: ${seed}
