"""Train a pretrained model again."""

import argparse
import importlib
from pathlib import Path

from astrosheep._models.model import PRETRAINED

from .scoring import with_test_scores

parser = argparse.ArgumentParser(prog="python -m recipes", description=__doc__)
parser.add_argument("name", choices=PRETRAINED)
parser.add_argument("data", type=Path, help="the folder that holds data/ and sky/")
parser.add_argument("model", type=Path, help="the model file to write")
arguments = parser.parse_args()
recipe = importlib.import_module(f"{__package__}.{arguments.name}")
with_test_scores(recipe.build(arguments.data), arguments.data).write(
    arguments.model, overwrite=True
)
