"""One labelled sky: the libraries' sources, drawn to smooth counts in magnitude and redshift."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from astrosheep._models.field.counts import GRID, REDSHIFT_EDGES, quasar_counts
from astrosheep._schema.classes import CLASSES, GALAXY, QSO, STAR

from .libraries import SKY, TWOMASS, WISE, Library, Sources, Z, joined
from .spectra import Filter
from .tables import Tables

# The kinds of source are galaxies, stars, and quasars between these redshifts. Each is drawn far
# more evenly than the sky holds it, so that the rare ones can be learned.
QUASAR_EDGES = (*REDSHIFT_EDGES, 4.5, 5.5)
KIND_CLASSES = np.array([GALAXY, STAR, *[QSO] * (len(QUASAR_EDGES) + 1)], np.int8)
KIND_SHARES = np.array([0.43, 0.29, 0.125, 0.085, 0.038, 0.025, 0.007])
# A source stands for ones that are about this much fainter, give or take the second number.
_DIMMING = {GALAXY: (0.0, 0.8), QSO: (0.2, 2.2), STAR: (0.0, 0.8)}
_REDSHIFT_STEP, _FEWEST = 0.008, 40  # The least width of a bin in ln(1 + z), and its least count.
_QUASAR_REDSHIFTS = np.arange(0.045, 6.8, 0.01)
_TWOMASS_LIMIT = np.array([16.7, 18.0, 17.0])  # In i, by class: fainter ones are biased bright.
_FAINTEST_STARS = 21.0  # Fainter ones take the colours of these.
_NEIGHBOURS = 15


def kind_counts(i: np.ndarray) -> np.ndarray:
    """Return kinds x magnitudes: the sources in a square degree and a magnitude."""
    counts = SKY["counts"]
    common = [np.interp(i, counts["i"], np.log(counts[name])) for name in ("galaxies", "stars")]
    *near, far = (np.interp(i, GRID, np.log(row / (GRID[1] - GRID[0]))) for row in quasar_counts())
    ranges = np.digitize(_QUASAR_REDSHIFTS, QUASAR_EDGES)
    splits = np.bincount(ranges, _quasar_density(20.0))[len(near) :]
    return np.exp([*common, *near, *(far + np.log(splits / splits.sum())[:, None])])


def _quasar_density(i: float) -> np.ndarray:
    """Return the shape of n(z) on `_QUASAR_REDSHIFTS`."""
    nodes = SKY["quasars"]
    faintness = np.interp(i, [17, 20], [0, 1])
    logs = (1 - faintness) * np.log(nodes["bright"]) + faintness * np.log(nodes["faint"])
    return np.exp(np.interp(_QUASAR_REDSHIFTS, nodes["redshift"], logs))


def _of_galaxies(name: str, i: np.ndarray) -> np.ndarray:
    return np.exp(np.interp(i, SKY["galaxies"]["i"], np.log(SKY["galaxies"][name])))


class Sky:
    """The libraries' sources through one camera's filters, with or without those it measured."""

    def __init__(
        self,
        tables: Tables,
        filters: Sequence[Filter],
        rng: np.random.Generator,
        with_own: bool = True,
    ) -> None:
        libraries = [Library.named(name) for name in SKY["libraries"]]
        libraries = [one for one in libraries if with_own or not one.is_through(filters)]
        sources = joined([one.sources(tables, filters, rng) for one in libraries])
        self.sources = sources.take((sources.fluxes[Z] > 0) & (sources.magnitudes < 26))
        for code in range(len(CLASSES)):
            self._lend_infrared(code, rng)

    def library(self, name: str, count: int, rng: np.random.Generator) -> Sources:
        """Draw from all of one library's sources, as bright as they are."""
        rows = np.flatnonzero(self.sources.libraries == list(SKY["libraries"]).index(name))
        own = self.sources.take(rng.choice(rows, count))
        return _moved(own, own.magnitudes, rng)

    def draw(self, i: np.ndarray, rng: np.random.Generator) -> tuple[Sources, np.ndarray]:
        """Return a source of each i magnitude, and its kind, which is drawn by `KIND_SHARES`."""
        kinds = rng.choice(len(KIND_SHARES), len(i), p=KIND_SHARES)
        z, rows = _redshifts(kinds, i, rng), np.zeros(len(i), int)
        for code in range(len(CLASSES)):
            own = KIND_CLASSES[kinds] == code
            rows[own] = self._like(code, i[own], z[own], rng)
        drawn = self.sources.take(rows)
        # The redshift that was asked for is smooth, where the libraries' own have walls.
        reach = 1.5 * _REDSHIFT_STEP * (1 + z)
        z = z.clip(drawn.redshifts - reach, drawn.redshifts + reach)
        return _moved(drawn._replace(redshifts=z), i, rng), kinds

    def _like(
        self, code: int, i: np.ndarray, z: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Return sources of one class that are near to some magnitudes and redshifts."""
        pool = np.flatnonzero((self.sources.classes == code) & (self.sources.weights > 0))
        own_z = np.log1p(self.sources.redshifts[pool]) * (code != STAR)
        own_i, weights = self.sources.magnitudes[pool], self.sources.weights[pool]
        steps = np.ceil(np.sort(own_z)[_FEWEST:-_FEWEST:_FEWEST] / _REDSHIFT_STEP)
        edges = np.unique(steps)[:-1] * _REDSHIFT_STEP
        own_bins, bins = np.digitize(own_z, edges), np.digitize(np.log1p(z), edges)
        (shift, width), levels, rows = _DIMMING[code], np.round(4 * i) / 4, np.zeros(len(i), int)
        levels = levels.clip(max=_FAINTEST_STARS if code == STAR else None)
        for number in np.unique(bins):
            near, wanted = np.flatnonzero(own_bins == number), np.flatnonzero(bins == number)
            for level in np.unique(levels[wanted]):
                dimming = (level - shift - own_i[near]) / width
                # Brightening a source magnifies its noise, so that counts double.
                chances = weights[near] / (1 + np.minimum(dimming, 2 * dimming) ** 2) ** 4
                cell = wanted[levels[wanted] == level]
                rows[cell] = rng.choice(pool[near], len(cell), p=chances / chances.sum())
        return rows

    def _lend_infrared(self, code: int, rng: np.random.Generator) -> None:
        """Give sources the infrared colours of others with their optical ones and redshift."""
        fluxes, own = self.sources.fluxes, self.sources.classes == code
        place = [*self.sources.colours_and_redshift]

        def lend(bands: slice, anchor: np.ndarray, fit: np.ndarray) -> None:
            has = own & np.isfinite(fluxes[bands]).all(axis=0) & fit
            donors, lacks, points = np.flatnonzero(has), own & ~has, np.transpose(place)
            count = min(_NEIGHBOURS, len(donors))
            near = KDTree(points[donors]).query(points[lacks], [*range(1, count + 1)])[1]
            chosen = donors[near[np.arange(len(near)), rng.integers(count, size=len(near))]]
            fluxes[bands, lacks] = fluxes[bands, chosen] * anchor[lacks] / anchor[chosen]

        lend(WISE, fluxes[Z], own)
        w1 = fluxes[WISE.start].clip(fluxes[Z] / 20)
        place.append(2.5 * np.log10(w1 / fluxes[Z]))
        lend(TWOMASS, np.sqrt(w1 * fluxes[Z]), self.sources.magnitudes < _TWOMASS_LIMIT[code])


def _redshifts(kinds: np.ndarray, i: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    shape = SKY["galaxies"]["redshift_shape"]
    z = _of_galaxies("redshift", i) * rng.weibull(shape, len(i)) / np.log(2) ** (1 / shape)
    z[KIND_CLASSES[kinds] == STAR] = 0
    ranges, levels = np.digitize(_QUASAR_REDSHIFTS, QUASAR_EDGES), np.round(i).clip(17, 20)
    for number, kind in enumerate(np.flatnonzero(KIND_CLASSES == QSO)):
        for level in np.unique(levels):
            rows = (kinds == kind) & (levels == level)
            chances = _quasar_density(level) * (ranges == number)
            z[rows] = rng.choice(_QUASAR_REDSHIFTS, rows.sum(), p=chances / chances.sum())
    return z


def _moved(sources: Sources, i: np.ndarray, rng: np.random.Generator) -> Sources:
    """Return sources at other magnitudes, with sizes to suit."""
    count, z, own_i = len(i), sources.redshifts, sources.magnitudes
    usual = _of_galaxies("size", i)
    drawn = usual * np.exp(_of_galaxies("size_scatter", i) * rng.standard_t(12, count))
    scaled = sources.sizes * usual / _of_galaxies("size", own_i)
    galaxies = np.where(np.isnan(scaled), drawn, scaled)
    # A near quasar shows its host, the more so if it is faint for its distance.
    hosts = 10 ** (0.1 * (i - 19).clip(max=1.5)) * 0.22 / (0.15 + (z / 0.45) ** 3)
    hosts *= rng.lognormal(-0.6, 1.1, count)
    # A few stars have a neighbour that is too close to be parted from them.
    blends = (rng.random(count) < 0.02) * rng.exponential(0.12, count)
    sizes = np.choose(sources.classes, [galaxies, hosts.clip(max=2 * usual) + blends, blends])
    factors = (10 ** (0.4 * (own_i - i))).astype("f4")
    return sources._replace(
        fluxes=sources.fluxes * factors, noise=sources.noise * factors, sizes=sizes
    )
