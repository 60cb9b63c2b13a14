"""Named steps from pixels to stored outputs."""

import copy
import inspect
import json
import sys
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

import torch
import xxhash
from torch import Tensor, nn

from cbir.errors import CbirError
from cbir.indexing.thumbnail import Thumbnail
from cbir.photos.decoding import LONG_SIDE
from cbir.photos.thumbnails import THUMBNAIL

PIXELS = "pixels"
PIXELS_KEY = f"upright sRGB, at most {LONG_SIDE} a side"

# Fixed-width, with one row a photo; or ragged, with one tensor a photo.
Output = Tensor | list[Tensor]


def digest(*parts: Any) -> str:
    return xxhash.xxh3_64_hexdigest(json.dumps(parts, sort_keys=True, default=repr).encode())


@dataclass(frozen=True)
class Stage:
    """A module, and what its optional attributes declare.

    `inputs` names its arguments: "pixels" (the default) or other stages. `stored = False` keeps
    its output off the disk. `algorithm` is the name that its outputs are stored under, and never
    changes; a new `version` discards the outputs of the old one. `download()` fetches its weights,
    and the page does not wait for one that is `slow`.
    """

    name: str
    module: nn.Module
    key: str
    settings: Any

    @property
    def inputs(self) -> tuple[str, ...]:
        return _inputs_of(self.module)

    @property
    def stored(self) -> bool:
        return bool(getattr(self.module, "stored", True))


def _inputs_of(module: nn.Module) -> tuple[str, ...]:
    return tuple(getattr(module, "inputs", (PIXELS,)))


def _identity(module: nn.Module) -> list[Any]:
    weights = xxhash.xxh3_64()
    for tensor in module.state_dict().values():
        weights.update(tensor.cpu().contiguous().view(-1).view(torch.uint8).numpy().data)
    kind = type(module)
    algorithm = vars(kind).get("algorithm", kind.__name__)  # a subclass is another algorithm
    identity = [algorithm, getattr(module, "version", 1), weights.hexdigest()]
    # Someone developing a descriptor must never be given the vectors of their earlier code.
    if kind.__module__.partition(".")[0] not in ("cbir", "torch"):
        with suppress(OSError, TypeError, KeyError):
            identity.append(inspect.getsource(sys.modules[kind.__module__]))
    return identity


