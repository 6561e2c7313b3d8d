"""CSV with tabs."""

import functools

from . import csv

ABILITIES = csv.ABILITIES
read = csv.read
write = functools.partial(csv.write, separator="\t")
