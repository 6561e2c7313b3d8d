"""What a VOTable says before its rows: its name, parameters, fields and coordinate system."""

import re
from typing import Any
from xml.etree import ElementTree
from xml.sax.saxutils import quoteattr

import numpy as np
from astropy import units as u
from astropy.table import Table

from ..._keys import meaning_of
from .._columns import find_meta
from .._positions import angle_unit, position_names
from .fields import Field, type_code
from .metadata import MIXINS, format_unit

DATATYPES = {"u1": "unsignedByte", "i2": "short", "i4": "int", "i8": "long"}
DATATYPES |= {"f4": "float", "f8": "double", "c8": "floatComplex", "c16": "doubleComplex"}
_NAMESPACE = "http://www.ivoa.net/xml/VOTable/v1.3"
_SYSTEMS = {"icrs": "ICRS", "fk5": "eq_FK5", "fk4": "eq_FK4"}
_SYSTEM_ID = "positions_frame"


def opening(fields: list[Field], meta: dict[Any, Any], name: str) -> str:
    """Return the XML up to a table's rows. Simple metadata become PARAMs, which TOPCAT shows."""
    table = Table([field.column for field in fields], meta=meta, copy=False)
    elements = {field.name: _field(field) for field in fields}
    system = _mark_positions(table, elements)
    children = [param for key in meta if (param := _param(key, meta[key])) is not None]
    if isinstance(description := find_meta(table, "description"), str):
        children.insert(0, ElementTree.Element("DESCRIPTION"))
        children[0].text = description
    names = find_meta(table, "name"), find_meta(table, "EXTNAME"), name, "catalogue"
    name = next(one for one in names if isinstance(one, str) and one.strip())
    lines = [
        '<?xml version="1.0" encoding="utf-8"?>',
        f'<VOTABLE version="1.4" xmlns="{_NAMESPACE}">',
        '<RESOURCE type="results">',
        *([] if system is None else [as_xml(system)]),
        f"<TABLE name={quoteattr(_allowed(name))}>",
        *map(as_xml, [*children, *elements.values()]),
    ]
    return "\n".join([*lines, ""])


def _mark_positions(
    table: Table, elements: dict[str, ElementTree.Element]
) -> ElementTree.Element | None:
    """Mark the columns that a cross-match would use, and return their COOSYS if it is known."""
    try:
        names = position_names(table)
        units = [angle_unit(name, table[name].unit) for name in names]
    except ValueError:  # A table needs no positions, nor sound ones, to be saved.
        return None
    if any(table[name].ndim > 1 for name in names):
        return None
    system = _system(table, names[0])
    has_main = any(
        re.fullmatch(r"pos\.eq.*meta\.main", e.get("ucd", "")) for e in elements.values()
    )
    for name, axis, unit in zip(names, ("ra", "dec"), units, strict=True):
        details = elements[name].attrib
        details.setdefault("ucd", f"pos.eq.{axis}" + ("" if has_main else ";meta.main"))
        if table[name].dtype.kind in "iuf":
            details.setdefault("unit", format_unit(unit or u.deg, "vounit"))
        if system is not None:
            details["ref"] = _SYSTEM_ID
    return system


def _system(table: Table, ra: str) -> ElementTree.Element | None:
    """Return the frame that a SkyCoord or a FITS header states, and otherwise ICRS."""
    if coordinate := table.meta.get(MIXINS, {}).get(ra.rpartition(".")[0]):
        frame, equinox = coordinate.get("frame"), _stored_year(coordinate.get("equinox"))
    else:
        frame, equinox = find_meta(table, "RADESYS") or "icrs", find_meta(table, "EQUINOX")
    if (system := _SYSTEMS.get(str(frame).strip().lower())) is None:
        return None
    element = ElementTree.Element("COOSYS", ID=_SYSTEM_ID, system=system)
    if system != "ICRS" and isinstance(equinox, int | float):
        element.set("equinox", f"{'B' if system == 'eq_FK4' else 'J'}{equinox:.1f}")
    return element


def _stored_year(time: Any) -> float | None:
    return None if time is None else float(time.jyear)


def _allowed(text: str) -> str:
    return re.sub("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]", " ", text)


def plain(value: Any) -> Any:
    """Return a NumPy value as Python's own."""
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def as_xml(element: ElementTree.Element) -> str:
    """Return an element as text, without the characters that XML forbids."""
    return _allowed(ElementTree.tostring(element, "unicode"))


def _param(key: Any, value: Any) -> ElementTree.Element | None:
    value = plain(value)
    if isinstance(value, str):
        kind = {"datatype": "char" if value.isascii() else "unicodeChar", "arraysize": "*"}
    elif isinstance(value, bool):
        kind = {"datatype": "boolean"}
    elif isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**63):
        kind = {"datatype": DATATYPES[type_code(np.array(value).dtype)]}
    else:
        return None
    element = ElementTree.Element("PARAM", kind, name=str(key), value=str(value))
    if meaning := meaning_of(key):
        ElementTree.SubElement(element, "DESCRIPTION").text = meaning
    return element


def _field(field: Field) -> ElementTree.Element:
    column = field.column
    element = ElementTree.Element("FIELD", name=field.name)
    if field.dtype.kind == "S":
        element.set("datatype", "char" if field.ascii else "unicodeChar")
        element.set("arraysize", str(field.dtype.itemsize))
    else:
        element.set("datatype", DATATYPES[type_code(field.dtype)])
        if field.shape:
            element.set("arraysize", "x".join(map(str, field.shape[::-1])))
    if column.unit is not None:
        element.set("unit", format_unit(column.unit, "vounit"))
    for key in ("ucd", "utype", "xtype"):
        if column.meta.get(key):
            element.set(key, str(column.meta[key]))
    if column.description:
        ElementTree.SubElement(element, "DESCRIPTION").text = str(column.description)
    if field.null is not None:
        ElementTree.SubElement(element, "VALUES", null=str(field.null))
    return element
