"""From a region's properties to its membership in each category."""

import json
from collections.abc import Container, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from cbir.errors import CbirError
from cbir.models.region_networks import NETWORKS
from cbir.regions.features import Features
from cbir.regions.parts import PART_CODES
from cbir.sources.paths import PathName, user_path

THRESHOLD = 0.6
SHIPPED = ("classic", "dinov2", "siglip")
WEIGHTS_VERSION = 2
FARTHEST_DEVIATION = 6


def default_weights(stages: Container[str]) -> str:
    """The best shipped weights that need no network beyond DINOv2 and those of `stages`."""
    return "siglip" if PART_CODES in stages else "dinov2"


def require_network(network: str) -> None:
    if not isinstance(network, str) or network not in NETWORKS:
        raise CbirError(f"there is no network {network!r}; choose from {', '.join(NETWORKS)}")


class RegionClassifier(nn.Module):
    """(N, P) properties, as `features` joins them -> (N, C) memberships in 0..1.

    `backbone` holds the settings of the backbone whose features are the "patches" field.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(
        self,
        categories: Sequence[str],
        fields: Mapping[str, int],
        network: str = "receptive_fields",
        backbone: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__()
        require_network(network)
        self.categories, self.fields = list(categories), dict(fields)
        self.kind, self.backbone = network, backbone and dict(backbone)
        self.networks = NETWORKS[network](len(categories), fields)
        self.register_buffer("mean", torch.zeros(sum(fields.values())))
        self.register_buffer("deviation", torch.ones(sum(fields.values())))

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "categories": self.categories,
            "fields": self.fields,
            "network": self.kind,
            "backbone": self.backbone,
        }

    @property
    def features(self) -> Features:
        return Features.of(self.settings)

    def standardised(self, features: Tensor) -> Tensor:
        scaled = (features.float() - self.mean).div_(self.deviation)
        return scaled.clamp_(-FARTHEST_DEVIATION, FARTHEST_DEVIATION)

    def forward(self, features: Tensor) -> Tensor:
        return self.networks(self.standardised(features)).T.sigmoid()

    def with_categories(
        self, names: Sequence[str], new: "RegionClassifier | None" = None
    ) -> "RegionClassifier":
        """A copy with just `names`, each from `new` if that has it. No network is changed."""
        sources = [new if new and name in new.categories else self for name in names]
        copy = RegionClassifier(names, self.fields, self.kind, self.backbone).to(self.mean.device)
        state = self.state_dict()
        for key, _ in self.named_parameters():
            pairs = zip(names, sources, strict=True)
            state[key] = torch.stack(
                [s.get_parameter(key)[s.categories.index(n)] for n, s in pairs]
            )
        copy.load_state_dict(state)
        return copy

    def plain_state(self) -> dict[str, Tensor]:
        return {key: tensor.cpu().contiguous() for key, tensor in self.state_dict().items()}

    def save(self, file: Path) -> None:
        about = {"version": WEIGHTS_VERSION, "settings": self.settings}
        tensors = self.plain_state()
        # The file may hold taught categories, so it is replaced whole or not at all.
        unfinished = file.with_name(f".{file.name}.unfinished")
        unfinished.write_bytes(safetensors.torch.save(tensors, {"cbir": json.dumps(about)}))
        unfinished.replace(file)

    @classmethod
    def load(cls, weights: PathName = "dinov2") -> "RegionClassifier":
        """Loads the shipped "classic", "dinov2" or "siglip", or a file that `save` wrote."""
        shipped = files("cbir.regions") / f"{weights}.safetensors"
        file = Path(str(shipped)) if weights in SHIPPED else user_path(weights)
        if not file.is_file():
            raise CbirError(
                f"the weights {weights} are neither a file nor one of {', '.join(SHIPPED)}; "
                "name others with `cbir index --weights`, or in a script with weights="
            )
        try:
            with safetensors.safe_open(file, "pt") as opened:
                about = json.loads(opened.metadata()["cbir"])
                # Copied, since Windows cannot replace a file while tensors map it.
                state = {key: opened.get_tensor(key).clone() for key in opened.keys()}  # noqa: SIM118
            if about["version"] > WEIGHTS_VERSION:
                raise CbirError(f"{file} was written by a newer cbir; upgrade cbir")
            return cls.restored(about["settings"], state)
        except (safetensors.SafetensorError, LookupError, TypeError, ValueError, RuntimeError):
            raise CbirError(f"{file} does not hold region classifiers, or is damaged") from None

    @classmethod
    def restored(
        cls, settings: Mapping[str, Any], state: Mapping[str, Tensor]
    ) -> "RegionClassifier":
        with torch.device("meta"):
            classifier = cls(**settings)
        classifier.load_state_dict(state, assign=True)
        return classifier.requires_grad_(False).eval()
