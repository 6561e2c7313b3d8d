"""The released VEXAS DR2 tables, whose column names are looked up as they are fetched."""

import re
from typing import Any

import numpy as np
from astropy.table import MaskedColumn, Table

from .._keys import Key
from ..catalog._columns import find_name, get_column, list_names
from ..catalog._positions import position_names
from ..catalog._values import as_floats, as_text
from ..photometry._extinction import has_extinction
from ._errors import RefusalError
from ._regions import Cone, Positions, check_limit, choose, parse_region
from ._service import TIMEOUT
from ._tap import Tap, TapTable

ESO = "https://archive.eso.org/tap_cat"
# ESO's name for each table, and a pattern for its name in another copy.
TABLES = {
    "des": ("VEXAS_DESW_V2", r"vexas_?de?sw?(_v2)?$"),
    "ps": ("VEXAS_PSW_V2", r"vexas_?psw?(_v2)?$"),
    "sm": ("VEXAS_SMW_V2", r"vexas_?smw?(_v2)?$"),
    "spec": ("VEXAS_SPEC_GOOD_V2", r"vexas_?spec_?good(_v2)?$"),
}
_CLASS_CODES = {0: "STAR", 1: "QSO", 2: "GALAXY"}


def vexas(
    center: Any = None,
    radius: Any = None,
    *,
    survey: str = "des",
    release: str | int | None = None,
    table: str | None = None,
    columns: dict[str, str] | None = None,
    limit: int | None = None,
    batch_size: int | None = None,
    url: str | None = None,
    timeout: float = TIMEOUT,
) -> Table:
    """Fetch rows of a released VEXAS DR2 table from ESO.

    Parameters
    ----------
    center, radius : optional
        As for `sdss`. Without them, ``survey="spec"`` comes whole.
    survey : {"des", "ps", "sm", "spec"}, optional
        VISTA and WISE with DES, Pan-STARRS or SkyMapper; or the training set, VEXAS-SPEC-GOOD.
    release : {"DR2"}, optional
        Also as a number.
    table : str, optional
        The table's name on the service, if it is not detected automatically.
    columns : dict, optional
        The service's names for any of ``ra``, ``dec``, ``id``, ``class`` and ``redshift``
        that are not detected automatically.
    limit, batch_size, url, timeout : optional
        As for `sdss`. ``url`` may be any TAP service that has the tables, such as VizieR's.

    Returns
    -------
    `~astropy.table.Table`
        Every column, as the service names it. Magnitudes are corrected for extinction, and some
        are imputed. Positions each come back once and in order, and ``vexas_matched`` says which
        were found. The training set's labels are renamed ``class`` and ``redshift``.

    Notes
    -----
    ``AS_DERED`` records the correction, so a table with extinction columns needs
    `~astrosheep.deredden` before it is matched.

    The archive's column names are unconfirmed, and are found at run time from their UCDs and usual
    names. For VizieR's copy, whose tables are looked up in ``TAP_SCHEMA``, give
    ``url="https://tapvizier.cds.unistra.fr/TAPVizieR/tap"``.
    """
    survey = choose("survey", survey, TABLES)
    release = choose("release", "DR2" if release is None else release, ["DR2"])
    roles = ["ra", "dec", "id", "class", "redshift"]
    columns = {
        choose("A key of columns", key, roles): name for key, name in (columns or {}).items()
    }
    check_limit(limit)
    whole = survey == "spec" and center is None and radius is None
    region = None if whole else parse_region(center, radius, "vexas", limit)
    if isinstance(region, Positions) and has_extinction(region.table):
        raise ValueError(
            "VEXAS is corrected for extinction and this table is not, so they cannot be mixed. "
            "Run astrosheep.deredden on it first, or leave out its extinction columns."
        )
    server = Tap("ESO TAP" if url is None else "VEXAS TAP", ESO if url is None else url, timeout)
    name, layout = (table, server.columns_of(table)) if table else _find_table(server, survey)
    ra, dec = position_names(layout, columns.get("ra"), columns.get("dec"))
    key = _find_column(
        layout, columns.get("id"), "meta.id;meta.main", "recno", "id", "sourceid_vista"
    )
    if key and layout[key].dtype.kind == "f":
        key = None
    source = TapTable(name, (), ra, dec, key)
    server.first_query = ""  # The look-up is not the query to record.

    def convert(reply: Table) -> Table:
        return _with_labels(reply, columns) if survey == "spec" else reply

    if region is None:
        result = server.whole(source, limit, convert)
    elif isinstance(region, Cone):
        result = server.cone(source, region, limit, convert)
    else:
        found = server.around(source, region.circles(), batch_size, convert(layout), convert)
        result = region.match(found, ra, dec)
    result.meta.setdefault(
        Key.DEREDDENED, "VEXAS magnitudes are corrected for extinction as released"
    )
    return server.record(result, f"{release} {name}")


def _find_table(server: Tap, survey: str) -> tuple[str, Table]:
    """Return the name and columns of a table, under ESO's name or else the service's own."""
    name, pattern = TABLES[survey]
    try:
        return name, server.columns_of(name)
    except RefusalError as refusal:
        listing = server.run(
            "SELECT table_name FROM TAP_SCHEMA.tables "
            "WHERE table_name LIKE '%vexas%' OR table_name LIKE '%VEXAS%'"
        ).table
        names = [word.strip('"') for word in as_text(listing.columns[0]).tolist()]
        found = [name for name in names if re.search(pattern, name, re.I)]
        if len(found) != 1:
            raise RefusalError(
                f"{refusal} Its VEXAS tables are: {list_names(names)}. Name one as table."
            ) from refusal
        return found[0], server.columns_of(found[0])


def _find_column(table: Table, given: str | None, ucd: str, *usual: str) -> str | None:
    """Return the column that the user names, or the only one with a UCD, or one of a usual name."""
    if given is not None:
        return get_column(table, given).name
    tagged = [name for name in table.colnames if table[name].meta.get("ucd", "").lower() == ucd]
    return tagged[0] if len(tagged) == 1 else find_name(table.colnames, *usual)


def _with_labels(reply: Table, columns: dict[str, str]) -> Table:
    """Give the spectroscopic class and redshift the names and values that training expects."""
    label = _find_column(
        reply, columns.get("class"), "src.class", "class", "class_spec", "spec_class"
    )
    redshift = _find_column(
        reply, columns.get("redshift"), "src.redshift", "redshift", "z_spec", "zspec", "z"
    )
    for role, name in ("class", label), ("redshift", redshift):
        if name is None:
            continue
        if (taken := find_name(reply.colnames, role)) not in (None, name):
            reply.rename_column(taken, f"{taken}_2")
        reply.rename_column(name, role)
    if label and reply["class"].dtype.kind in "iuf":
        codes = as_floats(reply["class"])
        words = np.select([codes == code for code in _CLASS_CODES], list(_CLASS_CODES.values()), "")
        reply["class"] = MaskedColumn(words, mask=words == "", description="Spectroscopic class")
    return reply
