"""The options that every command which trains a model takes."""

import argparse
import json
from collections.abc import Sequence
from typing import Any


def add_training_options(parser: argparse.ArgumentParser, *, truth: bool = True) -> None:
    """Declare the options; with ``truth``, also those that name the labels' columns."""
    add = parser.add_argument
    if truth:
        add("--label", default="class", metavar="COLUMN", help="the classes (default: class)")
        add("--redshift", default="redshift", metavar="COLUMN", help="the spectroscopic redshifts")
        add("--no-redshift", dest="redshift", action="store_const", const=None, help="classes only")
    for name, text in [
        (
            "magnitudes",
            "magnitude columns from blue to red, instead of those detected automatically",
        ),
        ("fluxes", "flux columns from blue to red, instead of those detected automatically"),
        ("extra", "other columns to use as features, such as a size"),
    ]:
        add(
            f"--{name}",
            nargs="+",
            metavar="COLUMN",
            help=f"{text}; separate them with spaces or commas",
        )
    add("--seed", type=int, default=0, help="the random seed (default: 0)")
    add("--device", default="auto", help="auto (the default), cpu or cuda")
    add(
        "--option",
        action="append",
        default=[],
        type=_option,
        metavar="NAME=VALUE",
        help="one of the method's own options, such as epochs=50; may be repeated",
    )


def training_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return them as keywords for `astrosheep.train`."""
    common = [name for name in ("label", "redshift", "seed", "device") if name in arguments]
    options = {name: getattr(arguments, name) for name in common} | dict(arguments.option)
    for kind in ("magnitudes", "fluxes", "extra"):
        options[kind] = [n for names in getattr(arguments, kind) or () for n in names.split(",")]
    return options


def add_model_arguments(parser: argparse.ArgumentParser, *, holdout: float | None) -> None:
    """Declare the further arguments of a command that writes a model."""
    add = parser.add_argument
    add("model", metavar="MODEL", help="the model file to write, such as mine.sheep")
    add("--overwrite", action="store_true", help="replace outputs that exist")
    add("--method", default="joint", help="joint (the default), sheep or vexas")
    add("--start", metavar="MODEL", help="a joint model to fine-tune: a file or a pretrained name")
    add(
        "--holdout",
        type=float,
        default=holdout,
        metavar="SHARE",
        help=f"the fraction to hold out for scoring (default: {holdout or 'none'})",
    )
    add(
        "--ignore",
        action="extend",
        nargs="+",
        default=[],
        metavar="TERM",
        help="with dust, photometry is not corrected by the map, in training or by the model",
    )
    add(
        "--area",
        type=float,
        metavar="DEG2",
        help="the field's area (default: measured from positions)",
    )


def model_arguments(arguments: argparse.Namespace, sources: Sequence[Any]) -> dict[str, Any]:
    """Return those and the `training_options` as keywords, once the model can safely be written."""
    from .._models.estimator import estimator_class
    from .._models.storage import check_model_name
    from ..catalog._stream import check_output, protect_inputs

    names = "method", "start", "holdout", "area", "ignore"
    options = {name: getattr(arguments, name) for name in names}
    options |= training_options(arguments)
    tables = map(options.get, estimator_class(options["method"]).table_options)
    protect_inputs([*sources, *tables], [arguments.model])
    check_model_name(arguments.model)
    check_output(arguments.model, overwrite=arguments.overwrite)
    return options


def _option(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"write an option as NAME=VALUE, not {text!r}")
    try:
        return name, json.loads(value.lower())
    except ValueError:
        return name, value
