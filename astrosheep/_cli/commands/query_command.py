"""Fetch a survey's sources, labels from spectra or a training set, or check against Gaia."""

import argparse
import re
import sys
from pathlib import Path
from typing import Any

from ..signed_angles import SignedAngleParser

_OPTIONS: dict[str, dict[str, Any]] = {
    "--release": {"help": "the data release, such as DR17"},
    "--limit": {"type": int, "metavar": "ROWS", "help": "stop at this many rows, and say so"},
    "--batch-size": {"type": int, "metavar": "ROWS", "help": "the most positions in one request"},
    "--url": {"help": "the address of a mirror"},
    "--timeout": {"type": float, "metavar": "SECONDS", "help": "how long to wait for an answer"},
    "--wise": {"help": "allsky (the default), or forced for WISE at each SDSS position"},
    "--photoz": {"action": "store_true", "help": "add SDSS's own photo-z"},
    "--clean": {"action": "store_true", "help": "leave out bad photometry"},
    "--all-detections": {"action": "store_false", "dest": "primary", "help": "not only primaries"},
    "--service": {"help": "vizier, xmatch, or the home archive: irsa or esa"},
    "--epoch": {"type": float, "metavar": "YEAR", "help": "when the positions were measured"},
    "--survey": {"help": "des (the default), ps, sm, or spec for VEXAS-SPEC-GOOD"},
    "--table": {"metavar": "NAME", "help": "the table's name on the service"},
    "--column": {
        "nargs": 2,
        "action": "append",
        "dest": "columns",
        "metavar": ("ROLE", "NAME"),
        "help": "the service's name for ra, dec, id, class or redshift",
    },
    "--all-spectra": {"action": "store_true", "help": "keep an object's repeated spectra"},
    "--page-rows": {"type": int, "metavar": "ROWS", "help": "the rows in one request"},
    "--magnitude": {"metavar": "COLUMN", "help": "the column to bin by; Gaia's G by default"},
    "--min-confidence": {"type": float, "metavar": "P", "help": "leave out rows below this (0.7)"},
    "--sigma": {"type": float, "help": "the significance that counts as motion (5)"},
    "--label": {"metavar": "COLUMN", "help": "check these classes in place of class_pred"},
    "--prefix": {"help": "the prefix that the table was classified with"},
}
_SERVICE = ("--release", "--limit", "--url", "--timeout")
_SOURCES = (*_SERVICE, "--batch-size")
_IMAGING = (*_SOURCES, "--clean", "--all-detections")
_IDENTIFIERS = {"sdss": "objID", "legacy": "ls_id", "des": "coadd_object_id", "panstarrs": "objID"}
_QUERIES = {
    "sdss": ("SDSS, with WISE and 2MASS", (*_IMAGING, "--wise", "--photoz")),
    "legacy": ("the Legacy Surveys DR10, with WISE", _IMAGING),
    "des": ("the Dark Energy Survey DR2", _IMAGING),
    "panstarrs": ("Pan-STARRS DR1 or DR2", _IMAGING),
    "wise": ("AllWISE", (*_SOURCES, "--service")),
    "gaia": ("Gaia EDR3 or DR3", (*_SOURCES, "--service", "--epoch")),
    "vexas": ("a released VEXAS DR2 table", (*_SOURCES, "--survey", "--table", "--column")),
    "spectra": (
        "each row's class and redshift, from SDSS and DESI",
        ("--release", "--url", "--timeout", "--batch-size"),
    ),
    "training": (
        "a paper's SDSS training set",
        (*_SERVICE, "--wise", "--all-spectra", "--page-rows"),
    ),
    "validate": (
        "the astrometry of each class, from a file that `query gaia` has matched",
        ("--magnitude", "--min-confidence", "--sigma", "--label", "--prefix"),
    ),
}
# One of these is in every table that the command writes, whatever the format.
_OWN_COLUMN = re.compile(
    "|".join([*_IDENTIFIERS.values(), r"designation|source_id|.*vista.*|\w+_matched|n_moving"]),
    re.I,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add a sub-command for each archive. Options that are not given keep Python's defaults."""
    queries = parser.add_subparsers(
        dest="query", metavar="WHAT", required=True, parser_class=SignedAngleParser
    )
    for name, (summary, options) in _QUERIES.items():
        query = queries.add_parser(
            name, help=summary, description=summary, argument_default=argparse.SUPPRESS
        )
        if name == "training":
            query.add_argument("paper", help="sheep or vexas")
        elif name == "validate":
            query.add_argument("input", help="a classified catalogue with Gaia's columns")
            query.add_argument("--flagged", metavar="FILE", help="also write it with motion flags")
        else:
            _add_region(query, name)
        query.add_argument("output", help="the file to write, in the format of its suffix")
        query.add_argument("--overwrite", action="store_true", help="replace an existing file")
        for option in options:
            query.add_argument(option, **_OPTIONS[option])


def _add_region(query: argparse.ArgumentParser, name: str) -> None:
    region = query.add_mutually_exclusive_group(required=name != "vexas")
    if name == "spectra":
        query.add_argument("--survey", help="sdss or desi (default: both, or that of --url)")
    else:
        region.add_argument(
            "--cone", nargs=3, metavar=("RA", "DEC", "RADIUS"), help="such as 150.1 2.2 10arcmin"
        )
    region.add_argument(
        "--match", nargs=2, metavar=("FILE", "RADIUS"), help="each row's nearest source"
    )
    if key := _IDENTIFIERS.get(name):
        region.add_argument("--ids", metavar="FILE", help=f"a catalogue with a column {key}")


def run(arguments: argparse.Namespace) -> None:
    """Run the query, write its result and say what came."""
    from ... import archives
    from ...archives._service import reporting_truncation
    from ...catalog._stream import check_output
    from ...catalog._writing import output_format

    options = {name: value for name, value in vars(arguments).items() if name != "run"}
    name, output = options.pop("query"), options.pop("output")
    overwrite = options.pop("overwrite", False)
    outputs = [path for path in (output, options.get("flagged")) if path]
    reads = options.get("input"), options.get("ids"), *options.get("match", [])[:1]
    for path in outputs:  # Before a long wait, not after it.
        output_format(path)
        check_output(path, reads, overwrite=overwrite, replaces=_could_be_ours)
    if len({Path(path).resolve() for path in outputs}) < len(outputs):
        raise ValueError("The summary and --flagged need a file each.")
    if name == "validate":
        _validate(output, overwrite, **options)
        return
    with reporting_truncation(lambda text: print("astrosheep: warning:", text, file=sys.stderr)):
        if name == "training":
            rows = archives.download_training_set(path=output, overwrite=overwrite, **options)
            print(f"Wrote {rows:,} rows to {output}.")
        else:
            _fetch(name, output, overwrite, options)


def _could_be_ours(existing: Any) -> bool:
    from ..._keys import Key

    head = existing.head
    return Key.SERVICE in head.meta or any(map(_OWN_COLUMN.fullmatch, head.colnames))


def _fetch(name: str, output: str, overwrite: bool, options: dict[str, Any]) -> None:
    from ... import archives, catalog
    from ...catalog._columns import get_column

    region: tuple[Any, ...] = ()
    if cone := options.pop("cone", None):
        region = cone[:2], cone[2]
    if match := options.pop("match", None):
        region = catalog.read(match[0]), match[1]
    if "ids" in options:
        options["ids"] = get_column(catalog.read(options["ids"]), _IDENTIFIERS[name])
    if "columns" in options:
        options["columns"] = dict(options["columns"])
    result = getattr(archives, name)(*region, **options)
    catalog.write(result, output, overwrite=overwrite)
    flag = f"{name}_matched"
    matched = f", {result[flag].sum():,} of them matched," if flag in result.colnames else ""
    print(f"Wrote {len(result):,} rows{matched} to {output}.")


def _validate(
    output: str, overwrite: bool, *, input: str, flagged: str | None = None, **options: Any
) -> None:
    from ... import catalog
    from ...sky._astrometry import flag_motion, gaia_validation

    table = catalog.read(input)
    summary = gaia_validation(table, **options)
    if flagged:
        shared = {name: options[name] for name in options.keys() & {"sigma", "label", "prefix"}}
        catalog.write(flag_motion(table, **shared), flagged, overwrite=overwrite)
    catalog.write(summary, output, overwrite=overwrite)
    shown = "class", "n_sources", "n_matched", "n_astrometry", "n_moving", "contamination"
    summary[shown][:3].pprint_all()
