"""Train a model on labelled catalogues."""

import argparse
import json
from typing import Any


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add("sources", metavar="IN", nargs="+", help="labelled catalogues")
    add("model", metavar="MODEL", help="the model file to write, such as mine.sheep")
    add("--method", default="joint", help="joint (the default), sheep or vexas")
    add("--label", default="class", metavar="COLUMN", help="the classes (default: class)")
    add("--redshift", default="redshift", metavar="COLUMN", help="the spectroscopic redshifts")
    add("--no-redshift", dest="redshift", action="store_const", const=None, help="classify only")
    for name, text in [
        ("magnitudes", "magnitudes to use in place of the presets, blue to red"),
        ("fluxes", "fluxes to use in place of the presets, blue to red"),
        ("extra", "further columns that are not bands"),
    ]:
        add(f"--{name}", nargs="+", metavar="COLUMN", help=f"{text}; spaces or commas between")
    add("--prior", help="the class mix to train for, as GALAXY=0.6,QSO=0.19,STAR=0.21")
    add("--start", metavar="MODEL", help="a joint model to fine-tune: a file, or 'shipped'")
    add("--seed", type=int, default=0, help="one seed gives one model (default: 0)")
    add("--device", default="auto", help="auto (the default), cpu or cuda")
    add(
        "--option",
        action="append",
        default=[],
        type=_option,
        metavar="NAME=VALUE",
        help="one of the method's own options, such as epochs=50; may be repeated",
    )
    add("--overwrite", action="store_true", help="replace MODEL if it exists")


def _option(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"write an option as NAME=VALUE, not {text!r}")
    try:
        return name, json.loads(value.lower())
    except ValueError:
        return name, value


def run(arguments: argparse.Namespace) -> None:
    """Train, save, and say what was made."""
    from pathlib import Path

    from ...catalog import read
    from ...catalog.atomic import check_writable
    from ...operations.priors import parse_mix
    from ...operations.training import train

    check_writable(arguments.model, overwrite=arguments.overwrite)
    if Path(arguments.model).resolve() in [Path(name).resolve() for name in arguments.sources]:
        raise ValueError(f"{arguments.model} is an input, so the model cannot be written there.")
    common = ("label", "redshift", "start", "seed", "device")
    options = {name: getattr(arguments, name) for name in common} | dict(arguments.option)
    for kind in ("magnitudes", "fluxes", "extra"):
        options[kind] = [n for names in getattr(arguments, kind) or () for n in names.split(",")]
    prior = arguments.prior and parse_mix(arguments.prior)
    model = train(
        [read(name) for name in arguments.sources], arguments.method, prior=prior, **options
    )
    model.write(arguments.model, overwrite=arguments.overwrite)

    rows = ", ".join(f"{count:,} {name}" for name, count in model.training["rows"].items())
    gives = "classes and redshifts" if "z_phot" in model.estimator.columns else "classes only"
    print(f"Trained a {model.method} model on {rows}. It gives {gives}.")
    print("Read:", *(item.column for item in model.inputs))
    print(f"Wrote {arguments.model} ({model.checksum}).")
