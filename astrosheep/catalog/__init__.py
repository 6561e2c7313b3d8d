"""Catalogue files to and from `~astropy.table.Table`."""
