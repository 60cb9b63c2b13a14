"""A TS-SOM on vectors that no descriptor made: scikit-learn's 1,797 handwritten digits."""

import torch
from sklearn.datasets import load_digits

import cbir

vectors, digits = map(torch.as_tensor, load_digits(return_X_y=True))
known, new = slice(1400), slice(1400, None)

som = cbir.training.fit(cbir.models.TSSOM(dim=64, levels=(4, 16)), vectors[known])

# A unit's visual label is the training vector nearest to it.
digit_of_unit = digits[som.place(vectors[known])[-1].labels]
for row in digit_of_unit.view(16, 16).tolist():
    print(*row)

right = digit_of_unit[som(vectors[new])] == digits[new]
print(f"{right.float().mean():.0%} of new digits fall on a unit of their own kind")
