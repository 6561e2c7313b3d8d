"""A class for each kind of input. It holds all that is needed to read one from any rows."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..catalog._missing import MISSING_MARKERS
from ._cells import Rows, blank
from ._extinction import Extinction
from ._records import Record
from ._units import POGSON, asinh_flux, asinh_magnitude, magnitude_error, nanomaggies
from .surveys._types import Codes

_LARGEST_FLUX = 1e15  # In nanomaggies, and brighter than any star.
_LARGEST_ERROR = 9.9  # From 9.99 upwards, and below 0, an error is a marker.
_UNMATCHED = -1  # Every flux of a row that a join did not match.


@dataclass(frozen=True)
class Reader(Record):
    """Makes one input from a row's cells, and from nothing else."""

    column: str

    @property
    def numeric_columns(self) -> list[str]:
        """The columns that must hold numbers."""
        return [self.column]

    @property
    def coded_columns(self) -> list[str]:
        """The columns that may hold words."""
        return []

    def read(self, rows: Rows, out: np.ndarray) -> None:
        """Write the input, with NaN where it is missing."""
        raise NotImplementedError


@dataclass(frozen=True)
class Noise(Record):
    """A column that gives a band's errors, and the form that it gives them in."""

    column: str
    form: Literal["magnitude", "flux", "weight", "ratio"] = "magnitude"
    scale: float = 1.0

    def of_flux(self, rows: Rows) -> np.ndarray:
        """Return the noise in nanomaggies, if this is a flux's error or its inverse variance."""
        values = rows.numbers(self.column)
        if self.form == "weight":
            values = np.sqrt(1 / values)
            blank(values, values < np.inf)
        return values if self.scale == 1 else values * self.scale

    def of_magnitude(self, rows: Rows) -> np.ndarray:
        """Return the error in magnitudes, if this is that or a ratio of signal to noise."""
        values = rows.numbers(self.column)
        if self.form == "ratio":
            return POGSON / np.where(values < -9, np.nan, np.abs(values))
        return values if self.scale == 1 else values * self.scale

    @property
    def is_of_flux(self) -> bool:
        """Whether `of_flux` applies."""
        return self.form in ("flux", "weight")


@dataclass(frozen=True)
class Band(Reader):
    """A brightness, which reaches a model as a magnitude corrected for extinction.

    Attributes
    ----------
    extinction : Extinction or None
        What is still in the column.
    noise : Noise or None
        Its errors.
    softening : float
        The model's, in nanomaggies.
    max_error : float
        An error of this or more marks a non-detection; 0 if none does.
    has_upper_limits : bool
        Whether a null error marks an upper limit.
    weight : str
        A column of inverse variances, in which 0 marks no measurement.
    """

    extinction: Extinction | None = None
    noise: Noise | None = None
    softening: float = 0.0
    max_error: float = 1.0
    has_upper_limits: bool = False
    weight: str = ""

    @property
    def numeric_columns(self) -> list[str]:
        """The columns that must hold numbers."""
        dust = self.extinction.columns if self.extinction else []
        return [n for n in (self.column, self.noise and self.noise.column, self.weight, *dust) if n]

    def read(self, rows: Rows, out: np.ndarray) -> None:
        """Write the magnitudes, and keep them and their errors in ``rows``."""
        values = rows.numbers(self.column)
        valid = self.measured(values, rows)
        self._convert(values, self.extinction and self.extinction.read(rows), out)
        if self.weight and (unweighted := rows.numbers(self.weight) == 0).any():
            # DESI gives some sources fluxes from elsewhere, with no weight in any band.
            weighted = np.logical_or.reduce([rows.numbers(name) > 0 for name in rows.weights])
            valid &= ~(unweighted & (weighted | (values == 0)))
        errors = self.noise and self._errors(self.noise, values, rows)
        if errors is not None:
            if self.max_error:
                valid &= ~(errors >= self.max_error)
            if self.has_upper_limits:
                valid &= (errors >= 0) & (errors < _LARGEST_ERROR)
            errors = errors.copy()
            blank(errors, errors >= 0)
        blank(out, valid)
        rows.kept["band", self.column] = self, out, errors

    def measured(self, values: np.ndarray, rows: Rows | None = None) -> np.ndarray:
        """Return where the column's values are measurements, and not markers."""
        raise NotImplementedError

    def as_observed(self, magnitudes: np.ndarray, rows: Rows) -> np.ndarray:
        """Undo `read`: return the column's values that give some magnitudes."""
        with np.errstate(all="ignore"):
            extinction = self.extinction and self.extinction.read(rows)
            return self._restore(magnitudes.astype(float), 0 if extinction is None else extinction)

    def _restore(self, magnitudes: np.ndarray, extinction: np.ndarray | float) -> np.ndarray:
        raise NotImplementedError

    @property
    def has_softened_errors(self) -> bool:
        """Whether its errors are those of the magnitudes that the model is given."""
        raise NotImplementedError

    def _convert(self, values: np.ndarray, extinction: np.ndarray | None, out: np.ndarray) -> None:
        raise NotImplementedError

    def _errors(self, noise: Noise, values: np.ndarray, rows: Rows) -> np.ndarray:
        raise NotImplementedError


