"""Make a pretrained model, check one on held-out rows, or record its importances and scores."""

import argparse
from pathlib import Path

from astrosheep import Model

from .camera import FOLDER, Camera
from .checking import check, with_importances, with_test_scores
from .making import make
from .tables import Tables

parser = argparse.ArgumentParser(prog="python -m recipes", description=__doc__)
parser.add_argument("step", choices=["make", "check", "record"])
parser.add_argument("camera", help="a name in recipes/cameras, or the path of a file like those")
parser.add_argument("data", type=Path, help="the folder that holds data/ and sky/")
parser.add_argument("model", type=Path, help="the model file")
parser.add_argument("--effort", type=float, default=1, help="a factor on the rows and the steps")
parser.add_argument("--most-rows", type=int, help="read no more than these of any table")
parser.add_argument(
    "--no-real-rows", action="store_true", help="leave out all that this camera itself measured"
)
arguments = parser.parse_args()
named = FOLDER / f"{arguments.camera}.toml"
camera = Camera.read(named if named.exists() else Path(arguments.camera))
tables = Tables(arguments.data, most_rows=arguments.most_rows)
if arguments.step == "make":
    model = make(camera, tables, effort=arguments.effort, real_rows=not arguments.no_real_rows)
    model.write(arguments.model, overwrite=True)
elif arguments.step == "check":
    check(Model.read(arguments.model), camera, tables)
else:
    model = with_importances(Model.read(arguments.model), camera, tables)
    with_test_scores(model, camera, tables).write(arguments.model, overwrite=True)
