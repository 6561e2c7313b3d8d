"""A table's metadata and column details, and Astropy's YAML form of them.

The YAML carries whatever a format's own header cannot.
"""

import contextlib
import copy
import functools
from collections import OrderedDict, defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import yaml
from astropy import units as u
from astropy.table import Column, MaskedColumn, Table
from astropy.table.meta import get_header_from_yaml, get_yaml_from_header

from .._new_columns import table_of
from . import Cells, check_size
from .fields import Field
from .request import parsing
from .text import from_json, to_bytes, to_strings

MIXINS = "__serialized_columns__"
YAML_KEY = "table_meta_yaml"
MASKED_COLUMN = "astropy.table.column.MaskedColumn"
_BASE_UNITS = {
    "m",
    "s",
    "kg",
    "A",
    "K",
    "mol",
    "cd",
    "rad",
    "mag",
    "pix",
    "ct",
    "ph",
    "adu",
    "beam",
}


@functools.lru_cache(maxsize=1024)
def parse_unit(text: str) -> Any:
    """Return the unit that a string means in any convention, or an unrecognised unit."""
    # Astropy warns of km/s/Mpc, though it is clear enough. `u.Unit` is not called, since it
    # changes the warning filters of every thread.
    top, *below = text.split("/")
    tidy = f"{top}/({' '.join(below)})" if len(below) > 1 and "(" not in text else text
    for convention, spelling in (
        (u.format.Generic, tidy),
        (u.format.FITS, tidy),
        (u.format.CDS, text),
    ):
        with contextlib.suppress(ValueError, ArithmeticError):
            return convention.parse(spelling)
    return u.UnrecognizedUnit(text)


def format_unit(unit: Any, convention: str) -> str:
    """Return a unit in a format's convention or, if that would change it, in Astropy's."""
    with contextlib.suppress(ValueError, TypeError):
        # Astropy warns as it words its error for a unit that the convention lacks.
        if not _BASE_UNITS.issuperset(map(str, getattr(unit.decompose(), "bases", [unit]))):
            return str(unit)
        if parse_unit(text := unit.to_string(convention, deprecations="silent")) == unit:
            return text
    return str(unit)


def to_yaml(
    fields: Iterable[Field], meta: dict[Any, Any], *, as_ecsv: bool = False, **more: Any
) -> list[str]:
    """Return the lines of YAML that describe columns and metadata."""
    columns, stored = [], {}
    for field in fields:
        column = field.column
        as_cells = as_ecsv and field.subtype
        empty = column.data if as_cells else np.empty((0, *field.shape), field.dtype)
        same_kind = (field.dtype.kind == "S") == (column.dtype.kind in "SU")
        format = column.format if isinstance(column.format, str) and same_kind else None
        details = {"unit": column.unit, "description": column.description, "meta": column.meta}
        columns.append(Column(np.asarray(empty), field.name, format=format, **details))
        renamed = {"name": column.name} if column.name != field.name else {}
        if original := field.original_type() | renamed:
            stored[field.name] = original
    more = {key: value for key, value in (more | {"stored": stored}).items() if value}
    try:
        lines = get_yaml_from_header({"cols": columns, "meta": OrderedDict(meta), **more})
    except yaml.YAMLError as error:
        raise ValueError(
            f"The metadata holds {error.args[-1]!r}, which cannot be saved. Replace it with text, "
            "numbers, quantities, times, coordinates, or lists and dicts of those."
        ) from None
    check_size("header", sum(max(len(line), 80) for line in lines))  # As long as a FITS card.
    return lines


