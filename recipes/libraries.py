"""Tables of labelled sources, brought to one form: fluxes through a camera's filters."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from astropy.table import Table
from scipy.spatial import KDTree

from astrosheep._schema.classes import CLASSES, STAR, class_codes
from astrosheep.catalog._values import as_floats
from astrosheep.photometry._units import asinh_flux
from astrosheep.sky._dust import reddening

from .spectra import Filter, transferred, wavelengths
from .tables import Tables

SKY = tomllib.loads((Path(__file__).parent / "sky.toml").read_text())
# Every source also has SDSS's griz, by which it is compared with others, and then these.
INFRARED = {"j": 0.91, "h": 1.39, "k": 1.85, "w1": 2.699, "w2": 3.339}  # AB less Vega.
G, I, Z = -9, -7, -6  # noqa: E741
TWOMASS, WISE = slice(-5, -2), slice(-2, None)
CALIBRATION = 0.018  # The scatter in a real table's fluxes that is not noise from the sky.
# Microns, and the magnitudes of extinction for each unit of E(B-V).
_EXTINCTION = [[0.355, 0.477, 0.623, 0.763, 0.913, 1.25], [4.24, 3.3, 2.29, 1.7, 1.26, 0.71]]
_STAR_IN_FIBRE, _FIBRE_TO_PSF = 0.778, 0.85
_REDDEST_STAR = 1.9  # In g - r.
_STACKED = 30  # Sources whose faint WISE fluxes are averaged.
_MIXTURE_DRAWS = 2000  # From each bin of magnitude.


class Sources(NamedTuple):
    """Labelled sources, along each array's last axis. Fluxes are AB nanomaggies.

    ``noise`` is what the optical fluxes hold already, ``sizes`` are as in ``sky.toml``, and
    ``weights`` is 0 for a source that is not fit to stand for others in a field.
    """

    classes: np.ndarray
    redshifts: np.ndarray
    fluxes: np.ndarray
    noise: np.ndarray
    sizes: np.ndarray
    weights: np.ndarray
    libraries: np.ndarray

    def take(self, rows: np.ndarray) -> "Sources":
        """Return some of the sources."""
        return Sources(*(array[..., rows] for array in self))

    @property
    def magnitudes(self) -> np.ndarray:
        """The i magnitudes, which stay finite for quasars that have dropped out of that band."""
        return 22.5 - 2.5 * np.log10(np.maximum(self.fluxes[I], self.fluxes[Z] / 12).clip(1e-3))

    @property
    def colours_and_redshift(self) -> np.ndarray:
        """The coordinates in which sources that are near have like spectra."""
        logs = 2.5 * np.log10(self.fluxes[G : Z + 1].clip(self.fluxes[Z].clip(1e-3) / 50))
        redshifts = 5 * np.log1p(self.redshifts) * (self.classes != STAR)
        return np.vstack([np.diff(logs, axis=0), redshifts])


def joined(parts: Sequence[Sources]) -> Sources:
    """Return several sets of sources together."""
    return Sources(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)))


@dataclass(frozen=True)
class Use:
    """Which of a library's sources of one class stand for others in a field, and how often."""

    weight: float
    faintest: float = 30  # In i.
    faintest_in_own_camera: float = -1
    reddest: float = 0  # In g - i, if any. Redder or farther quasars are mostly mislabelled.
    farthest: float = 9
    infrared_limit: float = 0  # Beyond this i, those with infrared magnitudes are biased bright.

    def weights(self, sources: Sources, in_own_camera: bool) -> np.ndarray:
        """Return each source's weight."""
        faintest = max(self.faintest, self.faintest_in_own_camera * in_own_camera)
        unfit = (sources.magnitudes > faintest) | (sources.redshifts > self.farthest)
        if self.reddest:
            unfit |= sources.fluxes[G] < sources.fluxes[I] * 10 ** (-0.4 * self.reddest)
        return np.where(unfit, 0.0, self.weight)


