_target_: cbir.retrieval.Rocchio
repulsion: 30 # from the mean irrelevant photo
examples: 0 # their share of the mean relevant photo
emphasis: {} # changes to the descriptors' tuned shares, such as +method.emphasis.mine=10
