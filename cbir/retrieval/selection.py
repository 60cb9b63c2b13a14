"""Picking photos for many queries at once, when each query has a different number of them."""

import torch
from torch import Tensor

NO_ROW = -1
BLOCK = 8


def positions_in_runs(lengths: Tensor) -> tuple[Tensor, Tensor]:
    """For runs laid end to end, each element's run and its position in it."""
    runs = torch.repeat_interleave(lengths)
    starts = lengths.cumsum(0) - lengths
    return runs, torch.arange(len(runs), device=lengths.device) - starts.take(runs)


def members_of(members: Tensor, starts: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """(query, row) pairs for the `lengths[q, k]` members from each position `starts[q, k]`."""
    runs, positions = positions_in_runs(lengths.flatten())
    return runs // starts.shape[1], members.take(starts.take(runs) + positions)


def padded_columns(lines: Tensor, columns: Tensor, count: int) -> Tensor:
    """(count, C): the columns of each line, padded with `NO_ROW`. `lines` must ascend."""
    if count == 1 and len(columns):
        return columns[None]
    lengths = torch.bincount(lines, minlength=count)
    padded = columns.new_full((count, max(1, int(lengths.max()))), NO_ROW)
    kept = torch.arange(padded.shape[1], device=lines.device) < lengths[:, None]
    return padded.masked_scatter_(kept, columns)


def highest(values: Tensor, count: int) -> Tensor:
    """The indices of `topk` along the last axis, in no order; quicker when that axis is long.

    The highest values lie in the blocks that have the highest maxima.
    """
    size = values.shape[-1]
    if size < 2 * BLOCK * count:
        return values.topk(count, sorted=False).indices
    # A block's values lie far apart, so the maxima are taken along whole rows at once.
    whole = size - size % BLOCK
    blocks = values[..., :whole].unflatten(-1, (BLOCK, -1))
    best = highest(blocks.amax(dim=-2), count)
    starts = torch.arange(0, whole, blocks.shape[-1], device=values.device)
    rest = torch.arange(whole, size, device=values.device).expand(*values.shape[:-1], -1)
    inside = torch.cat([(best[..., None, :] + starts[:, None]).flatten(-2), rest], dim=-1)
    return inside.gather(-1, values.gather(-1, inside).topk(count, sorted=False).indices)


def best_columns(scores: Tensor, count: int) -> Tensor:
    """`topk` over float32 (Q, C), with every tie going to the earlier column."""
    bits = (scores + 0.0).view(torch.int32)  # adding zero turns -0.0 into 0.0
    ordered = torch.where(bits < 0, bits ^ 0x7FFFFFFF, bits).long()
    keys = (ordered << 32) - torch.arange(scores.shape[1], device=scores.device)
    return keys.topk(min(count, scores.shape[1])).indices


def standardised(values: Tensor, counted: Tensor) -> Tensor:
    """Zero mean and unit variance over the counted values of the last axis; flat becomes 0."""
    count = counted.sum(dim=-1, keepdim=True).clamp(min=1)
    values = values.double()
    centred = (values - values.where(counted, 0).sum(dim=-1, keepdim=True) / count).where(
        counted, 0
    )
    spread = (centred.square().sum(dim=-1, keepdim=True) / count).sqrt()
    return (centred / spread.clamp(min=1e-30)).float()


def hashed_uniform(seed: int, *keys: Tensor) -> Tensor:
    """Values in [0, 1) that depend only on the seed and the integer keys, which broadcast."""
    state = torch.full_like(keys[0], seed % (1 << 62))
    for key in keys:
        state = state * 0x2545F4914F6CDD1D + key
        for multiplier in (0x5851F42D4C957F2D, 0x369DEA0F31A53F85):
            state = (state ^ (state >> 31 & 0x1FFFFFFFF)) * multiplier
    return (state >> 40 & 0xFFFFFF) / (1 << 24)
