"""The device to work on, and what it and its libraries can really do."""

from functools import cache

import torch

from cbir.errors import CbirError
from cbir.progress import say


def usable_device(name: str | torch.device = "auto") -> torch.device:
    """ "auto" is the GPU if one works, and else the CPU."""
    kind = str(name).partition(":")[0]
    if kind not in ("auto", "cpu", "cuda") or (kind == "auto" and name != kind):
        raise CbirError(f"the device must be auto, cpu or cuda, not {name!r:.40}")
    if kind == "cuda" and (problem := _problem_with(str(name))):
        raise CbirError(f"a CUDA GPU was asked for, but {problem}")
    return torch.device(_best() if kind == "auto" else "cpu" if kind == "cpu" else name)


@cache
def _best() -> str:
    if (problem := _problem_with("cuda")) and torch.cuda.is_available():
        say(f"Going on with the CPU, since {problem}")
    return "cpu" if problem else "cuda"


def _problem_with(name: str) -> str | None:
    """Torch also lists a card that it has no kernels for, and one that is full."""
    if not torch.cuda.is_available():
        return "torch finds none"
    try:
        ones = torch.ones(2, 2, device=name)
        (ones @ ones).sum().item()
    except (RuntimeError, AssertionError) as error:
        return f"torch cannot use the GPU: {str(error).strip().splitlines()[0]}"
    return None


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it, which is two to three times as fast."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(False) else torch.float32
    # The CPU's flags say whether it would be fast, and oneDNN whether it may use them.
    is_fast = torch.cpu._is_avx512_bf16_supported() and torch.backends.mkldnn.is_available()
    is_allowed = is_fast and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return torch.bfloat16 if is_allowed else torch.float32


@cache
def multiplies_bytes_exactly() -> bool:
    """On the CPU. Held to older instructions, oneDNN lets pairs of large products overflow."""
    if not torch.cpu._is_vnni_supported():
        return False
    extremes = torch.tensor([[127], [-128]], dtype=torch.int8, device="cpu").repeat(32, 256)
    probes = extremes[:1], extremes  # a single row takes another path
    return all(
        torch._int_mm(one, extremes.T.contiguous()).equal(one.int() @ extremes.T.int())
        for one in probes
    )


@cache
def keep_freed_memory() -> None:
    """Freeing one large block teaches glibc to keep the memory of large temporaries.

    Otherwise it gives their pages back, and faults them in again for every batch.
    """
    torch.empty(30 << 20, dtype=torch.uint8, device="cpu")
