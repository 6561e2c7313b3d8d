"""Find the separator and the column names among the first lines of a text catalogue."""

import csv
import itertools
import re
from collections import Counter
from dataclasses import dataclass
from typing import TextIO

from astropy.units import UnrecognizedUnit

from .csv_cells import MISSING_WORDS
from .notes import Notes, parse_unit

_SEPARATORS = "\t;|, "
_SAMPLE_ROWS, _MOST_LINES, _LONGEST_LINE = 40, 20_000, 2**20
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?([.,]?\d[\d.,]*([eEdD][-+]?\d+)?|inf)")
_RULE = re.compile(r"(?=.*-{4})-+( -+)*")
_VIZIER_COLUMN = re.compile(r"#Column\t(.+?)\t\((\w).*?\)\t(.*?)\s*(?:\[ucd=(.*)\])?\s*")


@dataclass
class Header:
    """The top of a text catalogue."""

    separator: str
    names: list[str]
    unnamed: set[str]  #: The names that were made up for blank cells.
    text: set[str]  #: The columns that the file says are text.
    lines: int  #: How many come before the first row.
    not_rows: str  #: A pattern for later lines that hold no row.
    notes: Notes


def find_header(stream: TextIO) -> Header:
    """Read past comments, titles and blank lines to the names, and past any line of units."""
    lines, rows = [], []
    for line in itertools.islice(iter(lambda: stream.readline(_LONGEST_LINE), ""), _MOST_LINES):
        if "\0" in line or len(line) == _LONGEST_LINE:
            raise ValueError("it is not FITS, VOTable, Parquet, or a table in UTF-8 text")
        lines.append(line.rstrip("\n"))
        if line.strip(_SEPARATORS + "\n") and not line.lstrip(' "').startswith("#"):
            rows.append(len(lines) - 1)
        if len(rows) == _SAMPLE_ROWS:
            break
    if not rows:
        raise ValueError("it is empty, or has only comments")
    separator, width = _separator([lines[row] for row in rows])
    cells = {row: _split(lines[row], separator) for row in rows}
    at, names = _names(lines, {row: c for row, c in cells.items() if len(c) == width}, separator)
    notes, text = Notes(), set()
    for found in filter(None, map(_VIZIER_COLUMN.fullmatch, lines[:at])):
        notes.describe(found[1], description=found[3], ucd=found[4])
        text |= {found[1]} if found[2] == "A" else set()
    units, rule = _units([_split(line, separator) for line in lines[at + 1 : at + 3]], width)
    for name, unit in zip(names, units, strict=False):
        notes.describe(name, unit=unit)
    if twice := [name for name, count in Counter(filter(None, names)).items() if count > 1]:
        raise ValueError(f"two columns are named {twice[0]!r}. Rename one in the header")
    unnamed = {f"col{number}" for number, name in enumerate(names) if not name}
    names = [name or f"col{number}" for number, name in enumerate(names)]
    not_rows = _not_rows(separator, width, lines[at])
    return Header(separator, names, unnamed, text, at + 1 + rule, not_rows, notes)


def _split(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == " " else line
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _separator(lines: list[str]) -> tuple[str, int]:
    """Return the separator that gives most lines one width, and that width."""
    best = (0, ",", 1)
    for separator in _SEPARATORS:
        if separator == " " and best[0] > len(lines) // 2:
            break
        widths = Counter(len(_split(line, separator)) for line in lines)
        width, count = widths.most_common(1)[0]
        if width == 1 and separator != " " and len(widths) > 1:  # A short table under a title.
            width = len(_split(lines[-1], separator))
            count = widths[width]
        if width > 1 and count > best[0]:
            best = count, separator, width
    return best[1:]


def _words(cells: list[str]) -> int:
    return sum(not _NUMBER.fullmatch(c) and c.lower() not in MISSING_WORDS for c in cells)


def _names(lines: list[str], rows: dict[int, list[str]], separator: str) -> tuple[int, list[str]]:
    """Return the first line that is mostly words, or else names commented out above the rows."""
    words = {at: _words(cells) for at, cells in rows.items()}
    at = next((at for at in rows if words[at] > max(words.values()) / 2), min(rows))
    has_numbers = any(map(_NUMBER.fullmatch, rows[at]))
    wordiest = all(words[at] > words[later] for later in rows if later > at)
    after_data = any(sum(map(bool, rows[n])) > len(rows[n]) * 0.7 for n in rows if n < at)
    if words[at] and (wordiest or not has_numbers) and not after_data:
        return at, rows[at]
    first = min(rows)
    for at in reversed(range(first)):
        cells = _split(lines[at].lstrip("# "), separator)
        if lines[at].lstrip().startswith("#") and len(cells) == len(rows[first]) == _words(cells):
            return at, cells
    raise ValueError(
        f"no line names the {len(rows[first])} columns of line {first + 1}, "
        f"{lines[first][:60]!r}. Put one name for each above it"
    )


def _units(below: list[list[str]], width: int) -> tuple[list[str], int]:
    """Return the units in the two lines below the names, and how many of the two are not rows."""
    first, second = [*below, [], []][:2]
    units = [cell.strip("[]()") if cell[:1] + cell[-1:] in ("[]", "()") else cell for cell in first]
    if _RULE.fullmatch(" ".join(first)):
        return [], 1
    if _RULE.fullmatch(" ".join(second)):
        return units, 2
    units = ["" if unit.lower() in MISSING_WORDS else unit for unit in units]
    if len(first) != width or any(map(_NUMBER.fullmatch, first)):
        return [], 0
    over_numbers = [u for u, cell in zip(units, second, strict=False) if _NUMBER.fullmatch(cell)]
    known = any(not isinstance(parse_unit(u), UnrecognizedUnit) for u in over_numbers if u)
    dashes = over_numbers and set(first) - {""} == {"-"}
    return (units, 1) if known or dashes else ([], 0)


def _not_rows(separator: str, width: int, header: str) -> str:
    """Return a pattern for blank lines, comments, and the header again in joined files.

    A line with ``#`` first and a value in a later cell, in a full row, is data such as ``#12``.
    """
    mark = re.escape(separator)
    blank = rf"[ \t\xa0{mark}]*"
    full = rf"(?:[^\n{mark}]*{mark}){{{max(width - 1, 1)}}}"
    comment = r" *#.*" if separator == " " else rf"#[^\n{mark}]*{blank}|(?=#)(?!{full}).*"
    return rf"{blank}|{comment}" + (rf"|\ufeff?{re.escape(header)}" if width > 1 else "")
