_target_: cbir.retrieval.RadialSVM
gamma: 1 # the kernel is exp(-gamma d^2), and the mean d^2 is 2
cost: 3 # scikit-learn's C
balanced: true # weighs the two sides alike
background: 50 # random photos taken as irrelevant
emphasis: {} # changes to the descriptors' tuned shares, such as +method.emphasis.mine=10