@dataclass(frozen=True)
class Magnitude(Band):
    """A column of magnitudes. With a `softening`, they are turned into asinh magnitudes.

    Attributes
    ----------
    offset : float
        What brings them to the model's system, AB or Vega.
    brightest, faintest : float
        A value at or beyond these is a marker, as is 0.
    """

    offset: float = 0.0
    brightest: float = 0.0
    faintest: float = 40.0

    def measured(self, values: np.ndarray, rows: Rows | None = None) -> np.ndarray:
        """Return where the column's values are measurements, and not markers."""
        valid = (values > self.brightest) & (values < self.faintest)
        return valid & (values != 0) if self.brightest < 0 else valid

    def _restore(self, magnitudes: np.ndarray, extinction: np.ndarray | float) -> np.ndarray:
        if self.softening:
            magnitudes = asinh_magnitude(asinh_flux(magnitudes, self.softening), 0)
        return magnitudes - self.offset + extinction

    @property
    def has_softened_errors(self) -> bool:
        """Whether its errors are those of the magnitudes that the model is given."""
        return not self.softening

    def _convert(self, values: np.ndarray, extinction: np.ndarray | None, out: np.ndarray) -> None:
        if extinction is None:
            np.add(values, self.offset, out=out)
        else:
            np.subtract(values + self.offset if self.offset else values, extinction, out=out)
        if self.softening:
            out[:] = asinh_magnitude(nanomaggies(out), self.softening)

    def _errors(self, noise: Noise, values: np.ndarray, rows: Rows) -> np.ndarray:
        if noise.is_of_flux:
            return POGSON * noise.of_flux(rows) / nanomaggies(values + self.offset)
        return noise.of_magnitude(rows)


@dataclass(frozen=True)
class Flux(Band):
    """A column of fluxes, which are turned into asinh magnitudes.

    Attributes
    ----------
    scale : float
        What brings them to nanomaggies.
    vega_offset : float or None
        For a model that was trained on the survey's magnitudes, AB minus those. Extinction is
        then subtracted from the magnitude, as the survey does.
    """

    scale: float = 1.0
    vega_offset: float | None = None

    def measured(self, values: np.ndarray, rows: Rows | None = None) -> np.ndarray:
        """Return where the column's values are measurements, and not markers."""
        valid = np.abs(values) < _LARGEST_FLUX / self.scale
        for marker in MISSING_MARKERS:
            valid &= values != marker
        return valid

    def _restore(self, magnitudes: np.ndarray, extinction: np.ndarray | float) -> np.ndarray:
        if self.vega_offset is None:
            return asinh_flux(magnitudes, self.softening) / 10 ** (0.4 * extinction) / self.scale
        return asinh_flux(magnitudes + self.vega_offset + extinction, self.softening) / self.scale

    @property
    def has_softened_errors(self) -> bool:
        """Whether its errors are those of the magnitudes that the model is given."""
        return self.vega_offset is not None or bool(self.noise and self.noise.is_of_flux)

    def _convert(self, values: np.ndarray, extinction: np.ndarray | None, out: np.ndarray) -> None:
        flux = values if self.scale == 1 else values * self.scale
        if extinction is not None and self.vega_offset is None:
            flux, extinction = flux * np.exp(extinction * (1 / POGSON)), None
        np.subtract(asinh_magnitude(flux, self.softening), self.vega_offset or 0, out=out)
        if extinction is not None:
            out -= extinction

    def _errors(self, noise: Noise, values: np.ndarray, rows: Rows) -> np.ndarray:
        if not noise.is_of_flux:
            return noise.of_magnitude(rows)
        flux = values if self.scale == 1 else values * self.scale
        return magnitude_error(flux, noise.of_flux(rows), self.softening)


