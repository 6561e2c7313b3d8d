"""Write one self-contained page about a classified catalogue."""

import base64
import contextlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.axes import Axes

from .._models.model import ModelLike
from .._results.methods import methods_of
from .._results.recorded import own_model
from .._schema.flags import WarningFlag
from .._schema.result import DEFAULT_CONFIDENCE
from .._version import __version__
from ..catalog._atomic import PathLike
from ..catalog._catalogue import Catalogue, Source
from ..catalog._parts import is_path
from ..catalog._stream import check_output, guarded_output
from ._candidates import EXPLAINED, Candidates
from ._census import Census, QuasarDensity, provenance
from ._contents import Entry, contents
from ._diagram import Diagram, Tally, count_rows
from ._explanation import SIZE, draw_explanation
from ._rows import Layout, Rows
from ._scores import Scores
from ._style import CLASS_COLOURS, rendered

_CANDIDATES = "Quasar candidates"
_HALF_PAGE = 5.0  # In inches; a wider figure takes the whole width.
_METRICS = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro-F1",
    "ece": "Expected calibration error",
    "precision": "Precision (purity)",
    "recall": "Recall (completeness)",
    "f1": "F1",
    "log_loss": "Log-loss",
    "nmad": "Photo-z NMAD",
    "bias": "Photo-z bias",
    "outliers": "Photo-z outlier fraction",
    "r2": "Photo-z R²",
    "coverage_68": "68% interval coverage",
    "outlier_ece": "p_z_outlier calibration",
    "cde_loss": "CDE loss",
    "pit_ks": "KS distance of the PIT",
}


def report(
    result: Source,
    path: PathLike,
    *,
    overwrite: bool = False,
    prefix: str = "",
    label: str = "class",
    redshift: str | None = "redshift",
    min_confidence: float = DEFAULT_CONFIDENCE,
    model: ModelLike = None,
    umap: bool = False,
) -> dict[str, str]:
    """Write an HTML page with a catalogue's counts, methods, scores, figures and best quasars.

    The catalogue is read once, chunk by chunk. The figures of each class show rows of flag 0.

    Parameters
    ----------
    result : `~astropy.table.Table`, iterable of tables, or path
        What `~astrosheep.classify` returned, chunks of it, or a file of any size that holds it.
    path : path-like
        The page to write, with a name that ends in ``.html``.
    overwrite : bool, optional
        Whether to replace an earlier report.
    prefix : str, optional
        The prefix that the table was classified with.
    label, redshift : str, optional
        The columns with the truth, which are used if the table has them.
    min_confidence : float, optional
        The least ``confidence`` at which a source is drawn as its class.
    model : Model, str or path-like, optional
        The model that classified the table, if it is not a pretrained one.
    umap : bool, optional
        Add the UMAP view, which is slow and needs the extra ``astrosheep[umap]``.

    Returns
    -------
    dict
        The reason for each figure that is left out, by its title. The page lists these too.

    Notes
    -----
    The page has no scripts or links to other files, and ignores your matplotlib backend and style.
    It shows up to 200 metadata entries besides the provenance, each cut at 2,000 characters.

    The PIT histogram and the stacked n(z) need ``z_pdf``. A table with a second set of
    probabilities gets a figure of their differences. A bad value, such as an unknown label, removes
    only the figures and scores that need its column. If the first chunk has no row of flag 0, the
    figures include flagged rows.
    """
    if Path(path).expanduser().resolve().suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"A report is a web page, so {path} should be a file that ends in .html.")
    catalogue = Catalogue(result)
    check_output(path, [catalogue, model], overwrite=overwrite, replaces=_is_report)
    layout = Layout(catalogue.head, prefix, min_confidence, label, redshift)
    census = Census(layout)
    layout.check_named_columns()
    layout.safe_only = bool((layout.result.flags == 0).any())
    model = own_model(layout.result.provenance, model)

    left_out: dict[str, str] = {}
    entries, diagrams = contents(model, umap=umap), dict[Entry, Diagram]()
    quasars = candidates = methods = None
    for entry in entries:
        with _or_left_out(entry.title, left_out):
            diagrams[entry] = entry.make(layout)
    with _or_left_out(_CANDIDATES, left_out):
        candidates = Candidates(layout, model)
    with contextlib.suppress(ValueError):
        quasars = QuasarDensity(layout)
    with contextlib.suppress(ValueError):
        methods = methods_of(layout.result)
    tallies = [
        *dict.fromkeys(d.tally for d in diagrams.values()),
        *filter(None, [quasars, candidates]),
    ]
    failures = _count(catalogue, layout, census, tallies)

    figures, best = [], {}
    for entry, diagram in diagrams.items():
        with _or_left_out(entry.title, left_out):
            if diagram.tally in failures or not diagram.shown:
                raise ValueError(failures.get(diagram.tally, "No row has the values for it."))
            figures.append({"entry": entry, **_picture(diagram.draw, diagram.size)})
    if candidates:
        with _or_left_out(_CANDIDATES, left_out):
            best = _best_quasars(candidates, layout, failures.get(candidates))

    own, other = provenance(layout.result)
    page = _template().render(
        name=catalogue.name if is_path(result) else "Classified table",
        census=census.counts,
        population=layout.result.provenance.population,
        quasars=quasars.densities() if quasars and quasars not in failures else None,
        scores=_score_rows(tally for tally in tallies if tally not in failures),
        provenance=own,
        metadata=other,
        methods=methods,
        candidates=best,
        safe_only=layout.safe_only,
        figures=figures,
        left_out=left_out,
    )
    with guarded_output(path, overwrite=overwrite) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="replace")
    return left_out


