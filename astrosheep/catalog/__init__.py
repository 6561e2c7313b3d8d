"""Catalogue files to and from `~astropy.table.Table`."""

from .reading import count_rows, read, read_chunks
from .writing import write, write_chunks

__all__ = ["count_rows", "read", "read_chunks", "write", "write_chunks"]
