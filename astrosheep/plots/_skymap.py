"""The density of each class on the sky."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import healpy
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator

from .._schema.classes import CLASSES
from .._schema.result import DEFAULT_CONFIDENCE
from ..catalog._catalogue import Source
from ..catalog._positions import position_names
from ..sky._counting import PixelSums, sum_by_key
from ..sky._pixels import checked_nside, coordsys_of, nowhere, pixels_of
from ._diagram import Diagram, plot
from ._rows import Layout, Rows
from ._style import COLOUR, NEUTRAL, PLURAL, add_colourbar, chosen_codes, shades, split

_FINEST_NSIDE = 2**16
_MAX_PIXELS = 2**16  # Past this the map is coarsened, which bounds its memory.
_SOURCES_A_PIXEL = 50
_IMAGE_WIDTH = 1200
_COORDINATES = {"C": ("RA", "Dec"), "G": ("Galactic longitude", "Galactic latitude")}


def sky_density(
    result: Source,
    classes: str | Sequence[str] = CLASSES,
    *,
    nside: int | None = None,
    min_confidence: float = DEFAULT_CONFIDENCE,
    include_flagged: bool = False,
    frame: str = "icrs",
    ra: str | None = None,
    dec: str | None = None,
    prefix: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Map sources per square degree: on the whole sky, or zoomed to a small footprint.

    A footprint over 180 degrees in longitude and 45 in latitude gets the Mollweide projection.

    Parameters
    ----------
    result : `~astropy.table.Table`, iterable of tables, or path
        A classified catalogue.
    classes : str or sequence of str, optional
        The classes to map, a panel for each.
    nside : int, optional
        The HEALPix resolution. The default aims at 50 sources per pixel, with at most 65,536.
    min_confidence, include_flagged, frame, ra, dec, prefix : optional
        As for `~astrosheep.density_map`.
    ax : `~matplotlib.axes.Axes`, optional
        Ordinary axes, with no projection. By default, those of a new figure.

    Returns
    -------
    `~matplotlib.axes.Axes`
        The first panel.
    """
    return plot(
        lambda layout: SkyDensity(
            layout, classes, nside, include_flagged=include_flagged, frame=frame, names=(ra, dec)
        ),
        result,
        ax,
        min_confidence=min_confidence,
        prefix=prefix,
    )


class Box(NamedTuple):
    """A box of longitude and latitude in degrees. West is under 0 if it spans longitude 0."""

    west: float
    east: float
    south: float
    north: float

    @classmethod
    def of(cls, nside: int, pixels: np.ndarray) -> "Box":
        """Return the narrowest box that holds some NESTED pixels."""
        lon, lat = healpy.pix2ang(nside, pixels, nest=True, lonlat=True)
        lon.sort()
        gaps = np.diff(lon, prepend=lon[-1] - 360)
        start = gaps.argmax()
        margin = 1.2 * np.degrees(healpy.nside2resol(nside))
        south, north = max(lat.min() - margin, -90), min(lat.max() + margin, 90)
        margin /= np.cos(np.radians(np.abs(lat).max()))
        if gaps[start] <= 2 * margin:
            return cls(0, 360, south, north)
        return cls(
            lon[start] - (360 if start else 0) - margin, lon[start - 1] + margin, south, north
        )

    @property
    def width(self) -> float:
        """The angle across the middle."""
        return (self.east - self.west) * np.cos(np.radians((self.south + self.north) / 2))

    @property
    def height(self) -> float:
        """The range of latitude."""
        return self.north - self.south

    @property
    def is_wide(self) -> bool:
        """Whether it is best seen on a map of the whole sky."""
        return self.east - self.west > 180 and self.height > 45


