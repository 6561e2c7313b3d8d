"""Checks of numeric arguments, in the same words everywhere."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def whole_number(name: str, value: Any, least: int = 1, most: float = math.inf) -> int:
    """Return an argument that must be a whole number in a range."""
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        wanted = f"of {least:,} or more" if most == math.inf else f"from {least:,} to {most:,}"
        raise ValueError(f"{name} must be a whole number {wanted}, not {value!r}.")
    return int(value)


def number_between(name: str, value: Any, least: float, most: float) -> float:
    """Return an argument that must be a number in a closed range."""
    if not (isinstance(value, Real) and least <= float(value) <= most):
        raise ValueError(f"{name} must be a number from {least:g} to {most:g}, not {value!r}.")
    return float(value)


def positive_number(name: str, value: Any, most: float = math.inf) -> float:
    """Return an argument that must be a finite number above 0."""
    if not (isinstance(value, Real) and 0 < float(value) <= most and math.isfinite(value)):
        limit = "" if most == math.inf else f" and up to {most:g}"
        raise ValueError(f"{name} must be a number above 0{limit}, not {value!r}.")
    return float(value)


def checked_edges(edges: ArrayLike, name: str, most: int) -> tuple[float, ...]:
    """Return an argument that must be the edges of bins."""
    values = np.asarray(edges, float)
    if values.ndim != 1 or not 2 <= len(values) <= most + 1 or not (values[1:] > values[:-1]).all():
        raise ValueError(f"{name} must be 2 to {most + 1} rising edges, not {edges!r}.")
    return tuple(values.tolist())
