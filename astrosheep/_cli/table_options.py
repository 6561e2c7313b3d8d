"""The options of a command that reads one catalogue and writes another."""

import argparse


def add_output_options(parser: argparse.ArgumentParser) -> None:
    """Declare how OUT is written."""
    add = parser.add_argument
    add("--format", help="fits, votable, parquet, ecsv, csv or tsv (default: from OUT's suffix)")
    add("--overwrite", action="store_true", help="replace OUT if it is an earlier output")


def add_table_option(parser: argparse.ArgumentParser, file: str, option: str = "--table") -> None:
    """Declare the choice among a file's tables."""
    parser.add_argument(
        option,
        metavar="TABLE",
        help=f"which of {file}'s tables: its name, or its number from 1 (default: 1)",
    )
