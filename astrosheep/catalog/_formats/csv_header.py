"""Find the separator and the column names among the first lines of a text catalogue.

A line is taken for a title, a rule, units or types only on firm evidence.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import inf

from astropy import units as u

from .._missing import MISSING_WORDS
from . import MAX_BYTES, check_size
from .csv_cells import as_written
from .delimited import split
from .metadata import Metadata, parse_unit
from .request import Request

_SEPARATORS = "\t;|, "
_SAMPLE_ROWS = 40
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?([.,]?\d[\d.,]*([eEdD][-+]?\d+)?|inf)")
_DECIMAL_COMMA = re.compile(r"[-+]?(?![1-9]\d{0,2},\d{3}$)\d+,\d+")  # 1,234 may be a thousand.
_RULE = re.compile(r"(?=.*[-=]{4})[-=+|:,;#\s]*")
_TYPE = re.compile(
    r"(?i)(u?int|float|double|real|long|short|bool|(var)?char|str|text|date|time|bigint|smallint)"
    r"(eger|ean|ing|time|stamp)?\(?[\d*]*\)?"
)
_RDB_TYPE = re.compile(r"\d*[NS]")
_FITS_TYPES = re.compile(r"(?=.*[\dED])(\d*[LBIJKAED] )+")  # Not bands, such as J K.
_OTHER_UNITS = re.compile(
    r"(?i)[\[(].*[\])]|[hd]:?m:?s|degrees?|(nano)?maggies|nmgy|(ab|vega)mag|AB"
)
_NAME_LIKE = re.compile(
    r"\w|.*([_\d]|[a-z][A-Z]).*|(?i:ra|dec?|name|class|redshift|.*(mag|flux|id))"
)
_VIZIER_COLUMN = re.compile(r"#Column\t(.+?)\t\((\w).*?\)\t(.*?)\s*(?:\[ucd=(.*)\])?\s*")
# A first cell such as #12 in a column of text, or a spreadsheet's #N/A, begins no comment.
_SPREADSHEET_ERROR, _NUMBER_SIGN = r"#N/A|#[A-Z/0]+[!?]", r"#\d+"


@dataclass
class Header:
    """The top of a text catalogue."""

    separator: str
    names: list[str] = field(default_factory=list)
    unnamed: set[str] = field(default_factory=set)  #: The names made up for blank cells.
    text: set[str] = field(default_factory=set)  #: The columns that the file says are text.
    lines: int = 0  #: How many come before the first row.
    not_rows: str = ""  #: A pattern for later lines that hold no row.
    odd_starts: str = ""  #: The characters with which those can begin.
    doubtful: str = ""  #: A pattern for those of them that could be rows.
    decimal_comma: bool = False
    metadata: Metadata = field(default_factory=Metadata)


def find_header(request: Request, stream: Iterable[str], offset: int) -> Header:
    """Return the layout of the table that begins at a stream's next line, its ``offset``-th."""
    sample = _Sample(stream, offset)
    header, lines = Header(sample.separator), sample.lines
    header.decimal_comma = sample.has_decimal_commas()
    vizier = list(filter(None, map(_VIZIER_COLUMN.fullmatch, lines[: sample.rows[0]])))
    for found in vizier:
        header.metadata.describe(found[1], description=found[3], ucd=found[4])
        header.text |= {found[1]} if found[2] in "Aa" else set()
    at = sample.rows[0] if vizier else sample.names_line()
    if at is None:
        units: list[str] = []
        names = [f"col{number + 1}" for number in range(sample.width)]
        request.warn(f"has no line of names, so its columns are read as col1 to {names[-1]}")
    else:
        header.lines, units = sample.below_names(at, is_vizier=bool(vizier))
        names = list(map(as_written, sample.cells(at)))
    header.names = request.unique([name or f"col{number}" for number, name in enumerate(names)])
    header.unnamed = {made for made, name in zip(header.names, names, strict=True) if not name}
    for name, unit in zip(header.names, units, strict=False):
        header.metadata.describe(name, unit=re.sub(r"^[\[(](.*)[\])]$", r"\1", unit).strip('"'))

    mark, is_text = re.escape(header.separator), 0 not in sample.numeric_columns(header.lines)
    data = f"{_SPREADSHEET_ERROR}|{_NUMBER_SIGN}" if is_text else _SPREADSHEET_ERROR
    spaces = r"[ \xa0]*" if header.separator == "\t" else r"[ \t\xa0]*"
    # Files that were joined repeat their header.
    repeats = [] if at is None or sample.width == 1 else lines[at : header.lines]
    repeats = [line for line in repeats if line.strip(_SEPARATORS)]
    header.odd_starts = "\n \t\xa0#\ufeff" + "".join(line[0] for line in repeats)
    repeats = [rf"\ufeff?{re.escape(line)}" for line in repeats]
    header.not_rows = "|".join([spaces, rf" *(?!(?:{data}){mark})#.*", *repeats])
    if is_text and not vizier and sample.width > 1:
        cells = rf"(?:[^\n{mark}]*{mark}){{{sample.width - 1}}}[^\n{mark}]+"
        header.doubtful = f"(?!{'|'.join([*repeats, data])})#(?! ){cells}"
    return header


