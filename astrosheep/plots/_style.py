"""The colours, words and panels that the figures share."""

import io
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import Colormap, LinearSegmentedColormap, LogNorm, to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from .._schema.classes import CLASSES, class_code

# From Okabe and Ito's palette for colour-blind readers, in the hues that VEXAS DR2 uses.
CLASS_COLOURS = dict(zip(CLASSES, ("#0072B2", "#009E73", "#D55E00"), strict=True))
COLOUR = tuple(CLASS_COLOURS.values())
PLURAL = ("Galaxies", "Quasars", "Stars")
SINGULAR = ("Galaxy", "Quasar", "Star")
CREATOR = "Drawn by astrosheep"
NEUTRAL = "#555555"
GUIDE: dict[str, Any] = {"color": NEUTRAL, "linewidth": 0.8, "linestyle": "--"}
LEGEND: dict[str, Any] = {
    "frameon": False,
    "fontsize": "small",
    "title_fontsize": "small",
    "handlelength": 1.3,
    "columnspacing": 1,
}
# For text from a file, which must never be read as mathtext or TeX.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def short(name: object, most: int = 28) -> str:
    """Return a name from a file as one printable line that fits beside a panel."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def chosen_codes(classes: str | Sequence[str]) -> list[int]:
    """Return the codes of one or more named classes."""
    if not len(classes):
        raise ValueError(f"Name at least one of the classes {', '.join(CLASSES)}.")
    return [class_code(name) for name in ([classes] if isinstance(classes, str) else classes)]


def shades(colour: str) -> Colormap:
    """Return a colour map that runs from a tint of a colour, through it, to a dark shade."""
    rgb = np.array(to_rgb(colour))
    return LinearSegmentedColormap.from_list(colour, [0.82 + 0.18 * rgb, rgb, 0.25 * rgb])


def new_axes(size: tuple[float, float]) -> Axes:
    """Return the axes of a new pyplot figure."""
    import matplotlib.pyplot as plt

    return plt.figure(figsize=size, layout="constrained").add_subplot()


def rendered(
    draw: Callable[[Axes], None], size: tuple[float, float], format: str = "png", dpi: int = 150
) -> bytes:
    """Return a figure as a file's bytes, whatever the user's backend and settings are."""
    with matplotlib.style.context("default"):
        figure, content = Figure(size, dpi, layout="constrained"), io.BytesIO()
        draw(figure.add_subplot())
        if format == "png":  # savefig would lay it out twice.
            FigureCanvasAgg(figure).print_png(content, metadata={"Software": CREATOR})
        else:
            figure.savefig(content, format=format, metadata={"Creator": CREATOR})
    return content.getvalue()


def split(ax: Axes, rows: int, columns: int, **spacing: Any) -> np.ndarray:
    """Divide the space of some axes into rows x columns of panels, of which they are the first."""
    panels = np.full((rows, columns), ax)
    if panels.size > 1:
        box = dict(zip(("left", "bottom", "right", "top"), ax.get_position().extents, strict=True))
        whole = ax.get_subplotspec() or ax.figure.add_gridspec(1, 1, **box)[0]
        if ax.figure.get_layout_engine() is None:
            spacing = {"wspace": 0.4, "hspace": 0.3} | spacing
        grid = whole.subgridspec(rows, columns, **spacing)
        ax.set_subplotspec(grid[0])
        panels.flat[1:] = [ax.figure.add_subplot(grid[n]) for n in range(1, panels.size)]
    return panels


def with_strips(ax: Axes, columns: int = 1) -> np.ndarray:
    """Return a row of main panels, and a row of lower ones that share their x axes."""
    panels = split(ax, 2, columns, height_ratios=[3, 1], hspace=0.04)
    for main, strip in panels.T:
        strip.sharex(main)
        main.tick_params(labelbottom=False)
    return panels


def draw_counts(
    ax: Axes, x: np.ndarray, y: np.ndarray, counts: np.ndarray, colour: str = ""
) -> Any:
    """Draw counts (x by y) on a log scale, in shades of a colour if one is given."""
    return ax.pcolormesh(
        x,
        y,
        np.ma.masked_equal(counts.T, 0),
        cmap=shades(colour) if colour else "magma_r",
        norm=LogNorm(0.7, max(counts.max(), 10)),
        rasterized=True,
    )


def add_colourbar(ax: Axes | np.ndarray, image: Any, label: str, **options: Any) -> None:
    """Put a slim colour bar beside some axes."""
    image.figure.colorbar(image, ax=ax, label=label, **{"aspect": 25} | options).minorticks_off()


def log_scale(ax: Axes, low: float, high: float, ticks: int = 7) -> None:
    """Make the y axis logarithmic, without the minor ticks that take most of the time to draw."""
    ax.set(ylim=(low, high), yscale="log")
    ax.yaxis.set_major_locator(LogLocator(numticks=ticks))
    ax.minorticks_off()


def corner_text(ax: Axes, text: str, **options: Any) -> None:
    """Write in the top left corner."""
    box = {"facecolor": ax.get_facecolor(), "edgecolor": "none", "alpha": 0.75, "pad": 1.5}
    ax.text(
        0.04, 0.96, text, transform=ax.transAxes, va="top", fontsize="small", bbox=box, **options
    )
