"""Protects paths and class names from Hydra's override grammar."""

import os
import re
from collections.abc import Sequence

from cbir.config import literal, presets

PATH_KEYS = ("data.root", "data.labels", "index", "out", "weights", "model.fill.root")


def _unquoted(text: str) -> str:
    quoted = (
        len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" and text[0] not in text[1:-1]
    )
    return text[1:-1] if quoted else text


def _classes_override(value: str, sweeping: bool) -> str:
    """The override for `classes=`: files of conf/classes, or else the names of classes."""
    swept = sweeping and _unquoted(value) == value
    choices = re.findall(r"\[[^\]]*\]|[^,]+", value) if swept else [value]
    choices = [*map(_unquoted, choices)]
    if set(choices) <= set(presets("classes")):
        return f"classes={','.join(choices)}"
    return f"classes.names={','.join(map(literal, choices))}"


def quote_overrides(arguments: Sequence[str]) -> list[str]:
    """The arguments with paths and class names quoted for Hydra.

    With -m, a path with commas is a sweep unless it exists as written.
    """
    sweeping = "-m" in arguments or "--multirun" in arguments
    quoted = []
    for argument in arguments:
        key, equals, value = argument.partition("=")
        name = key.lstrip("+")
        if equals and name == "classes":
            argument = _classes_override(value, sweeping)
        elif equals and name in PATH_KEYS and value != "null":
            if os.path.lexists(os.path.expanduser(value)):  # noqa: PTH111
                paths = [value]
            elif sweeping and name.startswith("data.") and _unquoted(value) == value:
                paths = [_unquoted(part) for part in value.split(",")]
            else:
                paths = [_unquoted(value)]
            argument = f"{key}={','.join(map(literal, paths))}"
        quoted.append(argument)
    return quoted
