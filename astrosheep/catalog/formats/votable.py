"""VOTables: any form is read, and BINARY2 with rows of fixed size is written."""

import binascii
import io
import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree import ElementTree
from xml.parsers import expat

import numpy as np
from astropy.io import votable
from astropy.table import Table
from astropy.utils.exceptions import AstropyUserWarning

from . import CHUNK_BYTES, Cells, Wanted, open_file
from .fields import Abilities, Field, type_code
from .notes import Notes, spell_unit, write_notes
from .records import interleave, pack, with_gaps
from .votable_binary import BinaryRows, can_decode
from .votable_cells import read_tabledata
from .votable_pieces import Outline

_DATATYPES = {"b1": "boolean", "u1": "unsignedByte", "i2": "short", "i4": "int", "i8": "long"}
_DATATYPES |= {"f4": "float", "f8": "double", "c8": "floatComplex", "c16": "doubleComplex"}
ABILITIES = Abilities(" ".join(_DATATYPES), array_kinds="biufc", reserves_null=True)

_NOTES = "table_meta_yaml"
_NAMESPACE = "http://www.ivoa.net/xml/VOTable/v1.3"
_TEXT_ARRAY = rb'(<PARAM(?=[^>]*datatype="(?:char|unicodeChar)")[^>]*?arraysize=)"\d+x[^"]*"'
_OPEN, _CLOSE = b'<DATA><BINARY2><STREAM encoding="base64">\n', b"</STREAM></BINARY2></DATA>"


def read(path: Path, wanted: Wanted, whole: bool) -> Iterator[Table]:
    """Yield the first table of a file, and warn if it has others."""
    with open_file(path) as file:
        stream = io.BytesIO(file.read()) if whole else file
        outline = Outline.of(stream)
        parsed: Any = outline and _astropy_parse(outline.document())
        if outline and (outline.form == b"TABLEDATA" or can_decode(parsed.get_first_table())):
            chunks = _chunks(outline, stream, parsed.get_first_table(), whole)
        else:
            stream.seek(0)
            parsed, chunks = _astropy_parse(stream.read()), None
        element = _first_table(parsed, path)
        table = element.to_table(use_names_over_ids=True)
        notes = _notes(element, table)
        for cells in chunks or [list(map(_cells, table.itercols()))]:
            chunk = zip(table.colnames, cells, strict=True)
            yield notes.table({name: column for name, column in chunk if wanted(name)})


def _chunks(outline: Outline, stream: BinaryIO, element: Any, whole: bool) -> Iterator[list[Cells]]:
    size = None if whole else CHUNK_BYTES // 2
    if outline.form != b"TABLEDATA":
        rows = BinaryRows(element, has_flags=outline.form == b"BINARY2")
        yield from rows.read(outline.binary(stream, size))
        return
    for text in outline.text(stream, size):
        try:
            cells = read_tabledata(text, element)
        except ValueError:  # Arrays, comments and the like.
            table = _astropy_parse(outline.document(text)).get_first_table().to_table()
            cells = list(map(_cells, table.itercols()))
        yield cells


def _first_table(parsed: Any, path: Path) -> Any:
    tables = list(parsed.iter_tables())
    if not tables:
        said = [info.content or info.value for info in parsed.iter_info()]
        raise ValueError(f"it holds no table. {' '.join(said)[:300]}".strip(". "))
    if len(tables) > 1:
        message = f"{path} has {len(tables)} tables, and only the first was read."
        warnings.warn(message, AstropyUserWarning, stacklevel=2)
    return tables[0]


def _notes(element: Any, table: Table) -> Notes:
    lines = next((info.value for info in element.infos if info.name == _NOTES), "").splitlines()
    notes = Notes(lines)
    if not lines:
        notes.meta = dict(table.meta) | {p.name: _plain(p.value) for p in element.params}
    for column in table.itercols():
        if column.name not in notes.columns:
            meta = {key: value for key, value in column.meta.items() if not key.startswith("_")}
            details = {"description": column.description, "format": column.format, "meta": meta}
            notes.describe(column.name, unit=str(column.unit or ""), **details)
    return notes


def _refuse_links(tag: str, attributes: dict[str, str]) -> None:
    if tag.endswith("STREAM") and any(name.endswith("href") for name in attributes):
        raise ValueError("its rows are at another address, which is not followed. Download them")


def _astropy_parse(document: bytes) -> Any:
    scanner = expat.ParserCreate()
    scanner.StartElementHandler = _refuse_links
    scanner.Parse(document := document.lstrip(), True)
    # TOPCAT saves a FITS header's comments as an array of strings, which Astropy refuses.
    document = re.sub(_TEXT_ARRAY, rb'\1"*"', document)
    with warnings.catch_warnings(action="ignore"):
        return votable.parse(io.BytesIO(document), verify="ignore")


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _cells(column: Any) -> Cells:
    values, mask = np.asarray(column), np.ma.getmaskarray(column)
    if "_votable_string_dtype" in column.meta:
        return with_gaps(np.where(mask, "", values).astype("U"))
    return values, mask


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
