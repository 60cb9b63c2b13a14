"""Options for Lightning's `Trainer`, resolved without its slow import."""

import os
from collections.abc import Mapping
from typing import Any

import torch

from cbir.errors import CbirError, require_count
from cbir.models.devices import usable_device

STRATEGIES = "ddp", "ddp_spawn"
CPU_PROCESSES = 2


def resolve_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options with "auto" resolved for the accelerator, the devices and the nodes.

    `strategy` is "auto" for one process, and else one of `STRATEGIES`.
    """
    accelerator, strategy = options.get("accelerator", "auto"), options.get("strategy", "auto")
    if strategy not in ("auto", *STRATEGIES):
        raise CbirError(f"strategy must be one of {', '.join(STRATEGIES)}, not {strategy!r}")
    if accelerator == "auto":
        accelerator = usable_device().type
    devices = options.get("devices", 1 if strategy == "auto" else "auto")
    if devices in ("auto", -1):
        on_cpu = 1 if strategy == "auto" else CPU_PROCESSES
        here = on_cpu if accelerator == "cpu" else torch.cuda.device_count()
        devices = int(os.environ.get("LOCAL_WORLD_SIZE", here))
    listed = isinstance(devices, list | tuple) and accelerator != "cpu"
    processes = len(devices) if listed else require_count("devices", devices)
    nodes = options.get("num_nodes", "auto")
    if nodes == "auto":
        together = strategy != "auto" or processes > 1
        nodes = int(os.environ.get("GROUP_WORLD_SIZE", 1)) if together else 1
    if processes * require_count("num_nodes", nodes) > 1 and strategy == "auto":
        strategy = "ddp"
    chosen = {"accelerator": accelerator, "strategy": strategy, "devices": devices}
    return {**options, **chosen, "num_nodes": nodes}


def on_one_device(options: Mapping[str, Any], device: torch.device) -> dict[str, Any]:
    devices = [torch.cuda.current_device()] if device.type == "cuda" else 1
    alone = {"accelerator": device.type, "strategy": "auto", "devices": devices, "num_nodes": 1}
    return {**options, **alone}
