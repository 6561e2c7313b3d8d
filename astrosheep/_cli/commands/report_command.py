"""Write one self-contained HTML page of counts, scores and figures for a classified catalogue."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("source", metavar="IN", type=Path, help="a classified file or folder")
    parser.add_argument("destination", metavar="PAGE", type=Path, help="the .html file to write")
    parser.add_argument("--label", default="class", metavar="COLUMN", help="the true classes")
    parser.add_argument(
        "--redshift", default="redshift", metavar="COLUMN", help="the true redshifts"
    )
    parser.add_argument(
        "--min-confidence",
        type=float,
        default=0.7,
        metavar="P",
        help="the minimum confidence at which a source is drawn as its class (default: 0.7)",
    )
    parser.add_argument(
        "--model", type=Path, metavar="FILE", help="the model, if it is not a pretrained one"
    )
    parser.add_argument("--umap", action="store_true", help="add the UMAP view, which is slow")
    parser.add_argument("--prefix", default="", help="the prefix that IN was classified with")
    parser.add_argument(
        "--overwrite", action="store_true", help="replace PAGE if it is an earlier report"
    )


def run(arguments: argparse.Namespace) -> None:
    """Write the page, and say which figures it lacks."""
    from ...plots import report

    options = ("label", "redshift", "min_confidence", "model", "umap", "prefix", "overwrite")
    chosen = {name: getattr(arguments, name) for name in options}
    left_out = report(arguments.source, arguments.destination, **chosen)
    print(f"Wrote {arguments.destination}.")
    if left_out:
        print(f"Left out, for the reasons at the foot of the page: {'; '.join(left_out)}.")
