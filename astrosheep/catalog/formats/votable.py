"""VOTables: any form is read, and BINARY2 with rows of fixed size is written."""

import binascii
import io
import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree import ElementTree

import numpy as np
from astropy.io import votable
from astropy.table import Table
from astropy.utils.exceptions import AstropyUserWarning

from . import Cells, Wanted, open_file
from .fields import Abilities, Field, type_code
from .notes import Notes, spell_unit, write_notes
from .records import interleave, pack, separate, with_gaps

_DATATYPES = {"b1": "boolean", "u1": "unsignedByte", "i2": "short", "i4": "int", "i8": "long"}
_DATATYPES |= {"f4": "float", "f8": "double", "c8": "floatComplex", "c16": "doubleComplex"}
ABILITIES = Abilities(" ".join(_DATATYPES), array_kinds="biufc", reserves_null=True)

_NOTES = "table_meta_yaml"
_NAMESPACE = "http://www.ivoa.net/xml/VOTable/v1.3"
_TEXT_ARRAY = rb'(<PARAM(?=[^>]*datatype="(?:char|unicodeChar)")[^>]*?arraysize=)"\d+x[^"]*"'
_OPEN, _CLOSE = b'<DATA><BINARY2><STREAM encoding="base64">\n', b"</STREAM></BINARY2></DATA>"


def read(path: Path, wanted: Wanted, whole: bool) -> Iterator[Table]:
    """Yield the first table of a file, whole, and warn if it has others."""
    with open_file(path) as stream:
        document = stream.read()
    if re.search(rb"<(\w+:)?STREAM\s[^>]*href\s*=", document):
        raise ValueError("its rows are at another address, which is not followed. Download them")
    head, _, rest = document.partition(_OPEN)
    data, _, tail = rest.partition(_CLOSE)
    ours = _NOTES.encode() in tail and not re.search(rb'<FIELD[^>]*\*"', head)
    # TOPCAT saves a FITS header's comments as an array of strings, which Astropy refuses.
    document = re.sub(_TEXT_ARRAY, rb'\1"*"', head + tail if ours else document)
    with warnings.catch_warnings(action="ignore"):
        parsed = votable.parse(io.BytesIO(document), verify="ignore")
    tables = list(parsed.iter_tables())
    if not tables:
        said = [info.content or info.value for info in parsed.iter_info()]
        raise ValueError(f"it holds no table. {' '.join(said)[:300]}".strip(". "))
    if len(tables) > 1:
        message = f"{path} has {len(tables)} tables, and only the first was read."
        warnings.warn(message, AstropyUserWarning, stacklevel=2)
    element = tables[0]
    table = element.to_table(use_names_over_ids=True)
    lines = next((info.value.splitlines() for info in element.infos if info.name == _NOTES), [])
    notes = Notes(lines)
    if not lines:
        notes.meta = dict(table.meta) | {p.name: _plain(p.value) for p in element.params}
        for column in table.itercols():
            meta = {key: value for key, value in column.meta.items() if not key.startswith("_")}
            details = {"description": column.description, "format": column.format, "meta": meta}
            notes.describe(column.name, unit=column.unit and str(column.unit), **details)
    cells = _unpack(data, element) if ours else map(_cells, table.itercols())
    chunk = dict(zip(table.colnames, cells, strict=True))
    yield notes.table({name: chunk[name] for name in chunk if wanted(name)})


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _cells(column: Any) -> Cells:
    values, mask = np.asarray(column), np.ma.getmaskarray(column)
    if "_votable_string_dtype" in column.meta:
        values = np.where(mask, "", values).astype("U")
        return with_gaps(values)
    return values, mask


