"""The options of `classify`, for every command that classifies."""

import argparse
from typing import Any


def add_model_options(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add(
        "--model",
        help="a model file or a pretrained model's name (default: chosen from the columns)",
    )
    add(
        "--population",
        choices=["field", "targets"],
        help="field for everything that a survey detected, or targets for a spectroscopic sample "
        "(default: field, unless the table has spectroscopic classes or redshifts)",
    )
    add(
        "--prior",
        metavar="MIX",
        help="equal, estimate, or a class mix such as GALAXY=.7,QSO=.05,STAR=.25 "
        "(default: the model's own, which for a field is the number counts)",
    )
    add(
        "--ignore",
        action="extend",
        nargs="+",
        default=[],
        metavar="TERM",
        help="leave out dust (the map), position (stars by Galactic coordinates) or astrometry "
        "(Gaia); each is used by default wherever the columns allow",
    )
    add(
        "--column",
        action="append",
        default=[],
        metavar="NAME=COLUMN",
        help="read one of the model's inputs from a column with another name; may be repeated",
    )
    add("--prefix", default="", help="put this before the names of the new columns")
    add("--overwrite", action="store_true", help="replace outputs, and an earlier result")
    add("--device", default="auto", help="auto, cpu or cuda (default: auto)")
    add("--threads", type=int, metavar="N", help="how many threads (default: one for each core)")


def model_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the options as keywords of `classify`."""
    from .._schema.population import EQUAL, ESTIMATE, FIELD, TARGETS, as_shares, parse_shares
    from .._schema.terms import checked_terms

    prior = arguments.prior
    if prior not in (None, EQUAL, ESTIMATE):
        as_shares(prior := prior if prior in (FIELD, TARGETS) else parse_shares(prior))
    columns: dict[str, str] = {}
    for pair in arguments.column:
        name, _, column = (part.strip() for part in pair.partition("="))
        if not (name and column) or name in columns:
            raise ValueError(f"Give --column once for each name, as modelMag_u=my_u, not {pair!r}.")
        columns[name] = column
    ignore = checked_terms(arguments.ignore)
    plain = ("model", "population", "prefix", "overwrite", "device", "threads")
    options = {name: getattr(arguments, name) for name in plain}
    return options | {"prior": prior, "columns": columns or None, "ignore": ignore}
