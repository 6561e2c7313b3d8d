"""The readers of magnitudes and fluxes, and of their errors."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ._cells import BandValues, Rows, blank, is_number
from ._checks import chosen_column, may_be_redshift
from ._extinction import Dust, Extinction
from ._inputs import Input
from ._matching import Match
from ._names import FAINTEST, Names
from ._readers import Context, Reader
from ._records import Record
from ._units import (
    POGSON,
    asinh_flux,
    asinh_magnitude,
    flux_unit,
    is_stated,
    magnitude_error,
    magnitude_scale,
    magnitude_system,
    nanomaggies,
    scale_to,
    stated_kind,
)
from .surveys._types import Candidate, Preset

_BRIGHTEST_INFRARED = -9.0  # Stars pass 0 in Vega magnitudes.
_BRIGHTEST_Z = 10.0  # In a column called z, a smaller value may be a redshift.
_LARGEST_FLUX = 1e15  # In nanomaggies, and brighter than any star.
_LARGEST_ERROR = 9.9  # From 9.99 upwards, and below 0, an error is a marker.
# Such a name may be a redshift's or an inclination's error, unless another band has it too.
_BARE_ERROR = re.compile(r"(e|err)?_?\{\}_?(err)?")
_UNMATCHED = -1  # What some joins give every flux of a row with no match.


@dataclass(frozen=True)
class Noise(Record):
    """A column that gives a band's errors, and the form that it gives them in."""

    column: str
    form: Literal["magnitude", "flux", "weight", "ratio"] = "magnitude"
    scale: float = 1.0

    @property
    def is_of_flux(self) -> bool:
        return self.form in ("flux", "weight")

    def read(self, rows: Rows) -> np.ndarray:
        """Return the noise in nanomaggies if it `is_of_flux`, and else the error in magnitudes."""
        if self not in rows.kept:  # Two families may share their weights.
            rows.kept[self] = self._read(rows.numbers(self.column))
        return rows.kept[self]

    def _read(self, values: np.ndarray) -> np.ndarray:
        if self.form == "weight":
            values = np.sqrt(1 / values)
            blank(values, values < np.inf)
        elif self.form == "ratio":
            values = POGSON / np.where(values < -9, np.nan, np.abs(values))
        return values if self.scale == 1 else values * self.scale


