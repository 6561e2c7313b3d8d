"""Frozen dataclasses as short JSON, which has to fit in a FITS header."""

from dataclasses import fields, is_dataclass
from typing import Any

from .surveys._types import Codes

_CLASSES: dict[str, type] = {"Codes": Codes}


class Record:
    """A dataclass that results store by its name and the order of its fields: keep both."""

    def __init_subclass__(cls) -> None:
        _CLASSES[cls.__name__] = cls


def encode(value: Any) -> Any:
    """Return records, in any tuples, as JSON. Their last fields are left out if at the defaults."""
    if isinstance(value, tuple):
        return [encode(item) for item in value]
    if not is_dataclass(value):
        return value
    kept = list(fields(value))
    while kept and getattr(value, kept[-1].name) == kept[-1].default:
        kept.pop()
    return {type(value).__name__: [encode(getattr(value, field.name)) for field in kept]}


def decode(stored: Any) -> Any:
    """Undo `encode`."""
    if isinstance(stored, list):
        return tuple(decode(item) for item in stored)
    if not isinstance(stored, dict):
        return stored
    ((name, values),) = stored.items()
    return _CLASSES[name](*decode(values))
