"""Add class probabilities, photometric redshifts and flags to catalogues."""

import argparse
from pathlib import Path
from typing import Any

from ..model_options import add_model_options, model_options
from ..table_options import add_table_option

_PATHS = "IN is a file, a folder or a HATS catalogue; OUT is a folder unless IN is one file"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.usage = (
        "%(prog)s IN [IN ...] OUT [options]\n       %(prog)s --cone RA DEC RADIUS OUT [options]"
    )
    add = parser.add_argument
    add("paths", metavar="IN OUT", nargs="+", help=_PATHS)
    add_model_options(parser)
    add_table_option(parser, "IN")
    add("--format", help="fits, votable, parquet, ecsv, csv or tsv (default: by OUT's suffix)")
    add("--scheduler", metavar="ADDRESS", help="share the work among a Dask cluster's workers")
    add = parser.add_argument_group(
        "fetching from SDSS, with --population field as the default"
    ).add_argument
    add("--cone", nargs=3, metavar=("RA", "DEC", "RADIUS"), help="as in 150.1 2.2 10arcmin")
    add("--release", help="the SDSS data release")
    add("--url", help="the address of a SkyServer mirror")


def run(arguments: argparse.Namespace) -> None:
    """Classify a file, many files or a cone, and print a summary."""
    *sources, destination = arguments.paths
    if bool(sources) == bool(arguments.cone):
        raise ValueError("Give either IN or --cone RA DEC RADIUS, and then OUT.")
    if not arguments.cone and (arguments.release or arguments.url):
        raise ValueError("--release and --url go with --cone.")
    if arguments.cone and arguments.scheduler:
        raise ValueError("--scheduler shares out files, so it does not go with --cone.")
    options = model_options(arguments) | {"format": arguments.format}
    if arguments.table:
        if arguments.cone or any(Path(source, "dataset").is_dir() for source in sources):
            raise ValueError("--table chooses among the tables of a file.")
        options["table"] = arguments.table
    if arguments.cone:
        options["population"] = options["population"] or "field"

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
    elif are_many or (sources and is_folder):
        print(classify_files(sources, destination, **options))
    elif sources:
        print(f"{classify_file(sources[0], destination, **options)}\nWrote {destination}.")
    else:
        print(f"{_classify_cone(arguments, destination, **options)}\nWrote {destination}.")


def _classify_cone(
    arguments: argparse.Namespace, destination: str, model: Any, format: Any, **options: Any
) -> object:
    """Check all that can be checked, and only then fetch, classify and write."""
    from ... import archives
    from ..._classify.files import check_result_file, write_classified
    from ..._classify.options import Options
    from ..._models.model import as_model, model_files
    from ...catalog._catalogue import Catalogue
    from ...catalog._writing import output_format

    format, checked = output_format(destination, format), Options(**options)
    check_result_file(destination, [*model_files(model)], overwrite=checked.overwrite)
    model = model and as_model(model)
    ra, dec, radius = map(str.strip, arguments.cone)
    table = archives.sdss((ra, dec), radius, release=arguments.release, url=arguments.url)
    return write_classified(Catalogue(table), destination, model, checked, format, progress=True)
