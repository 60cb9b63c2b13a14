"""What a backbone sees before it knows what the subject is: texture, light and parts."""

from torch import Tensor, nn
from torch.nn import functional as F

from cbir.descriptors.prior import Prior
from cbir.models.backbone import Tokens

# The class token differs less between photos in the earlier layers.
LAYER_WEIGHTS = (3.0, 2.0, 1.0)


class EarlyPatches(nn.Module):
    """float16 (B, D): the mean patch of an early layer, of unit length."""

    algorithm = "EarlyPatches"
    prior = Prior(3.2, 0.7, 95, emphasis=14)
    inputs = ("backbone",)

    def forward(self, tokens: Tokens) -> Tensor:
        return F.normalize(tokens.early_patches, dim=1).half()


class MiddleTokens(nn.Module):
    """float16 (B, D): a weighted sum of the middle layers' class tokens, of unit length."""

    algorithm = "MiddleTokens"
    prior = Prior(6, 0.4, 127, emphasis=14)
    inputs = ("backbone",)

    def forward(self, tokens: Tokens) -> Tensor:
        mixed = tokens.middle.new_tensor(LAYER_WEIGHTS) @ F.normalize(tokens.middle, dim=2)
        return F.normalize(mixed, dim=1).half()
