"""Nearest-unit search in which each group of vectors has its own list of candidate units."""

from collections.abc import Iterator
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional as F

NO_UNIT = -1
_NEVER, NOBODY = -1e38, torch.iinfo(torch.long).max


def _floats_per_chunk(device: torch.device) -> int:
    return 1 << (20 if device.type == "cpu" else 26)


def _argmax_down(scores: Tensor) -> Tensor:
    """(tiles, A, B) -> (tiles, 1, B). On a CPU, pooling is ten times as fast as `argmax`."""
    channels_last = scores[:, None].permute(0, 3, 1, 2)
    _, best = F.max_pool2d(channels_last, (1, scores.shape[1]), return_indices=True)
    return best.reshape(len(scores), 1, -1)


def in_bytes(codebook: Tensor, centre: Tensor) -> Tensor:
    """int8 (units, 4 + dim), as searches also take it: a float32 step, then steps from `centre`."""
    steps = (codebook - centre).abs().amax(dim=1, keepdim=True).clamp(min=1e-30) / 127
    return torch.cat([steps.view(torch.int8), ((codebook - centre) / steps).round().char()], dim=1)


def _centred(codebook: Tensor, units: Tensor, centre: Tensor, out: Tensor | None = None) -> Tensor:
    chosen = codebook.index_select(0, units)
    if chosen.dtype != torch.int8:
        return torch.sub(chosen, centre, out=out)
    steps = chosen[:, :4].clone(memory_format=torch.contiguous_format).view(torch.float32)
    return torch.mul(chosen[:, 4:], steps, out=out)


