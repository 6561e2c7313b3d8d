"""Decode the two commonest forms of a VOTable's rows by column, where Astropy goes by cell.

Each decoder raises `ValueError` for anything unusual, which is then left to Astropy.
"""

import binascii
import html
import io
from typing import Any

import numpy as np

from . import Cells
from .records import separate, with_gaps

_TEXT = ("char", "unicodeChar")


def read_binary2(data: bytes, element: Any) -> list[Cells]:
    """Return the columns of a BINARY2 stream whose rows have one size."""
    fields = element.fields
    if b"<" in (data := data.partition(b">")[2].rpartition(b"</STREAM>")[0]):
        raise ValueError("More than a stream.")
    if any("*" in (field.arraysize or "") or field.datatype == "bit" for field in fields):
        raise ValueError("Rows of varying size.")
    types: list[Any] = [("u1", ((len(fields) + 7) // 8,))]
    for field, name in zip(fields, element.array.dtype.names, strict=True):
        dtype = element.array.dtype[name]
        if field.datatype in _TEXT:
            types.append(f"S{int(field.arraysize) * (1 if field.datatype == 'char' else 2)}")
        else:
            types.append(("u1", dtype.shape) if dtype.base.kind == "b" else dtype.newbyteorder(">"))
    record = np.dtype([("", dtype) for dtype in types])
    data = binascii.a2b_base64(data)
    if len(data) % record.itemsize:
        raise EOFError("it ends within a row")
    flags, *columns = separate(io.BytesIO(data), record, len(data) // record.itemsize).values()
    nulls = np.unpackbits(flags, axis=1).view(bool).T
    cells = []
    for field, values, null in zip(fields, columns, nulls, strict=False):
        if field.datatype == "unicodeChar":
            words = values.view(f"V{values.itemsize}").tolist()
            values = np.array([word.decode("utf-16-be").rstrip("\0") for word in words], "U")
        values, mask = _decode(values, field)
        null = np.broadcast_to(null.reshape(-1, *[1] * (values.ndim - 1)), values.shape)
        cells.append((values, null | (False if mask is None else mask)))
    return cells


def read_tabledata(data: bytes, element: Any) -> list[Cells]:
    """Return the columns of TABLEDATA that has one number or text in each cell."""
    import pyarrow as pa
    import pyarrow.compute as pc

    from .arrow import from_arrow, to_arrow
    from .csv_cells import without

    fields, rows = element.fields, data.count(b"<TR>")
    if b"<!" in data or b"<TD " in data or b"<TR " in data:
        raise ValueError("Comments, CDATA or attributes.")
    ends = pa.py_buffer(np.array([0, len(data)], "i8"))
    text = pa.Array.from_buffers(pa.large_string(), 1, [None, ends, pa.py_buffer(data)])
    text.validate(full=True)
    tags = pc.split_pattern(text, "<").values
    cells = tags.filter(pc.starts_with(tags, "TD"))
    if not rows or len(cells) != rows * len(fields):
        raise ValueError("Short rows.")
    columns = []
    for index, (field, name) in enumerate(zip(fields, element.array.dtype.names, strict=True)):
        dtype, is_text = element.array.dtype[name], field.datatype in _TEXT
        if not is_text and (dtype.kind not in "biuf" or field.datatype == "bit"):
            raise ValueError("Arrays.")
        words = cells.take(to_arrow(np.arange(index, len(cells), len(fields)), None))
        words = pc.utf8_replace_slice(without(words, r"^TD(/|>\s*$)"), 0, len("TD>"), "")
        words = pc.ascii_trim_whitespace(words)
        if is_text and b"&" in data:
            unescaped = [html.unescape(word or "") for word in words.to_pylist()]
            columns.append(with_gaps(np.array(unescaped, "U")))
        elif is_text or dtype.kind == "b":
            values = from_arrow(words)[0]
            columns.append(_decode(values if is_text else values.astype("S1").view("u1"), field))
        else:
            values, blank = from_arrow(words.cast(dtype.name))
            masks = [mask for mask in (blank, _decode(values, field)[1]) if mask is not None]
            columns.append((values, np.any(masks, axis=0) if masks else None))
    return columns


def _decode(values: np.ndarray, field: Any) -> Cells:
    if field.datatype == "boolean":
        return np.isin(values, list(b"Tt1")), ~np.isin(values, list(b"TtFf10"))
    null = field.values.null
    values, mask = with_gaps(values, null)
    return values, mask if null is None or values.dtype.kind != "f" else mask | (values == null)
