_target_: cbir.retrieval.RadialSVM
gamma: 0.5
cost: 3 # scikit-learn's C
balanced: true # weighs the two sides alike
background: 0 # random photos taken as irrelevant
emphasis: {} # changes to the descriptors' tuned shares, such as +method.emphasis.mine=10
