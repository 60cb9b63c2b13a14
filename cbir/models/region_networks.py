"""The three classifier networks of Town and Sinclair, each as one network a category.

All map standardised (N, P) region properties to (C, N) logits. Every parameter's first axis is
the category, and categories share no parameter, so each trains as if it were alone.
"""

import zlib
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

Fields = Mapping[str, int]  # each kind of property, with its number of columns, in order

# Units that each field has in the first hidden layer, and the group that it joins in the second.
FIRST_LAYER = {
    "colour_histogram": (16, "colour"),
    "colour_covariance": (12, "colour"),
    "texture": (20, "texture"),
    "shape": (6, "shape"),
    "position": (8, "shape"),
    "patches": (20, "patches"),
    "parts": (12, "parts"),
}
SECOND_LAYER = {"colour": 16, "texture": 12, "shape": 8, "patches": 12, "parts": 8}
THIRD_LAYER = 16


def _leaky_relu(values: Tensor) -> Tensor:
    # With a plain ReLU, a rare category's surest regions can switch off every unit, and all tie.
    return F.leaky_relu_(values, 0.1)


class CategoryLinear(nn.Module):
    """A linear layer for each category: (inputs, N) or (C, inputs, N) -> (C, outputs, N)."""

    def __init__(self, categories: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(categories, outputs, inputs))
        self.bias = nn.Parameter(torch.zeros(categories, outputs, 1))

    def forward(self, values: Tensor) -> Tensor:
        if values.ndim == 3:
            return torch.baddbmm(self.bias, self.weight, values)
        flat = torch.addmm(self.bias.flatten(0, 1), self.weight.flatten(0, 1), values)
        return flat.unflatten(0, self.weight.shape[:2])


class CategoryNetworks(nn.Module):
    output: CategoryLinear

    @torch.no_grad()
    def initialise(self, categories: Sequence[str], seed: int) -> None:
        """A category's first weights depend on its name, and not on which others there are."""
        layers = [layer for layer in self.modules() if isinstance(layer, CategoryLinear)]
        for number, name in enumerate(categories):
            generator = torch.Generator().manual_seed(zlib.crc32(f"{seed} {name}".encode()))
            for layer in layers:
                drawn = torch.randn(layer.weight.shape[1:], generator=generator)
                layer.weight[number] = 0.5 * drawn / drawn.shape[1] ** 0.5


class ReceptiveFieldMLP(CategoryNetworks):
    """Three hidden layers of shrinking size. Colour, texture and shape meet only in the last."""

    def __init__(self, categories: int, fields: Fields) -> None:
        super().__init__()
        self.fields = dict(fields)
        self.groups: dict[str, list[str]] = {}
        for name in fields:
            self.groups.setdefault(FIRST_LAYER[name][1], []).append(name)
        self.first = nn.ModuleDict(
            {
                name: CategoryLinear(categories, fields[name], FIRST_LAYER[name][0])
                for name in fields
            }
        )
        self.second = nn.ModuleDict()
        for group, names in self.groups.items():
            inputs = sum(FIRST_LAYER[name][0] for name in names)
            self.second[group] = CategoryLinear(categories, inputs, SECOND_LAYER[group])
        inputs = sum(SECOND_LAYER[group] for group in self.groups)
        self.third = CategoryLinear(categories, inputs, THIRD_LAYER)
        self.output = CategoryLinear(categories, THIRD_LAYER, 1)

    def forward(self, features: Tensor) -> Tensor:
        parts = zip(self.fields, features.T.split(list(self.fields.values())), strict=True)
        first = {name: _leaky_relu(self.first[name](part)) for name, part in parts}
        second = [
            self.second[group](torch.cat([first[name] for name in names], dim=1))
            for group, names in self.groups.items()
        ]
        return self.output(_leaky_relu(self.third(_leaky_relu(torch.cat(second, dim=1)))))[:, 0]


class FullyConnectedMLP(CategoryNetworks):
    """Two hidden layers. They are smooth, as scaled conjugate gradients need."""

    def __init__(self, categories: int, fields: Fields) -> None:
        super().__init__()
        self.first = CategoryLinear(categories, sum(fields.values()), 32)
        self.second = CategoryLinear(categories, 32, 16)
        self.output = CategoryLinear(categories, 16, 1)

    def forward(self, features: Tensor) -> Tensor:
        return self.output(self.second(self.first(features.T).tanh()).tanh())[:, 0]


class RBFNetwork(CategoryNetworks):
    """Gaussian basis functions at centres found without labels, and a linear layer a category."""

    CENTRES = 512
    centres: Tensor
    width: Tensor  # a squared distance

    def __init__(self, categories: int, fields: Fields) -> None:
        super().__init__()
        self.register_buffer("centres", torch.zeros(self.CENTRES, sum(fields.values())))
        self.register_buffer("width", torch.ones(()))
        self.output = CategoryLinear(categories, self.CENTRES, 1)

    def forward(self, features: Tensor) -> Tensor:
        exponents = torch.cdist(self.centres, features).square_().div_(-self.width)
        return self.output(exponents.clamp_(min=-30).exp_())[:, 0]


NETWORKS: dict[str, type[ReceptiveFieldMLP | FullyConnectedMLP | RBFNetwork]] = {
    "receptive_fields": ReceptiveFieldMLP,
    "fully_connected": FullyConnectedMLP,
    "rbf": RBFNetwork,
}