class Metadata:
    """What a file says of its table and columns, with which its chunks become tables."""

    def __init__(self, lines: list[str] | None = None) -> None:
        self.columns: dict[str, dict[str, Any]] = defaultdict(dict)
        check_size("header", sum(map(len, lines or [])))
        with parsing():
            self.yaml: dict[str, Any] = dict(get_header_from_yaml(lines)) if lines else {}
            self.meta: dict[Any, Any] = dict(self.yaml.get("meta") or {})
            self.meta.pop("__table_indices__", None)
            self._mixins = {name: dict(how) for name, how in self.meta.pop(MIXINS, {}).items()}
            for entry in self.yaml.get("datatype", []):
                details = entry | self.yaml.get("stored", {}).get(entry["name"], {})
                np.dtype(details.get("dtype"))
                details |= {"datatype": str(entry["datatype"]), "meta": dict(entry.get("meta", {}))}
                self.columns[str(entry["name"])] = details

    def describe(self, name: str, *, unit: Any = None, ucd: Any = None, **details: Any) -> None:
        """Add what a format's own header says of a column. Its unit wins over the YAML's."""
        known = self.columns[name]
        self.columns[name] = known = {k: v for k, v in details.items() if v} | known
        if unit:
            known["unit"] = unit.decode() if isinstance(unit, bytes) else unit
        if ucd:
            known["meta"] = {"ucd": ucd, **known.get("meta", {})}

    def own_name(self, name: str) -> str:
        """Return the name that a stored column had in its table."""
        return str(self.columns[name].get("name", name))

    def table(self, chunk: dict[str, Cells]) -> Table:
        """Return stored columns as the table that they were."""
        chunk, mixins = dict(chunk), {}
        for name, how in self._mixins.items():
            if how.get("__class__") == MASKED_COLUMN and {name, f"{name}.mask"} <= chunk.keys():
                chunk[name] = chunk[name][0], chunk.pop(f"{name}.mask")[0].astype(bool)
            elif any(f"{self.own_name(part)}.".startswith(f"{name}.") for part in chunk):
                mixins[name] = how
        columns = [self._column(name, *cells) for name, cells in chunk.items()]
        meta = self.meta | ({MIXINS: mixins} if mixins else {})
        if len(named := {column.name: column for column in columns}) < len(columns):
            raise ValueError("two of its columns have the same name")
        if len({len(column) for column in columns}) > 1:
            raise ValueError("its columns differ in length")
        table = table_of(named, copy.deepcopy(meta))
        return _with_mixins(table) if mixins else table

    def _column(self, name: str, values: np.ndarray, mask: np.ndarray | None) -> Column:
        details = self.columns[name]
        is_text = values.dtype.kind in "SU" or isinstance(next(values.flat, None), str)
        if details.get("subtype") and is_text and values.ndim == 1:
            with parsing():
                values, mask = from_json(values, mask, details["subtype"])
        elif "dtype" in details:
            values = _as_type(values, mask, np.dtype(details["dtype"]))
        elif values.dtype.kind == "S":
            with contextlib.suppress(UnicodeDecodeError):  # Bytes that are not text stay bytes.
                values = to_strings(values)
        options = {
            "name": self.own_name(name),
            "unit": parse_unit(str(details["unit"])) if details.get("unit") else None,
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


def _with_mixins(table: Table) -> Table:
    """Join the stored parts of times, coordinates and quantities.

    Astropy offers that only as the last step of a reader, so its ECSV reader's last step is run
    on a table that is already made.
    """
    from astropy.io.ascii import TableOutputter
    from astropy.io.ascii.ecsv import EcsvOutputter

    class Made(TableOutputter):
        def __call__(self, *_: Any) -> Table:
            return table

    with parsing():
        return type("Joiner", (EcsvOutputter, Made), {})()([], {})


def _as_type(values: np.ndarray, mask: np.ndarray | None, dtype: np.dtype) -> np.ndarray:
    if values.dtype.kind == "U" and dtype.kind == "S":
        return to_bytes(values)
    if values.dtype.kind == "O" and dtype.kind in "SU":  # Text too uneven to pad.
        return values
    if values.dtype.kind == "S" and dtype.kind == "O":
        return np.frompyfunc(bytes.decode, 1, 1)(values)
    if values.dtype.kind == "S" and dtype.kind != "S":
        values = to_strings(values)
    if values.dtype.kind == "U" and dtype.kind not in "UO" and mask is not None:
        values = np.where(mask, "NaT" if dtype.kind == "M" else "0", values)
    if values.dtype.kind == "U" and dtype.kind == "m":
        values = values.astype("i8")
    return values.astype(dtype, copy=False)
