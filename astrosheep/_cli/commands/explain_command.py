"""Show why one source got its class, as a table of terms and a figure."""

import argparse
from pathlib import Path

from ..table_options import add_table_option


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add("source", metavar="RESULT", help="a classified file or folder, or a sample of one")
    add("row", metavar="ROW", type=int, help="the source's row, counted from 0")
    add("destination", metavar="OUT", nargs="?", help="the figure: a .png, .pdf or .svg file")
    add("--model", help="the model that classified RESULT, if it is not a pretrained one")
    add("--prefix", default="", help="the prefix that RESULT was classified with")
    add_table_option(parser, "RESULT")
    add("--overwrite", action="store_true", help="replace OUT if it is an earlier such figure")


def run(arguments: argparse.Namespace) -> None:
    """Print the terms, and write the figure."""
    from ..._results.explanation import Explanation
    from ...catalog._catalogue import Catalogue

    catalogue, path = Catalogue(arguments.source, table=arguments.table), arguments.destination
    if path and Path(path).suffix.lower() not in (".png", ".pdf", ".svg"):
        raise ValueError(f"The figure's name must end in .png, .pdf or .svg, not {path!r}.")
    source = Explanation.of(catalogue, arguments.row, arguments.model, arguments.prefix)
    if path:
        from ...plots._explanation import write_explanation

        write_explanation(source, catalogue, path, overwrite=arguments.overwrite)
    table = source.table()
    print(f"Row {source.row}. Natural logarithms of the probabilities by each term alone:")
    table.pprint_all(align=["<", ">", ">", ">"])
    pairs = zip(table.colnames[1:], source.probabilities, strict=True)
    print("Together they give", ", ".join(f"p_{name} = {p:.4f}" for name, p in pairs) + ".")
    if flag := source.flag:
        print(f"The row has flag {flag.value}: {flag.meaning}.")
    if path:
        print(f"Wrote {path}.")
