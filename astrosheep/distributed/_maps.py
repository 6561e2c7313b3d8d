"""Reduce a density map across the partitions of a catalogue."""

import functools
from pathlib import Path
from typing import Any

import dask
import dask.dataframe as dd
from astropy.table import Table

from ..catalog._folders import is_hats_folder
from ..catalog._frames import frame_to_table
from ..catalog._parts import is_path
from ..catalog._reading import read_chunks
from ..sky import _maps as maps
from ..sky._coverage import Footprint, measured_footprint
from ..sky._footprints import as_footprint, count_cells, footprint_columns
from ..sky._pixels import coordsys_of
from ._partitions import add_up, as_collection, empty_partition, is_hats, reduce_partitions


def density_map(
    source: Any, nside: int = 64, *, footprint: Any = None, nest: bool = False, **options: Any
) -> Table:
    """Compute `astrosheep.density_map` of a partitioned catalogue.

    Parameters
    ----------
    source : dask.dataframe.DataFrame, lsdb.Catalog or path
        A classified catalogue, lazy or stored, or a HATS folder that holds one.
    nside : int, optional
        The HEALPix resolution, a power of two.
    footprint, nest : optional
        As for a table. A partitioned catalogue's footprint is counted on the workers.
    **options
        ``min_confidence``, ``include_flagged``, ``z_bins``, ``frame``, ``prefix``, ``ra`` and
        ``dec``, as for a table.

    Returns
    -------
    `~astropy.table.Table`
        The map. Partitions are counted and merged on the workers, so no rows are transferred.
    """
    collection = as_collection(source)
    options = _own_positions(collection) | options
    names = maps.SkyCounts(nside, **options).columns(frame_to_table(empty_partition(collection)))
    options = {**options, "nside": nside, "ra": names[0], "dec": names[1], "threads": 1}
    sky = None if footprint is None else _footprint(footprint, nest, **options)
    # Workers need a mask only if it has holes within the map's pixels.
    mask = dask.delayed(sky, traverse=False) if sky and sky.nside > nside else None
    # A HATS folder's provenance is in its properties, which its partitions do not carry.
    meta = dict(next(read_chunks(source, rows=1)).meta) if is_path(source) else {}
    count = functools.partial(_map_partition, meta=meta, **options)
    sky_map = reduce_partitions(collection, names, count, maps.merge_maps, mask)
    return maps.with_warnings(maps.summed_maps([sky_map], sky and sky.at(nside)))


def _own_positions(collection: Any) -> dict[str, Any]:
    if not is_hats(collection):
        return {}
    info = collection.hc_structure.catalog_info
    return {"ra": info.ra_column, "dec": info.dec_column}


def _footprint(
    source: Any, nest: bool, *, nside: int, ra: str, dec: str, frame: str = "icrs", **_: Any
) -> Footprint:
    coordsys, is_stored = coordsys_of(frame), is_path(source) and is_hats_folder(Path(source))
    if not (is_stored or is_hats(source) or isinstance(source, dd.DataFrame)):
        return as_footprint(source, nside, coordsys, (ra, dec), nest=nest)
    collection = as_collection(source)
    own = _own_positions(collection)
    empty = frame_to_table(empty_partition(collection))
    names = footprint_columns(empty, (own.get("ra", ra), own.get("dec", dec)))
    count = functools.partial(count_cells, nside=nside, coordsys=coordsys, names=names)
    return measured_footprint(reduce_partitions(collection, [*names], count, add_up), nside)


def _map_partition(
    partition: Any, mask: Footprint | None, meta: dict[str, Any], **options: Any
) -> Table:
    counts = maps.SkyCounts(footprint=mask, **options)
    table = frame_to_table(partition)
    table.meta = meta | table.meta
    counts.add(table)
    return counts.table()
