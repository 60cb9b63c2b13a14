_target_: cbir.retrieval.VectorQuantisation
candidates: 100 # photos taken from each quantiser