@contextlib.contextmanager
def _or_left_out(title: str, left_out: dict[str, str]) -> Iterator[None]:
    """Note why a part of the page cannot be made, and go on with the others."""
    try:
        yield
    except ValueError as error:
        left_out[title] = str(error)


def _is_report(existing: Catalogue) -> bool:
    return b"<footer>Written by astrosheep" in existing.paths[0].read_bytes()


def _count(
    catalogue: Catalogue, layout: Layout, census: Census, tallies: list[Tally]
) -> dict[Tally, str]:
    """Read the catalogue once. A bad column stops only its own tallies, whose errors come back."""
    failures: dict[Tally, str] = {}

    def add(tally: Tally, rows: Rows) -> None:
        try:
            if tally not in failures:
                tally.add(rows)
        except ValueError as error:
            if tally is census:
                raise
            failures[tally] = str(error)

    count_rows(catalogue, layout, [census, *tallies], add, progress=True)
    return failures


def _picture(draw: Callable[[Axes], None], size: tuple[float, float]) -> dict[str, Any]:
    return {"png": base64.b64encode(rendered(draw, size)).decode(), "wide": size[0] > _HALF_PAGE}


def _best_quasars(candidates: Candidates, layout: Layout, failure: str | None) -> dict[str, list]:
    """Return the cells of the likeliest quasars, and the pictures of the first few."""
    if failure or not (sources := candidates.explanations()):
        raise ValueError(failure or "No row of flag 0 is more likely a quasar than not.")
    draws = [partial(draw_explanation, source, layout.first) for source in sources[:EXPLAINED]]
    return {
        "rows": [*map(candidates.cells, sources)],
        "figures": [_picture(d, SIZE) for d in draws],
    }


def _score_rows(tallies: Iterable[Tally]) -> dict[str, dict[str, str]]:
    """Return the text of each score, by metric and then by subset."""
    rows: dict[str, dict[str, str]] = {}
    for tally in tallies:
        if isinstance(tally, Scores) and tally.evaluation.has_rows:
            counts = rows["Sources"] = {}
            for metric, subset, value, count in tally.evaluation.table().iterrows():
                if metric in ("accuracy", "recall", "nmad"):
                    counts.setdefault(subset, f"{count:,}")
                if not metric.startswith("predicted") and value == value:
                    rows.setdefault(_METRICS.get(metric, metric), {})[subset] = f"{value:z.4f}"
    return rows


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(str(__package__), "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["grouped"] = "{:,}".format
    constants = {"colours": CLASS_COLOURS, "flags": WarningFlag, "version": __version__}
    return environment.get_template("report.html.jinja", globals=constants)
