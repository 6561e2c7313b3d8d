"""Add class probabilities, photometric redshifts and flags to catalogues."""

import argparse
from pathlib import Path

from ..fetching import add_fetching_options, fetch_and_classify, fetches
from ..model_options import add_model_options, model_options
from ..table_options import add_table_option

_PATHS = "IN is a file, a folder or a HATS catalogue; OUT is a folder unless IN is one file"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.usage = (
        "%(prog)s IN [IN ...] OUT [options]\n"
        "       %(prog)s --cone RA DEC RADIUS OUT [options]\n"
        "       %(prog)s --name NAME RADIUS OUT [options]"
    )
    add = parser.add_argument
    add("paths", metavar="IN OUT", nargs="+", help=_PATHS)
    add_model_options(parser)
    add_table_option(parser, "IN")
    add("--format", help="fits, votable, parquet, ecsv, csv or tsv (default: from OUT's suffix)")
    add("--scheduler", metavar="ADDRESS", help="share the work among a Dask cluster's workers")
    add_fetching_options(parser)


def run(arguments: argparse.Namespace) -> None:
    """Classify a file, many files or what the archives hold, and print a summary."""
    *sources, destination = arguments.paths
    if bool(sources) == bool(arguments.cone or arguments.name):
        raise ValueError("Give either IN or --cone RA DEC RADIUS (or --name), and then OUT.")
    options = model_options(arguments) | {"format": arguments.format}
    if arguments.table:
        if not sources or any(Path(source, "dataset").is_dir() for source in sources):
            raise ValueError("--table chooses among the tables of a file.")
        options["table"] = arguments.table
    if fetches(arguments):
        if arguments.scheduler or len(sources) > 1:
            raise ValueError("Photometry is fetched for a cone or for one IN, with no --scheduler.")
        print(f"{fetch_and_classify(arguments, **options)}\nWrote {destination}.")
        return

    from ..._classify.batches import classify_files
    from ..._classify.files import classify_file
    from ...catalog._folders import is_hats_folder
    from ...catalog._formats import format_of_name

    are_many = len(sources) > 1 or any(Path(source).is_dir() for source in sources)
    is_folder = destination.endswith("/") or Path(destination).is_dir()
    if are_many and not is_folder and format_of_name(Path(destination)):
        raise ValueError(
            f"With several inputs or a folder, OUT is a folder, not a file such as {destination}."
        )
    if len(sources) == 1 and is_hats_folder(Path(sources[0])):
        if options.pop("format") not in (None, "parquet"):
            raise ValueError("A HATS catalogue is written as Parquet. Leave out --format.")
        from ...distributed import classify_hats

        summary = classify_hats(sources[0], destination, scheduler=arguments.scheduler, **options)
        print(f"{summary}\nWrote {destination}.")
    elif arguments.scheduler:
        from ... import distributed

        scheduler = arguments.scheduler
        print(distributed.classify_files(sources, destination, scheduler=scheduler, **options))
    elif are_many or is_folder:
        print(classify_files(sources, destination, **options))
    else:
        print(f"{classify_file(sources[0], destination, **options)}\nWrote {destination}.")
