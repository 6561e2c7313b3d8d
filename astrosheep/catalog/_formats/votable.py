"""VOTables: TABLEDATA, BINARY and BINARY2 are read, and BINARY2 is written."""

import binascii
import io
import math
import re
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO
from xml.etree import ElementTree

import numpy as np
from astropy.io import votable
from astropy.table import Table

from . import Cells, check_decoded, check_size
from .fields import Capabilities, Field
from .metadata import YAML_KEY, Metadata, to_yaml
from .promotion import concatenate
from .records import interleave, pack
from .request import Request, parsing
from .votable_binary import BinaryRows
from .votable_cells import CHARACTER_BYTES, from_words
from .votable_header import DATATYPES, as_xml, opening, plain
from .votable_xml import read_outline, read_stream, read_tabledata

# Booleans are written as bytes, since Aladin reads a binary F as true.
CAPABILITIES = Capabilities(
    " ".join(DATATYPES), array_kinds="iufc", reserves_null=True, padded=True
)

_ELEMENT_BYTES = {name: int(code[1:]) for code, name in DATATYPES.items()} | CHARACTER_BYTES
_OPEN, _CLOSE = b'<DATA><BINARY2><STREAM encoding="base64">\n', b"</STREAM></BINARY2></DATA>"


def read(request: Request) -> Iterator[Table]:
    """Yield a table of a file."""
    with request.open() as stream:
        root = read_outline(stream)
    if root.find(".//STREAM[@href]") is not None:
        raise ValueError("its rows are at another address, which is not followed. Download them")
    _check_status(request, root)
    tables = list(root.iter("TABLE"))
    named = [(t.get("name", t.get("ID", "")), t) for t in tables if len(t) or t.get("ref")]
    for table in request.choose(named):
        source = next((t for t in tables if t.get("ID", 0) == table.get("ref")), table)
        fields = source.findall("FIELD")
        names = request.unique([f.get("name", f.get("ID", "")) or "col" for f in fields])
        element, metadata = _parse_header(table, fields, names)
        kept = [index for index, name in enumerate(names) if request.wants(name)]
        with request.open() as stream:
            chunks = _chunks(stream, table, tables.index(table), element, kept)
            for chunk in [_joined(list(chunks))] if request.whole else chunks:
                yield metadata.table({names[i]: c for i, c in zip(kept, chunk, strict=True)})


def _check_status(request: Request, root: ElementTree.Element) -> None:
    """Raise if a service says that its query failed, and warn if it may have left rows out."""
    errors, doubts, others = [], [], []
    for info in root.iter("INFO"):
        name, value = info.get("name", "").upper(), info.get("value", "")
        text = (info.text or "").strip() or value
        if (name, value) == ("QUERY_STATUS", "ERROR"):
            errors.append(text)
        elif (name, value) == ("QUERY_STATUS", "OVERFLOW"):
            doubts.append(value)
        elif name == "ERROR" or (name == "WARNING" and "truncated" in value):  # As VizieR says it.
            doubts.append(text)
        others.append(text)
    if errors:
        raise ValueError(f"its service reported an ERROR: {' '.join(errors)[:300]}")
    if root.find(".//FIELD") is None:
        raise ValueError(f"it holds no table. {' '.join(doubts or others)[:300]}".strip(". "))
    if doubts:
        request.warn(f"may have been cut short. Its service reported: {doubts[0][:300]}")


def _parse_header(
    table: ElementTree.Element, fields: list[ElementTree.Element], names: list[str]
) -> tuple[Any, Metadata]:
    """Return Astropy's reading of a table with no rows, and what it says of the columns."""
    root = ElementTree.Element("VOTABLE", version="1.4")
    details = {key: value for key, value in table.attrib.items() if key not in ("nrows", "ref")}
    bare = ElementTree.SubElement(ElementTree.SubElement(root, "RESOURCE"), "TABLE", details)
    bare.extend([*table.findall("DESCRIPTION"), *table.findall("PARAM"), *fields])
    for field, name in zip(fields, names, strict=True):
        field.set("name", name)
    units, size = [], 0
    for child in (*fields, *table.findall("PARAM")):
        units.append(child.attrib.pop("unit", None))
        shape = child.get("arraysize", "1")
        count = math.prod(map(int, re.findall(r"\d+", re.sub(r"\d*\*", "", shape))))
        if child.get("datatype") in CHARACTER_BYTES and ("x" in shape or "*" in shape):
            child.set("arraysize", "*" if "*" in shape else str(count))  # Astropy has no 2-D text.
        size += count * _ELEMENT_BYTES.get(child.get("datatype", ""), 1)
    check_size("row", size)
    with parsing():
        document = votable.parse(io.BytesIO(ElementTree.tostring(root)), verify="ignore")
        element = document.get_first_table()
        empty = element.to_table(use_names_over_ids=True)
    yaml = table.find(f"INFO[@name='{YAML_KEY}']")
    metadata = Metadata(None if yaml is None else yaml.get("value", "").splitlines())
    if yaml is None:
        metadata.meta = dict(empty.meta) | {p.name: plain(p.value) for p in element.params}
    for name, unit, column in zip(names, units, empty.itercols(), strict=False):
        if name not in metadata.columns:
            meta = {key: value for key, value in column.meta.items() if not key.startswith("_")}
            shown = {"description": column.description, "format": column.format}
            metadata.describe(name, unit=unit, meta=meta, **shown)
    return element, metadata


def _chunks(
    stream: BinaryIO, table: ElementTree.Element, index: int, element: Any, kept: list[int]
) -> Iterator[list[Cells]]:
    fields, types = element.fields, element.array.dtype
    if table.find("DATA/*/STREAM") is None:
        array_bytes = sum(types[n].itemsize for n in kept if types[n].shape)
        for words in read_tabledata(stream, index, len(fields)):
            if array_bytes:
                check_decoded(array_bytes * len(words) // len(fields), sum(map(len, words)))
            yield [from_words(words[n :: len(fields)], fields[n], types[n]) for n in kept]
        return
    if table.find("DATA/FITS") is not None:
        raise ValueError("its rows are a FITS file within it. Save it as FITS, or as BINARY2")
    rows = BinaryRows(element, has_flags=table.find("DATA/BINARY2") is not None)
    yield from ([chunk[n] for n in kept] for chunk in rows.read(read_stream(stream, index)))


def _joined(chunks: list[list[Cells]]) -> list[Cells]:
    return [concatenate(parts) for parts in zip(*chunks, strict=True)]


def write(
    fields: list[Field],
    meta: dict[Any, Any],
    chunks: Iterable[list[Cells]],
    stream: BinaryIO,
    name: str,
) -> None:
    """Write a VOTable, which has this name unless its metadata gives one."""
    yaml = ElementTree.Element("INFO", name=YAML_KEY, value="\n".join(to_yaml(fields, meta)))
    stream.write(opening(fields, meta, name).encode() + _OPEN)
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
        for block in interleave([((nulls, None), 0), *pack(fields, chunk)], record):
            data = left + block.tobytes()
            end = len(data) - len(data) % 3  # Base 64 runs on only after whole triples.
            stream.write(binascii.b2a_base64(data[:end]))
            left = data[end:]
    stream.write(binascii.b2a_base64(left) + _CLOSE)
    stream.write(f"\n{as_xml(yaml)}\n</TABLE></RESOURCE></VOTABLE>\n".encode())


def _stored_type(field: Field) -> np.dtype:
    if field.dtype.kind == "S":
        return np.dtype(f"S{field.dtype.itemsize * (1 if field.ascii else 2)}")
    return field.dtype.newbyteorder(">")
