"""The spectroscopic sample of section 3.7: spectra matched to photometry, with repeats merged."""

from collections.abc import Iterable

import numpy as np
from astropy import units as u
from astropy.table import Table

from .._keys import Key
from .._schema.classes import CLASSES, UNLABELLED, class_codes
from ..catalog._catalogue import as_chunks, as_table
from ..catalog._columns import get_column
from ..catalog._extending import with_columns
from ..catalog._new_columns import ColumnSpec
from ..catalog._values import as_floats, as_text
from ..sky._matching import nearest_neighbours
from ..sky._positions import positions
from ._spectroscopy import CLASS, REDSHIFT
from ._surveys import MATCH_RADIUS

_CLEAN_FIRST = "Pass each survey's table through vexas.clean_spectra first."
_SPECS = {
    "class": CLASS,
    "redshift": REDSHIFT,
    "surveys": ColumnSpec("The surveys with a spectrum, joined by +", "meta.dataset", None, "U"),
    "n_spectra": ColumnSpec("How many spectra match", "meta.number", "1d", "i4"),
    "main": ColumnSpec("Whether in the main sample, not the auxiliary", "meta.code", None, "bool"),
}


def spectroscopic_sample(
    table: Table,
    spectra: Table | Iterable[Table],
    *,
    radius: u.Quantity | str = MATCH_RADIUS,
    main: str = "SDSS",
    prefix: str = "",
    overwrite: bool = False,
) -> Table:
    """Label a catalogue's sources from spectroscopic surveys.

    Each spectrum goes to its nearest source. A source with several gets their median redshift,
    or is dropped if they differ in class.

    Parameters
    ----------
    table : `~astropy.table.Table`
        Photometry with positions.
    spectra : `~astropy.table.Table` or list of them
        Results of `clean_spectra`.
    radius : `~astropy.units.Quantity` or str
        The largest separation.
    main : str
        The survey whose sources make the main sample; the rest are auxiliary.
    prefix, overwrite
        As in `~astrosheep.classify`.

    Returns
    -------
    `~astropy.table.Table`
        The labelled rows in order, with ``class``, ``redshift``, ``surveys``, ``n_spectra`` and
        ``main``. In the metadata, ``AS_NSPEC`` counts the spectra that matched, ``AS_NREP`` the
        sources with several, and ``AS_NCONF`` those dropped for conflicting labels.
    """
    ra, dec, codes, redshifts, surveys = _gather(spectra)
    sources = nearest_neighbours((ra, dec), positions(as_table(table)), radius)[0]
    matched = np.flatnonzero((sources >= 0) & (codes != UNLABELLED))
    order = matched[np.lexsort((redshifts[matched], sources[matched]))]  # NaN sorts last.
    codes, redshifts, surveys = codes[order], redshifts[order], surveys[order]
    rows, starts, counts = np.unique(sources[order], return_index=True, return_counts=True)

    agree = np.minimum.reduceat(codes, starts) == np.maximum.reduceat(codes, starts)
    known = np.add.reduceat(np.isfinite(redshifts), starts, dtype=int).clip(1)
    names, which = np.unique(surveys, return_inverse=True)
    if len(names) > 62:
        raise ValueError(f"The spectra may come from at most 62 surveys, not {len(names)}.")
    sets, set_of = np.unique(np.bitwise_or.reduceat(1 << which, starts), return_inverse=True)
    joined = ["+".join(names[bits >> np.arange(len(names)) & 1 > 0]) for bits in sets]
    values = {
        "class": np.array(CLASSES)[codes[starts]],
        "redshift": (redshifts[starts + (known - 1) // 2] + redshifts[starts + known // 2]) / 2,
        "surveys": np.array(joined, str)[set_of],
        "n_spectra": counts,
        "main": np.logical_or.reduceat((np.strings.lower(names) == main.lower())[which], starts),
    }
    columns = [spec.column(prefix + name, values[name][agree]) for name, spec in _SPECS.items()]
    tally = {
        Key.SPECTRA: len(order),
        Key.REPEATED_SPECTRA: np.sum(counts > 1),
        Key.CONFLICTING_SPECTRA: np.sum(~agree),
    }
    meta = {key: int(count) for key, count in tally.items()}
    return with_columns(table[rows[agree]], columns, meta, overwrite=overwrite)


def survey_counts(sample: Table, *, prefix: str = "") -> Table:
    """Count the sources of each class that each survey labelled, as in table 2.

    Parameters
    ----------
    sample : `~astropy.table.Table`
        A result of `spectroscopic_sample`.
    prefix : str
        The prefix that it was made with.

    Returns
    -------
    `~astropy.table.Table`
        ``survey``, ``n_galaxy``, ``n_qso`` and ``n_star``.
    """
    codes = class_codes(get_column(as_table(sample), f"{prefix}class"))
    joined = as_text(get_column(sample, f"{prefix}surveys"))
    counts: dict[str, np.ndarray] = {}
    for names in np.unique(joined).tolist():
        by_class = np.bincount(codes[joined == names], minlength=len(CLASSES))
        for name in names.split("+"):
            counts[name] = counts.get(name, 0) + by_class
    names = ["survey", *(f"n_{name.lower()}" for name in CLASSES)]
    rows = [(name, *by_class) for name, by_class in sorted(counts.items())]
    return Table(rows=rows or None, names=names, dtype=[str, int, int, int])


def _gather(spectra: Table | Iterable[Table]) -> list[np.ndarray]:
    """Return RA, Dec, class, redshift and survey, over all of the tables."""
    pieces = []
    for table in as_chunks(spectra):
        names = ("survey", "class", "redshift")
        survey, label, redshift = (get_column(table, name, _CLEAN_FIRST) for name in names)
        pieces.append((*positions(table), class_codes(label), as_floats(redshift), as_text(survey)))
    if not pieces:
        raise ValueError(f"No spectra were given. {_CLEAN_FIRST}")
    return [np.concatenate(arrays) for arrays in zip(*pieces, strict=True)]
