"""A backbone's summary of the whole photo, as a descriptor."""

from torch import Tensor, nn
from torch.nn import functional as F

from cbir.descriptors.prior import DEEP
from cbir.models.backbone import Tokens


class ClassToken(nn.Module):
    """float16 (B, D): the backbone's class token, of unit length."""

    algorithm = "ClassToken"
    prior = DEEP
    inputs = ("backbone",)

    def forward(self, tokens: Tokens) -> Tensor:
        return F.normalize(tokens.whole, dim=1).half()
