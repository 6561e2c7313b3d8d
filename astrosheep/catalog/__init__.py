"""Catalogue files to and from `~astropy.table.Table`."""

from .files import read, read_chunks, write, write_chunks

__all__ = ["read", "read_chunks", "write", "write_chunks"]
