"""Every key that astrosheep writes in a table's metadata, with its meaning."""

import re
from typing import NamedTuple


class KeyInfo(NamedTuple):
    """How a key is described, and whether it belongs to a result and so takes its prefix."""

    meaning: str
    of_result: bool


_ESCAPE = re.compile(r"\\([\\nrt]|x[\da-f]{2}|u[\da-f]{4}|U000[\da-f]{5})")
KEYS: dict[str, KeyInfo] = {}


def _key(name: str, meaning: str, *, of_result: bool = False) -> str:
    KEYS[name] = KeyInfo(meaning, of_result)
    return name


def _result_key(name: str, meaning: str) -> str:
    return _key(name, meaning, of_result=True)


class Key:
    """The keys. They are plain strings of at most eight letters, which any FITS writer takes."""

    SIMULATED = _key("AS_SIMUL", "Simulated data")

    VERSION = _result_key("AS_VERS", "Classified by astrosheep")
    METHOD = _result_key("AS_METH", "Method")
    MODEL = _result_key("AS_MODEL", "Model checksum")
    MODEL_NAME = _result_key("AS_MNAME", "Pretrained model")
    POPULATION = _result_key("AS_POP", "Population")
    REASON = _result_key("AS_PWHY", "Reason for the population")
    PRIOR = _result_key("AS_PRIOR", "Class mix")
    PRIOR_ORIGIN = _result_key("AS_PFROM", "Source of the class mix")
    QUASAR_ODDS = _result_key("AS_PODDS", "Factor on quasars' odds, by magnitude")
    UNTRUSTED = _result_key("AS_UNLIK", "Unlike the training rows")
    TERMS = _result_key("AS_TERMS", "Use of dust, position and astrometry")
    TERM_COLUMNS = _result_key("AS_TCOLS", "Position and astrometry columns, as JSON")
    COLUMN_PLAN = _result_key("AS_PLAN", "How each column was read, as JSON")
    INPUTS = _result_key("AS_BANDS", "Inputs")
    FLUXES = _result_key("AS_FLUX", "Your own fluxes, in a result with no AS_PLAN")
    EXTRAS = _result_key("AS_EXTRA", "Your own other inputs, in a result with no AS_PLAN")
    LEFT_OUT = _result_key("AS_OMIT", "Columns left out")
    WOULD_HELP = _result_key("AS_HELP", "Absent columns that would help")
    EXTINCTION = _result_key("AS_DUST", "Extinction taken from")
    SAFE_RANGE = _result_key("AS_SAFE", "Safe magnitude range")
    COLUMNS = _result_key("AS_COLS", "Columns added")

    SELECTED = _result_key("AS_SELEC", "Selected class")
    SELECTED_REDSHIFTS = _result_key("AS_SELZ", "Selected range of redshift")
    SELECTION_GOAL = _result_key("AS_GOAL", "Purity or completeness asked for")
    PURITY = _result_key("AS_PURE", "Expected purity")
    LAST_PURITY = _result_key("AS_PLAST", "Expected purity of the least probable tenth")
    COMPLETENESS = _result_key("AS_COMPL", "Expected completeness")
    CUT = _result_key("AS_CUT", "Lowest probability selected")
    SELECTION_PRIOR = _result_key("AS_SMIX", "Class mix at selection")

    PDF_GRID = _result_key("AS_ZGRID", "Grid of z_pdf")
    PDF_MODEL = _result_key("AS_ZMOD", "Model of z_pdf")
    PDF_POPULATION = _result_key("AS_ZPOP", "Population of z_pdf")
    PDF_PRIOR = _result_key("AS_ZPRIO", "Class mix of z_pdf")
    PDF_GIVEN = _result_key("AS_ZGIVE", "Class assumed for z_pdf")

    DEREDDENED = _key("AS_DERED", "Corrected for extinction")
    DEREDDENED_ROWS = _key("AS_NDRED", "Rows corrected for extinction")
    IMPUTED_ROWS = _key("AS_NIMP", "Rows with an imputed value")
    MATCH_RADIUS = _key("AS_XMRAD", "Cross-match radius, in arcsec")

    MIN_CONFIDENCE = _key("AS_CONF", "Minimum confidence counted")
    UNPLACED_ROWS = _key("AS_NOPOS", "Rows with no position")
    AREA = _key("AS_AREA", "Area, in square degrees")
    FOOTPRINT = _key("AS_FOOT", "Where a map's footprint came from")
    FLAGGED_ROWS = _key("AS_NFLAG", "Flagged rows left out of a map or a sample")
    OUTSIDE_ROWS = _key("AS_NOUT", "Rows outside a map's footprint")
    REDSHIFT_SLICES = _key("AS_ZBINS", "Edges of a map's redshift slices")

    SERVICE = _key("AS_QSERV", "Archive")
    SERVICE_URL = _key("AS_QURL", "Address of the archive")
    RELEASE = _key("AS_QREL", "Data release")
    QUERY = _key("AS_QUERY", "First query")
    QUERY_DATE = _key("AS_QDATE", "Queried on")
    TRUNCATED = _key("AS_TRUNC", "Possibly incomplete")

    GAIA_CORRELATIONS = _key("AS_GCORR", "Whether Gaia's correlations were used")
    GAIA_MAGNITUDE = _key("AS_GMAG", "Faintest G magnitude checked")
    GAIA_SIGNIFICANCE = _key("AS_GSIG", "Significance at which a source counts as moving")
    GAIA_ZERO_POINT = _key("AS_GZERO", "Gaia's parallax zero point")

    CUTS = _key("AS_CUTS", "VEXAS cuts, with the rows that failed each")
    CUT_ROWS = _key("AS_NCUT", "Rows that failed a cut")
    OFFSET_ROWS = _key("AS_NOFFS", "Rows given zero-point offsets")
    SATURATED_ROWS = _key("AS_NSAT", "Rows corrected for saturation")
    SPECTRA = _key("AS_NSPEC", "Spectra matched")
    REPEATED_SPECTRA = _key("AS_NREP", "Repeated spectra")
    CONFLICTING_SPECTRA = _key("AS_NCONF", "Sources dropped for spectra that differ in class")


def meaning_of(name: object) -> str | None:
    """Return the meaning of a name in a table's metadata, if it is a key under any prefix."""
    prefix, start, rest = str(name).upper().rpartition("AS_")
    info = KEYS.get(start + rest)
    return info.meaning if info and (info.of_result or not prefix) else None


def as_ascii(text: str) -> str:
    """Return text, such as users' column names, in a form that a FITS header takes."""
    return text.encode("unicode_escape").decode()


def from_ascii(text: object) -> str:
    """Undo `as_ascii`; None gives no text."""
    return _ESCAPE.sub(lambda m: m[0].encode().decode("unicode_escape"), str(text or ""))
