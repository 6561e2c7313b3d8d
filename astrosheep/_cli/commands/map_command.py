"""Map the density of each class on the sky, as a HEALPix FITS file."""

import argparse
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("source", metavar="IN", type=Path, help="a classified file or folder")
    parser.add_argument("destination", metavar="MAP", type=Path, help="the FITS file to write")
    parser.add_argument("--nside", type=int, default=64, help="a power of two (default: 64)")
    parser.add_argument(
        "--footprint",
        type=Path,
        metavar="FILE",
        help="the sky that was surveyed: the whole catalogue, which may be IN, or a HEALPix mask",
    )
    parser.add_argument(
        "--z-bins", type=float, nargs="+", metavar="Z", help="the edges of redshift slices"
    )
    parser.add_argument("--include-flagged", action="store_true", help="count flagged rows too")
    parser.add_argument(
        "--min-confidence",
        type=float,
        default=0.7,
        metavar="P",
        help="the minimum confidence to count (default: 0.7)",
    )
    parser.add_argument(
        "--frame", choices=["icrs", "galactic"], default="icrs", help="(default: icrs)"
    )
    parser.add_argument("--ra", metavar="COLUMN", help="the RA column, if it is not detected")
    parser.add_argument("--dec", metavar="COLUMN", help="the Dec column, if it is not detected")
    parser.add_argument("--prefix", default="", help="the prefix that IN was classified with")
    parser.add_argument(
        "--overwrite", action="store_true", help="replace MAP if it is an earlier map"
    )


def run(arguments: argparse.Namespace) -> None:
    """Write the map, and print the counts against confidence and the mean densities."""
    from ..._keys import Key
    from ...catalog._stream import check_output
    from ...sky._map_file import map_file
    from ...sky._maps import check_map_name, write_map

    source, destination = arguments.source.expanduser(), arguments.destination
    footprint = arguments.footprint and arguments.footprint.expanduser()
    check_map_name(destination)
    check_output(
        destination,
        [source, footprint],
        overwrite=arguments.overwrite,
        replaces=lambda old: "n_all" in old.head.colnames,
    )
    names = "min_confidence", "include_flagged", "z_bins", "frame", "prefix", "ra", "dec"
    options = {name: getattr(arguments, name) for name in names}
    sky_map, by_threshold, census, doubts = map_file(source, arguments.nside, footprint, **options)
    write_map(sky_map, destination, overwrite=arguments.overwrite)

    print(f"Wrote {destination}: {sky_map['n_all'].sum():,} sources in {len(sky_map):,} pixels.")
    for key, why in [
        (Key.UNPLACED_ROWS, "for having no position"),
        (Key.FLAGGED_ROWS, "for a warning flag"),
        (Key.OUTSIDE_ROWS, "as outside the footprint"),
    ]:
        if count := sky_map.meta.get(key):
            print(f"Rows left out {why}: {count:,}.")
    if footprint:
        print(f"Footprint: {sky_map.meta[Key.FOOTPRINT]}.")
    else:
        print("Footprint: none, so pixels with no source are unseen, not 0. See --footprint.")
    print("", "All rows, by confidence:", *by_threshold.pformat(), "", sep="\n")
    if area := census.meta.get(Key.AREA):
        print(
            f"At confidence {arguments.min_confidence:g} or more, over {area:.5g} square degrees:"
        )
        print(*census.pformat(), sep="\n")
    else:
        print("The sources are too few or too scattered to give a mean density.")
    for doubt in doubts:
        print("astrosheep: warning:", doubt, file=sys.stderr)
