"""The papers' spectroscopic training sets, page by page from SkyServer."""

import hashlib
import itertools
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from astropy.config import get_cache_dir
from astropy.table import Table

from .. import catalog
from .._checks import whole_number
from ..catalog._atomic import PathLike
from ..catalog._joining import join
from ..catalog._new_columns import ColumnSpec
from ..catalog._stream import check_output
from ..catalog._writing import output_format
from ._errors import ServiceError
from ._paging import rows_to_ask, shrinking, up_to
from ._regions import check_limit, choose
from ._sdss_schema import OBJECT_COLUMNS, SPECTRUM_COLUMNS, WISE_JOINS
from ._service import MIN_PAGE_ROWS, PAGE_ROWS, TIMEOUT
from ._skyserver import MAX_ROWS, Selection, SkyServer

# Each paper's release, quality cut, and whether it keeps objects that WISE did not see.
PAPERS = {
    "sheep": ("DR15", "s.zWarning IN (0,16)", "JOIN"),
    "vexas": ("DR16", "s.zWarning = 0", "LEFT JOIN"),
}
_SPLIT = ColumnSpec("train or test (a fifth), fixed by objID", "meta.code.member", None, "S5")


def training_set(paper: str = "sheep", **options: Any) -> Table:
    """Fetch a paper's SDSS training set into memory, ready for `~astrosheep.train`.

    It takes the options of `download_training_set`, except ``overwrite``, and also resumes.
    """
    with _fetched_pages(paper, Path(get_cache_dir(), "astrosheep", "training"), **options) as (
        pages,
        _,
    ):
        return join(pages)


def download_training_set(
    paper: str, path: PathLike, *, overwrite: bool = False, **options: Any
) -> int:
    """Write a paper's SDSS training set to a file, with about one page in memory.

    Finished pages wait in a folder beside the file, so the disk needs room for two copies. After
    a failure or an interruption, the same call resumes from the last of them.

    Parameters
    ----------
    paper : {"sheep", "vexas"}
        SHEEP takes DR15 spectra with ``zWarning`` 0 or 16 and a WISE match.
        VEXAS takes DR16 spectra with ``zWarning`` 0.
    path : str or `~pathlib.Path`
        The file to write, in the format of its suffix.
    overwrite : bool, optional
        Replace the file if it exists.
    **options
        ``release``, ``wise``, ``limit``, ``url`` and ``timeout`` are as for `sdss`.
        ``page_rows`` is the rows in one request (50,000). ``all_spectra=True`` keeps an object's
        repeated spectra, as the SHEEP paper did; divide such a table only by its ``split`` column.

    Returns
    -------
    int
        The rows written. They have the columns of `sdss`, with ``class``, ``subClass``,
        ``redshift``, ``redshiftErr``, ``zWarning``, ``split`` and ``specObjID``. That is text,
        since it can exceed 2**63 and VOTable has no unsigned integers. To score a model, train on
        the rows whose ``split`` is ``train``. The other fifth is ``test``, chosen by ``objID``.
    """
    output_format(path)
    check_output(path, overwrite=overwrite)
    with _fetched_pages(paper, Path(path).expanduser(), **options) as (pages, rows):
        catalog.write_chunks(pages, path, overwrite=overwrite)
    return rows


@contextmanager
def _fetched_pages(
    paper: str,
    beside: Path,
    *,
    release: str | int | None = None,
    wise: str = "allsky",
    all_spectra: bool = False,
    limit: int | None = None,
    page_rows: int = PAGE_ROWS,
    url: str | None = None,
    timeout: float = TIMEOUT,
) -> Iterator[tuple[Iterator[Table], int]]:
    """Download every page, yield an iterator of them and their row count, and then delete them."""
    usual_release, quality, wise_join = PAPERS[choose("paper", paper, PAPERS)]
    infrared = WISE_JOINS[choose("wise", wise, WISE_JOINS)]
    whole_number("page_rows", page_rows, MIN_PAGE_ROWS, MAX_ROWS)
    check_limit(limit)
    server = SkyServer(usual_release if release is None else release, url, timeout)
    server.page_rows = rows_to_ask(limit, page_rows)
    spectra, objects = (
        ("SpecPhotoAll", "PhotoObjAll") if all_spectra else ("SpecPhoto", "PhotoPrimary")
    )
    selection = Selection(
        OBJECT_COLUMNS | infrared.columns | SPECTRUM_COLUMNS,
        f"{spectra} s JOIN {objects} p ON p.objID = s.objID{infrared.sql(wise_join)}",
        (quality,),
        "specObjID" if all_spectra else "objID",
    )
    server.first_query = selection.sql(server.page_rows, None)
    request = hashlib.sha256(repr((server.address, selection)).encode()).hexdigest()[:16]
    folder = beside.with_name(f"{beside.name}.pages-{request}")
    try:
        lengths = [len(page) for page in up_to(limit, server, _resumed(server, selection, folder))]
    except ServiceError as error:
        advice = f" Pages so far are in {folder}: run it again to resume." * folder.exists()
        raise ServiceError(f"{error}{advice}") from error
    meta = server.record(Table(), server.release).meta

    def finished() -> Iterator[Table]:
        for number, length in enumerate(lengths):
            bare = catalog.read(_page_path(folder, number))
            columns = [
                spec.column(
                    name, np.asarray(bare[name])[:length], np.ma.getmaskarray(bare[name])[:length]
                )
                for name, spec in selection.specs().items()
            ]
            yield Table(
                [*columns, _SPLIT.column("split", _split(columns[0]))], meta=meta, copy=False
            )

    yield finished(), sum(lengths)
    shutil.rmtree(folder)


def _resumed(server: SkyServer, selection: Selection, folder: Path) -> Iterator[Table]:
    """Yield the pages that a folder has, and then fetch, save and yield the rest."""
    last = None
    for saved in itertools.count():
        if not _page_path(folder, saved).exists():
            break
        page = catalog.read(_page_path(folder, saved))
        last = page["objID"][-1] if len(page) else last
        yield page
    rest = shrinking(lambda after: server.pages(selection, after), "objID", last)
    for number, page in enumerate(rest, saved):
        folder.mkdir(parents=True, exist_ok=True)
        # Without descriptions, whose header would take as long to write and read as the rows.
        bare = Table({name: page[name].data for name in page.colnames}, copy=False)
        catalog.write(bare, _page_path(folder, number))
        yield page


def _page_path(folder: Path, number: int) -> Path:
    return folder / f"{number:05d}.fits"


def _split(identifiers: Any) -> np.ndarray:
    """Send a fifth of the objects to the test rows, the same ones in every download."""
    scrambled = np.asarray(identifiers).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return np.where(scrambled < 2**64 // 5, "test", "train")
