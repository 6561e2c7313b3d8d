"""One source: its fluxes, its colours, the terms of its probabilities and its p(z)."""

import contextlib
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Table
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from .._models.model import ModelLike
from .._results.band_names import band_label, column_pattern
from .._results.explanation import Explanation, colour_indices
from .._schema.classes import CLASSES, STAR
from .._schema.result import Result
from ..catalog._catalogue import Catalogue, Source
from ..catalog._stream import guarded_output
from ..photometry._cells import Rows as Cells
from ..photometry._inputs import family_indices
from ..sky._positions import positions
from ._binning import centres
from ._planes import colour_planes, draw_plane
from ._style import (
    COLOUR,
    CREATOR,
    LEGEND,
    LITERAL,
    NEUTRAL,
    PLURAL,
    SINGULAR,
    new_axes,
    rendered,
    short,
    split,
)

SIZE = (10.0, 6.5)
_MOST_OTHERS = 20_000
_LONGEST_BAR = 6  # In powers of ten.


def explanation(
    result: Source, row: int, model: ModelLike = None, *, prefix: str = "", ax: Axes | None = None
) -> Axes:
    """Draw why one source got its class: its fluxes, colours, `~astrosheep.explain` and p(z).

    Parameters
    ----------
    result, row, model, prefix
        As for `~astrosheep.explain`.
    ax : `~matplotlib.axes.Axes`, optional
        By default, those of a new figure.

    Returns
    -------
    `~matplotlib.axes.Axes`
        Those that hold the title.
    """
    catalogue = Catalogue(result)
    source = Explanation.of(catalogue, row, model, prefix)
    draw_explanation(source, catalogue.head, ax := ax or new_axes(SIZE))
    return ax


def write_explanation(
    source: Explanation, catalogue: Catalogue, path: str, *, overwrite: bool
) -> None:
    """Save the figure, in place of no file but an earlier one."""

    def is_ours(existing: Catalogue) -> bool:
        return CREATOR.encode() in existing.paths[0].read_bytes()

    with guarded_output(path, [catalogue], overwrite=overwrite, replaces=is_ours) as temporary:
        picture = rendered(
            partial(draw_explanation, source, catalogue.head),
            SIZE,
            Path(path).suffix[1:].lower(),
            200,
        )
        temporary.write_bytes(picture)