@dataclass(frozen=True)
class Band(Reader):
    """A brightness, which reaches a model as a magnitude corrected for extinction."""

    extinction: Extinction | None = None  #: What is still in the column.
    noise: Noise | None = None
    softening: float = 0.0  #: The model's, in nanomaggies.
    max_error: float = 1.0  #: From this error upwards it is a non-detection; 0 for no limit.
    has_upper_limits: bool = False  #: Whether a null error marks an upper limit.
    weight: str = ""  #: A column of inverse variances, in which 0 marks no measurement.

    @staticmethod
    def reads(item: Input) -> bool:
        return item.kind != "extra"

    @classmethod
    def make(cls, index: int, context: Context) -> Reader | None:
        item, match = context.inputs[index], context.matches.found.get(index)
        if not (match and (column := chosen_column(context.names, item, match))):
            return None
        band = cls.of(item, column, context.names, context.dust, match)
        if reason := _reason_to_omit(band, index, context):
            context.left_out[column] = reason
            return None
        return band

    @staticmethod
    def of(
        item: Input, column: str, names: Names, dust: Dust, match: Match | None = None
    ) -> "Magnitude | Flux":
        """Return the reader of a column, or raise if its unit leaves that open."""
        match = match or Match([column], column, item.preset, Candidate(column))
        own, unit = match.as_surveyed(item), names.unit(column)
        unit = unit if is_stated(unit) else _assumed_unit(own, match, column)
        system = magnitude_system(unit) if item.unit == "nanomaggy" else None
        if system == "Vega" and own.survey and not own.vega_offset:
            system = None
        scale = 0.0 if system else scale_to(item, column, unit)
        scale *= 10 ** (-0.4 * match.candidate.vega_offsets.get(item.band, 0))
        noise, weight = find_noise(names, own, match, column, scale)
        is_cut = own.kind == "magnitude" and bool(system or item.kind == "magnitude")
        shared: dict[str, Any] = {"column": column, "noise": noise, "weight": weight}
        shared["extinction"] = None if match.candidate.is_corrected else dust.in_band(own)
        if noise:
            shared["max_error"] = own.max_error if is_cut else 0
            shared["has_upper_limits"] = is_cut and own.has_upper_limits
        if not system:
            offset = item.vega_offset if item.kind == "magnitude" else None
            shared |= {"softening": item.softening, "is_surveyed": bool(match.preset)}
            return Flux(**shared, scale=scale, vega_offset=offset)
        brightest = 0 if own.is_optical else _BRIGHTEST_INFRARED
        return Magnitude(
            **shared,
            softening=item.softening if item.kind == "flux" else 0,
            offset=(0 if system == "AB" else own.vega_offset) - item.vega_offset,
            brightest=_BRIGHTEST_Z if may_be_redshift(match) else brightest,
            faintest=match.preset.faintest if match.preset else FAINTEST,
        )

    @property
    def columns(self) -> dict[str, bool]:
        dust = self.extinction.columns if self.extinction else []
        names = self.column, self.noise.column if self.noise else "", self.weight, *dust
        return dict.fromkeys(filter(None, names), True)

    def read(self, rows: Rows, out: np.ndarray) -> None:
        values, errors = rows.numbers(self.column), None
        valid = self.measured(values)
        self._convert(values, self.extinction.read(rows) if self.extinction else None, out)
        if self.weight and (unweighted := rows.numbers(self.weight) == 0).any():
            # DESI gives some sources fluxes from elsewhere, with no weight in any band.
            valid &= ~(unweighted & rows.weighted)
        if self.noise:
            errors = self._errors(values, self.noise.read(rows), self.noise.is_of_flux)
            if self.max_error:
                valid &= ~(errors >= self.max_error)
            if self.has_upper_limits:
                valid &= (errors >= 0) & (errors < _LARGEST_ERROR)
            blank(errors, errors >= 0)
        blank(out, valid)
        rows.bands[self.column] = BandValues(out, errors)

    def as_observed(self, magnitudes: np.ndarray, rows: Rows) -> np.ndarray:
        """Undo `read`: return the column's values that give some magnitudes."""
        with np.errstate(all="ignore"):
            extinction = self.extinction.read(rows) if self.extinction else None
            return self._restore(magnitudes.astype(float), 0 if extinction is None else extinction)

    def measured(self, values: np.ndarray) -> np.ndarray:
        """Return where the column's values are measurements, and not markers."""
        raise NotImplementedError

    def _convert(self, values: np.ndarray, extinction: np.ndarray | None, out: np.ndarray) -> None:
        raise NotImplementedError

    def _restore(self, magnitudes: np.ndarray, extinction: np.ndarray | float) -> np.ndarray:
        raise NotImplementedError

    def _errors(self, values: np.ndarray, noise: np.ndarray, is_of_flux: bool) -> np.ndarray:
        raise NotImplementedError


