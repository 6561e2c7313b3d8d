"""What a result takes from a source's position and motion."""

from collections.abc import Iterable

DUST, POSITION, ASTROMETRY = TERMS = ("dust", "position", "astrometry")


def checked_terms(names: Iterable[str] | None) -> tuple[str, ...]:
    """Return some of `TERMS` in their own order. Any text may list several, with commas."""
    listed = [names] if isinstance(names, str) else names or ()
    given = {name.strip().lower() for text in listed for name in str(text).split(",")} - {""}
    if unknown := sorted(given - {*TERMS}):
        raise ValueError(
            f'ignore= (--ignore) takes "dust", "position" and "astrometry", not {unknown[0]!r}.'
        )
    return tuple(name for name in TERMS if name in given)
