"""Add each source's redshift distribution to a catalogue, or write them for qp."""

import argparse

from ..model_options import add_model_options, model_options
from ..table_options import add_table_option


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add("source", metavar="IN", help="a catalogue of any size; a classified one's result is kept")
    add("destination", metavar="OUT", help="the catalogue with z_pdf, or qp's file if it is .hdf5")
    add(
        "--grid",
        metavar="FIRST:LAST:POINTS",
        help="or redshifts with commas between (default: 0:7:701, which is steps of 0.01)",
    )
    add("--given", metavar="CLASS", help="GALAXY or QSO (default: either, by its probability)")
    add("--qp", action="store_true", help="write qp's form of a .fits or .pq file")
    add("--ancillary", nargs="+", default=[], metavar="COLUMN", help="columns to keep in qp's file")
    add_table_option(parser, "IN")
    add_model_options(parser)


def run(arguments: argparse.Namespace) -> None:
    """Write the distributions, and say what they assume."""
    if arguments.device not in ("auto", "cpu"):
        raise ValueError("Redshift distributions are computed on the CPU. Leave out --device.")
    options = model_options(arguments)

    from ..._classify.options import Options
    from ..._results.pdf_files import pdf_file
    from ...catalog._catalogue import Catalogue

    done = pdf_file(
        Catalogue(arguments.source, table=arguments.table),
        arguments.destination,
        arguments.grid,
        options.pop("model"),
        arguments.given,
        Options(**options),
        qp=arguments.qp,
        ancillary=[name for names in arguments.ancillary for name in names.split(",")],
    )
    print(
        f"Computed p(z) of {done.rows - done.without_pdf:,} rows with model {done.model}, given "
        f"{done.given or 'not a star'}, at {len(done.grid):,} redshifts from {done.grid[0]:g} to "
        f"{done.grid[-1]:g}."
    )
    if done.without_pdf:
        print(f"Rows with too little photometry for one: {done.without_pdf:,}.")
    print(f"{done.population}\nWrote {', '.join(map(str, done.files))}.")