@dataclass(frozen=True)
class Magnitude(Band):
    """A column of magnitudes. With a `softening`, they are turned into asinh magnitudes."""

    offset: float = 0.0  #: What brings them to the model's system, AB or Vega.
    brightest: float = 0.0  #: A value at or beyond either limit is a marker, as is 0.
    faintest: float = FAINTEST

    def measured(self, values: np.ndarray) -> np.ndarray:
        valid = (values > self.brightest) & (values < self.faintest)
        return valid & (values != 0) if self.brightest < 0 else valid

    def _convert(self, values: np.ndarray, extinction: np.ndarray | None, out: np.ndarray) -> None:
        np.add(values, self.offset if extinction is None else self.offset - extinction, out=out)
        if self.softening:
            out[:] = asinh_magnitude(nanomaggies(out), self.softening)

    def _restore(self, magnitudes: np.ndarray, extinction: np.ndarray | float) -> np.ndarray:
        if self.softening:
            magnitudes = asinh_magnitude(asinh_flux(magnitudes, self.softening), 0)
        return magnitudes - self.offset + extinction

    def _errors(self, values: np.ndarray, noise: np.ndarray, is_of_flux: bool) -> np.ndarray:
        return POGSON * noise / nanomaggies(values + self.offset) if is_of_flux else noise.copy()


@dataclass(frozen=True)
class Flux(Band):
    """A column of fluxes, which are turned into asinh magnitudes.

    For a model of the survey's magnitudes, `vega_offset` is AB minus those. Extinction is then
    subtracted from the magnitude, as the survey does.
    """

    scale: float = 1.0  #: What brings them to nanomaggies.
    vega_offset: float | None = None
    is_surveyed: bool = True  #: Whether 0 and -1 may mark a band that was not observed.

    def read(self, rows: Rows, out: np.ndarray) -> None:
        super().read(rows, out)
        values, errors = rows.numbers(self.column), rows.bands[self.column].errors
        if self.is_surveyed and (zero := values == 0).any():
            blank(out, ~zero if errors is None else ~zero | ((errors > 0) & (errors < np.inf)))
        if self.is_surveyed and len(rows.fluxes) > 1 and (values == _UNMATCHED).any():
            fluxes = np.array([rows.numbers(name) for name in rows.fluxes])
            others = is_number(fluxes) & (fluxes != _UNMATCHED) & (fluxes != 0)
            blank(out, others.any(axis=0) | (values != _UNMATCHED))

    def measured(self, values: np.ndarray) -> np.ndarray:
        return is_number(values, _LARGEST_FLUX / self.scale)

    def _convert(self, values: np.ndarray, extinction: np.ndarray | None, out: np.ndarray) -> None:
        flux = values if self.scale == 1 else values * self.scale
        if extinction is not None and self.vega_offset is None:
            flux, extinction = flux * np.exp(extinction * (1 / POGSON)), None
        offset = (self.vega_offset or 0) + (0 if extinction is None else extinction)
        np.subtract(asinh_magnitude(flux, self.softening), offset, out=out)

    def _restore(self, magnitudes: np.ndarray, extinction: np.ndarray | float) -> np.ndarray:
        if self.vega_offset is None:
            return asinh_flux(magnitudes, self.softening) / 10 ** (0.4 * extinction) / self.scale
        return asinh_flux(magnitudes + self.vega_offset + extinction, self.softening) / self.scale

    def _errors(self, values: np.ndarray, noise: np.ndarray, is_of_flux: bool) -> np.ndarray:
        if not is_of_flux:
            return noise.copy()
        flux = values if self.scale == 1 else values * self.scale
        return magnitude_error(flux, noise, self.softening)