def _unpack(data: bytes, element: Any) -> Iterator[Cells]:
    """Decode the rows that `write` made, which Astropy would do a cell at a time."""
    types: list[Any] = [("u1", ((len(element.fields) + 7) // 8,))]
    for field, name in zip(element.fields, element.array.dtype.names, strict=True):
        dtype = element.array.dtype[name]
        if field.datatype in ("char", "unicodeChar"):
            types.append(f"S{int(field.arraysize) * (1 if field.datatype == 'char' else 2)}")
        else:
            types.append(("u1", dtype.shape) if dtype.base.kind == "b" else dtype.newbyteorder(">"))
    record = np.dtype([("", dtype) for dtype in types])
    data = binascii.a2b_base64(data)
    if len(data) % record.itemsize:
        raise EOFError("it ends within a row")
    _, *columns = separate(io.BytesIO(data), record, len(data) // record.itemsize).values()
    for field, values in zip(element.fields, columns, strict=True):
        if field.datatype == "boolean":
            yield values == ord("T"), values == ord("?")
        elif field.datatype == "unicodeChar":
            words = values.view(f"V{values.itemsize}").tolist()
            yield with_gaps(
                np.array([word.decode("utf-16-be").rstrip("\0") for word in words], "U")
            )
        else:
            yield with_gaps(values, field.values.null)


def write(
    fields: list[Field], meta: dict[Any, Any], chunks: Iterable[list[Cells]], stream: BinaryIO
) -> None:
    """Write a VOTable. Simple metadata become PARAMs, which TOPCAT shows."""
    lines = [
        f'<?xml version="1.0" encoding="utf-8"?>\n<VOTABLE version="1.4" xmlns="{_NAMESPACE}">'
    ]
    lines += ['<RESOURCE type="results"><TABLE>']
    lines += [
        _xml(param) for key, value in meta.items() if (param := _param(key, value)) is not None
    ]
    lines += [_xml(_field(field)) for field in fields]
    notes = ElementTree.Element("INFO", name=_NOTES, value="\n".join(write_notes(fields, meta)))
    stream.write("\n".join([*lines, ""]).encode() + _OPEN)
    flags = np.dtype(("u1", ((len(fields) + 7) // 8,)))
    record = np.dtype([("", flags)] + [("", _stored_type(field), field.shape) for field in fields])
    left = b""
    for chunk in chunks:
        nulls = np.zeros((len(chunk[0][0]), *flags.shape), "u1")
        for index, (field, (values, mask)) in enumerate(zip(fields, chunk, strict=True)):
            if mask is not None and mask.ndim == 1:
                nulls[:, index // 8] |= mask * np.uint8(128 >> index % 8)
            if not field.ascii:
                chunk[index] = np.strings.encode(np.strings.decode(values), "utf-16-be"), mask
        for block in interleave([((nulls, None), 0), *pack(fields, chunk, b"FT?")], record):
            data = left + block.tobytes()
            end = len(data) - len(data) % 3  # Base 64 runs on only after whole triples.
            stream.write(binascii.b2a_base64(data[:end]))
            left = data[end:]
    stream.write(binascii.b2a_base64(left) + _CLOSE)
    stream.write(f"\n{_xml(notes)}\n</TABLE></RESOURCE></VOTABLE>\n".encode())


def _stored_type(field: Field) -> np.dtype:
    if field.dtype.kind == "S":
        return np.dtype(f"S{field.dtype.itemsize * (1 if field.ascii else 2)}")
    return np.dtype("u1") if field.dtype.kind == "b" else field.dtype.newbyteorder(">")


def _xml(element: ElementTree.Element) -> str:
    return re.sub("[\0-\x08\x0b\x0c\x0e-\x1f]", " ", ElementTree.tostring(element, "unicode"))


def _param(key: Any, value: Any) -> ElementTree.Element | None:
    value = _plain(value)
    if isinstance(value, str):
        kind = {"datatype": "char" if value.isascii() else "unicodeChar", "arraysize": "*"}
    elif isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**63):
        kind = {"datatype": _DATATYPES[type_code(np.array(value).dtype)]}
    else:
        return None
    return ElementTree.Element("PARAM", kind, name=str(key), value=str(value))


def _field(field: Field) -> ElementTree.Element:
    column = field.column
    element = ElementTree.Element("FIELD", name=field.name)
    if field.dtype.kind == "S":
        element.set("datatype", "char" if field.ascii else "unicodeChar")
        element.set("arraysize", str(field.dtype.itemsize))
    else:
        element.set("datatype", _DATATYPES[type_code(field.dtype)])
        if field.shape:
            element.set("arraysize", "x".join(map(str, field.shape[::-1])))
    if column.unit is not None:
        element.set("unit", spell_unit(column.unit, "vounit"))
    for key in ("ucd", "utype", "xtype"):
        if column.meta.get(key):
            element.set(key, str(column.meta[key]))
    if column.description:
        ElementTree.SubElement(element, "DESCRIPTION").text = str(column.description)
    if field.null is not None:
        ElementTree.SubElement(element, "VALUES", null=str(field.null))
    return element