@dataclass(frozen=True)
class Library:
    """How to read a table of labelled sources."""

    name: str
    system: str
    uses: dict[str, Use]
    columns: str = ""  # The pattern of its magnitudes or fluxes, or nothing for the mixtures.
    reddening: float = 0  # The mean E(B-V) that is still in them, if it has no positions.
    total: str = ""  # A total i magnitude, if they are in apertures.
    psf: str = ""  # Either of these two, in r, gives sizes.
    fibre: str = ""
    infrared: Sequence[str] = ("",) * len(INFRARED)
    w1_limit: float = 30  # The AB magnitude beyond which its infrared colours are mostly noise.
    is_forced: bool = False  # Whether it has those fluxes for every source, to be averaged.

    @classmethod
    def named(cls, name: str) -> "Library":
        """Return one of the libraries in ``sky.toml``."""
        keys = dict(SKY["libraries"][name])
        return cls(name, uses={c: Use(**keys.pop(c)) for c in CLASSES if c in keys}, **keys)

    def is_through(self, filters: Sequence[Filter]) -> bool:
        """Tell whether these are the filters that measured it."""
        return list(filters) == SKY["systems"][self.system]["filters"]

    def sources(
        self, tables: Tables, filters: Sequence[Filter], rng: np.random.Generator
    ) -> Sources:
        """Return the sources as seen through some filters."""
        measured, system = self._as_measured(tables, rng), SKY["systems"][self.system]
        parts, wanted = [], [*filters, *SKY["systems"]["sdss"]["filters"][1:]]
        for name, use in self.uses.items():
            code, n_bands = CLASSES.index(name), len(measured.noise)
            rows = (measured.classes == code) & (np.isfinite(measured.fluxes[:n_bands]).sum(0) > 1)
            own = measured.take(rows & ((measured.redshifts > 0.002) | (code == STAR)))
            optical, noise = transferred(
                code, own.redshifts, own.fluxes[:n_bands], own.noise, system["filters"], wanted, rng
            )
            noise = noise if self.columns else CALIBRATION * optical  # The mixtures have no other.
            fluxes = np.vstack([optical, own.fluxes[n_bands:]], dtype="f4")
            own = own._replace(fluxes=fluxes, noise=noise[: len(filters)].astype("f4"))

            is_faint = fluxes[WISE.start] < flux_of(np.array(self.w1_limit))
            if self.is_forced and is_faint.any():
                fluxes[WISE, is_faint] = _stacked_wise(own, is_faint, rng)
                is_faint[:] = False
            fluxes[TWOMASS.start :, is_faint | (own.magnitudes > use.infrared_limit)] = np.nan
            parts.append(own._replace(weights=use.weights(own, self.is_through(filters))))
        return joined(parts)

    def _as_measured(self, tables: Tables, rng: np.random.Generator) -> Sources:
        """Return every row in its own filters and the infrared ones, corrected for dust."""
        system, table = SKY["systems"][self.system], Table()
        if self.columns:
            table = tables.table(self.name)
            fluxes, infrared, sizes = self._columns(table)
        else:
            fluxes = _mixture_stars(tables, rng)
            sizes = np.zeros(fluxes.shape[1])
            infrared = np.full((len(INFRARED), len(sizes)), np.nan)
        dust = np.exp(np.interp(np.log(wavelengths(system["filters"])), *np.log(_EXTINCTION)))
        mapped = reddening(table)
        ebv = self.reddening if mapped is None else np.nan_to_num(mapped)
        fluxes *= 10 ** (0.4 * (dust[:, None] * ebv - np.reshape(system.get("to_ab", 0), (-1, 1))))
        from_sky = flux_of(np.array(system["depths"]))[:, None] / 5
        from_sky = from_sky * np.sqrt(1 + np.nan_to_num(sizes))

        count, only = len(sizes), CLASSES.index(next(iter(self.uses)))
        return Sources(
            class_codes(table["class"])
            if "class" in table.colnames
            else np.full(count, only, "i1"),
            as_floats(table["redshift"]) if "redshift" in table.colnames else np.zeros(count),
            np.vstack([fluxes, infrared]),
            np.hypot(from_sky, CALIBRATION * np.nan_to_num(fluxes)),
            sizes,
            np.ones(count),
            np.full(count, list(SKY["libraries"]).index(self.name), np.int8),
        )

    def _columns(self, table: Table) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return a table's optical fluxes, its infrared ones, and its sizes."""
        names, system = {n.lower(): n for n in table.colnames}, SKY["systems"][self.system]

        def flux(name: str, softening: float = 0, vega: float = 0) -> np.ndarray:
            if name.lower() not in names:
                return np.full(len(table), np.nan)
            values = as_floats(table[names[name.lower()]]).astype(float)
            if "flux" in name:
                return values
            is_measured = (values > 5) & (values < 35)
            return asinh_flux(np.where(is_measured, values + vega, np.nan), softening)

        softenings = dict(zip(system["bands"], system.get("softening", [0] * 5), strict=True))
        fluxes = {band: flux(self.columns.format(band), b) for band, b in softenings.items()}
        found = flux(self.psf, softenings["r"]) if self.psf else flux(self.fibre) / _STAR_IN_FIBRE
        sizes = (fluxes["r"] / found.clip(1e-3) - 1).clip(0, 30)
        sizes *= 1 if self.psf else _FIBRE_TO_PSF
        scale = flux(self.total) / fluxes["i"] if self.total else 1
        infrared = [flux(n, 0, v) for n, v in zip(self.infrared, INFRARED.values(), strict=True)]
        return np.array([*fluxes.values()]) * scale, np.array(infrared), sizes


def flux_of(magnitudes: np.ndarray | float) -> np.ndarray:
    """Return AB magnitudes as nanomaggies."""
    return np.asarray(10 ** (0.4 * (22.5 - magnitudes)))


def _stacked_wise(sources: Sources, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return WISE fluxes for some faint sources, from the mean ratios of those like them."""
    place, scales = sources.colours_and_redshift.T, sources.fluxes[Z].clip(1e-3)
    near = KDTree(place).query(place[rows], [*range(1, min(_STACKED, len(place)) + 1)])[1]
    ratios = (sources.fluxes[WISE] / scales).clip(-20, 20)[:, near].mean(axis=-1)
    return ratios.clip(0.1) * scales[rows] * rng.lognormal(0, 0.3, len(near))


def _mixture_stars(tables: Tables, rng: np.random.Generator) -> np.ndarray:
    """Return ugriz fluxes of stars, drawn from mixtures of their ratios to i."""
    stored, draws = np.load(tables.path("xdqso")), []
    count = tables.most_rows // 10 if tables.most_rows else _MIXTURE_DRAWS
    parts = (stored[f"optical_{part}"][0] for part in ("weights", "means", "covariances"))
    for number, (weights, means, covariances) in enumerate(zip(*parts, strict=True)):
        chosen = rng.choice(len(weights), count, p=weights / weights.sum())
        normal = rng.standard_normal((len(chosen), means.shape[1], 1))
        ratios = means[chosen] + (np.linalg.cholesky(covariances)[chosen] @ normal)[..., 0]
        draws.append(np.insert(ratios.T, 3, 1, axis=0) * flux_of(np.array(17.8 + 0.1 * number)))
    fluxes = np.hstack(draws)
    # The Gaussians' tails reach fluxes that no star has, where the most distant quasars lie.
    _, g, r, _, z = fluxes
    return fluxes[:, (r > 0) & (z > 0) & (g > r * 10 ** (-0.4 * _REDDEST_STAR))].clip(0)
