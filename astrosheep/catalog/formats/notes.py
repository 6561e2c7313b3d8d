"""Astropy's YAML description of a table, which carries what a format's own header cannot."""

import contextlib
import copy
import functools
import warnings
from collections import OrderedDict, defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import yaml
from astropy import units as u
from astropy.table import Column, MaskedColumn, Table, serialize
from astropy.table.meta import get_header_from_yaml, get_yaml_from_header

from . import Cells
from .fields import Field
from .text import from_json, to_bytes, to_strings

MIXINS = "__serialized_columns__"


@functools.lru_cache(maxsize=1024)
def parse_unit(text: str) -> Any:
    """Return the unit that a catalogue spells in any convention, or an unrecognised unit."""
    with warnings.catch_warnings(action="ignore"):
        for convention in ("generic", "fits", "cds"):
            with contextlib.suppress(ValueError):
                return u.Unit(text, format=convention)
    return u.UnrecognizedUnit(text)


def spell_unit(unit: Any, convention: str) -> str:
    """Return a unit in a format's convention or, if that would change it, in Astropy's."""
    with warnings.catch_warnings(action="ignore"), contextlib.suppress(ValueError, TypeError):
        if parse_unit(text := unit.to_string(convention)) == unit:
            return text
    return str(unit)


def write_notes(
    fields: Iterable[Field], meta: dict[Any, Any], *, as_ecsv: bool = False, **more: Any
) -> list[str]:
    """Return the lines of YAML that describe columns and metadata."""
    columns, stored = [], {}
    for field in fields:
        column = field.column
        as_cells = as_ecsv and field.subtype
        empty = column.data if as_cells else np.empty((0, *field.shape), field.dtype)
        same_kind = (field.dtype.kind == "S") == (field.source.kind in "SU")
        format = column.format if isinstance(column.format, str) and same_kind else None
        details = {"unit": column.unit, "description": column.description, "meta": column.meta}
        columns.append(Column(np.asarray(empty), field.name, format=format, **details))
        renamed = {"name": column.name} if column.name != field.name else {}
        if note := field.note() | renamed:
            stored[field.name] = note
    more = {key: value for key, value in (more | {"stored": stored}).items() if value}
    try:
        return get_yaml_from_header({"cols": columns, "meta": OrderedDict(meta), **more})
    except yaml.YAMLError as error:
        raise ValueError(
            f"The metadata holds {error.args[-1]!r}, which no file can. Replace it with text, "
            "numbers, quantities, times, coordinates, or lists and dicts of those."
        ) from None


class Notes:
    """What a file says of its columns and metadata, from which its chunks become tables."""

    def __init__(self, lines: Iterable[str] = (), *, text_kind: str = "U") -> None:
        self.header: dict[str, Any] = get_header_from_yaml(lines) if lines else {}
        self.meta: dict[Any, Any] = dict(self.header.get("meta") or {})
        self.meta.pop("__table_indices__", None)
        self.text_kind = text_kind
        self.columns: dict[str, dict[str, Any]] = defaultdict(dict)
        for entry in self.header.get("datatype", []):
            self.columns[entry["name"]] = entry | self.header.get("stored", {}).get(
                entry["name"], {}
            )

    def describe(self, name: str, *, unit: Any = None, ucd: Any = None, **details: Any) -> None:
        """Add what a format's own header says of a column. Its unit wins over the YAML's."""
        known = self.columns[name]
        self.columns[name] = known = {k: v for k, v in details.items() if v} | known
        if unit:
            known["unit"] = unit
        if ucd:
            known["meta"] = {"ucd": ucd, **known.get("meta", {})}

    def own_name(self, name: str) -> str:
        """Return the name that a stored column had in its table."""
        return self.columns[name].get("name", name)

    def table(self, chunk: dict[str, Cells]) -> Table:
        """Return stored columns as the table that they were."""
        columns = [self._column(name, *cells) for name, cells in chunk.items()]
        table = Table(columns, meta=copy.deepcopy(self.meta), copy=False)
        mixins = {
            name: parts
            for name, parts in table.meta.pop(MIXINS, {}).items()
            if any(f"{part}.".startswith(f"{name}.") for part in table.colnames)
        }
        if not mixins:
            return table
        table.meta[MIXINS] = mixins
        # Each of Astropy's readers ends with this call, which has no public name.
        return serialize._construct_mixins_from_columns(table)

    def _column(self, name: str, values: np.ndarray, mask: np.ndarray | None) -> Column:
        details = self.columns[name]
        if details.get("subtype") and values.dtype.kind in "SU" and values.ndim == 1:
            values, mask = from_json(values, mask, details["subtype"])
        else:
            default = self.text_kind if values.dtype.kind in "SU" else values.dtype
            values = _as_type(values, mask, np.dtype(details.get("dtype", default)))
        unit = details.get("unit")
        options = {
            "name": self.own_name(name),
            "unit": parse_unit(unit) if unit and isinstance(unit, str) else unit or None,
            "description": details.get("description"),
            "meta": copy.deepcopy(details.get("meta")),
            "copy": False,
        }
        if mask is None or not mask.any():
            column = Column(values, **options)
        else:
            # Other software fills masks with this value, and NaN or blank is what it expects.
            fill = {"f": np.nan, "S": b"", "U": ""}.get(values.dtype.kind)
            column = MaskedColumn(values, mask=mask, fill_value=fill, **options)
        if details.get("format"):
            with contextlib.suppress(ValueError):  # One that does not suit the values.
                column.format = details["format"]
        return column


def _as_type(values: np.ndarray, mask: np.ndarray | None, dtype: np.dtype) -> np.ndarray:
    if values.dtype.kind == "U" and dtype.kind == "S":
        return to_bytes(values)
    if values.dtype.kind == "S" and dtype.kind != "S":
        values = to_strings(values)
    if values.dtype.kind == "U" and dtype.kind not in "UO" and mask is not None:
        values = np.where(mask, "NaT" if dtype.kind == "M" else "0", values)
    if values.dtype.kind == "U" and dtype.kind == "m":
        values = values.astype("i8")
    return values.astype(dtype, copy=False)
