"""What a program brings to an index. None of it is stored, so an index names no code to run."""

import copy
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import numpy as np
import torch
import xxhash
from torch import nn

from cbir.errors import CbirError
from cbir.models.devices import usable_device
from cbir.sources.paths import PathName, user_path
from cbir.store.search_setup import GIVEN

_EVERY_MODULES = vars(nn.Module()).keys()  # attributes


@dataclass(frozen=True)
class Toolkit:
    device: torch.device = field(default_factory=usable_device)
    config_dir: str | None = None  # with descriptors/ and method/, as for Hydra's --config-dir
    modules: Mapping[str, nn.Module] = field(default_factory=dict)  # descriptors, by name

    @classmethod
    def of(
        cls,
        device: str | torch.device = "auto",
        config_dir: PathName | None = None,
        modules: Mapping[str, nn.Module] | None = None,
    ) -> "Toolkit":
        if config_dir is not None and not user_path(config_dir).is_dir():
            raise CbirError(f"the configuration folder {config_dir} does not exist")
        folder = None if config_dir is None else str(user_path(config_dir))
        return cls(usable_device(device), folder, modules or {})


def presets_and_modules(descriptors: Any) -> tuple[Any, dict[str, nn.Module]]:
    """From a name, a module, a list of those, or modules by name. The modules are copied."""
    if descriptors is None or isinstance(descriptors, str):
        return descriptors, {}
    if isinstance(descriptors, Mapping):
        pairs = list(descriptors.items())
    else:
        each = descriptors if isinstance(descriptors, Sequence) else [descriptors]
        pairs = [(_name_of(one), one) for one in each]
    presets, modules = [], {}
    for name, one in pairs:
        if isinstance(one, nn.Module) and re.fullmatch(r"\w+", str(name)) and name not in modules:
            if any(map(nn.parameter.is_lazy, one.parameters())):
                raise CbirError(f"{name} has no weights yet; call it once first")
            modules[name] = copy.deepcopy(one)
        elif not isinstance(one, str):
            raise CbirError(
                f"a descriptor is a name, or a torch module with a name of its own, not {one!r:.60}"
            )
        presets.append(one if isinstance(one, str) else GIVEN + name)
    return presets, modules


def _name_of(module: object) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", type(module).__name__).lower()


def fingerprint_of(module: nn.Module) -> list[Any]:
    """What tells apart two modules with the same weights, also if a notebook defined them."""
    parts: list[Any] = []
    for one in module.modules():
        own = {name: value for name, value in vars(one).items() if name not in _EVERY_MODULES}
        parts += [type(one).__name__, _plain(own)]
        code = getattr(type(one).forward, "__code__", None)
        if code and not type(one).__module__.startswith(("torch.", "torchvision.", "cbir.")):
            parts += [code.co_code.hex(), code.co_names, _plain(code.co_consts)]
    return parts


def _plain(value: object) -> Any:
    """The data in a value, and None for all else."""
    if isinstance(value, torch.Tensor):
        value = value.detach().to_dense().flatten().contiguous().view(torch.uint8).cpu().numpy()
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        return xxhash.xxh3_64_hexdigest(value.tobytes())
    if isinstance(value, Mapping):
        return {str(key): _plain(one) for key, one in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_plain, value)]
    if isinstance(value, Enum):
        return value.name
    return value if isinstance(value, int | float | str) else None
