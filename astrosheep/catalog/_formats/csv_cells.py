"""Give a column of CSV text the first type that holds every cell exactly."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from .._missing import MISSING_PATTERN
from .arrow import without
from .promotion import EXACT_IN_A_FLOAT

#: In order of preference. "dashes" is text with nothing else, such as the signs of southern
#: declinations, and "gaps" has only words for missing. "digits" is text that looks whole but
#: would lose something as a number: leading zeros, the sign of -0, or its last digits.
KINDS = ("empty", "dashes", "gaps", "bool", "int64", "uint64", "digits", "float64", "text")

_LONG_WHOLE = r"^[-+]?[0-9]{16,}(\.0*)?$"
_SAMPLE = 20
_NOT_TEXT = re.compile(
    rf"(?i)[-+\N{{MINUS SIGN}}\d.,de]+|[-+]?inf(inity)?|true|false|{MISSING_PATTERN}"
)
# What a spreadsheet would run. Signed numbers and angles, such as -07:46:12, can run nothing.
_FORMULA = r"'*(?:\s*[=+\-@]|[\t\r])"
_HARMLESS = r"^[+\-](?:[0-9 .:dms\-]*|[0-9.]+[eEdD][+\-]?[0-9]+|(?i:inf|nan))$"


def parse(
    cells: pa.ChunkedArray, allowed: set[str], *, decimal_comma: bool = False
) -> tuple[pa.ChunkedArray, set[str]]:
    """Return cells as the first allowed kind that holds them, and all the kinds that do."""
    start = [word.strip() for word in cells.slice(0, _SAMPLE).to_pylist() if word]
    if "dashes" in allowed and cells.null_count < len(cells) and _all_match(cells, "^ *- *$"):
        return pc.utf8_trim_whitespace(cells), allowed - {"empty"}
    if allowed != {"text"} and all(map(_NOT_TEXT.fullmatch, start)):
        found = _numbers(cells, allowed)
        found = found or _numbers(_tidy(cells, decimal_comma), allowed - {"dashes"})
        if found:
            return found
    words = without(pc.utf8_trim_whitespace(cells), "^(null|NULL|Null)?$")
    if _any(pc.starts_with(words, "'")):
        words = pc.replace_substring_regex(words, f"^'({_FORMULA})", r"\1")
    return words, {"text"}


def keep_as_text(words: pa.Array) -> pa.Array:
    """Put an apostrophe before each cell that a spreadsheet would run. `parse` removes it."""
    runs = pc.match_substring_regex(words, f"^{_FORMULA}")
    if _any(runs):
        runs = pc.and_not(runs, pc.match_substring_regex(words, _HARMLESS))
    return pc.if_else(runs, pc.utf8_replace_slice(words, 0, 0, "'"), words) if _any(runs) else words


def as_written(name: str) -> str:
    """Undo `keep_as_text` for a column's name."""
    return re.sub(f"^'({_FORMULA})", r"\1", name)


def _any(flags: pa.ChunkedArray) -> bool:
    return bool(pc.any(flags).as_py())


def _all_match(cells: pa.ChunkedArray, pattern: str) -> bool:
    if not all(re.match(pattern, word) for word in cells.slice(0, 3).to_pylist() if word):
        return False
    return not _any(pc.invert(pc.match_substring_regex(cells, pattern)))


def _tidy(cells: pa.ChunkedArray, decimal_comma: bool) -> pa.ChunkedArray:
    """Return numbers as they are typed in the only form that Arrow reads."""
    cells = without(pc.utf8_trim_whitespace(cells), f"(?i)^({MISSING_PATTERN})$")
    cells = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")
    if _any(pc.match_substring(cells, "d", ignore_case=True)):  # Fortran's exponent.
        cells = pc.replace_substring_regex(cells, r"(\.\d*)[dD]([-+]?\d+)$", r"\1e\2")
    return pc.replace_substring(cells, ",", ".") if decimal_comma else cells


def _cast(cells: pa.ChunkedArray, kind: str) -> pa.ChunkedArray | None:
    try:
        return (pc.utf8_ltrim(cells, "+") if _any(pc.starts_with(cells, "+")) else cells).cast(kind)
    except pa.ArrowInvalid:
        return None


def _numbers(cells: pa.ChunkedArray, allowed: set[str]) -> tuple[pa.ChunkedArray, set[str]] | None:
    """Return cells as booleans or numbers with the kinds that hold them, or else None."""
    if cells.null_count == len(cells):
        types = {"empty": "float64", "gaps": "float64", "dashes": "string", "digits": "string"}
        return cells.cast(types.get(kind := first_kind(allowed), kind)), allowed
    if "bool" in allowed and _all_match(cells, "(?i)^(true|false)$"):
        return cells.cast("bool"), {"bool", "text"}
    if allowed & {"int64", "uint64", "digits"} and _all_match(cells, "^[-+]?[0-9]+$"):
        return _whole_numbers(cells, allowed & set(KINDS[KINDS.index("int64") :]))
    numbers = _floats(cells) if "float64" in allowed else None
    return None if numbers is None else (numbers, {"float64", "text"})


def _floats(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Return cells as floats, unless some are not numbers or are identifiers that would round."""
    if (numbers := _cast(cells, "float64")) is None:
        return None
    if _any(pc.is_nan(numbers)) and not _any(pc.less(pc.floor(numbers), numbers)):
        return None  # "nan" is a gap, and the other cells may be integers.
    rounds = may_round(numbers) and _any(pc.match_substring_regex(cells, _LONG_WHOLE))
    return None if rounds else numbers


def may_round(numbers: pa.ChunkedArray) -> bool:
    """Return whether some floats are too large to have kept every digit of an integer."""
    return any(abs(end or 0) >= EXACT_IN_A_FLOAT for end in pc.min_max(numbers).as_py().values())


def _whole_numbers(cells: pa.ChunkedArray, kinds: set[str]) -> tuple[pa.ChunkedArray, set[str]]:
    if _any(pc.match_substring_regex(cells, "^[-+]?0[0-9]|^-0$")):
        kinds -= {"int64", "uint64"}
    if _any(pc.starts_with(cells, "-")):
        kinds -= {"uint64"}
    if pc.max(pc.binary_length(cells)).as_py() > 15 and _floats(cells) is None:
        kinds -= {"float64"}
    for kind in ("int64", "uint64"):
        if kind in kinds and (numbers := _cast(cells, kind)) is not None:
            return numbers, kinds
        kinds -= {kind}
    return cells, kinds


def first_kind(kinds: set[str]) -> str:
    """Return the most preferred of some kinds."""
    return next(kind for kind in KINDS if kind in kinds)
