"""Cut a sample of one class to a purity or a completeness."""

import argparse

from ..table_options import add_output_options, add_table_option


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add("source", metavar="IN", help="a classified file or folder, of any size")
    add("destination", metavar="OUT", help="the file to write")
    add("--class", dest="name", metavar="CLASS", required=True, help="GALAXY, QSO or STAR")
    goal = parser.add_mutually_exclusive_group(required=True).add_argument
    goal("--purity", type=float, metavar="P", help="the largest sample this pure, such as 0.9")
    goal("--completeness", type=float, metavar="C", help="the purest sample this complete")
    add("--redshift", metavar="LOW:HIGH", help="only in this range, such as 2.2:3.5, or 3.5:")
    add("--model", help="the model that classified IN, if it is not a pretrained one")
    add("--include-flagged", action="store_true", help="also consider rows with a warning flag")
    add("--prefix", default="", help="the prefix that IN was classified with")
    add_table_option(parser, "IN")
    add_output_options(parser)


def run(arguments: argparse.Namespace) -> None:
    """Write the sample, and say what it is."""
    from ..._results.cut import Goal
    from ..._results.samples import Selection
    from ..._results.selection import select_file
    from ...catalog._catalogue import Catalogue

    catalogue, destination = (
        Catalogue(arguments.source, table=arguments.table),
        arguments.destination,
    )
    goal = Goal(arguments.purity, arguments.completeness)
    asked = (
        getattr(arguments, name) for name in ("redshift", "include_flagged", "model", "prefix")
    )
    selection = Selection(catalogue.head, arguments.name, goal, *asked)
    options = {name: getattr(arguments, name) for name in ("format", "overwrite")}
    cut = select_file(catalogue, destination, selection, **options)
    print(
        f"Selected {cut.rows:,} of {selection.rows:,} rows as {selection}, "
        f"at a probability of {cut.probability:.4g} or more."
    )
    if selection.flagged:
        print(f"Flagged rows left out: {selection.flagged:,}. --include-flagged considers them.")
    if selection.masked:
        print(
            f"Rows that are more likely of another class, with masked redshift intervals: "
            f"{selection.masked:,}. Those need the photometry and the model (--model) of IN."
        )
    if selection.trusted:
        print(
            f"Expected purity: {cut.purity:.1%}, and {cut.last_purity:.1%} in the least probable "
            f"tenth.\nExpected completeness: {cut.completeness:.1%}."
        )
    else:
        print(
            f"Expected completeness: {cut.completeness:.1%}. The purity is unknown, since the "
            "table is unlike the model's training rows (flag 7)."
        )
    print(f"Wrote {destination}.")
