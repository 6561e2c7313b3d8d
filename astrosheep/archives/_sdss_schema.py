"""The columns that we fetch from SkyServer, keyed by their SQL. Objects are the table ``p``."""

from typing import NamedTuple

from ..catalog._new_columns import ColumnSpec

Columns = dict[str, ColumnSpec]


def _magnitude(value: str, error: str, band: str) -> Columns:
    return {
        value: ColumnSpec(band, "phot.mag", unit="mag"),
        error: ColumnSpec(f"Error of {band}", "stat.error;phot.mag", unit="mag"),
    }


def _object_columns() -> Columns:
    columns = {
        "p.objID": ColumnSpec("SDSS object identifier", "meta.id;meta.main", None, "i8"),
        "p.ra": ColumnSpec("Right ascension (ICRS)", "pos.eq.ra;meta.main", ".7f", "f8", "deg"),
        "p.dec": ColumnSpec("Declination (ICRS)", "pos.eq.dec;meta.main", ".7f", "f8", "deg"),
        "p.type": ColumnSpec("Shape: 3 extended, 6 point-like", "src.morph.type", None, "i2"),
        "p.mode": ColumnSpec("1 for a primary detection", "meta.code", None, "i2"),
        "p.clean": ColumnSpec("1 if the photometry is good", "meta.code.qual", None, "i2"),
        "p.flags": ColumnSpec("Bits of the photometric pipeline", "meta.code.qual", None, "i8"),
    }
    for family in ("model", "cModel", "psf", "petro"):
        for b in "ugriz":
            names = f"p.{family}Mag_{b}", f"p.{family}MagErr_{b}"
            columns |= _magnitude(*names, f"SDSS {b}, {family} (AB)")
    return columns | {
        f"p.extinction_{b}": ColumnSpec(f"Extinction in {b}", "phys.absorption", unit="mag")
        for b in "ugriz"
    }


def _all_sky_columns() -> Columns:
    columns: Columns = {}
    for n in "1234":
        columns |= _magnitude(f"w.w{n}mpro", f"w.w{n}sigmpro", f"WISE All-Sky W{n} (Vega)")
    for b in "jhk":
        columns |= _magnitude(f"w.{b}_m_2mass", f"w.{b}_msig_2mass", f"2MASS {b.upper()} (Vega)")
    distance = ColumnSpec("Distance to the WISE source", "pos.angDistance", unit="arcsec")
    return columns | {"x.match_dist": distance}


class WiseJoin(NamedTuple):
    """One kind of WISE photometry: its columns, and each table that is joined for them."""

    columns: Columns
    tables: tuple[str, ...]

    def sql(self, join: str = "LEFT JOIN") -> str:
        """Return the end of a ``FROM`` clause."""
        return "".join(f" {join} {table}" for table in self.tables)


OBJECT_COLUMNS = _object_columns()
WISE_JOINS = {
    "allsky": WiseJoin(
        _all_sky_columns(),
        ("wise_xmatch x ON x.sdss_objid = p.objID", "wise_allsky w ON w.cntr = x.wise_cntr"),
    ),
    "forced": WiseJoin(
        _magnitude("w.w1_mag", "w.w1_mag_err", "WISE W1, forced at the SDSS position (Vega)")
        | _magnitude("w.w2_mag", "w.w2_mag_err", "WISE W2, forced at the SDSS position (Vega)"),
        ("wiseForcedTarget w ON w.objID = p.objID AND w.has_wise_phot = 1",),
    ),
}
PHOTOZ_COLUMNS = {
    "pz.z AS photoz": ColumnSpec("SDSS's photo-z, for galaxies", "src.redshift.phot"),
    "pz.zErr AS photozErr": ColumnSpec("Error of photoz", "stat.error;src.redshift.phot"),
    "pz.photoErrorClass": ColumnSpec("1 if photozErr is reliable", "meta.code.qual", None, "i2"),
}
SPECTRUM_COLUMNS = {
    # Text, because it can pass 2**63 and VOTable has no unsigned integers.
    "s.specObjID": ColumnSpec("SDSS spectrum identifier", "meta.id", None, "S20"),
    "s.class": ColumnSpec("Spectroscopic class", "src.class", None, "S8"),
    "s.subClass": ColumnSpec("Spectroscopic subclass", "src.spType", None, "S32"),
    "s.z AS redshift": ColumnSpec("Spectroscopic redshift", "src.redshift", ".5f"),
    "s.zErr AS redshiftErr": ColumnSpec("Error of redshift", "stat.error;src.redshift", ".5f"),
    "s.zWarning": ColumnSpec("Bits of the redshift's warnings", "meta.code.qual", None, "i4"),
}
