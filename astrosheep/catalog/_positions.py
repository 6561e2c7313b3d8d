"""Find the columns that hold a table's sky positions, and their units."""

import re
from typing import Any

from astropy import units as u
from astropy.table import Table

from ._columns import column_name, find_name, list_names

# ra, _RAJ2000, RA_ICRS, RAICRS, RAd, PLUG_RA, OBSRA, raMean, "RA (deg)", ALPHAWIN_J2000 and the
# like, with any suffix that a join adds.
_RA_NAME = re.compile(
    r"(|.*[_.]|obs|obj|photo)ra((?:j?2000|icrs|deg|d|mean|stack)?(?:[_. (\[].*|\d)?)"
    r"|()alpha((?:win|peak)?(?:_j?2000|_sky)?(?:_\d+|_[xy])?)"
    r"|()right_ascension(_.*)"
)
# Words that make such a name something other than the source's own position of today.
_OTHER_QUANTITY = re.compile(
    r"1950|err|(?<![a-z])(e|d|delta|diff|unc|sig|sigma|std|rms|ivar|var|cov|corr|pm|off|offset"
    r"|min|max)(?![a-z])"
)
_POINTING = re.compile(r"(?<![a-z])(plate|field|tile|cen|center|centre)(?![a-z])")
_SUFFIXED_COLUMNS = 5  # An ending that so many columns share is the name of their catalogue.
_UNIT_NAMES = {
    **dict.fromkeys(["deg", "degree", "degrees", "d:m:s", "dms"], u.deg),
    **dict.fromkeys(["h", "hr", "hour", "hours", "h:m:s", "hms"], u.hourangle),
    **dict.fromkeys(["rad", "radian", "radians"], u.rad),
}


def position_names(table: Table, ra: str | None = None, dec: str | None = None) -> tuple[str, ...]:
    """Return the names of the RA and Dec columns, or of the one SkyCoord column.

    Unless they are given, plain ``ra`` and ``dec`` come first, then the leftmost position
    (in a joined table, the one that every row has), then any that UCDs mark. Text comes last.
    """
    if ra is not None or dec is not None:
        names = tuple(column_name(table, name) for name in (ra, dec) if name is not None)
        if len(names) == 1 and not _is_skycoord(table[names[0]]):
            raise ValueError("Give both ra and dec, or one SkyCoord column.")
        return names
    every = table.colnames
    plain = find_name(every, "ra", "right_ascension"), find_name(every, "dec", "declination")
    if plain[0] and plain[1]:
        return plain[0], plain[1]
    found = [
        *filter(None, (_named_position(table, name) for name in table.colnames)),
        *_pair_by_ucd(table, ";meta.main"),
        *_pair_by_ucd(table, ""),
    ]
    if not found:
        raise ValueError(
            f"The table has no sky positions, such as ra and dec; it has "
            f"{list_names(table.colnames)}. Name the columns with ra and dec."
        )
    return min(found, key=lambda names: len(names) == 2 and table[names[0]].dtype.kind in "SUO")


def _is_skycoord(column: Any) -> bool:
    return hasattr(type(column), "transform_to")  # Spares the import of astropy.coordinates.


def _pair_by_ucd(table: Table, ending: str) -> list[tuple[str, ...]]:
    first: dict[str, str] = {}
    for name, column in table.columns.items():
        if not (_OTHER_QUANTITY.search(name.lower()) or _POINTING.search(name.lower())):
            first.setdefault(str((column.info.meta or {}).get("ucd")).lower(), name)
    ucds = f"pos.eq.ra{ending}", f"pos.eq.dec{ending}"
    return [tuple(first[ucd] for ucd in ucds)] if first.keys() >= set(ucds) else []


def _named_position(table: Table, name: str) -> tuple[str, ...]:
    """Return the columns of the position that starts at this one, if one does."""
    if _is_skycoord(table[name]):
        return (name,)
    match = _RA_NAME.fullmatch(name.strip().lower())
    if not match or _OTHER_QUANTITY.search(match[0]):
        return ()
    before, after = (part for part in match.groups() if part is not None)
    sharing = sum(other.lower().endswith(after) for other in table.colnames)
    if _POINTING.search(before if sharing >= _SUFFIXED_COLUMNS else match[0]):
        return ()
    endings = dict.fromkeys([after, after.replace("hms", "dms")])
    words = "dec", "de", "decl", "delta", "declination"
    dec = find_name(table.colnames, *(before + word + end for end in endings for word in words))
    return (name, dec) if dec else ()


def angle_unit(name: str, unit: Any) -> Any:
    """Return a column's angular unit, which its name may give (``ra_rad``), or None."""
    written = str(unit or "").strip("\"' ").lower()
    if not written:
        words = re.findall("[a-z]+", name.lower())
        return _UNIT_NAMES.get(words[-1]) if len(words) > 1 else None  # RAd is in degrees.
    unit = _UNIT_NAMES.get(written, unit)
    if not unit.is_equivalent(u.deg):
        raise ValueError(f"Column {name!r} has the unit {unit}, which is not an angle.")
    return unit
