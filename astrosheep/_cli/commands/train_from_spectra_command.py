"""Label a catalogue of any survey from public spectra, train on it, and calibrate to it."""

import argparse
from pathlib import Path
from typing import Any

from ..training_options import add_model_arguments, add_training_options, model_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add("source", metavar="IN", help="a whole field, with positions and photometry")
    add_model_arguments(parser, holdout=0.2)
    add("--radius", default="1arcsec", help="the matching radius (default: 1arcsec)")
    add("--labels", metavar="FILE", help="also write the labelled rows, which `train` takes")
    add("--survey", help="sdss or desi (default: both, or those of --url)")
    add("--release", help="the SDSS data release (default: DR17)")
    add(
        "--url",
        action="append",
        metavar="[SURVEY=]URL",
        help="a mirror's address; may be repeated, and only those surveys are then queried",
    )
    add("--timeout", type=float, metavar="SECONDS", help="how long to wait for an answer")
    add_training_options(parser, truth=False)


def run(arguments: argparse.Namespace) -> None:
    """Check all that can be checked, then fetch, train, save and say what was made."""
    from ..._train import train
    from ..._train.spectra import check_field, check_labels, labels_text, spectroscopic_labels
    from ...catalog import read, write
    from ..training_summary import training_summary

    options = model_arguments(arguments, [arguments.source])
    if arguments.labels:
        _check_labels_file(arguments)
    query: dict[str, Any] = {n: getattr(arguments, n) for n in ("survey", "release", "timeout")}
    query = {name: value for name, value in query.items() if value is not None}
    query["url"] = _addresses(arguments.url)

    catalogue = read(arguments.source)
    inputs = check_field(catalogue, **options)
    labelled = spectroscopic_labels(catalogue, inputs, arguments.radius, **query)
    print(f"Matched {labels_text(labelled)} among {len(catalogue):,} rows.", flush=True)
    if arguments.labels and len(labelled):  # First, so that no later failure costs the download.
        write(labelled, arguments.labels, overwrite=arguments.overwrite)
        print(f"Wrote {arguments.labels}.", flush=True)
    check_labels(labelled, arguments.radius)
    model = train(labelled, catalogue=catalogue, **options)
    model.write(arguments.model, overwrite=arguments.overwrite)
    print(training_summary(model, arguments.model))
    print("The scores are those of sources with spectra, which are brighter than most of a field.")


def _check_labels_file(arguments: argparse.Namespace) -> None:
    from ...catalog._stream import check_output
    from ...catalog._writing import output_format

    if Path(arguments.labels).resolve() == Path(arguments.model).resolve():
        raise ValueError("The model and --labels need a file each.")
    output_format(arguments.labels)
    check_output(
        arguments.labels,
        [arguments.source],
        overwrite=arguments.overwrite,
        replaces=lambda existing: "class" in existing.head.colnames,
    )


def _addresses(given: list[str] | None) -> str | dict[str, str] | None:
    """Return the values of --url as `astrosheep.archives.spectra` takes them."""
    if not given:
        return None
    pairs = [text.partition("=") for text in given]
    named = {survey: address for survey, equals, address in pairs if equals and survey.isalpha()}
    if len(named) == len(given):
        return named
    if len(given) > 1:
        raise ValueError("Give --url once for each survey, as sdss=URL and desi=URL.")
    return given[0]
