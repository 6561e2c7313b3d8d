"""Decode a VOTable's TABLEDATA by column, where Astropy goes by cell, and mask any form's nulls."""

import html
from typing import Any

import numpy as np

from . import Cells
from .records import with_gaps

CHARACTER_BYTES = {"char": 1, "unicodeChar": 2}


def read_tabledata(data: bytes, element: Any) -> list[Cells]:
    """Return the columns of rows with one number or text in each cell, or raise `ValueError`."""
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
        dtype, is_text = element.array.dtype[name], field.datatype in CHARACTER_BYTES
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
            columns.append(decode(values if is_text else values.astype("S1").view("u1"), field))
        else:
            values, blank = from_arrow(words.cast(dtype.name))
            masks = [mask for mask in (blank, decode(values, field)[1]) if mask is not None]
            columns.append((values, np.any(masks, axis=0) if masks else None))
    return columns


def decode(values: np.ndarray, field: Any) -> Cells:
    """Return a field's stored values, and where they stand for null."""
    if field.datatype == "boolean":
        return np.isin(values, list(b"Tt1")), ~np.isin(values, list(b"TtFf10"))
    null = field.values.null
    values, mask = with_gaps(values, null)
    return values, mask if null is None or values.dtype.kind != "f" else mask | (values == null)
