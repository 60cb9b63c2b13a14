"""A photo's parts: groups of SigLIP's patches, each with a vector that words can match."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cbir.models import siglip
from cbir.regions.codes import encoded

TOKENS, PART_MAP, PART_CODES = "siglip_tokens", "part_map", "part_codes"
PARTS = 20
NEARNESS = 0.3  # what the width of the photo counts for, beside unit features


def patch_centres(side: int, device: torch.device) -> Tensor:
    """(side^2, 2): each patch's x and y, in shares of the photo."""
    middles = (torch.arange(side, device=device) + 0.5) / side
    return torch.cartesian_prod(middles, middles).flip(1)


class PartMap(nn.Module):
    """uint8 (B, side, side): the part of each patch, by Ward's clustering."""

    algorithm = "PartMap"
    inputs = (TOKENS,)

    def forward(self, tokens: siglip.Tokens) -> Tensor:
        from scipy.cluster.hierarchy import fcluster, linkage

        values, side = tokens.values.flatten(1, 2), tokens.values.shape[1]
        features = F.normalize(values - values.mean(dim=1, keepdim=True), dim=2)
        places = (NEARNESS * patch_centres(side, values.device)).expand(len(values), -1, -1)
        points = torch.cat([features, places], dim=2)
        first, second = torch.triu_indices(side**2, side**2, 1, device=values.device)
        distances = torch.cdist(points, points)[:, first, second].double().numpy(force=True)
        parts = [fcluster(linkage(one, "ward"), PARTS, "maxclust") - 1 for one in distances]
        maps = torch.stack([torch.from_numpy(one) for one in parts])
        return maps.view(-1, side, side).to(values.device, torch.uint8)


class PartCodes(nn.Module):
    """uint8 (B, PARTS, D / 2): each part's unit vector, at four bits a value.

    A part is what SigLIP's pooling head gives when it attends evenly to those patches alone. A
    plain photo may have fewer parts, and then the others stand for all of it.
    """

    algorithm = "PartCodes"
    inputs = (TOKENS, PART_MAP)

    def forward(self, tokens: siglip.Tokens, part_map: Tensor) -> Tensor:
        means = F.normalize(memberships(part_map) + 1e-9, p=1, dim=2) @ tokens.values.flatten(1, 2)
        return encoded(siglip.pooled(means))


def memberships(part_map: Tensor) -> Tensor:
    """(..., PARTS, side^2): 1 where a patch belongs to a part, and 0 elsewhere."""
    return F.one_hot(part_map.flatten(-2).long(), PARTS).mT.float()


def parts_within(part_map: Tensor, boxes: Tensor) -> Tensor:
    """(B, PARTS): how much each part belongs to its photo's box, given as (B, 4) corners."""
    edges = torch.linspace(0, 1, part_map.shape[1] + 1, device=part_map.device)
    across, down = (
        (edges[1:].minimum(boxes[:, axis + 2, None]) - edges[:-1].maximum(boxes[:, axis, None]))
        .clamp(min=0) * part_map.shape[1]
        for axis in (0, 1)
    )  # fmt: skip
    members = memberships(part_map)
    overlap = (members @ (down[:, :, None] * across[:, None]).flatten(1)[..., None])[..., 0]
    inside = overlap / members.sum(dim=2).clamp(min=1)
    return overlap * inside * (inside >= inside.amax(dim=1, keepdim=True) / 2)
