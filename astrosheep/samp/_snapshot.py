"""Notice when a table's rows may have moved, since SAMP selects rows by number."""

import hashlib
from typing import Any

import numpy as np
from astropy.table import Table, represent_mixins_as_columns

from ..catalog._values import values_and_mask


class Snapshot:
    """A table, with a checksum of each column as other programs know it."""

    def __init__(self, table: Table) -> None:
        self.table, self.rows, self._checksums = table, len(table), _checksums(table)

    def check_unchanged(self) -> None:
        """Raise unless the table still has those columns, row for row. It may have gained some."""
        if not self._checksums.items() <= _checksums(self.table).items():
            raise ValueError(
                "The table has been sorted or edited since other programs saw it, so their row "
                "numbers may mean other sources. Call send_table again."
            )


def _checksums(table: Table) -> dict[str, bytes]:
    plain = represent_mixins_as_columns(table) if table.has_mixin_columns else table
    return {name: _checksum(column) for name, column in plain.columns.items()}


def _checksum(column: Any) -> bytes:
    values, mask = values_and_mask(column)
    cells = repr(column.tolist()).encode() if values.dtype.hasobject else values.tobytes()
    return hashlib.sha256(
        cells + np.flatnonzero(False if mask is None else mask).tobytes()
    ).digest()
