"""The ``astrosheep`` command: a thin layer over the Python calls."""

import argparse
import gc
import importlib
import pkgutil
import signal
import sys
from collections.abc import Sequence

from .._version import __version__
from . import commands
from .signed_angles import SignedAngleParser


def build_parser() -> argparse.ArgumentParser:
    """Return the parser, with a sub-command for each module in `commands`."""
    parser = SignedAngleParser(
        prog="astrosheep",
        description="Classify photometric catalogues into galaxies, quasars and stars.",
    )
    parser.add_argument("--version", action="version", version=f"astrosheep {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for found in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{found.name}")
        subparser = subparsers.add_parser(
            found.name.removesuffix("_command").replace("_", "-"),
            help=command.__doc__,
            description=command.__doc__,
        )
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    arguments = build_parser().parse_args(argv)
    # SIGTERM is handled like Ctrl-C, so that unfinished files are removed.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        arguments.run(arguments)
    except (ValueError, OSError, ImportError) as error:
        print("astrosheep: error:", *str(error).split(), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("astrosheep: interrupted", file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0


def program() -> int:
    """Do `main` in a process of its own."""
    # Looking for garbage among what imports make, and again at exit, slows a short run.
    gc.set_threshold(50_000)
    try:
        return main()
    finally:
        gc.freeze()
