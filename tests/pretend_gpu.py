"""A second device for code whose shapes depend on its values, which `meta` tensors cannot run."""

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

CPU, PRETEND = torch.device("cpu"), torch.device("meta")
MAY_MIX = {"copy_", "_has_compatible_shallow_copy_type"}
INDEXING = {"__getitem__", "__setitem__"}


def is_away(tensor):
    return getattr(tensor, "on_pretend_gpu", False)


class PretendGPU(TorchFunctionMode):
    """Tensors sent to `PRETEND` keep their values on the CPU, and are held to CUDA's rules."""

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, func.__name__
        if name in ("_parse_to", "device"):
            return func(*args, **kwargs)
        if func == Tensor.device.__get__:
            return PRETEND if is_away(args[0]) else CPU
        if func == Tensor.is_cpu.__get__:
            return not is_away(args[0])
        if func == Tensor.data.__set__:
            args[0].on_pretend_gpu = is_away(args[1])
            return func(*args)
        leaves = tree_leaves((args, kwargs))
        tensors = [leaf for leaf in leaves if isinstance(leaf, Tensor)]
        away = any(map(is_away, tensors))
        if away and name in ("numpy", "__array__") and not kwargs.get("force"):
            raise AssertionError("a tensor on the GPU has no NumPy view")
        if name in INDEXING and is_away(args[0]):  # CUDA takes indices from the CPU
            tensors = [leaf for leaf in args[2:] if isinstance(leaf, Tensor)]
        if away and name not in MAY_MIX and any(t.ndim and not is_away(t) for t in tensors):
            raise AssertionError(f"{name} mixes devices")

        asked = [leaf for leaf in leaves if isinstance(leaf, torch.device)]
        if name == "cpu" or (name == "to" and any(a == "cpu" for a in args if isinstance(a, str))):
            asked = [CPU]
        args, kwargs = tree_map(_as_cpu, (args, kwargs)) if PRETEND in asked else (args, kwargs)
        result = func(*args, **kwargs)
        if name in ("to", "cpu") and asked and (asked[0] == PRETEND) != away:
            result = result.clone()
        if (asked[0] == PRETEND if asked else away) and name != "copy_":
            for leaf in tree_leaves(result):
                if isinstance(leaf, Tensor):
                    leaf.on_pretend_gpu = True
        return result


def _as_cpu(leaf):
    return CPU if isinstance(leaf, torch.device) else leaf