class Pipeline:
    """Descriptors, the stages that feed them, and the thumbnail, in an order that can be run.

    A stage's key covers its algorithm and version, its weights, its inputs' keys, and its
    `settings` attribute or else `settings[name]`.
    """

    def __init__(
        self,
        descriptors: Mapping[str, nn.Module],
        supporting: Mapping[str, nn.Module] | None = None,
        settings: Mapping[str, Any] | None = None,
        device: torch.device | str = "cpu",
    ) -> None:
        modules = {THUMBNAIL: Thumbnail(), **(supporting or {}), **descriptors}
        graph = {name: _inputs_of(module) for name, module in modules.items()}
        try:
            order = [name for name in TopologicalSorter(graph).static_order() if name != PIXELS]
        except CycleError as error:
            raise CbirError(f"stages feed each other: {' -> '.join(error.args[1])}") from None
        if unknown := [name for name in order if name not in modules]:
            raise CbirError(f"a stage takes {unknown[0]!r} as input, but no stage has that name")

        keys = {PIXELS: PIXELS_KEY}
        self._row_shapes: dict[str, tuple[int, ...]] = {}
        self.stages: dict[str, Stage] = {}
        for name in order:
            inputs = [keys[source] for source in graph[name]]
            chosen = getattr(modules[name], "settings", (settings or {}).get(name, {}))
            keys[name] = digest(_identity(modules[name]), chosen, inputs)
            self.stages[name] = Stage(name, modules[name].eval(), keys[name], chosen)
        self.descriptors = dict(descriptors)
        self.descriptor_keys = {name: keys[name] for name in descriptors}
        self.stored_keys = {name: stage.key for name, stage in self.stages.items() if stage.stored}
        self.to(device)

    def to(self, device: torch.device | str | None) -> "Pipeline":
        # With its number: in a new thread, plain "cuda" would mean the first GPU.
        self.device = torch.empty(0, device=device).device
        for stage in self.stages.values():
            stage.module.to(self.device)
        return self

    def without(self, names: Iterable[str]) -> "Pipeline":
        """The same, less these stages and all that they feed."""
        dropped, fewer = set(names), copy.copy(self)
        for name, stage in self.stages.items():
            if dropped.intersection(stage.inputs):
                dropped.add(name)
        for table in ("stages", "descriptors", "descriptor_keys", "stored_keys"):
            setattr(
                fewer, table, {n: one for n, one in vars(self)[table].items() if n not in dropped}
            )
        return fewer

    def replacing(self, modules: Mapping[str, nn.Module]) -> "Pipeline":
        """The same, with other modules for some stages that are no descriptors."""
        others = {n: one.module for n, one in self.stages.items() if n not in self.descriptors}
        settings = {name: stage.settings for name, stage in self.stages.items()}
        return Pipeline(self.descriptors, others | dict(modules), settings, self.device)

    def upstream(self, wanted: Iterable[str], stored: Iterable[str] = ()) -> set[str]:
        """`wanted` and all that feeds it, back as far as the pixels or one of `stored`."""
        stops, found, waiting = {PIXELS, *stored}, set(), list(wanted)
        while waiting:
            found.add(name := waiting.pop())
            if name not in stops:
                waiting.extend(self.stages[name].inputs)
        return found

    def sources(self, wanted: Iterable[str], stored: Collection[str] = ()) -> set[str]:
        """What must be supplied to compute `wanted`: some of `stored`, and perhaps the pixels."""
        return self.upstream(wanted, stored) & {PIXELS, *stored}

    @torch.inference_mode()
    def run(self, wanted: Iterable[str], supplied: Mapping[str, Output]) -> dict[str, Output]:
        """Computes `wanted` for one batch of photos, running each stage at most once."""
        count = len(next(iter(supplied.values())))
        values = {name: _moved(output, self.device) for name, output in supplied.items()}
        return {name: _moved(self._value(name, values, count), "cpu") for name in wanted}

    def _input(self, name: str, values: dict[str, Output], count: int) -> Output:
        """A stored output is on the device, whether it was read or has just been computed."""
        value = self._value(name, values, count)
        is_stored = name in self.stored_keys
        return _moved(value, self.device) if is_stored else value

    def _value(self, name: str, values: dict[str, Output], count: int) -> Output:
        if name not in values:
            stage = self.stages[name]
            output = stage.module(*(self._input(one, values, count) for one in stage.inputs))
            has_no_array = stage.stored and getattr(output, "dtype", None) == torch.bfloat16
            values[name] = output.float() if has_no_array else output
            self._check(name, values[name], count)
        return values[name]

    def _check(self, name: str, output: Output, count: int) -> None:
        if self.stages[name].stored:
            if not isinstance(output, Tensor | list | tuple):
                raise CbirError(f"{name} must give a tensor, not {type(output).__name__}")
            shape = tuple((output if isinstance(output, Tensor) else output[0]).shape[1:])
            if self._row_shapes.setdefault(name, shape) != shape:
                raise CbirError(
                    f"{name} gave rows of shape {self._row_shapes[name]} for some photos and "
                    f"{shape} for others"
                )
        if name not in self.descriptor_keys:
            return
        if not isinstance(output, Tensor) or output.ndim != 2 or len(output) != count:
            got = tuple(output.shape) if isinstance(output, Tensor) else type(output).__name__
            raise CbirError(f"the descriptor {name} must give a ({count}, D) tensor, not {got}")
        if output.is_floating_point() and not output.isfinite().all():
            raise CbirError(f"the descriptor {name} gave NaN or infinite values")


def _moved(output: Output, device: torch.device | str) -> Output:
    if isinstance(output, Tensor):
        return output.to(device)
    return [entry.to(device) for entry in output]