def draw_explanation(source: Explanation, others: Table, ax: Axes) -> None:
    """Draw a source in the space of some axes, among some ``others`` of its table."""
    _, top, bottom = split(ax, 3, 1, height_ratios=[0.09, 1, 1])[:, 0]
    ax.set_axis_off()
    ax.text(0.5, 0.5, _title(source), ha="center", va="center", size="large", in_layout=False)
    planes = colour_planes(source)
    panels = split(top, 1, 1 + len(planes), width_ratios=[1.25] + [1] * len(planes))[0]
    _draw_fluxes(source, panels[0])
    view = Result(others[:: len(others) // _MOST_OTHERS + 1], source.source.prefix)
    values = source.plan.reader(view.table)(slice(0, len(view.table))).photometry.values
    safe = view.flags == 0 if view.has("warning_flag") else slice(None)
    classes = view.probabilities.argmax(axis=0)
    for panel, plane in zip(panels[1:], planes, strict=True):
        draw_plane(source, plane, values[plane][:, safe], classes[safe], panel)
    if planes:
        handles = [Patch(color=c, label=name) for c, name in zip(COLOUR, PLURAL, strict=True)]
        panels[1].legend(handles=handles, loc="upper left", **LEGEND | {"handlelength": 0.7})
    has_redshifts = "z_phot_qso" in source.plan.part.estimator.outputs
    panels = split(bottom, 1, 1 + has_redshifts, width_ratios=[1.4, 1][: 1 + has_redshifts])[0]
    _draw_terms(source, panels[0])
    if has_redshifts:
        _draw_redshifts(source, panels[1])


def _title(source: Explanation) -> str:
    best, place = int(source.probabilities.argmax()), position_text(source.source.table)
    text = f"Row {source.row}{' at ' * bool(place)}{place}: {SINGULAR[best].lower()}, "
    text += probability_text(source.probabilities[best])
    return f"{text}\nFlag {flag.value}: {flag.meaning}" if (flag := source.flag) else text


def position_text(row: Table) -> str:
    """Return a source's RA and Dec in degrees, or nothing if it has none."""
    with contextlib.suppress(ValueError):
        (ra,), (dec,) = positions(row)
        if np.isfinite(ra + dec):
            return f"{ra:.5f}, {dec:+.5f}".replace("-", "\N{MINUS SIGN}")
    return ""


def probability_text(p: float) -> str:
    """Return "p = 0.93", and never claim certainty."""
    return "p > 0.999" if p > 0.999 else "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def _draw_fluxes(source: Explanation, ax: Axes) -> None:
    """Draw every magnitude as the model read it. The scale is that of the logarithm of flux."""
    plan, values = source.plan.columns, source.values
    inputs, main = plan.inputs, colour_indices(plan.inputs, values)
    cells = Cells(plan.arrays(source.source.table), slice(0, 1))
    with np.errstate(all="ignore"):
        for band in plan.bands.values():
            band.read(cells, np.empty(1, np.float32))
    is_known = all(inputs[n].wavelength for n in main)
    others = [[n for n in f if n not in main and n in plan.bands] for f in family_indices(inputs)]
    families = [main, *(f for f in others if is_known and np.isfinite(values[f]).any())]
    for family, marker in zip(families, "osD^v", strict=False):
        x = np.array([inputs[n].wavelength if is_known else main.index(n) for n in family])
        y = [values[n] + inputs[n].vega_offset for n in family]
        errors = [cells.bands[plan.bands[n].column].errors for n in family]
        errors = [np.nan if error is None else min(error[0], 1) for error in errors]
        style: dict[str, Any] = {"color": "black", "markersize": 5, "zorder": 3}
        if family is not main:
            style, x = {"color": "0.5", "markersize": 5, "markerfacecolor": "none"}, 1.035 * x
        columns = [plan.bands[n].column for n in family if inputs[n].is_optical]
        name = short(column_pattern(columns), 24)
        ax.errorbar(x, y, errors, marker=marker, linestyle="", linewidth=0.9, label=name, **style)
    labels = [short(band_label(inputs[n]), 10) for n in main]
    if is_known:
        waves = np.array([inputs[n].wavelength for n in main])
        ax.set(xscale="log", xlim=(waves.min() / 1.2, waves.max() * 1.2))
        ticks = [0.3, 0.5, 1, 2, 5, 10, 20] if waves.max() > 1.5 else [0.4, 0.5, 0.6, 0.8, 1, 1.2]
        ticks = [tick for tick in ticks if waves.min() / 1.2 < tick < waves.max() * 1.2]
        ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        ax.minorticks_off()
        ax.set(xlabel="Wavelength (\N{MICRO SIGN}m)", ylabel="AB magnitude")
        for wave, label in zip(waves, labels, strict=True):
            place: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "ha": "center"}
            ax.text(wave, 0.93, label, size="small", color=NEUTRAL, **place)
    else:
        ax.set_xticks(range(len(main)), labels, rotation=45, ha="right", **LITERAL)
        ax.set_ylabel("Magnitude")
    ax.set_title("Photometry", size="medium")
    low, high = ax.get_ylim()
    reach = max(high - low, 1.5) / 2
    ax.set_ylim((low + high) / 2 + 1.2 * reach, (low + high) / 2 - 1.25 * reach)
    if len(families) > 1:
        for text in ax.legend(loc="lower right", handletextpad=0.2, **LEGEND).get_texts():
            text.set(**LITERAL)


def _draw_terms(source: Explanation, ax: Axes) -> None:
    """Draw how far each term moves the likeliest class against each of the others."""
    terms = np.array([*source.terms.values()])
    terms = np.vstack([terms, terms.sum(axis=0)]) / np.log(10)
    best, places = int(source.probabilities.argmax()), np.arange(len(terms), dtype=float)
    places[-1] += 0.3
    rivals = [code for code in range(len(CLASSES)) if code != best]
    odds = terms[:, [best]] - terms[:, rivals]
    low, high = min(odds.min(), 0), max(odds.max(), 0)
    low, high = max(low, -_LONGEST_BAR), min(high, _LONGEST_BAR)
    for shift, code, lengths in zip((-0.19, 0.19), rivals, odds.T, strict=True):
        name = f"over {SINGULAR[code].lower()} ({probability_text(source.probabilities[code])})"
        bars = ax.barh(
            places + shift, lengths.clip(low, high), 0.36, color=COLOUR[code], label=name
        )
        ax.bar_label(bars, [*map(_factor_text, lengths)], padding=3, size="x-small")
    names = [name.capitalize() for name in source.terms]
    ax.set_yticks(places, [*names, "All together"])
    ax.get_yticklabels()[-1].set_fontweight("bold")
    ax.tick_params(axis="y", length=0)
    ax.axvline(0, color="black", linewidth=0.8)
    ax.axhline(places[-1] - 0.65, color="0.8", linewidth=0.8)
    margin = 0.17 * max(high - low, 1)
    ax.set(xlim=(low - margin, high + margin), ylim=(places[-1] + 0.6, -0.6))
    ax.set_xlabel(f"log$_{{10}}$ of the odds of a {SINGULAR[best].lower()}")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 0.98), ncols=2, **LEGEND)


def _factor_text(powers: float) -> str:
    sign = "\N{MULTIPLICATION SIGN}" if powers > -0.02 else "\N{DIVISION SIGN}"
    if abs(powers) > _LONGEST_BAR:
        return f"{sign} >10$^{_LONGEST_BAR}$"
    factor = float(f"{10 ** abs(powers):.2g}")
    return f"{sign} {factor:,.{int(factor < 10)}f}"


def _draw_redshifts(source: Explanation, ax: Axes) -> None:
    """Draw p(z) as a galaxy and as a quasar, unless one is far less likely than the other."""
    edges, p = np.linspace(0, 7, 701), source.probabilities[:STAR] + 1e-30
    estimator, z, top = source.plan.part.estimator, centres(edges), 0.5
    for code in np.flatnonzero(p > 0.02 * p.max()).tolist():
        best, low, high = source.redshift(code)
        if np.isnan(best):  # The model knows only the other class's redshifts.
            continue
        weights = np.eye(STAR, dtype="f4")[:, [code]]
        cdf = estimator.redshift_cdf(source.values[:, None], edges, weights)[0]
        cdf = (cdf - cdf[0]) / (cdf[-1] - cdf[0])
        density, colour = np.diff(cdf) / np.diff(edges), COLOUR[code]
        name = f"If a {SINGULAR[code].lower()}: z = {best:.2f} ({low:.2f} to {high:.2f})"
        ax.plot(z, density, color=colour, linewidth=1.3, label=name)
        ax.fill_between(z, density, where=(z > low) & (z < high), color=(colour, 0.25), lw=0)
        top = max(top, 1.15 * np.interp(0.99, cdf, edges))
    ax.set(xlim=(0, min(top, 7)), ylim=(0, 1.3 * ax.get_ylim()[1]))
    ax.set(xlabel="Redshift", ylabel="$p(z)$")
    ax.set_title("Redshift, with its 68% interval", size="medium")
    if ax.lines:
        ax.legend(loc="upper right", **LEGEND)
