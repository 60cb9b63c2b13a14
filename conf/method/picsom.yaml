_target_: cbir.retrieval.PicSOM
candidates: 100 # units taken from each map
spread: 1 # 1 gives the original kernel lengths: 1, 2, 4 and 8 for sides 4, 16, 64 and 256