@dataclass(frozen=True)
class Error(Reader):
    """A band's error, from the first of some bands that has one in the row.

    Each has the softening to apply, which is 0 if its errors are those of asinh magnitudes already.
    """

    bands: tuple[tuple[str, float], ...] = ()

    @staticmethod
    def reads(item: Input) -> bool:
        return item.is_error

    @classmethod
    def make(cls, index: int, context: Context) -> Reader | None:
        item, column, bands = context.inputs[index], "", []
        for n in sorted(context.readers, key=lambda n: context.inputs[n].preset is not item.preset):
            band, other = context.readers[n], context.inputs[n]
            is_same_band = (other.survey, other.band) == (item.survey, item.band)
            if is_same_band and isinstance(band, Band) and band.noise:
                is_asinh = other.kind != "flux" or (type(band) is Flux and band.noise.is_of_flux)
                bands.append((band.column, 0 if is_asinh else band.softening))
                column = column or band.noise.column
        return cls(column, tuple(bands)) if bands else None

    def read(self, rows: Rows, out: np.ndarray) -> None:
        for number, (column, softening) in enumerate(self.bands):
            magnitudes, errors = rows.bands[column]
            if softening:
                bend = 22.5 - POGSON * math.log(softening)
                errors = errors * np.abs(np.tanh((bend - magnitudes) * (1 / POGSON)))
            own = errors.clip(0, _LARGEST_ERROR, out=None if number else out)
            usable = (magnitudes == magnitudes) & (errors > 0)
            blank(own, usable & (out != out) if number else usable)
            if number:
                np.fmax(out, own, out=out)  # One of the two is NaN.
            if number + 1 == len(self.bands) or (out == out).all():
                return


def _assumed_unit(own: Input, match: Match, column: str) -> str | None:
    """Return the unit of a column that states none, or None if nothing says."""
    if match.candidate.unit:
        return match.candidate.unit
    kind = stated_kind(column, None)
    if own.kind == "flux" and match.preset:
        return "mag" if kind == "magnitude" else match.preset.flux_unit
    return "mag" if own.kind == "magnitude" and (kind != "flux" or column == own.column) else None


def find_noise(
    names: Names, own: Input, match: Match, column: str, flux_scale: float
) -> tuple[Noise | None, str]:
    """Return a column's errors in the best form that the table has, and its weights."""
    preset = match.preset or Preset("", "", {})

    def is_sure(pattern: str) -> bool:
        if not _BARE_ERROR.fullmatch(pattern) or column == own.band != "z":
            return True
        return any(names.present([pattern], band) for band in preset.filters if band != own.band)

    def find(patterns: Sequence[str], *others: str) -> str:
        kept = [pattern for pattern in patterns if is_sure(pattern)]
        return names.find([*preset.names_in_band(kept, own.band), *others], beside=column) or ""

    # A survey's magnitudes stand without its fluxes' weights, unless they are made from them.
    weight = find(preset.weights) if flux_scale or own.kind == "flux" else ""
    if flux_scale and (error := find(preset.flux_errors)):
        return Noise(error, "flux", flux_scale), weight
    own_errors = (*preset.errors, f"e_{match.candidate.name}") if match.preset else ()
    keys = preset.names_in_band(preset.all_errors, own.band) if names.given else []
    error = find(own_errors, own.error_column, *(key for key in keys if key.lower() in names.given))
    if error and (scale := magnitude_scale(names.unit(error))):
        return Noise(error, scale=scale), weight
    if weight:
        return Noise(weight, "weight", flux_scale or flux_unit(preset.flux_unit)[1]), weight
    ratio = find(preset.signal_to_noise)
    return Noise(ratio, "ratio") if ratio else None, ""


def _reason_to_omit(band: Band, index: int, context: Context) -> str:
    """Say why a band, or its difference from the main one in that filter, would mislead."""
    item, matches, inputs = context.inputs[index], context.matches, context.inputs
    if item.needs_error and isinstance(band, Magnitude) and not band.noise:
        return "no error column to identify the upper limits"
    same = (
        n for n in context.readers if (inputs[n].survey, inputs[n].band) == (item.survey, item.band)
    )
    if not item.band or (main := next(same, None)) is None:
        return ""
    is_corrected = matches.found[index].candidate.is_corrected or context.dust.is_known
    if matches.found[main].candidate.is_corrected and not is_corrected:
        return (
            f"{context.readers[main].column} is corrected for extinction, and this column cannot be"
        )
    substitute = matches.substitute
    if not substitute or substitute.keeps_shapes or matches.mapped:
        return ""
    if any(other.is_aperture for other in inputs):
        return ""
    return f"this model cannot compare it with {substitute.preset.family} magnitudes"