class _Sample:
    """The first lines of a table, and the separator that gives most of them one width."""

    def __init__(self, stream: Iterable[str], offset: int) -> None:
        self.lines: list[str] = []
        self.rows: list[int] = []  # The lines that are not comments, rules or blank.
        self._numeric: dict[tuple[int, ...], set[int]] = {}
        self._offset, size = offset, 0
        for line in stream:
            if "\0" in line:
                raise ValueError("it is not FITS, VOTable, Parquet, HDF5, or a table in UTF-8 text")
            if line.startswith("#Table") and len(self.rows) > 1:
                break
            self.lines.append(line := line.rstrip("\n"))
            if line.strip(_SEPARATORS) and not _is_comment(line) and not _RULE.fullmatch(line):
                self.rows.append(len(self.lines) - 1)
            size += len(line) + 1
            is_enough = size > MAX_BYTES["header"] and len(self.lines) > 1 and self.rows
            if len(self.rows) == _SAMPLE_ROWS or is_enough:
                break
            check_size("header", size)
        if not self.rows:
            self.rows = [n for n, line in enumerate(self.lines) if _is_commented_names(line)][-1:]
        if not self.rows:
            raise ValueError("it is empty, or has only comments")
        above = [line for line in self.lines[: self.rows[0]][-1:] if _is_commented_names(line)]
        voters = [*above, *(self.lines[row] for row in self.rows)]
        self.separator, self.width = _separator([line.lstrip("# ") for line in voters])
        split_rows = {row: split(self.lines[row], self.separator) for row in self.rows}
        self._full = {row: cells for row, cells in split_rows.items() if len(cells) == self.width}

    def cells(self, at: int) -> list[str]:
        """Return the cells of a line, which may be commented out."""
        line = self.lines[at]
        return split(line.lstrip("# ") if _is_comment(line) else line, self.separator)

    def has_decimal_commas(self) -> bool:
        """Return whether commas are decimal: between semicolons, or where no number has a point."""
        if self.separator in ",;":
            return self.separator == ";"
        cells = [(n, cell) for row in self._full.values() for n, cell in enumerate(row)]
        columns = {n for n, cell in cells if _DECIMAL_COMMA.fullmatch(cell)}
        return len(columns) > 1 and not any("." in c and _NUMBER.fullmatch(c) for _, c in cells)

    def numeric_columns(self, start: int) -> set[int]:
        """Return the columns that have numbers and no words, from a line on."""
        rows = tuple(row for row in self._full if row >= start)
        if rows not in self._numeric:
            columns = enumerate(zip(*map(self._full.__getitem__, rows), strict=True))
            self._numeric[rows] = {
                n for n, c in columns if not _words(c) and any(map(_NUMBER.fullmatch, c))
            }
        return self._numeric[rows]

    def _words_over_numbers(self, at: int, *, past_units: bool = False) -> list[str]:
        below = (r for r, cells in self._full.items() if r > at and past_units and _numbers(cells))
        cells = self.cells(at)
        return _words(cells[n] for n in self.numeric_columns(next(below, at + 1)) if n < len(cells))

    def _numeric_below(self, at: int) -> set[int]:
        """Return the numeric columns below a line, where types and units may take one each."""
        below = self._full.get(at + 1, [])
        has_types = any(_has_only_types(cells) for cells in (self.cells(at), below))
        return self.numeric_columns(at + (2 if has_types and not _numbers(below) else 1))

    def _refuse(self, at: int, problem: str) -> ValueError:
        return ValueError(f"line {self._offset + at + 1}, {self.lines[at][:60]!r}, {problem}")

    def names_line(self) -> int | None:
        """Return the line of the names, which may be a comment, or None if there is none."""
        if not self._full:
            return self.rows[0]  # Commented names, and no rows.
        at, most = min(self._full), 0
        for row, cells in self._full.items():  # A spreadsheet pads a title with empty cells.
            filled = sum(map(bool, cells))
            is_firm = most == 1 or self._words_over_numbers(row, past_units=True)
            if most and filled > most and not _numbers(cells) and is_firm:
                at = row
            most = max(most, filled)
            if cells[-1] or len(_numbers(cells)) > 1:
                break
        cells, titles = self._full[at], [row for row in self.rows if row < at]
        numbers, words = _numbers(cells), _words(cells)
        over_numbers = self._words_over_numbers(at, past_units=True)
        firm = bool(over_numbers) and (len(numbers) < len(words) or all(map(str.isdigit, numbers)))
        is_data = bool(numbers or not words) and not firm
        # How much like names a comment must be to win over this line.
        if is_data or self._is_types(at) or self._is_units(at):
            least = 0.0
        elif not firm or numbers:
            least = self.width / 2
        else:
            least = max(self.width / 2, _likeness(cells) + 1) if len(over_numbers) == 1 else inf
        if not titles and (commented := self._commented_names(at, least)) is not None:
            return commented
        for row in reversed(titles):
            title = self.cells(row)
            is_row = len(_numbers(title)) > max(1, len(_words(title)) - 1)
            if is_row or (not firm and (is_data or sum(map(bool, title)) > 1)):
                raise self._refuse(
                    row,
                    f"does not name the {self.width} columns below it. Give each one a name or, "
                    "if it is not part of the table, put # before it",
                )
        return None if is_data else at

    def _commented_names(self, before: int, least: float) -> int | None:
        """Return the comment above a line that has a word for each column and most like names."""
        scores: dict[int, int] = {}
        for at in range(before):
            if _is_comment(self.lines[at]) and len(cells := self.cells(at)) == self.width:
                is_below = bool(scores) and (self._is_types(at) or self._is_units(at))
                if len(_words(cells)) == self.width and not is_below:
                    scores[at] = _likeness(cells)
        if (top := max(scores.values(), default=-1)) < least:
            return None
        best = [at for at, score in scores.items() if score == top]
        if self.cells(best[0]) != self.cells(best[-1]):
            raise self._refuse(
                best[0],
                f"and line {self._offset + best[-1] + 1} could each name the columns. "
                "Take the # from before the one that does",
            )
        return best[-1]

    def _is_units(self, at: int) -> bool:
        """Return whether a line has only units, and at least one that no cell of data would be."""
        cells, numeric = self.cells(at), self._numeric_below(at)
        if len(cells) != self.width or _numbers(cells) or not numeric:
            return False
        filled = {n: cell for n, cell in enumerate(cells) if _words([cell])}
        known = {n for n, cell in filled.items() if len(cell) > 1 and _is_unit(cell)}
        if _is_comment(self.lines[at]):
            return len(known) * 2 > len(filled)
        return bool(known & numeric) and (filled.keys() <= known | numeric or len(known) > 1)

    def below_names(self, at: int, *, is_vizier: bool) -> tuple[int, list[str]]:
        """Return the line at which the rows may start, and any units between it and the names."""
        start = at + 1
        units: list[str] = []
        later = [row for row in range(start, len(self.lines)) if self.lines[row].strip(" ")]
        for row, following in zip(later, [*later[1:], None], strict=False):
            line, cells = self.lines[row], self.cells(row)
            rule = "" if following is None else self.lines[following]
            is_over_rule = _RULE.fullmatch(rule) and not units and len(cells) == self.width
            short_rule = r"-[-\t;|]*" if is_vizier else r"(?=.*---)[-+|:\s]*"
            if _RULE.fullmatch(line) or re.fullmatch(short_rule, line) or self._is_types(row):
                start = row + 1
            elif (
                (is_vizier and row == at + 1)
                or (not units and self._is_units(row))
                or (is_over_rule and not _numbers(cells) and self.numeric_columns(row + 1))
            ):
                start, units = row + 1, [cell if _words([cell]) else "" for cell in cells]
            elif not _is_comment(line):
                is_odd = not _numbers(cells) and len(self._words_over_numbers(row)) > 1
                if is_odd and '"' not in line:
                    raise self._refuse(
                        row,
                        "has words above numbers, and they are not units or types. "
                        "Put # before any line that is neither the names nor a row",
                    )
                break
        return start, units

    def _is_types(self, at: int) -> bool:
        """Return whether a line has a type for each column, above numbers or no rows at all."""
        cells, numeric = self.cells(at), self._numeric_below(at)
        if len(cells) != self.width:
            return False
        if all(map(_RDB_TYPE.fullmatch, cells)):
            return self.separator == "\t" and any(cells[n].endswith("N") for n in numeric)
        is_last = at == self.rows[-1] and self.width > 1 and any(map(_TYPE.fullmatch, cells))
        return _has_only_types(cells) and (bool(numeric) or is_last)


