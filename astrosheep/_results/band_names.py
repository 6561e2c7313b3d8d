"""Short names for bands and their columns, in text and in figures."""

from collections.abc import Sequence

from ..photometry._inputs import Input


def band_label(item: Input) -> str:
    """Return a band's usual name, such as "r" or "W1", or else that of its column."""
    return (item.band if item.is_optical else item.band.capitalize()) or item.column or item.name


def column_pattern(columns: Sequence[str]) -> str:
    """Return columns that differ by one letter as a pattern, such as ``psfMag_[gri]``."""
    if columns and len({*map(len, columns)}) == 1:
        places = [n for n, letters in enumerate(zip(*columns, strict=True)) if len({*letters}) > 1]
        if len(places) == 1 and len(first := columns[0]) > 1:
            (n,) = places
            return f"{first[:n]}[{''.join(column[n] for column in columns)}]{first[n + 1 :]}"
    return ", ".join(columns)
