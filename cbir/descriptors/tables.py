"""The numeric constants of the MPEG-7 reference software (XM)."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor


def standard_table(descriptor: str, name: str, dtype: torch.dtype) -> Tensor:
    return torch.tensor(_tables()[descriptor][name], dtype=dtype)


@cache
def _tables() -> dict[str, dict[str, Any]]:
    return json.loads(Path(__file__).with_name("tables.json").read_bytes())