def _is_comment(line: str) -> bool:
    is_data = re.match(rf"({_SPREADSHEET_ERROR})[{_SEPARATORS}]", line)
    return line.lstrip(" ").startswith("#") and not is_data


def _is_commented_names(line: str) -> bool:
    names = re.split(f"[{_SEPARATORS}]+", line.strip("# "))
    return len(names) > 1 and 2 * _likeness(names) > len(names)


def _likeness(cells: list[str]) -> int:
    """Return how many cells look like the name of a column, and not like a word of prose."""
    return sum(bool(_NAME_LIKE.fullmatch(cell)) for cell in cells)


def _has_only_types(cells: list[str]) -> bool:
    if _FITS_TYPES.fullmatch(" ".join([*cells, ""])):
        return True
    others = [cell for cell in cells if not _TYPE.fullmatch(cell)]
    return len(others) < len(cells) and set(others) <= {"ra", "dec"}  # As MAST has them.


def _is_unit(cell: str) -> bool:
    if _OTHER_UNITS.fullmatch(cell):
        return True
    if cell.isidentifier():  # Astropy is slow to refuse a word, since it looks for what was meant.
        return isinstance(getattr(u, cell, None), u.UnitBase)
    return not isinstance(parse_unit(cell), u.UnrecognizedUnit)


def _numbers(cells: Iterable[str]) -> list[str]:
    return list(filter(_NUMBER.fullmatch, cells))


def _words(cells: Iterable[str]) -> list[str]:
    return [c for c in cells if not _NUMBER.fullmatch(c) and c.lower() not in MISSING_WORDS]


def _separator(lines: list[str]) -> tuple[str, int]:
    """Return the separator that gives most lines one width, and that width."""
    lines = [re.sub(rf'(?<![^{_SEPARATORS}])("[^"]*")+', "quoted", line) for line in lines]
    best = (0, ",", 1)
    for separator in _SEPARATORS:
        widths = Counter(len(split(line, separator)) for line in reversed(lines))
        width, count = widths.most_common(1)[0]
        if width == 1 and separator != " " and len(widths) > 1:  # A short table under a title.
            width = len(split(lines[-1], separator))
            count = widths[width]
        if separator == " " and best[0] >= len(lines) / 2:  # Many a cell has spaces in it.
            is_padding = any(f"{best[1]} " in line or "\t" in line for line in lines)
            count *= count == len(lines) and not is_padding
        if width > 1 and count > best[0]:
            best = count, separator, width
    return best[1:]