class UnitSearch:
    """Vectors laid out once for many searches against a changing codebook.

    Vector `i` is compared only with the units `candidates[groups[i]]`, a list padded with
    `NO_UNIT`. The vectors of a group are cut into equal tiles, so a search is a batched matrix
    product over a few tiles at a time. A tie goes to the earlier candidate. Products are taken
    about `centre`, which keeps float32 accurate for data far from the origin.
    """

    def __init__(self, vectors: Tensor, groups: Tensor, candidates: Tensor, centre: Tensor) -> None:
        self.count, self.dim = vectors.shape
        self.centre = centre
        device, width = vectors.device, candidates.shape[1]
        budget = _floats_per_chunk(device)

        order = groups.argsort(stable=True)
        present, sizes = groups[order].unique_consecutive(return_counts=True)
        # Larger tiles share the cost of gathering candidates; smaller ones waste less on padding.
        balanced = (24 * self.count / max(len(present), 1)) ** 0.5
        tile = 16 * max(1, round(min(balanced, budget / width, 512) / 16))
        tiles_per_group = (sizes + tile - 1) // tile
        padding = tiles_per_group * tile - sizes
        padding_before = (padding.cumsum(0) - padding).repeat_interleave(sizes)
        self.slots = torch.empty_like(order)
        self.slots[order] = torch.arange(self.count, device=device) + padding_before

        self.groups = present
        self.tile_groups = torch.repeat_interleave(tiles_per_group)  # as positions in `groups`
        # A row is (vector - centre, 1), or zeros for padding, so a sum of rows carries its count.
        rows = centre.new_zeros(len(self.tile_groups) * tile, self.dim + 1)
        step = max(1, budget // self.dim)
        for block, slots in zip(vectors.split(step), self.slots.split(step), strict=True):
            rows.index_copy_(0, slots, F.pad(block.to(centre.dtype) - centre, (0, 1), value=1))
        self.tiles = rows.view(-1, tile, self.dim + 1)
        self.compare_with(candidates)

    def compare_with(self, candidates: Tensor) -> None:
        """Gives the groups other candidates."""
        lists = candidates[self.groups]
        self.used_units, index = lists.unique(return_inverse=True)
        self.candidates, self.used_index = lists[self.tile_groups], index[self.tile_groups]
        floats_per_tile = lists.shape[1] * (self.tiles.shape[1] + self.dim)
        self.tiles_per_chunk = max(2, _floats_per_chunk(lists.device) // floats_per_tile)

    @classmethod
    def exhaustive(cls, vectors: Tensor, units: int, centre: Tensor) -> "UnitSearch":
        one_group = torch.zeros(len(vectors), dtype=torch.long, device=vectors.device)
        return cls(vectors, one_group, torch.arange(units, device=vectors.device)[None], centre)

    def _prototypes(self, codebook: Tensor) -> Iterator[tuple[slice, Tensor]]:
        """(tiles, K, dim + 1) chunks, whose product with a row is x.c - |c|^2 / 2.

        That score is highest for the nearest unit.
        """
        prototypes = self.centre.new_empty(len(self.used_units), self.dim + 1)
        centred = prototypes[:, :-1]
        step = max(1, _floats_per_chunk(codebook.device) // self.dim)
        for part, units in zip(centred.split(step), self.used_units.split(step), strict=True):
            _centred(codebook, units.clamp(min=0), self.centre, part)
        bias = torch.linalg.vector_norm(centred, dim=1).square_().mul_(-0.5)
        prototypes[:, -1] = bias.masked_fill_(self.used_units == NO_UNIT, _NEVER)
        for start in range(0, len(self.tiles), self.tiles_per_chunk):
            chunk = slice(start, start + self.tiles_per_chunk)
            index = self.used_index[chunk]
            yield chunk, prototypes.index_select(0, index.flatten()).view(*index.shape, -1)

    def nearest(self, codebook: Tensor, ranks: int = 1) -> Tensor:
        """(ranks, N): each vector's best-matching unit, then its second best and so on."""
        units = self.slots.new_empty(ranks, *self.tiles.shape[:2])
        for chunk, prototypes in self._prototypes(codebook):
            scores = torch.bmm(prototypes, self.tiles[chunk].mT)  # (tiles, K, T)
            for rank in range(ranks):
                best = _argmax_down(scores)
                units[rank, chunk] = self.candidates[chunk].gather(1, best[:, 0])
                if rank + 1 < ranks:
                    scores.scatter_(1, best, -torch.inf)
        return units.flatten(1).index_select(1, self.slots)

    def totals(self, units: Tensor, unit_count: int) -> Tensor:
        """(units, dim + 1): the sum of each unit's vectors about `centre`, then their count."""
        rows = self.tiles.flatten(0, 1)
        unit_of_slot = units.new_zeros(len(rows)).index_copy_(0, self.slots, units)
        return rows.new_zeros(unit_count, self.dim + 1).index_add_(0, unit_of_slot, rows)

    @cached_property
    def squares(self) -> Tensor:
        """(N,): each vector's squared distance from `centre`."""
        return self.tiles[..., :-1].norm(dim=2).square_().flatten()[self.slots]

    def distances(self, codebook: Tensor, units: Tensor) -> Tensor:
        """(N,): the Euclidean distance from each vector to its unit."""
        rows = self.tiles.flatten(0, 1)
        step = max(1, _floats_per_chunk(rows.device) // self.dim)
        return torch.cat([
            _centred(codebook, unit, self.centre)
            .sub_(rows.index_select(0, slots)[:, :-1])
            .norm(dim=1)
            for slots, unit in zip(self.slots.split(step), units.split(step), strict=True)
        ])  # fmt: skip

    def nearest_vectors(self, codebook: Tensor, rows: Tensor | None = None) -> Tensor:
        """(units,) keys, for `row_of`: the nearest vector that has the unit as a candidate.

        The least of several searches' keys is the nearest of all, if `rows` numbers their vectors.
        """
        row_of_slot = self.slots.new_zeros(self.tiles.shape[:2])
        row_of_slot.view(-1)[self.slots] = (
            torch.arange(self.count, device=self.slots.device) if rows is None else rows
        )
        best = self.slots.new_full((len(codebook) + 1,), NOBODY)  # NO_UNIT wraps to the last
        for chunk, prototypes in self._prototypes(codebook):
            tiles = self.tiles[chunk]
            half_norms = tiles[..., :-1].norm(dim=2).square_().mul_(0.5)
            half_norms.masked_fill_(tiles[..., -1] == 0, torch.inf)
            nearness = torch.bmm(tiles, prototypes.mT).sub_(half_norms[..., None])  # (tiles, T, K)
            slot = _argmax_down(nearness)
            half_squared = nearness.gather(1, slot)[:, 0].neg_()
            # Non-negative floats order as their bits do, so one minimum finds distance and row.
            bits = half_squared.clamp_(min=0).abs_().view(torch.int32).long()
            keys = bits << 32 | row_of_slot[chunk].gather(1, slot[:, 0])
            best.scatter_reduce_(
                0, self.candidates[chunk].flatten() % len(best), keys.flatten(), "amin"
            )
        return best[:-1]


def row_of(keys: Tensor) -> Tensor:
    """-1 for a unit that no vector has as a candidate."""
    return torch.where(keys == NOBODY, -1, keys & 0xFFFFFFFF)
