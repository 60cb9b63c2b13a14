_target_: cbir.retrieval.LinearSVM
cost: 1 # scikit-learn's C
balanced: true # weighs the two sides alike
background: 50 # random photos taken as irrelevant
emphasis: {} # changes to the descriptors' tuned shares, such as +method.emphasis.mine=10
