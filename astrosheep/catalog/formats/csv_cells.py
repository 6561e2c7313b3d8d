"""Give a column of CSV text the first type that holds every cell exactly."""

import pyarrow as pa
import pyarrow.compute as pc

#: In order of preference. "digits" is text that looks whole: padded with zeros, or very long.
KINDS = ("empty", "bool", "int64", "uint64", "digits", "float64", "text")
MISSING_WORDS = ("", "null", "nan", "none", "na", "n/a", "#n/a", "-", "--", "---", "\\n")

_EXACT_IN_A_FLOAT = 2**53
_SAMPLE = 50
# What a spreadsheet would run. Signed numbers and angles, such as -07:46:12, can run nothing.
_FORMULA, _HARMLESS = r"'*(?:\s*[=+\-@]|[\t\r])", r"^[+\-][0-9 .:dms\-]*$"


def parse(
    cells: pa.ChunkedArray, allowed: set[str], *, decimal_comma: bool
) -> tuple[pa.ChunkedArray, set[str]]:
    """Return cells as the first allowed kind that holds them, and all the kinds that do."""
    if allowed != {"text"}:
        sample = cells.slice(0, _SAMPLE)
        found = _numbers(sample, allowed) and _numbers(cells, allowed)
        if not found and _numbers(_tidy(sample, decimal_comma), allowed):
            found = _numbers(_tidy(cells, decimal_comma), allowed)
        if found:
            return found
    words = without(pc.utf8_trim_whitespace(cells), "^(null|NULL|Null)?$")
    if _any(pc.starts_with(words, "'")):
        words = pc.replace_substring_regex(words, f"^'({_FORMULA})", r"\1")
    return words, {"text"}


def keep_as_text(words: pa.Array) -> pa.Array:
    """Put an apostrophe before each cell that a spreadsheet would run. `parse` removes it."""
    runs = pc.match_substring_regex(words, f"^{_FORMULA}")
    if not _any(runs):
        return words
    runs = pc.and_not(runs, pc.match_substring_regex(words, _HARMLESS))
    return pc.if_else(runs, pc.utf8_replace_slice(words, 0, 0, "'"), words)


def _any(flags: pa.ChunkedArray) -> bool:
    return bool(pc.any(flags).as_py())


def _all_match(cells: pa.ChunkedArray, pattern: str) -> bool:
    return not any(
        _any(pc.invert(pc.match_substring_regex(part, pattern)))
        for part in (cells.slice(0, _SAMPLE), cells)
    )


def without(cells: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    """Return cells with those that match a pattern made null."""
    gaps = pc.match_substring_regex(cells, pattern)
    return pc.if_else(gaps, pa.nulls(1, pa.string())[0], cells) if _any(gaps) else cells


def _tidy(cells: pa.ChunkedArray, decimal_comma: bool) -> pa.ChunkedArray:
    """Return numbers as they are typed in the one spelling that Arrow reads."""
    words = "|".join(word.replace("\\", r"\\") for word in MISSING_WORDS)
    cells = without(pc.utf8_ltrim(pc.utf8_trim_whitespace(cells), "+"), f"(?i)^({words})$")
    cells = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")
    return pc.replace_substring(cells, ",", ".") if decimal_comma else cells


def _cast(cells: pa.ChunkedArray, kind: str) -> pa.ChunkedArray | None:
    try:
        for chunk in (cells.slice(0, _SAMPLE), cells):  # Arrow is slow to fail on many cells.
            numbers = chunk.cast(kind)
    except pa.ArrowInvalid:
        return None
    return numbers


def _numbers(cells: pa.ChunkedArray, allowed: set[str]) -> tuple[pa.ChunkedArray, set[str]] | None:
    """Do `parse` for cells that are spelled as Arrow reads them, or return None."""
    if cells.null_count == len(cells):
        kind = first_kind(allowed)
        return cells.cast({"empty": "float64", "digits": "string"}.get(kind, kind)), allowed
    if "bool" in allowed and _all_match(cells, "(?i)^(true|false)$"):
        return cells.cast("bool"), {"bool", "text"}
    if allowed & {"int64", "uint64", "digits"} and _all_match(cells, r"^-?[0-9]+$"):
        return _whole_numbers(cells, allowed - {"empty", "bool"})
    numbers = _floats(cells) if "float64" in allowed else None
    if numbers is None or not _any(pc.invert(pc.is_nan(numbers))):  # "nan" tells no type.
        return None
    return numbers, {"float64", "text"}


def _floats(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Return cells as floats, unless some are not numbers or are identifiers that would round."""
    numbers = _cast(cells, "float64")
    large = numbers is not None and (pc.max(pc.abs(numbers)).as_py() or 0) >= _EXACT_IN_A_FLOAT
    return None if large and _any(pc.match_substring_regex(cells, "^-?[0-9]{16,}$")) else numbers


def _whole_numbers(cells: pa.ChunkedArray, kinds: set[str]) -> tuple[pa.ChunkedArray, set[str]]:
    if _any(pc.match_substring_regex(cells, r"^-?0[0-9]")):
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