@dataclass(frozen=True)
class Error(Reader):
    """A band's error, from the first of some `Band` readers that has one. They are read first."""

    bands: tuple[str, ...] = ()

    def read(self, rows: Rows, out: np.ndarray) -> None:
        """Write the errors of the magnitudes that the model is given."""
        for number, column in enumerate(self.bands):
            band, magnitudes, errors = rows.kept["band", column]
            if not band.has_softened_errors and band.softening:
                bend = 22.5 - POGSON * float(np.log(band.softening))
                errors = errors * np.abs(np.tanh((bend - magnitudes) * (1 / POGSON)))
            own = np.empty_like(out) if number else out
            np.minimum(errors, _LARGEST_ERROR, out=own)
            blank(own, (magnitudes == magnitudes) & (errors > 0))
            if number:
                np.copyto(out, own, where=out != out)
            if number + 1 < len(self.bands) and not np.isnan(out).any():
                return


@dataclass(frozen=True)
class Morphology(Reader):
    """1 for an extended source and 0 for a point source, by the first column with a verdict."""

    point: Codes
    extended: Codes
    others: tuple[str, ...] = ()

    @property
    def numeric_columns(self) -> list[str]:
        """The columns that must hold numbers."""
        return []

    @property
    def coded_columns(self) -> list[str]:
        """The columns that may hold words."""
        return [self.column, *self.others]

    def read(self, rows: Rows, out: np.ndarray) -> None:
        """Write the verdicts."""
        known = extended = np.zeros(len(out), bool)
        for column in self.coded_columns:
            is_point, is_extended = rows.are(column, self.point), rows.are(column, self.extended)
            extended = extended | (is_extended & ~(known | is_point))
            known = known | is_point | is_extended
            if known.all():
                break
        out[:] = extended
        blank(out, known)


@dataclass(frozen=True)
class Extra(Reader):
    """A column that is no band, in the unit that it had in training."""

    scale: float = 1.0

    def read(self, rows: Rows, out: np.ndarray) -> None:
        """Write the values."""
        values = rows.numbers(self.column)
        valid = np.isfinite(values)
        for marker in MISSING_MARKERS:
            valid &= values != marker
        np.multiply(values, self.scale, out=out)
        blank(out, valid)


@dataclass(frozen=True)
class Constant(Reader):
    """A value that the table's columns imply for every row, and that has no column of its own."""

    value: float = 0.0

    @property
    def numeric_columns(self) -> list[str]:
        """The columns that must hold numbers."""
        return []

    def read(self, rows: Rows, out: np.ndarray) -> None:
        """Write the value."""
        out[:] = self.value


@dataclass(frozen=True)
class Marks(Record):
    """Columns of quality marks that share their codes, each with its band's column, if any."""

    codes: Codes
    columns: tuple[tuple[str, str], ...]

    def read(self, rows: Rows) -> np.ndarray:
        """Return the rows that are marked as bad. The bands are read first."""
        marked = [rows.are(column, self.codes) for column, _ in self.columns]
        for bad, (_, band) in zip(marked, self.columns, strict=True):
            if band and bad.any():
                bad &= ~np.isnan(rows.kept["band", band][1])
        return np.logical_or.reduce(marked)
