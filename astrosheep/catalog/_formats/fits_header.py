"""A table's metadata and column details as the cards of a FITS header."""

import contextlib
import math
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
from astropy.io import fits

from . import check_size
from .fields import Field, type_code
from .metadata import MIXINS, Metadata, format_unit, to_yaml
from .request import parsing

LETTERS = {"b1": "L", "u1": "B", "i2": "I", "i4": "J", "i8": "K", "f4": "E", "f8": "D"}
LETTERS |= {"c8": "C", "c16": "M", "u2": "I", "u4": "J", "u8": "K"}
BLOCK, MAX_FIELDS = 2880, 999

# Astropy's own markers, so that `Table.read` finds the YAML too.
_BEGIN, _END = "--BEGIN-ASTROPY-SERIALIZED-COLUMNS--", "--END-ASTROPY-SERIALIZED-COLUMNS--"
_STRUCTURE = re.compile(
    r"XTENSION|BITPIX|NAXIS\d*|[PG]COUNT|TFIELDS|THEAP|CHECKSUM|DATASUM|SIMPLE|EXTEND|END|CONTINUE|"
    r"ZIMAGE|ZTABLE|GROUPS|LONGSTRN|"
    r"T(TYPE|FORM|UNIT|NULL|SCAL|ZERO|DISP|BCOL|DIM|CTYP|CUNI|CRPX|CRVL|CDLT|RPOS|UCD|COMM)\d+|"
)
_LISTS = {"comments": "COMMENT", "HISTORY": "HISTORY"}


def read_metadata(header: fits.Header, names: list[str]) -> Metadata:
    """Return what a table's header says of its metadata and columns."""
    meta: dict[str, Any] = {}
    for card in header.cards:
        if _STRUCTURE.fullmatch(card.keyword):
            continue
        key = "comments" if card.keyword == "COMMENT" else card.keyword
        with contextlib.suppress(fits.VerifyError):  # One bad card need not cost the table.
            meta.setdefault(key, []).append(
                None if card.value is fits.card.UNDEFINED else card.value
            )
    comments, lines = meta.get("comments", []), []
    if _BEGIN in comments and _END in comments:
        block = slice(comments.index(_BEGIN), comments.index(_END) + 1)
        pieces = [piece[:70] if len(piece) == 71 else piece + "\n" for piece in comments[block]]
        lines = "".join(pieces[1:-1]).splitlines()
        del comments[block]
    metadata = Metadata(lines)
    with parsing():
        spelling = dict(metadata.yaml.get("spelling", {}))
    metadata.meta = {
        spelling.get(key, key): values if key in _LISTS or len(values) > 1 else values[0]
        for key, values in meta.items()
        if values
    } | metadata.meta
    for number, name in enumerate(names, 1):
        display = re.fullmatch(r"([FEG])(\d+\.\d+)", str(header.get(f"TDISP{number}")))
        metadata.describe(
            name,
            unit=header.get(f"TUNIT{number}"),
            ucd=header.get(f"TUCD{number}"),
            description=header.get(f"TCOMM{number}"),
            format=display and f"{{:{display[2]}{display[1].lower()}}}",
        )
    return metadata


def read_header(stream: BinaryIO) -> fits.Header | None:
    """Return the next header of a file, or None at its end."""
    blocks = [stream.read(BLOCK)]
    if not blocks[0].startswith((b"SIMPLE  ", b"XTENSION")):
        return None
    while not re.match(rb"(?s)(.{80})*?END[ \0]{5}", blocks[-1]):
        check_size("header", len(blocks) * BLOCK)
        blocks.append(stream.read(BLOCK))
        if not blocks[-1]:
            raise EOFError("a header has no END card")
    with parsing():
        return fits.Header.fromstring(re.sub(rb"[^ -~]", b" ", b"".join(blocks)).decode())


def has_yaml(header: fits.Header) -> bool:
    """Return whether a header holds Astropy's description of its table."""
    return _BEGIN in header.get("COMMENT", [])


