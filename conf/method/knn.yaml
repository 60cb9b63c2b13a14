_target_: cbir.retrieval.NearestNeighbours
