"""The tables and columns of the Legacy Surveys, DES and Pan-STARRS."""

from ..catalog._new_columns import ColumnSpec
from ._layouts import Columns, Layout, position_columns, with_error

_REDDENING = ColumnSpec("E(B-V) from SFD98, unscaled", "phot.color.excess", unit="mag")


def _identifier(survey: str) -> ColumnSpec:
    return ColumnSpec(f"{survey} identifier", "meta.id;meta.main", None, "i8")


def _code(description: str, dtype: str = "i2", ucd: str = "meta.code.qual") -> ColumnSpec:
    return ColumnSpec(description, ucd, None, dtype)


def _legacy_columns() -> Columns:
    columns = {"ls_id": _identifier("Legacy Surveys"), **position_columns("ra", "dec")}
    columns |= {
        "type": _code("Best model: PSF for a point source", "U", "src.morph.type"),
        "release": _code("Camera and processing", "i4", "meta.version"),
        "brick_primary": _code("1 for a primary detection"),
        "maskbits": _code("Bits for bright stars, saturation and masks", "i4"),
    }
    for band in "g", "r", "i", "z", "w1", "w2":
        columns[f"flux_{band}"] = ColumnSpec(
            f"Model flux in {band} (AB)", "phot.flux", ".5g", unit="nanomaggy"
        )
        columns[f"flux_ivar_{band}"] = ColumnSpec(
            f"Inverse variance of flux_{band}: 0 if not observed",
            "stat.weight;phot.flux",
            ".5g",
            unit="nanomaggy-2",
        )
    for band in "grz":
        columns[f"fiberflux_{band}"] = ColumnSpec(
            f"Flux in {band} within a 1.5 arcsec fibre", "phot.flux", ".5g", unit="nanomaggy"
        )
    return columns | {"ebv": _REDDENING}


def _des_columns() -> Columns:
    columns = {"coadd_object_id": _identifier("DES"), **position_columns("ra", "dec")}
    shape = _code("0 or 1 for a star, 2 or 3 for a galaxy", ucd="src.morph.type")
    columns["extended_class_coadd"] = shape
    for b in "grizy":
        columns |= with_error(f"mag_auto_{b}", f"magerr_auto_{b}", f"DES {b}, Kron (AB)")
        columns |= with_error(f"wavg_mag_psf_{b}", f"wavg_magerr_psf_{b}", f"DES {b}, PSF (AB)")
        columns[f"flags_{b}"] = _code(f"SExtractor's flags in {b}: under 4 is good")
        columns[f"imaflags_iso_{b}"] = _code(f"Bad pixels in {b}: 0 is none", "i4")
    return columns | {"ebv_sfd98": _REDDENING}


def _panstarrs_columns() -> Columns:
    columns = {"objID objID": _identifier("Pan-STARRS")}
    columns |= position_columns("raMean RAJ2000", "decMean DEJ2000")
    columns["nDetections Nd"] = _code("Detections in single exposures", ucd="meta.number")
    columns["qualityFlag Qual"] = _code("Bits of quality: 4 is a good measurement")
    for b in "grizy":
        for kind, at_cds in ("PSF", f"{b}mag"), ("Kron", f"{b}Kmag"):
            names = f"{b}Mean{kind}Mag {at_cds}", f"{b}Mean{kind}MagErr e_{at_cds}"
            columns |= with_error(*names, f"Pan-STARRS {b}, mean {kind} (AB)")
    return columns


LEGACY = Layout("ls_dr10.tractor", "", _legacy_columns(), ("brick_primary = 1",))
DES = Layout("des_dr2.main", "", _des_columns())
# CDS holds DR1, with this cut made already, and MAST holds DR2.
PANSTARRS = Layout("ps1_dr2.mean_object", "II/349/ps1", _panstarrs_columns(), ("nDetections >= 3",))