def table_header(fields: list[Field], meta: dict[Any, Any], row_bytes: int) -> str:
    """Return the header of a binary table, with no rows counted yet."""
    if len(fields) > MAX_FIELDS:
        raise ValueError(f"FITS holds at most {MAX_FIELDS} columns. Write Parquet instead.")
    sizes = {"BITPIX": 8, "NAXIS": 2, "NAXIS1": row_bytes, "NAXIS2": 0, "PCOUNT": 0, "GCOUNT": 1}
    start = {"XTENSION": "BINTABLE", **sizes, "TFIELDS": len(fields)}
    cards = [_card(key, value) for key, value in start.items()]
    for number, field in enumerate(fields, 1):
        name = field.column.name
        if not (name.strip() and len(name) < 60 and _card("TTYPE", name)):
            field.name = re.sub(r"[^!-~]|'", "_", name)[:55] + f"_{number}"
        cards += [_card(f"{key}{number}", value) for key, value in _column_cards(field)]
    others, spelling = {}, {}
    for key, value in meta.items():
        exact = _meta_cards(key, value)
        cards += exact
        if not exact:
            others[key] = value
            upper = str(key).upper()  # Other programs show cards only, so give them one.
            if upper not in meta and upper not in spelling and (card := _meta_cards(upper, value)):
                cards += card
                spelling[upper] = key
    if any(len(card) > 80 for card in cards):
        cards.insert(len(start), _card("LONGSTRN", "OGIP 1.0"))
    # The block also distinguishes one row of arrays from a column-wise table.
    noted = list(filter(_needs_yaml, fields))
    if noted or others or all(field.shape for field in fields):
        # Astropy 7 cannot read the block without this key.
        lines = to_yaml(noted, {MIXINS: {}} | others, spelling=spelling)
        cards += [f"COMMENT {piece:72}" for piece in (_BEGIN, *_pieces(lines), _END)]
    text = "".join(cards) + "END"
    return text + " " * (-len(text) % BLOCK)


def _needs_yaml(field: Field) -> bool:
    column = field.column
    details = column.description or column.meta or column.format or field.original_type()
    return (
        bool(details)
        or field.shape == (1,)
        or field.name != column.name
        or not str(column.unit).isascii()
    )


def _pieces(lines: list[str]) -> Iterator[str]:
    for line in lines:
        while len(line) > 70:
            yield line[:70] + "\\"
            line = line[70:]
        yield line


def _column_cards(field: Field) -> Iterator[tuple[str, Any]]:
    column, dtype = field.column, field.dtype
    sizes = ([dtype.itemsize] if dtype.kind == "S" else []) + list(field.shape[::-1])
    if dtype.kind == "O":
        form = f"Q{LETTERS[type_code(np.dtype(field.cell))]}"
    else:
        letter = "A" if dtype.kind == "S" else LETTERS[type_code(dtype)]
        form = f"{math.prod(sizes)}{letter}" if sizes else letter
    yield "TTYPE", field.name
    yield "TFORM", form
    if field.shape:
        yield "TDIM", f"({','.join(map(str, sizes))})"
    if dtype.kind == "u" and dtype.itemsize > 1:
        yield "TZERO", 2 ** (8 * dtype.itemsize - 1)
    if field.null is not None:
        yield "TNULL", field.null
    if column.unit is not None:
        yield "TUNIT", format_unit(column.unit, "fits")
    if dtype.kind == "f" and (shown := re.search(r"(\d*)\.(\d+)([feg])", str(column.format))):
        yield "TDISP", f"{shown[3].upper()}{shown[1] or int(shown[2]) + 8}.{shown[2]}"
    if column.meta.get("ucd"):
        yield "TUCD", column.meta["ucd"]
    if column.description:
        words = " ".join(str(column.description).split())
        yield "TCOMM", words.encode("ascii", "replace").decode()


def _meta_cards(key: Any, value: Any) -> list[str]:
    """Return the cards that hold a metadata entry exactly, if any can."""
    if key in _LISTS:
        lines = value if isinstance(value, list) else [None]
        plain = all(isinstance(s, str) and re.fullmatch("([ -~]{0,71}[!-~])?", s) for s in lines)
        return [f"{_LISTS[key]} {line:72}" for line in lines] if plain else []
    usable = isinstance(key, str) and re.fullmatch(r"[A-Z0-9_-]+([ .][A-Z0-9_-]+)*", key)
    if not usable or _STRUCTURE.fullmatch(key) or key in ("COMMENT", "HIERARCH"):
        return []
    if key == "EXTNAME" and not isinstance(value, str):
        return []
    card = _card(key, value)
    return [card] if card else []


def _card(key: str, value: Any) -> str:
    """Return the card that reads back as this key and value, or nothing."""
    if not isinstance(value, str | int | float | np.integer | np.floating | np.bool_):
        return ""
    is_standard = re.fullmatch(r"[A-Z0-9_-]{1,8}", key)
    if not is_standard and len(f"HIERARCH {key} = {'' if isinstance(value, str) else value}") > 76:
        return ""
    with contextlib.suppress(ValueError, fits.VerifyError):
        image = fits.Card(key if is_standard else f"HIERARCH {key}", value).image
        card = fits.Card.fromstring(image)
        if card.keyword == key and card.value == value:
            return image
    return ""
