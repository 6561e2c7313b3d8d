"""A catalogue's table and columns at its home archive and at CDS, with AllWISE's and Gaia's."""

from dataclasses import dataclass

import numpy as np
from astropy.table import Table

from ..catalog._columns import find_name
from ..catalog._missing import MISSING_MARKERS
from ..catalog._new_columns import ColumnSpec
from ..catalog._values import as_floats, as_text, values_and_mask
from ._paging import empty_table
from ._tap import TapTable
from ._votable import VOService

Columns = dict[str, ColumnSpec]


@dataclass(frozen=True)
class Layout:
    """A catalogue's columns, of which the first three are its identifier, RA and Dec.

    Each is keyed by the home archive's name and then, after spaces, those of the CDS copies.
    """

    tap_name: str
    cds_name: str
    columns: Columns
    cuts: tuple[str, ...] = ()  #: Conditions in ADQL.

    def names(self) -> list[str]:
        """Return the home archive's column names."""
        return [names.split()[0] for names in self.columns]

    def cds_names(self) -> list[str]:
        """Return VizieR's column names."""
        return [names.split()[1] for names in self.columns]

    def tap_table(self) -> TapTable:
        """Return the table on the home archive."""
        key, ra, dec, *_ = self.names()
        return TapTable(self.tap_name, tuple(self.names()), ra, dec, key, self.cuts)

    def empty(self) -> Table:
        """Return the columns with no rows."""
        return empty_table(dict(zip(self.names(), self.columns.values(), strict=True)))

    def conform(self, service: VOService, reply: Table) -> Table:
        """Return a reply as these columns, masking those that its service does not hold."""
        if not len(reply):
            return self.empty()
        columns = []
        for number, (names, spec) in enumerate(self.columns.items()):
            aliases = names.split()
            found = (
                service.find(reply, *aliases) if number < 3 else find_name(reply.colnames, *aliases)
            )
            column = reply[found] if found else np.ma.masked_all(len(reply), spec.dtype)
            values, mask = values_and_mask(column)
            if spec.dtype[0] == "f":
                values = as_floats(column, spec.dtype)
                if spec.unit == "mag":
                    values[np.isin(values, MISSING_MARKERS)] = np.nan
                mask = np.isnan(values)
            elif spec.dtype == "U":
                values = as_text(column)
                mask = values == ""
            elif number == 0 and values.dtype.kind == "f":
                raise service.error(f"sent {found} as floats, which have lost digits.")
            else:
                mask = np.zeros(len(values), bool) if mask is None else mask
                values = np.where(mask, np.zeros((), values.dtype), values)
            columns.append(spec.column(aliases[0], values, mask))
        return Table(columns, copy=False)


def position_columns(ra: str, dec: str, epoch: str = "") -> Columns:
    """Return the columns of a position."""
    return {
        ra: ColumnSpec(f"Right ascension (ICRS{epoch})", "pos.eq.ra;meta.main", ".7f", "f8", "deg"),
        dec: ColumnSpec(f"Declination (ICRS{epoch})", "pos.eq.dec;meta.main", ".7f", "f8", "deg"),
    }


def with_error(
    names: str, error: str, description: str, ucd: str = "phot.mag", unit: str = "mag"
) -> Columns:
    """Return the columns of a quantity, by default a magnitude, and of its error."""
    return {
        names: ColumnSpec(description, ucd, unit=unit),
        error: ColumnSpec(f"Error of {names.split()[0]}", f"stat.error;{ucd}", unit=unit),
    }


def _allwise_columns() -> Columns:
    columns = {"designation AllWISE": ColumnSpec("AllWISE name", "meta.id;meta.main", None, "U")}
    columns |= position_columns("ra RAJ2000", "dec DEJ2000")
    for n in "1234":
        names = f"w{n}mpro W{n}mag", f"w{n}sigmpro e_W{n}mag"
        columns |= with_error(*names, f"W{n} (Vega); a limit if it has no error")
    return columns | {
        "cc_flags ccf": ColumnSpec("Contamination by band: 0 is none", "meta.code.qual", None, "U"),
        "ph_qual qph": ColumnSpec("Quality by band: U is a limit", "meta.code.qual", None, "U"),
    }


def _gaia_columns() -> Columns:
    columns = {"source_id Source": ColumnSpec("Gaia identifier", "meta.id;meta.main", None, "i8")}
    columns |= position_columns("ra RA_ICRS RAdeg", "dec DE_ICRS DEdeg", ", epoch 2016.0")
    for name, cds, description, ucd, unit in (
        ("parallax", "Plx", "Parallax, with no zero point removed", "pos.parallax", "mas"),
        ("pmra", "pmRA", "Proper motion in RA, times cos(dec)", "pos.pm;pos.eq.ra", "mas/yr"),
        ("pmdec", "pmDE", "Proper motion in Dec", "pos.pm;pos.eq.dec", "mas/yr"),
    ):
        columns |= with_error(f"{name} {cds}", f"{name}_error e_{cds}", description, ucd, unit)
    correlation = ColumnSpec("Correlation of the two errors", "stat.correlation")
    columns |= {
        "parallax_pmra_corr PlxpmRAcor": correlation,
        "parallax_pmdec_corr PlxpmDEcor": correlation,
        "pmra_pmdec_corr pmRApmDEcor": correlation,
        "ruwe RUWE": ColumnSpec("Misfit of the astrometry: near 1 is good", "stat.fit.goodness"),
        "astrometric_excess_noise epsi": ColumnSpec("Excess noise", "stat.value", unit="mas"),
        "astrometric_params_solved Solved": ColumnSpec(
            "3 if only a position", "meta.code", None, "i2"
        ),
    }
    for band in ("G", "BP", "RP"):
        name = f"phot_{band.lower()}_mean"
        columns[f"{name}_mag {band}mag"] = ColumnSpec(f"{band} (Vega)", "phot.mag", unit="mag")
        columns[f"{name}_flux_over_error RF{band}"] = ColumnSpec(
            f"S/N in {band}", "stat.snr", ".1f"
        )
    return columns


WISE = {"AllWISE": Layout("allwise_p3as_psd", "II/328/allwise", _allwise_columns())}
GAIA = {
    "EDR3": Layout("gaiaedr3.gaia_source", "I/350/gaiaedr3", _gaia_columns()),
    "DR3": Layout("gaiadr3.gaia_source", "I/355/gaiadr3", _gaia_columns()),
}
