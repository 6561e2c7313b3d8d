"""What figures take from a catalogue: its layout, settled once, and each block's values."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from astropy.table import Table

from .._results.distributions import pdf_grid
from .._schema.classes import PROBABILITY_COLUMNS, UNLABELLED, class_codes
from .._schema.counts import check_confidence
from .._schema.flags import WarningFlag
from .._schema.result import DEFAULT_CONFIDENCE, Result
from .._schema.terms import DUST, Read
from ..catalog._columns import column_name, find_name, get_column
from ..catalog._values import as_floats
from ..photometry._redshifts import find_redshift, read_redshifts
from ..sky._dust import reddening
from ._bands import Band, Bands


@dataclass(eq=False)
class Layout:
    """Which columns of a catalogue hold what. It notes each that a figure asks for.

    Attributes
    ----------
    first : `~astropy.table.Table`
        The catalogue's first rows, with its metadata.
    label, redshift : str
        The columns of true classes and redshifts.
    drawn_by : str, optional
        A column of classes by which to draw rows, in place of the confident predictions.
    safe_only : bool
        Whether flagged rows are left out of the figures of each class.
    needed : set of str
        The columns that have been asked for, and so must be read.
    """

    first: Table
    prefix: str = ""
    min_confidence: float = DEFAULT_CONFIDENCE
    label: str = "class"
    redshift: str | None = "redshift"
    drawn_by: str | None = None
    safe_only: bool = False
    needed: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        check_confidence(self.min_confidence)

    @property
    def result(self) -> Result:
        """The first rows, as a classified table."""
        return Result(self.first, self.prefix)

    def need(self, names: Iterable[str], hint: str = "") -> None:
        """Ask for columns, or raise if one is absent."""
        self.needed.update([column_name(self.first, name, hint) for name in names])

    def need_results(self, *names: str) -> None:
        """Ask for columns that `~astrosheep.classify` adds."""
        self.need(self.result.names(*names))

    def need_probabilities(self) -> None:
        """Ask for the class probabilities."""
        self.need_results(*PROBABILITY_COLUMNS)

    def need_labels(self) -> None:
        """Ask for the true classes."""
        self.need([self.label], "Name the column of true classes with label=.")

    def need_spectra(self) -> None:
        """Ask for the true redshifts."""
        if self.z_spec is None:
            raise ValueError("The table has no spectroscopic redshifts. Name them with redshift=.")

    def need_distributions(self) -> np.ndarray:
        """Ask for ``z_pdf``, and return its grid."""
        column = self.result.column("z_pdf")
        name = column.info.name
        grid = pdf_grid(self.first, prefix=self.prefix)
        if column.shape[1:] != grid.shape:
            raise ValueError(f"Column {name!r} does not have its grid's {len(grid)} values a row.")
        self.need([name])
        return grid

    def check_named_columns(self) -> None:
        """Raise if a column of the truth that the user named is absent."""
        if self.has_labels:
            self.need_labels()
        if self.redshift not in (None, "redshift"):
            self.need_spectra()

    def need_classes(self) -> str:
        """Ask for what `Rows.classes` reads, and return the words for such classes."""
        if self.drawn_by:
            self.need([self.drawn_by])
            return "Labelled"
        self.need_results("class_pred", "confidence")
        words = (
            f"Confidence $\\geq$ {self.min_confidence:g}" if self.min_confidence else "Predicted"
        )
        return f"Flag 0, {words.lower()}" if self.safe_only else words

    def need_bands(self, *bands: Band) -> None:
        """Ask for the columns from which some magnitudes are made."""
        self.need(name for band in bands for name in band.plan.columns)
        self.need(read.name for read in self.dust_columns.values())

    @cached_property
    def dust_columns(self) -> dict[str, Read]:
        """The coordinates at which `~astrosheep.classify` read the dust map, if they are kept."""
        sky = self.result.provenance.sky
        columns = sky.coordinates if sky and DUST in sky.used else {}
        return columns if all(self.has(read.name) for read in columns.values()) else {}

    def has(self, name: str) -> bool:
        """Whether there is such a column, in any letter case."""
        return find_name(self.first.colnames, name) is not None

    @property
    def has_labels(self) -> bool:
        """Whether there are true classes, or the user said that there are."""
        return self.label != "class" or self.has(self.label)

    @cached_property
    def bands(self) -> Bands:
        """The magnitudes."""
        return Bands(self.first, self.prefix)

    @cached_property
    def z_spec(self) -> str | None:
        """The column of spectroscopic redshifts, if there is one; using this asks for it."""
        name = find_redshift(self.first, self.redshift)
        self.need([name] if name else [])
        return name


class Rows:
    """Some rows of a catalogue. Each quantity is worked out once, for all the figures."""

    def __init__(self, table: Table, layout: Layout) -> None:
        self.table, self.layout = table, layout
        self._values: dict[object, np.ndarray] = {}

    def _once(self, key: object, compute: Callable[[], np.ndarray]) -> np.ndarray:
        # Before Python 3.12, cached_property would make threads wait for one another.
        if key not in self._values:
            self._values[key] = compute()
        return self._values[key]

    def numbers(self, name: str) -> np.ndarray:
        """Return a column as float32, with NaN where it is masked."""
        return self._once(name, lambda: as_floats(get_column(self.table, name), np.float32))

    def result(self, name: str) -> np.ndarray:
        """Return `numbers` of a column that `~astrosheep.classify` adds."""
        return self.numbers(self.layout.result.name(name))

    def magnitude(self, band: Band) -> np.ndarray:
        """Return a magnitude, with NaN where it was not measured."""
        ebv, columns = None, self.layout.dust_columns
        if columns and band.plan.needs_dust:
            ebv = self._once(reddening, lambda: np.asarray(reddening(self.table, columns)))
        return self._once(band.input, lambda: band.read(self.table, ebv))

    def z_spec(self) -> np.ndarray:
        """Return the spectroscopic redshift, with NaN where it is not known."""
        return self._once(Rows.z_spec, lambda: read_redshifts(self.table, self.layout.z_spec))

    def labels(self, name: str) -> np.ndarray:
        """Return the class codes in a column of labels, and -1 where there is none."""
        return self._once((name,), lambda: class_codes(get_column(self.table, name)))

    def predicted(self) -> np.ndarray:
        """Return the `labels` of the predicted class."""
        return self.labels(self.layout.result.name("class_pred"))

    def classes(self) -> np.ndarray:
        """Return the class that each row is drawn as, or -1 if it is left out."""
        if self.layout.drawn_by:
            return self.labels(self.layout.drawn_by)
        return self.confident(self.predicted(), self.result("confidence"))

    def confident(self, codes: np.ndarray, confidence: np.ndarray) -> np.ndarray:
        """Return some classes, with -1 in the rows that are too uncertain or flagged to draw."""
        shown = (confidence >= np.float32(self.layout.min_confidence)) & self.drawn()
        return np.where(shown, codes, np.int8(UNLABELLED))

    def drawn(self) -> np.ndarray | bool:
        """Return the rows whose flag lets them be drawn."""
        return not self.layout.safe_only or self.result("warning_flag") == 0

    def flags(self) -> np.ndarray:
        """Return ``warning_flag``, and -1 where it is none of the flags."""
        flags = self.result("warning_flag")
        return np.where((flags >= 0) & (flags < len(WarningFlag)), flags, -1).astype(np.int8)
