"""Give every row of one catalogue its nearest row in another."""

import argparse
from pathlib import Path

from ..table_options import add_output_options, add_table_option


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add("left", metavar="LEFT", type=Path, help="a file or folder of any size; every row is kept")
    add("right", metavar="RIGHT", type=Path, help="a file or folder, which must fit in memory")
    add("destination", metavar="OUT", help="the file to write")
    add("--radius", required=True, metavar="ANGLE", help="the largest separation, as in 1arcsec")
    for side in ("left", "right"):
        add(
            f"--{side}-columns",
            nargs=2,
            default=(),
            metavar=("RA", "DEC"),
            help=f"{side.upper()}'s positions, if they are not found",
        )
        add_table_option(parser, side.upper(), f"--{side}-table")
    add("--threads", type=int, metavar="N", help="how many to use (default: one for each core)")
    add_output_options(parser)


def run(arguments: argparse.Namespace) -> None:
    """Write the joined rows, and say how many found a match."""
    from astropy.table import Table

    from ...catalog._catalogue import Catalogue
    from ...catalog._stream import check_output, stream
    from ...catalog._writing import output_format
    from ...sky._matching import Matcher, is_match
    from ...sky._positions import parse_angle

    destination, overwrite = arguments.destination, arguments.overwrite
    radius, format = parse_angle(arguments.radius), output_format(destination, arguments.format)
    left = Catalogue(arguments.left, table=arguments.left_table)
    right = Catalogue(arguments.right, table=arguments.right_table)
    check_output(destination, [left, right], overwrite=overwrite, replaces=is_match)
    columns = arguments.left_columns, arguments.right_columns
    matcher = Matcher(right.read(), radius, *columns, arguments.threads)
    rows = matched = 0

    def joined(chunk: Table) -> Table:
        nonlocal rows, matched
        chunk = matcher(chunk)
        rows += len(chunk)
        matched += chunk.columns[-1].count()  # The separations that are not masked.
        return chunk

    stream(left, joined, destination, format=format, overwrite=overwrite)
    print(f"Matched {matched:,} of {rows:,} rows within {arguments.radius}.\nWrote {destination}.")
