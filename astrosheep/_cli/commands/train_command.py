"""Train a model on labelled catalogues, or a redshift model on galaxies alone."""

import argparse

from ..training_options import add_model_arguments, add_training_options, model_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add("sources", metavar="IN", nargs="+", help="labelled catalogues")
    add_model_arguments(parser, holdout=None)
    add("--prior", help="the class mix to train for, as GALAXY=0.6,QSO=0.19,STAR=0.21")
    add("--weights", metavar="COLUMN", help="the weight of each row")
    add("--catalogue", metavar="FILE", help="a whole field with no labels, to calibrate to")
    add_training_options(parser)
    add("--no-label", dest="label", action="store_const", const=None, help="all rows are galaxies")


def run(arguments: argparse.Namespace) -> None:
    """Train, save, and say what was made."""
    from ..._schema.population import parse_shares
    from ..._train import train
    from ..training_summary import training_summary

    options = model_arguments(arguments, [*arguments.sources, arguments.catalogue])
    options |= {name: getattr(arguments, name) for name in ("weights", "catalogue")}
    prior = arguments.prior and parse_shares(arguments.prior)
    model = train(arguments.sources, prior=prior, **options)
    model.write(arguments.model, overwrite=arguments.overwrite)
    print(training_summary(model, arguments.model))