class SkyDensity(Diagram):
    """A HEALPix map that is as fine as a bounded number of pixels allows."""

    threaded = False

    def __init__(
        self,
        layout: Layout,
        classes: str | Sequence[str] = CLASSES,
        nside: int | None = None,
        *,
        include_flagged: bool = True,
        frame: str = "icrs",
        names: tuple[str | None, ...] = (),
    ) -> None:
        self._codes, self._chosen = chosen_codes(classes), nside is not None
        self._coordsys, self._names = coordsys_of(frame), position_names(layout.first, *names)
        self._coordinates = _COORDINATES[self._coordsys]
        self._by_flag = not include_flagged and layout.result.has("warning_flag")
        layout.need_classes()
        layout.need([*self._names, *[layout.result.name("warning_flag")] * self._by_flag])
        least, most = (1, _MAX_PIXELS) if nside is None else (checked_nside(nside), 0)
        self._finest = nside or _FINEST_NSIDE
        self._sums = PixelSums(least, len(CLASSES) + 1, most=most)  # The last is of no class.

    def add(self, rows: Rows) -> None:
        """Count some rows."""
        nside = min(self._sums.nside, self._finest)
        pixels = pixels_of(rows.table, self._names, self._coordsys, nside)
        if self._by_flag:
            pixels[rows.result("warning_flag") > 0] = nowhere(nside)
        self._sums.add(pixels, nside, [(rows.classes() % (len(CLASSES) + 1), 1.0)])

    @property
    def shown(self) -> int:
        """How many rows have a position."""
        return int(self._sums.totals()[2].sum())

    @cached_property
    def map(self) -> tuple[int, np.ndarray, np.ndarray]:
        """The nside, pixels and counts to draw: coarse enough to see, and to beat the noise."""
        nside, pixels, counts = self._sums.totals()
        box = Box.of(nside, pixels)
        while not self._chosen and nside > 8:
            across = max(box.width, box.height) / np.degrees(healpy.nside2resol(nside))
            noisy = np.median(counts.sum(axis=0)) < _SOURCES_A_PIXEL and len(pixels) > 300
            if across < 250 and not (noisy and across > 25):
                break
            nside //= 2
            pixels, counts = sum_by_key(pixels >> 2, counts)
        return nside, pixels, counts

    @cached_property
    def footprint(self) -> Box:
        """The box that holds the pixels that are drawn."""
        return Box.of(*self.map[:2])

    @property
    def _shape(self) -> float:
        """A panel's height over its width."""
        box = self.footprint
        return 0.5 if box.is_wide else float(np.clip(box.height / box.width, 0.15, 1.5))

    @property
    def _is_stacked(self) -> bool:
        return self._shape < 0.4

    @property
    def size(self) -> tuple[float, float]:
        """The width and height that suit the footprint, in inches."""
        if not self.shown:
            return super().size
        panels = len(self._codes)
        if self._is_stacked:
            return 9.6, panels * (7.8 * self._shape + 0.8)
        width, labels = (3.2, 4.8)[panels == 1], 0.25 if self.footprint.is_wide else 0.7
        return width * panels, (width - labels) * self._shape + 1.45

    def draw(self, ax: Axes) -> None:
        """Draw a panel for each class."""
        nside, pixels, counts = self.map
        lon, lat, extent = self._image_grid()
        on_sky = np.isfinite(lon)
        wanted = healpy.ang2pix(nside, lon[on_sky], lat[on_sky], nest=True, lonlat=True)
        found = np.searchsorted(pixels, wanted).clip(max=len(pixels) - 1)
        densities = counts / healpy.nside2pixarea(nside, degrees=True)
        count = len(self._codes)
        panels = split(ax, *((count, 1) if self._is_stacked else (1, count)))
        for panel, code in zip(panels.flat, self._codes, strict=True):
            image = np.full(lon.shape, np.nan)
            image[on_sky] = np.where(pixels[found] == wanted, densities[code, found], np.nan)
            occupied = densities[code, densities[code] > 0]
            top = max(np.quantile(occupied, [0.5, 0.99]) * [2, 1]) if len(occupied) else 1
            drawn = panel.imshow(
                image,
                shades(COLOUR[code]),
                vmin=0,
                vmax=top,
                origin="lower",
                extent=extent,
                interpolation="nearest",
                aspect="auto",
            )
            panel.set_box_aspect(self._shape)
            panel.set_title(f"{PLURAL[code]} ({int(counts[code].sum()):,})", fontsize="medium")
            place: dict[str, Any] = (
                {"aspect": 10, "pad": 0.01} if self._is_stacked else {"location": "bottom"}
            )
            place["ticks"] = MaxNLocator(4, steps=[1, 2, 5, 10])
            add_colourbar(panel, drawn, "Sources per deg$^2$", format="{x:,.7g}", **place)
            (self._mark_globe if self.footprint.is_wide else self._mark_box)(panel)

    def _image_grid(self) -> tuple[np.ndarray, np.ndarray, tuple[float, ...]]:
        """Return each image pixel's longitude and latitude (NaN off the sky), and their extent."""
        box = self.footprint
        extent = (-2, 2, -1, 1) if box.is_wide else (box.east, box.west, box.south, box.north)
        width = _IMAGE_WIDTH // (1 if self._is_stacked else len(self._codes))
        x, y = np.meshgrid(
            np.linspace(extent[0], extent[1], 2 * width + 1)[1::2],
            np.linspace(extent[2], extent[3], 2 * int(width * self._shape) + 1)[1::2],
        )
        if box.is_wide:
            inside = (x / 2) ** 2 + y**2 < 1
            angles = self._projection.xy2ang(x[inside], y[inside], lonlat=True)
            x[inside], y[inside] = angles
            x[~inside] = np.nan
        return x, y, extent

    @cached_property
    def _centre(self) -> int:
        return 180 if self._coordinates[0] == "RA" else 0

    @cached_property
    def _projection(self) -> Any:
        return healpy.projector.MollweideProj(rot=(self._centre, 0))

    def _mark_box(self, ax: Axes) -> None:
        ax.xaxis.set_major_locator(
            MaxNLocator(8 if self._is_stacked else 4, steps=[1, 2, 3, 5, 10])
        )
        ax.xaxis.set_major_formatter(lambda lon, _: f"{round(lon, 6) % 360:.7g}")
        ax.ticklabel_format(axis="y", useOffset=False)
        ax.set(xlabel=f"{self._coordinates[0]} (deg)", ylabel=f"{self._coordinates[1]} (deg)")

    def _mark_globe(self, ax: Axes) -> None:
        def project(lon: Any, lat: Any) -> Any:
            return self._projection.ang2xy(
                *np.broadcast_arrays(lon + self._centre, lat), lonlat=True
            )

        along = np.linspace(-0.9999, 0.9999, 61)
        line: dict[str, Any] = {"color": NEUTRAL, "linewidth": 0.4, "alpha": 0.5}
        text: dict[str, Any] = {"fontsize": "x-small", "clip_on": False}
        halo = [withStroke(linewidth=2, foreground="white")]
        for lon in range(-120, 180, 60):
            ax.plot(*project(lon, 90 * along), **line)
            if lon % 120 == 0:
                name = f"{(lon + self._centre) % 360}°"
                ax.annotate(
                    name, project(lon, -33), ha="center", va="top", path_effects=halo, **text
                )
        for lat in range(-60, 90, 30):
            x, y = project(180 * along, lat)
            ax.plot(x, y, **line)
            name = f"{lat}° ".replace("-", "\N{MINUS SIGN}")
            ax.text(x.min() - abs(lat) / 600, y[0] * 1.05, name, ha="right", va="center", **text)
        ax.add_patch(Ellipse((0, 0), 4, 2, fill=False, color=NEUTRAL, linewidth=0.8, clip_on=False))
        ax.set(xlim=(-2, 2), ylim=(-1, 1), xticks=[], yticks=[], frame_on=False)
        ax.set_xlabel(", ".join(self._coordinates), fontsize="small")
