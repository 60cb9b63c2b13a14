_target_: cbir.retrieval.PicSOM
candidates: 100 # units taken from each map
kernel: [0.5, 1.5, 4.5] # a blend of triangles, in multiples of the original's length; 1 is the original
