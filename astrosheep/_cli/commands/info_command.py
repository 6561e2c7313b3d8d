"""Describe a model, or say how a catalogue would be classified."""

import argparse
from pathlib import Path

from ..model_options import add_model_options, model_options
from ..table_options import add_table_option


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add(
        "subject",
        metavar="WHAT",
        nargs="?",
        help="a pretrained model's name, a model's file, or a catalogue's file or folder "
        "(default: every pretrained model)",
    )
    add("--model", help="the model to try on a catalogue (default: chosen from the columns)")
    add(
        "--column",
        action="append",
        default=[],
        metavar="NAME=COLUMN",
        help="as for classify; may be repeated",
    )
    add_table_option(parser, "a catalogue")


def run(arguments: argparse.Namespace) -> None:
    """Print a model's card or a catalogue's."""
    from ..._models.model import PRETRAINED, as_model
    from ..catalogue_card import catalogue_card

    subject = arguments.subject
    if subject and subject not in PRETRAINED and not Path(subject).expanduser().exists():
        raise FileNotFoundError(
            f"{subject} is neither a file nor a pretrained model ({', '.join(PRETRAINED)})."
        )
    if subject and subject not in PRETRAINED and not _is_model(Path(subject).expanduser()):
        # The other options of classify keep their defaults.
        defaults = argparse.ArgumentParser()
        add_model_options(defaults)
        options = model_options(defaults.parse_args([], arguments))
        print(catalogue_card(subject, arguments.table, options["model"], options["columns"]).text())
    elif arguments.model or arguments.column or arguments.table:
        raise ValueError("--model, --column and --table go with a catalogue.")
    else:
        print(*map(as_model, [subject] if subject else PRETRAINED), sep="\n\n")


def _is_model(path: Path) -> bool:
    """Recognise a model's file by its suffix or, under another name, by its manifest."""
    import zipfile

    from ..._models.storage import MANIFEST

    if path.suffix.lower() == ".sheep":
        return True
    try:
        with zipfile.ZipFile(path) as archive:
            return MANIFEST in archive.namelist()
    except (zipfile.BadZipFile, IsADirectoryError):
        return False
